"""False positives and power of single-trial RSA, by default and by the paper's recipe.

Every design has continuous speech with overlapping epochs, a response common to all words,
autocorrelated noise, recurring word pairs, unequal counts and drifting contextual vectors.
"""

from typing import Any

import numpy as np
import xarray as xr

import clusterrsa
from benchmarks.calibration import speech
from benchmarks.harness import Rate
from clusterrsa.simulate import scenarios
from clusterrsa.simulate.story import EPOCH, StoryDesign, listen, tell_story

SMALL = {"subjects": 10, "scale": 0.03, "channels": 4, "rate": 25, "effect": 0}
OWN_RESPONSES = {"own_responses": 5}
DRIFT = {"order": "two_stories", "drift": 40}
NULLS = {"own word responses": OWN_RESPONSES, "two stories, drifting EEG": DRIFT}
PLANTED = {"effect": 3}
PAPER = {"min_gap": 0, "same_word": True}
QUICK = {"workers": 1, "bootstrap": 0, "permutations": 199, "controls": False}


def story_study(seed: int, **design: Any) -> tuple[dict[str, xr.DataArray], dict[str, Any]]:
    """Listeners' trials, and the models "static" and "contextual". Drift stays in the trials."""
    settings = StoryDesign(**SMALL | design, seed=seed)
    story = tell_story(settings)
    data = {
        str(subject): listen(story, settings, subject).epochs(EPOCH, baseline=not settings.drift)
        for subject in range(settings.subjects)
    }
    tokens = {"token": story.events["token"].to_numpy(object)}
    contextual = xr.DataArray(story.contextual, tokens, ("token", "feature"))
    return data, {"static": story.vectors["planted"], "contextual": contextual}


def rates(
    kind: str, name: str, design: dict[str, Any], studies: int, recipe: dict[str, Any] | None = None
) -> list[Rate]:
    """How many studies have any significant `p_group`, for each model."""
    rejected = np.zeros(2, int)
    for seed in range(studies):
        data, models = story_study(seed, **design)
        settings = {**QUICK, "seed": seed, "word_permutations": 0, **(recipe or {})}
        p = clusterrsa.analyse(kind, data, models, **settings)["p_group"]
        rejected += (p.values.reshape(2, -1) <= 0.05).any(1)
    test = f"{kind} p_group{', every pair' if recipe else ''}"
    return [
        Rate(f"{test}, {model}", name, studies, int(count), not recipe, "effect" in design)
        for model, count in zip(("static", "contextual"), rejected, strict=True)
    ]


def is_finding(result: xr.Dataset) -> bool:
    return bool((np.maximum(result["p_group"], result["p_words"]) < 0.05).any())


def speech_rates(kind: str, studies: int) -> list[Rate]:
    """Findings, which need both tests, in the scenarios that word RSA is calibrated on."""
    listening, found = speech.story(), []
    for scenario in (*scenarios.NULLS, "spread", "n400"):
        planted = scenario not in scenarios.NULLS
        count, findings = max(1, studies // 8) if planted else studies, 0
        for seed in range(count):
            trials = listening.study(scenario, speech.SIZES[scenario], speech.SUBJECTS, seed)
            result = clusterrsa.analyse(kind, trials, listening.vectors, seed=seed, **QUICK)
            findings += is_finding(result)
        found.append(Rate(f"{kind} finding", scenario, count, findings, planted=planted))
    return found


def run(studies: int) -> list[Rate]:
    # Power and the paper's rates need less precision than the default's false positives.
    few, found = max(1, studies // 8), []
    for name, design in {**NULLS, "planted effect": PLANTED}.items():
        found += rates("trial_rsa", name, design, studies if name in NULLS else few)
        found += rates("trial_rsa", name, design, few, PAPER)
    return found + speech_rates("trial_rsa", studies)
