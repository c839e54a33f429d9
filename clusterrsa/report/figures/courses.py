"""Scores over time."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from clusterrsa.errors import InputError
from clusterrsa.report import reading
from clusterrsa.report.figures import style
from clusterrsa.report.figures.dots import model_rows, point
from clusterrsa.report.figures.maps import heat_map
from clusterrsa.report.figures.style import GREY, PALE, Names, figure_of

_BAR_ROW = 0.035  # Of the panel's height.


@figure_of("model", "time")
def time_course(result: xr.Dataset, models: Names = None, *, semipartial: bool = False) -> Figure:
    """Mean scores over time, with intervals, the noise ceiling and bars where they are significant.

    A map is averaged over channels, and its bars mark times at which any channel is significant.

    Parameters
    ----------
    models
        The default is the strongest six.
    semipartial
        Draw each model's score with the other models removed.

    Examples
    --------
    >>> time_course(results["time_course"], ["glove", "elmo"])  # doctest: +SKIP
    """
    if semipartial and "semipartial" not in result:
        raise InputError("time_course: this result has no semipartial scores.")
    name = "semipartial" if semipartial else reading.presentation(result).subjects
    passed = (
        result["p_semipartial"] < reading.alpha(result)
        if semipartial
        else reading.significant(result)
    )
    times, colours = style.milliseconds(result), style.model_colours(result)
    figure, (axes,) = style.panels(1, 1, 2.7)
    key: list[tuple[Any, object]] = []
    bars: list[tuple[str, Any]] = []
    spatial = "channel" in result.dims
    shown = style.shown_models(result, models)
    for model in shown:
        own, colour = result.sel(model=model), colours[model]
        mean = own[f"{name}_mean"].mean("channel") if spatial else own[f"{name}_mean"]
        dashes = "--" if colour in [earlier for earlier, _ in bars] else "-"
        key.append((axes.plot(times, mean, dashes, color=colour, zorder=3)[0], model))
        if f"{name}_interval" in own and not spatial:
            ends = own[f"{name}_interval"].values
            opacity = min(0.2, 0.6 / len(shown))
            axes.fill_between(times, *ends, color=colour, alpha=opacity, linewidth=0, zorder=2)
        if name == "score" and not spatial and (chance := reading.chance_level(own)) is not None:
            axes.plot(times, chance, color=colour, linestyle=":", linewidth=0.8, zorder=3)
        bars.append((colour, passed.sel(model=model).values.reshape(-1, len(times)).any(0)))
    if name == "score" and not spatial and "score_chance" in result:
        key.append((Line2D([], [], color=GREY, linestyle=":"), "Chance level"))
    if "noise_ceiling" in result and not (spatial or semipartial):
        band = axes.fill_between(times, *result["noise_ceiling"].values, color=PALE, lw=0, zorder=0)
        key.append((band, "Noise ceiling"))
    style.zero_line(axes)
    style.time_axis(axes, times)
    significance_bars(axes, times, bars)
    title = ("Semipartial " if semipartial else "") + style.score_label(result)
    axes.set_ylabel(title + (", mean over channels" if spatial else ""))
    style.legend(figure, key)
    return figure


def semipartial_time_course(result: xr.Dataset) -> Figure:
    """`time_course` with the other models removed from each."""
    return time_course(result, semipartial=True)


def significance_bars(axes: Axes, times: np.ndarray, rows: list[tuple[str, np.ndarray]]) -> None:
    """A bar of each colour above the data, over the times that its mask holds."""
    rows = [(colour, mask) for colour, mask in rows if mask.any()]
    low, high = axes.get_ylim()
    axes.set_ylim(low, low + (high - low) / (1 - _BAR_ROW * min(len(rows), 12)))
    for row, (colour, mask) in enumerate(rows):
        starts, stops = runs(times, mask)
        level = np.full(len(starts), 1 - _BAR_ROW * (row + 0.5))
        axes.hlines(level, starts, stops, colour, lw=3, transform=axes.get_xaxis_transform())


def runs(times: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each stretch of a mask starts and stops. A single sample has its width."""
    edges, half = np.diff(mask.astype(int), prepend=0, append=0), style.half_step(times)
    return times[edges[:-1] > 0] - half, times[edges[1:] < 0] + half


@figure_of("model", "time")
def model_time_map(result: xr.Dataset) -> Figure:
    """Every model's time course as a row of colour, for more models than lines can show.

    Examples
    --------
    >>> model_time_map(results["time_course"])  # doctest: +SKIP
    """
    order = list(reading.peaks(result).index)
    values = reading.estimate(result).sel(model=order)
    passed = reading.significant(result).sel(model=order)
    if "channel" in values.dims:
        values, passed = values.mean("channel"), passed.any("channel")
    figure, (axes,) = style.panels(1, 1, 0.6 + 0.14 * len(order))
    times = style.milliseconds(result)
    image = heat_map(axes, times, values.values, passed.values, style.reach(values.values))
    model_rows(axes, order)
    style.colour_bar(figure, image, axes, style.score_label(result), shrink=min(1, 16 / len(order)))
    return figure


@figure_of("peak_time", "model")
def peak_times(result: xr.Dataset) -> Figure:
    """When each model's mean score peaks, with its interval, and when it first is significant.

    Examples
    --------
    >>> peak_times(results["time_course"])  # doctest: +SKIP
    """
    ranking, colours = reading.peaks(result), style.model_colours(result)
    figure, (axes,) = style.panels(1, 1, 0.5 + len(ranking) * (0.26 if len(ranking) < 9 else 0.14))
    for row, (model, found) in enumerate(ranking["found"].items()):
        own = result.sel(model=model)
        ends = 1000 * own["peak_time_interval"].values if "peak_time_interval" in own else None
        point(axes, 1000 * own["peak_time"].item(), ends, row, colours[model], found)
        onset = 1000 * own["onset_time"].item()
        axes.plot(onset, row, ">", color=colours[model], ms=4, clip_on=False, in_layout=False)
    model_rows(axes, list(ranking.index))
    style.time_axis(axes, style.milliseconds(result))
    interval = f", {reading.coverage(result)}" * ("peak_time_interval" in result)
    marks: dict[str, dict[str, Any]] = {
        "First significant sample": {"marker": ">", "linewidth": 0},
        f"Peak{interval}": {"marker": "o"},
        "Never significant": {"marker": "o", "mfc": "w"},
    }
    style.legend(figure, [(Line2D([], [], color=GREY, ms=4, **m), t) for t, m in marks.items()])
    return figure
