"""The samples that all subjects must share, and the channels that any of them has."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import xarray as xr

from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.channels import types_and_units
from clusterrsa.text import match

_SENSOR_NAMES = {"eeg": "EEG channels", "mag": "MEG magnetometers", "grad": "MEG gradiometers"}
# Seconds. Epochs that are cut alike end less than one of their own samples apart.
_SLOWEST_SAMPLE = 0.02


@dataclass(frozen=True)
class Layout:
    """Channels in the order and spelling of their first subject, mean positions, and times.

    `lacking` has the channels that a subject lacks, for the subjects who lack any. `left_out` says
    which recorded channels could not be used.
    """

    channels: tuple[str, ...]
    types: tuple[str, ...]
    units: tuple[str, ...]
    positions: np.ndarray
    times: np.ndarray
    averaged: bool
    baselined: bool
    unused_sensors: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    lacking: Mapping[str, frozenset[str]] = field(default_factory=dict)

    def notes(self) -> tuple[str, ...]:
        """Which sensors were used, where the recordings have others too, and what is left out."""
        if not self.unused_sensors:
            return self.left_out
        used = " and ".join(_SENSOR_NAMES[kind] for kind in _SENSOR_NAMES if kind in self.types)
        unused = " and ".join(_SENSOR_NAMES[kind] for kind in self.unused_sensors)
        return (
            f"The {used} were used, and not the {unused}. Choose with `sensors`.",
            *self.left_out,
        )


def shared_layout(
    subjects: Iterable[tuple[str, xr.Dataset]], settled: Sequence[str] = ()
) -> Layout:
    """The layout of the subjects' surveys or trials. Everyone who does not fit in is reported.

    `settled` channels keep their order and spelling, since stored trials have them so.
    """
    layouts = {subject: _layout(dataset) for subject, dataset in subjects}
    _check_alike(layouts)
    channels, places = _all_channels([layout.channels for layout in layouts.values()], settled)
    types, units = np.empty((2, len(channels)), object)
    positions = np.full((len(layouts), len(channels), 3), np.nan)
    lacking = {}
    for number, (subject, layout) in enumerate(layouts.items()):
        own = places[layout.channels]
        types[own], units[own] = layout.types, layout.units
        positions[number, own] = layout.positions
        if len(own) < len(channels):
            lacking[subject] = frozenset(np.delete(channels, own))
    unused = {kind for layout in layouts.values() for kind in layout.unused_sensors}
    return replace(
        next(iter(layouts.values())),
        channels=tuple(channels),
        types=tuple(types),
        units=tuple(units),
        positions=_mean_positions(positions),
        baselined=any(layout.baselined for layout in layouts.values()),
        unused_sensors=tuple(kind for kind in _SENSOR_NAMES if kind in unused),
        left_out=tuple(
            f"Subject {subject!r} {sentence}"
            for subject, layout in layouts.items()
            for sentence in layout.left_out
        ),
        lacking=lacking,
    )


def shared_epoch(surveys: Iterable[xr.Dataset], rate: float) -> tuple[float, float] | None:
    """The seconds that all subjects have, if resampling left their epochs' ends a little apart."""
    ends = np.array([survey["time"].values[[0, -1]] for survey in surveys])
    first, last = ends[:, 0].max(), ends[:, 1].min()
    apart = np.ptp(ends, axis=0).max()
    if first < last and 0.5 / rate < apart <= max(_SLOWEST_SAMPLE, 1.5 / rate):
        return float(first), float(last)
    return None


def _layout(dataset: xr.Dataset) -> Layout:
    variables = dataset.variables
    return Layout(
        tuple(variables["channel"].values.tolist()),
        *types_and_units(dataset),
        np.array(variables["channel_position"].values),
        np.array(variables["time"].values),
        "n_trials" in variables,
        bool(dataset.attrs.get("baselined")),
        tuple(dataset.attrs.get("unused_sensors", ())),
        tuple(dataset.attrs.get("left_out", ())),
    )


def _all_channels(
    montages: Sequence[tuple[str, ...]], settled: Sequence[str]
) -> tuple[np.ndarray, dict[tuple[str, ...], np.ndarray]]:
    """The channels of any montage, and where each montage's own are among them."""
    names, places = list(settled), {}
    for montage in dict.fromkeys(montages):
        own = np.array(match(montage, names))
        new = np.flatnonzero(own < 0)
        own[new] = len(names) + np.arange(len(new))
        names += [montage[place] for place in new]
        places[montage] = own
    used = np.unique(np.concatenate(list(places.values())))
    renumbered = {montage: np.searchsorted(used, own) for montage, own in places.items()}
    return np.array(names, object)[used], renumbered


def _mean_positions(positions: np.ndarray) -> np.ndarray:
    """The mean (channel, axis) over the subjects in whom a channel's position is known."""
    known = np.isfinite(positions).all(2)
    with np.errstate(invalid="ignore"):
        mean = np.nansum(positions, 0) / known.sum(0)[:, None]
    # MEG sensors that share a site must go on sharing it, although some subjects lack one of them.
    fullest = known.sum(1).argmax()
    placed = np.flatnonzero(known[fullest])
    _, firsts, sites = np.unique(
        positions[fullest, placed], axis=0, return_index=True, return_inverse=True
    )
    mean[placed] = mean[placed[firsts[sites]]]
    # Rounding hides the last bits of the mean, so that a further subject changes no fingerprint.
    return mean.round(9)


def _check_alike(layouts: Mapping[str, Layout]) -> None:
    (first, usual), *_ = layouts.items()
    problems = [
        f"subject {subject!r} {difference}"
        for subject, layout in layouts.items()
        for difference in _differences(layout, usual, f"subject {first!r}")
    ]
    if problems:
        raise InputError("\n".join(problems))


def _differences(layout: Layout, usual: Layout, other: str) -> Iterable[str]:
    if len(layout.times) != len(usual.times) or np.abs(layout.times - usual.times).max() > 1e-6:
        yield (
            f"has {_sampling(layout.times)}, but {other} has {_sampling(usual.times)}. Subjects "
            "need the same sampling: set `resample` and `epoch` under [preprocess], or resample "
            "and crop them in MNE."
        )
    if not _has_same_units(layout, usual):
        yield (
            f"has channels in {listing(sorted(set(layout.units)))}, but {other} has them in "
            f"{listing(sorted(set(usual.units)))}. Give all subjects the same sensors and units."
        )
    if layout.averaged != usual.averaged:
        yield f"and {other} differ: one has averages, the other trials. Give the same for all."


def _has_same_units(layout: Layout, usual: Layout) -> bool:
    """One subject may lack a type of sensor, as long as the two have some unit in common."""
    own, theirs = set(layout.units), set(usual.units)
    if len(own | theirs) == 1:
        return True
    places = match(layout.channels, usual.channels)
    pairs = zip(layout.units, places, strict=True)
    return bool(own & theirs) and all(at < 0 or unit == usual.units[at] for unit, at in pairs)


def _sampling(times: np.ndarray) -> str:
    rate = f" at {1 / (times[1] - times[0]):g} Hz" if len(times) > 1 else ""
    return f"{len(times)} samples{rate} from {times[0]:g} to {times[-1]:g} s"
