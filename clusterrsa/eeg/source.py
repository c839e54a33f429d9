"""What every format's reader gives: a header, markers, and the signal on request."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Channels:
    """A file's channels. `kinds` are MNE's, and `positions` are in metres, NaN where unknown."""

    names: list[str]
    kinds: list[str]
    positions: np.ndarray
    bad: tuple[str, ...] = ()


def in_metres(positions: np.ndarray) -> np.ndarray:
    """Files hold positions in any unit from millimetres up, and zeros for unknown ones."""
    radii = np.linalg.norm(positions, axis=1)
    known = radii > 0
    scale = 10 ** np.round(np.log10(0.09 / np.median(radii[known]))) if known.any() else 1
    return np.where(known[:, None], positions * scale, np.nan)


def microvolts(volts: np.ndarray, scale: float | np.ndarray = 1e6) -> np.ndarray:
    """A new float32 array in C order."""
    return np.multiply(volts, scale, out=np.empty(volts.shape, np.float32), casting="same_kind")


def read_frames(path: Path, frame: np.dtype, start: int, stop: int, offset: int = 0) -> np.ndarray:
    """Samples of a file that holds one value for each channel in turn, as (time, channel)."""
    return np.fromfile(path, frame, stop - start, offset=offset + start * frame.itemsize)


def compact(positions: np.ndarray | list[int]) -> slice | np.ndarray:
    """Positions as a slice where they follow each other, which spares a copy."""
    positions = np.asarray(positions)
    in_a_row = (np.diff(positions) == 1).all()
    return slice(positions[0], positions[-1] + 1) if in_a_row else positions


@dataclass(frozen=True, kw_only=True)
class Source:
    """One open file. Each marker has a code, an onset in seconds, and perhaps further columns."""

    name: str
    channels: Channels
    rate: float
    codes: np.ndarray
    onsets: np.ndarray
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    # Bytes that stay in memory while the file is read.
    held: int = 0


@dataclass(frozen=True, kw_only=True)
class Continuous(Source):
    """`read(start, stop, channels)` gives new float32 microvolts as (time, channel).

    `gaps` are spans of seconds, perhaps empty, across which the signal does not continue.
    `bad_spans` are spans that someone marked as bad. `pulses` reads through a trigger channel,
    and gives the onsets and codes of the further markers there.
    """

    length: int
    read: Callable[[int, int, list[int]], np.ndarray]
    gaps: np.ndarray
    bad_spans: np.ndarray
    pulses: Callable[[], tuple[np.ndarray, np.ndarray]] = lambda: (np.empty(0), np.empty(0, object))


@dataclass(frozen=True, kw_only=True)
class Epoched(Source):
    """`read(epochs, channels)` gives new float32 microvolts as (trial, channel, time).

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
