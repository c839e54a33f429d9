"""False positives and power of the encoding model's cluster test, in continuous speech."""

import clusterrsa
from benchmarks.calibration.single_trials import DRIFT, OWN_RESPONSES, PLANTED, rates, story_study
from benchmarks.harness import Rate


def false_gains(studies: int) -> Rate:
    """The EEG follows the static vectors, and the contextual ones add only noise to those."""
    rejected = 0
    for seed in range(studies):
        data, models = story_study(seed, effect=10)
        settings = {"seed": seed, "workers": 1, "bootstrap": 0, "permutations": 199}
        result = clusterrsa.encoding(data, models, covariates="static", **settings)
        rejected += bool((result["p_group"] <= 0.05).any())
    return Rate("encoding p_group, gain", "the covariate explains the effect", studies, rejected)


def run(studies: int) -> list[Rate]:
    null = "own word responses, two stories, drifting EEG"
    return [
        *rates("encoding", null, OWN_RESPONSES | DRIFT, studies),
        false_gains(studies),
        *rates("encoding", "planted effect", PLANTED, max(1, studies // 8)),
    ]
