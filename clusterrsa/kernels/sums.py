"""Sums of trials."""

import numpy as np

from clusterrsa.kernels.jit import jit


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
