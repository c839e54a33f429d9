"""Whether simulated studies give a finding. `power` and the calibration benchmark share this."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.api.notebook import analyse
from clusterrsa.api.steps import group_test
from clusterrsa.report.reading import significant
from clusterrsa.simulate.scenarios import Listening

# Nothing that is left out here bears on whether there is a finding.
QUICK = {
    "permutations": 199,
    "bootstrap": 0,
    "subject_permutations": False,
    "noise_ceiling": False,
    "matrices": False,
    "controls": False,
    "workers": 1,
}


def findings(
    trials: Sequence[xr.DataArray | xr.Dataset],
    vectors: pd.DataFrame,
    counts: Sequence[int],
    settings: Mapping[str, Any],
) -> tuple[list[bool], float]:
    """Whether `rsa` has a finding in the first subjects, for each of their `counts`.

    Also gives all the subjects' mean score, at its peak if it runs over time.
    """
    settings = {**QUICK, **settings}
    if settings.get("features", "waveform") != "waveform":
        results = [analyse("rsa", trials[:count], vectors, **settings) for count in counts]
        found = [bool(significant(result).any()) for result in results]
        return found, float(results[np.argmax(counts)]["score_mean"].max())
    # Most studies without an effect fail the test across subjects, which needs no permutations.
    scores = analyse("rsa", trials, vectors, **{**settings, "permutations": 0})["score"]
    testing = {key: settings[key] for key in ("test", "bootstrap") if key in settings}
    found = []
    for count in counts:
        p_group = group_test(scores.isel(subject=slice(count)), **testing)["p_group"]
        passes = p_group.item() < settings.get("alpha", 0.05)
        if passes:
            passes = significant(analyse("rsa", trials[:count], vectors, **settings)).any()
        found.append(bool(passes))
    return found, float(scores.mean())


def simulate(
    listening: Listening,
    scenario: str,
    size: float,
    vectors: pd.DataFrame,
    counts: Sequence[int],
    settings: Mapping[str, Any],
    first_seed: int,
    span: range,
) -> xr.Dataset:
    """`found(study, subjects)` and `score(study)` of some studies. `vectors` are scored."""
    found, scores = [], []
    for study in span:
        seed = first_seed + study
        trials = listening.study(scenario, size, max(counts), seed)
        own, score = findings(trials, vectors, counts, {**settings, "seed": seed})
        found.append(own)
        scores.append(score)
    return xr.Dataset({"found": (("study", "subjects"), found), "score": ("study", scores)})
