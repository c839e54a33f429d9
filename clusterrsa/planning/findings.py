"""Whether simulated studies give a finding. `power` and the calibration benchmark share this."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses import analysis_class
from clusterrsa.api.notebook import analyse
from clusterrsa.api.steps import group_test
from clusterrsa.report import reading
from clusterrsa.report.findings.models import statuses
from clusterrsa.simulate.scenarios import Listening

# Nothing that is left out here bears on whether there is a finding.
QUICK = {
    "permutations": 199,
    "bootstrap": 0,
    "subject_permutations": False,
    "noise_ceiling": False,
    "matrices": False,
    "controls": False,
}


def analysed(
    trials: Sequence[xr.DataArray | xr.Dataset], models: Any, kind: str = "rsa", **settings: Any
) -> xr.Dataset:
    """The result of a simulated study, without the parts that no finding needs."""
    known = analysis_class(kind).model_fields
    quick: dict[str, Any] = {key: value for key, value in QUICK.items() if key in known}
    return analyse(kind, trials, models, workers=1, **(quick | settings))


def is_finding(result: xr.Dataset) -> bool:
    """Whether the report states a finding for the result's first model."""
    return bool(statuses(result).iloc[0] == "found")


def findings(
    trials: Sequence[xr.DataArray | xr.Dataset],
    vectors: pd.DataFrame,
    counts: Sequence[int],
    settings: Mapping[str, Any],
) -> tuple[list[bool], float]:
    """Whether there is a finding in the first subjects, for each of their `counts`.

    `settings` may hold the `kind`, which is `rsa` otherwise. Also gives all the subjects' mean
    score or coefficient, at its peak if it runs over time or channels.
    """
    is_waveform = settings.get("features", "waveform") == "waveform"
    if settings.get("kind", "rsa") != "rsa" or not is_waveform:
        results = [analysed(trials[:count], vectors, **settings) for count in counts]
        found = [is_finding(result) for result in results]
        return found, _peak(results[np.argmax(counts)])
    # Most studies without an effect fail the test across subjects, which needs no permutations.
    scores = analysed(trials, vectors, **{**settings, "permutations": 0})["score"]
    test = settings.get("test", "wilcoxon")
    found = []
    for count in counts:
        p_group = group_test(scores.isel(subject=slice(count)), test=test, bootstrap=0)["p_group"]
        passes = p_group.item() < settings.get("alpha", 0.05)
        found.append(passes and is_finding(analysed(trials[:count], vectors, **settings)))
    return found, float(scores.mean())


def _peak(result: xr.Dataset) -> float:
    values = reading.estimate(result)
    if reading.is_two_tailed(result):
        values = abs(values)
    return float(values.max())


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
