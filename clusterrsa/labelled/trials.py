"""Reading a subject's trials a piece at a time, as an analysis wants to see them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, repeat
from math import prod

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.kernels.sums import add_to_groups
from clusterrsa.labelled.shared_response import SharedResponse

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

    def recorded(self, signal: xr.Dataset) -> np.ndarray:
        """Which of the channels a subject's trials or continuous signal have."""
        own = set(signal.variables["channel"].values.tolist())
        return np.array([name in own for name in self.channels], bool)

    def own(self, signal: xr.Dataset) -> "View":
        """The view without the channels that this subject lacks."""
        return replace(self, channels=tuple(compress(self.channels, self.recorded(signal))))


def read_patterns(
    trials: xr.Dataset, rows: np.ndarray, view: View, shared: SharedResponse | None = None
) -> np.ndarray:
    """The trials at the distinct `rows`, as a new float32 array (trial, channel, time).

    A channel that the subject lacks is 0.
    """
    groups = np.full(trials.sizes["trial"], -1)
    groups[rows] = np.arange(len(rows))
    return group_sums(trials, groups, np.ones(len(groups)), len(rows), view, shared=shared)


def group_sums(
    trials: xr.Dataset,
    groups: np.ndarray,
    weights: np.ndarray,
    count: int,
    view: View,
    channel_first: bool = False,
    shared: SharedResponse | None = None,
) -> np.ndarray:
    """Weighted sums of trials as float32 (group, channel, time), less any `shared` response.

    `groups` and `weights` are (trial), and group -1 is left out. A channel that the subject lacks
    is 0.
    """
    stored = {name: place for place, name in enumerate(trials.variables["channel"].values)}
    channels = np.array([stored[name] for name in view.channels if name in stored], int)
    sums = _Sums(count, view, view.recorded(trials), channel_first)
    used = np.flatnonzero(groups >= 0)
    restored = not view.baseline and "baseline" in trials
    baseline = view.baseline if isinstance(view.baseline, range) else range(0)
    if shared is not None and not restored:
        # The prediction has to lose the trials' baseline. Taking it from the trials again changes
        # nothing, and keeps the two alike where that window's mean is merely close to 0.
        baseline = baseline or shared.baseline
    for piece, eeg in pieces(trials, used):
        rows = used[slice(*np.searchsorted(used, [piece.start, piece.stop]))]
        local = (rows - piece.start)[:, None]
        starts = (local * eeg.shape[1] + channels) * eeg.shape[2]
        offsets = trials.variables["baseline"][piece].values[local, channels] if restored else 0
        sums.add(eeg, starts, groups[rows], weights[rows], baseline, offsets)
    if shared is not None:
        for rows, signal, first_samples in shared.predictions(used, channels):
            starts = first_samples[:, None] + np.arange(len(channels)) * signal.shape[1]
            sums.add(signal, starts, groups[rows], -weights[rows], baseline)
    return sums.values


def group_means(
    trials: xr.Dataset, groups: np.ndarray, count: int, view: View
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's average, NaN if it is empty or a channel is lacking, and its trial count."""
    sizes = trial_weights(trials)
    totals = np.bincount(groups + 1, sizes, count + 1)[1:]
    means = group_sums(trials, groups, sizes / np.maximum(totals, 1)[groups], count, view)
    means[totals == 0] = np.nan
    means[:, ~view.recorded(trials)] = np.nan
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


def pieces(trials: xr.Dataset, rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Runs of trials that hold the `rows`, each with its signal (trial, channel, time)."""
    eeg = trials.variables["eeg"]
    # One stored chunk comes without a copy.
    length = eeg.encoding.get("chunks", [max(1, PIECE_BYTES // (4 * prod(eeg.shape[1:])))])[0]
    for number in np.flatnonzero(np.bincount(rows // length)):
        piece = slice(number * length, (number + 1) * length)
        yield piece, np.ascontiguousarray((eeg[piece] if length < len(eeg) else eeg).values)


class _Sums:
    """Running sums of a view of epochs, by group."""

    def __init__(self, count: int, view: View, recorded: np.ndarray, channel_first: bool) -> None:
        channels, samples = view.shape
        shape = (channels, count) if channel_first else (count, channels)
        self.values = np.zeros((*shape, samples), np.float32)
        rows = np.arange(count * channels).reshape(shape)
        self._rows = (rows.T if channel_first else rows)[:, recorded]
        self._first_sample = view.samples.start

    def add(
        self,
        signal: np.ndarray,
        starts: np.ndarray,
        groups: np.ndarray,
        weights: np.ndarray,
        baseline: range,
        offsets: np.ndarray | float = 0,
    ) -> None:
        """Add the epochs that begin at `starts` (trial, channel) of the flattened signal."""
        add_to_groups(
            self.values.reshape(-1, self.values.shape[2]),
            np.ascontiguousarray(self._rows[groups]),
            signal.reshape(-1),
            starts,
            self._first_sample,
            (baseline.start, baseline.stop),
            np.full(starts.shape, offsets, np.float32),
            weights.astype(np.float32),
        )
