"""How far a predictor's covariance with the EEG agrees between unrelated folds."""

import numpy as np

from clusterrsa.kernels.jit import jit_sums
from clusterrsa.kernels.ridge import Grid

# All cells' products of so many predictors and targets stay in the CPU's cache.
_PREDICTORS, _TARGETS = 128, 256


def apart_products(predictors: np.ndarray, targets: np.ndarray, grid: Grid) -> np.ndarray:
    """(predictor, target): the sum of z[a] z[b] over cells a and b that are apart, for z = x'y.

    It is the product of y with its held-out prediction from x alone, but for a constant. The
    arrays are float32, with a row for each of the grid's trials.
    """
    result = np.empty((predictors.shape[1], targets.shape[1]), np.float32)
    cells = [predictors[trials].T for trials in grid.trials]
    for start in range(0, targets.shape[1], _TARGETS):
        some_targets = slice(start, start + _TARGETS)
        seen = [targets[trials, some_targets] for trials in grid.trials]
        for first in range(0, len(result), _PREDICTORS):
            some = slice(first, first + _PREDICTORS)
            sums = np.empty((len(cells), *result[some, some_targets].shape), np.float32)
            for cell in range(len(cells)):
                np.matmul(cells[cell][some], seen[cell], out=sums[cell])
            result[some, some_targets] = _apart(sums, grid.size)
    return result


@jit_sums
def _apart(sums: np.ndarray, size: int) -> np.ndarray:
    """By inclusion and exclusion: total² - Σ rows² - Σ columns² + Σ cells²."""
    _, predictors, targets = sums.shape
    result = np.zeros((predictors, targets), np.float32)
    for predictor in range(predictors):
        out = result[predictor]
        rows = np.zeros((size, targets), np.float32)
        columns = np.zeros((size, targets), np.float32)
        total = np.zeros(targets, np.float32)
        for cell in range(size * size):
            own, row, column = sums[cell, predictor], rows[cell // size], columns[cell % size]
            for target in range(targets):
                row[target] += own[target]
                column[target] += own[target]
                out[target] += own[target] ** 2
        for line in range(size):
            for target in range(targets):
                total[target] += rows[line, target]
                out[target] -= rows[line, target] ** 2 + columns[line, target] ** 2
        for target in range(targets):
            out[target] += total[target] ** 2
    return result


@jit_sums
def add_rows(sums: np.ndarray, groups: np.ndarray, rows: np.ndarray) -> None:
    """Add each of the `rows` (row, value) to its group's row of `sums` (group, value)."""
    for number in range(len(rows)):
        total, row = sums[groups[number]], rows[number]
        for value in range(len(row)):
            total[value] += row[value]
