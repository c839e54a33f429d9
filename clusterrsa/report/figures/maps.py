"""Values over channels and time, as heat maps and as series of heads."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from clusterrsa.errors import InputError
from clusterrsa.report import naming, reading
from clusterrsa.report.colours import INK
from clusterrsa.report.figures import probes, style
from clusterrsa.report.figures.labels import labels
from clusterrsa.report.figures.scalp import Scalp, front_to_back
from clusterrsa.report.figures.style import Names, figure_of
from clusterrsa.report.room import MOST_CONDITIONS
from clusterrsa.report.values import Slice
from clusterrsa.wording import ms

_MOST_CHANNEL_LABELS = 36
_HEADS_IN_A_ROW = 11


class Map(NamedTuple):
    """Values (channel, time) or (channel,), which of them are marked, and where they come from."""

    title: str
    values: np.ndarray
    passed: np.ndarray
    source: Slice


@figure_of("channel", "time")
def channel_time_map(result: xr.Dataset, models: Names = None) -> Figure:
    """Scores, or differences between ERPs, by channel and time. What is significant is outlined.

    Parameters
    ----------
    models
        Models, or the contrasts of an `erp` result. The default is the strongest six.

    Examples
    --------
    >>> figure = channel_time_map(results["priming"], "glove")
    """
    if reading.axes_of(result) != ["channel", "time"]:
        raise InputError(
            "channel_time_map needs scores by channel and time, or a difference between conditions."
        )
    maps = _estimate_maps(result, style.shown_models(result, models))
    return channel_maps(result, maps, style.score_label(result))


def _estimate_maps(result: xr.Dataset, names: Sequence[str]) -> list[Map]:
    values, passed = reading.estimate(result), reading.significant(result)
    dim, variable = str(values.dims[0]), str(values.name)
    return [
        Map(name, values.loc[name].values, passed.loc[name].values, Slice(variable, {dim: name}))
        for name in names
    ]


def channel_maps(result: xr.Dataset, maps: Sequence[Map], unit: str) -> Figure:
    """A panel for each map, with channels from front to back. Maps of one unit share a scale."""
    order, times = front_to_back(result), style.milliseconds(result)
    every = ceil(len(order) / _MOST_CHANNEL_LABELS)
    names = labels(result["channel"].values[order][::every])
    columns, limit = style.columns_for(len(maps)), max(style.reach(own.values) for own in maps)
    height = max(1.2, 0.4 + 0.105 * len(names))
    figure, axes = style.panels(len(maps), columns, height, sharex=True)
    titles, shared = labels(own.title for own in maps), reading.presentation(result).shared_scale
    shrink = min(1, 2.2 / figure.get_figheight())
    for number, (own, drawn) in enumerate(zip(axes, maps, strict=True)):
        limit = limit if shared else style.reach(drawn.values)
        image = heat_map(own, times, drawn.values[order], drawn.passed[order], limit)
        own.set(title=titles[number], yticks=[])
        if number + columns < len(maps):
            own.set_xlabel("")
        if number % columns == 0:
            own.set_yticks(range(0, len(order), every), names, size=6.5)
            own.set_ylabel(naming.channel_noun(result).capitalize())
        rows = probes.along_rows("channel", order.tolist())
        probes.readable(own, [drawn.source], x=probes.along_time(times), y=rows)
        if not shared:
            style.colour_bar(figure, image, own, unit if own is axes[-1] else "", shrink=0.8)
    if shared:
        style.colour_bar(figure, image, axes, unit, shrink=shrink)
    return figure


def heat_map(
    axes: Axes, times: np.ndarray, values: np.ndarray, passed: np.ndarray, limit: float
) -> AxesImage:
    """Rows over time, with a line around the cells that passed."""
    half = style.half_step(times)
    box = (times[0] - half, times[-1] + half, len(values) - 0.5, -0.5)
    image = axes.imshow(values, style.SIGNED, vmin=-limit, vmax=limit, extent=box, aspect="auto")
    edges = np.append(times - half, times[-1] + half)
    padded = np.pad(passed, 1)
    corners = []
    for row, column in np.argwhere(np.diff(padded[1:-1], axis=1)):
        corners += [(edges[column], row - 0.5), (edges[column], row + 0.5), (np.nan, np.nan)]
    for row, changes in enumerate(np.diff(padded, axis=0)):
        for start, stop in edges[np.diff(changes)].reshape(-1, 2):
            corners += [(start, row - 0.5), (stop, row - 0.5), (np.nan, np.nan)]
    # One broken line makes a far smaller SVG than a line for each edge.
    line = np.reshape(corners, (-1, 2))
    outline = LineCollection([line], colors=INK, linewidths=0.6, capstyle="projecting", zorder=3)
    axes.add_collection(outline, autolim=False)
    style.time_axis(axes, times)
    return image


@figure_of("channel_position")
def topographies(
    result: xr.Dataset, models: Names = None, times: Sequence[float] | None = None
) -> Figure:
    """A row of scalp maps for each model, or for each condition and difference of an ERP.

    Scores that have no time get one head for each model.

    Parameters
    ----------
    models
        Models, or conditions and contrasts. The default is six models, or the first 14 of those.
    times
        Seconds. The default is an even series, which for scores includes the strongest point.

    Examples
    --------
    >>> figure = topographies(results["priming"], times=[0.2, 0.25, 0.3])
    """
    scalp = Scalp(result)
    if "erp" in result:
        maps = _erp_maps(result, models)
        unit = naming.axis_label(reading.presentation(result).label, result["erp"])
    else:
        maps = _estimate_maps(result, style.shown_models(result, models))
        unit = style.score_label(result)
    if maps[0].values.ndim == 1:
        return _single_heads(result, scalp, maps, unit)
    wanted = _series(result) if times is None else np.atleast_1d(times)
    picked = [style.nearest_time(result, time) for time in wanted]
    samples = style.positions(result, "time", picked)
    values = np.array([own.values[:, samples].T for own in maps])
    passed = np.array([own.passed[:, samples].T for own in maps])
    titles = labels(own.title for own in maps)
    if not reading.presentation(result).shared_scale and len(maps) > 1:
        titles, values = _own_scales(result, scalp, titles, values)
        unit = "Share of the scale"
    width = min(style.WIDTH, 2 + 0.8 * len(picked))
    height = max(1.1, len(maps) * (width - 1.6) / len(picked) + 0.25)
    figure, (axes,) = style.panels(1, 1, height, width)
    image = scalp.draw(axes, values, passed, scalp.reach(values))
    axes.set_xticks(range(len(picked)), [ms(time).replace(",", "") for time in picked])
    axes.set_yticks(range(len(maps)), titles)
    axes.set_xlabel(style.TIME_LABEL)
    _bar_beside(figure, image, axes, unit, len(maps), len(picked))
    columns = probes.along_rows("time", samples)
    for row, own in enumerate(maps):
        probes.readable(
            axes, [own.source], x=columns, spots=scalp.spots, rows=(row - 0.5, row + 0.5)
        )
    return figure


def _own_scales(
    result: xr.Dataset, scalp: Scalp, titles: list[str], values: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """Titles with each model's largest value, and values (model, ...) as shares of that."""
    unit = naming.unit(reading.estimate(result))
    limits = [scalp.reach(own) for own in values]
    titles = [f"{title}\n±{limit:.2g} {unit}" for title, limit in zip(titles, limits, strict=True)]
    return titles, np.array([own / limit for own, limit in zip(values, limits, strict=True)])


def _bar_beside(
    figure: Figure, image: AxesImage, axes: Axes, unit: str, rows: int, columns: int
) -> None:
    """A colour bar that belongs to the heads' axes, whose fixed shape misleads the layout."""
    height = min(1, 2.5 / rows)
    place = axes.inset_axes((1 + 0.15 / columns, (1 - height) / 2, 0.15 / columns, height))
    figure.colorbar(image, cax=place, label=unit).ax.spines[:].set_visible(False)


def _single_heads(result: xr.Dataset, scalp: Scalp, maps: Sequence[Map], unit: str) -> Figure:
    titles, values = labels(own.title for own in maps), np.array([own.values for own in maps])
    if not reading.presentation(result).shared_scale and len(maps) > 1:
        titles, values = _own_scales(result, scalp, titles, values)
        unit = "Share of the scale"
    columns, limit = style.columns_for(len(maps)), scalp.reach(values)
    figure, axes = style.panels(len(maps), columns, 1.8, 1 + 2 * columns)
    for own, drawn, title, head in zip(axes, maps, titles, values, strict=True):
        image = scalp.draw(own, head[None, None], drawn.passed[None, None], limit)
        own.set(xticks=[], yticks=[])
        own.set_title(title, loc="center")
        probes.readable(own, [drawn.source], spots=scalp.spots)
    style.colour_bar(figure, image, axes, unit, shrink=0.8)
    return figure


def _erp_maps(result: xr.Dataset, wanted: Names) -> list[Map]:
    """Conditions, which no test marks, and then their differences."""
    erp = result["erp"]
    untested = np.zeros(erp.shape[1:], bool)
    maps = {
        name: Map(name, values, untested, Slice("erp", {"condition": name}))
        for name, values in zip(result["condition"].values, erp.values, strict=True)
    }
    if "contrast" in result.dims:
        maps |= {own.title: own for own in _estimate_maps(result, list(result["contrast"].values))}
    if wanted:
        return [maps[name] for name in style.chosen(wanted, maps, "condition")]
    return list(maps.values())[:MOST_CONDITIONS]


def _series(result: xr.Dataset) -> np.ndarray:
    """Even steps from word onset on, round if they can be, and through the scores' peak."""
    times = result["time"].values
    if times[-1] > 0:
        times = times[times > -1e-9]
    shortest = ceil(len(times) / _HEADS_IN_A_ROW)
    strides = np.arange(shortest, 1.5 * shortest + 1, dtype=int)
    in_50_ms = strides * 2 * style.half_step(times) / 0.05
    stride = strides[np.isclose(in_50_ms, in_50_ms.round()).argmax()]
    anchor = 0 if "erp" in result else reading.peaks(result)["time"].iloc[0]
    first = np.abs(times - anchor).argmin() % stride
    return times[first::stride]
