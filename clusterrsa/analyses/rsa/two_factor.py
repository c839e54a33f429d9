"""Inference about new subjects and new words at once: Schütt et al.'s corrected bootstrap.

Words are resampled by weighting their pairs, with ranks as they were. The resampling of subjects
needs no draws, since the variance of a mean over them is known.
"""

import numpy as np
import xarray as xr

from clusterrsa.analyses.rsa.scope import MAP, PRODUCT, Scope, Subjects
from clusterrsa.analyses.rsa.scoring import each_subject, on_map, rows_of
from clusterrsa.kernels import draws, group
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.correction import fdr
from clusterrsa.kernels.relabelling import filled, resampled_totals
from clusterrsa.labelled.group import Arrays
from clusterrsa.stage import Stage

_MODELS = (*MAP, "model", "other_model")


def two_factor_stage(scope: Scope, count: int, seed: int) -> Stage:
    recipe, models, words = scope.recipe, len(scope.models), len(scope.recipe.words)
    memory = recipe.per_time * (24 + 64 * models * (count + models) / recipe.pairs)
    return scope.across_subjects(
        "word bootstrap",
        resample_words,
        {"words": words, "count": count, "seed": seed},
        with_models=True,
        memory=40 * count * words,
        span=scope.over_time(memory, 3 * PRODUCT * count * (models + 2) * recipe.per_time),
    )


def resample_words(
    geometry: Subjects,
    models: list[xr.Dataset],
    covariates: list[xr.Dataset],
    comparator: Comparator,
    words: int,
    count: int,
    seed: int,
    span: range,
) -> xr.Dataset:
    """The covariance of the models' mean scores when words are resampled, and subjects too."""
    drawn = draws.resamples(seed, "words", range(count), words)
    weights = np.array([np.bincount(row, minlength=words) for row in drawn], np.float32)
    total = products = np.zeros(())
    last = None
    for block, kept, comparison in each_subject(geometry.values(), comparator, models, covariates):
        if comparison is not last:
            theirs = filled(comparison.directions(comparison.models), kept)
            size = resampled_totals(kept[None].astype(np.float32), weights)
            their_moments, last = _moments(theirs, weights, size), comparison
        rows = filled(comparison.directions(rows_of(block)), kept)
        scores = [_correlations(row, theirs, their_moments, weights, size) for row in rows]
        own = on_map(np.array(scores), block)
        total, products = total + own, products + own @ own.swapaxes(-1, -2)
    mean = total / len(geometry)
    centred = mean - mean.mean(-1, keepdims=True)
    over_words = centred @ centred.swapaxes(-1, -2) / (count - 1)
    over_subjects = (
        (products / len(geometry) - mean @ mean.swapaxes(-1, -2)) / count / len(geometry)
    )
    return xr.Dataset(
        {"words": (_MODELS, over_words), "both": (_MODELS, over_words + over_subjects)}
    )


def two_factor_tests(score: np.ndarray, resampled: xr.Dataset, words: int, alpha: float) -> Arrays:
    """Intervals and t-tests of scores (subject, time, channel, model) and of their differences."""
    from scipy.special import stdtr, stdtrit

    subjects, mean = len(score), group.mean(score)
    deviations = np.moveaxis(np.nan_to_num(score - mean), 0, -1)
    covariances = [deviations @ deviations.swapaxes(-1, -2) / subjects**2]
    covariances += [resampled["words"].values, resampled["both"].values]
    variances = [np.diagonal(covariance, 0, -2, -1) for covariance in covariances]
    freedom = min(subjects, words) - 1
    reach = np.array([-1, 1]) * stdtrit(freedom, 1 - alpha / 2)

    error = _standard_error(variances, subjects, words)
    p = stdtr(freedom, -mean / error)
    dims = _MODELS[:-1]
    found: Arrays = {
        "two_factor_interval": ((*dims, "bound"), mean[..., None] + error[..., None] * reach),
        "p_two_factor": (dims, fdr(p.reshape(-1, p.shape[-1]), 0).reshape(p.shape)),
        "p_two_factor_uncorrected": (dims, p),
    }
    if score.shape[-1] > 1:
        paired = zip(variances, covariances, strict=True)
        apart = [v[..., None] + v[..., None, :] - 2 * covariance for v, covariance in paired]
        error = _standard_error(apart, subjects, words)
        difference = mean[..., None] - mean[..., None, :]
        p = 2 * stdtr(freedom, -np.abs(difference) / error)
        bounds = difference[..., None] + error[..., None] * reach
        found["two_factor_difference_interval"] = ((*_MODELS, "bound"), bounds)
        # Each pair appears twice, which leaves Benjamini and Hochberg's values as they are.
        found["p_two_factor_difference"] = (_MODELS, fdr(p))
        found["p_two_factor_difference_uncorrected"] = (_MODELS, p)
    return found


def _standard_error(variances: list[np.ndarray], subjects: int, words: int) -> np.ndarray:
    """Resampling both factors counts the noise three times; the single bootstraps say how much."""
    over_subjects, over_words, both = variances
    first, second = subjects / (subjects - 1), words / (words - 1)
    noise = first * second * (both - over_subjects - over_words)
    variance = first * over_subjects + second * over_words - noise
    variance = np.minimum(
        np.maximum.reduce([variance, first * over_subjects, second * over_words]), both
    )
    return np.sqrt(np.where(variance > 1e-14, variance, np.nan))


def _moments(
    rows: np.ndarray, weights: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's sum, and its sum of squared deviations, in each resample."""
    sums = resampled_totals(rows, weights)
    return sums, resampled_totals(rows**2, weights) - sums**2 / np.maximum(size, 1)


def _correlations(
    row: np.ndarray,
    models: np.ndarray,
    their_moments: tuple[np.ndarray, np.ndarray],
    weights: np.ndarray,
    size: np.ndarray,
) -> np.ndarray:
    """(model, resample). A resample in which one side is constant scores 0."""
    (sums, power), (their_sums, their_power) = _moments(row[None], weights, size), their_moments
    shared = resampled_totals(row * models, weights) - sums * their_sums / np.maximum(size, 1)
    defined = np.minimum(power, their_power) > 1e-5
    return np.where(defined, shared / np.sqrt(np.where(defined, power * their_power, 1)), 0)
