"""Where channels lie on the head, and which are neighbours.

`locate` is cheap enough for planning. `adjacency` imports SciPy's geometry, so stages call it.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import xarray as xr

from clusterrsa.errors import InputError, listing
from clusterrsa.text import match

# The unit in which the signal of each of MNE's channel types is held.
UNITS = {"eeg": "µV", "mag": "fT", "grad": "fT/cm"}
DECIBELS = "dB"
# The types of the channels that lie in the brain: vertices or voxels, and regions of interest.
SOURCES = ("source", "region")


def types_and_units(dataset: xr.Dataset) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Each channel's type and unit. Trials that were stored without them hold EEG."""
    variables, count = dataset.variables, dataset.sizes["channel"]
    if "channel_type" not in variables:
        return ("eeg",) * count, (UNITS["eeg"],) * count
    return tuple(variables["channel_type"].values), tuple(variables["channel_unit"].values)


def standard_positions(names: Sequence[str]) -> np.ndarray:
    """Positions (channel, axis) of 10-05 names in any letter case, and NaN for other names.

    Examples
    --------
    >>> np.isnan(standard_positions(["CZ", "E17"])).any(1).tolist()
    [False, True]
    """
    labels, positions = _standard_montage()
    return np.vstack([positions, np.full(3, np.nan)])[match(names, labels)]


def known_positions(channels: Sequence[str], stored: np.ndarray) -> np.ndarray:
    """The stored positions, else the standard ones, else NaN."""
    positions = np.array(stored, float)
    unknown = ~(np.linalg.norm(positions, axis=1) > 0)
    if unknown.any():
        positions[unknown] = standard_positions(channels)[unknown]
    return positions


def locate(
    channels: Sequence[str],
    stored: np.ndarray,
    alternative: str = 'correction = "max" or "fdr", which need no neighbours',
) -> np.ndarray:
    """Like `known_positions`, but refuse to leave one of several channels without a position."""
    positions = known_positions(channels, stored)
    lost = np.asarray(channels)[np.isnan(positions).any(1)]
    if len(lost) and len(channels) > 1:
        raise InputError(
            f"neighbouring channels cannot be found, because {listing(lost)} "
            f"{'has' if len(lost) == 1 else 'have'} no stored position and no standard name. "
            "Give the recordings a montage, leave these channels out with `channels`, or use "
            f"{alternative}."
        )
    return positions


def flatten(positions: np.ndarray) -> np.ndarray:
    """The view from above that scalp maps use, with angles from the vertex kept to scale."""
    right, front, up = positions.T
    from_vertex = np.arctan2(np.hypot(right, front), up) / (np.pi / 2)
    azimuth = np.arctan2(front, right)
    radius = from_vertex * np.linalg.norm(positions, axis=1)
    return np.column_stack([radius * np.cos(azimuth), radius * np.sin(azimuth)])


def adjacency(channels: Sequence[str], stored: np.ndarray) -> np.ndarray:
    """Which channels are neighbours in the Delaunay triangulation. Each is its own neighbour.

    Examples
    --------
    >>> adjacency(["Fz", "Cz", "C3", "C4", "Pz"], np.full((5, 3), np.nan))[0].tolist()
    [True, True, True, True, False]
    """
    if len(channels) == 1:
        return np.ones((1, 1), bool)
    # MEG has up to three sensors at one site. They share their neighbours.
    points = flatten(locate(channels, stored))
    _, firsts, sites = np.unique(points, axis=0, return_index=True, return_inverse=True)
    in_order = np.sort(firsts)
    linked = np.eye(len(points), dtype=bool)
    for group in _neighbourhoods(points[in_order]) if len(firsts) > 1 else ():
        linked[np.ix_(in_order[group], in_order[group])] = True
    return linked[np.ix_(firsts[sites], firsts[sites])]


def _neighbourhoods(points: np.ndarray) -> list[np.ndarray]:
    from scipy.spatial import Delaunay

    along, spread, _ = np.linalg.svd(points - points.mean(0), full_matrices=False)
    # Channels in a row, such as the midline, have no triangles.
    if spread[1] <= 1e-6 * spread[0]:
        return list(np.lib.stride_tricks.sliding_window_view(np.argsort(along[:, 0]), 2))
    triangulation = Delaunay(points)
    # A channel at another's position is in no triangle, and joins that one.
    return [*triangulation.simplices, *triangulation.coplanar[:, [0, 2]]]


@cache
def _standard_montage() -> tuple[list[str], np.ndarray]:
    """The names and positions (channel, axis) of MNE's 10-05 montage, in the head frame."""
    from mne import channels

    # MNE 1.13 gave the montage a new name.
    names = {"colin27_1005", "standard_1005"} & set(channels.get_builtin_montages())
    montage = channels.make_standard_montage(min(names))
    montage.apply_trans(channels.compute_native_head_t(montage), verbose="error")
    positions = montage.get_positions()["ch_pos"]
    return list(positions), np.array(list(positions.values()))
