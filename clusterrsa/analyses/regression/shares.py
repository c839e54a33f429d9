"""The share that each group of trials, such as a word's, has in a least-squares coefficient.

With w the least-squares weights of a predictor, its coefficient is the sum over trials of w y.
A group's share is its part of that sum, once y is freed of the other predictors. Shares add up to
the coefficient. If the predictor has no effect they centre on 0 and are independent, whatever
arbitrary responses the words have.

The other predictors are fitted with every group weighing the same. Otherwise the response of a very
frequent word would pass, through their fit, into all the other words' shares.
"""

from math import prod

import numpy as np

from clusterrsa.analyses.regression.slow import Epochs
from clusterrsa.analyses.word_groups import MOST_LEVERAGE

_VALUES_AT_ONCE = 1_000_000


def least_squares_weights(matrix: np.ndarray) -> np.ndarray:
    """w (column, trial) of a design (trial, column), whose columns may differ widely in size."""
    lengths = np.linalg.norm(matrix, axis=0)
    return np.linalg.pinv(matrix / lengths) / lengths[:, None]


def in_batches(rows: np.ndarray, shape: tuple[int, ...]) -> list[np.ndarray]:
    """The rows, as many at a time as keep their epochs of this shape small."""
    step = max(1, _VALUES_AT_ONCE // prod(shape))
    return [rows[start : start + step] for start in range(0, len(rows), step)]


class Shares:
    """For a design `matrix` (trial, column), and each trial's group of `count`."""

    def __init__(self, matrix: np.ndarray, groups: np.ndarray, count: int) -> None:
        self._scaled = matrix / np.linalg.norm(matrix, axis=0)
        self._weights = least_squares_weights(matrix)
        # What is left of each column once the others are taken out, which carries its response.
        self._unique = self._weights / (self._weights**2).sum(1, keepdims=True)
        self._members = [np.flatnonzero(groups == group) for group in range(count)]
        self._balanced = self._scaled.T / np.bincount(groups)[groups]

    def shares(self, residuals: Epochs, coefficients: np.ndarray) -> np.ndarray:
        """Shares (group, column, ...) for the EEG `matrix @ coefficients + residuals`."""
        shares = np.zeros((len(self._members), *coefficients.shape))
        balanced = np.zeros(coefficients.shape)
        for share, members in zip(shares, self._members, strict=True):
            for rows in in_batches(members, coefficients.shape[1:]):
                weights = np.vstack([self._weights[:, rows], self._balanced[:, rows]])
                weighted, evenly = np.split(np.tensordot(weights, residuals(rows), 1), 2)
                share += weighted
                balanced += evenly
        parts = self.parts()
        for column, weights in enumerate(self._weights):
            response = np.multiply.outer(
                self._balanced @ self._unique[column], coefficients[column]
            )
            others = np.tensordot(self._inverse_without(column), balanced + response, 1)
            shares[:, column] += np.multiply.outer(parts[:, column], coefficients[column])
            shares[:, column] -= np.tensordot(
                self._by_group(self._scaled * weights[:, None]), others, 1
            )
        return shares

    def parts(self) -> np.ndarray:
        """(group, column): the shares in a coefficient of 1, if the EEG held nothing else."""
        return self._by_group((self._weights * self._unique).T)

    def leverages(self) -> np.ndarray:
        """(group, column): how much of a group's own response all the other columns take up."""
        means = self._by_group(self._balanced.T)
        inverses = [self._inverse_without(column) for column in range(len(self._weights))]
        return np.einsum("gi,cij,gj->gc", means, inverses, means)

    def _by_group(self, values: np.ndarray) -> np.ndarray:
        return np.array([values[rows].sum(0) for rows in self._members])

    def _inverse_without(self, column: int) -> np.ndarray:
        """The inverse of the balanced X'X of the other columns, with 0 for this one."""
        others = np.arange(len(self._weights)) != column
        return np.linalg.pinv(
            self._balanced @ self._scaled * np.outer(others, others), hermitian=True
        )


def influence(shares: np.ndarray, parts: np.ndarray, leverages: np.ndarray) -> np.ndarray:
    """(group, column, channel, time): about how far a coefficient falls if a group is left out."""
    beyond_due = shares - parts[:, :, None, None].astype(shares.dtype) * shares.sum(0)
    beyond_due /= 1 - np.minimum(parts + leverages, MOST_LEVERAGE)[:, :, None, None]
    return beyond_due
