"""Priming effects against the similarity of prime and target."""

from itertools import combinations
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from clusterrsa.errors import InputError
from clusterrsa.report import naming, reading
from clusterrsa.report.colours import GREY, INK, model_colours
from clusterrsa.report.figures import probes, style
from clusterrsa.report.figures.labels import label, labels
from clusterrsa.report.figures.maps import Map, channel_maps
from clusterrsa.report.figures.style import Key, Names, figure_of
from clusterrsa.report.values import Slice
from clusterrsa.wording import ms, number


def _side_by_side(
    result: xr.Dataset, models: list[str], height: float, ylabel: str
) -> tuple[Figure, list[Axes]]:
    """A panel for each model, with that model's predictor along x."""
    columns = style.columns_for(len(models))
    width = 0.55 * style.WIDTH if len(models) == 1 else style.WIDTH
    figure, axes = style.panels(len(models), columns, height, width, sharey=True)
    for model, own in zip(models, axes, strict=True):
        own.set_xlabel(label(reading.presentation(result).labels[f"similarity:{model}"]))
    for own in axes[::columns]:
        own.set_ylabel(ylabel)
    return figure, axes


@figure_of("similarity", "item")
def pair_similarities(result: xr.Dataset, models: Names = None) -> Figure:
    """How similar each model finds the primes and their targets, as histograms.

    Examples
    --------
    >>> figure = pair_similarities(results["priming"])
    """
    shown, colours = style.shown_models(result, models), model_colours(result)
    figure, axes = _side_by_side(result, shown, 1.6, "Pairs")
    for model, name, own in zip(shown, labels(shown), axes, strict=True):
        values = result["similarity"].sel(model=model).values
        own.stairs(*np.histogram(values, 20), fill=True, color=colours[model])
        own.set_title(f"{name}\nM = {number(values.mean(), 2)}, SD = {values.std(ddof=1):.2f}")
    return figure


@figure_of("effect", "similarity")
def item_scatter(
    result: xr.Dataset, models: Names = None, channel: str | None = None, time: float | None = None
) -> Figure:
    """Each pair's effect against its similarity, at one channel and time.

    Parameters
    ----------
    channel, time
        The default is each model's strongest point. `time` is in seconds.

    Examples
    --------
    >>> figure = item_scatter(results["priming"], "glove", "Pz", 0.3)
    """
    shown, colours = style.shown_models(result, models), model_colours(result)
    about = reading.presentation(result)
    effect = naming.axis_label(about.labels["effect"], result["effect"])
    figure, axes = _side_by_side(result, shown, 2.1, effect)
    for model, name, own in zip(shown, labels(shown), axes, strict=True):
        place = _place(result, model, channel, time)
        there = result[["similarity", "effect", "score"]].sel(model=model, **place)
        known = there["effect"].notnull().values
        x, y = there["similarity"].values[known], there["effect"].values[known]
        own.plot(x, y, "o", color=colours[model], markersize=3, markeredgewidth=0, alpha=0.65)
        if len(set(x)) > 1:
            ends = np.array([x.min(), x.max()])
            own.plot(ends, np.polyval(np.polyfit(x, y, 1), ends), color=INK, linewidth=1)
        where = f"{label(there['channel'].item())}, {ms(there['time'].item())} ms"
        own.set_title(f"{name}\n{where}: {about.symbol} = {number(there['score'].item(), 2)}")
    return figure


def _place(
    result: xr.Dataset, model: str, channel: str | None, time: float | None = None
) -> dict[str, Any]:
    """The model's strongest point, or the channel and the time that were asked for."""
    place = dict(reading.peaks(result).loc[model, reading.axes_of(result)])
    if channel and "channel" in place:
        (place["channel"],) = style.chosen(channel, result["channel"].values, "channel")
    if time is not None and "time" in place:
        place["time"] = style.nearest_time(result, time)
    return place


@figure_of("effect", "score", "time")
def correlation_waveform(
    result: xr.Dataset, models: Names = None, channel: str | None = None
) -> Figure:
    """The correlation over time in one channel, with the threshold of the uncorrected test.

    Parameters
    ----------
    channel
        The default is the channel of each model's strongest point.

    Examples
    --------
    >>> figure = correlation_waveform(results["priming"], "glove", "Pz")
    """
    shown, colours = style.shown_models(result, models), model_colours(result)
    times, passed = style.milliseconds(result), reading.significant(result)
    height = 2.2 if len(shown) == 1 else 1.35
    figure, axes = style.panels(len(shown), 1, height, sharex=True, sharey=True)
    places = [{"model": m, "channel": _place(result, m, channel)["channel"]} for m in shown]
    dashed: dict[str, Any] = {"color": GREY, "linewidth": 0.7, "linestyle": "--"}
    for place, name, own in zip(places, labels(shown), axes, strict=True):
        own.plot(times, result["score"].sel(place), color=colours[place["model"]], zorder=3)
        if "threshold" in result:
            own.plot(times, np.outer(result["threshold"].sel(place), [-1, 1]), **dashed)
        style.zero_line(own)
        style.time_axis(own, times, named=own is axes[-1])
        own.set(title=f"{name} at {label(place['channel'])}", ylabel=style.score_label(result))
        fixed = {"channel": style.positions(result, "channel", [place["channel"]])[0]}
        source = Slice("score", {"model": place["model"]})
        probes.readable(own, [source], x=probes.along_time(times), fixed=fixed)
    bars = Key()
    for place, own in zip(places, axes, strict=True):
        row = (None, colours[place["model"]], passed.sel(place).values)
        bars = style.significance_bars(own, times, [row]) or bars
    if "threshold" in result:
        threshold = Line2D([], [], **dashed), f"p = {reading.alpha(result):g}, uncorrected"
        style.legend(figure, [threshold, *bars])
    return figure


@figure_of("mean_abs_score", "time")
def model_comparison(result: xr.Dataset, models: Names = None) -> Figure:
    """Absolute correlations, averaged over channels. Shading marks where a model beats all others.

    Examples
    --------
    >>> figure = model_comparison(results["priming"])
    """
    shown, colours = style.shown_models(result, models), model_colours(result)
    times, strength = style.milliseconds(result), result["mean_abs_score"]
    best = reading.listed(result, "best", strength)
    figure, (axes,) = style.panels(1, 1, 2.5)
    key = Key()
    for model in shown:
        artists: list[Artist] = [*axes.plot(times, strength.sel(model=model), color=colours[model])]
        for start, stop in style.runs(times, best.sel(model=model).values):
            artists.append(axes.axvspan(start, stop, color=colours[model], alpha=0.18, lw=0))
        probes.in_series(model, colours[model], artists)
        key.append((artists[0], model))
    chance = axes.axhline(result["mean_abs_chance"].item(), color=INK, linestyle=":", linewidth=1)
    key.append((chance, "Chance level"))
    if best.any():
        key.append((Patch(color=GREY, alpha=0.3, linewidth=0), "Beats all others"))
    axes.set(ylabel="|r|, mean over channels", ylim=(0, None))
    style.time_axis(axes, times)
    style.legend(figure, key)
    slices = [Slice("mean_abs_score", {"model": model}) for model in shown]
    probes.readable(axes, slices, x=probes.along_time(times))
    return figure


@figure_of("channel_difference", "time")
def channel_comparison(result: xr.Dataset, models: Names = None) -> Figure:
    """For each pair of models, the difference in absolute correlation by channel and time.

    Parameters
    ----------
    models
        The default is the strongest four of those that were compared.

    Examples
    --------
    >>> figure = channel_comparison(results["priming"], ["glove", "cbow"])
    """
    compared = result.sel(model=result["other_model"].values)
    shown = style.shown_models(compared, models, 4)
    if len(shown) < 2:
        raise InputError("channel_comparison needs two models.")
    difference = compared["channel_difference"].load()
    better = reading.listed(result, "channel_better", difference)
    maps = []
    for first, second in combinations(shown, 2):
        passed = better.loc[first, second].values | better.loc[second, first].values
        source = Slice("channel_difference", {"model": first, "other_model": second})
        maps.append(
            Map(f"{first} − {second}", difference.loc[first, second].values, passed, source)
        )
    return channel_maps(result, maps, "Difference in |r|")
