"""All that a response could look like which follows only words' length, duration and frequency.

Such a response need not be linear in them, and in speech an epoch also holds it for the words
around. Word vectors encode both, so a test beyond the controls must leave out both.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.labelled.timeline import presented_words
from clusterrsa.labelled.trials import session_clock
from clusterrsa.schema import columns

# A control's curves are cosines of its quantiles, of up to this many half periods.
_CURVES = 4
# Neighbours are told apart by their onsets, in steps of so many seconds.
_STEP = 0.25
_LAGS = _STEP * np.arange(-4, 5)
_MOST_NEIGHBOURS = 12
# The basis takes at most one dimension for so many items.
_ITEMS_PER_COLUMN = 5
# Components with less variance are left out. The controls' own is 1.
_LEAST_VARIANCE = 0.005


def control_basis(own: np.ndarray, around: np.ndarray | None = None) -> np.ndarray:
    """Columns (item, column): the controls, and the leading components of all that goes with them.

    `own` (item, control) holds z-scores, and `around` (item, any) the items' `neighbour_sums`.
    """
    quantiles = (pd.DataFrame(own).rank().to_numpy() - 0.5) / len(own)
    further = [np.cos(order * np.pi * quantiles) for order in range(1, _CURVES + 1)]
    for first, second in combinations_with_replacement(own.T, 2):
        further.append((first * second)[:, None] / 2)
    if around is not None:
        further.append(around)
    linear = np.column_stack([np.ones(len(own)), own])
    residuals = np.hstack(further)
    residuals -= linear @ np.linalg.lstsq(linear, residuals)[0]
    components, sizes, _ = np.linalg.svd(residuals, full_matrices=False)
    room = max(0, len(own) // _ITEMS_PER_COLUMN - own.shape[1])
    count = min(room, int((sizes**2 / len(own) > _LEAST_VARIANCE).sum()))
    return np.hstack([own, components[:, :count] * np.sqrt(len(own))])


def neighbour_sums(events: pd.DataFrame, controls: pd.DataFrame) -> np.ndarray:
    """(event, lag and sum): the number of the words at about each lag, and their controls.

    `controls` is indexed by word. An event without an onset has no neighbours.
    """
    sums = np.zeros((len(events), len(_LAGS), 1 + len(controls.columns)))
    words = presented_words(events)
    if len(words):
        values = controls.reindex(words["word"]).fillna(0).to_numpy()
        values = np.column_stack([np.ones(len(words)), values - values.mean(0)])
        sums[words.index] = _lagged_sums(session_clock(words), values)
    return sums.reshape(len(events), -1)


def item_basis(
    controls: pd.DataFrame,
    words: Sequence[str],
    tables: Mapping[str, pd.DataFrame],
    surveys: Mapping[str, xr.Dataset],
    numbers: np.ndarray,
) -> np.ndarray:
    """The `control_basis` of items, such as words or tokens, which present these `words`.

    `numbers` gives the item of each trial of the subjects' `tables`, taken end to end.
    """
    stops = np.cumsum([len(table) for table in tables.values()])
    totals = np.zeros((len(words), len(_LAGS) * (1 + len(controls.columns))))
    for (subject, table), items in zip(tables.items(), np.split(numbers, stops[:-1]), strict=True):
        sums = neighbour_sums(columns(surveys[subject], "event"), controls)
        np.add.at(totals, items, sums[table["event"].to_numpy()])
    counts = np.maximum(np.bincount(numbers, minlength=len(words)), 1)
    return control_basis(controls.loc[list(words)].to_numpy(), totals / counts[:, None])


def _lagged_sums(onsets: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(word, lag, control). A neighbour is shared between the two lags that are nearest to it."""
    sums = np.zeros((len(onsets), len(_LAGS), values.shape[1]))
    for distance in range(1, min(_MOST_NEIGHBOURS + 1, len(onsets))):
        seconds = onsets[distance:] - onsets[:-distance]
        if (np.abs(seconds) > _LAGS[-1] + _STEP).all():
            break
        later = np.maximum(0, 1 - np.abs(seconds[:, None] - _LAGS) / _STEP)
        sums[:-distance] += later[:, :, None] * values[distance:, None]
        sums[distance:] += later[:, ::-1, None] * values[:-distance, None]
    return sums
