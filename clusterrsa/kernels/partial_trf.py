"""What a held-out prediction adds to the covariates, as a partial correlation within its fold.

The gain in r has the noise of the fitted weights against it, which hides weak effects. The partial
correlation does not, and is 0 on average for a model that adds nothing.
"""

from typing import NamedTuple

import numpy as np

from clusterrsa.kernels.deconvolution import residuals
from clusterrsa.kernels.trf import Fold, dots, ratio, reach, ridge_solution

# The penalty that settles collinear covariates, and moves nothing else.
_JITTER = 1e-7
# A prediction of which the covariates leave less than this share adds nothing to them.
_COLLINEAR = 1e-6


class Partial(NamedTuple):
    """One fold's `score` r = u'e / (|u| |e|) for each channel, with `scale` = 1 / (|u| |e|).

    u and e are what least squares on the covariates leaves of the prediction and of the signal y.

    Attributes
    ----------
    covariates
        Weights (column, channel) whose residuals are e.
    halfway
        Weights whose residuals are e - b u / 2, where b = u'e / u'u. The product of those with a
        part of the prediction, times `scale`, is about what r loses without that part.
    """

    score: np.ndarray
    scale: np.ndarray
    covariates: np.ndarray
    halfway: np.ndarray


def partial_correlation(fold: Fold, weights: np.ndarray) -> Partial:
    """Of the signal with what the `weights` of the last columns predict, given the other columns.

    Those are not penalised here, so nothing that they could explain is left over for the weights.
    """
    held, own = slice(-len(weights)), slice(-len(weights), None)
    # The covariates' products with the prediction and with the signal, and their fits of both.
    products = np.hstack([fold.gram[held, own] @ weights, fold.products[held]])
    fits = _least_squares(fold.gram[held, held], products)
    with_prediction, with_signal = np.hsplit(products, 2)
    prediction_fit, signal_fit = np.hsplit(fits, 2)

    whole = dots(weights, fold.gram[own, own] @ weights)
    variances = whole - dots(with_prediction, prediction_fit)
    variances[variances <= _COLLINEAR * whole] = 0
    covariances = dots(weights, fold.products[own]) - dots(with_prediction, signal_fit)
    squares = np.maximum(fold.squares - dots(with_signal, signal_fit), 0)

    scale = ratio(1, np.sqrt(variances * squares))
    half_slope = ratio(covariances, variances) / 2
    halfway = np.vstack([signal_fit - half_slope * prediction_fit, half_slope * weights])
    score = np.where(fold.squares > 0, scale * covariances, np.nan)
    return Partial(score, scale, signal_fit, halfway)


def fold_residuals(
    predictors: np.ndarray,
    signal: np.ndarray,
    stretches: np.ndarray,
    lags: int,
    levelled: bool,
    weights: np.ndarray,
) -> np.ndarray:
    """y - X w for the leading columns' weights, centred as in `sum_fold`, and 0 outside the fold.

    The result (channel, sample) spans the fold's `reach`.
    """
    samples, stretches, observed = reach(stretches, lags)
    kernels = weights.T.reshape(len(signal), len(weights) // lags, lags)
    predictors = predictors[: kernels.shape[1], samples]
    parts = stretches if levelled else stretches[:0]
    left = residuals(predictors, signal[:, samples], observed, kernels, parts)
    left -= np.outer(left.sum(1) / observed.sum(), observed)
    return left


def _least_squares(gram: np.ndarray, products: np.ndarray) -> np.ndarray:
    if not len(gram):
        return products
    # A column that is constant has a sum of squares of 0, but for rounding.
    squares = np.maximum(gram.diagonal(), _COLLINEAR * (gram.diagonal().max() or 1))
    return ridge_solution(gram, products, _JITTER * squares)
