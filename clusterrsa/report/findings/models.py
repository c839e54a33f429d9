"""What the tests say of each model, or of each difference between conditions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.presentation import used
from clusterrsa.report import leaders, naming, reading
from clusterrsa.report.findings import details, phrases
from clusterrsa.report.findings.phrases import Finding, Status
from clusterrsa.wording import joined, names

_MOST_TOLD = 3


def model_findings(result: xr.Dataset) -> Iterator[Finding]:
    """A sentence for each of the strongest models, and one for the rest of each status."""
    ranking = reading.peaks(result)
    undefined = ranking.index[ranking["value"].isna()]
    ranking = ranking.dropna(subset="value")
    status = statuses(result)[ranking.index]
    yield from _strongest(result, ranking[status == "found"], "found")
    yield from _strongest(result, ranking[status == "open"], "open")
    yield from _untestable(result, ranking[status == "untestable"])
    yield from _absent(result, ranking[status == "absent"])
    if len(undefined):
        yield Finding("open", f"There is no score for {_topic(result, list(undefined))}.")


def statuses(result: xr.Dataset) -> pd.Series:
    """Whether each model is "found", "open", "untestable" or "absent"."""
    shown, values = reading.presentation(result), reading.estimate(result)

    def anywhere(mask: xr.DataArray) -> np.ndarray:
        return mask.any(values.dims[1:]).values

    status = np.full(len(values), "untestable" if reading.weak_tests(result) else "absent", object)
    if not shown.testable:
        status[:] = "open"
    if not is_uncorrected(result):
        status[anywhere(reading.passes_any_test(result))] = "open"
    status[anywhere(reading.passes_tests(result))] = "open"
    if not shown.doubt and not is_uncorrected(result):
        status[anywhere(reading.significant(result))] = "found"
    if "unsupported" in result:
        status[(status == "found") & result["unsupported"].values] = "open"
    return pd.Series(status, pd.Index(values[values.dims[0]].values, object))


def is_uncorrected(result: xr.Dataset) -> bool:
    """Whether many points were tested with no correction."""
    return bool(reading.axes_of(result)) and reading.correction(result) == "none"


def _strongest(result: xr.Dataset, ranking: pd.DataFrame, status: Status) -> Iterator[Finding]:
    """The best few in full. A sweep takes only one of their places."""
    told = ranking.loc[leaders.one_of_each_sweep(ranking.index)[:_MOST_TOLD]]
    for _, peak in told.iterrows():
        yield Finding(status, _found(result, peak) if status == "found" else _open(result, peak))
    rest = [label for label in ranking.index if label not in told.index]
    if rest and status == "found":
        text = f"There is also evidence for {_topic(result, rest)}."
        yield Finding(status, " ".join([text, *details.many_beyond_controls(result, rest)]))
    elif rest:
        yield Finding(status, f"The case is also open for {_topic(result, rest)}.")


def _topic(result: xr.Dataset, labels: list, last: str = "and") -> str:
    """What a sentence is about, such as a model in a window."""
    return reading.presentation(result).topic.format(names(labels, last=last)) + _window(result)


def _window(result: xr.Dataset) -> str:
    """Any band and window, after a space."""
    text = ""
    if naming.band(result):
        text += f" ({naming.band(result)})"
    if naming.window(result):
        preposition = "in the window" if " to " in naming.window(result) else "at"
        text += f" {preposition} {naming.window(result)}"
    return text


def _with_evidence(result: xr.Dataset, peak: pd.Series, opening: str) -> str:
    """The opening, and how large and how sure the effect is where it is strongest."""
    place = phrases.place_of(result, peak)
    if place:
        opening += f". It is strongest {place}"
    return f"{opening[0].upper()}{opening[1:]}: {phrases.evidence_at(result, peak)}."


def _found(result: xr.Dataset, peak: pd.Series) -> str:
    claim = reading.presentation(result).claim.format(names([peak.name]))
    covariates = used(result).get("covariates")
    if covariates:
        claim += f" beyond {names(covariates)}"
    claim += _window(result) + details.extent(result, peak)
    return " ".join([_with_evidence(result, peak, claim), *details.further(result, peak)])


def _open(result: xr.Dataset, peak: pd.Series) -> str:
    """Why a model is neither a finding nor without evidence."""
    shown, topic = reading.presentation(result), _topic(result, [peak.name])
    passed = reading.passes_tests(result).loc[peak.name]
    if not shown.testable:
        if reading.passes_any_test(result).loc[peak.name].any():
            topic += " passes the test over words, but"
        return _with_evidence(result, peak, f"{topic} is untestable here")
    if not passed.any():
        return _with_evidence(result, peak, f"{topic} {_failed_tests(result, peak)}")
    if is_uncorrected(result):
        share = f"{float(passed.mean()):.1%} of all points"
        return _with_evidence(result, peak, f"{topic} passes the uncorrected test at {share}")
    if peak["found"]:
        opening = f"{topic} passes the tests{details.extent(result, peak)}, but is left open"
        if shown.doubt:
            opening += ", since it may have another cause"
        return " ".join([_with_evidence(result, peak, opening), *details.further(result, peak)])
    level = details.count_level(result, peak)
    opening = f"{topic} passes the tests, but is not clear of the {level} that trial counts give"
    return _with_evidence(result, peak, opening)


def _failed_tests(result: xr.Dataset, peak: pd.Series) -> str:
    """Which tests pass somewhere, for a model that nowhere passes them all for long enough."""
    tests = reading.needed_tests(result)
    below = [result[test].loc[peak.name] < reading.alpha(result) for test in tests]
    passing = [test for test, mask in zip(tests, below, strict=True) if mask.any()]
    if len(passing) < len(tests):
        passed = joined([phrases.test_name(result, test) for test in passing])
        failed = [phrases.test_name(result, test) for test in tests if test not in passing]
        return f"passes the test {passed}, but not {joined(failed, last='or')}"
    if np.logical_and.reduce(below).any():
        return "passes only for less than the shortest interval that counts"
    return "passes each test somewhere, but nowhere all of them"


def _untestable(result: xr.Dataset, ranking: pd.DataFrame) -> Iterator[Finding]:
    if len(ranking):
        tests = joined([phrases.test_name(result, test) for test in reading.weak_tests(result)])
        yield Finding(
            "open",
            f"Whether there is an effect is untestable for {_topic(result, list(ranking.index))}: "
            f"with so few subjects or permutations, the test {tests} could miss even a large one.",
        )


def _absent(result: xr.Dataset, ranking: pd.DataFrame) -> Iterator[Finding]:
    if not len(ranking):
        return
    if reading.axes_of(result) or len(ranking) > 2:
        topic = _topic(result, list(ranking.index), "or")
        anywhere = " at any time" if "time" in ranking else ""
        yield Finding("absent", f"There is no evidence for {topic}{anywhere}.")
        return
    for label, peak in ranking.iterrows():
        opening = f"there is no evidence for {_topic(result, [label])}"
        yield Finding("absent", _with_evidence(result, peak, opening))
