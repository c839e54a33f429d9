"""The channels and samples that all subjects must share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from clusterrsa.analyses.base import SignalChoice
from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.channels import types_and_units
from clusterrsa.text import fold, match

_SENSOR_NAMES = {"eeg": "EEG channels", "mag": "MEG magnetometers", "grad": "MEG gradiometers"}
# Seconds. Epochs that are cut alike end less than one of their own samples apart.
_SLOWEST_SAMPLE = 0.02


@dataclass(frozen=True)
class Layout:
    """Channels in the first subject's order and spelling, their mean positions, and times."""

    channels: tuple[str, ...]
    types: tuple[str, ...]
    units: tuple[str, ...]
    positions: np.ndarray
    times: np.ndarray
    averaged: bool
    baselined: bool
    unused_sensors: tuple[str, ...] = ()

    def notes(self) -> tuple[str, ...]:
        """Which sensors were used, where the recordings have others too."""
        if not self.unused_sensors:
            return ()
        used = " and ".join(_SENSOR_NAMES[kind] for kind in _SENSOR_NAMES if kind in self.types)
        unused = " and ".join(_SENSOR_NAMES[kind] for kind in self.unused_sensors)
        return (f"The {used} were used, and not the {unused}. Choose with `sensors`.",)


def shared_layout(
    subjects: Iterable[tuple[str, xr.Dataset]], analyses: Iterable[object] = ()
) -> Layout:
    """The layout of the subjects' surveys or trials. Everyone who differs is reported.

    Where all `analyses` name their channels, any others that some subjects lack are left out.
    """
    layouts = {subject: _layout(dataset) for subject, dataset in subjects}
    choices = [each.channels for each in analyses if isinstance(each, SignalChoice)]
    if choices and all(choices):
        usable = {fold(name) for names in choices for name in names or ()}
        usable |= set.intersection(*({*map(fold, one.channels)} for one in layouts.values()))
        layouts = {subject: _only(layout, usable) for subject, layout in layouts.items()}
    (first, usual), *_ = layouts.items()
    problems = [
        f"subject {subject!r} {difference}"
        for subject, layout in layouts.items()
        for difference in _differences(layout, usual, f"subject {first!r}")
    ]
    if problems:
        raise InputError("\n".join(problems))
    orders = {own: match(usual.channels, own) for own in {one.channels for one in layouts.values()}}
    positions = np.array([one.positions[orders[one.channels]] for one in layouts.values()])
    with np.errstate(invalid="ignore"):
        mean = np.nansum(positions, 0) / np.isfinite(positions).sum(0)
    baselined = any(layout.baselined for layout in layouts.values())
    # Rounding hides the last bits of the mean, so that a further subject changes no fingerprint.
    return replace(usual, positions=mean.round(9), baselined=baselined)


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
    )


def _only(layout: Layout, folded: set[str]) -> Layout:
    rows = [at for at, name in enumerate(layout.channels) if fold(name) in folded]
    if not rows:
        return layout
    return replace(
        layout,
        channels=tuple(layout.channels[at] for at in rows),
        types=tuple(layout.types[at] for at in rows),
        units=tuple(layout.units[at] for at in rows),
        positions=layout.positions[rows],
    )


def _channel_differences(layout: Layout, usual: Layout, other: str) -> Iterable[str]:
    own, shared = ({fold(name): name for name in one.channels} for one in (layout, usual))
    for verb, names, among, clause in (
        ("lacks", shared, own, "has"),
        ("has", own, shared, "lacks"),
    ):
        if odd := [name for key, name in names.items() if key not in among]:
            yield (
                f"{verb} the channels {listing(odd)}, which {other} {clause}. Subjects need the "
                "same channels: list these in `ignore` under [eeg], or name others as each "
                "analysis's `channels`."
            )


def _differences(layout: Layout, usual: Layout, other: str) -> Iterable[str]:
    if layout.channels != usual.channels:
        yield from _channel_differences(layout, usual, other)
    if len(layout.times) != len(usual.times) or np.abs(layout.times - usual.times).max() > 1e-6:
        yield (
            f"has {_sampling(layout.times)}, but {other} has {_sampling(usual.times)}. Subjects "
            "need the same sampling: set `resample` and `epoch` under [preprocess]."
        )
    if set(layout.units) != set(usual.units):
        yield (
            f"has channels in {listing(sorted(set(layout.units)))}, but {other} has them in "
            f"{listing(sorted(set(usual.units)))}. Give all subjects the same sensors and units."
        )
    if layout.averaged != usual.averaged:
        yield f"and {other} differ: one has averages, the other trials. Give the same for all."


def _sampling(times: np.ndarray) -> str:
    rate = f" at {1 / (times[1] - times[0]):g} Hz" if len(times) > 1 else ""
    return f"{len(times)} samples{rate} from {times[0]:g} to {times[-1]:g} s"
