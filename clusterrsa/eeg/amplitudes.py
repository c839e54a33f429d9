"""Noticing a signal that is not in the unit that its file states."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from clusterrsa.eeg import timing
from clusterrsa.eeg.formats import reading
from clusterrsa.eeg.source import Continuous, Epoched, Source
from clusterrsa.eeg.units import is_blank, microvolts_in
from clusterrsa.errors import InputError

# The standard deviation of a second of EEG on a typical channel, in µV. It is about 10.
_LEAST, _LEAST_IN_AVERAGES, _MOST = 0.05, 0.002, 3000.0
_PLACES = 4


def rescaled(source: Source, scale: float) -> Source:
    """The source with its signal multiplied."""
    assert isinstance(source, Continuous | Epoched)
    read: Callable[..., np.ndarray] = source.read
    changes: dict[str, Any] = {"read": lambda *where: read(*where) * np.float32(scale)}
    return replace(source, **changes)


def check_amplitude(source: Source, channels: list[int]) -> None:
    """Refuse EEG in a unit that is no voltage, or with an amplitude that no EEG has."""
    channels = [at for at in channels if source.channels.kinds[at] == "eeg"]
    if not channels:
        return
    unit = source.stated_unit
    if not is_blank(unit) and microvolts_in(unit) is None:
        raise InputError(
            f"{source.name} gives its signal in the unit {unit!r}, which is no known voltage. "
            "Say how many microvolts that is, with scale under [eeg]."
        )
    sizes = _amplitudes(source, channels)
    least = _LEAST_IN_AVERAGES if "n_trials" in source.columns else _LEAST
    if not sizes or (min(sizes) <= _MOST and max(sizes) >= least):
        return
    size = float(np.median(sizes))
    likely = 1000.0 ** round(np.log10(10 / size) / 3)
    stated = "no unit" if is_blank(unit) else f"the unit {unit!r}"
    raise InputError(
        f"{source.name} has {stated}, which gives its signal an amplitude of {size:.2g} µV. No "
        f"EEG has that. Export it in the right unit, or set scale = {likely:g} under [eeg]."
    )


def _amplitudes(source: Source, channels: list[int]) -> list[float]:
    """The median channel's standard deviation at a few places. Flat ones are left out."""
    sizes = []
    for piece in signal_samples(source, channels, _PLACES):
        deviations = piece[np.isfinite(piece).all(1)].std(1, dtype=float)
        if (deviations > 0).any():
            sizes.append(float(np.median(deviations[deviations > 0])))
    return sizes


def signal_samples(source: Source, channels: list[int], count: int) -> list[np.ndarray]:
    """Up to `count` epochs or seconds from all over the file, each as (channel, time)."""
    with reading(source.name):
        if isinstance(source, Epoched):
            return list(source.read(_spread(len(source.codes), count), channels))
        assert isinstance(source, Continuous)
        step = max(2, round(source.rate))
        seconds = [
            stretch[start : start + step]
            for stretch in timing.stretches(source)
            for start in range(0, len(stretch), step)
        ]
        chosen = [seconds[at] for at in _spread(len(seconds), count)]
        return [source.read(second.start, second.stop, channels).T for second in chosen]


def _spread(total: int, count: int) -> np.ndarray:
    return np.unique(np.linspace(0, total - 1, min(total, count)).astype(int))
