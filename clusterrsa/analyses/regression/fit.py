"""One subject's coefficients, and the share that each group of words has in them.

With w the least-squares weights of a predictor, its coefficient is the sum over trials of w y.
The share of a group of words is its part of that sum, once the other predictors' fitted responses
are taken out of y. Shares add up to the coefficient, and centre on 0 if the predictor has no
effect, whatever arbitrary responses the words have.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from clusterrsa.analyses.regression.design import dependent
from clusterrsa.errors import listing
from clusterrsa.kernels.deconvolution import deconvolve, impulse_trains, residuals
from clusterrsa.labelled.continuous import epoch_samples, fitted_signal
from clusterrsa.labelled.trials import View, read_patterns

_VALUES_AT_ONCE = 1_000_000
_INSEPARABLE = (
    "there are no coefficients, because a predictor follows from its values at neighbouring "
    "words, or too little signal is left. Try deconvolve = false."
)

# Gives the epochs (trial, channel, time) of some of the analysed trials.
Epochs = Callable[[np.ndarray], np.ndarray]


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
    lost = np.ones(len(names), bool)
    if len(rows) > len(names) + 1:
        lost = dependent(predictors)
        kept = np.append(True, _independent(predictors, lost))
        matrix = np.column_stack([np.ones(len(rows)), predictors])[:, kept]
        if continuous is not None and overlapping:
            events = trials["event"].values[rows]
            coefficients[kept], shares[:, kept] = _deconvolved(
                continuous, events, matrix, groups, fit
            )
        else:
            patterns = read_patterns(trials, rows, fit.view)
            coefficients[kept], shares[:, kept] = _separate(patterns, matrix, groups, fit.groups)
        if np.isnan(coefficients[0]).any():
            notes.append(_INSEPARABLE)
    coefficients[1:][lost], shares[:, 1:][:, lost] = np.nan, 0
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


def _separate(
    patterns: np.ndarray, matrix: np.ndarray, groups: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and shares for epochs (trial, channel, time) that do not overlap."""
    weights = _weights(matrix)
    sums = _weighted_sums(patterns.__getitem__, weights, groups, count, patterns.shape[1:])
    coefficients = sums.sum(0)
    for group in range(count):
        fitted = weights[:, groups == group] @ matrix[groups == group]
        sums[group] -= np.tensordot(fitted, coefficients, 1)
    return coefficients, _shares(sums[:count], coefficients, weights, groups)


def _deconvolved(
    continuous: xr.Dataset, events: np.ndarray, matrix: np.ndarray, groups: np.ndarray, fit: Fit
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and shares from the continuous signal, with a lag for each sample of an epoch.

    The words that are not analysed share one further response.
    """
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
        windows, weights = sliding_window_view(left, lags, axis=1).swapaxes(0, 1), _weights(matrix)
        sums = _weighted_sums(
            lambda rows: windows[firsts[rows]], weights, groups, fit.groups, windows.shape[1:]
        )
        shares = _shares(_as_viewed(sums, fit), coefficients, weights, groups)
    return coefficients, shares


def _as_viewed(responses: np.ndarray, fit: Fit) -> np.ndarray:
    """New responses (..., time) with the view's baseline and window."""
    baseline = fit.baseline if fit.view.baseline is True else fit.view.baseline
    window = responses[..., fit.view.samples]
    if isinstance(baseline, range):
        window -= responses[..., baseline].mean(-1, keepdims=True)
    return window


def _weights(matrix: np.ndarray) -> np.ndarray:
    """(column, trial): what turns the trials' values into least-squares coefficients."""
    lengths = np.linalg.norm(matrix, axis=0)
    return np.linalg.pinv(matrix / lengths) / lengths[:, None]


def _weighted_sums(
    epochs: Epochs, weights: np.ndarray, groups: np.ndarray, count: int, shape: tuple[int, ...]
) -> np.ndarray:
    """(group, column, channel, time), with all trials in one group if `count` is 0."""
    sums = np.zeros((max(count, 1), len(weights), *shape))
    step = max(1, _VALUES_AT_ONCE // int(np.prod(shape)))
    for group, total in enumerate(sums):
        members = np.flatnonzero(groups == group) if count else np.arange(len(groups))
        for start in range(0, len(members), step):
            rows = members[start : start + step]
            total += np.tensordot(weights[:, rows], epochs(rows), 1)
    return sums


def _shares(
    residual_sums: np.ndarray, coefficients: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """The groups' weighted sums of residuals, with their part of each column's own response."""
    parts = weights**2 / (weights**2).sum(1, keepdims=True)
    for group, own in enumerate(residual_sums):
        own += parts[:, groups == group].sum(1)[:, None, None] * coefficients
    return residual_sums
