"""False positives and power of single-trial RSA, by default and by the paper's recipe.

Every design has continuous speech with overlapping epochs, a response common to all words,
autocorrelated noise, recurring word pairs, unequal counts and drifting contextual vectors.
"""

from typing import Any

import numpy as np
import xarray as xr

from benchmarks.harness import Rate
from clusterrsa.planning.findings import analysed
from clusterrsa.report.findings.models import statuses
from clusterrsa.simulate.story import EPOCH, StoryDesign, listen, tell_story

SMALL = {"subjects": 10, "scale": 0.03, "channels": 4, "rate": 25, "effect": 0}
NULL = (
    "own and shared word responses, two stories, drifting EEG",
    {"own_responses": 5, "shared_responses": 5, "order": "two_stories", "drift": 40},
)
PLANTED = {"effect": 3}
PAPER = {"min_gap": 0, "same_word": True}
MODELS = ("static", "contextual")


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


def rates(kind: str, name: str, design: dict[str, Any], studies: int) -> list[Rate]:
    """How many studies have a finding, for each model."""
    found = np.zeros(2, int)
    for seed in range(studies):
        data, models = story_study(seed, **design)
        found += statuses(analysed(data, models, kind, seed=seed)).to_numpy() == "found"
    return [
        Rate(f"{kind} finding, {model}", name, studies, int(count), planted=design is PLANTED)
        for model, count in zip(MODELS, found, strict=True)
    ]


def papers_rates(name: str, design: dict[str, Any], studies: int) -> list[Rate]:
    """How many studies pass the test across subjects, with every pair of trials."""
    rejected = np.zeros(2, int)
    for seed in range(studies):
        data, models = story_study(seed, **design)
        result = analysed(data, models, "trial_rsa", word_permutations=0, **PAPER)
        rejected += result["p_group"].values < 0.05
    return [
        Rate(f"trial_rsa p_group, every pair, {model}", name, studies, int(count), default=False)
        for model, count in zip(MODELS, rejected, strict=True)
    ]


def run(studies: int) -> list[Rate]:
    few = max(1, studies // 10)
    return [
        *rates("trial_rsa", *NULL, studies),
        *rates("trial_rsa", "planted effect", PLANTED, few),
        *papers_rates(*NULL, few),
    ]
