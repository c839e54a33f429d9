"""Correlations of one predictor with every point of a map, as products of unit vectors."""

import numpy as np

from clusterrsa.kernels import draws
from clusterrsa.kernels.jit import jit

# The share of a sum of squares below which what is left is rounding.
_NOTHING_LEFT = 1e-10


def nuisance_basis(covariates: np.ndarray) -> np.ndarray:
    """Orthonormal columns (item, direction) that span the centred covariates (item, covariate)."""
    directions, strengths, _ = np.linalg.svd(unit_residuals(covariates), full_matrices=False)
    return directions[:, strengths > 1e-4]


def unit_residuals(values: np.ndarray, basis: np.ndarray | None = None) -> np.ndarray:
    """Columns less their mean and their part in `basis`, at length 1, or 0 if nothing is left."""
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


def shuffles(seed: int, numbers: range, groups: np.ndarray) -> np.ndarray:
    """Orders of items, one in each row, that keep the items of a group together.

    Groups of one size change places, and items change places within their group.
    """
    sizes = np.bincount(groups)[groups]
    keys = draws.permutations(seed, "pairing", numbers, len(groups))
    if sizes.max() == 1:
        return keys
    places = draws.permutations(seed, "groups", numbers, groups.max() + 1)[:, groups]
    orders = np.empty_like(keys)
    orders[:, np.lexsort((groups, sizes))] = np.lexsort(np.broadcast_arrays(keys, places, sizes))
    return orders


@jit
def tally(
    null: np.ndarray,
    observed: np.ndarray,
    level: float,
    at_observed: np.ndarray,
    at_level: np.ndarray,
) -> np.ndarray:
    """Count how often each column's size reaches `observed` and `level`; give each row's peak.

    All is float32 and finite. The bits of such sizes sort as the sizes do, and as integers
    the whole loop is vectorised.
    """
    bits, bars = null.view(np.int32), observed.view(np.int32)
    fixed = np.float32(level).view(np.int32)
    peaks = np.empty(len(null), np.int32)
    for number in range(len(bits)):
        row, peak = bits[number], np.int32(0)
        for point in range(len(row)):
            size = np.int32(row[point] & 0x7FFFFFFF)
            at_observed[point] += size >= bars[point]
            at_level[point] += size >= fixed
            peak = max(peak, size)
        peaks[number] = peak
    return peaks.view(np.float32)
