"""Reading a subject's trials a piece at a time, as an analysis wants to see them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.kernels.sums import add_to_groups

PIECE_BYTES = 32_000_000
# A piece is held as stored, as decoded, as selected and as corrected.
READING_MEMORY = 5 * PIECE_BYTES
_BETWEEN_RUNS = 1e6


@dataclass(frozen=True)
class View:
    """Channels and samples, with the stored baseline (True), none (False) or other samples'."""

    channels: tuple[str, ...]
    samples: range
    baseline: bool | range = True

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.channels), len(self.samples)

    @property
    def size(self) -> int:
        return len(self.channels) * len(self.samples)


def read_patterns(trials: xr.Dataset, rows: np.ndarray, view: View) -> np.ndarray:
    """The trials at the ascending `rows`, as a new float32 array (trial, channel, time)."""
    patterns = np.empty((len(rows), *view.shape), np.float32)
    for stored, eeg in _pieces(trials, rows):
        first, last = np.searchsorted(rows, [stored.start, stored.stop])
        chosen = rows[first:last]
        removed = None if view.baseline else _removed_baseline(trials, chosen)
        patterns[first:last] = _seen(trials, eeg[chosen - stored.start], removed, view)
    return patterns


def group_sums(
    trials: xr.Dataset, groups: np.ndarray, weights: np.ndarray, count: int, view: View
) -> np.ndarray:
    """Weighted sums of trials as float32 (group, channel, time). Group -1 is left out."""
    groups, weights = groups.astype(np.int64), weights.astype(np.float32)
    shape = trials.sizes["channel"], trials.sizes["time"]
    sums = np.zeros((count, shape[0] * shape[1]), np.float32)
    for stored, eeg in _pieces(trials, np.flatnonzero(groups >= 0)):
        add_to_groups(sums, eeg.reshape(len(eeg), -1), groups[stored], weights[stored])
    removed = None
    if not view.baseline:
        removed = np.zeros((count, shape[0]), np.float32)
        add_to_groups(removed, _removed_baseline(trials, np.arange(len(groups))), groups, weights)
    return _seen(trials, sums.reshape(count, *shape), removed, view)


def group_means(
    trials: xr.Dataset, groups: np.ndarray, count: int, view: View
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's average (NaN if it is empty) and its number of trials."""
    sizes = trial_weights(trials)
    totals = np.bincount(groups + 1, sizes, count + 1)[1:]
    means = group_sums(trials, groups, sizes / np.maximum(totals, 1)[groups], count, view)
    means[totals == 0] = np.nan
    return means, totals.astype(np.int64)


def word_codes(trials: xr.Dataset, words: Sequence[str]) -> np.ndarray:
    """The position of each trial's word among the words, or -1."""
    positions = {word: position for position, word in enumerate(words)}
    written = trials.variables["word"].values.tolist()
    return np.fromiter(map(positions.get, written, repeat(-1)), int, len(written))


def trial_weights(trials: xr.Dataset) -> np.ndarray:
    """How many trials each row stands for: more than one where the files held averages."""
    sizes = trials.variables.get("n_trials")
    return np.ones(trials.sizes["trial"]) if sizes is None else sizes.values


def session_clock(table: pd.DataFrame) -> np.ndarray:
    """Onsets on one clock, on which different runs lie far apart. NaN where unknown."""
    return table["onset"].to_numpy(float) + pd.factorize(table["run"])[0] * _BETWEEN_RUNS


def _pieces(trials: xr.Dataset, rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    eeg = trials.variables["eeg"]
    chunk = eeg.encoding.get("chunks", (1,))[0]
    length = chunk * max(1, PIECE_BYTES // (4 * chunk * eeg.shape[1] * eeg.shape[2]))
    for number in np.unique(rows // length):
        stored = slice(number * length, (number + 1) * length)
        yield stored, np.ascontiguousarray(eeg[stored].values)


def _removed_baseline(trials: xr.Dataset, rows: np.ndarray) -> np.ndarray:
    if "baseline" in trials:
        return trials["baseline"].values[rows]
    return np.zeros((len(rows), trials.sizes["channel"]), np.float32)


def _seen(
    trials: xr.Dataset, eeg: np.ndarray, removed: np.ndarray | None, view: View
) -> np.ndarray:
    seen = eeg[:, :, view.samples.start : view.samples.stop]
    if isinstance(view.baseline, range):
        seen = seen - eeg[:, :, view.baseline.start : view.baseline.stop].mean(2, keepdims=True)
    elif removed is not None:
        seen = seen + removed[:, :, None]
    stored = trials.variables["channel"].values.tolist()
    if stored == list(view.channels):
        return seen
    return seen[:, [stored.index(channel) for channel in view.channels]]
