"""One subject's kernels and held-out correlations, for one model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from clusterrsa.analyses.trf import words
from clusterrsa.analyses.trf.folds import cut_folds
from clusterrsa.analyses.trf.influence import Words, fold_influence, roles
from clusterrsa.analyses.trf.predictors import Timeline, is_sound
from clusterrsa.errors import InputError
from clusterrsa.kernels.partial_trf import fold_residuals, partial_correlation
from clusterrsa.kernels.trf import Fold, NestedRidge, reach, sum_fold
from clusterrsa.labelled.continuous import covered, epoch_samples, fitted_signal, stretches
from clusterrsa.labelled.trials import View
from clusterrsa.schema import columns

# A fold holds at least this many times the kernel's length.
FEWEST_KERNELS = 3


class Fit(NamedTuple):
    """What is fitted.

    With `timing`, the tests also allow for `Timeline.timing`. `groups` counts the groups of words,
    or is 0 for no test over words.
    """

    view: View
    folds: int
    penalties: tuple[float, ...] | None
    word_onsets: bool
    timing: bool
    groups: int = 0


def fit_subject(
    continuous: xr.Dataset,
    table: xr.Dataset,
    survey: xr.Dataset,
    bands: Sequence[xr.Dataset],
    rows: np.ndarray,
    place: slice,
    groups: np.ndarray,
    fit: Fit,
) -> xr.Dataset:
    """The fit of the last of the `bands`, beside the word onsets and the other bands."""
    if any(map(is_sound, bands)) and np.isnan(continuous["run_start"].values).any():
        raise InputError(
            "the epochs cannot be placed on the clock of the audio, because those that overlap by "
            "their onsets do not hold the same signal. Check the onsets, or use the recordings."
        )
    lags = len(fit.view.samples)
    firsts, first_lag = epoch_samples(continuous, table["event"].values), fit.view.samples.start
    events = columns(survey, "event")
    timeline = Timeline(continuous, events, firsts[rows] + first_lag, place, first_lag)
    predictors, counts = _stacked_predictors(timeline, bands, fit)
    features = counts[-1]

    runs = np.column_stack([continuous["run_first"].values, continuous["run_stop"].values])
    wanted = _wanted(continuous, runs, firsts)
    signal, clean, levelled = fitted_signal(continuous, fit.view.channels, wanted)
    folds = cut_folds(clean, runs, fit.folds, FEWEST_KERNELS * lags)
    own = _blank(features, fit).assign(n_trials=len(rows))
    notes = list(continuous.attrs["notes"])
    if not folds or not len(rows):
        problem = f"there is no score, because too little signal is left for {fit.folds} folds."
        return own.assign_attrs(notes=[*notes, problem])

    sums = [sum_fold(predictors, signal, fold, lags, len(levelled) > 0) for fold in folds]
    weights, final = _score(own, sums, [count * lags for count in counts], fit)
    partials = [partial_correlation(*pair) for pair in zip(sums, weights, strict=True)]
    sizes = [fold.count for fold in sums]
    own["partial_score"][:] = np.average([partial.score for partial in partials], 0, sizes)
    fitted_scores = [partial_correlation(fold, final).score for fold in sums]
    factor = roles(own["partial_score"].values, np.average(fitted_scores, 0, sizes))
    del sums
    own["fitted_seconds"] = sum(sizes) / continuous.attrs["rate"]
    recorded = fit.view.recorded(continuous)
    own["kernel"][:, ~recorded] = np.nan
    if own["score"][recorded].isnull().any():
        notes.append("there is no score where the EEG is flat.")
    if not fit.groups:
        return own.assign_attrs(notes=notes)

    heights = None if is_sound(bands[-1]) else timeline.heights(bands[-1])
    trials = Words(timeline.samples, groups, fit.groups, heights)
    model, terms = predictors[-features:], []
    left = np.zeros_like(signal)
    for fold, learnt, partial in zip(folds, weights, partials, strict=True):
        fitted, samples = (predictors, signal, fold, lags, len(levelled) > 0), reach(fold, lags)[0]
        left[:, samples] += fold_residuals(*fitted, partial.covariates)
        gradient = fold_residuals(*fitted, partial.halfway) * partial.scale[:, None]
        terms.append(fold_influence(model, learnt, gradient, samples.start, trials))
    own["influence"][:] = factor * np.average(terms, 0, sizes)
    del signal, fitted
    agreement = _agreement(left, timeline, bands, model, groups, folds, fit)
    own["agreement"][:], own["self_agreement"][:] = agreement
    return own.assign_attrs(notes=notes)


def _score(
    own: xr.Dataset, sums: list[Fold], widths: list[int], fit: Fit
) -> tuple[list[np.ndarray], np.ndarray]:
    """Fill in the scores, penalties and kernels of bands of these widths, which end the `sums`.

    Returns the last band's weights (column, channel): each fold's held-out ones, and the final.
    """
    channels, lags = fit.view.shape
    timing = len(sums[0].gram) - sum(widths)
    ridge = NestedRidge([fold.without_first(timing) for fold in sums], widths, fit.penalties)
    chosen = ridge.choose()
    weights = ridge.held_out_weights(chosen)
    without_model = ridge.held_out_weights([penalties[:-1] for penalties in chosen])
    own["score"][:] = ridge.score(weights)
    own["covariate_score"][:] = ridge.score(without_model)
    own["penalty"][:] = [penalties[-1] for penalties in chosen]
    usual = tuple(np.quantile(chosen, 0.5, axis=0, method="higher"))
    kernels = ridge.weights(usual)[-widths[-1] :]
    own["kernel"][:] = kernels.reshape(-1, lags, channels).swapaxes(1, 2)
    return [fold[-widths[-1] :] for fold in weights], kernels


def _stacked_predictors(
    timeline: Timeline, bands: Sequence[xr.Dataset], fit: Fit
) -> tuple[np.ndarray, list[int]]:
    """All predictors (predictor, sample), and how many each band has. Any timing comes first."""
    parts = [timeline.predictors(band) for band in bands]
    if fit.word_onsets:
        parts.insert(0, timeline.onsets())
    counts = [len(part) for part in parts]
    if fit.timing:
        parts.insert(0, timeline.timing())
    return np.vstack(parts), counts


def _blank(features: int, fit: Fit) -> xr.Dataset:
    """A subject's fit before anything is known."""
    channels, lags = fit.view.shape
    agreement = np.zeros((channels, fit.groups, fit.groups), np.float32)
    return xr.Dataset(
        {
            "score": ("channel", np.full(channels, np.nan)),
            "covariate_score": ("channel", np.full(channels, np.nan)),
            "partial_score": ("channel", np.full(channels, np.nan)),
            "influence": (("word_group", "channel"), np.zeros((fit.groups, channels))),
            "self_agreement": ("channel", np.zeros(channels)),
            "kernel": (("feature", "channel", "time"), np.full((features, channels, lags), np.nan)),
            "penalty": ("fold", np.full(fit.folds, np.nan)),
            "agreement": (("channel", "word_group", "other_group"), agreement),
            "fitted_seconds": 0.0,
        }
    )


def _wanted(continuous: xr.Dataset, runs: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """The samples of the runs that have these trials, less those that only other words reach.

    So a condition is scored on its own part of the recording.
    """
    width, length = continuous.sizes["time"], continuous.sizes["sample"]
    wanted = covered(firsts, width, length)
    for first, stop in runs:
        if wanted[first:stop].any():
            others = covered(continuous["word_sample"].values - first, width, stop - first)
            wanted[first:stop] |= ~others
    return wanted


def _agreement(
    left: np.ndarray,
    timeline: Timeline,
    bands: Sequence[xr.Dataset],
    predictors: np.ndarray,
    groups: np.ndarray,
    folds: Sequence[np.ndarray],
    fit: Fit,
) -> tuple[np.ndarray, np.ndarray]:
    """`words.agreement` for the last band, whose `predictors` these are."""
    lags, samples = len(fit.view.samples), timeline.samples
    if is_sound(bands[-1]):
        # Sound counts as an event in every bin, which belongs to the latest word.
        step, order = words.bin_edges(lags)[1], np.argsort(samples)
        reached = stretches(covered(samples, lags, left.shape[1] - lags))
        moments = np.concatenate([np.arange(first, stop, step) for first, stop in reached])
        groups = groups[order][np.searchsorted(samples[order], moments, "right") - 1]
        features = np.mean([predictors[:, moments + offset] for offset in range(step)], 0).T
        samples, known = moments, np.ones((len(moments), 1))
    else:
        features = timeline.heights(bands[-1])
        held = [timeline.heights(band) for band in bands[:-1] if not is_sound(band)]
        known = np.column_stack([np.ones(len(samples)), *held])
    fold_of = np.searchsorted([fold[-1, 1] for fold in folds[:-1]], samples, "right")
    return words.agreement(left, samples, features, groups, fold_of, lags, fit.groups, known)
