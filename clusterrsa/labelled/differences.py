"""Paired comparisons of every two models, or of every two conditions."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from clusterrsa.kernels import group
from clusterrsa.labelled.flips import Statistic, pointwise_p, smallest_p
from clusterrsa.labelled.nulls import MapTest
from clusterrsa.labelled.verdict import Verdict
from clusterrsa.schema import Variable

VARIABLES = {
    "difference": Variable("Mean score of the model less that of the other model"),
    "difference_interval": Variable("Interval of the difference, over subjects"),
    "p_difference": Variable("Two-tailed paired p, corrected by FDR over all pairs and points"),
    "p_difference_uncorrected": Variable("Two-tailed paired p, uncorrected"),
    "p_difference_words": Variable(
        "Two-tailed p of `difference` for new words, corrected likewise"
    ),
    "p_difference_words_uncorrected": Variable("Two-tailed p for new words, uncorrected"),
}


def paired_differences(values: np.ndarray) -> Iterator[np.ndarray]:
    """Each label less all later ones, as (subject, later label, ...), from (subject, label, ...).

    Joined along the second axis, they are the pairs in the order of `numpy.triu_indices`.
    """
    for label in range(values.shape[1] - 1):
        yield values[:, label, None] - values[:, label + 1 :]


def square(upper: np.ndarray, lower: np.ndarray, count: int) -> np.ndarray:
    """Values of pairs (pair, ...) as (label, other label, ...), with NaN on the diagonal."""
    first, second = np.triu_indices(count, 1)
    values = np.full((count, count, *upper.shape[1:]), np.nan)
    values[first, second] = upper
    values[second, first] = lower
    return values


def mean_differences(values: xr.DataArray) -> xr.DataArray:
    """Means (label, other label, ...) over the subjects who have both, of (subject, label, ...)."""
    _, dim, *rest = values.dims
    means = np.concatenate([group.mean(some) for some in paired_differences(values.values)])
    coordinates = {dim: values[dim].values, f"other_{dim}": values[dim].values}
    dims = dim, f"other_{dim}", *rest
    return xr.DataArray(square(means, -means, values.sizes[dim]), coordinates, dims)


def paired_tests(
    name: str, values: xr.DataArray, tested: str, statistic: Statistic, alpha: float
) -> xr.Dataset:
    """The p-values `name` across subjects, for every two labels of (subject, label, ...)."""
    p = [np.empty((0, *values.shape[2:]))]
    p += [pointwise_p(some, statistic, 2) for some in paired_differences(values.values)]
    lowest = smallest_p(values.values, statistic, 2)
    return _stated(name, np.concatenate(p), lowest, values, tested, "subjects", alpha)


def jackknife_p(difference: np.ndarray, influence: np.ndarray) -> np.ndarray:
    """Two-tailed t-tests of differences in mean score, with words as the sample.

    `influence` (word_group, ...) is how much each group of words adds to each difference. The
    difference varies over samples of words as the sum of these terms does.
    """
    from scipy.special import stdtr

    groups = len(influence)
    variance = groups * influence.var(0, dtype=float, ddof=1)
    error = np.sqrt(np.where(variance > 1e-14, variance, np.nan))
    return 2 * stdtr(groups - 1, -np.abs(difference / error))


def word_tests(
    difference: xr.DataArray,
    influence: xr.DataArray,
    alpha: float,
    name: str = "p_difference_words",
    tested: str = "difference",
) -> xr.Dataset:
    """`jackknife_p` for the `mean_differences`, from the influence (word_group, label, ...)."""
    dim, _, *rest = difference.dims
    influence = influence.transpose("word_group", dim, *rest)
    p = [
        jackknife_p(difference.values[label, label + 1 :], terms)
        for label, terms in enumerate(paired_differences(influence.values))
    ]
    return _stated(name, np.concatenate(p), 0, influence, tested, "words", alpha)


def _stated(
    name: str,
    p: np.ndarray,
    lowest: float,
    values: xr.DataArray,
    tested: str,
    resampled: str,
    alpha: float,
) -> xr.Dataset:
    """Variables (label, other label, ...) for the pairs' p-values, with FDR over all of them."""
    _, dim, *rest = values.dims
    verdict = Verdict(MapTest("fdr", tails=2), p.reshape(1, 1, -1), smallest_p=lowest)
    pairs = verdict.variables(name, xr.DataArray(p), tested, resampled, alpha)
    dims, count = (dim, f"other_{dim}", *rest), values.sizes[dim]
    return xr.Dataset(
        {
            key: (dims, square(own.values, own.values, count), own.attrs)
            for key, own in pairs.items()
        }
    )
