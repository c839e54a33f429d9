"""Checking a table's onsets against a recording, and finding its rows among epochs."""

import numpy as np
import pandas as pd

from clusterrsa.eeg.columns import Columns, like_seconds
from clusterrsa.eeg.source import Continuous, Epoched
from clusterrsa.errors import InputError


def check_onsets(table: pd.DataFrame, source: Continuous, origin: str, *, strict: bool) -> None:
    """Refuse words whose onsets are missing, or cannot be seconds in this recording.

    BIDS allows events that are unplaced or outside the recording, so without `strict` only a
    table of which most rows are outside is refused.
    """
    onsets, seconds = table["onset"], source.length / source.rate
    if strict and onsets.isna().any():
        raise InputError(f"{origin}, line {onsets.isna().idxmax()}: the onset is missing; add it.")
    outside = onsets[(onsets < 0) | (onsets >= seconds)]
    if len(outside) > (0 if strict else len(onsets) / 2):
        units = {"milliseconds": 1000, "samples": source.rate}
        likely = [unit for unit, scale in units.items() if 5 < onsets.max() / seconds <= scale]
        remedy = "Check that the table belongs to this recording, and that it is not truncated."
        raise InputError(
            f"{origin}, line {outside.index[0]}: the onset {outside.iloc[0]:g} lies outside "
            f"{source.name}, which lasts {seconds:g} s ({len(outside)} of {len(onsets)} do). "
            + (f"They look like {' or '.join(likely)}; give them in seconds." if likely else remedy)
        )
    if "run" in table:
        spans = onsets.groupby(table["run"]).agg(["min", "max"]).sort_values("min").to_numpy()
        if (spans[1:, 0] < spans[:-1, 1]).any():
            raise InputError(
                f"{origin} has runs that overlap in time, all for the one file {source.name}. "
                "Put {run} in eeg.files, or count onsets from the start of that file."
            )


def epochs_of_rows(table: pd.DataFrame, source: Epoched, epochs: np.ndarray) -> np.ndarray | None:
    """Each row's epoch, or -1 where it was dropped; None if the rows cannot be told apart."""
    found, rows = np.full(len(table), -1), None
    if len(epochs) < len(table) == source.original_count and source.numbers is not None:
        rows = source.numbers[epochs]
    elif "onset" in table:
        rows = _rows_at(table["onset"].to_numpy(float), source.onsets[epochs], 1.01 / source.rate)
    if rows is None and "bepoch" in table:
        # ERPLAB's event list numbers the events that its epochs were cut around.
        numbered = np.flatnonzero(table["bepoch"] > 0)
        if np.array_equal(table["bepoch"].iloc[numbered], np.arange(len(source.codes)) + 1):
            rows = numbered[epochs]
    if rows is None:
        return epochs if len(epochs) == len(table) else None
    found[rows] = epochs
    return found


def tells_the_time(events: Columns, recorded: np.ndarray) -> bool:
    """Whether the user's onsets run with the file's, and not within each sentence, say."""
    known = np.flatnonzero(~np.isnan(recorded))
    if not len(known):
        return True
    order = known[np.argsort(recorded[known], kind="stable")]
    onsets, runs = events["onset"][order], events["run"][order]
    rising = (np.diff(onsets) >= 0) | (runs[1:] != runs[:-1])
    return bool(rising.all() and np.ptp(onsets) > 0) and like_seconds(onsets)


def _rows_at(listed: np.ndarray, onsets: np.ndarray, tolerance: float) -> np.ndarray | None:
    """A different row for each onset, or None if some onset has none."""
    order, rows, at = np.argsort(listed, kind="stable"), np.empty(len(onsets), int), -1
    earliest = np.searchsorted(listed[order], onsets - tolerance)
    for epoch in np.argsort(onsets, kind="stable"):
        at = max(at + 1, earliest[epoch])
        if at >= len(order) or not abs(listed[order[at]] - onsets[epoch]) <= tolerance:
            return None
        rows[epoch] = order[at]
    return rows
