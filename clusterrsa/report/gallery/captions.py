"""What captions share."""

from typing import NamedTuple

import xarray as xr

from clusterrsa.report import leaders, reading
from clusterrsa.report.findings import phrases
from clusterrsa.report.room import MOST_CONDITIONS, MOST_PANELS
from clusterrsa.wording import joined


class Plate(NamedTuple):
    """What is said of a figure. `source` names the variables that hold its numbers."""

    title: str
    caption: str
    source: tuple[str, ...]


def plate(title: str, source: str, *caption: str) -> Plate:
    """A plate from the sentences of its caption, of which some may be empty."""
    return Plate(title, " ".join(" ".join(caption).split()), tuple(source.split()))


def left_out(result: xr.Dataset, most: int = MOST_PANELS) -> str:
    """The sentence that says what a figure had no room for."""
    conditions, models = result.sizes.get("condition", 0), result.sizes.get("model", 0)
    if conditions > MOST_CONDITIONS:
        return f"These are the first {MOST_CONDITIONS} of {conditions:,} conditions."
    if models <= most:
        return ""
    if most <= MOST_PANELS and "sweep" in result.dims:
        shown = len(leaders.one_of_each_sweep(result.indexes["model"])[:most])
        return f"Each sweep is shown by its best model, so these are {shown} of {models}."
    return f"These are the {most} strongest of {models} models."


def marking(result: xr.Dataset, what: str) -> str:
    """The sentence that says what counts as significant."""
    if not reading.has_estimate(result) or not reading.presentation(result).testable:
        return ""
    needed = reading.needed_tests(result)
    plain = [test for test in needed if not test.endswith("_controlled")]
    tests = joined([phrases.test_name(result, test) for test in plain])
    if len(plain) < len(needed):
        tests += ", both with and without the controls"
    text = f"{what} p < {reading.alpha(result):g} {tests}"
    if phrases.correction_of(result):
        text += f", {phrases.correction_of(result)}"
    if reading.count_chance(result) is not None:
        text += ", where the score clears what unequal trial counts give"
    return f"{text}."


def estimate_source(result: xr.Dataset) -> str:
    """The variables of the estimate, its interval and its tests."""
    shown = reading.presentation(result)
    names = [shown.estimate, shown.interval, *reading.needed_tests(result)]
    return " ".join(name for name in names if name in result)
