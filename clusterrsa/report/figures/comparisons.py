"""Scores in each condition, and in each group of subjects."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from clusterrsa.analyses.presentation import used
from clusterrsa.errors import InputError
from clusterrsa.report import reading, views
from clusterrsa.report.colours import CONDITION_COLOURS, GREY, INK, model_colours
from clusterrsa.report.figures import probes, style
from clusterrsa.report.figures.labels import label, labels
from clusterrsa.report.figures.style import Key, Names, figure_of
from clusterrsa.report.findings.phrases import place_of
from clusterrsa.report.room import MOST_CONDITIONS, MOST_PANELS
from clusterrsa.report.values import Slice

_GOLDEN_RATIO = 0.618


@figure_of("condition", "model", with_conditions=True)
def condition_scores(result: xr.Dataset, models: Names = None) -> Figure:
    """Each model's scores in all conditions of `by`: as time courses, or as each subject's line.

    Maps are averaged over channels. Bars mark where any two conditions differ.

    Parameters
    ----------
    models
        The default is the strongest six.

    Examples
    --------
    >>> condition_scores(results["attention"])  # doctest: +SKIP
    """
    shown = reading.leading_models([result])[:MOST_PANELS]
    if models:
        shown = style.chosen(models, result["model"].values, "model")
    differing = [reading.significant(views.seen(result, v)) for v in views.differences(result)]
    values = reading.estimate(result)[:MOST_CONDITIONS]
    spatial, columns = values.sizes.get("channel", 1) > 1, style.columns_for(len(shown))
    width = 0.6 * style.WIDTH if len(shown) == 1 and "time" not in values.dims else style.WIDTH
    figure, axes = style.panels(
        len(shown), columns, 2.2, width, sharey=reading.presentation(result).shared_scale
    )
    key = Key()
    for model, title, own in zip(shown, labels(shown), axes, strict=True):
        own.set_title(title)
        style.zero_line(own)
        if "time" in values.dims:
            key += _condition_courses(own, result, model, spatial)
        else:
            key += _paired_dots(own, result, model)
    if "time" in values.dims and differing:
        times, passed = style.milliseconds(result), np.logical_or.reduce(differing)
        for position, own in zip(style.positions(result, "model", shown), axes, strict=True):
            mask = passed[position].reshape(-1, len(times)).any(0)
            bars = style.significance_bars(own, times, [(None, GREY, mask)])
            key += [(handle, "Significant difference") for handle, _ in bars]
    name = style.score_label(result) + (", mean over channels" if spatial else "")
    for own in axes[::columns]:
        own.set_ylabel(name)
    style.legend(figure, [(handle, name) for name, handle in {n: h for h, n in key}.items()])
    return figure


def _over_channels(values: xr.DataArray) -> xr.DataArray:
    return values.mean("channel") if "channel" in values.dims else values


def _condition_courses(axes: Axes, result: xr.Dataset, model: str, spatial: bool) -> Key:
    times, estimate, ends = (
        style.milliseconds(result),
        reading.estimate(result),
        reading.interval(result),
    )
    key, slices = Key(), []
    for condition, colour in zip(result["condition"].values, CONDITION_COLOURS, strict=False):
        place = {"condition": condition, "model": model}
        course = _over_channels(estimate.sel(place))
        artists: list[Artist] = [*axes.plot(times, course, color=colour, zorder=3)]
        if ends is not None and not spatial:
            low, high = ends.sel(place).values.reshape(2, -1)
            artists.append(axes.fill_between(times, low, high, color=colour, alpha=0.15, lw=0))
        probes.in_series(condition, colour, artists)
        key.append((artists[0], condition))
        slices.append(Slice(str(estimate.name), place, spatial, condition))
    style.time_axis(axes, times)
    probes.readable(axes, slices, x=probes.along_time(times))
    return key


def _paired_dots(axes: Axes, result: xr.Dataset, model: str) -> Key:
    own = result.sel(model=model).isel(condition=slice(MOST_CONDITIONS))
    shown, places = reading.presentation(result), np.arange(own.sizes["condition"])
    subjects = _over_channels(own[shown.subjects]).transpose("condition", "subject")
    colour = model_colours(result)[model]
    axes.plot(places, subjects, "o-", color=colour, markersize=2.5, linewidth=0.5, alpha=0.6)
    means = _over_channels(own[shown.estimate])
    (mark,) = axes.plot(places + 0.12, means, "D", color=INK, mfc="w", ms=4, zorder=4)
    key: Key = [(Line2D([], [], color=GREY, marker="o", ms=2.5, lw=0.5), "Subject"), (mark, "Mean")]
    if shown.interval in own and "channel" not in own.dims:
        low, high = own[shown.interval].values
        bars = axes.vlines(places + 0.12, low, high, INK, linewidth=2)
        key.append((bars, reading.coverage(result)))
    _name_places(axes, list(own["condition"].values))
    return key


def _name_places(axes: Axes, names: list[str]) -> None:
    axes.set_xticks(range(len(names)), labels(names))
    if len(names) > 2:
        axes.set_xticks(range(len(names)), labels(names), rotation=45, ha="right")
    axes.set_xlim(-0.5, len(names) - 0.5)


@figure_of("between_effect")
def between_subjects(result: xr.Dataset, models: Names = None) -> Figure:
    """Each subject's score by group, or against the number that `between` names.

    A result over time or channels is shown where the effect is strongest.

    Parameters
    ----------
    models
        Models, or an ERP's conditions. The default is the six with the largest effects.

    Examples
    --------
    >>> between_subjects(results["groups"])  # doctest: +SKIP
    """
    if reading.presentation(result).estimate != "between_effect":
        result = views.seen(result, views.between(result)[0])
    about, groups = reading.presentation(result), used(result)["groups"]
    if about.subjects not in result:
        raise InputError("between_subjects needs each subject's values, and this result has none.")
    shown, ranking = style.shown_models(result, models), reading.peaks(result)
    columns, colours = style.columns_for(len(shown)), model_colours(result)
    width = 0.6 * style.WIDTH if len(shown) == 1 else style.WIDTH
    figure, axes = style.panels(
        len(shown), columns, 2.2, width, sharey=reading.presentation(result).shared_scale
    )
    for model, title, own in zip(shown, labels(shown), axes, strict=True):
        peak = ranking.loc[model]
        scores = reading.at_peak(result[about.subjects], peak)
        table = pd.DataFrame({"x": result["between_value"].values, "y": scores}).dropna()
        mark = (
            _by_group(own, table, groups, colours[model])
            if groups
            else _by_number(own, table, colours[model])
        )
        own.set(title=f"{title}\n{place_of(result, peak)}".strip())
        own.set_xlabel(label(about.labels["between_value"]))
    for own in axes[::columns]:
        own.set_ylabel(reading.axis_label(about.labels["subjects"], result[about.subjects]))
    style.legend(figure, [(Line2D([], [], color=GREY, marker="o", ms=3.5, lw=0), "Subject"), mark])
    return figure


def _by_group(axes: Axes, table: pd.DataFrame, groups: list[str], colour: str) -> tuple:
    for place, group in enumerate(groups):
        scores = table["y"][table["x"] == group]
        jitter = 0.3 * ((np.arange(len(scores)) * _GOLDEN_RATIO + 0.5) % 1 - 0.5)
        axes.plot(place + jitter, scores, "o", color=colour, ms=3.5, mew=0, alpha=0.7)
        mean = axes.hlines(scores.mean(), place - 0.25, place + 0.25, INK, linewidth=1.5)
    _name_places(axes, groups)
    return mean, "Mean"


def _by_number(axes: Axes, table: pd.DataFrame, colour: str) -> tuple:
    axes.plot(table["x"], table["y"], "o", color=colour, ms=3.5, mew=0, alpha=0.7)
    if table["x"].nunique() > 1:
        ends = [table["x"].min(), table["x"].max()]
        axes.plot(ends, np.polyval(np.polyfit(table["x"], table["y"], 1), ends), color=INK, lw=1)
    return Line2D([], [], color=INK, linewidth=1), "Least-squares line"
