"""Tests and intervals across subjects, who run along the first axis. NaN is left out."""

from collections.abc import Iterator
from functools import cache, lru_cache
from math import comb

import numpy as np

from clusterrsa.kernels import draws
from clusterrsa.kernels.ranks import centred_ranks

_EXACT_UP_TO = 50
_RESAMPLES_AT_ONCE = 5_000
_MEANS_AT_ONCE = 4_000_000
BOOTSTRAP_MEMORY = 16 * _MEANS_AT_ONCE


def signed_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks of the sizes of the values, with their signs. Zeros and NaN get 0."""
    values = np.nan_to_num(values)
    ranks = np.moveaxis(centred_ranks(np.moveaxis(np.abs(values), 0, -1)), -1, 0)
    return np.sign(values) * ((ranks + (len(values) + 1.0)) / 2 - (values == 0).sum(0))


def wilcoxon(values: np.ndarray, two_sided: bool = False) -> np.ndarray:
    """The signed-rank p that the values exceed zero. It is exact for up to 50 subjects."""
    ranks = signed_ranks(values).reshape(len(values), -1)
    total = np.abs(ranks.sum(0)) if two_sided else ranks.sum(0)
    if len(values) > _EXACT_UP_TO:
        from scipy.special import ndtr

        spread = np.sqrt((ranks**2).sum(0))
        p = np.where(spread > 0, ndtr(-total / np.maximum(spread, 1)), 1.0)
    else:
        sizes = np.sort(np.abs(2 * ranks).astype(int), axis=0).T
        positive = (total + sizes.sum(1) / 2).astype(int)
        untied = tuple(range(2, 2 * len(values) + 1, 2))
        p = _upper_tail(untied)[positive]
        for tied in np.flatnonzero((sizes != untied).any(1)):
            p[tied] = _upper_tail(tuple(sizes[tied]))[positive[tied]]
    return _where_defined(np.minimum(1, p * (1 + two_sided)).reshape(values.shape[1:]), values)


def sign_test(values: np.ndarray, two_sided: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The exact binomial p that the values exceed zero, and z = (2k - n) / sqrt(n)."""
    above, below = (values > 0).sum(0), (values < 0).sum(0)
    count = above + below
    extreme = np.maximum(above, below) if two_sided else above
    p = np.empty(np.shape(count))
    for n in map(int, np.unique(count)):
        tail = np.cumsum([comb(n, k) / 2**n for k in range(n + 1)])[::-1]
        p[count == n] = tail[np.asarray(extreme)[count == n]]
    z = (above - below) / np.sqrt(np.maximum(count, 1))
    return _where_defined(np.minimum(1, p * (1 + two_sided)), values), _where_defined(z, values)


def mean(values: np.ndarray) -> np.ndarray:
    """The mean over the subjects who have a value."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, 0) / np.isfinite(values).sum(0)


@lru_cache(maxsize=1)
def resample_weights(subjects: int, count: int, seed: int) -> np.ndarray:
    """How often each subject (row) is drawn in each bootstrap resample (column)."""
    weights = np.empty((subjects, count), np.float32)
    for number, start in enumerate(range(0, count, _RESAMPLES_AT_ONCE)):
        size = min(_RESAMPLES_AT_ONCE, count - start)
        drawn = draws.generator(seed, "subjects", number).integers(subjects, size=(size, subjects))
        cells = (drawn * size + np.arange(size)[:, None]).ravel()
        weights[:, start : start + size] = np.bincount(cells, None, cells.size).reshape(-1, size)
    return weights


def bootstrap_interval(values: np.ndarray, weights: np.ndarray, alpha: float) -> np.ndarray:
    """Percentile interval (bound, ...) of the mean, from `resample_weights`."""
    columns = values.reshape(len(values), -1).T
    bounds = [
        percentile_interval(_resampled_means(columns[some], weights), alpha)
        for some in _batches(len(columns), weights.shape[1])
    ]
    return _where_defined(np.concatenate(bounds, 1).reshape(2, *values.shape[1:]), values)


def bootstrap_peaks(courses: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The position of the mean's peak in each resample of courses (subject, position)."""
    known = np.nan_to_num(courses).astype(np.float32)
    batches = _batches(weights.shape[1], courses.shape[1])
    return np.concatenate([(weights[:, some].T @ known).argmax(1) for some in batches])


def percentile_interval(resampled: np.ndarray, alpha: float) -> np.ndarray:
    """The central 1 - alpha of each row, as (bound, row). The rows are reordered."""
    resampled.sort()
    last = np.isfinite(resampled).sum(1) - 1
    outside = np.floor(last * alpha / 2).astype(int)
    return resampled[np.arange(len(resampled)), [outside, last - outside]].astype(float)


def _resampled_means(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    known = np.isfinite(rows)
    sums = np.where(known, rows, 0).astype(np.float32) @ weights
    with np.errstate(invalid="ignore"):
        sums /= len(weights) if known.all() else known.astype(np.float32) @ weights
    return sums


def _batches(count: int, each: int) -> Iterator[slice]:
    size = max(1, _MEANS_AT_ONCE // each)
    return (slice(start, start + size) for start in range(0, count, size))


@cache
def _upper_tail(sizes: tuple[int, ...]) -> np.ndarray:
    """For each total, the chance that a random subset of the sizes reaches it."""
    chances = np.zeros(sum(sizes) + 1)
    chances[0] = 1
    for size in sizes:
        chances = (chances + np.roll(chances, size)) / 2
    return np.cumsum(chances[::-1])[::-1]


def _where_defined(statistic: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values).sum(0) > 1, statistic, np.nan)
