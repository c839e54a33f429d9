"""EEGLAB sets. MNE's reader loses the events' own fields, and mislabels overlapping epochs."""

from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from clusterrsa.eeg.columns import Columns, as_text
from clusterrsa.eeg.formats.eeglab_epochs import (
    flagged_by_erplab,
    interrupted,
    rejected,
    time_locking,
)
from clusterrsa.eeg.formats.matlab import (
    Stored,
    channels_of,
    fields_of,
    locate_data,
    read_structure,
)
from clusterrsa.eeg.formats.objects import marker_fields
from clusterrsa.eeg.labels import erplab_word
from clusterrsa.eeg.source import Continuous, Epoched, Source, compact
from clusterrsa.errors import InputError

# Gives the samples from a start to a stop, as (time, channel). Epochs follow each other.
Frames = Callable[[int, int], np.ndarray]

_FIELDS = ["nbchan", "pnts", "trials", "srate", "xmin", "chanlocs", "chaninfo", "event", "reject"]
_BOOKKEEPING = ("type", "latency", "urevent", "epoch", "duration")
_DATA_FILES = (".fdt", ".dat")
_BRAINVISION_KINDS = ("Stimulus", "Comment", "Bad Interval", "DC Correction", "New Segment")
_PIECE_SAMPLES = 10_000


def open_set(path: Path) -> Source:
    eeg = _read(path, _FIELDS)
    events = fields_of(eeg.get("event"), "latency") or dict.fromkeys(_BOOKKEEPING, np.empty(0))
    header: dict[str, Any] = {
        "name": str(path),
        "channels": channels_of(eeg, int(eeg["nbchan"])),
        "rate": float(eeg["srate"]),
        "stated_unit": "µV",
        "held": 0 if isinstance(eeg["data"], str | Stored) else np.asarray(eeg["data"]).nbytes,
    }
    frames = _frames(path, eeg)
    if int(eeg.get("trials", 1)) == 1:
        return _continuous(int(eeg["pnts"]), events, frames, header)
    urevents = eeg["urevent"] if "urevent" in eeg else read_structure(path, "urevent", [])
    return _epoched(eeg, events, fields_of(urevents, "latency"), frames, header)


def data_file(path: Path) -> list[Path]:
    """The file that holds the signal, if the set does not.

    People rename both files, so one of the set's own name comes before the one that it names.
    """
    twin = path.with_suffix(".fdt")
    if twin.exists():
        return [twin]
    beside = {file.name.lower(): file for file in path.parent.iterdir()}
    if not any(name.endswith(_DATA_FILES) for name in beside):
        return []
    stored = _read(path, [])["data"]
    if not isinstance(stored, str):
        return []
    named = path.with_name(PureWindowsPath(stored).name)
    for file in (path.with_suffix(named.suffix), named):
        if file.exists() or file.name.lower() in beside:
            return [file if file.exists() else beside[file.name.lower()]]
    return [named]


def _read(path: Path, fields: list[str]) -> dict[str, Any]:
    """The fields, and as `data` the signal, the name of its file, or its place in this one."""
    stored = locate_data(path)
    if stored:
        return read_structure(path, "EEG", fields) | {"data": stored}
    return read_structure(path, "EEG", [*fields, "data"])


def _frames(path: Path, eeg: dict[str, Any]) -> Frames:
    count, stored = int(eeg["nbchan"]), eeg["data"]
    length = int(eeg["pnts"]) * int(eeg.get("trials", 1))
    if isinstance(stored, str):
        (file,) = data_file(path) or [path.with_name(PureWindowsPath(stored).name)]
        if not file.exists():
            raise InputError(f"{path} needs its data file, {file}, which is missing. Put it there.")
        stored = Stored(file, "<f4", 0, file.stat().st_size)
    if not isinstance(stored, Stored):
        signal = np.reshape(stored, (count, -1), order="F").T
        return lambda start, stop: np.ascontiguousarray(signal[start:stop], np.float32)
    size = min(stored.size, stored.file.stat().st_size - stored.start)
    expected = np.dtype(stored.dtype).itemsize * count * length
    if size != expected:
        raise InputError(
            f"{stored.file} has {size} bytes of signal where {path.name} describes {expected}. It "
            "is truncated, or belongs to another set; copy it again."
        )
    # An old .dat file holds one whole channel after another.
    by_channel = stored.file.suffix.lower() == ".dat"

    def read(start: int, stop: int) -> np.ndarray:
        # Each piece is mapped anew, so that the pages of earlier ones leave memory.
        shape = (count, length) if by_channel else (length, count)
        mapped = np.memmap(stored.file, stored.dtype, "r", stored.start, shape)
        signal = mapped.T if by_channel else mapped
        return np.array(signal[start:stop], np.float32, order="C")

    return read


def _continuous(length: int, events: Columns, frames: Frames, header: dict[str, Any]) -> Continuous:
    rate = header["rate"]
    onsets = (events["latency"].astype(float) - 1) / rate
    durations = events.get("duration", np.zeros(len(onsets))).astype(float) / rate

    def read(start: int, stop: int, channels: list[int]) -> np.ndarray:
        return frames(start, stop)[:, compact(channels)].copy()

    def read_line(channel: int) -> tuple[np.ndarray, float]:
        starts = range(0, length, _PIECE_SAMPLES)
        pieces = [read(start, start + _PIECE_SAMPLES, [channel]) for start in starts]
        return np.concatenate(pieces).ravel(), rate

    columns = _own_columns(events)
    if flagged_by_erplab(events).any():
        columns.setdefault("skip", flagged_by_erplab(events))
    markers = marker_fields(_codes(events), onsets, durations, rate, columns)
    return Continuous(**header, **markers, length=length, read=read, read_line=read_line)


def _epoched(
    eeg: dict[str, Any], events: Columns, urevents: Columns, frames: Frames, header: dict[str, Any]
) -> Epoched:
    count, length, rate = int(eeg["trials"]), int(eeg["pnts"]), header["rate"]
    first = round(eeg["xmin"] * rate)
    rows = time_locking(events, count, length, first)
    locked = {name: np.append(column, np.array(None))[rows] for name, column in events.items()}
    onsets = np.full(count, np.nan)
    if urevents and "urevent" in locked:
        # The latencies of epoched events count through the epochs, not through the session.
        latencies = np.append(urevents["latency"].astype(float), np.nan)
        numbers = np.nan_to_num(locked["urevent"].astype(float)).astype(int)
        onsets = (latencies[np.minimum(numbers, len(latencies)) - 1] - 1) / rate
    columns = _own_columns(locked)
    if "duration" in locked:
        columns["duration"] = locked["duration"].astype(float) / rate
    marked = rejected(eeg.get("reject"), locked)
    marked[interrupted(events, _codes(events), rows, rate)] = True

    def read(epochs: np.ndarray, channels: list[int]) -> np.ndarray:
        return np.stack([frames(n * length, (n + 1) * length).T[channels] for n in epochs])

    return Epoched(
        **header,
        codes=as_text(locked["type"]),
        onsets=onsets,
        columns=columns,
        times=np.arange(first, first + length) / rate,
        read=read,
        baselined=_baseline_removed(frames(0, length), -first),
        marked=marked,
    )


def _codes(events: Columns) -> np.ndarray:
    """The events' types. A set made from BrainVision's files has their kind in `code`."""
    types = as_text(events["type"])
    if "code" not in events:
        return types
    kinds = as_text(events["code"])
    return np.where(np.isin(kinds, _BRAINVISION_KINDS), kinds + "/" + types, types)


def _own_columns(events: Columns) -> Columns:
    columns = {name: column for name, column in events.items() if name not in _BOOKKEEPING}
    if "codelabel" in columns:
        columns["codelabel"] = as_text(columns["codelabel"], erplab_word)
    return columns


def _baseline_removed(epoch: np.ndarray, before_zero: int) -> bool:
    """The file does not say, but a mean of zero before the event shows it."""
    stops = [stop for stop in (before_zero, before_zero + 1) if stop > 0]
    return any(np.nanmax(np.abs(epoch[:stop].mean(0))) < 1e-3 for stop in stops)
