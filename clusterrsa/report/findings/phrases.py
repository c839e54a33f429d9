"""The parts from which findings are put together."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.presentation import used
from clusterrsa.labelled.sweeps import sweep_names
from clusterrsa.report import naming, reading
from clusterrsa.wording import bounds, joined, ms, number, p_is, span

Status = Literal["found", "open", "absent", "limit"]

CORRECTIONS = {
    "none": "uncorrected",
    "fdr": "corrected by FDR",
    "max": "corrected by the maximum statistic",
    "cluster": "corrected by cluster mass",
    "tfce": "corrected by TFCE",
}
_RESAMPLED = {"pairs": "with the pairing shuffled"}
_MOST_STRETCHES = 3


class Finding(NamedTuple):
    """A sentence. It is "open" if it passed only some tests, or none could be made."""

    status: Status
    text: str


def test_name(result: xr.Dataset, test: str) -> str:
    """What a p-value generalises over, such as "across subjects"."""
    if test.endswith("_beyond_noise"):
        return f"allowing for {result[test].attrs.get('confounds', 'noise')}"
    if test.endswith("_controlled"):
        return f"{test_name(result, test.removesuffix('_controlled'))} beyond the controls"
    resampled = reading.about_test(result, "resampled", test)
    return _RESAMPLED.get(resampled, f"across {resampled}")


def tests_at(result: xr.Dataset, peak: pd.Series) -> str:
    """Each test that a finding needs, with its p at a model's peak."""
    parts = [
        f"{p_is(float(reading.at_peak(result[test], peak)))} {test_name(result, test)}"
        for test in reading.needed_tests(result)
    ]
    return ", ".join(filter(None, [joined(parts), correction_of(result, peak.name)]))


def correction_of(result: xr.Dataset, model: object = None) -> str:
    """How the needed tests were corrected, for one model or in general. It may be empty."""
    tests = reading.needed_tests(result)
    if not tests:
        return ""
    method = reading.about_test(result, "correction", tests[0])
    text = CORRECTIONS[method]
    if not reading.axes_of(result):
        if method == "none":
            text = ""
        elif tests[0] == "p_group" and "sweep" in result.dims:
            text = _over_sweeps(result, model)
    bands = used(result).get("bands", 1)
    if bands == 1 or text == CORRECTIONS["none"]:
        return text
    return f"{text} and for {bands} bands" if text else f"corrected for {bands} bands"


def _over_sweeps(result: xr.Dataset, model: object) -> str:
    """A model that is in no sweep has nothing to be corrected for."""
    if model is None:
        return "corrected within each sweep"
    labels = result["model"].values.tolist()
    sweeps = sweep_names(labels)
    own = sweeps[labels.index(model)]
    if not own:
        return ""
    return f"corrected for the {sweeps.count(own)} models of its sweep"


def size_at(result: xr.Dataset, peak: pd.Series) -> str:
    """The estimate at a model's peak with its interval, as in "ρ = 0.05, 95% CI [0.02, 0.08]"."""
    decimals = naming.decimals(result)
    text = f"{number(peak['value'], decimals)} {naming.unit(reading.estimate(result))}".strip()
    text = text.replace(" %", " percentage points")
    symbol = reading.presentation(result).symbol
    if symbol:
        text = f"{symbol} = {text}"
    ends = reading.interval(result)
    if ends is None:
        return text
    return f"{text}, {reading.coverage(result)} {bounds(reading.at_peak(ends, peak), decimals)}"


def evidence_at(result: xr.Dataset, peak: pd.Series) -> str:
    """How large, and how sure."""
    return "; ".join(filter(None, [size_at(result, peak), tests_at(result, peak)]))


def place_of(result: xr.Dataset, peak: pd.Series) -> str:
    """Where a peak lies, as in "at about 400 ms in Cz"."""
    if "other_time" in peak and peak["other_time"] != peak["time"]:
        return f"between about {ms(peak['other_time'])} and {ms(peak['time'])} ms"
    parts = []
    if "time" in peak:
        parts.append(f"at about {ms(peak['time'])} ms")
    if "channel" in peak and result.sizes["channel"] > 1:
        parts.append(f"in {peak['channel']}")
    return " ".join(parts)


def when(passed: np.ndarray, times: np.ndarray, peak_time: float) -> str:
    """When a course is significant. Of many stretches, the one with the peak is named.

    No test covers the first and the last significant sample, so they are given as approximate.
    """
    ends = [(times[first], times[last]) for first, last in reading.stretches(passed)]
    named = ends
    if len(ends) > _MOST_STRETCHES:
        named = [(start, stop) for start, stop in ends if start <= peak_time <= stop]
    phrases = []
    for start, stop in named:
        preposition = "at" if start == stop else "from"
        phrases.append(f"{preposition} about {span(start, stop)}")
    if len(named) < len(ends):
        phrases.append(f"in {len(ends) - 1} other stretches within {span(ends[0][0], ends[-1][1])}")
    return joined(phrases)
