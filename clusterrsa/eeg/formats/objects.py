"""MNE's objects as sources."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from clusterrsa.eeg.columns import as_text, from_frame, take
from clusterrsa.eeg.formats.fif_tags import unescape
from clusterrsa.eeg.markers import gaps_and_bad_spans
from clusterrsa.eeg.source import Channels, Continuous, Epoched, compact, in_metres, microvolts
from clusterrsa.errors import InputError
from clusterrsa.text import tidy

if TYPE_CHECKING:
    import mne


def from_raw(raw: mne.io.BaseRaw, name: str) -> Continuous:
    if raw.info["projs"]:
        raw.apply_proj(verbose="error")
    # Each piece of a compressed file would be unpacked from the file's start.
    compressed, notes = name.endswith(".gz"), raw.annotations
    codes, onsets = as_text(notes.description, _restored), notes.onset - raw.first_time
    spans = np.column_stack([onsets, onsets + notes.duration])
    gap, bad = gaps_and_bad_spans(codes)
    columns = from_frame(pd.DataFrame(map(dict, notes.extras)))
    # Triggers are stored with a length of one sample.
    if (notes.duration[~gap & ~bad] > 1.5 / raw.info["sfreq"]).any():
        columns["duration"] = notes.duration

    def read(start: int, stop: int, channels: list[int]) -> np.ndarray:
        if compressed:
            raw.load_data(verbose="error")
        return microvolts(raw.get_data(channels, start, stop, verbose="error").T)

    return Continuous(
        name=name,
        channels=channels_of(raw.info),
        rate=raw.info["sfreq"],
        codes=codes[~gap & ~bad],
        onsets=onsets[~gap & ~bad],
        columns=take(columns, ~gap & ~bad),
        held=8 * int(raw.n_times) * len(raw.ch_names) * compressed,
        length=int(raw.n_times),
        read=read,
        gaps=spans[gap],
        bad_spans=spans[bad],
        pulses=lambda: _pulses(raw),
    )


def _pulses(raw: mne.io.BaseRaw) -> tuple[np.ndarray, np.ndarray]:
    import mne

    events = np.empty((0, 3), int)
    if "stim" in raw.get_channel_types():
        # BioSemi keeps the amplifier's state in the bits above the sixteenth.
        events = mne.find_events(raw, shortest_event=1, mask=0xFFFF, verbose="error")
    return (events[:, 0] - raw.first_samp) / raw.info["sfreq"], as_text(events[:, 2])


def from_epochs(epochs: mne.BaseEpochs, name: str) -> Epoched:
    if not epochs.preload and epochs.filename is None:
        # Until they are cut from the recording, it is not known which epochs survive.
        epochs = epochs.copy().drop_bad(verbose="error")
    labels = {code: label for label, code in epochs.event_id.items()}
    table = epochs.metadata
    loaded = epochs.get_data(copy=False, verbose="error") if epochs.preload else None
    # Events keep counting the recording's samples after the epochs are resampled.
    rate = float(np.ravel(getattr(epochs, "_raw_sfreq", None) or epochs.info["sfreq"])[0])

    def read(rows: np.ndarray, channels: list[int]) -> np.ndarray:
        if loaded is not None:
            return microvolts(loaded[compact(rows)][:, compact(channels)])
        return microvolts(epochs.get_data(channels, item=rows, verbose="error"))

    return Epoched(
        name=name,
        channels=channels_of(epochs.info),
        rate=epochs.info["sfreq"],
        codes=as_text(map(labels.get, epochs.events[:, 2].tolist()), _restored),
        onsets=known_onsets(epochs.events[:, 0], epochs.selection, rate),
        columns={} if table is None else from_frame(table),
        times=epochs.times,
        read=read,
        baselined=epochs.baseline is not None,
        numbers=np.asarray(epochs.selection),
        original_count=len(epochs.drop_log),
    )


def from_evokeds(evokeds: Sequence[mne.Evoked], name: str) -> Epoched:
    averages = [evoked for evoked in evokeds if evoked.kind == "average"]
    if not averages:
        raise InputError(f"{name} holds no averages.")
    first = averages[0]
    for other in averages:
        if other.ch_names != first.ch_names or not np.array_equal(other.times, first.times):
            raise InputError(
                f"{name}: the averages {first.comment!r} and {other.comment!r} differ in their "
                "channels or times. Make them alike."
            )
    bad = tuple(dict.fromkeys(name for evoked in averages for name in evoked.info["bads"]))
    return Epoched(
        name=name,
        channels=replace(channels_of(first.info), bad=bad),
        rate=first.info["sfreq"],
        codes=as_text((evoked.comment for evoked in averages), _restored),
        onsets=np.full(len(averages), np.nan),
        columns={"n_trials": np.array([evoked.nave for evoked in averages])},
        # The file has the first time in single precision, which would miss a window's ends.
        times=np.arange(first.first, first.first + len(first.times)) / first.info["sfreq"],
        read=lambda rows, channels: microvolts(
            np.stack([averages[row].data[channels] for row in rows])
        ),
        baselined=any(evoked.baseline is not None for evoked in averages),
        held=len(averages) * first.data.nbytes,
    )


def channels_of(info: mne.Info) -> Channels:
    positions = in_metres(np.array([channel["loc"][:3] for channel in info["chs"]], float))
    return Channels(list(info.ch_names), info.get_channel_types(), positions, tuple(info["bads"]))


def known_onsets(samples: np.ndarray, selection: np.ndarray, rate: float) -> np.ndarray:
    """Seconds, or NaN if events merely count the epochs, even after dropping or joining some."""
    counting = (
        len(samples) < 2
        or not np.ptp(samples - selection)
        or np.median(np.diff(np.sort(samples))) <= 2
    )
    return np.full(len(samples), np.nan) if counting else samples / rate


def _restored(label: str) -> str:
    return tidy(unescape(label))
