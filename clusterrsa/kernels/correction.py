"""Corrected p-values from uncorrected ones, or from the largest statistics of null maps."""

import numpy as np

# Statistics that are equal in theory can differ by float32 rounding, and must count as ties.
TIE = 1e-5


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
    adjusted = np.empty_like(p)
    np.put_along_axis(adjusted, order, np.fmin.accumulate(scaled[..., ::-1], -1)[..., ::-1], -1)
    return np.moveaxis(adjusted, -1, axis)


def p_against(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """(b + 1) / (B + 1), where b of the B null values reach the observed one."""
    below = np.searchsorted(np.sort(null), observed * (1 - TIE * np.sign(observed)))
    return np.where(np.isnan(observed), np.nan, (len(null) - below + 1) / (len(null) + 1))
