"""What the tests say of each model, or of each difference between conditions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.presentation import used
from clusterrsa.analyses.sentences import window
from clusterrsa.report import reading
from clusterrsa.report.findings import phrases
from clusterrsa.report.findings.phrases import Finding
from clusterrsa.wording import counted, names, number, p_is

_MOST_TOLD = 3
_THE_REST = {"found": "There is also evidence for", "open": "The case is also open for"}


def model_findings(result: xr.Dataset) -> Iterator[Finding]:
    """A sentence for each of the strongest models, and one for the rest of each status."""
    ranking = reading.peaks(result)
    undefined = ranking.index[ranking["value"].isna()]
    ranking = ranking.dropna(subset="value")
    status = statuses(result)[ranking.index]
    for name, tell in (("found", _found), ("open", _open)):
        own = ranking[status == name]
        for _, peak in own[:_MOST_TOLD].iterrows():
            yield tell(result, peak)
        if len(own) > _MOST_TOLD:
            yield Finding(
                status[own.index[0]], f"{_THE_REST[name]} {names(own.index[_MOST_TOLD:])}."
            )
    yield from _absent(result, ranking[status == "absent"])
    if len(undefined):
        yield Finding("open", f"There is no score for {names(undefined)}.")


def statuses(result: xr.Dataset) -> pd.Series:
    """Whether each model is "found", "open" or "absent"."""
    shown, values = reading.presentation(result), reading.estimate(result)
    labels = values[values.dims[0]].values

    def anywhere(mask: xr.DataArray) -> np.ndarray:
        return mask.any(values.dims[1:]).values

    status = np.full(len(labels), "absent", object)
    if not shown.testable:
        status[:] = "open"
    for test in reading.needed_tests(result):
        if not reading.axes_of(result) or reading.correction(result) != "none":
            status[anywhere(result[test] < reading.alpha(result))] = "open"
    status[anywhere(reading.passes_tests(result))] = "open"
    if not shown.doubt and not is_uncorrected(result):
        status[anywhere(reading.significant(result))] = "found"
    return pd.Series(status, pd.Index(labels, object))


def is_uncorrected(result: xr.Dataset) -> bool:
    """Whether many points were tested with no correction."""
    return bool(reading.axes_of(result)) and reading.correction(result) == "none"


def _named(result: xr.Dataset, labels: list[object], last: str = "and") -> str:
    if "contrast" in reading.estimate(result).dims:
        return f"the difference {names(labels, last=last)}"
    return names(labels, last=last)


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _in_window(result: xr.Dataset) -> str:
    """The window of an analysis that gives one score for it."""
    own = used(result)
    if own.get("window") and "time" not in reading.axes_of(result):
        return f" in the window {window(own)}"
    return ""


def _found(result: xr.Dataset, peak: pd.Series) -> Finding:
    claim = reading.presentation(result).claim.format(names([peak.name]))
    covariates = used(result).get("covariates")
    if covariates:
        claim += f" beyond {names(covariates)}"
    claim += _in_window(result)
    evidence = phrases.evidence_at(result, peak)
    if phrases.place_of(result, peak):
        claim += f"{_extent(result, peak)}. It is strongest {phrases.place_of(result, peak)}"
    sentences = [f"{claim}: {evidence}."]
    if "p_subjects" in result:
        p = float(reading.at_peak(result["p_subjects"], peak))
        holds = "holds" if p < reading.alpha(result) else "is not significant"
        sentences.append(f"There it {holds} across subjects ({p_is(p)}).")
    if reading.count_chance(result) is not None:
        sentences.append(f"Unequal trial counts alone give {_count_level(result, peak)}.")
    return Finding("found", " ".join(sentences))


def _extent(result: xr.Dataset, peak: pd.Series) -> str:
    """When and in how many channels a model is significant."""
    clear = reading.significant(result).loc[peak.name]
    parts = []
    if "time" in clear.dims:
        times = clear["time"].values
        parts.append(phrases.when(clear.values.reshape(-1, len(times)).any(0), times, peak["time"]))
    channels = clear.sizes.get("channel", 1)
    if channels > 1:
        count = clear.values.reshape(channels, -1).any(1).sum()
        parts.append(f"in {count} of {channels} channels")
    extent = f" {', '.join(parts)}"
    doubted = int((reading.passes_tests(result).loc[peak.name] & ~clear).sum())
    if doubted:
        extent += f" (trial counts could explain {counted(doubted, 'further point')})"
    return extent


def _count_level(result: xr.Dataset, peak: pd.Series) -> str:
    chance = reading.count_chance(result)
    assert chance is not None
    level = number(float(reading.at_peak(chance, peak)), reading.decimals(result))
    return f"{level} there" if reading.axes_of(result) else level


def _open(result: xr.Dataset, peak: pd.Series) -> Finding:
    """Why a model is neither a finding nor without evidence."""
    shown = reading.presentation(result)
    name = _named(result, [peak.name]) + _in_window(result)
    passed = reading.passes_tests(result).loc[peak.name]
    place = phrases.place_of(result, peak)
    evidence = phrases.evidence_at(result, peak)
    strongest = f". It is strongest {place}: {evidence}" if place else f": {evidence}"
    if not shown.testable:
        text = f"{name} is untestable here{strongest}"
    elif not passed.any():
        text = f"{name} {_failed_tests(result, peak)}{strongest}"
    elif is_uncorrected(result):
        text = f"{name} passes the uncorrected test at {float(passed.mean()):.1%} of all points"
        text += strongest
    elif shown.doubt:
        text = f"{name} scores above zero, but {shown.doubt}{strongest}"
    else:
        level = _count_level(result, peak)
        text = f"{name} passes the tests{strongest}, but unequal trial counts alone give {level}"
    return Finding("open", _sentence(text))


def _failed_tests(result: xr.Dataset, peak: pd.Series) -> str:
    """Which tests pass somewhere, for a model that nowhere passes them all for long enough."""
    tests = reading.needed_tests(result)
    below = [result[test].loc[peak.name] < reading.alpha(result) for test in tests]
    passing = [test for test, mask in zip(tests, below, strict=True) if mask.any()]
    if len(passing) < len(tests):
        return (
            f"passes one test ({phrases.test_name(result, passing[0])}), and a finding needs both"
        )
    if np.logical_and.reduce(below).any():
        return "passes only for less than the shortest interval that counts"
    return "passes each test somewhere, but nowhere both"


def _absent(result: xr.Dataset, ranking: pd.DataFrame) -> Iterator[Finding]:
    if not len(ranking):
        return
    if reading.axes_of(result) or len(ranking) > 2:
        anywhere = " at any time" if "time" in ranking else _in_window(result)
        name = _named(result, list(ranking.index), "or")
        yield Finding("absent", f"There is no evidence for {name}{anywhere}.")
        return
    for label, peak in ranking.iterrows():
        name = _named(result, [label]) + _in_window(result)
        evidence = phrases.evidence_at(result, peak)
        yield Finding("absent", f"There is no evidence for {name}: {evidence}.")
