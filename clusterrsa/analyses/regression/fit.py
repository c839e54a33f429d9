"""One subject's coefficients, and the share that each group of words has in them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.regression.design import dependent
from clusterrsa.analyses.regression.overlap import Overlapping
from clusterrsa.analyses.regression.shares import (
    Shares,
    in_batches,
    influence,
    least_squares_weights,
)
from clusterrsa.analyses.regression.slow import BLOCKS, Damped, Epochs, damped
from clusterrsa.errors import listing
from clusterrsa.labelled.continuous import timing_predictors, word_timing
from clusterrsa.labelled.trials import View, read_patterns
from clusterrsa.schema import columns

# Drift that is damped below this gain has moved the deconvolved coefficients.
_DRIFTING = 0.7
# The design has a part of the words' timing already if it leaves less than this share of it.
_LEAST_NEW = 0.1
_MAPS = ("model", "channel", "time")
_INSEPARABLE = (
    "there are no coefficients, because a predictor follows from its values at neighbouring "
    "words, or too little signal is left. Try deconvolve = false."
)


class Fit(NamedTuple):
    """`baseline` is the study's, and `groups` counts the groups of words, or is 0 for no shares."""

    view: View
    baseline: range | None
    groups: int


class _Fitted(NamedTuple):
    matrix: np.ndarray
    coefficients: np.ndarray
    residuals: Epochs
    slow_gains: np.ndarray

    def damped(self) -> Damped:
        return damped(self.matrix, self.residuals, self.slow_gains)


def fit_subject(
    trials: xr.Dataset,
    survey: xr.Dataset,
    design: xr.Dataset,
    rows: np.ndarray,
    place: slice,
    groups: np.ndarray,
    fit: Fit,
    continuous: xr.Dataset | None = None,
) -> xr.Dataset:
    """`coefficient` (model, channel, time) and `intercept`, with the variables of `_blank_terms`.

    Responses are deconvolved if there is a `continuous` signal in which epochs overlap.
    """
    names, predictors = design["model"].values, design["design"].values[place]
    overlapping = continuous is not None and not continuous.attrs.get("apart")
    notes = [] if continuous is None else list(continuous.attrs["notes"])
    coefficients = np.full((1 + len(names), *fit.view.shape), np.nan)
    terms = _blank_terms(len(coefficients), fit)
    lost = np.ones(len(names), bool)
    if len(rows) > len(names) + 1:
        lost = dependent(predictors)
        kept = np.append(True, _independent(predictors, lost))
        matrix = np.column_stack([np.ones(len(rows)), predictors])[:, kept]
        overlap = None
        if continuous is not None and overlapping:
            overlap = Overlapping(continuous, trials["event"].values[rows], fit.view, fit.baseline)
            coefficients[kept], left = overlap.fit(matrix, fit.groups > 0)
        else:
            coefficients[kept], left = _separate(read_patterns(trials, rows, fit.view), matrix)
        if np.isnan(coefficients[0]).any():
            notes.append(_INSEPARABLE)
        elif left is not None and fit.groups:
            fitted = _Fitted(matrix, coefficients[kept], left, design["slow_gain"].values)
            if overlap:
                fitted = _beyond_timing(overlap, columns(survey, "event"), fitted)
            for name, values in _terms(fitted, groups, fit).items():
                terms[name].values[:, kept] = values[:, : kept.sum()]
    coefficients[1:][lost] = np.nan
    for term in terms.values():
        term.values[:, 1:][:, lost] = 0
    coefficients[:, ~fit.view.recorded(trials)] = np.nan
    if lost.any():
        notes.append(
            f"{listing(names[lost])} has no coefficient: it is constant or collinear with other "
            "predictors, or trials are too few."
        )
    variables = {
        "coefficient": (_MAPS, coefficients),
        "intercept": (_MAPS[1:], coefficients[0]),
        "n_trials": len(rows),
        "deconvolved": overlapping,
    }
    reported = 1 + np.flatnonzero(design["reported"].values)
    return terms.assign(variables).isel(model=reported).assign_attrs(notes=notes)


def _blank_terms(count: int, fit: Fit) -> xr.Dataset:
    """What the tests over words need: see `shares.Shares` and `shares.influence`."""
    maps, blocks = (count, *fit.view.shape), BLOCKS if fit.groups else 0
    return xr.Dataset(
        {
            "share": (("word_group", *_MAPS), np.zeros((fit.groups, *maps), np.float32)),
            "part": (("word_group", "model"), np.zeros((fit.groups, count))),
            "leverage": (("word_group", "model"), np.zeros((fit.groups, count))),
            "block_influence": (("block", *_MAPS), np.zeros((blocks, *maps), np.float32)),
        }
    )


def _beyond_timing(overlap: Overlapping, events: pd.DataFrame, first: _Fitted) -> _Fitted:
    """The fit again, for the tests over words, with the rhythm of speech and any drift allowed for.

    Frequent words are short, so the mere sound would pass for their effect. Each part of the timing
    also joins the design, since it makes the coefficients less certain. A part that the design
    already has is left to the design. Damping alone does not remove drift where responses overlap,
    because its error in the coefficients is also in the neighbours' residuals.
    """
    timing = word_timing(overlap.continuous, events)
    own = timing.loc[overlap.events].to_numpy(float)
    new = _unexplained(own, first.matrix) > _LEAST_NEW
    # Where all trials are alike, the other words' timing may still matter.
    further = timing_predictors(overlap.continuous, timing)[new | (np.ptp(own, axis=0) == 0)]
    steady = first.damped().least_gain < _DRIFTING
    coefficients, left = overlap.fit(first.matrix, True, further, steady)
    if left is None:
        return first
    coefficients = np.pad(coefficients, [(0, new.sum()), (0, 0), (0, 0)])
    return _Fitted(
        np.column_stack([first.matrix, own[:, new]]), coefficients, left, first.slow_gains
    )


def _unexplained(values: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The share of each column's variance that the design leaves, or 0 if it has none."""
    left = values - matrix @ (least_squares_weights(matrix) @ values)
    return left.var(0) / np.where(np.ptp(values, axis=0) > 0, values.var(0), np.inf)


def _terms(fitted: _Fitted, groups: np.ndarray, fit: Fit) -> dict[str, np.ndarray]:
    """The values for `_blank_terms`."""
    matrix, left, _ = fitted.damped()
    coefficients = fitted.coefficients
    words = Shares(matrix, groups, fit.groups)
    blocks = Shares(matrix, np.arange(len(matrix)) * BLOCKS // len(matrix), BLOCKS)
    of_blocks = influence(blocks.shares(left, coefficients), blocks.parts(), blocks.leverages())
    return {
        "share": words.shares(left, coefficients),
        "part": words.parts(),
        "leverage": words.leverages(),
        "block_influence": of_blocks,
    }


def _independent(predictors: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """Columns that span the design, with none to spare. `lost` are the dependent ones."""
    kept = ~lost
    for column in np.flatnonzero(lost):
        kept[column] = True
        kept[column] = not dependent(predictors[:, kept]).any()
    return kept


def _separate(patterns: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, Epochs | None]:
    """Coefficients and residuals for epochs (trial, channel, time) that do not overlap."""
    weights = least_squares_weights(matrix)
    coefficients = np.zeros((len(weights), *patterns.shape[1:]))
    for rows in in_batches(np.arange(len(matrix)), patterns.shape[1:]):
        coefficients += np.tensordot(weights[:, rows], patterns[rows], 1)
    return coefficients, lambda rows: patterns[rows] - np.tensordot(matrix[rows], coefficients, 1)
