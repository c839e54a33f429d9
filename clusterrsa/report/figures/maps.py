"""Values over channels and time, as heat maps and as series of heads."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from clusterrsa.errors import InputError
from clusterrsa.report import reading
from clusterrsa.report.figures import style
from clusterrsa.report.figures.scalp import Scalp, front_to_back
from clusterrsa.report.figures.style import INK, Names, figure_of
from clusterrsa.report.room import MOST_CONDITIONS

_MOST_CHANNEL_LABELS = 36
_HEADS_IN_A_ROW = 11


@figure_of("channel", "time")
def channel_time_map(result: xr.Dataset, models: Names = None) -> Figure:
    """Scores, or differences between ERPs, by channel and time. What is significant is outlined.

    Parameters
    ----------
    models
        Models, or the contrasts of an `erp` result. The default is the strongest six.

    Examples
    --------
    >>> channel_time_map(results["priming"], "glove")  # doctest: +SKIP
    """
    if not reading.has_estimate(result):
        raise InputError("channel_time_map needs a difference between conditions.")
    values = reading.estimate(result)
    shown = {values.dims[0]: style.shown_models(result, models)}
    titles = [style.label(name) for name in shown[values.dims[0]]]
    passed = reading.significant(result).sel(shown).values
    return channel_maps(result, values.sel(shown).values, passed, titles, _unit(result))


def channel_maps(
    result: xr.Dataset, maps: np.ndarray, passed: np.ndarray, titles: list[str], unit: str
) -> Figure:
    """A panel for each map (channel, time), with channels from front to back, on one scale."""
    order, times = front_to_back(result), style.milliseconds(result)
    every = ceil(len(order) / _MOST_CHANNEL_LABELS)
    names = [style.label(name) for name in result["channel"].values[order][::every]]
    columns = 1 if len(maps) == 1 else 2 if len(maps) in (2, 4) else 3
    height = max(1.2, 0.4 + 0.105 * len(names))
    figure, axes = style.panels(len(maps), columns, height, sharex=True)
    for number, (own, title) in enumerate(zip(axes, titles, strict=True)):
        image = heat_map(own, times, maps[number, order], passed[number, order], style.reach(maps))
        own.set(title=title, yticks=[])
        if number + columns < len(maps):
            own.set_xlabel("")
        if number % columns == 0:
            own.set_yticks(range(0, len(order), every), names, size=6.5)
            own.set_ylabel("Channel")
    style.colour_bar(figure, image, axes, unit, shrink=min(1, 2.2 / figure.get_figheight()))
    return figure


def heat_map(
    axes: Axes, times: np.ndarray, values: np.ndarray, passed: np.ndarray, limit: float
) -> AxesImage:
    """Rows over time, with a line around the cells that passed."""
    half = style.half_step(times)
    box = (times[0] - half, times[-1] + half, len(values) - 0.5, -0.5)
    image = axes.imshow(values, "RdBu_r", vmin=-limit, vmax=limit, extent=box, aspect="auto")
    edges, padded = np.append(times - half, times[-1] + half), np.pad(passed, 1)
    lines = [
        [(edges[column], row - 0.5), (edges[column], row + 0.5)]
        for row, column in np.argwhere(np.diff(padded[1:-1], axis=1))
    ]
    for row, changes in enumerate(np.diff(padded, axis=0)):
        ends = edges[np.diff(changes)].reshape(-1, 2)
        lines += [[(start, row - 0.5), (stop, row - 0.5)] for start, stop in ends]
    outline = LineCollection(lines, colors=INK, linewidths=0.6, capstyle="projecting", zorder=3)
    axes.add_collection(outline, autolim=False)
    style.time_axis(axes, times)
    return image


@figure_of("channel_position", "time")
def topographies(
    result: xr.Dataset, models: Names = None, times: Sequence[float] | None = None
) -> Figure:
    """A row of scalp maps for each model, or for each condition and difference of an ERP.

    Parameters
    ----------
    models
        Models, or conditions and contrasts. The default is six models, or the first 14 of those.
    times
        Seconds. The default is an even series, which for scores includes the strongest point.

    Examples
    --------
    >>> topographies(results["priming"], times=[0.2, 0.25, 0.3])  # doctest: +SKIP
    """
    scalp = Scalp(result)
    rows = _erp_rows(result, models) if "erp" in result else _rows(result, models)
    wanted = _series(result) if times is None else np.atleast_1d(times)
    picked = [style.nearest_time(result, time) for time in wanted]
    maps, passed = (
        np.array([row[part].sel(time=picked).values.T for row in rows.values()]) for part in (0, 1)
    )
    width = min(style.WIDTH, 2 + 0.8 * len(picked))
    figure, (axes,) = style.panels(1, 1, len(rows) * (width - 1.6) / len(picked) + 0.1, width)
    image = scalp.draw(axes, maps, passed, style.reach(maps))
    axes.set_xticks(range(len(picked)), [f"{1000 * t:z.0f}".replace("-", "−") for t in picked])
    axes.set_yticks(range(len(rows)), map(style.label, rows))
    axes.set_xlabel("Time from word onset (ms)")
    style.colour_bar(figure, image, axes, _unit(result), shrink=min(1, 2.5 / len(rows)))
    return figure


_Rows = dict[str, tuple[xr.DataArray, xr.DataArray]]


def _rows(result: xr.Dataset, models: Names) -> _Rows:
    values, passed = reading.estimate(result), reading.significant(result)
    names = style.shown_models(result, models)
    return {name: (values.loc[name], passed.loc[name]) for name in names}


def _erp_rows(result: xr.Dataset, wanted: Names) -> _Rows:
    erp = result["erp"]
    untested = xr.zeros_like(erp[0], bool)
    rows = {name: (erp.loc[name], untested) for name in result["condition"].values}
    if "contrast" in result.dims:
        rows |= _rows(result, list(result["contrast"].values))
    names = style.chosen(wanted, rows, "condition") if wanted else list(rows)[:MOST_CONDITIONS]
    return {name: rows[name] for name in names}


def _series(result: xr.Dataset) -> np.ndarray:
    """Even steps from word onset on, round if they can be, and through the scores' peak."""
    times = result["time"].values
    times = times[times > -1e-9] if times[-1] > 0 else times
    shortest = ceil(len(times) / _HEADS_IN_A_ROW)
    strides = np.arange(shortest, 1.5 * shortest + 1, dtype=int)
    in_50_ms = strides * 2 * style.half_step(times) / 0.05
    stride = strides[np.isclose(in_50_ms, in_50_ms.round()).argmax()]
    anchor = 0 if "erp" in result else reading.peaks(result)["time"].iloc[0]
    return times[np.abs(times - anchor).argmin() % stride :: stride]


def _unit(result: xr.Dataset) -> str:
    if "erp" in result:
        return reading.axis_label(reading.presentation(result).label, result["erp"])
    return style.score_label(result)
