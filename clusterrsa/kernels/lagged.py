"""Least squares of a continuous signal on lagged copies of a few predictors.

The model is `signal[c, t] = sum over p and l of kernels[c, p, l] * predictors[p, t - l]`, for lags
l from 0. Its design matrix is never built. Predictors are 0 before their first sample. Those that
are mostly 0, such as trains of onsets, are gathered, and the others go through the FFT.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clusterrsa.kernels.jit import jit_sums

# The FFT is quicker where a sample lies within the lags of more than this many impulses.
_MOST_GATHERED = 40
_SEGMENTS_AT_ONCE = 16


def lagged_products(predictors: np.ndarray, signal: np.ndarray, lags: int) -> np.ndarray:
    """X'y (channel, predictor, lag), of predictors (predictor, sample) and a signal."""
    products = np.zeros((len(predictors), len(signal), lags), signal.dtype)
    dense = np.count_nonzero(predictors, 1) * lags > _MOST_GATHERED * predictors.shape[1]
    for number in np.flatnonzero(~dense):
        impulses = np.flatnonzero(predictors[number])
        heights = predictors[number, impulses].astype(signal.dtype)
        _gather(signal, impulses, heights, products[number])
    if dense.any():
        products[dense] = _correlate(signal, predictors[dense].astype(signal.dtype), lags)
    return products.swapaxes(0, 1)


def lagged_gram(predictors: np.ndarray, observed: np.ndarray, lags: int) -> np.ndarray:
    """X'X (predictor, lag, predictor, lag), over the samples that are `observed` (sample).

    Each part of it is constant along its diagonals, but for the rows of X that enter or leave at
    the edges of the observed stretches. So its first row and those edges give all of it.
    """
    predictors = predictors.astype(float)
    count = len(predictors)
    steps = np.diff(observed.astype(float), append=0)
    edges = np.flatnonzero(steps)
    samples = edges[:, None] - np.arange(lags)
    rows = np.where(samples >= 0, predictors[:, np.maximum(samples, 0)], 0)
    rows = rows.swapaxes(0, 1).reshape(len(edges), count * lags)
    changes = (rows.T * steps[edges]) @ rows
    gram = np.empty((count, lags, count, lags))
    gram[:, 0] = lagged_products(predictors, predictors * observed, lags)
    gram[:, :, :, 0] = gram[:, 0].transpose(1, 2, 0)
    _fill_diagonals(gram, changes.reshape(gram.shape))
    return gram


def predict(predictors: np.ndarray, kernels: np.ndarray) -> np.ndarray:
    """The signal (channel, sample) that kernels (channel, predictor, lag) give."""
    channels, _, lags = kernels.shape
    samples = predictors.shape[1]
    signal = np.zeros((channels, samples), kernels.dtype)
    for predictor, own in zip(predictors, kernels.swapaxes(0, 1), strict=True):
        impulses = np.flatnonzero(predictor)
        if len(impulses) * lags <= _MOST_GATHERED * samples:
            heights = predictor[impulses].astype(signal.dtype)
            _scatter(np.ascontiguousarray(own), impulses, heights, signal)
        else:
            signal += _convolve(own, predictor.astype(signal.dtype))
    return signal


def _correlate(signal: np.ndarray, predictors: np.ndarray, lags: int) -> np.ndarray:
    """X'y (predictor, channel, lag), from cross-spectra that are summed over short segments."""
    from scipy import fft

    size = fft.next_fast_len(8 * lags, real=True)
    hop = size - lags + 1
    step = _SEGMENTS_AT_ONCE * hop
    spectra = np.zeros((size // 2 + 1, len(predictors), len(signal)), complex)
    for start in range(0, signal.shape[1], step):
        leading = _segments(predictors[:, start : start + step], hop, hop)
        lagging = _segments(signal[:, start : start + step + lags - 1], size, hop)
        leading = fft.rfft(leading, size).conj().transpose(2, 0, 1)
        lagging = fft.rfft(lagging).transpose(2, 1, 0)
        spectra += np.ascontiguousarray(leading) @ np.ascontiguousarray(lagging)
    return fft.irfft(spectra, size, axis=0)[:lags].transpose(1, 2, 0)


def _segments(rows: np.ndarray, size: int, hop: int) -> np.ndarray:
    """(row, segment, sample): `_SEGMENTS_AT_ONCE` segments, with zeros past the rows' end."""
    padded = np.pad(rows, [(0, 0), (0, (_SEGMENTS_AT_ONCE - 1) * hop + size - rows.shape[1])])
    return sliding_window_view(padded, size, axis=1)[:, ::hop]


def _convolve(kernels: np.ndarray, predictor: np.ndarray) -> np.ndarray:
    from scipy.signal import oaconvolve

    return oaconvolve(kernels, predictor[None], axes=1)[:, : len(predictor)]


@jit_sums
def _gather(signal: np.ndarray, impulses: np.ndarray, heights: np.ndarray, out: np.ndarray) -> None:
    for channel in range(len(signal)):
        total = out[channel]
        for number, start in enumerate(impulses):
            stretch, height = signal[channel, start : start + len(total)], heights[number]
            for lag in range(len(stretch)):
                total[lag] += height * stretch[lag]


@jit_sums
def _scatter(
    kernels: np.ndarray, impulses: np.ndarray, heights: np.ndarray, signal: np.ndarray
) -> None:
    for channel in range(len(signal)):
        kernel = kernels[channel]
        for number, start in enumerate(impulses):
            stretch, height = signal[channel, start : start + len(kernel)], heights[number]
            for lag in range(len(stretch)):
                stretch[lag] += height * kernel[lag]


@jit_sums
def _fill_diagonals(gram: np.ndarray, changes: np.ndarray) -> None:
    count, lags = gram.shape[:2]
    for first in range(count):
        for lag in range(lags - 1):
            for second in range(count):
                above, change = gram[first, lag, second], changes[first, lag, second]
                below = gram[first, lag + 1, second, 1:]
                for other in range(lags - 1):
                    below[other] = above[other] + change[other]
