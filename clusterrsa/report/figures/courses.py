"""Scores over time."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from clusterrsa.analyses.presentation import used
from clusterrsa.errors import InputError
from clusterrsa.report import leaders, reading, sweeps
from clusterrsa.report.colours import GREY, PALE, model_colours
from clusterrsa.report.figures import probes, style
from clusterrsa.report.figures.dots import ceiling_of, point, squeezes
from clusterrsa.report.figures.labels import labels
from clusterrsa.report.figures.maps import heat_map
from clusterrsa.report.figures.style import Key, Names, figure_of
from clusterrsa.report.room import MOST_ROWS
from clusterrsa.report.values import Slice


@figure_of("model", "time")
def time_course(result: xr.Dataset, models: Names = None, *, semipartial: bool = False) -> Figure:
    """Mean scores over time, with intervals, the noise ceiling and bars where they are significant.

    A map of scores is averaged over channels, and its bars mark times at which any channel is
    significant. A map of either sign, such as coefficients, is shown in its strongest channel.
    A ceiling far above the scores gets a panel of its own, and so do values of unlike units.

    Parameters
    ----------
    models
        The default is the strongest six.
    semipartial
        Draw each model's score with the other models removed.

    Examples
    --------
    >>> figure = time_course(results["time_course"], ["planted"])
    """
    _require_time(result, "time_course")
    shown, times = style.shown_models(result, models), style.milliseconds(result)
    courses = _courses(result, semipartial)
    if semipartial:
        shown = [model for model in shown if model != used(result).get("mixture")]
    groups = [shown] if reading.presentation(result).shared_scale else [[own] for own in shown]
    drawn = (courses.values if courses.ends is None else courses.ends).sel(model=shown).values
    if courses.ceiling is not None and squeezes(courses.ceiling.values, drawn):
        figure, axes = style.panels(2, 1, 1.75, sharex=True, height_ratios=[3, 1])
        axes[1].set_ylabel("Ceiling")
    else:
        height = 2.7 if len(groups) == 1 else 1.4
        figure, axes = style.panels(len(groups), 1, height, sharex=True)
    colours, key, bars = model_colours(result), Key(), Key()
    for own, group in zip(axes, groups, strict=False):
        key += _lines(own, {model: colours[model] for model in group}, courses)
        probes.readable(own, list(map(courses.source, group)), x=probes.along_time(times))
    if courses.ceiling is not None:
        low, high = courses.ceiling.values.reshape(2, -1)
        key.append((axes[-1].fill_between(times, low, high, color=PALE, zorder=0), "Noise ceiling"))
    for own in axes:
        style.zero_line(own)
        style.time_axis(own, times, named=own is axes[-1])
    for own, group in zip(axes, groups, strict=False):
        rows = [(courses.name(m), colours[m], courses.line(courses.passed, m) > 0) for m in group]
        bars = style.significance_bars(own, times, rows) or bars
    if len(groups) == 1:
        axes[0].set_ylabel(courses.title)
    else:
        figure.supylabel(courses.title, ha="left", multialignment="center")
        for own, name in zip(axes, labels(map(courses.name, shown)), strict=False):
            own.set_title(name)
        key = []
    style.legend(figure, key + bars)
    return figure


def semipartial_time_course(result: style.Result) -> Figure:
    """`time_course` with the other models removed from each."""
    return time_course(result, semipartial=True)


def _require_time(result: xr.Dataset, caller: str) -> None:
    if "time" not in reading.axes_of(result):
        raise InputError(f"{caller} needs scores over time, and this result has none.")


class _Courses(NamedTuple):
    """The group's values with what goes around them.

    A map is drawn in each model's one of `channels`, or else it is `averaged`.
    """

    title: str
    values: xr.DataArray
    passed: xr.DataArray
    ends: xr.DataArray | None = None
    chance: xr.DataArray | None = None
    ceiling: xr.DataArray | None = None
    averaged: bool = False
    channels: pd.Series | None = None

    def place(self, model: str) -> dict[str, str]:
        if self.channels is None:
            return {"model": model}
        return {"model": model, "channel": self.channels[model]}

    def name(self, model: str) -> str:
        return " in ".join(self.place(model).values())

    def line(self, values: xr.DataArray, model: str) -> np.ndarray:
        return _over_time(values.sel(self.place(model)))

    def source(self, model: str) -> Slice:
        return Slice(str(self.values.name), self.place(model), self.averaged, self.name(model))


def _courses(result: xr.Dataset, semipartial: bool) -> _Courses:
    title, passed = style.score_label(result), reading.significant(result)
    if semipartial and "semipartial" not in result:
        raise InputError("time_course: this result has no semipartial scores.")
    if semipartial:
        passed &= result["p_semipartial"] < reading.alpha(result)
        ends = result.get("semipartial_interval")
        courses = _Courses(f"Semipartial {title}", result["semipartial_mean"], passed, ends)
    else:
        around = reading.interval(result), reading.chance_level(result), ceiling_of(result)
        courses = _Courses(title, reading.estimate(result), passed, *around)
    if courses.values.sizes.get("channel", 1) == 1:
        return courses
    if reading.is_signed_map(result):
        return courses._replace(ceiling=None, channels=leaders.shown_places(result)["channel"])
    return _Courses(f"{courses.title},\nmean over channels", courses.values, passed, averaged=True)


def _over_time(values: xr.DataArray) -> np.ndarray:
    """The mean over any channels."""
    if "channel" in values.dims:
        return values.mean("channel").values
    return values.values


def _lines(axes: Axes, colours: dict[str, str], courses: _Courses) -> Key:
    """A line for each model, with its band and its chance level."""
    values, ends, chance = courses.values, courses.ends, courses.chance
    times, key = style.milliseconds(values), Key()
    opacity, taken = min(0.2, 0.6 / len(colours)), set()
    for model, colour in colours.items():
        dashes = "--" if colour in taken else "-"
        taken.add(colour)
        course = courses.line(values, model)
        artists: list[Artist] = [*axes.plot(times, course, dashes, color=colour, zorder=3)]
        if ends is not None:
            low, high = courses.line(ends, model)
            artists.append(axes.fill_between(times, low, high, color=colour, alpha=opacity, lw=0))
        if chance is not None:
            level = courses.line(chance, model)
            artists += axes.plot(times, level, ":", color=colour, linewidth=0.8, zorder=3)
        probes.in_series(courses.name(model), colour, artists)
        key.append((artists[0], courses.name(model)))
    if chance is not None:
        key.append((Line2D([], [], color=GREY, linestyle=":"), "Chance level"))
    return key


@figure_of("model", "time")
def model_time_map(result: xr.Dataset) -> Figure:
    """Every model's time course as a row of colour, for more models than lines can show.

    The best model is at the top. A network's layers stay together, in the order of their depth.

    Examples
    --------
    >>> figure = model_time_map(results["time_course"])
    """
    _require_time(result, "model_time_map")
    order, times = sweeps.in_depth_order(result), style.milliseconds(result)
    estimate = reading.estimate(result)
    values = _over_time(estimate.sel(model=order))
    passed = _over_time(reading.significant(result).sel(model=order)) > 0
    rows = min(len(order), MOST_ROWS)
    figure, (axes,) = style.panels(1, 1, 0.6 + 0.14 * rows)
    image = heat_map(axes, times, values, passed, style.reach(values))
    style.named_rows(axes, order, MOST_ROWS)
    axes.set_ylim(len(order) - 0.5, -0.5)
    style.colour_bar(figure, image, axes, style.score_label(result), shrink=min(1, 16 / rows))
    everything = Slice(str(estimate.name), {}, estimate.sizes.get("channel", 1) > 1)
    models = probes.along_rows("model", style.positions(result, "model", order))
    probes.readable(axes, [everything], x=probes.along_time(times), y=models)
    return figure


@figure_of("peak_time", "model")
def peak_times(result: xr.Dataset) -> Figure:
    """When each model's mean score peaks, and when it rises to half of that, with intervals.

    Noise has no latency, so if any models are significant at their peak, only those are drawn.

    Examples
    --------
    >>> figure = peak_times(results["time_course"])
    """
    _require_time(result, "peak_times")
    ranking, colours = reading.peaks(result), model_colours(result)
    timed = leaders.timed_models(result)
    ranking["found"] = ranking.index.isin(timed)
    if timed:
        ranking = ranking.loc[timed]
    ranking = ranking[:MOST_ROWS]
    times = style.milliseconds(result)
    row_height = 0.34 if len(ranking) < 9 else 0.18
    figure, (axes,) = style.panels(1, 1, 0.5 + len(ranking) * row_height)
    intervals = result.get("peak_time_interval")
    for row, (model, found) in enumerate(ranking["found"].items()):
        colour = colours[model]
        ends = None if intervals is None else 1000 * intervals.sel(model=model).values
        point(axes, 1000 * result["peak_time"].sel(model=model).item(), ends, row, colour, found)
        if found:
            _onset(axes, result, str(model), row + 0.3, colour)
    style.named_rows(axes, list(ranking.index))
    style.time_axis(axes, times)
    peak = "Peak" if intervals is None else f"Peak, {reading.coverage(result)}"
    marks: dict[str, dict[str, Any]] = {peak: {"marker": "o"}}
    if "rise_time" in result:
        marks["Rise to half the peak"] = {"marker": ">", "linewidth": 0.8}
    if not ranking["found"].all():
        marks["Not significant there"] = {"marker": "o", "mfc": "w"}
    style.legend(figure, [(Line2D([], [], color=GREY, ms=4, **m), t) for t, m in marks.items()])
    return figure


def _onset(axes: Axes, result: xr.Dataset, model: str, row: float, colour: str) -> None:
    if "rise_time_interval" in result:
        ends = 1000 * result["rise_time_interval"].sel(model=model).values
        axes.plot(ends, [row, row], color=colour, linewidth=0.8)
    if "rise_time" in result:
        rise = 1000 * result["rise_time"].sel(model=model).item()
        axes.plot(rise, row, ">", color=colour, ms=4, in_layout=False)
