"""What predicts the signal: kernels, scores by channel, and shares of variance."""

import numpy as np
import xarray as xr
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from clusterrsa.errors import InputError
from clusterrsa.report import naming, reading
from clusterrsa.report.colours import GREY, model_colours
from clusterrsa.report.figures import probes, style
from clusterrsa.report.figures.dots import hollow
from clusterrsa.report.figures.labels import label, labels
from clusterrsa.report.figures.scalp import front_to_back
from clusterrsa.report.figures.style import Key, Names, figure_of
from clusterrsa.report.room import MOST_ROWS
from clusterrsa.report.values import Slice


@figure_of("kernel_mean")
def kernels(result: xr.Dataset, models: Names = None) -> Figure:
    """Each model's mean kernel in every channel, with the channel of its best score in colour.

    A model of several features gives the root mean square over them.

    Parameters
    ----------
    models
        The default is the strongest six.

    Examples
    --------
    >>> figure = kernels(results["trf"], "a")
    """
    shown, colours = style.shown_models(result, models), model_colours(result)
    times, ranking = style.milliseconds(result), reading.peaks(result)
    figure, axes = style.panels(len(shown), min(len(shown), 2), 2.0, sharex=True)
    for model, title, own in zip(shown, labels(shown), axes, strict=True):
        kernel = result["kernel_mean"].sel(model=model)
        features = kernel.values[np.isfinite(kernel.values).any((1, 2))]
        name = "Weight" if len(features) == 1 else f"RMS of {len(features)} features' weights"
        waves = features[0] if len(features) == 1 else np.sqrt(np.nanmean(kernel.values**2, 0))
        lines = [np.column_stack([times, wave]) for wave in waves]
        own.add_collection(LineCollection(lines, colors=GREY, linewidths=0.4, alpha=0.7))
        best = ranking.loc[model, "channel"]
        (position,) = style.positions(result, "channel", [best])
        own.plot(times, waves[position], color=colours[model], zorder=3)
        style.zero_line(own)
        style.time_axis(own, times)
        own.set(title=f"{title}, with {label(best)} in colour", xlabel="Lag (ms)")
        own.set_ylabel(naming.axis_label(name, kernel))
        if len(features) == 1:
            source = Slice("kernel_mean", {"model": model})
            fixed = {"feature": 0, "channel": position}
            probes.readable(own, [source], x=probes.along_time(times), fixed=fixed)
    return figure


@figure_of("model", "channel")
def channel_scores(result: xr.Dataset, models: Names = None) -> Figure:
    """Scores that have no time, in each channel from front to back, with their intervals.

    Parameters
    ----------
    models
        The default is the strongest six.

    Examples
    --------
    >>> figure = channel_scores(results["trf"])
    """
    if reading.axes_of(result) != ["channel"]:
        raise InputError("channel_scores needs one score for each model and channel.")
    shown, colours = style.shown_models(result, models), model_colours(result)
    estimate, ends = reading.estimate(result), reading.interval(result)
    order, passed = front_to_back(result), reading.significant(result)
    height = 0.7 + 0.13 * min(len(order), MOST_ROWS)
    width = min(style.WIDTH, 2 + 2 * len(shown))
    shared = reading.presentation(result).shared_scale
    figure, axes = style.panels(len(shown), len(shown), height, width, sharex=shared, sharey=True)
    rows = np.arange(len(order))
    for model, title, own in zip(shown, labels(shown), axes, strict=True):
        colour = colours[model]
        if ends is not None:
            low, high = ends.sel(model=model).values[:, order]
            # The wide intervals of few subjects run off the panel, and do not flatten the rest.
            lines = np.stack([np.column_stack([end, rows]) for end in (low, high)], 1)
            sparse = np.broadcast_to(reading.sparse(result), len(order))[order]
            own.add_collection(LineCollection(lines[~sparse], colors=colour, linewidths=1))
            own.add_collection(LineCollection(lines[sparse], colors=colour, lw=0.5), autolim=False)
        faces = np.where(passed.sel(model=model).values[order], colour, "white").tolist()
        own.scatter(estimate.sel(model=model)[order], rows, 14, faces, edgecolors=colour, zorder=3)
        own.axvline(0, color=GREY, linewidth=0.6, zorder=1)
        own.set_title(title)
        own.locator_params("x", nbins=4)
        source = Slice(str(estimate.name), {"model": model})
        probes.readable(own, [source], y=probes.along_rows("channel", order.tolist()))
    figure.supxlabel(style.score_label(result))
    style.named_rows(axes[0], list(result["channel"].values[order]), MOST_ROWS)
    key: Key = [(Line2D([], [], color=GREY, marker="o", ms=4, linewidth=0), "Significant")]
    style.legend(figure, [*key, (hollow(), "Not significant")])
    return figure


@figure_of("unique_variance", "shared_variance")
def variance_partition(result: xr.Dataset) -> Figure:
    """The held-out variance that each model explains alone, and that others explain too.

    Both are averaged over subjects, and over the channels and times at which any model is
    significant, or else over all.

    Examples
    --------
    >>> figure = variance_partition(results["trf"])
    """
    models, colours = list(reading.peaks(result).index[:MOST_ROWS]), model_colours(result)
    figure, (axes,) = style.panels(1, 1, 0.5 + 0.36 * len(models), 0.7 * style.WIDTH)
    rows, own = np.arange(len(models)), [colours[model] for model in models]
    counted = reading.significant(result).any("model")
    counted |= ~counted.any()
    for name, offset, opacity in (("unique_variance", -0.18, 1), ("shared_variance", 0.18, 0.35)):
        values = 100 * result[name].sel(model=models).where(counted)
        means = values.mean(set(values.dims) - {"model"})
        axes.barh(rows + offset, means, 0.34, color=own, alpha=opacity)
    axes.axvline(0, color=GREY, linewidth=0.6)
    axes.set_xlabel("Held-out variance (%)")
    axes.locator_params("x", nbins=6)
    style.named_rows(axes, models)
    style.legend(figure, [(Patch(color=GREY), "Unique"), (Patch(color=GREY, alpha=0.35), "Shared")])
    return figure
