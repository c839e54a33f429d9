"""What every format's reader gives: a header, markers, and the signal on request."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from clusterrsa.eeg.breaks import Spans, marked_spans

_HEAD_RADIUS = 0.09


@dataclass(frozen=True)
class Channels:
    """A file's channels. `kinds` are MNE's types, and `positions` are metres, NaN if unknown.

    `info` is MNE's own description, which MEG sensors need to be interpolated.
    """

    names: list[str]
    kinds: list[str]
    positions: np.ndarray
    bad: tuple[str, ...] = ()
    info: Any = None


def in_metres(positions: np.ndarray) -> np.ndarray:
    """Files hold positions in any unit from millimetres up, and zeros for unknown ones."""
    radii = np.linalg.norm(positions, axis=1)
    known = radii > 0
    scale = 1.0
    if known.any():
        scale = 10 ** np.round(np.log10(_HEAD_RADIUS / np.median(radii[known])))
    return np.where(known[:, None], positions * scale, np.nan)


def scaled(values: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Their product, as a new float32 array in C order."""
    # NumPy multiplies by a single number three times as fast.
    factors = scales.flat[0] if len(np.unique(scales)) == 1 else scales
    return np.multiply(values, factors, out=np.empty(values.shape, np.float32), casting="same_kind")


def compact(positions: np.ndarray | list[int]) -> slice | np.ndarray:
    """Positions as a slice where they follow each other, which spares a copy."""
    positions = np.asarray(positions)
    if (np.diff(positions) == 1).all():
        return slice(positions[0], positions[-1] + 1)
    return positions


@dataclass(frozen=True, kw_only=True)
class Source:
    """One open file. Each marker has a code, an onset in seconds, and perhaps further columns."""

    name: str
    channels: Channels
    rate: float
    codes: np.ndarray
    onsets: np.ndarray
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    # The EEG's unit in the file, for messages.
    stated_unit: str = "V"
    # Bytes that stay in memory while the file is read.
    held: int = 0


@dataclass(frozen=True, kw_only=True)
class Continuous(Source):
    """`read(start, stop, channels)` gives new float32 (time, channel), in the channels' units.

    `read_line(channel)` gives the whole of a trigger channel, unscaled, and its sampling rate.
    `marks` says which markers are breaks or bad spans. `other_gaps` and `other_bad_spans` are
    those that no marker gives. All spans are seconds, as (span, 2).
    """

    length: int
    read: Callable[[int, int, list[int]], np.ndarray]
    read_line: Callable[[int], tuple[np.ndarray, float]]
    marks: np.ndarray
    other_gaps: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    other_bad_spans: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))

    @property
    def gaps(self) -> np.ndarray:
        """The spans, perhaps of no length, across which the signal does not continue."""
        return np.vstack([self._marked.gaps, self.other_gaps])

    @property
    def bad_spans(self) -> np.ndarray:
        return np.vstack([self._marked.bad, self.other_bad_spans])

    @cached_property
    def _marked(self) -> Spans:
        durations = self.columns.get("duration", np.zeros(len(self.codes)))
        return marked_spans(self.marks, self.codes, self.onsets, durations, self.rate)


@dataclass(frozen=True, kw_only=True)
class Epoched(Source):
    """`read(epochs, channels)` gives new float32 (trial, channel, time), in the channels' units.

    There is one marker for each epoch, with NaN for an unknown onset. `numbers` says which of the
    `original_count` epochs these are, from before any were dropped. `marked` flags those that
    someone marked for rejection.
    """

    times: np.ndarray
    read: Callable[[np.ndarray, list[int]], np.ndarray]
    baselined: bool = False
    numbers: np.ndarray | None = None
    original_count: int = 0
    marked: np.ndarray | None = None
