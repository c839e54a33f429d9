"""The similarity matrix averaged over subjects, and its score."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from clusterrsa.analyses.rsa import scoring_costs
from clusterrsa.analyses.rsa.scope import Scope, Subjects
from clusterrsa.analyses.rsa.scoring import compared, pooled, rows_of
from clusterrsa.kernels import group
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.comparison import in_form
from clusterrsa.kernels.relabelling import filled
from clusterrsa.labelled.group import Arrays, GroupTests
from clusterrsa.stage import Stage

# Each pair's summed similarity, and the number of subjects in that sum.
Totals = tuple[np.ndarray, np.ndarray]


def grand_average_stage(scope: Scope, interval: str, tests: GroupTests) -> Stage:
    resamples = tests.bootstrap if interval == "bootstrap" else 0
    cost = scoring_costs.grand_average(scope, resamples)
    return scope.across_subjects(
        "grand average",
        grand_average,
        {"identical": scope.recipe.metric.identical, "interval": interval, "tests": tests},
        with_models=True,
        memory=cost.memory,
        seconds=cost.seconds,
    )


def grand_average(
    geometry: Subjects,
    models: list[xr.Dataset],
    covariates: list[xr.Dataset],
    comparator: Comparator,
    identical: float,
    interval: str,
    tests: GroupTests,
) -> xr.Dataset:
    """`grand_score(model)` of the subjects' mean waveform similarities, and `grand_interval`."""
    total, holders = pooled(geometry, comparator, raw=True)
    held = holders > 0
    sums = total.mean(0)[held]
    counts = holders[held]
    comparison = compared(comparator, models, covariates, held)

    def score(some_sums: np.ndarray, some_counts: np.ndarray) -> np.ndarray:
        """Scores (sample, model) from the totals (sample, pair) of samples of the subjects."""
        # A pair that no subject of the sample has keeps the average of all subjects.
        present = some_counts > 0
        means = np.where(present, some_sums, sums) / np.where(present, some_counts, counts)
        return comparison.scores(in_form(comparator, means, identical))

    estimate = score(sums[None], counts[None])[0]
    found: Arrays = {"grand_score": (("model",), estimate)}
    if not tests.bootstrap or len(geometry) < 2:
        return xr.Dataset(found)

    subjects = _subject_totals(geometry, held)
    if interval == "jackknife":
        without_each = [score((sums - own)[None], counts - has) for own, has in subjects]
        bounds = _jackknife_interval(estimate, np.vstack(without_each), tests.alpha)
    else:
        resampled = np.vstack([score(*totals) for totals in _resampled_totals(subjects, tests)])
        bounds = group.percentile_interval(resampled.T.copy(), tests.alpha)
    if comparator.function is None:
        bounds = np.clip(bounds, -1, 1)
    found["grand_interval"] = (("bound", "model"), bounds)
    return xr.Dataset(found)


def _subject_totals(geometry: Subjects, held: np.ndarray) -> Iterator[Totals]:
    for own in geometry.values():
        kept = own.variables["kept"].values
        similarities = filled(rows_of(own, "similarity").mean(0), kept)
        yield similarities[held], kept[held]


def _resampled_totals(subjects: Iterator[Totals], tests: GroupTests) -> Iterator[Totals]:
    """The totals (resample, pair) of bootstrap resamples of the subjects, a batch at a time."""
    similarities, has = (np.array(part, np.float32) for part in zip(*subjects, strict=True))
    count, pairs = similarities.shape
    weights = group.resample_weights(count, tests.bootstrap, tests.seed).T
    batches = min(len(weights), 1 + len(weights) * pairs // scoring_costs.VALUES_AT_ONCE)
    complete = has.all()
    for batch in np.array_split(weights, batches):
        counts = np.full(pairs, count, np.float32) if complete else batch @ has
        yield batch @ similarities, counts


def _jackknife_interval(estimate: np.ndarray, without_each: np.ndarray, alpha: float) -> np.ndarray:
    """Student's t interval (bound, model), from the scores (subject left out, model)."""
    from scipy.special import stdtrit

    freedom = len(without_each) - 1
    standard_error = np.sqrt(freedom * without_each.var(0))
    margin = stdtrit(freedom, 1 - alpha / 2) * standard_error
    return np.array([estimate - margin, estimate + margin])
