"""What a result's tests leave open."""

from collections.abc import Iterator

import xarray as xr

from clusterrsa.analyses.presentation import subject_count
from clusterrsa.report import reading
from clusterrsa.wording import counted

_MOST_UNREMARKED_MODELS = 3


def limits(result: xr.Dataset) -> Iterator[str]:
    """Sentences on what was not tested, for a reader who would otherwise assume that it was."""
    shown = reading.presentation(result)
    if not reading.has_estimate(result):
        yield from shown.limits
        return
    yield from _untested(result)
    yield from shown.limits
    if not shown.testable:
        return
    if reading.axes_of(result):
        yield from _map_limits(result)
    models = result.sizes.get("model", 0)
    if models > _MOST_UNREMARKED_MODELS:
        yield f"Each model has its own test, with no correction for trying {models} of them."


def _untested(result: xr.Dataset) -> Iterator[str]:
    subjects = subject_count(result)
    testable = reading.presentation(result).testable
    if subjects == 1:
        yield "With one subject, nothing was tested across people."
    elif "p_group" not in result:
        yield "Permutations were off, so nothing was tested."
    elif not testable:
        yield (
            f"With {counted(subjects, 'subject')}, the test across subjects cannot reach "
            f"p < {reading.alpha(result):g}."
        )
    if testable and "model" in result.dims:
        resampled = {
            reading.about_test(result, "resampled", t) for t in reading.needed_tests(result)
        }
        if resampled == {"subjects"}:
            yield "Words were not resampled, so the tests hold for these words only."


def _map_limits(result: xr.Dataset) -> Iterator[str]:
    method = reading.correction(result)
    if method == "none":
        yield (
            "Nothing is corrected for the number of tests, so chance alone passes about "
            f"{100 * reading.alpha(result):g}% of them."
        )
        return
    passed = reading.significant(result)
    if not passed.any():
        return
    if method in ("cluster", "tfce"):
        yield "A cluster shows that there is an effect. Its edges in time and space are not tested."
    if "time" in passed.dims and passed.isel(time=passed["time"].values < 0).any():
        yield (
            "Some of this precedes word onset, where it can come from earlier words, the baseline "
            "or filtering."
        )
