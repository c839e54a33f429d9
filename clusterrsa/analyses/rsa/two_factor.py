"""Inference about new subjects and new words at once: Schütt et al.'s corrected bootstrap.

Words are resampled by weighting their pairs, with ranks as they were. The resampling of subjects
needs no draws, since the variance of a mean over them is known.
"""

from dataclasses import replace

import numpy as np
import xarray as xr

from clusterrsa.analyses.rsa import inference_costs
from clusterrsa.analyses.rsa.scope import MAP, Scope, Subjects
from clusterrsa.analyses.rsa.scoring import each_subject, held_out, on_map, rows_of
from clusterrsa.analyses.rsa.sites import recorded_sites
from clusterrsa.kernels import draws, group
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.correction import fdr
from clusterrsa.kernels.relabelling import filled, resampled_totals
from clusterrsa.labelled.group import Arrays
from clusterrsa.labelled.verdict import p_attributes
from clusterrsa.stage import Stage

_MODELS = (*MAP, "model", "other_model")


def two_factor_stage(scope: Scope, count: int, seed: int) -> Stage:
    """The stage of `resample_words`, with `count` resamples."""
    memory, span = inference_costs.resampling_words(scope, count)
    stage = scope.across_subjects(
        "word bootstrap",
        resample_words,
        {"words": len(scope.recipe.words), "count": count, "seed": seed},
        with_models=True,
        with_mixture=True,
        memory=memory,
        span=span,
    )
    return replace(stage, version=3)


def resample_words(
    geometry: Subjects,
    models: list[xr.Dataset],
    covariates: list[xr.Dataset],
    comparator: Comparator,
    words: int,
    count: int,
    seed: int,
    span: range,
    mixture: xr.Dataset | None = None,
) -> xr.Dataset:
    """The covariance of the models' mean scores when words are resampled, and subjects too."""
    drawn = draws.resamples(seed, "words", range(count), words)
    weights = np.array([np.bincount(row, minlength=words) for row in drawn], np.float32)
    total = products = holders = np.zeros(())
    last = None
    in_turn = each_subject(geometry.values(), comparator, models, covariates)
    for subject, (own, kept, comparison) in enumerate(in_turn):
        if comparison is not last:
            last = comparison
            theirs = filled(comparison.model_directions, kept)
            size = resampled_totals(kept[None].astype(np.float32), weights)
            their_moments = _moments(theirs, weights, size)
        rows = filled(comparison.directions(rows_of(own)), kept)
        flat = [_correlations(row, theirs, their_moments, weights, size) for row in rows]
        if mixture is not None:
            predictions = filled(held_out(mixture, subject, own, comparison), kept)
            for number, mixed in enumerate(predictions[:, None]):
                moments = _moments(mixed, weights, size)
                further = _correlations(rows[number], mixed, moments, weights, size)
                flat[number] = np.vstack([flat[number], further])
        scores = on_map(np.array(flat), own, 0)  # (time, channel, model, resample)
        total = total + scores
        products = products + _gram(scores)
        holders = holders + recorded_sites(own)
    subjects = np.where(holders > 1, holders, np.nan)[:, None, None]
    mean = total / subjects
    over_words = _gram(mean - mean.mean(-1, keepdims=True)) / (count - 1)
    over_subjects = (products / subjects - _gram(mean)) / count / subjects
    return xr.Dataset(
        {
            "words": (_MODELS, over_words),
            "both": (_MODELS, over_words + over_subjects),
            "subjects": ("channel", subjects.ravel()),
        },
        attrs={"resamples": count},
    )


def two_factor_tests(score: np.ndarray, resampled: xr.Dataset, words: int, alpha: float) -> Arrays:
    """Intervals and t-tests of scores (subject, time, channel, model) and of their differences."""
    from scipy.special import stdtr, stdtrit

    subjects, mean = resampled["subjects"].values[:, None], group.mean(score)
    deviations = np.moveaxis(np.nan_to_num(score - mean), 0, -1)
    over_subjects = _gram(deviations) / subjects[..., None] ** 2
    covariances = [over_subjects, resampled["words"].values, resampled["both"].values]
    variances = [np.diagonal(covariance, 0, -2, -1) for covariance in covariances]
    freedom = np.minimum(subjects, words) - 1
    reach = np.array([-1, 1]) * stdtrit(freedom, 1 - alpha / 2)[..., None]

    error = _standard_error(variances, subjects, words)
    p = stdtr(freedom, -mean / error)
    within_models = fdr(p.reshape(-1, p.shape[-1]), 0).reshape(p.shape)
    dims = _MODELS[:-1]
    found: Arrays = {
        "two_factor_interval": ((*dims, "bound"), mean[..., None] + error[..., None] * reach),
        "p_two_factor": (dims, within_models, _about("score", 1, "fdr")),
        "p_two_factor_uncorrected": (dims, p, _about("score", 1, "none")),
    }
    if score.shape[-1] > 1:
        paired = zip(variances, covariances, strict=True)
        apart = [v[..., None] + v[..., None, :] - 2 * covariance for v, covariance in paired]
        error = _standard_error(apart, subjects[..., None], words)
        difference = mean[..., None] - mean[..., None, :]
        p = 2 * stdtr(freedom[..., None], -np.abs(difference) / error)
        bounds = difference[..., None] + error[..., None] * reach[:, None]
        found["two_factor_difference_interval"] = ((*_MODELS, "bound"), bounds)
        # Each pair appears twice, which leaves Benjamini and Hochberg's values as they are.
        found["p_two_factor_difference"] = (_MODELS, fdr(p), _about("difference", 2, "fdr"))
        found["p_two_factor_difference_uncorrected"] = (_MODELS, p, _about("difference", 2, "none"))
    return found


def _about(tested: str, tails: int, correction: str) -> dict:
    return p_attributes(tested, "subjects and words", tails, correction)


def _gram(rows: np.ndarray) -> np.ndarray:
    """The products of every two rows of (..., row, value)."""
    return rows @ rows.swapaxes(-1, -2)


def _standard_error(variances: list[np.ndarray], subjects: np.ndarray, words: int) -> np.ndarray:
    """The corrected error, from the variances when subjects, words and both are resampled.

    Resampling both counts the noise three times. Its excess over the sum of the two single
    bootstraps is the noise, once. The result is kept between the single and double bootstraps'.
    """
    over_subjects, over_words, both = variances
    for_subjects, for_words = subjects / (subjects - 1), words / (words - 1)
    noise = for_subjects * for_words * (both - over_subjects - over_words)
    over_subjects, over_words = for_subjects * over_subjects, for_words * over_words
    variance = np.maximum.reduce([over_subjects + over_words - noise, over_subjects, over_words])
    variance = np.minimum(variance, both)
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
