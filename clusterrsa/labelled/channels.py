"""Where channels lie on the head, and which are neighbours.

`locate` is cheap enough for planning. `adjacency` imports SciPy's geometry, so stages call it.
"""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from clusterrsa.errors import InputError, listing
from clusterrsa.text import match

# The left ear, nasion and right ear in MNI space, from which MNE derives the head frame.
_LANDMARKS = [
    [-0.08061612, -0.02908875, -0.04131077],
    [0.00146763, 0.08506715, -0.03483611],
    [0.08436285, -0.02850276, -0.04127743],
]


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
    points = flatten(locate(channels, stored))
    linked = np.eye(len(points), dtype=bool)
    for group in _neighbourhoods(points):
        linked[np.ix_(group, group)] = True
    return linked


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
    """MNE's 10-05 montage in the head frame. Importing MNE would take far longer than this."""
    spec = find_spec("mne")
    assert spec is not None and spec.origin is not None
    file = min(Path(spec.origin).parent.glob("channels/data/montages/*_1005.elc"))
    numbers, names = file.read_text().split("\nPositions\n")[1].split("Labels")
    labels, metres = names.split(), np.array(numbers.split(), float).reshape(-1, 3) / 1000
    left, nasion, right = np.array(_LANDMARKS)
    across = (right - left) / np.linalg.norm(right - left)
    origin = left + (nasion - left) @ across * across
    forward = (nasion - origin) / np.linalg.norm(nasion - origin)
    return labels, (metres - origin) @ np.column_stack([across, forward, np.cross(across, forward)])
