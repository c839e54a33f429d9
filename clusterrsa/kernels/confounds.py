"""Removing from pairs of trials what time and word identity alone make alike.

Triangles are laid out as in `pairs`, with trials in time order.
"""

from collections.abc import Sequence

import numpy as np

from clusterrsa.kernels.jit import jit, jit_sums
from clusterrsa.kernels.pairs import product, triangle_row, triangle_size

_TOLERANCE = 1e-4
_MOST_SWEEPS = 200


@jit
def kept_pairs(
    onsets: np.ndarray, words: np.ndarray, min_gap: float, same_word: bool
) -> np.ndarray:
    """The triangle of pairs that lie `min_gap` apart and, unless `same_word`, differ in word."""
    kept = np.zeros(len(words) * (len(words) + 1) // 2, np.bool_)
    for trial in range(len(words)):
        keep, onset, word = triangle_row(kept, trial), onsets[trial], words[trial]
        for other in range(trial):
            near = abs(onset - onsets[other]) < min_gap
            keep[other] = (not near) & (same_word | (word != words[other]))
    return kept


def without_shared_words(kept: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """The kept pairs whose rows of `heard` (trial, place) have no word in common. -1 is none."""
    order = np.argsort(heard, axis=None, kind="stable")
    starts = np.searchsorted(heard.ravel()[order], np.arange(heard.max() + 2))
    kept = kept.copy()
    _drop_shared(kept, heard, order // heard.shape[1], starts)
    return kept


@jit
def _drop_shared(
    kept: np.ndarray, heard: np.ndarray, trials: np.ndarray, starts: np.ndarray
) -> None:
    for trial in range(len(heard)):
        keep = triangle_row(kept, trial)
        for word in heard[trial]:
            if word >= 0:
                for other in trials[starts[word] : starts[word + 1]]:
                    if other >= trial:
                        break
                    keep[other] = False


def adjusted_products(
    values: np.ndarray, others: Sequence[np.ndarray], kept: np.ndarray, length: int
) -> np.ndarray:
    """Products of a triangle with others, once each trial's mean with each stretch is removed.

    Stretches hold `length` trials. The kept pairs between two stretches form a table with gaps,
    from which row and column effects are removed by least squares. That takes away whatever
    changes slowly, and whatever makes one trial resemble all others. Pairs within one stretch do
    not count. This is a projection, so it is enough to apply it to one side of each product.
    """
    count = int(np.sqrt(2 * len(values)))
    products = np.zeros(len(others))
    for first in range(length, count, length):
        last = min(first + length, count)
        rows = slice(triangle_size(first), triangle_size(last))
        residuals = _centre_stretch(values[rows], kept[rows], first, last - first, length)
        products += [product(residuals, other[rows]) for other in others]
    return products


@jit
def _centre_stretch(
    values: np.ndarray, kept: np.ndarray, first: int, rows: int, length: int
) -> np.ndarray:
    residuals = np.zeros(len(values), np.float32)
    table = np.empty((rows, length), np.float32)
    present = np.empty_like(table)
    row_starts = np.arange(rows) * first + np.cumsum(np.arange(rows))
    for start in range(0, first, length):
        for row in range(rows):
            pairs = slice(row_starts[row] + start, row_starts[row] + start + length)
            source, keep = values[pairs], kept[pairs]
            for column in range(length):
                present[row, column] = keep[column]
                table[row, column] = source[column] * np.float32(keep[column])
        _centre_table(table, present)
        for row in range(rows):
            target = residuals[row_starts[row] + start :]
            for column in range(length):
                target[column] = table[row, column]
    return residuals


@jit_sums
def _centre_table(table: np.ndarray, present: np.ndarray) -> None:
    """Centre rows and columns in turn until both stay centred. Gaps hold 0."""
    rows, columns = table.shape
    in_row, in_column = np.zeros(rows, np.float32), np.zeros(columns, np.float32)
    power = np.float32(0)
    for row in range(rows):
        count = np.float32(0)
        for column in range(columns):
            count += present[row, column]
            in_column[column] += present[row, column]
            power += table[row, column] ** 2
        in_row[row] = count if count else 1
    means, sums = np.zeros(columns, np.float32), np.zeros(columns, np.float32)
    for _ in range(_MOST_SWEEPS):
        for row in range(rows):
            total = np.float32(0)
            for column in range(columns):
                table[row, column] -= means[column] * present[row, column]
                total += table[row, column]
            mean = total / in_row[row]
            for column in range(columns):
                table[row, column] -= mean * present[row, column]
                sums[column] += table[row, column]
        left = np.float32(0)
        for column in range(columns):
            means[column] = sums[column] / max(in_column[column], np.float32(1))
            left += means[column] * sums[column]
            sums[column] = 0
        if left <= _TOLERANCE**2 * power:
            return
