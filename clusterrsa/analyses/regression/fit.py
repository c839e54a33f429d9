"""One subject's coefficients, and the share that each group of words has in them."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from clusterrsa.analyses.regression.design import dependent
from clusterrsa.analyses.regression.shares import WordShares
from clusterrsa.errors import listing
from clusterrsa.kernels.deconvolution import deconvolve, impulse_trains, residuals
from clusterrsa.labelled.continuous import epoch_samples, fitted_signal
from clusterrsa.labelled.trials import View, read_patterns

_INSEPARABLE = (
    "there are no coefficients, because a predictor follows from its values at neighbouring "
    "words, or too little signal is left. Try deconvolve = false."
)


class Fit(NamedTuple):
    """`baseline` is the study's, and `groups` counts the groups of words, or is 0 for no shares."""

    view: View
    baseline: range | None
    groups: int


def fit_subject(
    trials: xr.Dataset,
    design: xr.Dataset,
    rows: np.ndarray,
    place: slice,
    groups: np.ndarray,
    fit: Fit,
    continuous: xr.Dataset | None = None,
) -> xr.Dataset:
    """`coefficient` (model, channel, time), `intercept` and `share` (word_group, model, ...).

    Responses are deconvolved if there is a `continuous` signal in which epochs overlap.
    """
    names, predictors = design["model"].values, design["design"].values[place]
    overlapping = continuous is not None and not continuous.attrs.get("apart")
    notes = [] if continuous is None else list(continuous.attrs["notes"])
    coefficients = np.full((1 + len(names), *fit.view.shape), np.nan)
    shares = np.zeros((fit.groups, *coefficients.shape), np.float32)
    leverages = np.zeros((fit.groups, len(coefficients)))
    lost = np.ones(len(names), bool)
    if len(rows) > len(names) + 1:
        lost = dependent(predictors)
        kept = np.append(True, _independent(predictors, lost))
        matrix = np.column_stack([np.ones(len(rows)), predictors])[:, kept]
        words = WordShares(matrix, groups, fit.groups)
        if continuous is not None and overlapping:
            estimates = _deconvolved(continuous, trials["event"].values[rows], words, fit)
        else:
            estimates = _separate(read_patterns(trials, rows, fit.view), words)
        coefficients[kept], shares[:, kept] = estimates
        leverages[:, kept] = words.leverages()
        if np.isnan(coefficients[0]).any():
            notes.append(_INSEPARABLE)
    coefficients[1:][lost], shares[:, 1:][:, lost] = np.nan, 0
    coefficients[:, ~fit.view.recorded(trials)] = np.nan
    if lost.any():
        notes.append(
            f"{listing(names[lost])} has no coefficient: it is constant or collinear with other "
            "predictors, or trials are too few."
        )
    reported, dims = 1 + np.flatnonzero(design["reported"].values), ("model", "channel", "time")
    variables = {
        "coefficient": (dims, coefficients[reported]),
        "intercept": (dims[1:], coefficients[0]),
        "share": (("word_group", *dims), shares[:, reported]),
        "leverage": (("word_group", "model"), leverages[:, reported]),
        "n_trials": len(rows),
        "deconvolved": overlapping,
    }
    return xr.Dataset(variables, attrs={"notes": notes})


def _independent(predictors: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """Columns that span the design, with none to spare. `lost` are the dependent ones."""
    kept = ~lost
    for column in np.flatnonzero(lost):
        kept[column] = True
        kept[column] = not dependent(predictors[:, kept]).any()
    return kept


def _separate(patterns: np.ndarray, words: WordShares) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and shares for epochs (trial, channel, time) that do not overlap."""
    sums = words.sums(patterns.__getitem__, patterns.shape[1:])
    coefficients = words.coefficients(sums)
    return coefficients, words.shares(words.less_fitted(sums, coefficients), coefficients)


def _deconvolved(
    continuous: xr.Dataset, events: np.ndarray, words: WordShares, fit: Fit
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and shares from the continuous signal, with a lag for each sample of an epoch.

    The words that are not analysed share one further response.
    """
    matrix = words.matrix
    signal, clean, levelled = fitted_signal(continuous, fit.view.channels)
    lags, firsts = continuous.sizes["time"], epoch_samples(continuous, events)
    others = continuous["word_sample"].values[~np.isin(continuous["word_event"].values, events)]
    # Centred predictors are far from the intercept, which keeps the equations well conditioned.
    means = np.append(0, matrix[:, 1:].mean(0))
    trains = np.vstack(
        [
            impulse_trains(others, np.ones((len(others), 1)), len(clean)),
            impulse_trains(firsts, matrix - means, len(clean)),
        ]
    )
    kernels, estimable = deconvolve(trains, signal, clean, lags, levelled)
    coefficients = _as_viewed(kernels[:, 1:].swapaxes(0, 1), fit)
    coefficients[0] -= np.tensordot(means, coefficients, 1)
    shares = np.zeros((fit.groups, *coefficients.shape))
    if not estimable[2:].all():
        return np.full_like(coefficients, np.nan), shares
    if fit.groups:
        left = residuals(trains, signal, clean, kernels, levelled)
        windows = sliding_window_view(left, lags, axis=1).swapaxes(0, 1)
        sums = words.sums(lambda rows: windows[firsts[rows]], windows.shape[1:])
        shares = words.shares(_as_viewed(sums, fit), coefficients)
    return coefficients, shares


def _as_viewed(responses: np.ndarray, fit: Fit) -> np.ndarray:
    """New responses (..., time) with the view's baseline and window."""
    baseline = fit.baseline if fit.view.baseline is True else fit.view.baseline
    window = responses[..., fit.view.samples]
    if isinstance(baseline, range):
        window -= responses[..., baseline].mean(-1, keepdims=True)
    return window
