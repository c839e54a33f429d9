"""What a result's tests leave open."""

from collections.abc import Iterable, Iterator

import pandas as pd
import xarray as xr

from clusterrsa.analyses.presentation import subject_count, used
from clusterrsa.report import leaders, reading, sweeps
from clusterrsa.wording import counted, joined, names

_MOST_UNREMARKED_MODELS = 3


def limits(result: xr.Dataset) -> Iterator[str]:
    """Sentences on what was not tested, for a reader who would otherwise assume that it was."""
    shown = reading.presentation(result)
    if not reading.has_estimate(result):
        yield from shown.limits
        return
    if shown.doubt:
        yield shown.doubt
    yield from _untested(result)
    yield from shown.limits
    yield from _sparse_channels(result)
    if shown.testable and reading.axes_of(result):
        yield from _map_limits(result)
    if shown.testable:
        yield from _unresampled(result)
    if shown.testable and "model" in result.dims:
        yield from _model_limits(result)


def comparison_limits(result: xr.Dataset) -> Iterator[str]:
    """What the comparisons of conditions and of subjects leave open."""
    own = used(result)
    if reading.has_conditions(result):
        yield "A finding in one condition and none in another does not show that they differ."
    if "condition_difference" in result and "p_condition_difference_words" not in result:
        yield "The conditions are compared across subjects, so for these words only."
    if "p_condition_difference_beyond_noise" in result:
        causes = result["p_condition_difference_beyond_noise"].attrs["confounds"]
        yield (
            f"The conditions differ in {causes}, which alone changes scores. A difference counts "
            "only if it holds allowing for that."
        )
    if "condition_difference" in result and own.get("matched_share", 1) < 1:
        yield (
            f"Differences rest on the {own['matched_share']:.0%} of trials that were matched "
            "between conditions, and each condition's own result on all of its trials."
        )
    if "between_effect" in result:
        doubt = result["between_effect"].attrs.get("doubt")
        yield doubt or "The subjects are compared on these words only."
    if own.get("confounds"):
        yield (
            f"The subjects' {joined(own['confounds'])} also differ with {names([own['between']])}, "
            "which alone changes scores. A difference counts only if it holds allowing for that."
        )


def _untested(result: xr.Dataset) -> Iterator[str]:
    subjects = subject_count(result)
    if subjects == 1:
        yield "With one subject, nothing was tested across people."
    elif "p_group" not in result:
        yield "Permutations were off, so nothing was tested."
    elif not reading.presentation(result).testable:
        yield (
            f"With {counted(subjects, 'subject')}, the test across subjects cannot reach "
            f"p < {reading.alpha(result):g}."
        )


def _sparse_channels(result: xr.Dataset) -> Iterator[str]:
    sparse = reading.sparse(result)
    if sparse.any():
        yield (
            f"Under half of the subjects have {joined(result['channel'].values[sparse.values])}, "
            "so values there are noisier, and an effect is easily missed."
        )


def _unresampled(result: xr.Dataset) -> Iterator[str]:
    resampled = {reading.about_test(result, "resampled", t) for t in reading.needed_tests(result)}
    if resampled == {"subjects"}:
        yield "Words were not resampled, so the tests hold for these words only."
    if "subjects" not in resampled and subject_count(result) > 1:
        yield "Subjects were not resampled, so the tests hold for these subjects only."


def _model_limits(result: xr.Dataset) -> Iterator[str]:
    ranking = reading.peaks(result)
    found = ranking[ranking["found"]]
    controllable = reading.presentation(result).controllable
    if "controlled_score" not in result and controllable and len(found):
        yield "There was no second test beyond the words' length, duration and corpus frequency."
    yield from _passing_controls(result, found)
    yield from _intervals_with_zero(result, found)
    entries = _entries(sweeps.bidirectional(result))
    if entries:
        yield (
            f"The vectors of {names(entries)} depend on later words too, so a result for them is "
            "no evidence that the brain predicts a word, or of when it knows one."
        )
    tried = len(ranking)
    if result["p_group"].attrs.get("family") == "joint":
        tried = len(leaders.one_of_each_sweep(ranking.index))
    if tried > _MOST_UNREMARKED_MODELS:
        yield f"Each model has its own test, with no correction for trying {tried} of them."


def _entries(labels: Iterable[str]) -> list[str]:
    """The models' names in the study file, without their layers."""
    return list(dict.fromkeys(label.partition(":")[0] for label in labels))


def _passing_controls(result: xr.Dataset, found: pd.DataFrame) -> Iterator[str]:
    passing = _entries(label for label in sweeps.controls(result) if label in found.index)
    if passing:
        yield (
            f"A control passes the tests: {names(passing)}. It has learnt nothing, so that is "
            "chance or, for an untrained network, owed to its design and its input."
        )


def _intervals_with_zero(result: xr.Dataset, found: pd.DataFrame) -> Iterator[str]:
    ends = reading.interval(result)
    if ends is None or found.empty:
        return
    low, high = reading.at_peaks(ends, found).T
    marginal = found.index[(low < 0) & (high > 0)]
    if len(marginal):
        yield (
            f"The evidence for {names(marginal)} is weak: the interval of the mean, which has two "
            "tails and uses neither ranks nor clusters, includes zero."
        )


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
    elif "time" in passed.dims:
        yield "The first and last significant samples depend on power, and are only approximate."
    if "time" in passed.dims and passed.isel(time=passed["time"].values < 0).any():
        yield (
            "Some of this precedes word onset, where it can come from earlier words, the baseline "
            "or filtering."
        )
