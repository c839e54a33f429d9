"""Event-related potentials, their field power and their components."""

from itertools import cycle
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from clusterrsa.report import reading
from clusterrsa.report.figures import style
from clusterrsa.report.figures.courses import significance_bars
from clusterrsa.report.figures.scalp import front_to_back
from clusterrsa.report.figures.style import GREY, INK, Names, figure_of
from clusterrsa.report.room import MOST_CONDITIONS
from clusterrsa.text import match

_MIDLINE = ("Fz", "Cz", "Pz", "Oz")


@figure_of("erp", "condition")
def erps(result: xr.Dataset, channels: Names = None) -> Figure:
    """Grand averages by condition. Bars mark where a difference between them is significant.

    Parameters
    ----------
    channels
        The default is Fz, Cz, Pz and Oz, or else four channels from front to back.

    Examples
    --------
    >>> erps(results["erps"], ["Cz", "Pz"])  # doctest: +SKIP
    """
    shown = (
        style.chosen(channels, result["channel"].values, "channel") if channels else _usual(result)
    )
    times, looks = style.milliseconds(result), _looks(result)
    columns = 3 if len(shown) == 3 or len(shown) > 4 else 2
    height = 2.3 if len(shown) == 1 else 1.7
    figure, axes = style.panels(len(shown), columns, height, sharex=True, sharey=True)
    for number, (channel, own) in enumerate(zip(shown, axes, strict=True)):
        for condition, look in looks.items():
            own.plot(times, result["erp"].sel(condition=condition, channel=channel), **look)
        style.zero_line(own)
        style.time_axis(own, times, named=number + columns >= len(shown))
        own.set(title=style.label(channel), ylabel="" if number % columns else "Voltage (µV)")
    key: list[tuple[Any, object]] = [(Line2D([], [], **look), c) for c, look in looks.items()]
    if "p_group" in result:
        passed = reading.significant(result).any("contrast").sel(channel=shown).values
        for own, mask in zip(axes, passed, strict=True):
            significance_bars(own, times, [(GREY, mask)])
        if passed.any():
            key.append((Line2D([], [], color=GREY, linewidth=3), "Significant difference"))
    style.legend(figure, key)
    return figure


def _usual(result: xr.Dataset) -> list[str]:
    names = result["channel"].values
    if midline := [names[at] for at in match(_MIDLINE, names) if at >= 0]:
        return midline
    spread = np.unique(np.linspace(0, len(names) - 1, 4).round().astype(int))
    return list(names[front_to_back(result)][spread])


def _looks(result: xr.Dataset) -> dict[str, dict[str, Any]]:
    colours, names = style.CONDITION_COLOURS, result["condition"].values[:MOST_CONDITIONS]
    return {
        name: {"color": colour, "linestyle": "-" if number < len(colours) else "--", "lw": 1.1}
        for number, (name, colour) in enumerate(zip(names, cycle(colours)))
    }


@figure_of("erp", "word")
def word_erps(responses: xr.Dataset, words: xr.Dataset, channels: Names = None) -> Figure:
    """Grand averages by word class, from a run's word averages. Words weigh by their trials.

    Parameters
    ----------
    words
        A result with the words' properties, such as `open_quality` gives.
    channels
        As for `erps`.

    Examples
    --------
    >>> word_erps(open_responses("out"), open_quality("out"))  # doctest: +SKIP
    """
    names = responses["channel"].values
    shown = style.chosen(channels, names, "channel") if channels else _usual(responses)
    classes = dict(zip(words["word"].values, reading.word_classes(words), strict=True))
    own = np.array([classes.get(word) or "" for word in responses["word"].values], object)
    groups = np.array(sorted(set(own)), object)
    means = []
    for subject in range(responses.sizes["subject"]):
        block = responses.isel(subject=subject).sel(channel=shown)
        weights = (own == groups[:, None]) * block["n_trials"].values
        with np.errstate(invalid="ignore"):
            shares = weights / weights.sum(1, keepdims=True)
        means.append(np.tensordot(shares, np.nan_to_num(block["erp"].values), 1))
    unnamed = "all words" if len(groups) == 1 else "no class"
    labels = {
        "condition": [g or unnamed for g in groups],
        "channel": shown,
        "time": responses["time"],
    }
    averages = xr.DataArray(means, labels, ("subject", *labels)).mean("subject")
    return erps(averages.to_dataset(name="erp"), shown)


@figure_of("gfp", "overall_erp")
def field_power(result: xr.Dataset) -> Figure:
    """Global field power by condition, and every channel with the boundaries of the components.

    Examples
    --------
    >>> field_power(results["erps"])  # doctest: +SKIP
    """
    times, looks = style.milliseconds(result), _looks(result)
    figure, (top, bottom) = style.panels(2, 1, 1.9, sharex=True)
    key: list[tuple[Any, object]] = [
        (top.plot(times, result["gfp"].sel(condition=name), **look)[0], name)
        for name, look in looks.items()
    ]
    top.set(title="By condition", ylabel="Global field power (µV)", ylim=(0, None))
    waves = [np.column_stack([times, wave]) for wave in result["overall_erp"].values]
    bottom.add_collection(LineCollection(waves, colors=GREY, linewidths=0.5))
    bottom.plot(times, result["overall_gfp"], color=INK, linewidth=2)
    boundaries = np.unique(reading.main_components(result)[["start", "stop"]].to_numpy(float))
    lines = [
        bottom.axvline(1000 * time, color=INK, linewidth=0.6, linestyle=(0, (4, 3)))
        for time in boundaries[np.isfinite(boundaries)]
    ]
    key += [(line, "Component boundary") for line in lines[:1]]
    title = "All conditions together: each channel (grey) and field power (black)"
    bottom.set(title=title, ylabel="Voltage (µV)")
    style.time_axis(top, times, named=False)
    style.time_axis(bottom, times)
    style.legend(figure, key)
    return figure
