"""What a result's tests leave open."""

from collections.abc import Iterator

import xarray as xr

from clusterrsa.report import reading
from clusterrsa.report.wording import counted


def testable(result: xr.Dataset) -> bool:
    """Whether `p_group` exists and could have passed."""
    if "p_group" not in result:
        return False
    if reading.kind(result) == "priming":
        return True
    if reading.kind(result) == "erp":
        return reading.subject_count(result) > 1
    # Tests of signs or signed ranks have only so many outcomes.
    return 0.5 ** reading.subject_count(result) < reading.alpha(result)


def count_bias(result: xr.Dataset) -> bool:
    """Whether the plain estimator met unequal trial counts."""
    if result.attrs.get("estimator") != "plain" or reading.settings(result).get("equal_counts"):
        return False
    counts = result["n_trials"].where(result["n_trials"] > 0)
    return bool((counts.max("word") > counts.min("word")).any())


def count_chance(result: xr.Dataset) -> xr.DataArray | None:
    """The mean score that unequal trial counts alone give, where they do and it is known."""
    return reading.chance_level(result) if count_bias(result) else None


def clear_of_counts(result: xr.Dataset) -> xr.DataArray:
    """Where that is below the score's interval or, with no interval, below half the score."""
    values = reading.estimate(result)
    if (chance := count_chance(result)) is None:
        return xr.ones_like(values, bool)
    if "score_interval" in result:
        return result["score_interval"].sel(bound="lower", drop=True) > chance
    return values / 2 > chance


def unadjusted(result: xr.Dataset) -> bool:
    """Whether single trials were tested on scores that need no effect of meaning to pass."""
    return reading.kind(result) == "trial_rsa" and "adjusted_score" not in result


def limits(result: xr.Dataset) -> Iterator[str]:
    """Sentences on what was not tested, for a reader who would otherwise assume that it was."""
    kind, own = reading.kind(result), reading.settings(result)
    if kind == "behavior" or (kind == "erp" and "contrast" not in result.dims):
        return
    yield from _untested(result)
    if count_bias(result):
        yield (
            "The plain estimator met unequal trial counts, which alone raise the score of a model "
            "that encodes frequency. The tests do not allow for that."
        )
    if kind == "rsa" and own.get("comparator") == "cosine":
        yield "A cosine is above zero by chance, so the tests are of its excess over that level."
    if unadjusted(result):
        yield (
            "The scores are not adjusted for slow changes and shared words, which can move them "
            "from zero with no effect of meaning."
        )
    if "time" in result.dims and testable(result):
        yield from _timing(result)
    if own.get("comparison_null") == "shuffle" and "p_difference" in result:
        yield "Models were compared by shuffling, which too often finds a winner among equals."
    if (models := result.sizes.get("model", 0)) > 3 and testable(result):
        yield f"Each model has its own test, with no correction for trying {models} of them."


def _untested(result: xr.Dataset) -> Iterator[str]:
    kind, subjects = reading.kind(result), reading.subject_count(result)
    if subjects == 1:
        yield "With one subject, nothing was tested across people."
    elif "p_group" not in result:
        yield "Permutations were off, so nothing was tested."
    elif not testable(result):
        yield (
            f"With {counted(subjects, 'subject')}, the test across subjects cannot reach "
            f"p < {reading.alpha(result):g}."
        )
    if subjects == 1 and kind == "priming" and "p_group" not in result:
        yield "Permutations were off, so the correlations were not tested."
    if kind == "rsa" and "p_words" not in result and testable(result):
        yield "Word labels were not permuted, so the tests hold for these words only."
    if kind == "trial_rsa" and testable(result):
        yield "The test is across subjects, and holds for these words only."


def _timing(result: xr.Dataset) -> Iterator[str]:
    intervals, method = reading.table(result, "interval"), reading.correction(result)
    if method == "none":
        yield (
            f"Nothing is corrected for the number of tests, so chance alone passes about "
            f"{100 * reading.alpha(result):g}% of them."
        )
    elif len(intervals) and method in ("cluster", "tfce"):
        yield "A cluster shows that there is an effect. Its edges in time and space are not tested."
    if method != "none" and len(intervals) and intervals["start"].min() < 0:
        yield (
            "Some of this precedes word onset, where it can come from earlier words, the baseline "
            "or filtering."
        )
