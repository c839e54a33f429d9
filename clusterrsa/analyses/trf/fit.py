"""One subject's kernels and held-out correlations, for one model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from clusterrsa.analyses.trf import words
from clusterrsa.analyses.trf.folds import cut_folds
from clusterrsa.analyses.trf.predictors import Timeline, is_sound
from clusterrsa.errors import InputError
from clusterrsa.kernels.deconvolution import residuals
from clusterrsa.kernels.trf import NestedRidge, sum_fold
from clusterrsa.labelled.continuous import covered, epoch_samples, fitted_signal, stretches
from clusterrsa.labelled.trials import View
from clusterrsa.schema import columns

# A fold holds at least this many times the kernel's length.
FEWEST_KERNELS = 3


class Fit(NamedTuple):
    """`groups` counts the groups of words, or is 0 for no test over words."""

    view: View
    folds: int
    penalties: tuple[float, ...] | None
    word_onsets: bool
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
    channels, lags = fit.view.shape
    firsts, first_lag = epoch_samples(continuous, table["event"].values), fit.view.samples.start
    events = columns(survey, "event")
    timeline = Timeline(continuous, events, firsts[rows] + first_lag, place, first_lag)
    predictors, counts = _stacked_predictors(timeline, bands, fit.word_onsets)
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
    ridge = NestedRidge(sums, [count * lags for count in counts], fit.penalties)
    chosen = ridge.choose()
    own["score"][:] = ridge.score(chosen)
    own["covariate_score"][:] = ridge.score([penalties[:-1] for penalties in chosen])
    own["penalty"][:] = [penalties[-1] for penalties in chosen]
    own["fitted_seconds"] = sum(fold.count for fold in sums) / continuous.attrs["rate"]
    recorded = fit.view.recorded(continuous)
    if own["score"][recorded].isnull().any():
        notes.append("there is no score where the EEG is flat.")

    usual = tuple(np.quantile(chosen, 0.5, axis=0, method="higher"))
    kernels = ridge.weights(usual).T.reshape(channels, -1, lags)
    own["kernel"][:] = kernels[:, -features:].swapaxes(0, 1)
    own["kernel"][:, ~recorded] = np.nan
    if fit.groups:
        if len(counts) > 1:
            held = ridge.weights(usual[:-1]).T.reshape(channels, -1, lags)
            signal = residuals(predictors[:-features], signal, clean, held, levelled)
        signal -= signal.sum(1, keepdims=True) / clean.sum() * clean
        model = predictors[-features:]
        own["agreement"][:] = _agreement(signal, timeline, bands, model, groups, folds, fit)
    return own.assign_attrs(notes=notes)


def _stacked_predictors(
    timeline: Timeline, bands: Sequence[xr.Dataset], word_onsets: bool
) -> tuple[np.ndarray, list[int]]:
    """All predictors (predictor, sample), and how many each band has."""
    parts = [timeline.predictors(band) for band in bands]
    if word_onsets:
        parts.insert(0, timeline.onsets())
    return np.vstack(parts), [len(part) for part in parts]


def _blank(features: int, fit: Fit) -> xr.Dataset:
    """A subject's fit before anything is known."""
    channels, lags = fit.view.shape
    agreement = np.zeros((channels, fit.groups, fit.groups), np.float32)
    return xr.Dataset(
        {
            "score": ("channel", np.full(channels, np.nan)),
            "covariate_score": ("channel", np.full(channels, np.nan)),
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
) -> np.ndarray:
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
