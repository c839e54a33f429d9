"""Corrected p-values from uncorrected ones, or from the largest statistics of null maps."""

import numpy as np

from clusterrsa.kernels.jit import jit

# Statistics that are equal in theory can differ by float32 rounding, and must count as ties.
TIE = 1e-5
_ALL_BUT_SIGN = 0x7FFFFFFF


def fdr(p: np.ndarray, axis: int | None = None) -> np.ndarray:
    """Benjamini-Hochberg adjusted p-values along an axis, or over all. NaN is no test.

    Examples
    --------
    >>> fdr(np.array([0.01, np.nan, 0.04])).tolist()
    [0.02, nan, 0.04]
    """
    p = np.asarray(p, float)
    if axis is None:
        return fdr(p.ravel(), 0).reshape(p.shape)
    p = np.moveaxis(p, axis, -1)
    order = np.argsort(p, axis=-1)
    tests = np.sum(~np.isnan(p), axis=-1, keepdims=True)
    scaled = np.take_along_axis(p, order, -1) * tests / np.arange(1, p.shape[-1] + 1)
    monotonic = np.fmin.accumulate(scaled[..., ::-1], -1)[..., ::-1]
    adjusted = np.empty_like(p)
    np.put_along_axis(adjusted, order, monotonic, -1)
    return np.moveaxis(adjusted, -1, axis)


def p_against(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """(b + 1) / (B + 1), where b of the B null values reach the observed one."""
    below = np.searchsorted(np.sort(null), observed * (1 - TIE * np.sign(observed)))
    return np.where(np.isnan(observed), np.nan, (len(null) - below + 1) / (len(null) + 1))


@jit
def count_exceedances(
    null: np.ndarray,
    two_sided: bool,
    observed: np.ndarray,
    level: float,
    at_observed: np.ndarray,
    at_level: np.ndarray,
) -> np.ndarray:
    """Count how often `null` (map, point) reaches `observed` and `level`; give each map's peak.

    The counts (point) are added to `at_observed` and `at_level`. With `two_sided` the null counts
    by its absolute value. All values are finite float32. They are compared as integers that sort
    alike, which lets the whole loop be vectorised.
    """
    bits = null.view(np.int32)
    bars = observed.view(np.int32).copy()
    for point in range(len(bars)):
        bars[point] = _sortable(bars[point])
    fixed = _sortable(np.float32(level).view(np.int32))
    mask = np.int32(_ALL_BUT_SIGN if two_sided else -1)
    peaks = np.empty(len(null), np.int32)
    for number in range(len(bits)):
        row, peak = bits[number], np.int32(-_ALL_BUT_SIGN)
        for point in range(len(row)):
            value = _sortable(np.int32(row[point] & mask))
            at_observed[point] += value >= bars[point]
            at_level[point] += value >= fixed
            peak = max(peak, value)
        peaks[number] = _sortable(peak)
    return peaks.view(np.float32)


@jit
def _sortable(bits: np.int32) -> np.int32:
    """A float's bits with the order of negative numbers reversed. It is its own inverse."""
    return np.int32(bits ^ (bits >> 31 & _ALL_BUT_SIGN))
