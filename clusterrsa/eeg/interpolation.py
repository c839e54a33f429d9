"""MNE's interpolation of bad channels, as a matrix from all channels to all channels."""

from itertools import compress

import numpy as np

from clusterrsa.eeg.source import Source
from clusterrsa.eeg.units import from_si
from clusterrsa.labelled.channels import known_positions
from clusterrsa.text import match

_FEWEST_GOOD = 4
# The centre of a usual head, in metres in the head frame.
_HEAD_CENTRE = (0.0, 0.0, 0.04)


def restorable(
    source: Source, names: list[str], kinds: list[str], positions: np.ndarray, bad: list[str]
) -> list[str]:
    """The bad channels that `interpolation` can restore.

    That takes a channel's position and those of some good ones, or for MEG those of all sensors.
    """
    if not bad:
        return []
    is_eeg, is_bad = np.equal(kinds, "eeg"), np.isin(names, bad)
    placed = ~np.isnan(known_positions(names, positions)).any(1)
    able = placed.copy()
    for same_kind in (is_eeg, ~is_eeg):
        able[same_kind] &= (same_kind & placed & ~is_bad).sum() >= _FEWEST_GOOD
    able[~is_eeg] &= source.channels.info is not None and placed[~is_eeg].all()
    return list(compress(names, able & is_bad))


def interpolation(
    source: Source, names: list[str], kinds: list[str], positions: np.ndarray, bad: list[str]
) -> np.ndarray:
    """The matrix (channel, channel) that restores `bad` from the others of EEG, or of MEG."""
    matrix = np.eye(len(names))
    is_eeg = np.equal(kinds, "eeg")
    for rows in (np.flatnonzero(is_eeg), np.flatnonzero(~is_eeg)):
        own = [names[at] for at in rows]
        spoiled = [name for name in own if name in bad]
        if not spoiled:
            continue
        if is_eeg[rows[0]]:
            matrix[np.ix_(rows, rows)] = _splines(own, positions[rows], spoiled)
        else:
            matrix[np.ix_(rows, rows)] = _field_mapping(source, own, spoiled)
    return matrix


def _splines(names: list[str], stored: np.ndarray, bad: list[str]) -> np.ndarray:
    """Spherical splines through the electrodes of known position."""
    import mne

    positions = known_positions(names, stored)
    placed = np.flatnonzero(~np.isnan(positions).any(1))
    labels = [names[at] for at in placed]
    identity = mne.EvokedArray(
        np.eye(len(placed)), mne.create_info(labels, 1.0, "eeg"), verbose="error"
    )
    where = dict(zip(labels, positions[placed], strict=True))
    identity.set_montage(mne.channels.make_dig_montage(where, coord_frame="head"), verbose="error")
    identity.info["bads"] = list(bad)
    matrix = np.eye(len(names))
    matrix[np.ix_(placed, placed)] = identity.interpolate_bads(verbose="error").data
    return matrix


def _field_mapping(source: Source, names: list[str], bad: list[str]) -> np.ndarray:
    """The field that the good MEG sensors imply at the bad ones, in the channels' own units."""
    import mne

    info, rows = source.channels.info, match(names, source.channels.names)
    identity = mne.EvokedArray(np.eye(len(rows)), mne.pick_info(info, rows), verbose="error")
    identity.data, identity.info["bads"] = np.eye(len(rows)), list(bad)
    if identity.info["dev_head_t"] is None:
        identity.info["dev_head_t"] = mne.Transform("meg", "head")
    in_si = identity.interpolate_bads(origin=_HEAD_CENTRE, verbose="error").data
    scales = from_si([source.channels.kinds[at] for at in rows])
    return in_si * scales[:, None] / scales
