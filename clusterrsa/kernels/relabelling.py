"""What happens to a score when the words are permuted or resampled.

A list of pairs is one triangle of a symmetric matrix, in the order of `numpy.triu_indices`.
The compiled loops index with unsigned integers, which spares numba a test for negative ones.
"""

from math import exp, isqrt, lgamma, sqrt

import numpy as np

from clusterrsa.kernels.jit import jit, jit_sums

# So many rows become columns together, which fills whole lines of the cache.
_MIRRORED_ROWS = 32


def word_count(pairs: int) -> int:
    """The n for which n (n - 1) / 2 is this number of pairs."""
    return (1 + isqrt(1 + 8 * pairs)) // 2


def filled(rows: np.ndarray, kept: np.ndarray, fill: float = 0) -> np.ndarray:
    """Values (..., kept pair) spread over all pairs, with `fill` for those not `kept`."""
    if kept.all():
        return rows
    spread = np.full((*rows.shape[:-1], len(kept)), fill, rows.dtype)
    spread[..., kept] = rows
    return spread


def square(pairs: np.ndarray, diagonal: float = 0) -> np.ndarray:
    """Symmetric matrices (..., word, word) from their triangles (..., pair)."""
    words = word_count(pairs.shape[-1])
    matrices = np.empty((*pairs.shape[:-1], words, words), pairs.dtype)
    _mirror(pairs.reshape(-1, pairs.shape[-1]), diagonal, matrices.reshape(-1, words, words))
    return matrices


@jit
def mean_of_triangles(matrices: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(matrix, pair): the mean of each pair's two cells, or the one that is not NaN.

    `rows` and `columns` (word) are unsigned, and give each word's place in the matrices.
    """
    words = np.uint64(len(rows))
    pairs = np.empty((len(matrices), len(rows) * (len(rows) - 1) // 2))
    for number in range(len(matrices)):
        matrix, out, done = matrices[number], pairs[number], np.uint64(0)
        for later in range(np.uint64(1), words):
            row, column = rows[later - np.uint64(1)], columns[later - np.uint64(1)]
            for other in range(words - later):
                upper = np.float64(matrix[row, columns[later + other]])
                lower = np.float64(matrix[rows[later + other], column])
                upper = lower if np.isnan(upper) else upper
                lower = upper if np.isnan(lower) else lower
                out[done + other] = (upper + lower) / 2
            done += words - later
    return pairs


@jit
def relabel(matrix: np.ndarray, orders: np.ndarray, pairs: np.ndarray) -> None:
    """Fill `pairs` (order, pair) with the triangle of `matrix[order][:, order]` for each order."""
    words = np.uint64(len(matrix))
    one, two = np.uint64(1), np.uint64(2)
    for number in range(len(orders)):
        order = orders[number].view(np.uint32)
        out = pairs[number]
        done = np.uint64(0)
        # Two rows are written together, because they read the same later columns.
        for later in range(two, words + one, two):
            first, second = order[later - two], order[later - one]
            out[done] = matrix[first, second]
            done += one
            remaining = words - later
            for other in range(remaining):
                column = order[later + other]
                upper, lower = matrix[first, column], matrix[second, column]
                out[done + other] = upper
                out[done + remaining + other] = lower
            done += remaining + remaining


class Chance:
    """Exact moments of `row @ model / |row|` over all relabellings, for centred rows and models.

    A symmetric matrix is the sum of word effects, a[i] + a[j], and a remainder. These lie in spaces
    of n - 1 and n (n - 3) / 2 dimensions, and relabelling spreads each part evenly over its own
    space. So each part adds a variance of (row's share) * (model's power) / dimensions.
    """

    def __init__(self, models: np.ndarray) -> None:
        words = word_count(models.shape[1])
        sums, _ = word_sums(models, words)
        effects = sums @ sums.T / (words - 2)
        remainder = models @ models.T - effects
        remainder_dimensions = max(1, words * (words - 3) // 2)
        covariances = np.array([effects / (words - 1), remainder / remainder_dimensions])
        flat = covariances.reshape(2, -1)
        self._words = words
        self._traces = np.trace(covariances, axis1=1, axis2=2)
        self._traces_of_products = flat @ flat.T

    def variance(self, rows: np.ndarray) -> np.ndarray:
        """Each row's variance, summed over the models."""
        return self._shares(rows) @ self._traces

    def length(self, rows: np.ndarray) -> np.ndarray:
        """The mean length of each row's vector of products, by Satterthwaite's approximation."""
        shares = self._shares(rows)
        variance = shares @ self._traces
        freedom = variance**2 / np.vecdot(shares @ self._traces_of_products, shares)
        return np.sqrt(variance / freedom) * _mean_chi(freedom)

    def _shares(self, rows: np.ndarray) -> np.ndarray:
        """(row, part): the shares of each row's power in word effects and in the remainder."""
        sums, power = word_sums(rows, self._words)
        with np.errstate(invalid="ignore"):
            effects = np.minimum(np.vecdot(sums, sums) / (self._words - 2) / power, 1)
        return np.column_stack([effects, 1 - effects])


def resampled_totals(rows: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Each row's sum over the pairs of each resample of the words, as (row, resample).

    `draws` (resample, word) counts how often each word is drawn. A word is never paired with a copy
    of itself.
    """
    totals = np.empty((len(rows), len(draws)))
    for number, row in enumerate(rows):
        totals[number] = np.einsum("dw,dw->d", draws @ square(row), draws) / 2
    return totals


@jit
def _mirror(pairs: np.ndarray, diagonal: float, matrices: np.ndarray) -> None:
    words = matrices.shape[1]
    for number in range(len(pairs)):
        matrix = matrices[number]
        done = 0
        for word in range(words):
            matrix[word, word] = diagonal
            source, target = pairs[number, done:], matrix[word, word + 1 :]
            for other in range(len(target)):
                target[other] = source[other]
            done += len(target)
        for first in range(0, words, _MIRRORED_ROWS):
            for other in range(first + 1, words):
                for word in range(first, min(first + _MIRRORED_ROWS, other)):
                    matrix[other, word] = matrix[word, other]


@jit_sums
def word_sums(rows: np.ndarray, words: int) -> tuple[np.ndarray, np.ndarray]:
    """Each word's sum over its pairs (row, word), and each row's sum of squares."""
    sums = np.zeros((len(rows), words), np.float32)
    power = np.zeros(len(rows))
    for number in range(len(rows)):
        row, own = rows[number], sums[number]
        done = np.uint64(0)
        for later in range(np.uint64(1), np.uint64(words)):
            remaining = np.uint64(words) - later
            total = squares = np.float32(0)
            for other in range(remaining):
                value = np.float32(row[done + other])
                own[later + other] += value
                total += value
                squares += value * value
            own[later - np.uint64(1)] += total
            power[number] += squares
            done += remaining
    return sums.astype(np.float64), power


@jit
def _mean_chi(freedom: np.ndarray) -> np.ndarray:
    """The mean of the chi distribution with these degrees of freedom."""
    return np.array([sqrt(2) * exp(lgamma((k + 1) / 2) - lgamma(k / 2)) for k in freedom])
