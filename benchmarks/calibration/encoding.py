"""False positives and power of the encoding model, in continuous speech and in small studies."""

import numpy as np
import xarray as xr

from benchmarks.calibration.single_trials import NULL, PLANTED, rates, story_study
from benchmarks.harness import Rate
from clusterrsa.planning.findings import analysed, is_finding


def false_gains(studies: int) -> Rate:
    """The EEG follows the static vectors, and the contextual ones add only noise to those."""
    rejected = 0
    for seed in range(studies):
        data, models = story_study(seed, effect=10)
        rejected += is_finding(analysed(data, models, "encoding", covariates="static", seed=seed))
    return Rate("encoding finding, gain", "the covariate explains the effect", studies, rejected)


def small_studies(studies: int, features: int, shared: float = 0, effect: float = 0) -> list[Rate]:
    """Twelve subjects read 80 words once each, and borrow from each other.

    `shared` is the size of arbitrary responses that they have in common. The noise has size 1.
    """
    words = np.array([f"w{number}" for number in range(80)], object)
    labels = {"onset": ("trial", 5.0 * np.arange(80)), "channel": ["Cz"], "time": [0.4]}
    over_subjects = findings = 0
    for seed in range(studies):
        rng = np.random.default_rng(seed)
        vectors = rng.standard_normal((80, features))
        responses = shared * rng.standard_normal(80) + effect * vectors.sum(1) / features**0.5
        data = []
        for _ in range(12):
            order = rng.permutation(80)
            eeg = (responses[order] + rng.standard_normal(80))[:, None, None]
            coordinates = labels | {"word": ("trial", words[order])}
            data.append(xr.DataArray(eeg, coordinates, ("trial", "channel", "time")))
        result = analysed(data, (words, vectors), "encoding", seed=seed)
        over_subjects += bool(result["p_group"] < 0.05)
        findings += is_finding(result)
    design = f"80 words, {features} features, shared responses {shared}, effect {effect}"
    found = [Rate("encoding finding", design, studies, findings, planted=bool(effect))]
    if not shared:
        found.append(Rate("encoding p_group", design, studies, over_subjects, planted=bool(effect)))
    return found


def run(studies: int) -> list[Rate]:
    return [
        *rates("encoding", *NULL, studies),
        false_gains(studies),
        *rates("encoding", "planted effect", PLANTED, max(1, studies // 10)),
        *small_studies(studies, features=1),
        *small_studies(studies, features=20),
        *small_studies(studies, features=20, shared=1),
        *small_studies(max(1, studies // 8), features=1, effect=0.15),
    ]
