"""Event-related potentials, their field power and their components."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from clusterrsa.analyses.presentation import Presentation
from clusterrsa.report import naming, reading, selections
from clusterrsa.report.colours import CONDITION_COLOURS, GREY, INK
from clusterrsa.report.figures import probes, style
from clusterrsa.report.figures.conditions import paired_dots
from clusterrsa.report.figures.labels import label
from clusterrsa.report.figures.scalp import front_to_back
from clusterrsa.report.figures.style import Key, Names, figure_of
from clusterrsa.report.room import MOST_CONDITIONS, MOST_PANELS
from clusterrsa.report.values import Slice
from clusterrsa.text import match

_MIDLINE = ("Fz", "Cz", "Pz", "Oz")
_SOLID_LINES = 7  # Further conditions are dashed, since colour alone tells few apart.


@figure_of("erp", "condition")
def erps(result: xr.Dataset, channels: Names = None) -> Figure:
    """Grand averages by condition. Bars mark where a difference between them is significant.

    Parameters
    ----------
    channels
        The default is Fz, Cz, Pz and Oz, or else four channels from front to back. The channel in
        which a significant difference is largest takes the last place.

    Examples
    --------
    >>> figure = erps(results["erps"], ["Cz", "Pz"])
    """
    if "time" not in result.dims:
        return _amplitudes(result, channels)
    shown, looks = _shown_channels(result, channels), _looks(result)
    times, columns = style.milliseconds(result), style.columns_for(len(shown))
    height = 2.3 if len(shown) == 1 else 1.7
    figure, axes = style.panels(len(shown), columns, height, sharex=True, sharey=True)
    slices = [Slice("erp", {"condition": name}) for name in looks]
    if "contrast" in result.dims:
        contrasts = result["contrast"].values[:MOST_PANELS]
        slices += [Slice("difference", {"contrast": name}) for name in contrasts]
    for number, (channel, own) in enumerate(zip(shown, axes, strict=True)):
        for condition, look in looks.items():
            lines = own.plot(times, result["erp"].sel(condition=condition, channel=channel), **look)
            probes.in_series(condition, look["color"], lines)
        style.zero_line(own)
        style.time_axis(own, times, named=number + columns >= len(shown))
        own.set_title(label(channel))
        if number % columns == 0:
            own.set_ylabel(_amplitude(result))
        fixed = {"channel": style.positions(result, "channel", [channel])[0]}
        probes.readable(own, slices, x=probes.along_time(times), fixed=fixed)
    key: Key = [(Line2D([], [], **look), condition) for condition, look in looks.items()]
    if "p_group" in result and "contrast" in result.dims:
        passed = reading.significant(result).any("contrast").sel(channel=shown).values
        for own, mask in zip(axes, passed, strict=True):
            style.significance_bars(own, times, [(None, GREY, mask)])
        if passed.any():
            key.append((Line2D([], [], color=GREY, linewidth=3), "Significant difference"))
    style.legend(figure, key)
    return figure


def _amplitudes(result: xr.Dataset, channels: Names) -> Figure:
    """Each subject's means, where trials have one sample."""
    if "channel" not in result.dims:
        result = result.expand_dims("channel").drop_vars("channel_position", errors="ignore")
    shown = _shown_channels(result, channels)
    columns = style.columns_for(len(shown))
    figure, axes = style.panels(
        len(shown), columns, 2.2, min(style.WIDTH, 4 * columns), sharey=True
    )
    for channel, own in zip(shown, axes, strict=True):
        values = result.sel(channel=channel).isel(condition=slice(MOST_CONDITIONS))
        key = paired_dots(own, values["subject_erp"], values["erp"], GREY)
        own.set(title=label(channel), ylabel=_amplitude(result))
    style.legend(figure, key)
    return figure


def _amplitude(result: xr.Dataset) -> str:
    return naming.axis_label(reading.presentation(result).label, result["erp"])


def _shown_channels(result: xr.Dataset, wanted: Names) -> list[str]:
    names = result["channel"].values
    if wanted:
        return style.chosen(wanted, names, "channel")
    shown = [names[position] for position in match(_MIDLINE, names) if position >= 0]
    if not shown:
        spread = np.unique(np.linspace(0, len(names) - 1, 4).round().astype(int))
        shown = list(names[front_to_back(result)][spread])
    if "contrast" in result.dims and len(names) > 1:
        peak = reading.peaks(result).iloc[0]
        if peak["found"] and peak["channel"] not in shown:
            shown[3:] = [peak["channel"]]
    return shown


def _looks(result: xr.Dataset) -> dict[str, dict[str, Any]]:
    looks = {}
    for number, name in enumerate(result["condition"].values[:MOST_CONDITIONS]):
        dashes = "-" if number < _SOLID_LINES else "--"
        looks[name] = {"color": CONDITION_COLOURS[number], "linestyle": dashes, "linewidth": 1.1}
    return looks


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
    >>> from clusterrsa import open_quality, open_responses
    >>> figure = word_erps(open_responses("out"), open_quality("out"))
    """
    shown = _shown_channels(responses, channels)
    known = dict(zip(words["word"].values, selections.word_classes(words), strict=True))
    classes = np.array([known.get(word) or "" for word in responses["word"].values], object)
    groups = np.array(sorted(set(classes)), object)
    means = []
    for subject in range(responses.sizes["subject"]):
        own = responses.isel(subject=subject).sel(channel=shown)
        weights = (classes == groups[:, None]) * own["n_trials"].values
        with np.errstate(invalid="ignore"):
            shares = weights / weights.sum(1, keepdims=True)
        erp = own["erp"].values
        mean = np.tensordot(shares, np.nan_to_num(erp), 1)
        mean[:, np.isnan(erp).all(0)] = np.nan  # A channel that the subject lacks.
        means.append(mean)
    unnamed = "all words" if len(groups) == 1 else "no class"
    coordinates = {
        "condition": [group or unnamed for group in groups],
        "channel": shown,
        "time": responses["time"],
    }
    averages = xr.DataArray(means, coordinates, ("subject", *coordinates)).mean("subject")
    averages.attrs["units"] = responses["erp"].attrs.get("units", "µV")
    name = "Voltage" if averages.attrs["units"] == "µV" else "Amplitude"
    about = Presentation("Word averages", label=name).to_json()
    return erps(xr.Dataset({"erp": averages}, attrs={"presentation": about}), shown)


@figure_of("gfp", "overall_erp")
def field_power(result: xr.Dataset) -> Figure:
    """Global field power by condition, and every channel with the boundaries of the components.

    Examples
    --------
    >>> figure = field_power(results["erps"])
    """
    times, looks = style.milliseconds(result), _looks(result)
    figure, (top, bottom) = style.panels(2, 1, 1.9, sharex=True)
    key = Key()
    for name, look in looks.items():
        lines = top.plot(times, result["gfp"].sel(condition=name), **look)
        probes.in_series(name, look["color"], lines)
        key.append((lines[0], name))
    power = naming.axis_label("Global field power", result["gfp"])
    top.set(title="By condition", ylabel=power, ylim=(0, None))
    waves = [np.column_stack([times, wave]) for wave in result["overall_erp"].values]
    bottom.add_collection(LineCollection(waves, colors=GREY, linewidths=0.5))
    bottom.plot(times, result["overall_gfp"], color=INK, linewidth=2)
    ends = 1000 * selections.main_components(result)[["start", "stop"]].to_numpy(float)
    # Lines lie between samples, so that two components that meet share one.
    boundaries = np.unique((ends + np.array([-1, 1]) * style.half_step(times)).round(3))
    dashed = [
        bottom.axvline(time, color=INK, linewidth=0.6, linestyle=(0, (4, 3)))
        for time in boundaries[np.isfinite(boundaries)]
    ]
    key += [(line, "Component boundary") for line in dashed[:1]]
    title = "All conditions together: each channel (grey) and field power (black)"
    bottom.set(title=title, ylabel=_amplitude(result))
    style.time_axis(top, times, named=False)
    style.time_axis(bottom, times)
    style.legend(figure, key)
    along = probes.along_time(times)
    probes.readable(top, [Slice("gfp", {"condition": name}) for name in looks], x=along)
    probes.readable(bottom, [Slice("overall_gfp", {})], x=along)
    return figure
