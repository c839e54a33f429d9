"""Sums over triangles of pairs, which are laid out as in `pairs`."""

import numpy as np

from clusterrsa.kernels.jit import jit, jit_sums
from clusterrsa.kernels.pairs import triangle_row

STRIP = 512


@jit_sums
def product(first: np.ndarray, second: np.ndarray) -> float:
    """The dot product of two float32 triangles, summed in double precision."""
    total = 0.0
    for pair in range(len(first)):
        total += np.float64(first[pair]) * np.float64(second[pair])
    return total


@jit_sums
def trial_products(first: np.ndarray, second: np.ndarray, count: int) -> np.ndarray:
    """Each trial's sum of `first * second` over its pairs. Every pair counts for two trials."""
    sums = np.zeros(count)
    for trial in range(count):
        one, other = triangle_row(first, trial), triangle_row(second, trial)
        total = 0.0
        for partner in range(trial):
            value = np.float64(one[partner]) * np.float64(other[partner])
            sums[partner] += value
            total += value
        sums[trial] += total
    return sums


@jit
def add_pairs(
    sums: np.ndarray, values: np.ndarray, items: np.ndarray, words: np.ndarray, weight: float
) -> None:
    """Add a triangle over trials to one over their `items`, but for the pairs of one word."""
    for trial in range(len(items)):
        row, item, word = triangle_row(values, trial), items[trial], words[trial]
        for other in range(trial):
            if words[other] != word:
                larger, smaller = max(item, items[other]), min(item, items[other])
                sums[larger * (larger + 1) // 2 + smaller] += weight * row[other]


def quadratic_forms(triangle: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For each float32 column x (item, column), the sum over pairs of triangle[i, j] x[i] x[j]."""
    forms = np.zeros(columns.shape[1])
    for first in range(0, len(columns), STRIP):
        last = min(first + STRIP, len(columns))
        strip = np.zeros((last - first, last), np.float32)
        _unpack(triangle, first, strip)
        forms += np.einsum("ic,ic->c", strip @ columns[:last], columns[first:last])
    return forms


@jit
def _unpack(triangle: np.ndarray, first: int, strip: np.ndarray) -> None:
    for row in range(len(strip)):
        values = triangle_row(triangle, first + row)
        for column in range(first + row):
            strip[row, column] = values[column]
