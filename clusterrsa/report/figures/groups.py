"""Subjects' values by their group, or against a number such as age."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from clusterrsa.analyses.presentation import used
from clusterrsa.errors import InputError
from clusterrsa.kernels import group
from clusterrsa.report import leaders, naming, reading, views
from clusterrsa.report.colours import CONDITION_COLOURS, GREY, INK, model_colours
from clusterrsa.report.figures import probes, style
from clusterrsa.report.figures.labels import label, labels
from clusterrsa.report.figures.style import Key, Names, figure_of
from clusterrsa.report.findings.phrases import place_of
from clusterrsa.report.values import Slice

_GOLDEN_RATIO = 0.618


@figure_of("between_effect")
def between_subjects(result: xr.Dataset, models: Names = None) -> Figure:
    """Each subject's score by group, or against the number that `between` names.

    A result over time or channels is shown where the effect is strongest or, if that is not
    significant, where the model is.

    Parameters
    ----------
    models
        Models, or an ERP's conditions. The default is the six with the largest effects.

    Examples
    --------
    >>> figure = between_subjects(results["groups"])
    """
    result = _comparison(result, "between_subjects")
    about, groups = reading.presentation(result), used(result)["groups"]
    shown, places = style.shown_models(result, models), leaders.shown_places(result)
    figure, axes = _panels(result, shown, 0.6 * style.WIDTH if len(shown) == 1 else style.WIDTH)
    colours = model_colours(result)
    for model, title, own in zip(shown, labels(shown), axes, strict=True):
        place = places.loc[model]
        scores = reading.at_peak(result[about.subjects], place)
        table = pd.DataFrame({"x": result["between_value"].values, "y": scores}).dropna()
        if groups:
            mark = _by_group(own, table, groups, colours[model])
        else:
            mark = _by_number(own, table, colours[model])
        lines = [title, place_of(result, place)]
        if about.testable:
            lines.append(style.verdict(place["found"]))
        own.set(title="\n".join(filter(None, lines)), xlabel=label(about.labels["between_value"]))
    style.legend(figure, [(Line2D([], [], color=GREY, marker="o", ms=3.5, lw=0), "Subject"), mark])
    return figure


@figure_of("between_effect", "time")
def group_courses(result: xr.Dataset, models: Names = None) -> Figure:
    """Each group's mean over time with its interval, and bars where the groups differ.

    A map is shown in the channel that `between_subjects` shows.

    Parameters
    ----------
    models
        Models, or an ERP's conditions. The default is the six with the largest effects.

    Examples
    --------
    >>> figure = group_courses(results["groups_over_time"])
    """
    result = _comparison(result, "group_courses")
    if not used(result)["groups"] or "time" not in reading.axes_of(result):
        raise InputError("group_courses needs groups, and values over time. Use between_subjects.")
    shown, places = style.shown_models(result, models), leaders.shown_places(result)
    figure, axes = _panels(result, shown, style.WIDTH)
    times, passed = style.milliseconds(result), reading.significant(result)
    wanted = [{"model": model} for model in shown]
    if result.sizes.get("channel", 1) > 1:
        wanted = [{"model": model, "channel": places.loc[model, "channel"]} for model in shown]
    titles = labels(" in ".join(place.values()) for place in wanted)
    for place, title, own in zip(wanted, titles, axes, strict=True):
        key = _group_lines(own, result.sel(place))
        own.set_title(title)
        probes.readable(own, [Slice("between_effect", place)], x=probes.along_time(times))
    bars = Key()
    for place, own in zip(wanted, axes, strict=True):
        row = (None, GREY, passed.sel(place).values.ravel())
        bars = style.significance_bars(own, times, [row]) or bars
    style.legend(figure, key + [(handle, "Significant difference") for handle, _ in bars])
    return figure


def _comparison(result: xr.Dataset, caller: str) -> xr.Dataset:
    """The view that compares the subjects."""
    if reading.presentation(result).estimate != "between_effect":
        result = views.seen(result, views.between(result)[0])
    if reading.presentation(result).subjects not in result:
        raise InputError(f"{caller} needs each subject's values, and this result has none.")
    return result


def _panels(result: xr.Dataset, models: list[str], width: float) -> tuple[Figure, list[Axes]]:
    about, columns = reading.presentation(result), style.columns_for(len(models))
    figure, axes = style.panels(len(models), columns, 2.3, width, sharey=about.shared_scale)
    for own in axes[::columns]:
        own.set_ylabel(naming.axis_label(about.labels["subjects"], result[about.subjects]))
    return figure, axes


def _group_lines(axes: Axes, own: xr.Dataset) -> Key:
    times, key = style.milliseconds(own), Key()
    values = own[reading.presentation(own).subjects].values.reshape(-1, len(times))
    for name, colour in zip(used(own)["groups"], CONDITION_COLOURS, strict=False):
        members = values[own["between_value"].values == name]
        low, high = group.t_interval(members, reading.alpha(own))
        artists: list[Artist] = [*axes.plot(times, group.mean(members), color=colour, zorder=3)]
        artists.append(axes.fill_between(times, low, high, color=colour, alpha=0.15, lw=0))
        probes.in_series(name, colour, artists)
        key.append((artists[0], name))
    style.zero_line(axes)
    style.time_axis(axes, times)
    return key


def _by_group(axes: Axes, table: pd.DataFrame, groups: list[str], colour: str) -> tuple:
    for place, name in enumerate(groups):
        scores = table["y"][table["x"] == name]
        jitter = 0.3 * ((np.arange(len(scores)) * _GOLDEN_RATIO + 0.5) % 1 - 0.5)
        axes.plot(place + jitter, scores, "o", color=colour, ms=3.5, mew=0, alpha=0.7)
        mean = axes.hlines(scores.mean(), place - 0.25, place + 0.25, INK, linewidth=1.5)
    style.named_places(axes, groups)
    return mean, "Mean"


def _by_number(axes: Axes, table: pd.DataFrame, colour: str) -> tuple:
    axes.plot(table["x"], table["y"], "o", color=colour, ms=3.5, mew=0, alpha=0.7)
    if table["x"].nunique() > 1:
        ends = [table["x"].min(), table["x"].max()]
        axes.plot(ends, np.polyval(np.polyfit(table["x"], table["y"], 1), ends), color=INK, lw=1)
    return Line2D([], [], color=INK, linewidth=1), "Least-squares line"
