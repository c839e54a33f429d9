"""Heads seen from above. A whole grid of them is one image, which draws far faster than many."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.image import AxesImage
from matplotlib.path import Path

from clusterrsa.errors import InputError
from clusterrsa.labelled.channels import flatten
from clusterrsa.report import selections
from clusterrsa.report.colours import INK
from clusterrsa.report.figures import style
from clusterrsa.report.figures.probes import Spots

_PIXELS = 72
_RADIUS = 0.43  # Of a head, in a cell of side 1.
# The first of these types that a result has is the one that is drawn.
_TITLES = {"mag": "Magnetometers", "eeg": "EEG", "grad": "Gradiometers: the larger of each pair"}


def front_to_back(result: xr.Dataset) -> np.ndarray:
    """Positions that sort the channels, each type apart. Those of unknown place come last."""
    if "channel_position" not in result:
        return np.arange(result.sizes["channel"])
    order = np.argsort(-flatten(result["channel_position"].values)[:, 1], kind="stable")
    if len(selections.sensor_types(result)) > 1:
        order = order[np.argsort(result["channel_type"].values[order], kind="stable")]
    return order


class Scalp:
    """The channels of known position, and a thin-plate spline through them."""

    def __init__(self, result: xr.Dataset) -> None:
        self._known, self._title = _of_one_type(result, selections.on_scalp(result))
        if not self._known.any():
            raise InputError("Scalp maps need the positions of at least four channels.")
        positions = _centred(result["channel_position"].values[self._known])
        points = flatten(positions) * [1, -1]
        # A cap that stops short of the ears must not be stretched to them.
        rim = np.median(np.linalg.norm(positions, axis=1))
        self._points = points * _RADIUS / max(rim, np.hypot(*points.T).max() / 0.94)
        side = (np.arange(_PIXELS) + 0.5) / _PIXELS - 0.5
        self._grid = np.stack(np.meshgrid(side, side), -1).reshape(-1, 2)

    @property
    def spots(self) -> Spots:
        """Where the channels lie from the middle of a head."""
        return Spots("channel", np.flatnonzero(self._known).tolist(), self._points)

    def reach(self, maps: np.ndarray) -> float:
        """The largest size in maps (..., channel) of the channels that are drawn."""
        return style.reach(maps[..., self._known])

    def draw(self, axes: Axes, maps: np.ndarray, marked: np.ndarray, limit: float) -> AxesImage:
        """Heads (row, column, channel) at whole coordinates, with the marked channels enlarged."""
        rows, columns = maps.shape[:2]
        shown = _largest_at_each_site(maps[..., self._known], self._points)
        pixels = np.vstack([np.hstack(self._interpolated(row)) for row in shown])
        if self._title:
            axes.set_title(self._title)
        box = (-0.5, columns - 0.5, rows - 0.5, -0.5)
        image = axes.imshow(
            pixels, "RdBu_r", vmin=-limit, vmax=limit, extent=box, interpolation="bilinear"
        )
        centres = np.stack(np.meshgrid(range(columns), range(rows)), -1).reshape(-1, 1, 2)
        circles = [Path.circle(tuple(centre), _RADIUS) for (centre,) in centres]
        image.set_clip_path(Path.make_compound_path(*circles), axes.transData)
        turn = np.linspace(0, 2 * np.pi, 60)
        head = _RADIUS * np.column_stack([np.sin(turn), np.cos(turn)])
        nose = _RADIUS * np.array([[-0.17, -0.985], [0, -1.14], [0.17, -0.985]])
        outlines = [*(centres + head), *(centres + nose)]
        axes.add_collection(LineCollection(outlines, colors=INK, linewidths=0.6), autolim=False)
        places, flags = (centres + self._points).reshape(-1, 2), marked[..., self._known].ravel()
        size = min(1, 6 / np.sqrt(len(self._points)))
        axes.plot(*places[~flags].T, ".", color=INK, markersize=2 * size, markeredgewidth=0)
        axes.plot(*places[flags].T, "o", color=INK, mfc="w", markersize=2.8 * size, mew=0.4)
        axes.set(xlim=box[:2], ylim=(box[2], box[3] - 0.05))  # Room for the noses.
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        return image

    def _interpolated(self, maps: np.ndarray) -> list[np.ndarray]:
        """An image for each map. It is blank far from any channel, where nothing is known."""
        known = np.isfinite(maps).all(0)
        if known.sum() < 3:
            return list(np.full((len(maps), _PIXELS, _PIXELS), np.nan))
        points, values = _with_border(self._points[known], maps[:, known].T)
        plane = np.column_stack([np.ones(len(points)), points]).T
        system = np.vstack([_basis(points, points), np.pad(plane, ((0, 0), (0, 3)))])
        weights = np.linalg.lstsq(system, np.pad(values, ((0, 3), (0, 0))))[0]
        pixels = np.clip(_basis(self._grid, points) @ weights, values.min(0), values.max(0))
        nearest = np.linalg.norm(self._grid[:, None] - self._points[known], axis=-1).min(1)
        pixels[nearest > 0.7 * _RADIUS] = np.nan
        return list(pixels.T.reshape(-1, _PIXELS, _PIXELS))


def _of_one_type(result: xr.Dataset, known: np.ndarray) -> tuple[np.ndarray, str]:
    """The channels to draw, and a title. No one surface runs through sensors of several types."""
    if "channel_type" in result.coords:
        types = result["channel_type"].values
        for sensor, title in _TITLES.items():
            own = known & (types == sensor)
            if own.sum() >= 4:
                return own, "" if sensor != "grad" and own.sum() == known.sum() else title
    return known, ""


def _largest_at_each_site(maps: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Maps (..., channel) in which channels at one site share the value that is furthest from 0.

    Two planar gradiometers measure at right angles, so their mean would mean nothing.
    """
    _, sites, counts = np.unique(points, axis=0, return_inverse=True, return_counts=True)
    maps = maps.copy()
    for site in np.flatnonzero(counts > 1):
        own = maps[..., sites == site]
        largest = np.nan_to_num(np.abs(own), nan=-1).argmax(-1, keepdims=True)
        maps[..., sites == site] = np.take_along_axis(own, largest, -1)
    return maps


def _centred(positions: np.ndarray) -> np.ndarray:
    """Positions from the centre of the sphere that fits them, which lies above the ears."""
    terms = np.column_stack([2 * positions, np.ones(len(positions))])
    centre = np.linalg.lstsq(terms, (positions**2).sum(1))[0][:3]
    # A few channels close together fit spheres of any size.
    plausible = np.linalg.norm(centre) < 0.6 * np.linalg.norm(positions, axis=1).max()
    return positions - centre if plausible and len(positions) >= 8 else positions


def _with_border(points: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Local means on a ring around the head, which keep the spline from running away there."""
    turn = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    ring = 1.2 * _RADIUS * np.column_stack([np.sin(turn), np.cos(turn)])
    weights = np.linalg.norm(ring[:, None] - points, axis=-1) ** -3
    means = weights @ values / weights.sum(1, keepdims=True)
    return np.vstack([points, ring]), np.vstack([values, means])


def _basis(places: np.ndarray, points: np.ndarray) -> np.ndarray:
    distance = np.linalg.norm(places[:, None] - points, axis=-1)
    return np.column_stack([distance**2 * np.log(distance + 1e-12), np.ones(len(places)), places])
