"""False positives and power of `regression` and `trf`, where the responses to words overlap.

The regression's predictors follow a word's frequency, and its topic, which neighbours share.
"""

from collections import Counter

import numpy as np

import clusterrsa
from benchmarks.harness import Rate
from clusterrsa.simulate.noise import bump
from clusterrsa.simulate.story import EPOCH, StoryDesign, listen, tell_story

SMALL = {"subjects": 8, "scale": 0.05, "channels": 4, "rate": 16, "effect": 0}
NULLS = {
    "own word responses, two stories, drifting EEG": {
        "own_responses": 5,
        "order": "two_stories",
        "drift": 40,
    },
    "shared word responses": {"shared_responses": 5},
}
SETTINGS = {"permutations": 199, "bootstrap": 0, "workers": 1}


def findings(seed: int, design: dict, microvolts: float = 0) -> dict[str, bool]:
    """For each kind and model, whether one study has a point that passes both tests."""
    settings = StoryDesign(**SMALL | design, seed=seed)
    story = tell_story(settings)
    vectors, data = story.vectors["planted"], {}
    for subject in range(settings.subjects):
        session = listen(story, settings, subject)
        wave = bump(np.arange(settings.rate) / settings.rate, 0.4, 0.2)
        session.add_wave(
            np.outer(story.planted[:, 1], np.ones(settings.channels)), microvolts * wave
        )
        data[str(subject)] = session.epochs(EPOCH, baseline=False)
    numbers = {"frequency": vectors.iloc[:, 0], "topic": vectors.iloc[:, 1]}
    results = {
        "regression": clusterrsa.regression(data, numbers, seed=seed, **SETTINGS),
        "trf": clusterrsa.trf(
            data, {"vectors": vectors.iloc[:, :6]}, seed=seed, folds=3, **SETTINGS
        ),
    }
    found = {}
    for kind, result in results.items():
        passed = (result["p_group"] < 0.05) & (result["p_words"] < 0.05)
        for model in result["model"].values:
            found[f"{kind} finding, {model}"] = bool(passed.sel(model=model).any())
            found[f"{kind} p_words, {model}"] = bool(
                (result["p_words"].sel(model=model) < 0.05).any()
            )
    return found


def counted(studies: int, design: dict, microvolts: float = 0) -> Counter:
    counts = Counter()
    for seed in range(studies):
        counts.update({test: int(hit) for test, hit in findings(seed, design, microvolts).items()})
    return counts


def run(studies: int) -> list[Rate]:
    rates = [
        Rate(test, name, studies, count, default="finding" in test)
        for name, design in NULLS.items()
        for test, count in counted(studies, design).items()
    ]
    few = max(1, studies // 8)
    for test, count in counted(few, {}, microvolts=1.5).items():
        if "finding" in test and "frequency" not in test:
            rates.append(Rate(test, "planted effect", few, count, planted=True))
    return rates
