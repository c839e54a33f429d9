"""What happens to a score when the words are permuted or resampled.

A list of pairs is one triangle of a symmetric matrix, in the order of `numpy.triu_indices`.
"""

from math import exp, isqrt, lgamma, sqrt

import numpy as np

from clusterrsa.kernels.jit import jit, jit_sums


def word_count(pairs: int) -> int:
    return (1 + isqrt(1 + 8 * pairs)) // 2


def filled(rows: np.ndarray, kept: np.ndarray, fill: float = 0) -> np.ndarray:
    """Values of the kept pairs, spread over all pairs."""
    if kept.all():
        return rows
    spread = np.full((*rows.shape[:-1], len(kept)), fill, rows.dtype)
    spread[..., kept] = rows
    return spread


def square(pairs: np.ndarray, diagonal: float = 0) -> np.ndarray:
    """Symmetric matrices from their triangles."""
    words = word_count(pairs.shape[-1])
    matrices = np.empty((*pairs.shape[:-1], words, words), pairs.dtype)
    _mirror(pairs.reshape(-1, pairs.shape[-1]), diagonal, matrices.reshape(-1, words, words))
    return matrices


@jit
def relabel(matrix: np.ndarray, orders: np.ndarray, pairs: np.ndarray) -> None:
    """Write the matrix's triangle under each order of the words into a row of `pairs`."""
    # Unsigned positions need no test for counting from the end, and two rows share their columns.
    words, one, two = np.uint64(len(matrix)), np.uint64(1), np.uint64(2)
    for number in range(len(orders)):
        order, out, done = orders[number].view(np.uint32), pairs[number], np.uint64(0)
        for later in range(two, words + one, two):
            first, second, left = order[later - two], order[later - one], words - later
            out[done], done = matrix[first, second], done + one
            for other in range(left):
                column = order[later + other]
                upper, lower = matrix[first, column], matrix[second, column]
                out[done + other], out[done + left + other] = upper, lower
            done += left + left


class Chance:
    """What `row @ model / |row|` does over all orders of the words, for centred rows and models.

    Relabelling mixes a matrix's part that is a sum of word effects, and its remainder, each within
    its own space, so each part's power spreads evenly over that space.
    """

    def __init__(self, models: np.ndarray) -> None:
        self._words = words = word_count(models.shape[1])
        sums, _ = _word_sums(models, words)
        effects = sums @ sums.T / (words - 2)
        remainder = (models @ models.T - effects) / max(1, words * (words - 3) // 2)
        covariances = np.array([effects / (words - 1), remainder]).reshape(2, -1)
        self._traces = covariances[:, :: len(models) + 1].sum(1)
        self._overlaps = covariances @ covariances.T

    def variance(self, rows: np.ndarray) -> np.ndarray:
        """Each row's variance, summed over the models."""
        return self._shares(rows) @ self._traces

    def length(self, rows: np.ndarray) -> np.ndarray:
        """The mean length of each row's vector of products, by Satterthwaite's method."""
        shares = self._shares(rows)
        power = shares @ self._traces
        freedom = power**2 / np.vecdot(shares @ self._overlaps, shares)
        return np.sqrt(power / freedom) * _mean_chi(freedom)

    def _shares(self, rows: np.ndarray) -> np.ndarray:
        """(row, part): the shares of each row's power in word effects and in the remainder."""
        sums, power = _word_sums(rows, self._words)
        with np.errstate(invalid="ignore"):
            effects = np.minimum(np.vecdot(sums, sums) / (self._words - 2) / power, 1)
        return np.column_stack([effects, 1 - effects])


def resampled_totals(rows: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """(row, draw): each row's sum over the pairs of words that are drawn (draw, word) times.

    A word is never paired with a copy of itself.
    """
    return np.array([np.einsum("dw,dw->d", draws @ square(row), draws) / 2 for row in rows], float)


@jit
def _mirror(pairs: np.ndarray, diagonal: float, matrices: np.ndarray) -> None:
    for number in range(len(pairs)):
        matrix, done = matrices[number], 0
        for word in range(len(matrix)):
            matrix[word, word] = diagonal
            for other in range(word + 1, len(matrix)):
                matrix[word, other] = matrix[other, word] = pairs[number, done]
                done += 1


@jit_sums
def _word_sums(rows: np.ndarray, words: int) -> tuple[np.ndarray, np.ndarray]:
    """Each word's sum over its pairs, and each row's sum of squares."""
    sums, power = np.zeros((len(rows), words), np.float32), np.zeros(len(rows))
    for number in range(len(rows)):
        row, own, done = rows[number], sums[number], np.uint64(0)
        for later in range(np.uint64(1), np.uint64(words)):
            left, total, squares = np.uint64(words) - later, np.float32(0), np.float32(0)
            for other in range(left):
                value = np.float32(row[done + other])
                own[later + other] += value
                total, squares = total + value, squares + value * value
            own[later - np.uint64(1)] += total
            power[number] += squares
            done += left
    return sums.astype(np.float64), power


@jit
def _mean_chi(freedom: np.ndarray) -> np.ndarray:
    return np.array([sqrt(2) * exp(lgamma((k + 1) / 2) - lgamma(k / 2)) for k in freedom])
