"""Priming effects against the similarity of prime and target."""

from itertools import combinations
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from clusterrsa import wording
from clusterrsa.errors import InputError
from clusterrsa.report import reading
from clusterrsa.report.figures import style
from clusterrsa.report.figures.courses import runs, significance_bars
from clusterrsa.report.figures.maps import channel_maps
from clusterrsa.report.figures.style import GREY, INK, Names, figure_of


def _predictor(result: xr.Dataset, model: str) -> str:
    return style.label(reading.presentation(result).labels[f"similarity:{model}"])


def _side_by_side(count: int, height: float, **shared: Any) -> tuple[Figure, list, int]:
    columns = 2 if count in (2, 4) else 3
    width = style.WIDTH * (0.55 if count == 1 else 1)
    return *style.panels(count, columns, height, width, **shared), columns


@figure_of("similarity", "item")
def pair_similarities(result: xr.Dataset, models: Names = None) -> Figure:
    """How similar each model finds the primes and their targets, as histograms.

    Examples
    --------
    >>> pair_similarities(results["priming"])  # doctest: +SKIP
    """
    shown, colours = style.shown_models(result, models), style.model_colours(result)
    figure, axes, columns = _side_by_side(len(shown), 1.6, sharey=True)
    for number, (model, own) in enumerate(zip(shown, axes, strict=True)):
        values = result["similarity"].sel(model=model).values
        own.stairs(*np.histogram(values, 20), fill=True, color=colours[model])
        spread = f"M = {wording.number(values.mean(), 2)}, SD = {values.std(ddof=1):.2f}"
        own.set(title=f"{style.label(model)}\n{spread}", xlabel=_predictor(result, model))
        own.set_ylabel("" if number % columns else "Pairs")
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
    >>> item_scatter(results["priming"], "glove", "Oz", 0.3)  # doctest: +SKIP
    """
    shown, colours = style.shown_models(result, models), style.model_colours(result)
    figure, axes, columns = _side_by_side(len(shown), 2.1, sharey=True)
    about = reading.presentation(result)
    for number, (model, own) in enumerate(zip(shown, axes, strict=True)):
        place = _place(result, model, channel, time)
        at = result[["similarity", "effect", "score"]].sel(model=model, **place)
        x, y = at["similarity"].values, at["effect"].values
        own.plot(x, y, "o", color=colours[model], markersize=3, markeredgewidth=0, alpha=0.65)
        ends = np.array([x.min(), x.max()])
        if np.ptp(x) and np.isfinite(y).all():
            own.plot(ends, np.polyval(np.polyfit(x, y, 1), ends), color=INK, linewidth=1)
        where = f"{style.label(place['channel'])}, {wording.ms(place['time'])} ms"
        r = f"{about.symbol} = {wording.number(at['score'].item(), 2)}"
        own.set(title=f"{style.label(model)}\n{where}: {r}", xlabel=_predictor(result, model))
        own.set_ylabel(
            "" if number % columns else reading.axis_label(about.labels["effect"], result["effect"])
        )
    return figure


def _place(
    result: xr.Dataset, model: str, channel: str | None, time: float | None = None
) -> dict[str, Any]:
    peak = reading.peaks(result).loc[model]
    named = channel and style.chosen(channel, result["channel"].values, "channel")[0]
    when = peak["time"] if time is None else style.nearest_time(result, time)
    return {"channel": named or peak["channel"], "time": when}


@figure_of("effect", "score")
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
    >>> correlation_waveform(results["priming"], "glove", "Oz")  # doctest: +SKIP
    """
    shown, colours = style.shown_models(result, models), style.model_colours(result)
    times, passed = style.milliseconds(result), reading.significant(result)
    height = 2.2 if len(shown) == 1 else 1.35
    figure, axes = style.panels(len(shown), 1, height, sharex=True, sharey=True)
    places = [{"model": m, "channel": _place(result, m, channel)["channel"]} for m in shown]
    dashed: dict[str, Any] = {"color": GREY, "linewidth": 0.7, "linestyle": "--"}
    for place, own in zip(places, axes, strict=True):
        own.plot(times, result["score"].sel(place), color=colours[place["model"]], zorder=3)
        if "threshold" in result:
            own.plot(times, np.outer(result["threshold"].sel(place), [-1, 1]), **dashed)
        style.zero_line(own)
        style.time_axis(own, times, named=own is axes[-1])
        title = " at ".join(map(style.label, place.values()))
        own.set(title=title, ylabel=style.score_label(result))
    for place, own in zip(places, axes, strict=True):
        significance_bars(own, times, [(colours[place["model"]], passed.sel(place).values)])
    if "threshold" in result:
        corrected = "uncorrected" if reading.correction(result) == "none" else "corrected"
        key = [
            (Line2D([], [], **dashed), f"p = {reading.alpha(result):g}, uncorrected"),
            (Line2D([], [], color=GREY, linewidth=3), f"Significant, {corrected}"),
        ]
        style.legend(figure, key)
    return figure


@figure_of("mean_abs_score")
def model_comparison(result: xr.Dataset, models: Names = None) -> Figure:
    """Absolute correlations, averaged over channels. Shading marks where a model beats all others.

    Examples
    --------
    >>> model_comparison(results["priming"])  # doctest: +SKIP
    """
    times, colours = style.milliseconds(result), style.model_colours(result)
    best = reading.listed(result, "best", result["mean_abs_score"])
    figure, (axes,) = style.panels(1, 1, 2.5)
    key: list[tuple[Any, object]] = []
    for model in style.shown_models(result, models):
        course = result["mean_abs_score"].sel(model=model)
        key.append((axes.plot(times, course, color=colours[model])[0], model))
        for start, stop in zip(*runs(times, best.sel(model=model).values), strict=True):
            axes.axvspan(start, stop, color=colours[model], alpha=0.18, linewidth=0)
    chance = axes.axhline(result["mean_abs_chance"].item(), color=INK, linestyle=":", linewidth=1)
    key += [(chance, "Chance level")]
    key += [(Patch(color=GREY, alpha=0.3, linewidth=0), "Beats all others")] * bool(best.any())
    axes.set(ylabel="|r|, mean over channels", ylim=(0, None))
    style.time_axis(axes, times)
    style.legend(figure, key)
    return figure


@figure_of("channel_difference")
def channel_comparison(result: xr.Dataset, models: Names = None) -> Figure:
    """For each pair of models, the difference in absolute correlation by channel and time.

    Parameters
    ----------
    models
        The default is the strongest four of those that were compared.

    Examples
    --------
    >>> channel_comparison(results["priming"], ["glove", "cbow"])  # doctest: +SKIP
    """
    compared = result.sel(model=result["other_model"].values)
    pairs = list(combinations(style.shown_models(compared, models, 4), 2))
    if not pairs:
        raise InputError("channel_comparison needs two models.")
    difference = compared["channel_difference"].load()
    better = reading.listed(result, "channel_better", difference)
    maps = np.array([difference.loc[pair] for pair in pairs])
    passed = np.array([better.loc[pair] | better.loc[pair[::-1]] for pair in pairs])
    titles = [" − ".join(map(style.label, pair)) for pair in pairs]
    return channel_maps(result, maps, passed, titles, "Difference in |r|")
