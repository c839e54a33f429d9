"""The channels and samples that all subjects must share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.channels import types_and_units
from clusterrsa.text import fold, match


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


def shared_layout(subjects: Iterable[tuple[str, xr.Dataset]]) -> Layout:
    """The layout of the subjects' surveys or trials. Everyone who differs is reported."""
    layouts = {subject: _layout(dataset) for subject, dataset in subjects}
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


def _layout(dataset: xr.Dataset) -> Layout:
    variables = dataset.variables
    return Layout(
        tuple(variables["channel"].values.tolist()),
        *types_and_units(dataset),
        np.array(variables["channel_position"].values),
        np.array(variables["time"].values),
        "n_trials" in variables,
        bool(dataset.attrs.get("baselined")),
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
                "same channels: list these in `ignore` under [eeg]."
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
