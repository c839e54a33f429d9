"""What happens to a score when the words are permuted or resampled.

A list of pairs is one triangle of a symmetric matrix, in the order of `numpy.triu_indices`.
"""

from math import isqrt, lgamma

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
    for number in range(len(orders)):
        order, done = orders[number], 0
        for word in range(len(order) - 1):
            row, later, out = matrix[order[word]], order[word + 1 :], pairs[number, done:]
            for other in range(len(later)):
                out[other] = row[np.uint32(later[other])]
            done += len(later)


def null_covariance(rows: np.ndarray, models: np.ndarray) -> np.ndarray:
    """(row, model, model): the covariance of `row @ model / |row|` over all orders of the words.

    Both sides are centred. Relabelling mixes a matrix's part that is a sum of word effects, and
    its remainder, each within its own space, so each part's power spreads evenly over that space.
    """
    words = word_count(rows.shape[1])
    (own, power), (theirs, _) = _word_sums(rows, words), _word_sums(models, words)
    with np.errstate(invalid="ignore"):
        own_effects = np.minimum((own**2).sum(1) / (words - 2) / power, 1)
    their_effects = theirs @ theirs.T / (words - 2)
    remainders = 1 - own_effects, models @ models.T - their_effects
    remaining_space = max(1, words * (words - 3) // 2)
    effects = np.multiply.outer(own_effects, their_effects) / (words - 1)
    return effects + np.multiply.outer(*remainders) / remaining_space


def expected_length(covariance: np.ndarray) -> np.ndarray:
    """The mean length of normal vectors with these covariances, by Satterthwaite's method."""
    power = np.trace(covariance, axis1=1, axis2=2)
    freedom = power**2 / (covariance**2).sum((1, 2))
    log_gamma = np.vectorize(lgamma)
    return np.sqrt(2 * power / freedom) * np.exp(
        log_gamma((freedom + 1) / 2) - log_gamma(freedom / 2)
    )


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
        done = 0
        for word in range(words - 1):
            later = sums[number, word + 1 :]
            values, total, squares = rows[number, done:], np.float32(0), np.float32(0)
            for other in range(len(later)):
                value = np.float32(values[other])
                later[other] += value
                total, squares = total + value, squares + value * value
            sums[number, word] += total
            power[number] += squares
            done += len(later)
    return sums.astype(np.float64), power
