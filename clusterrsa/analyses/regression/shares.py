"""The share that each group of words has in a least-squares coefficient.

With w the least-squares weights of a predictor, its coefficient is the sum over trials of w y.
A group's share is its part of that sum, once y is freed of the other predictors. Shares add up to
the coefficient. If the predictor has no effect they centre on 0 and are independent, whatever
arbitrary responses the words have.

The other predictors are fitted with every group weighing the same. Otherwise the response of a very
frequent word would pass, through their fit, into all the other words' shares.
"""

from collections.abc import Callable
from math import prod

import numpy as np

_VALUES_AT_ONCE = 1_000_000


class WordShares:
    """For a design `matrix` (trial, column), and each trial's group of `count`, which may be 0."""

    def __init__(self, matrix: np.ndarray, groups: np.ndarray, count: int) -> None:
        self.matrix, self._count = matrix, count
        lengths = np.linalg.norm(matrix, axis=0)
        self._scaled = matrix / lengths
        self._weights = np.linalg.pinv(self._scaled) / lengths[:, None]
        self._members = [np.flatnonzero(groups == group) for group in range(count)]
        self._balanced = self._scaled.T / np.bincount(groups)[groups]
        self._summed = np.vstack([self._weights, self._balanced]) if count else self._weights

    def sums(
        self, epochs: Callable[[np.ndarray], np.ndarray], shape: tuple[int, ...]
    ) -> np.ndarray:
        """Each group's weighted sums of the epochs (trial, *shape) that `epochs(rows)` gives."""
        groups = self._members or [np.arange(len(self.matrix))]
        sums = np.zeros((len(groups), len(self._summed), *shape))
        step = max(1, _VALUES_AT_ONCE // prod(shape))
        for total, members in zip(sums, groups, strict=True):
            for start in range(0, len(members), step):
                rows = members[start : start + step]
                total += np.tensordot(self._summed[:, rows], epochs(rows), 1)
        return sums

    def coefficients(self, sums: np.ndarray) -> np.ndarray:
        """The least-squares coefficients (column, ...), from the `sums` of the trials."""
        return sums[:, : len(self._weights)].sum(0)

    def less_fitted(self, sums: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """The trials' `sums`, turned in place into those of their residuals."""
        for total, rows in zip(sums, self._members, strict=False):
            total -= np.tensordot(self._summed[:, rows] @ self.matrix[rows], coefficients, 1)
        return sums

    def shares(self, residual_sums: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """Shares (group, column, ...), from the `sums` of the residuals."""
        shares, balanced = np.split(residual_sums[: self._count], [len(coefficients)], axis=1)
        balanced = balanced.sum(0)
        for column, weights in enumerate(self._weights if self._count else ()):
            # What is left of this column once the others are taken out, which carries its response.
            unique = weights / (weights @ weights)
            response = np.multiply.outer(self._balanced @ unique, coefficients[column])
            others = np.tensordot(self._inverse_without(column), balanced + response, 1)
            own_parts = self._by_group(weights * unique)
            shares[:, column] += np.multiply.outer(own_parts, coefficients[column])
            shares[:, column] -= np.tensordot(
                self._by_group(self._scaled * weights[:, None]), others, 1
            )
        return shares

    def leverages(self) -> np.ndarray:
        """(group, column): how much of a group's own response all the other columns take up."""
        means = self._by_group(self._balanced.T)
        inverses = [self._inverse_without(column) for column in range(len(self._weights))]
        return np.einsum("gi,cij,gj->gc", means, inverses, means)

    def _by_group(self, values: np.ndarray) -> np.ndarray:
        sums = [values[rows].sum(0) for rows in self._members]
        return np.reshape(sums, (self._count, *values.shape[1:]))

    def _inverse_without(self, column: int) -> np.ndarray:
        """The inverse of the balanced X'X of the other columns, with 0 for this one."""
        others = np.arange(len(self._weights)) != column
        return np.linalg.pinv(
            self._balanced @ self._scaled * np.outer(others, others), hermitian=True
        )
