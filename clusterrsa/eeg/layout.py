"""Which channels are features, and the one matrix that interpolates and re-references them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from clusterrsa.eeg.bad_channels import find_bad_channels
from clusterrsa.eeg.channel_types import named_like_eeg, named_like_eog
from clusterrsa.eeg.interpolation import interpolation, restorable
from clusterrsa.eeg.settings import SENSORS, EegSettings, PreprocessSettings
from clusterrsa.eeg.source import Source
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.settings import parse
from clusterrsa.text import fold, match


@dataclass(frozen=True)
class Layout:
    """The features `names` are `mix` times the channels `scalp`, or those as they are.

    `left_out` says which channels cannot be features, in sentences that lack the subject's name.
    """

    names: list[str]
    kinds: list[str]
    positions: np.ndarray
    scalp: list[str]
    eyes: list[str]
    interpolated: list[str]
    mix: np.ndarray | None
    left_out: tuple[str, ...] = ()

    @property
    def inputs(self) -> list[str]:
        return self.scalp + self.eyes

    def picks(self, source: Source) -> list[int]:
        return match(self.inputs, source.channels.names)


def plan_layout(
    sources: Sequence[Source], eeg: EegSettings, steps: PreprocessSettings, bad: Sequence[str] = ()
) -> Layout:
    """Sort a subject's channels. One that is bad in any run is interpolated in all of them.

    One that cannot be interpolated, or that some run lacks, is left out for this subject.
    """
    first = sources[0]
    features, eyes = _sorted(first, eeg)
    features, partial = _in_all_runs(features, sources, eeg)
    marked = _bad_channels(sources, features, steps, bad)
    # The online reference was zero by definition, so files leave it out.
    restored = []
    if steps.online_reference and match([steps.online_reference], first.channels.names) == [-1]:
        restored = [steps.online_reference]
    kinds = features | {name: "eeg" for name in restored if match([name], eeg.ignore) == [-1]}
    lost = _beyond_repair(first, kinds, [name for name in features if fold(name) in marked])
    features = {name: kind for name, kind in features.items() if name not in lost}
    kinds = {name: kind for name, kind in kinds.items() if name not in lost}
    if not features:
        raise InputError(f"{first.name}: every channel is marked as bad. Exclude the subject.")
    names = list(kinds)
    reference = _reference(first, kinds, steps, restored)
    outside = [name for name in reference if name not in names + restored]
    spoiled = [name for name in outside if fold(name) in marked]
    if spoiled:
        raise InputError(f"{first.name}: the reference {listing(spoiled)} is bad. Choose another.")
    scalp = [name for name in features if fold(name) not in marked] + outside
    interpolated = [name for name in features if fold(name) in marked]
    eyes = _usable_eyes(first, eyes, marked) if steps.ica or steps.reject_eog else []
    for source in sources[1:]:
        _require(source, first, eyes + outside)
    reasons = {"which some runs lack": partial, "bad and impossible to interpolate": lost}
    notes = tuple(f"goes without {listing(own)}, {why}." for why, own in reasons.items() if own)
    positions = _positions(first, names)
    layout = Layout(names, list(kinds.values()), positions, scalp, eyes, interpolated, None, notes)
    if not interpolated and not reference:
        return layout
    return replace(layout, mix=_mix(layout, first, reference))


def settings_for_object(source: Source, sensors: str | None, **others: Any) -> EegSettings:
    """The settings for an object from Python. With no choice, one that has no EEG gives its MEG."""
    kinds = set(source.channels.kinds)
    usual = "meg" if "eeg" not in kinds and kinds & {*SENSORS["meg"]} else "eeg"
    return parse(EegSettings, {"files": Path(), "sensors": sensors or usual, **others})


def unused_sensors(source: Source, layout: Layout) -> list[str]:
    """The types of sensor that the file has, and that are no features."""
    channels = zip(source.channels.names, source.channels.kinds, strict=True)
    there = {kind for name, kind in channels if named_like_eeg(name)}
    return [kind for kind in SENSORS["all"] if kind in there - {*layout.kinds}]


def _in_all_runs(
    features: dict[str, str], sources: Sequence[Source], eeg: EegSettings
) -> tuple[dict[str, str], list[str]]:
    """Those of the first run's features that every run has, and the names of all the others."""
    shared = dict(features)
    partial: dict[str, str] = {}
    for source in sources[1:]:
        own = {fold(name): name for name in _sorted(source, eeg)[0]}
        partial |= own
        shared = {name: kind for name, kind in shared.items() if fold(name) in own}
        # So unlike a run is more likely someone else's, or one with other names.
        if 2 * len(shared) <= len(features):
            differing = sorted(own.keys() ^ {*map(fold, features)})
            raise _unlike_runs(source, sources[0], differing)
    partial |= {fold(name): name for name in features}
    kept = {*map(fold, shared)}
    return shared, [name for key, name in partial.items() if key not in kept]


def _positions(source: Source, names: list[str]) -> np.ndarray:
    stored = np.vstack([source.channels.positions, np.full(3, np.nan)])
    return stored[match(names, source.channels.names)]


def _beyond_repair(source: Source, kinds: dict[str, str], bad: list[str]) -> list[str]:
    names = list(kinds)
    able = restorable(source, names, list(kinds.values()), _positions(source, names), bad)
    return [name for name in bad if name not in able]


def _bad_channels(
    sources: Sequence[Source],
    features: dict[str, str],
    steps: PreprocessSettings,
    named: Sequence[str],
) -> set[str]:
    """The folded names of those that a file marks, the study names, or are found to be bad."""
    marked = {fold(name) for source in sources for name in source.channels.bad}
    marked |= {fold(name) for name in _named(sources[0], named, "preprocess.bad_channels")}
    if not steps.find_bad_channels:
        return marked
    # A recorded reference is flat by right.
    spared = marked | {fold(steps.online_reference or "")}
    others = {name: kind for name, kind in features.items() if fold(name) not in spared}
    return marked | {*map(fold, find_bad_channels(sources, list(others), list(others.values())))}


def _reference(
    source: Source, kinds: dict[str, str], steps: PreprocessSettings, restored: list[str]
) -> list[str]:
    """The channels whose mean is subtracted from the EEG."""
    electrodes = [name for name, kind in kinds.items() if kind == "eeg"]
    if steps.reference and not electrodes:
        raise InputError(
            "preprocess.reference applies to EEG, and eeg.sensors has none; remove it."
        )
    if [fold(name) for name in steps.reference] == ["average"]:
        return electrodes
    return _named(source, steps.reference, "preprocess.reference", restored)


def _mix(layout: Layout, source: Source, reference: list[str]) -> np.ndarray:
    """The matrix (feature, scalp channel) that interpolates, and then re-references."""
    count = len(layout.names)
    rows = list(dict.fromkeys(layout.names + reference))
    mix = np.equal.outer(rows, layout.scalp).astype(float)
    if layout.interpolated:
        channels = layout.names, layout.kinds, layout.positions
        mix[:count] = interpolation(source, *channels, layout.interpolated) @ mix[:count]
    if reference:
        electrodes = np.flatnonzero(np.equal(layout.kinds, "eeg"))
        mix[electrodes] -= mix[match(reference, rows)].mean(0)
    return mix[:count].astype(np.float32)


def _usable_eyes(source: Source, eyes: list[str], bad: set[str]) -> list[str]:
    usable = [name for name in eyes if fold(name) not in bad]
    if not usable:
        raise InputError(
            f"{source.name} has no usable eye channel, which ica and reject_eog need. Name one "
            f"with eeg.eog; the channels are {listing(source.channels.names, 40)}."
        )
    return usable


def _sorted(source: Source, eeg: EegSettings) -> tuple[dict[str, str], list[str]]:
    """The features with their types, and the eye channels."""
    channels = source.channels
    named_eyes = _named(source, eeg.eog, "eeg.eog")
    ignored = {fold(name) for name in eeg.ignore}
    features, eyes = [], []
    for name, kind in zip(channels.names, channels.kinds, strict=True):
        if fold(name) in ignored:
            continue
        if name in named_eyes or kind == "eog" or named_like_eog(name):
            eyes.append(name)
        elif kind in SENSORS[eeg.sensors] and named_like_eeg(name):
            features.append((name, kind))
    if not features:
        raise _no_features(source, eeg.sensors)
    if len({fold(name) for name, _ in features}) < len(features):
        raise InputError(f"{source.name}: two channels have the same name. Rename one.")
    return dict(features), eyes


def _no_features(source: Source, sensors: str) -> InputError:
    wanted = "EEG or MEG" if sensors == "all" else sensors.upper()
    others = [kind for kind in SENSORS["all"] if kind in source.channels.kinds]
    if others and not {*others} & {*SENSORS[sensors]}:
        choice = "meg" if len(others) > 1 and sensors == "eeg" else others[-1]
        return InputError(
            f"{source.name} has no {wanted} channel, but sensors of the types {listing(others)}. "
            f'Choose them with sensors = "{choice}" under [eeg].'
        )
    return InputError(
        f"{source.name} has no {wanted} channel, only {listing(source.channels.names)}. Check the "
        "channels' types, and eeg.eog and eeg.ignore."
    )


def _named(source: Source, wanted: Sequence[str], key: str, more: Sequence[str] = ()) -> list[str]:
    there = [*source.channels.names, *more]
    found = match(wanted, there) if wanted else []
    for name, at in zip(wanted, found, strict=True):
        if at < 0:
            raise InputError(
                f"{key}: {source.name} has no channel {name!r}. {suggestion(name, there)}"
            )
    return [there[at] for at in dict.fromkeys(found)]


def _require(source: Source, first: Source, names: list[str]) -> None:
    """A later run must have the eye and reference channels of the first."""
    if absent := sorted({*map(fold, names)} - {*map(fold, source.channels.names)}):
        raise _unlike_runs(source, first, absent)


def _unlike_runs(source: Source, first: Source, differing: list[str]) -> InputError:
    return InputError(
        f"{source.name} and {first.name} differ in the channels {listing(differing)}. Give them "
        "the same names, or leave these out with eeg.ignore."
    )
