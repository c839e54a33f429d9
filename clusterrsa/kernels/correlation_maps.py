"""Correlations of one predictor with every point of a map, as products of unit vectors."""

import numpy as np

# The share of a sum of squares below which what is left is rounding.
_NOTHING_LEFT = 1e-10


def nuisance_basis(covariates: np.ndarray) -> np.ndarray:
    """Orthonormal columns (item, direction) that span the centred covariates (item, covariate)."""
    directions, strengths, _ = np.linalg.svd(unit_residuals(covariates), full_matrices=False)
    return directions[:, strengths > 1e-4]


def unit_residuals(values: np.ndarray, basis: np.ndarray | None = None) -> np.ndarray:
    """The residuals of columns (item, column) after their mean and `basis`, scaled to length 1.

    A column that these explain fully becomes 0.
    """
    mean = values.mean(0, dtype=float).astype(values.dtype)
    left = values - mean
    removed = len(values) * mean**2
    if basis is not None and basis.size:
        loadings = basis.T.astype(values.dtype) @ left
        left -= basis.astype(values.dtype) @ loadings
        removed += (loadings**2).sum(0)
    power = np.einsum("ij,ij->j", left, left)
    left /= np.sqrt(np.where(power > _NOTHING_LEFT * removed, power, np.inf))
    return left
