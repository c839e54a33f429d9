"""What lies where in a figure, so that the page can read values off it and hide its lines."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from clusterrsa.report.values import Slice


class Along(NamedTuple):
    """A dimension that runs evenly along an axis, from `first` to `last` in the axis's units.

    `positions` are those of the drawn labels in the result, in the order in which they are drawn.
    """

    dim: str
    positions: Sequence[int]
    first: float
    last: float


class Spots(NamedTuple):
    """A dimension whose labels lie at `offsets` (label, 2) from the middle of each cell."""

    dim: str
    positions: Sequence[int]
    offsets: np.ndarray


@dataclass
class Probe:
    """A part of a figure that shows some slices of the result.

    `fixed` holds positions along further dimensions. `rows` is the range of y that the part covers,
    if it has only some of its axes.
    """

    axes: Axes
    slices: Sequence[Slice]
    x: Along | None = None
    y: Along | None = None
    spots: Spots | None = None
    fixed: Mapping[str, int] = field(default_factory=dict)
    rows: tuple[float, float] | None = None


class ShownFigure(Figure):
    """A figure that knows its probes and series, and that a notebook shows without pyplot."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.probes: list[Probe] = []
        self.series: dict[str, str] = {}
        self.marked = 0

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=130)
        return image.getvalue()


def readable(axes: Axes, slices: Sequence[Slice], **where: Any) -> None:
    """Say what these axes show. The keywords are those of `Probe`."""
    cast(ShownFigure, axes.figure).probes.append(Probe(axes, slices, **where))


def along_time(times: np.ndarray) -> Along:
    """Every sample, on an axis of these times."""
    return Along("time", range(len(times)), times[0], times[-1])


def along_rows(dim: str, positions: Sequence[int]) -> Along:
    """Rows at whole coordinates from 0."""
    return Along(dim, positions, 0, len(positions) - 1)


def in_series(name: object, colour: str, artists: Iterable[Artist]) -> None:
    """Mark what the page hides when a reader switches this model or condition off."""
    for artist in artists:
        figure = cast(ShownFigure, artist.figure)
        figure.series.setdefault(str(name), to_hex(colour))
        number = list(figure.series).index(str(name))
        artist.set_gid(f"series-{number}-{figure.marked}")
        figure.marked += 1


def layout(figure: ShownFigure) -> dict[str, Any]:
    """The probes and series of a figure that is laid out, in fractions from its top left."""
    return {"panels": [_panel(probe) for probe in figure.probes], "series": figure.series}


def _panel(probe: Probe) -> dict[str, Any]:
    axes = probe.axes
    to_figure = axes.transData + axes.figure.transFigure.inverted()

    def fractions(x: Any, y: Any) -> np.ndarray:
        points = to_figure.transform(np.column_stack(np.broadcast_arrays(x, y)))
        return (points * [1, -1] + [0, 1]).round(5)

    corners = fractions(axes.get_xlim(), probe.rows or axes.get_ylim())
    panel: dict[str, Any] = {
        "box": [*corners.min(0).tolist(), *corners.max(0).tolist()],
        "slices": [list(own) for own in probe.slices],
        "fixed": {dim: int(position) for dim, position in probe.fixed.items()},
    }
    for axis, (name, along) in enumerate({"x": probe.x, "y": probe.y}.items()):
        if along is not None:
            ends = [along.first, along.last]
            panel[name] = _dimension(along) | {"ends": fractions(ends, ends)[:, axis].tolist()}
    if probe.spots is not None:
        offsets = fractions(*probe.spots.offsets.T) - fractions([0], [0])
        panel["spots"] = _dimension(probe.spots) | {"offsets": offsets.round(5).tolist()}
    return panel


def _dimension(along: Along | Spots) -> dict[str, Any]:
    return {"dim": along.dim, "positions": [int(position) for position in along.positions]}
