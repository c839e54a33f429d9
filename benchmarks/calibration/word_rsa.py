"""False positives and power of word RSA's tests, by default and by the paper's recipe.

Every design has simulated speech with the proportions of Table 1's counts, vectors that encode
frequency and duration, a response to the sound, and 1/f noise with blinks.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

import clusterrsa
from benchmarks.calibration.speech import NO_STEPS
from benchmarks.harness import Rate
from clusterrsa.simulate.story import EPOCH, StoryDesign, listen, tell_story

SIZE = {"subjects": 10, "scale": 0.15, "channels": 6, "rate": 20, "effect": 0}
HARDEST = "two stories, drift, own responses"
DESIGNS = {
    HARDEST: {"order": "two_stories", "drift": 20, "own_responses": 1},
    "responses that subjects share": {"shared_responses": 1},
    "planted effect": {"effect": 1.5},
}
QUICK = {
    "permutations": 199,
    "bootstrap": 0,
    "noise_ceiling": False,
    "matrices": False,
    "controls": False,
    "workers": 1,
}
# Tests across subjects hold for these words only, so shared responses are no null for them.
OF_WORDS = ("p_subject", "p_words", "p_difference_words", "p_two_factor", "p_two_factor_difference")


def story_study(seed, **design):
    """Listeners' trials, and two models that encode frequency."""
    settings = StoryDesign(**SIZE | design, seed=seed)
    story = tell_story(settings)
    story = replace(
        story, events=story.events[["onset", "duration", "word"]].astype({"word": object})
    )
    data = {}
    for subject in range(settings.subjects):
        data[subject] = listen(story, settings, subject).epochs(EPOCH)
    return data, {name: story.vectors[name] for name in ("planted", "related")}


def waveform_tests(data, models, seed):
    """One study's p-values, by test, analysis and whether it is a default."""
    full = clusterrsa.rsa(data, models, **QUICK | {"bootstrap": 1}, word_bootstrap=200, seed=seed)
    names = (
        "p_group",
        "p_semipartial",
        "p_difference",
        *OF_WORDS,
    )
    found = {(name, "", True): full[name] for name in names}
    averages, first = clusterrsa.average(data), {"planted": models["planted"]}
    for label, default, settings in (
        ("averages", False, {}),
        ("the paper's `plain`", False, {"estimator": "plain", "count_chance": False}),
    ):
        result = clusterrsa.rsa(averages, first, **QUICK, **settings, seed=seed)
        found |= {(name, label, default): result[name] for name in ("p_group", "p_words")}
    return found


def variant_tests(data, models, seed):
    """The same for the other comparators."""
    variants = {
        **{name: {"comparator": name} for name in ("pearson", "rho_a", "tau_a", "cosine")},
        "partial": {"covariates": "related"},
    }
    found = {}
    for label, settings in variants.items():
        used = models if "covariates" in settings else {"planted": models["planted"]}
        result = clusterrsa.rsa(data, used, **QUICK, **settings, seed=seed)
        found |= {(name, label, True): result[name] for name in ("p_group", "p_words")}
    return found


def rates(name, studies, tests, **size):
    rejected = Counter()
    for seed in range(studies):
        data, models = story_study(seed, **DESIGNS[name] | size)
        for test in tests:
            for key, p in test(data, models, seed).items():
                rejected[key] += bool((p.sel(model="planted") <= 0.05).any())
    shared, planted = "shared_responses" in DESIGNS[name], "effect" in DESIGNS[name]
    return [
        Rate(
            ", ".join(filter(None, [f"rsa {test}", label])),
            name,
            studies,
            count,
            default and (not shared or test in OF_WORDS),
            planted,
        )
        for (test, label, default), count in rejected.items()
    ]


def kept_share(order, studies):
    """The mean score of `crossblock` alone over that of `plain`, on a planted effect.

    Both have their score on the same noise without the effect taken away.
    """
    gains = []
    for seed in range(studies):
        scores = []
        for effect in (0, 1.5):
            data, models = story_study(seed, subjects=4, scale=0.5, order=order, effect=effect)
            settings = QUICK | {"permutations": 0, "count_chance": False}
            results = (
                clusterrsa.rsa(data, models, estimator=e, **NO_STEPS, **settings)
                for e in ("auto", "plain")
            )
            scores.append([result["score_mean"].values[0] for result in results])
        gains.append(np.subtract(scores[1], scores[0]))
    default, plain = np.mean(gains, 0)
    return default / plain


def run(studies):
    yield from rates(HARDEST, studies, [waveform_tests])
    yield from rates("responses that subjects share", studies, [waveform_tests])
    yield from rates(HARDEST, max(1, studies // 4), [variant_tests])
    # Power needs less precision than false positives do.
    yield from rates("planted effect", max(1, studies // 10), [waveform_tests, variant_tests])


if __name__ == "__main__":
    for order in ("spread", "two_stories", "blocked"):
        print(f"{order}: `crossblock` keeps {kept_share(order, 20):.0%} of the effect")
