"""The similarity matrix averaged over subjects, and its score."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from clusterrsa.analyses.rsa.scope import RANK, Scope, Subjects
from clusterrsa.analyses.rsa.scoring import compared, pooled, rows_of
from clusterrsa.kernels import group
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.comparison import in_form
from clusterrsa.kernels.relabelling import filled
from clusterrsa.labelled.group import Arrays, GroupTests
from clusterrsa.stage import Stage

_VALUES_AT_ONCE = 1_000_000
# Each pair's summed similarity, and the number of subjects in that sum.
Totals = tuple[np.ndarray, np.ndarray]


def grand_average_stage(scope: Scope, interval: str, tests: GroupTests) -> Stage:
    recipe, resampled = scope.recipe, interval == "bootstrap"
    everyone = 100 * _VALUES_AT_ONCE + scope.subjects * (16 * recipe.pairs + 8 * tests.bootstrap)
    return scope.across_subjects(
        "grand average",
        grand_average,
        {"identical": recipe.metric.identical, "interval": interval, "tests": tests},
        with_models=True,
        memory=24 * recipe.per_time + resampled * everyone,
        seconds=RANK * recipe.pairs * (tests.bootstrap if resampled else scope.subjects),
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
    """The score of the subjects' mean waveform similarities, with its interval."""
    total, holders = pooled(geometry, comparator, raw=True)
    held = holders > 0
    sums, counts = total.mean(0)[held], holders[held]
    comparison = compared(comparator, models, covariates, held)

    def score(sums_of_some: np.ndarray, counts_of_some: np.ndarray) -> np.ndarray:
        # Where none of these subjects has a pair, it keeps the average of all.
        means = np.where(counts_of_some > 0, sums_of_some, sums) / np.where(
            counts_of_some > 0, counts_of_some, counts
        )
        return comparison.scores(in_form(comparator, means, identical))

    (estimate,) = score(sums[None], counts[None])
    found: Arrays = {"grand_score": (("model",), estimate)}
    if tests.bootstrap and len(geometry) > 1:
        subjects = _subjects(geometry, held)
        if interval == "jackknife":
            scores = np.vstack([score((sums - own)[None], counts - has) for own, has in subjects])
            bounds = _jackknife(estimate, scores, tests.alpha)
        else:
            scores = np.vstack([score(*some) for some in _resamples(subjects, tests)])
            bounds = group.percentile_interval(scores.T.copy(), tests.alpha)
        found["grand_interval"] = (("bound", "model"), bounds)
    return xr.Dataset(found)


def _subjects(geometry: Subjects, held: np.ndarray) -> Iterator[Totals]:
    for block in geometry.values():
        kept = block.variables["kept"].values
        yield filled(rows_of(block, "similarity").mean(0), kept)[held], kept[held]


def _resamples(subjects: Iterator[Totals], tests: GroupTests) -> Iterator[Totals]:
    """The totals of bootstrap resamples of the subjects, a batch at a time."""
    owns, have = (np.array(part, np.float32) for part in zip(*subjects, strict=True))
    weights = group.resample_weights(len(owns), tests.bootstrap, tests.seed).T
    batches = min(len(weights), 1 + len(weights) * owns.shape[1] // _VALUES_AT_ONCE)
    everyone = have.sum(0) if have.all() else None
    for some in np.array_split(weights, batches):
        yield some @ owns, some @ have if everyone is None else everyone


def _jackknife(estimate: np.ndarray, without_each: np.ndarray, alpha: float) -> np.ndarray:
    from scipy.special import stdtrit

    freedom = len(without_each) - 1
    reach = stdtrit(freedom, 1 - alpha / 2) * np.sqrt(freedom * without_each.var(0))
    return np.clip([estimate - reach, estimate + reach], -1, 1)
