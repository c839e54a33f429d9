"""MNE's objects as sources."""

from __future__ import annotations

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clusterrsa.eeg.breaks import signal_marks
from clusterrsa.eeg.columns import Columns, as_text, from_frame
from clusterrsa.eeg.source import Channels, Continuous, Epoched, compact, in_metres, scaled
from clusterrsa.eeg.units import from_si
from clusterrsa.errors import InputError
from clusterrsa.text import tidy

if TYPE_CHECKING:
    import mne


def from_raw(raw: mne.io.BaseRaw, name: str) -> Continuous:
    """A continuous recording, with its projectors applied. `raw` keeps its own signal."""
    from mne.io.constants import FIFF

    raw = _projected(raw)
    channels, rate, notes = channels_of(raw.info), raw.info["sfreq"], raw.annotations
    scales = from_si(channels.kinds)
    # Each piece of a compressed file would be unpacked from the file's start.
    compressed = name.endswith(".gz")

    def stored(picks: list[int], start: int = 0, stop: int | None = None) -> np.ndarray:
        if compressed:
            raw.load_data(verbose="error")
        return raw.get_data(picks, start, stop, verbose="error")

    def read(start: int, stop: int, picks: list[int]) -> np.ndarray:
        return scaled(stored(picks, start, stop).T, scales[picks])

    def read_line(channel: int) -> tuple[np.ndarray, float]:
        (values,) = stored([channel])
        in_volts = raw.info["chs"][channel]["unit"] == FIFF.FIFF_UNIT_V
        if in_volts and np.abs(values).max() < 0.5:  # The codes were stored as microvolts.
            values *= 1e6
        return values, rate

    codes = as_text(notes.description, _restored)
    extras = from_frame(pd.DataFrame(map(dict, notes.extras)))
    return Continuous(
        name=name,
        channels=channels,
        rate=rate,
        held=8 * int(raw.n_times) * len(raw.ch_names) * compressed,
        length=int(raw.n_times),
        read=read,
        read_line=read_line,
        **marker_fields(codes, notes.onset - raw.first_time, notes.duration, rate, extras),
    )


def marker_fields(
    codes: np.ndarray, onsets: np.ndarray, durations: np.ndarray, rate: float, columns: Columns
) -> dict[str, Any]:
    """The fields of a `Continuous` that follow from its markers. Times are seconds."""
    return {
        "codes": codes,
        "onsets": onsets,
        "columns": columns | {"duration": durations},
        "marks": signal_marks(codes, onsets, durations, rate),
    }


def from_epochs(epochs: mne.BaseEpochs, name: str) -> Epoched:
    if not epochs.preload and epochs.filename is None:
        # Until they are cut from the recording, it is not known which epochs survive.
        epochs = epochs.copy().drop_bad(verbose="error")
    epochs = _projected(epochs)
    channels = channels_of(epochs.info)
    scales = from_si(channels.kinds)[:, None]
    labels = {code: label for label, code in epochs.event_id.items()}
    loaded = epochs.get_data(copy=False, verbose="error") if epochs.preload else None

    def read(rows: np.ndarray, picks: list[int]) -> np.ndarray:
        if loaded is None:
            return scaled(epochs.get_data(picks, item=rows, verbose="error"), scales[picks])
        return scaled(loaded[compact(rows)][:, compact(picks)], scales[picks])

    return Epoched(
        name=name,
        channels=channels,
        rate=epochs.info["sfreq"],
        codes=as_text(map(labels.get, epochs.events[:, 2].tolist()), _restored),
        onsets=_onsets(epochs),
        columns={} if epochs.metadata is None else from_frame(epochs.metadata),
        times=epochs.times,
        read=read,
        baselined=epochs.baseline is not None,
        numbers=np.asarray(epochs.selection),
        original_count=len(epochs.drop_log),
    )


def from_evokeds(evokeds: Sequence[mne.Evoked], name: str) -> Epoched:
    averages = [_projected(evoked) for evoked in evokeds if evoked.kind == "average"]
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
    channels = replace(channels_of(first.info), bad=bad)
    scales = from_si(channels.kinds)[:, None]

    def read(rows: np.ndarray, picks: list[int]) -> np.ndarray:
        return scaled(np.stack([averages[row].data[picks] for row in rows]), scales[picks])

    return Epoched(
        name=name,
        channels=channels,
        rate=first.info["sfreq"],
        codes=as_text((evoked.comment for evoked in averages), _restored),
        onsets=np.full(len(averages), np.nan),
        columns={"n_trials": np.array([evoked.nave for evoked in averages])},
        # The file has the first time in single precision, which would miss a window's ends.
        times=np.arange(first.first, first.first + len(first.times)) / first.info["sfreq"],
        read=read,
        baselined=any(evoked.baseline is not None for evoked in averages),
        held=len(averages) * first.data.nbytes,
    )


def channels_of(info: mne.Info) -> Channels:
    """The channels, with MEG sensors moved from the device's frame to the head's."""
    from mne.transforms import apply_trans

    kinds = info.get_channel_types()
    positions = np.array([channel["loc"][:3] for channel in info["chs"]], float)
    positions[~positions.any(1)] = np.nan
    is_meg = np.isin(kinds, ["mag", "grad", "ref_meg"])
    positions[~is_meg] = in_metres(positions[~is_meg])
    if info["dev_head_t"] is not None:
        positions[is_meg] = apply_trans(info["dev_head_t"], positions[is_meg])
    described = info if is_meg.any() else None
    return Channels(list(info.ch_names), kinds, positions, tuple(info["bads"]), described)


def _projected(signal: Any) -> Any:
    """MNE's object or, if it has projectors that are not applied yet, a copy in which they are."""
    if signal.info["projs"] and not signal.proj:
        return signal.copy().apply_proj(verbose="error")
    return signal


def unescape(text: str) -> str:
    """FIF holds Latin-1, and MNE saves any other letter as its number."""
    return re.sub(r"&#(\d+)[;.]", lambda number: chr(int(number[1])), text)


def _onsets(epochs: mne.BaseEpochs) -> np.ndarray:
    """Seconds, or NaN if events merely count the epochs, even after dropping or joining some."""
    samples = epochs.events[:, 0]
    counting = (
        len(samples) < 2
        or not np.ptp(samples - epochs.selection)
        or np.median(np.diff(np.sort(samples))) <= 2
    )
    if counting:
        return np.full(len(samples), np.nan)
    return samples / _event_rate(epochs)


def _event_rate(epochs: mne.BaseEpochs) -> float:
    """The rate of the samples that events count, which resampling the epochs does not change.

    MNE tells it only by where an epoch finds an annotation that starts at time zero.
    """
    import mne

    probe = copy(epochs)
    probe.events = epochs.events[[np.abs(epochs.events[:, 0]).argmax()]]
    probe.set_annotations(mne.Annotations(0, 1e12, "all"), verbose="error")
    ((annotation,),) = probe.get_annotations_per_epoch()
    return round(float(probe.events[0, 0] / -np.ravel(annotation[0])[0]), 6)


def _restored(label: str) -> str:
    return tidy(unescape(label))
