"""Single passes over rows of signal."""

import numpy as np

from clusterrsa.kernels.jit import jit, jit_extremes


@jit
def add_to_groups(
    sums: np.ndarray, rows: np.ndarray, groups: np.ndarray, weights: np.ndarray
) -> None:
    """Add each weighted row to the sum of its group. Group -1 is left out."""
    for number in range(len(rows)):
        if groups[number] >= 0:
            total, row, weight = sums[groups[number]], rows[number], weights[number]
            for feature in range(len(row)):
                total[feature] += weight * row[feature]


@jit_extremes
def extremes(rows: np.ndarray) -> np.ndarray:
    """The lowest value of each finite row, and the highest."""
    found = np.empty((2, len(rows)), rows.dtype)
    for number in range(len(rows)):
        row = rows[number]
        low = high = row[0]
        for feature in range(len(row)):
            low, high = min(low, row[feature]), max(high, row[feature])
        found[0, number], found[1, number] = low, high
    return found
