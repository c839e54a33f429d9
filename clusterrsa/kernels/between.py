"""Regression of subjects' values on their group or on a number, allowing for unequal variances.

The statistic is Welch's t, extended to covariates: each stratum of subjects has its own residual
variance, and the degrees of freedom are Satterthwaite's. It is then put on the scale of z, so that
it has one distribution whether or not the variances are equal.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from clusterrsa.kernels.jit import jit_sums

_TILE = 256
# The share of a sum of squares below which what is left is rounding.
_NOTHING_LEFT = 1e-10


@dataclass(frozen=True)
class Regression:
    """A design, prepared for values (subject, point).

    Attributes
    ----------
    basis, reduced
        Orthonormal columns that span the whole design, and the intercept and covariates alone.
    weights
        (contrast, subject): a contrast's estimate is this weighted sum of the values.
    strata
        (subject): subjects of one stratum are taken to have one variance.
    freedom
        (stratum): the residual degrees of freedom in each.
    """

    basis: np.ndarray
    reduced: np.ndarray
    weights: np.ndarray
    strata: np.ndarray
    freedom: np.ndarray

    @classmethod
    def of(
        cls, tested: np.ndarray, covariates: np.ndarray, contrasts: np.ndarray, strata: np.ndarray
    ) -> Self | None:
        """From columns (subject, column), and contrasts (contrast, tested column).

        It is None if the covariates explain a tested column, or leave a stratum no variance.
        """
        intercept = np.ones((len(tested), 1))
        reduced = _orthonormal(np.hstack([intercept, covariates - covariates.mean(0)]))
        centred = tested - tested.mean(0)
        unique = centred - reduced @ (reduced.T @ centred)
        basis = _orthonormal(np.hstack([reduced, centred]))
        if basis.shape[1] < reduced.shape[1] + tested.shape[1]:
            return None
        freedom = np.bincount(strata, 1 - (basis**2).sum(1))
        if freedom.min() < 0.5:
            return None
        return cls(basis, reduced, contrasts @ np.linalg.pinv(unique), strata, freedom)

    def estimates(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each contrast's estimate, standard error and degrees of freedom, as (contrast, point)."""
        residuals = values - self.basis @ (self.basis.T @ values)
        squares = self._members.T @ residuals**2
        parts = self._variance_weights[:, :, None] * squares
        variance = parts.sum(1)
        with np.errstate(invalid="ignore"):
            freedom = variance**2 / (parts**2 / self.freedom[:, None]).sum(1)
        return self.weights @ values, np.sqrt(variance), freedom

    def null_residuals(self, values: np.ndarray) -> np.ndarray:
        """What the covariates leave of the values, at length 1. A point with a NaN gets 0.

        The covariates are fitted by weighted least squares, since a noisy stratum would otherwise
        pass its noise on to the residuals of all the others.
        """
        values = np.where(np.isfinite(values).all(0), values, 0).astype(float)
        errors = values - self.basis @ (self.basis.T @ values)
        variances = self._members.T @ (errors**2).sum(1) / self.freedom
        precision = 1 / np.sqrt(np.maximum(variances, max(variances.max() / 100, 1e-300)))
        weights = (precision / precision.max())[self.strata]
        fitting = np.linalg.pinv(self.reduced * weights[:, None]) * weights
        residuals = values - self.reduced @ (fitting @ values)
        power = (residuals**2).sum(0)
        varies = power > _NOTHING_LEFT * (values**2).sum(0)
        return (residuals / np.sqrt(np.where(varies, power, np.inf))).astype(np.float32)

    def z(self, residuals: np.ndarray, orders: np.ndarray, signs: np.ndarray) -> np.ndarray:
        """(draw, point): the statistic of `signs * residuals[orders]`, for (draw, subject).

        With several contrasts it is the largest absolute z among them.
        """
        arrays = self.basis, self.weights @ self.basis, self._variance_weights, self.freedom, signs
        singles = (np.ascontiguousarray(array, np.float32) for array in arrays)
        return _welch_z(residuals, orders.astype(np.int64), self.strata.astype(np.int64), *singles)

    @property
    def _members(self) -> np.ndarray:
        return np.eye(len(self.freedom))[self.strata]

    @property
    def _variance_weights(self) -> np.ndarray:
        """(contrast, stratum): what a stratum's sum of squares adds to an estimate's variance."""
        return self.weights**2 @ self._members / self.freedom


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(columns, axis=0)
    unit = columns / np.where(lengths > 0, lengths, 1)
    directions, strengths, _ = np.linalg.svd(unit, full_matrices=False)
    return directions[:, strengths > 1e-6]


@jit_sums
def _welch_z(
    residuals: np.ndarray,
    orders: np.ndarray,
    strata: np.ndarray,
    basis: np.ndarray,
    contrasts: np.ndarray,
    variance_weights: np.ndarray,
    freedom: np.ndarray,
    signs: np.ndarray,
) -> np.ndarray:
    """`contrasts` (contrast, direction) apply to the loadings on the basis."""
    subjects, points = residuals.shape
    z = np.zeros((len(orders), points), np.float32)
    loadings = np.empty((basis.shape[1], _TILE), np.float32)
    squares = np.empty((len(freedom), _TILE), np.float32)
    error = np.empty(_TILE, np.float32)
    for start in range(0, points, _TILE):
        size = min(_TILE, points - start)
        for draw in range(len(orders)):
            loadings[:] = 0
            squares[:] = 0
            for subject in range(subjects):
                values = residuals[orders[draw, subject], start : start + size]
                for direction in range(len(loadings)):
                    weight = basis[subject, direction] * signs[draw, subject]
                    for point in range(size):
                        loadings[direction, point] += weight * values[point]
            for subject in range(subjects):
                values = residuals[orders[draw, subject], start : start + size]
                sign, total = signs[draw, subject], squares[strata[subject]]
                for point in range(size):
                    error[point] = sign * values[point]
                for direction in range(len(loadings)):
                    weight = basis[subject, direction]
                    for point in range(size):
                        error[point] -= weight * loadings[direction, point]
                for point in range(size):
                    total[point] += error[point] * error[point]
            out = z[draw, start : start + size]
            _largest_z(loadings, squares, contrasts, variance_weights, freedom, out)
    return z


@jit_sums
def _largest_z(
    loadings: np.ndarray,
    squares: np.ndarray,
    contrasts: np.ndarray,
    variance_weights: np.ndarray,
    freedom: np.ndarray,
    out: np.ndarray,
) -> None:
    """Turns t into z by Wallace's approximation, z² = (df - 1/2) log(1 + t² / df)."""
    for contrast in range(len(contrasts)):
        for point in range(len(out)):
            estimate = variance = dispersion = 0.0
            for direction in range(len(loadings)):
                estimate += contrasts[contrast, direction] * loadings[direction, point]
            for stratum in range(len(freedom)):
                part = variance_weights[contrast, stratum] * (squares[stratum, point] + 1e-12)
                variance += part
                dispersion += part * part / freedom[stratum]
            df = variance * variance / dispersion
            z = np.sqrt((df - 0.5) * np.log1p(estimate * estimate / variance / df))
            if len(contrasts) == 1 and estimate < 0:
                out[point] = -z
            else:
                out[point] = max(out[point], z)
