"""Least squares of a continuous signal on lagged copies of a few predictors.

The model is `signal[c, t] = sum over p and l of kernels[c, p, l] * predictors[p, t - l]`, for lags
l from 0. Its design matrix is never built. Predictors are 0 before their first sample. Those that
are mostly 0, such as trains of onsets, are gathered, and the others go through the FFT.
"""

import numpy as np

from clusterrsa.kernels.jit import jit_sums

# The FFT is quicker where a sample lies within the lags of more than this many impulses.
_MOST_GATHERED = 40


def lagged_products(predictors: np.ndarray, signal: np.ndarray, lags: int) -> np.ndarray:
    """X'y (channel, predictor, lag), of predictors (predictor, sample) and a signal."""
    products = np.zeros((len(predictors), len(signal), lags), signal.dtype)
    for predictor, own in zip(predictors, products, strict=True):
        impulses = np.flatnonzero(predictor)
        if len(impulses) * lags <= _MOST_GATHERED * len(predictor):
            _gather(signal, impulses, predictor[impulses].astype(signal.dtype), own)
        else:
            own[:] = _correlate(signal, predictor.astype(signal.dtype), lags)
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


def _correlate(signal: np.ndarray, predictor: np.ndarray, lags: int) -> np.ndarray:
    from scipy import fft

    size = fft.next_fast_len(len(predictor) + lags, real=True)
    spectrum = fft.rfft(signal, size) * fft.rfft(predictor, size).conj()
    return fft.irfft(spectrum, size)[:, :lags]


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
