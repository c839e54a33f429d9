"""Regression of a continuous signal on trains of impulses whose responses overlap.

Shapes follow `lagged`: predictors are (predictor, sample), and signals (channel, sample).
"""

import numpy as np

from clusterrsa.kernels.lagged import lagged_gram, lagged_products, predict

# Relative to a column's sum of squares. It settles what the data leave open, such as the response
# that all words share when they come at a fixed pace, and moves nothing else.
_JITTER = 1e-11
# A column of which the earlier ones explain all but this share has no estimate of its own.
_COLLINEAR = 1e-7


def impulse_trains(samples: np.ndarray, heights: np.ndarray, length: int) -> np.ndarray:
    """Predictors (predictor, sample) with `heights` (event, predictor) at the events' samples."""
    trains = np.zeros((heights.shape[1], length))
    np.add.at(trains.T, samples, heights)
    return trains


def remove_means(signal: np.ndarray, stretches: np.ndarray) -> None:
    """Centre each channel within each stretch (first, stop), in place."""
    for first, stop in stretches:
        signal[:, first:stop] -= signal[:, first:stop].mean(1, keepdims=True)


def column_sums(predictors: np.ndarray, stretches: np.ndarray, lags: int) -> np.ndarray:
    """The sum (stretch, predictor × lag) of each column of the design within each stretch."""
    ends = np.maximum(stretches[:, :, None] - np.arange(lags), 0)
    sums = np.empty((len(stretches), len(predictors), lags))
    for number, predictor in enumerate(predictors):
        running = np.concatenate([[0], np.cumsum(predictor)])
        sums[:, number] = running[ends[:, 1]] - running[ends[:, 0]]
    return sums.reshape(len(stretches), -1)


def normal_equations(
    predictors: np.ndarray, signal: np.ndarray, observed: np.ndarray, lags: int
) -> tuple[np.ndarray, np.ndarray]:
    """X'X (column, column) and X'y (column, channel). The signal is 0 where not `observed`."""
    size = len(predictors) * lags
    gram = lagged_gram(predictors, observed, lags).reshape(size, size)
    return gram, lagged_products(predictors, signal, lags).reshape(len(signal), size).T


def centred_gram(gram: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """X'X once each part has a constant of its own, from its `column_sums` and sample count."""
    return gram - (sums.T / counts) @ sums


def deconvolve(
    predictors: np.ndarray,
    signal: np.ndarray,
    observed: np.ndarray,
    lags: int,
    levelled: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Least-squares kernels (channel, predictor, lag), and which predictors have an estimate.

    Each of the stretches `levelled` (stretch, 2) gets a constant of its own, and the signal must
    be centred within them. A predictor has no estimate if, at some lag, it follows from the lags
    of those before it.
    """
    from scipy.linalg import cho_factor, cho_solve

    gram, products = normal_equations(predictors, signal, observed, lags)
    typical = gram.diagonal().reshape(-1, lags).max(1).repeat(lags)
    typical[typical <= 0] = 1
    if len(levelled):
        sums = column_sums(predictors, levelled, lags)
        gram = centred_gram(gram, sums, np.ptp(levelled, axis=1))
    gram[np.diag_indices_from(gram)] += _JITTER * typical
    factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    unexplained = factor[0].diagonal() ** 2 / typical
    kernels = cho_solve(factor, products, check_finite=False).T.reshape(len(signal), -1, lags)
    return kernels, (unexplained.reshape(-1, lags) > _COLLINEAR).all(1)


def residuals(
    predictors: np.ndarray,
    signal: np.ndarray,
    observed: np.ndarray,
    kernels: np.ndarray,
    levelled: np.ndarray,
) -> np.ndarray:
    """What the kernels and the stretches' constants leave of the signal, and 0 if unobserved."""
    left = predict(predictors, kernels)
    np.subtract(signal, left, out=left)
    left *= observed
    remove_means(left, levelled)
    return left
