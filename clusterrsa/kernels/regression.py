"""Regression from correlations alone. What collinear predictors leave undefined is NaN.

`scores` (..., predictor) are the response's correlations with the predictors, and `among`
(predictor, predictor) are theirs with each other.
"""

import numpy as np

# The share of a predictor's variance below which it counts as explained by the others.
COLLINEAR = 1e-6


def semipartial(scores: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each predictor's correlation with the response, once the others are removed from it."""
    strengths, directions = np.linalg.eigh(among)
    redundant = strengths < COLLINEAR
    inverse = (mix := whitener(among)) @ mix.T
    explained = (directions[:, redundant] ** 2).sum(1) > COLLINEAR
    return np.where(explained, np.nan, scores @ inverse / np.sqrt(np.diag(inverse)))


def multiple_r(scores: np.ndarray, mix: np.ndarray) -> np.ndarray:
    """The response's correlation with the best sum of predictors, given their `whitener`."""
    return np.minimum(np.linalg.norm(scores @ mix, axis=-1), 1)


def partial(
    scores: np.ndarray, among: np.ndarray, covariates: int
) -> tuple[np.ndarray, np.ndarray]:
    """`scores` and `among` of the other predictors, with the last `covariates` removed."""
    kept = len(among) - covariates
    mix = whitener(among[kept:, kept:])
    loadings = mix @ mix.T @ among[kept:, :kept]
    left = among[:kept, :kept] - among[:kept, kept:] @ loadings
    spread = np.sqrt(np.where(np.diag(left) > COLLINEAR, np.diag(left), np.nan))
    unexplained = 1 - multiple_r(scores[..., kept:], mix)[..., None] ** 2
    response_spread = np.sqrt(np.where(unexplained > COLLINEAR, unexplained, np.nan))
    shared = scores[..., :kept] - scores[..., kept:] @ loadings
    return shared / spread / response_spread, left / np.outer(spread, spread)


def whitener(among: np.ndarray) -> np.ndarray:
    """Columns that mix the predictors into uncorrelated ones of unit variance."""
    strengths, directions = np.linalg.eigh(among)
    useful = strengths >= COLLINEAR
    return directions[:, useful] / np.sqrt(strengths[useful])
