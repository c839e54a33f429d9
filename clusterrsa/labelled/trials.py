"""Reading a subject's trials a piece at a time, as an analysis wants to see them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from math import prod

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.kernels.sums import add_to_groups

PIECE_BYTES = 32_000_000
# A piece and the one before it, and as much again for what a stage makes of them.
READING_MEMORY = 4 * PIECE_BYTES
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
    """The trials at the distinct `rows`, as a new float32 array (trial, channel, time)."""
    groups = np.full(trials.sizes["trial"], -1)
    groups[rows] = np.arange(len(rows))
    return group_sums(trials, groups, np.ones(len(groups)), len(rows), view)


def group_sums(
    trials: xr.Dataset,
    groups: np.ndarray,
    weights: np.ndarray,
    count: int,
    view: View,
    channel_first: bool = False,
) -> np.ndarray:
    """Weighted sums of trials as float32 (group, channel, time). Group -1 is left out."""
    groups, weights = groups.astype(np.int64), weights.astype(np.float32)
    stored = {name: place for place, name in enumerate(trials.variables["channel"].values)}
    channels, (size, samples) = np.array([stored[name] for name in view.channels]), view.shape
    sums = np.zeros((size, count, samples) if channel_first else (count, size, samples), np.float32)
    steps = (1, count) if channel_first else (size, 1)
    for piece, eeg in _pieces(trials, np.flatnonzero(groups >= 0)):
        seen = eeg, channels, view.samples.start, _offsets(trials, piece, eeg, view)
        add_to_groups(sums.reshape(-1, samples), *steps, *seen, groups[piece], weights[piece])
    return sums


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
    # One stored chunk comes without a copy.
    length = eeg.encoding.get("chunks", [max(1, PIECE_BYTES // (4 * prod(eeg.shape[1:])))])[0]
    for number in np.flatnonzero(np.bincount(rows // length)):
        piece = slice(number * length, (number + 1) * length)
        yield piece, np.ascontiguousarray((eeg[piece] if length < len(eeg) else eeg).values)


def _offsets(trials: xr.Dataset, piece: slice, eeg: np.ndarray, view: View) -> np.ndarray:
    """What to add to each stored trial and channel for the view's baseline."""
    if isinstance(view.baseline, range):
        return -eeg[:, :, view.baseline.start : view.baseline.stop].mean(2)
    if not view.baseline and "baseline" in trials:
        return np.ascontiguousarray(trials.variables["baseline"][piece].values, np.float32)
    return np.zeros(eeg.shape[:2], np.float32)
