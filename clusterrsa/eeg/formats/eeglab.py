"""EEGLAB sets. MNE's reader loses the events' own fields, and mislabels overlapping epochs."""

from collections.abc import Callable
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from clusterrsa.eeg.columns import Columns, as_text, take
from clusterrsa.eeg.formats.matlab import (
    Stored,
    channels_of,
    fields_of,
    locate_data,
    read_structure,
)
from clusterrsa.eeg.markers import gaps_and_bad_spans
from clusterrsa.eeg.source import Continuous, Epoched, Source, compact, read_frames
from clusterrsa.errors import InputError

_FIELDS = ["nbchan", "pnts", "trials", "srate", "xmin", "chanlocs", "event", "reject"]
_BOOKKEEPING = ("type", "latency", "urevent", "epoch", "duration")


def open_set(path: Path) -> Source:
    eeg = _read(path, _FIELDS)
    count, rate = int(eeg["nbchan"]), float(eeg["srate"])
    events = fields_of(eeg.get("event"), "latency") or dict.fromkeys(_BOOKKEEPING, np.empty(0))
    common: dict[str, Any] = {
        "name": str(path),
        "channels": channels_of(eeg.get("chanlocs"), count),
        "rate": rate,
        "held": 0 if isinstance(eeg["data"], str | Stored) else np.asarray(eeg["data"]).nbytes,
    }
    frames = _frames(path, eeg)
    if int(eeg.get("trials", 1)) > 1:
        urevents = eeg["urevent"] if "urevent" in eeg else read_structure(path, "urevent", [])
        return _epoched(eeg, events, fields_of(urevents, "latency"), frames, common)
    codes, onsets = as_text(events["type"]), (events["latency"].astype(float) - 1) / rate
    gap, bad = gaps_and_bad_spans(codes)
    ends = onsets + np.nan_to_num(events.get("duration", onsets * 0).astype(float)) / rate
    return Continuous(
        **common,
        codes=codes[~gap & ~bad],
        onsets=onsets[~gap & ~bad],
        columns=_own_columns(take(events, ~gap & ~bad), rate),
        length=int(eeg["pnts"]),
        read=lambda start, stop, channels: frames(start, stop)[:, compact(channels)].copy(),
        # A boundary's duration is that of the signal that was cut out there.
        gaps=np.column_stack([onsets, np.where(codes == "boundary", onsets, ends)])[gap],
        bad_spans=np.column_stack([onsets, ends])[bad],
    )


def data_file(path: Path) -> list[Path]:
    """The .fdt of the same name, as renamed files have; else the one that the set names."""
    twin = path.with_suffix(".fdt")
    if twin.exists() or not any(path.parent.glob("*.fdt")):
        return [twin] * twin.exists()
    named = _read(path, [])["data"]
    return [path.with_name(Path(named).name)] if isinstance(named, str) else []


def _read(path: Path, fields: list[str]) -> dict[str, Any]:
    """The fields, and as `data` the signal, the name of its file, or its place in this one."""
    if stored := locate_data(path):
        return read_structure(path, "EEG", fields) | {"data": stored}
    return read_structure(path, "EEG", [*fields, "data"])


def _frames(path: Path, eeg: dict[str, Any]) -> Callable[[int, int], np.ndarray]:
    """A reader of (time, channel), in which epochs follow each other."""
    count, stored = int(eeg["nbchan"]), eeg["data"]
    if isinstance(stored, str):
        (file,) = data_file(path) or [path.with_suffix(".fdt")]
        if not file.exists():
            raise InputError(f"{path} needs its data file, {file}, which is missing. Put it there.")
        stored = Stored(file, "<f4", 0, file.stat().st_size)
    if not isinstance(stored, Stored):
        signal = np.reshape(stored, (count, -1), order="F").T
        return lambda start, stop: np.ascontiguousarray(signal[start:stop], np.float32)
    frame = np.dtype((stored.dtype, (count,)))
    size = min(stored.size, stored.file.stat().st_size - stored.start)
    if size != (expected := frame.itemsize * int(eeg["pnts"]) * int(eeg.get("trials", 1))):
        raise InputError(
            f"{stored.file} has {size} bytes of signal where {path.name} describes {expected}. It "
            "is truncated, or belongs to another set; copy it again."
        )
    read = partial(read_frames, stored.file, frame, offset=stored.start)
    return lambda start, stop: read(start, stop).astype(np.float32, copy=False)


def _epoched(
    eeg: dict[str, Any],
    events: Columns,
    urevents: Columns,
    frames: Callable[[int, int], np.ndarray],
    common: dict[str, Any],
) -> Epoched:
    count, length, rate = int(eeg["trials"]), int(eeg["pnts"]), common["rate"]
    first = round(eeg["xmin"] * rate)
    rows = _time_locking(events, count, length, first)
    locked = {name: np.append(column, np.array(None))[rows] for name, column in events.items()}
    onsets = np.full(count, np.nan)
    if urevents and "urevent" in locked:
        # The latencies of epoched events count through the epochs, not through the session.
        latencies = np.append(urevents["latency"].astype(float), np.nan)
        numbers = np.nan_to_num(locked["urevent"].astype(float)).astype(int)
        onsets = (latencies[np.minimum(numbers, len(latencies)) - 1] - 1) / rate
    reject = eeg.get("reject")
    marked = np.ravel(reject.get("rejmanual", []) if isinstance(reject, dict) else [])

    def read(epochs: np.ndarray, channels: list[int]) -> np.ndarray:
        return np.stack([frames(n * length, (n + 1) * length).T[channels] for n in epochs])

    return Epoched(
        **common,
        codes=as_text(locked["type"]),
        onsets=onsets,
        columns=_own_columns(locked, rate),
        times=np.arange(first, first + length) / rate,
        read=read,
        baselined=_baseline_removed(frames(0, length), -first),
        marked=marked > 0 if len(marked) == count else None,
    )


def _time_locking(events: Columns, count: int, length: int, first: int) -> np.ndarray:
    """Each epoch's event at time zero, or its only event, or -1."""
    epochs = events["epoch"].astype(int) - 1
    lags = np.abs(events["latency"].astype(float) - 1 - epochs * length + first)
    nearest = np.full(count, np.inf)
    np.minimum.at(nearest, epochs, lags)
    alone = np.bincount(epochs, minlength=count)[epochs] == 1
    candidates: list[list[int]] = [[] for _ in range(count)]
    for row in np.flatnonzero(alone | ((lags <= 1) & (lags <= nearest[epochs] + 1e-6))):
        candidates[epochs[row]].append(row)
    described = [as_text(v) for name, v in events.items() if name not in ("latency", "epoch")]

    def identity(rows: list[int]) -> list[tuple[str, ...]]:
        return [tuple(column[row] for column in described) for row in rows]

    def likeness_to_a_word(row: int) -> tuple[int, bool]:
        filled = sum(column[row] not in ("", "-1") for column in described)
        return filled, str(events["type"][row]).isalpha()

    chosen = []
    # Words on one sample make as many epochs, each of which holds all of those words.
    for _, group in groupby(candidates, identity):
        alike = list(group)
        for turn, rows in enumerate(alike):
            best = sorted(sorted(rows, key=likeness_to_a_word, reverse=True)[: len(alike)])
            chosen.append(best[turn % len(best)] if best else -1)
    return np.array(chosen)


def _own_columns(events: Columns, rate: float) -> Columns:
    columns = {name: column for name, column in events.items() if name not in _BOOKKEEPING}
    # Triggers are stored with a length of one sample.
    if "duration" in events and ((samples := events["duration"].astype(float)) > 1.5).any():
        columns["duration"] = samples / rate
    return columns


def _baseline_removed(epoch: np.ndarray, before_zero: int) -> bool:
    """The file does not say, but a mean of zero before the event shows it."""
    stops = [stop for stop in (before_zero, before_zero + 1) if stop > 0]
    return any(np.nanmax(np.abs(epoch[:stop].mean(0))) < 1e-3 for stop in stops)
