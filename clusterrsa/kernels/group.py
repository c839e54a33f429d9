"""Tests and intervals across subjects, who run along the first axis. NaN is left out."""

from collections.abc import Iterator
from functools import cache, lru_cache
from math import comb

import numpy as np

from clusterrsa.kernels import draws
from clusterrsa.kernels.jit import jit
from clusterrsa.kernels.ranks import centred_ranks

_EXACT_UP_TO = 50
_RESAMPLES_AT_ONCE = 5_000
MEANS_AT_ONCE = 4_000_000
_SIMULATIONS = 4000


def signed_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks of the sizes of the values, with their signs. Zeros and NaN get 0."""
    values = np.nan_to_num(values)
    sizes = np.moveaxis(np.abs(values), 0, -1)
    centred = np.moveaxis(centred_ranks(sizes), -1, 0)  # 2 rank - (n + 1)
    ranks = (centred + (len(values) + 1.0)) / 2
    zeros = (values == 0).sum(0)
    return np.sign(values) * (ranks - zeros)


def wilcoxon(values: np.ndarray, two_sided: bool = False) -> np.ndarray:
    """The signed-rank p that the values exceed zero. It is exact for up to 50 subjects."""
    ranks = signed_ranks(values).reshape(len(values), -1)
    total = np.abs(ranks.sum(0)) if two_sided else ranks.sum(0)
    if len(values) > _EXACT_UP_TO:
        from scipy.special import ndtr

        spread = np.sqrt((ranks**2).sum(0))
        p = np.where(spread > 0, ndtr(-total / np.maximum(spread, 1)), 1.0)
    else:
        p = _exact_wilcoxon(ranks, total)
    if two_sided:
        p = np.minimum(1, 2 * p)
    return _where_defined(p.reshape(values.shape[1:]), values)


def _exact_wilcoxon(ranks: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The chance that signed ranks (subject, point) sum to at least `total` under random signs."""
    # Doubling makes the average ranks of ties whole numbers.
    sizes = np.sort(np.abs(2 * ranks).astype(int), axis=0).T
    positive = (total + sizes.sum(1) / 2).astype(int)
    untied = tuple(range(2, 2 * len(ranks) + 1, 2))
    p = _upper_tail(untied)[positive]
    for tied in np.flatnonzero((sizes != untied).any(1)):
        p[tied] = _upper_tail(tuple(sizes[tied]))[positive[tied]]
    return np.minimum(p, 1)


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
    p = np.minimum(1, 2 * p if two_sided else p)
    return _where_defined(p, values), _where_defined(z, values)


def t_statistic(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The one-sample t of the values against zero, and its degrees of freedom."""
    freedom = np.maximum(np.isfinite(values).sum(0) - 1, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        return mean(values.astype(float)) / standard_error(values), freedom


def t_test(values: np.ndarray, two_sided: bool = False) -> np.ndarray:
    """The p of the one-sample t-test that the values exceed zero."""
    from scipy.special import stdtr

    t, freedom = t_statistic(values)
    return 2 * stdtr(freedom, -np.abs(t)) if two_sided else stdtr(freedom, -t)


def mean(values: np.ndarray) -> np.ndarray:
    """The mean over the subjects who have a value."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, 0) / np.isfinite(values).sum(0)


def standard_error(values: np.ndarray) -> np.ndarray:
    """The standard error of `mean`. It is NaN with fewer than two subjects."""
    count = np.isfinite(values).sum(0)
    squares = np.nansum((values - mean(values.astype(float))) ** 2, 0)
    return _where_defined(np.sqrt(squares / np.maximum(count * (count - 1), 1)), values)


@lru_cache(maxsize=1)
def resample_weights(subjects: int, count: int, seed: int) -> np.ndarray:
    """How often each subject (row) is drawn in each bootstrap resample (column)."""
    weights = np.empty((subjects, count), np.float32)
    for number, start in enumerate(range(0, count, _RESAMPLES_AT_ONCE)):
        size = min(_RESAMPLES_AT_ONCE, count - start)
        drawn = draws.generator(seed, "subjects", number).integers(subjects, size=(size, subjects))
        cells = (drawn * size + np.arange(size)[:, None]).ravel()
        counts = np.bincount(cells, minlength=cells.size)
        weights[:, start : start + size] = counts.reshape(subjects, size)
    return weights


def bootstrap_interval(values: np.ndarray, weights: np.ndarray, alpha: float) -> np.ndarray:
    """Percentile interval (bound, ...) of the mean, from `resample_weights`."""
    columns = values.reshape(len(values), -1).T
    bounds = [
        percentile_interval(_resampled_means(columns[some], weights), alpha)
        for some in _batches(len(columns), weights.shape[1])
    ]
    return _where_defined(np.concatenate(bounds, 1).reshape(2, *values.shape[1:]), values)


def mean_interval(values: np.ndarray, weights: np.ndarray, alpha: float) -> np.ndarray:
    """The `bootstrap_interval`, widened where Student's t interval reaches further.

    The bootstrap follows skew, but with few subjects it is too narrow.
    """
    resampled, student = bootstrap_interval(values, weights, alpha), t_interval(values, alpha)
    return np.array([np.minimum(resampled[0], student[0]), np.maximum(resampled[1], student[1])])


def t_interval(values: np.ndarray, alpha: float) -> np.ndarray:
    """Student's interval (bound, ...) of the mean."""
    from scipy.special import stdtrit

    freedom = np.maximum(np.isfinite(values).sum(0) - 1, 1)
    quantiles = stdtrit(np.arange(1, len(values) + 1), 1 - alpha / 2)
    reach = quantiles[freedom - 1] * standard_error(values)
    return np.array([mean(values) - reach, mean(values) + reach])


def expanded_alpha(alpha: float, subjects: int) -> float:
    """The level at which a percentile interval is as wide as Student's (Hesterberg, 2015)."""
    from scipy.special import ndtr, stdtrit

    return 2 * ndtr(np.sqrt(subjects / (subjects - 1)) * stdtrit(subjects - 1, alpha / 2))


def simultaneous_reach(values: np.ndarray, alpha: float, seed: int) -> np.ndarray:
    """Half widths of t intervals that cover all the means of (subject, column) at once.

    The critical value is that of the largest absolute t in simulated normal samples whose columns
    correlate as these do. It is never below one column's own.
    """
    from scipy.special import stdtrit

    subjects = int(np.isfinite(values).any(1).sum())
    if subjects < 2:
        return np.full(values.shape[1], np.nan)
    _, strengths, directions = np.linalg.svd(np.nan_to_num(values - mean(values)), False)
    loadings = strengths[:, None] * directions
    varying = loadings[:, np.linalg.norm(loadings, axis=0) > 1e-12]
    rng, largest = draws.generator(seed, "simultaneous intervals"), []
    for some in _batches(_SIMULATIONS, subjects * values.shape[1]):
        count = len(range(_SIMULATIONS)[some])
        samples = rng.standard_normal((count, subjects, len(varying))) @ varying
        t = samples.mean(1) / samples.std(1, ddof=1) * np.sqrt(subjects)
        largest.append(np.abs(t).max(1, initial=0))
    critical = np.quantile(np.concatenate(largest), 1 - alpha)
    return max(critical, stdtrit(subjects - 1, 1 - alpha / 2)) * standard_error(values)


@jit
def peak_and_rise(courses: np.ndarray) -> np.ndarray:
    """(2, course): the position of each peak, and of the last rise through half of it before that.

    The rise lies between samples. It is 0 for a course that starts above half its peak.
    """
    positions = np.zeros((2, len(courses)))
    for number, course in enumerate(courses):
        peak = course.argmax()
        half = course[peak] / 2
        above = peak
        while above > 0 and course[above - 1] >= half:
            above -= 1
        positions[0, number] = peak
        if above > 0 and half > 0:
            step = course[above] - course[above - 1]
            positions[1, number] = above - (course[above] - half) / step
    return positions


def bootstrap_latencies(courses: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The `peak_and_rise` (2, resample) of each resample's mean of courses (subject, position)."""
    courses = courses.astype(np.float32)
    batches = _batches(weights.shape[1], courses.shape[1])
    return np.concatenate([peak_and_rise(weights[:, some].T @ courses) for some in batches], 1)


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
        if known.all():
            sums /= len(weights)
        else:
            sums /= known.astype(np.float32) @ weights
    return sums


def _batches(count: int, each: int) -> Iterator[slice]:
    size = max(1, MEANS_AT_ONCE // each)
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
