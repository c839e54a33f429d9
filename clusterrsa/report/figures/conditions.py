"""Scores in each condition."""

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from clusterrsa.report import leaders, reading, views
from clusterrsa.report.colours import CONDITION_COLOURS, GREY, INK, model_colours
from clusterrsa.report.figures import probes, style
from clusterrsa.report.figures.labels import labels
from clusterrsa.report.figures.style import Key, Names, figure_of
from clusterrsa.report.room import MOST_CONDITIONS, MOST_PANELS
from clusterrsa.report.values import Slice

Place = dict[str, str]
_BESIDE = 0.12  # How far a mean stands from its subjects, in conditions.


@figure_of("condition", "model", with_conditions=True)
def condition_scores(result: xr.Dataset, models: Names = None) -> Figure:
    """Each model's scores in all conditions of `by`: as time courses, or as each subject's line.

    Maps of scores are averaged over channels, and those of either sign are shown in their
    strongest channel. Bars mark where any two conditions differ.

    Parameters
    ----------
    models
        The default is the strongest six.

    Examples
    --------
    >>> figure = condition_scores(results["conditions"])
    """
    shown = leaders.leading_models([result])[:MOST_PANELS]
    if models:
        shown = style.chosen(models, result["model"].values, "model")
    differing = [reading.significant(views.seen(result, v)) for v in views.differences(result)]
    over_time, columns = "time" in reading.axes_of(result), style.columns_for(len(shown))
    width = 0.6 * style.WIDTH if len(shown) == 1 and not over_time else style.WIDTH
    shared = reading.presentation(result).shared_scale
    figure, axes = style.panels(len(shown), columns, 2.2, width, sharey=shared)
    places, key = [_place(result, model) for model in shown], Key()
    titles = labels(" in ".join(place.values()) for place in places)
    for place, title, own in zip(places, titles, axes, strict=True):
        style.zero_line(own)
        if over_time:
            key += _courses(own, result, place)
        else:
            key += _dots(own, result, place)
        if differing and not over_time:
            differs = any(passed.sel(place).any() for passed in differing)
            title += "\nsignificant difference" if differs else "\nno significant difference"
        own.set_title(title)
    if differing and over_time:
        times = style.milliseconds(result)
        for place, own in zip(places, axes, strict=True):
            masks = np.array([passed.sel(place) for passed in differing])
            row = (None, GREY, np.asarray(masks.reshape(-1, len(times)).any(0)))
            bars = style.significance_bars(own, times, [row])
            key += [(handle, "Significant difference") for handle, _ in bars]
    name = style.score_label(result)
    if _is_averaged(result, places[0]):
        name += ",\nmean over channels"
    for own in axes[::columns]:
        own.set_ylabel(name)
    style.legend(figure, [(handle, name) for name, handle in {n: h for h, n in key}.items()])
    return figure


def _place(result: xr.Dataset, model: str) -> Place:
    """The model and, if channels may cancel each other, its strongest one in any condition."""
    if not reading.is_signed_map(result):
        return {"model": model}
    sizes = abs(reading.estimate(result).sel(model=model)).where(~reading.sparse(result), 0)
    strongest = sizes.max(set(sizes.dims) - {"channel"}).idxmax("channel")
    return {"model": model, "channel": strongest.item()}


def _is_averaged(result: xr.Dataset, place: Place) -> bool:
    return reading.estimate(result).sel(place).sizes.get("channel", 1) > 1


def _over_channels(values: xr.DataArray) -> xr.DataArray:
    return values.mean("channel") if "channel" in values.dims else values


def _courses(axes: Axes, result: xr.Dataset, place: Place) -> Key:
    times, averaged = style.milliseconds(result), _is_averaged(result, place)
    estimate, ends = reading.estimate(result), reading.interval(result)
    key, slices = Key(), []
    for condition, colour in zip(result["condition"].values, CONDITION_COLOURS, strict=False):
        own = {"condition": condition, **place}
        course = _over_channels(estimate.sel(own))
        artists: list[Artist] = [*axes.plot(times, course, color=colour, zorder=3)]
        if ends is not None and not averaged:
            low, high = ends.sel(own).values.reshape(2, -1)
            artists.append(axes.fill_between(times, low, high, color=colour, alpha=0.15, lw=0))
        probes.in_series(condition, colour, artists)
        key.append((artists[0], condition))
        slices.append(Slice(str(estimate.name), own, averaged, condition))
    style.time_axis(axes, times)
    probes.readable(axes, slices, x=probes.along_time(times))
    return key


def _dots(axes: Axes, result: xr.Dataset, place: Place) -> Key:
    own, shown = result.sel(place), reading.presentation(result)
    own = own.isel(condition=slice(MOST_CONDITIONS))
    subjects, means = _over_channels(own[shown.subjects]), _over_channels(own[shown.estimate])
    key = paired_dots(axes, subjects, means, model_colours(result)[place["model"]])
    if shown.interval in own and not _is_averaged(result, place):
        low, high = own[shown.interval].values.reshape(2, -1)
        bars = axes.vlines(np.arange(len(low)) + _BESIDE, low, high, INK, linewidth=2)
        key.append((bars, reading.coverage(result)))
    return key


def paired_dots(axes: Axes, subjects: xr.DataArray, means: xr.DataArray, colour: str) -> Key:
    """A line through each subject's values in the conditions, with the means beside them."""
    places, values = np.arange(len(means)), subjects.transpose("condition", "subject")
    axes.plot(places, values, "o-", color=colour, markersize=2.5, linewidth=0.5, alpha=0.6)
    (mark,) = axes.plot(places + _BESIDE, means, "D", color=INK, mfc="w", ms=4, zorder=4)
    style.named_places(axes, list(means["condition"].values))
    return [(Line2D([], [], color=GREY, marker="o", ms=2.5, lw=0.5), "Subject"), (mark, "Mean")]
