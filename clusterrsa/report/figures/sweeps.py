"""Scores along a network's depth, and along the length of its context."""

from itertools import cycle

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from clusterrsa.errors import InputError
from clusterrsa.report import reading, sweeps
from clusterrsa.report.colours import GREY, INK, MODEL_COLOURS
from clusterrsa.report.figures import probes, style
from clusterrsa.report.figures.dots import hollow
from clusterrsa.report.figures.style import Key, figure_of
from clusterrsa.report.room import MOST_PANELS
from clusterrsa.report.sweeps import Sweep


@figure_of("model")
def score_by_depth(result: xr.Dataset) -> Figure:
    """Each layer's score with its interval, beside the untrained network and random vectors.

    A result over time or channels gives each layer's strongest point.

    Examples
    --------
    >>> figure = score_by_depth(results["layers"])
    """
    found = sweeps.along(result, "layer")
    if not found:
        raise InputError('score_by_depth needs layers of one network. Set layers = "all".')
    figure, axes = _sweeps(result, found, {step: step for own in found for step in own.steps})
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("Layer (0 is the input)")
    return figure


@figure_of("model")
def score_by_context(result: xr.Dataset) -> Figure:
    """The score with each number of earlier words as context, with intervals and controls.

    A result over time or channels gives each length's strongest point.

    Examples
    --------
    >>> score_by_context(results["context"])  # doctest: +SKIP
    """
    found = sweeps.along(result, "context")
    if not found:
        raise InputError("score_by_context needs a sweep, such as context = [0, 2, 8].")
    lengths = sorted({step for own in found for step in own.steps})
    # Lengths are usually doubled from one to the next, so they are spaced evenly.
    figure, axes = _sweeps(result, found, {length: place for place, length in enumerate(lengths)})
    axes.set_xticks(range(len(lengths)), map(str, lengths))
    axes.set_xlabel("Earlier words in the context")
    return figure


def _sweeps(result: xr.Dataset, found: list[Sweep], places: dict[int, int]) -> tuple[Figure, Axes]:
    """A line for each sweep, at the place of each step. A control takes its network's colour."""
    ranking = reading.peaks(result)
    ends = reading.interval(result)
    ranking[["low", "high"]] = np.nan if ends is None else reading.at_peaks(ends, ranking)
    trained = [own for own in found if not own.is_control][:MOST_PANELS]
    colours = dict(zip([own.name for own in trained], cycle(MODEL_COLOURS)))
    for own in [own for own in found if own.is_control][:MOST_PANELS]:
        twins = [colours[other.name] for other in trained if other.network == own.network]
        colours[own.name] = twins[0] if len(twins) == 1 else GREY
    figure, (axes,) = style.panels(1, 1, 2.7)
    key = Key()
    for own in found:
        if own.name in colours:
            x = np.array([places[step] for step in own.steps])
            artists = _line(axes, x, ranking.loc[own.models], colours[own.name], own.is_control)
            probes.in_series(own.name, colours[own.name], artists)
            key.append((artists[0], own.name))
    key += _choices(axes, result, trained, places)
    swept = {model.partition(":")[0] for own in found for model in own.models}
    lone = [m for m in sweeps.controls(result) if m.partition(":")[0] not in swept][:MOST_PANELS]
    for model, dashes in zip(lone, cycle([":", "-.", "--"])):
        peak = ranking.loc[model]
        artists = [axes.axhline(peak["value"], color=GREY, linestyle=dashes, linewidth=1)]
        if ends is not None:
            artists.append(axes.axhspan(peak["low"], peak["high"], color=GREY, alpha=0.12, lw=0))
        probes.in_series(model, GREY, artists)
        key.append((artists[0], model))
    axes.use_sticky_edges = False
    style.zero_line(axes)
    suffix = ",\nat its strongest" if reading.axes_of(result) else ""
    axes.set_ylabel(style.score_label(result) + suffix)
    style.legend(figure, [*key, (hollow(), "Not significant")])
    return figure, axes


def _choices(axes: Axes, result: xr.Dataset, drawn: list[Sweep], places: dict[int, int]) -> Key:
    """The interval of each sweep's best model. A map's is of its mean, which is not drawn."""
    if reading.axes_of(result) or "sweep" not in result.dims:
        return []
    steps = {
        model: step for own in drawn for model, step in zip(own.models, own.steps, strict=True)
    }
    best = reading.table(result, "sweep")
    best = best[best["best"].isin(steps)]
    if best.empty:
        return []
    x = [places[steps[model]] for model in best["best"]]
    axes.vlines(x, best["lower"], best["upper"], INK, linewidth=1, zorder=3.5)
    mark = Line2D([], [], color=INK, marker="|", markersize=8, linewidth=0)
    return [(mark, f"Best, {reading.coverage(result)}")]


def _line(
    axes: Axes, x: np.ndarray, peaks: pd.DataFrame, colour: str, is_control: bool
) -> list[Artist]:
    """Scores with their band. The marks of those that are not significant are hollow."""
    dashes = "--" if is_control else "-"
    faces = np.where(peaks["found"], colour, "white")
    return [
        *axes.plot(x, peaks["value"], dashes, color=colour, zorder=3),
        axes.fill_between(x, peaks["low"], peaks["high"], color=colour, alpha=0.15, linewidth=0),
        axes.scatter(x, peaks["value"], 16, faces.tolist(), edgecolors=colour, lw=0.9, zorder=4),
    ]
