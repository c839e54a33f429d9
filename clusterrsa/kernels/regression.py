"""Regression from correlations alone. What collinear predictors leave undefined is NaN.

`scores` (..., predictor) are the response's correlations with the predictors, and `among`
(predictor, predictor) is the predictors' correlation matrix.
"""

import numpy as np

# The share of a predictor's variance below which it counts as explained by the others.
COLLINEAR = 1e-6


def whitener(among: np.ndarray) -> np.ndarray:
    """W (predictor, component) with W' among W = I, so that W W' is the pseudo-inverse."""
    eigenvalues, eigenvectors = np.linalg.eigh(among)
    useful = eigenvalues >= COLLINEAR
    return eigenvectors[:, useful] / np.sqrt(eigenvalues[useful])


def semipartial(scores: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each predictor's correlation with the response, once the others are removed from it.

    It is the standardised coefficient over the square root of the variance inflation factor.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(among)
    null_space = eigenvectors[:, eigenvalues < COLLINEAR]
    collinear = (null_space**2).sum(1) > COLLINEAR
    whitening = whitener(among)
    inverse = whitening @ whitening.T
    coefficients = scores @ inverse
    return np.where(collinear, np.nan, coefficients / np.sqrt(np.diag(inverse)))


def multiple_r(scores: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """The response's correlation with its least-squares fit, given the predictors' `whitener`."""
    return np.minimum(np.linalg.norm(scores @ whitening, axis=-1), 1)


def partial(
    scores: np.ndarray, among: np.ndarray, covariates: int
) -> tuple[np.ndarray, np.ndarray]:
    """`scores` and `among` of the other predictors, with the last `covariates` partialled out."""
    kept = slice(0, len(among) - covariates)
    removed = slice(kept.stop, None)
    whitening = whitener(among[removed, removed])
    coefficients = whitening @ whitening.T @ among[removed, kept]

    residual_among = among[kept, kept] - among[kept, removed] @ coefficients
    residual_scores = scores[..., kept] - scores[..., removed] @ coefficients
    predictor_sd = _deviation(np.diag(residual_among))
    response_sd = _deviation(1 - multiple_r(scores[..., removed], whitening)[..., None] ** 2)
    return (
        residual_scores / predictor_sd / response_sd,
        residual_among / np.outer(predictor_sd, predictor_sd),
    )


def _deviation(variance: np.ndarray) -> np.ndarray:
    return np.sqrt(np.where(variance > COLLINEAR, variance, np.nan))
