"""Which channels are features, and the one matrix that interpolates and re-references them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clusterrsa.eeg.settings import EegSettings, PreprocessSettings
from clusterrsa.eeg.source import Source
from clusterrsa.eeg.units import named_like_eeg, named_like_eog, unit_of
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.labelled.channels import known_positions
from clusterrsa.text import fold, match


@dataclass(frozen=True)
class Layout:
    """The features `names` are `mix` times the channels `scalp`, or those as they are."""

    names: list[str]
    kinds: list[str]
    positions: np.ndarray
    scalp: list[str]
    eyes: list[str]
    interpolated: list[str]
    mix: np.ndarray | None

    @property
    def units(self) -> list[str]:
        return [unit_of(kind) for kind in self.kinds]

    @property
    def inputs(self) -> list[str]:
        return self.scalp + self.eyes

    def picks(self, source: Source) -> list[int]:
        return match(self.inputs, source.channels.names)


def plan_layout(
    sources: Sequence[Source], eeg: EegSettings, steps: PreprocessSettings, bad: Sequence[str] = ()
) -> Layout:
    """Sort a subject's channels. One that is bad in any run is interpolated in all of them."""
    first = sources[0]
    marked = {fold(name) for source in sources for name in source.channels.bad}
    marked |= {fold(name) for name in _named(first, bad, "preprocess.bad_channels")}
    features, eyes = _sorted(first, eeg)
    # The online reference was zero by definition, so files leave it out.
    online = [steps.online_reference] if steps.online_reference else []
    restored = [name for name in online if match([name], first.channels.names) == [-1]]
    names = features + [name for name in restored if match([name], eeg.ignore) == [-1]]
    reference = names
    if [fold(name) for name in steps.reference] != ["average"]:
        reference = _named(first, steps.reference, "preprocess.reference", restored)
    outside = [name for name in reference if name not in names + restored]
    if spoiled := [name for name in outside if fold(name) in marked]:
        raise InputError(f"{first.name}: the reference {listing(spoiled)} is bad. Choose another.")
    scalp = [name for name in features if fold(name) not in marked] + outside
    interpolated = [name for name in features if fold(name) in marked]
    eyes = _usable_eyes(first, eyes, marked) if steps.ica or steps.reject_eog else []
    for source in sources[1:]:
        _check_same(source, first, features, eyes + outside, eeg)
    stored = np.vstack([first.channels.positions, np.full(3, np.nan)])
    positions, mix = stored[match(names, first.channels.names)], None
    if interpolated or reference:
        rows = list(dict.fromkeys(names + outside + restored))
        mix = np.equal.outer(rows, scalp).astype(float)
        if interpolated:
            spline = _interpolation(names, positions, interpolated, first.name)
            mix[: len(names)] = spline @ mix[: len(names)]
        if reference:
            mix -= mix[match(reference, rows)].mean(0)
        mix = mix[: len(names)].astype(np.float32)
    return Layout(names, ["eeg"] * len(names), positions, scalp, eyes, interpolated, mix)


def _usable_eyes(source: Source, eyes: list[str], bad: set[str]) -> list[str]:
    if usable := [name for name in eyes if fold(name) not in bad]:
        return usable
    raise InputError(
        f"{source.name} has no usable eye channel, which ica and reject_eog need. Name one with "
        f"eeg.eog; the channels are {listing(source.channels.names, 40)}."
    )


def _sorted(source: Source, eeg: EegSettings) -> tuple[list[str], list[str]]:
    """The EEG channels and the eye channels."""
    channels = source.channels
    named_eyes = _named(source, eeg.eog, "eeg.eog")
    ignored = {fold(name) for name in eeg.ignore}
    features, eyes = [], []
    for name, kind in zip(channels.names, channels.kinds, strict=True):
        if fold(name) in ignored:
            continue
        if name in named_eyes or kind == "eog" or named_like_eog(name):
            eyes.append(name)
        elif kind == "eeg" and named_like_eeg(name):
            features.append(name)
    if not features:
        raise InputError(
            f"{source.name} has no EEG channel, only {listing(channels.names)}. Check the "
            "channels' types, and eeg.eog and eeg.ignore."
        )
    if len({fold(name) for name in features}) < len(features):
        raise InputError(f"{source.name}: two channels have the same name. Rename one.")
    return features, eyes


def _named(source: Source, wanted: Sequence[str], key: str, more: Sequence[str] = ()) -> list[str]:
    there = [*source.channels.names, *more]
    found = match(wanted, there) if wanted else []
    for name, at in zip(wanted, found, strict=True):
        if at < 0:
            raise InputError(
                f"{key}: {source.name} has no channel {name!r}. {suggestion(name, there)}"
            )
    return [there[at] for at in dict.fromkeys(found)]


def _check_same(
    source: Source, first: Source, features: list[str], others: list[str], eeg: EegSettings
) -> None:
    differing = {*map(fold, features)} ^ {*map(fold, _sorted(source, eeg)[0])}
    differing |= {*map(fold, others)} - {*map(fold, source.channels.names)}
    if differing:
        raise InputError(
            f"{source.name} and {first.name} differ in the channels {listing(sorted(differing))}. "
            "Leave these out with eeg.ignore."
        )


def _interpolation(names: list[str], stored: np.ndarray, bad: list[str], origin: str) -> np.ndarray:
    """MNE's spherical splines as a matrix from all channels to all channels."""
    import mne

    positions = known_positions(names, stored)
    placed = np.flatnonzero(~np.isnan(positions).any(1))
    labels = [names[at] for at in placed]
    if not set(bad) <= set(labels) or len(labels) - len(bad) < 4:
        raise InputError(
            f"{origin}: the bad channels {listing(bad)} cannot be interpolated, which needs their "
            "positions and those of 4 good channels. Give the recording a montage or standard "
            "channel names, or leave them out with eeg.ignore."
        )
    identity = mne.EvokedArray(
        np.eye(len(placed)), mne.create_info(labels, 1.0, "eeg"), verbose="error"
    )
    where = dict(zip(labels, positions[placed], strict=True))
    identity.set_montage(mne.channels.make_dig_montage(where, coord_frame="head"), verbose="error")
    identity.info["bads"] = list(bad)
    matrix = np.eye(len(names))
    matrix[np.ix_(placed, placed)] = identity.interpolate_bads(verbose="error").data
    return matrix
