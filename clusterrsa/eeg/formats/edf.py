"""EDF, and BioSemi's BDF. A file with pauses (EDF+D) keeps its true clock."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from statistics import mode
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from clusterrsa.eeg.channel_types import kind_named, named_like_eeg
from clusterrsa.eeg.columns import as_text
from clusterrsa.eeg.formats.edf_records import Annotation, Records, Signal
from clusterrsa.eeg.formats.objects import channels_of, marker_fields
from clusterrsa.eeg.source import Continuous
from clusterrsa.eeg.trigger_line import TRIGGER_NAME
from clusterrsa.eeg.units import is_blank, microvolts_in
from clusterrsa.text import fold

if TYPE_CHECKING:
    import mne

Reader = Callable[[int, int, list[int]], np.ndarray]

# MNE knows these spellings, and leaves the numbers of any other unit as they are.
_SCALED_BY_MNE = {"uV": 1e-6, "µV": 1e-6, "\x83\xcaV": 1e-6, "mV": 1e-3}
# BioSemi raises this bit of the status channel when saving starts, and after each pause.
_NEW_EPOCH = 1 << 16
# EEG in microvolts never has so small a range, and EEG in volts always has.
_RANGE_IN_VOLTS = 0.005
# Hertz. Body position, a battery's charge and the like are sampled more slowly, and no EEG is.
_SLOWEST_EEG = 30


class _Stretch(NamedTuple):
    """Samples that follow each other: where they are on the clock, and where in the file."""

    start: int
    stop: int
    stored: int


def open_edf(path: Path) -> Continuous:
    import mne

    records = Records.of(path)
    signals = [signal for signal in records.signals if not signal.holds_annotations]
    options = {"infer_types": True, "exclude_after_unique": True, "stim_channel": None}
    open_raw = partial(mne.io.read_raw, path, encoding="latin1", verbose="error", **options)
    raw = open_raw()
    channels = channels_of(raw.info)
    kinds = _without_slow_signals(_kinds(signals, channels.kinds), signals, records.seconds)
    typed = [at for at, kind in enumerate(kinds) if kind == "eeg"]
    eeg = [at for at in typed if named_like_eeg(raw.ch_names[at])] or list(range(len(signals)))
    count = mode(signals[at].samples for at in eeg)
    rate = count / records.seconds

    if len({signal.samples for signal in signals}) == 1:
        read_stored: Reader = partial(_read_part, raw)
    else:
        read_stored = _at_one_rate(open_raw, raw.ch_names, signals, count)
    scales = _to_microvolts(signals, eeg, read_stored, min(count * records.count, round(rate)))
    starts, annotations = records.annotations()
    stretches = _stretches(starts, records.seconds, count)

    def read(start: int, stop: int, picks: list[int]) -> np.ndarray:
        found = np.zeros((stop - start, len(picks)), np.float32)
        for stretch in stretches:
            first, last = max(start, stretch.start), min(stop, stretch.stop)
            if first < last:
                shift = stretch.stored - stretch.start
                stored = read_stored(first + shift, last + shift, picks)
                found[first - start : last - start] = stored.T * scales[picks]
        return found

    @cache
    def read_line(channel: int) -> tuple[np.ndarray, float]:
        signal = signals[channel]
        return _line(records, signal, starts), signal.samples / records.seconds

    markers = marker_fields(*_as_columns(annotations), rate, {})
    gaps = [_pauses(stretches) / rate]
    for at, name in enumerate(raw.ch_names):
        if records.sample_bytes == 3 and fold(name) == "status":
            gaps.append(_restarts(*read_line(at)))
    return Continuous(
        name=str(path),
        channels=replace(channels, kinds=kinds),
        rate=rate,
        stated_unit=mode(signals[at].unit for at in eeg),
        length=stretches[-1].stop,
        read=read,
        read_line=read_line,
        other_gaps=np.vstack(gaps),
        **markers,
    )


def _kinds(signals: list[Signal], inferred: list[str]) -> list[str]:
    """Each signal's type, from the start of its label, its transducer and its unit."""
    has_voltages = any(microvolts_in(signal.unit) for signal in signals)
    kinds = []
    for signal, kind in zip(signals, inferred, strict=True):
        hints = [*signal.label.split()[:1], *re.findall(r"\w+", signal.transducer)]
        named = [found for found in map(kind_named, hints) if found]
        if TRIGGER_NAME.fullmatch(signal.label):
            kind = "stim"
        elif kind == "eeg" and named and "eeg" not in named:
            kind = "eog" if named[0] == "eog" else "misc"
        elif kind == "eeg" and has_voltages and not is_blank(signal.unit):
            kind = "eeg" if microvolts_in(signal.unit) else "misc"
        kinds.append(kind)
    return kinds


def _without_slow_signals(kinds: list[str], signals: list[Signal], seconds: float) -> list[str]:
    rates = np.array([signal.samples / seconds for signal in signals])
    is_eeg = np.equal(kinds, "eeg")
    if not (rates[is_eeg] >= _SLOWEST_EEG).any():
        return kinds
    return list(map(str, np.where(is_eeg & (rates < _SLOWEST_EEG), "misc", kinds)))


def _read_part(raw: "mne.io.BaseRaw", start: int, stop: int, picks: list[int]) -> np.ndarray:
    return raw.get_data(picks, start, stop, verbose="error")


def _at_one_rate(
    open_raw: Callable[..., "mne.io.BaseRaw"], names: list[str], signals: list[Signal], count: int
) -> Reader:
    """A reader of (channel, time) for a file of several rates, parts of which MNE misreads."""
    usual = [at for at, signal in enumerate(signals) if signal.samples == count]
    raw = open_raw(include=[names[at] for at in usual])

    @cache
    def resampled(channel: int) -> np.ndarray:
        from scipy.signal import resample_poly

        (values,) = open_raw(include=[names[channel]]).get_data(verbose="error")
        return resample_poly(values, count, signals[channel].samples, padtype="line")

    def read(start: int, stop: int, picks: list[int]) -> np.ndarray:
        direct = [usual.index(at) for at in picks if at in usual]
        rows = iter(_read_part(raw, start, stop, direct) if direct else ())
        return np.array([next(rows) if at in usual else resampled(at)[start:stop] for at in picks])

    return read


def _to_microvolts(signals: list[Signal], eeg: list[int], read: Reader, length: int) -> np.ndarray:
    """What turns MNE's values into microvolts. With no unit, the first second's size decides."""
    unstated = 1.0
    blank = [at for at in eeg if is_blank(signals[at].unit)]
    if blank and 0 < np.median(np.ptp(read(0, length, blank), axis=1)) < _RANGE_IN_VOLTS:
        unstated = 1e6
    # A channel with no unit has that of the EEG channels with the same range.
    by_gain = {signals[at].gain: microvolts_in(signals[at].unit) for at in eeg if at not in blank}
    sizes = np.array([microvolts_in(s.unit) or by_gain.get(s.gain) or unstated for s in signals])
    return sizes / [_SCALED_BY_MNE.get(signal.unit, 1.0) for signal in signals]


def _stretches(starts: np.ndarray, seconds: float, count: int) -> list[_Stretch]:
    """The runs of records between pauses, for a signal with `count` samples in each record."""
    pauses = np.diff(starts) - seconds > max(seconds / count / 2, 1e-4)
    edges = [0, *(np.flatnonzero(pauses) + 1).tolist(), len(starts)]
    found = []
    for first, last in pairwise(edges):
        start = round(starts[first] / seconds * count)
        found.append(_Stretch(start, start + (last - first) * count, first * count))
    return found


def _pauses(stretches: list[_Stretch]) -> np.ndarray:
    pauses = [(earlier.stop, later.start) for earlier, later in pairwise(stretches)]
    return np.reshape(pauses, (-1, 2))


def _line(records: Records, signal: Signal, starts: np.ndarray) -> np.ndarray:
    """A trigger channel's codes on the true clock. During a pause the last one stays."""
    stored = records.integers(signal).ravel()
    values = stored * signal.gain + signal.offset
    whole = np.rint(values)
    if np.abs(values - whole).max() <= abs(signal.gain) * 0.51 + 1e-3:
        values = whole
    elif records.sample_bytes == 3:
        values = stored.astype(float)  # BioSemi's header may scale the status like a voltage.
    parts = []
    stretches = _stretches(starts, records.seconds, signal.samples)
    for stretch, following in zip(stretches, [*stretches[1:], None], strict=True):
        part = values[stretch.stored : stretch.stored + stretch.stop - stretch.start]
        pause = max(0, following.start - stretch.stop) if following else 0
        parts.append(np.pad(part, (0, pause), mode="edge"))
    return np.concatenate(parts)


def _restarts(status: np.ndarray, rate: float) -> np.ndarray:
    """Where BioSemi's recorder went on after a pause, as spans of no length."""
    is_new = (status.astype(np.int64) & _NEW_EPOCH) > 0
    seconds = (np.flatnonzero(is_new[1:] & ~is_new[:-1]) + 1) / rate
    return np.column_stack([seconds, seconds])


def _as_columns(annotations: list[Annotation]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Codes, onsets and durations. MNE writes one annotation for each channel, as text@@name."""
    found, seen = [], set()
    for each in annotations:
        plain = each._replace(text=each.text.split("@@")[0])
        if plain == each or plain not in seen:
            found.append(plain)
        seen.add(plain)
    onsets = np.array([each.onset for each in found])
    durations = np.array([each.duration for each in found])
    return as_text(each.text for each in found), onsets, durations
