"""Results that give each subject one number: scores of whole waveforms, and behaviour."""

from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from clusterrsa.errors import InputError
from clusterrsa.report import reading
from clusterrsa.report.figures import style
from clusterrsa.report.figures.style import GREY, INK, PALE, Result, figure_of
from clusterrsa.report.room import MOST_PANELS

_TITLES = {
    "score": "Each model alone",
    "adjusted_score": "Adjusted, as tested",
    "semipartial": "Semipartial: other models removed",
    "adjusted_semipartial": "Adjusted and semipartial",
}


@figure_of("score_mean")
def scores(result: xr.Dataset) -> Figure:
    """Each subject's score as a dot, with the mean, its intervals and the noise ceiling.

    Semipartial scores stand beside the simple ones, and the best model is at the top.

    Examples
    --------
    >>> scores(results["main"]).savefig("scores.pdf")  # doctest: +SKIP
    """
    if "time" in result.dims:
        raise InputError("scores needs one score for each model. Use time_course for this result.")
    result = result.sel(model=list(reading.peaks(result).index))
    names = [name for name in _TITLES if name in result and result[name].notnull().any()]
    names, models = names or ["score"], result["model"].values
    height = 0.75 + len(models) * (0.5 if len(models) <= 8 else 0.16)
    figure, axes = style.panels(len(names), 2, height, sharex=True, sharey=True)
    key: dict[str, Any] = {}
    for name, own in zip(names, axes, strict=True):
        key |= _subject_dots(own, result, name) | _references(own, result, name)
        own.set(title=_TITLES[name] if len(names) > 1 else "", xlabel=style.score_label(result))
    model_rows(axes[0], models)
    style.legend(figure, [(handle, text) for text, handle in key.items()])
    return figure


def model_rows(axes: Axes, labels: Any) -> None:
    axes.set_yticks(range(len(labels)), map(style.label, labels))
    axes.set_ylim(len(labels) - 0.4, -0.6)


def _subject_dots(axes: Axes, result: xr.Dataset, name: str) -> dict[str, Any]:
    values, colours = result[name].values, list(style.model_colours(result).values())
    rows, roomy = np.arange(len(colours)), len(colours) <= 8
    # The golden ratio spreads any number of dots evenly, and the same way each time.
    jitter = ((np.arange(len(values)) * 0.618 + 0.5) % 1 - 0.5) * (0.3 if roomy else 0.6)
    places = (rows + jitter[:, None] - 0.17 * roomy).ravel()
    size, below = 11 if roomy else 4, rows + 0.15 * roomy
    axes.scatter(values.ravel(), places, size, colours * len(values), alpha=0.7, lw=0, zorder=2)
    axes.axvline(0, color=GREY, linewidth=0.6, zorder=1)
    key: dict[str, Any] = {"Subject": Line2D([], [], color=GREY, marker="o", ms=3.5, mew=0, lw=0)}
    if len(values) == 1:
        return key
    mean = result[f"{name}_mean"].values
    (key["Mean"],) = axes.plot(mean, below, "D", color=INK, mfc="w", ms=3.5, mew=0.8, zorder=4)
    intervals = [(f"{name}_interval", "subjects", 2.4)]
    intervals += [("two_factor_interval", "subjects and words", 0.8)] * (name == "score")
    for variable, over, width in intervals:
        if variable in result:
            low, high = result[variable].values
            lines = axes.hlines(below, low, high, INK, linewidth=width, zorder=3)
            key[f"{reading.coverage(result)}, {over}"] = lines
    return key


def _references(axes: Axes, result: xr.Dataset, name: str) -> dict[str, Any]:
    key: dict[str, Any] = {}
    if "noise_ceiling" in result and result["noise_ceiling"].notnull().all():
        key["Noise ceiling"] = axes.axvspan(*result["noise_ceiling"].values, color=PALE, zorder=0)
        axes.use_sticky_edges = False
    if name == "score" and (chance := reading.chance_level(result)) is not None:
        rows = np.arange(chance.size)
        axes.vlines(chance, rows - 0.4, rows + 0.4, INK, ":", lw=1)
        key["Chance level"] = Line2D([], [], color=INK, linestyle=":", linewidth=1)
    return key


def scores_by_analysis(results: Mapping[str, Result]) -> Figure:
    """Mean scores and intervals in each analysis that gives one score for each model.

    Examples
    --------
    >>> scores_by_analysis(clusterrsa.open_results("out"))  # doctest: +SKIP
    """
    every = {n: r.to_dataset() if isinstance(r, xr.DataTree) else r for n, r in results.items()}
    usable = {name: result for name, result in every.items() if reading.is_single_score(result)}
    if not usable:
        raise InputError("scores_by_analysis needs analyses with one score for each model.")
    models = reading.leading_models(usable.values())[:MOST_PANELS]
    colours = style.shared_colours(list(usable.values()))
    for result in usable.values():
        colours |= style.model_colours(result) if "model_colour" in result else {}
    with mpl.rc_context(style.parameters()):
        figure, (axes,) = style.panels(1, 1, 0.5 + len(usable) * (0.14 + 0.1 * len(models)))
        for row, result in enumerate(usable.values()):
            axes.axhspan(row - 0.5, row + 0.5, color=PALE, alpha=0.4 * (row % 2), linewidth=0)
            for model, peak in reading.peaks(result).iterrows():
                if model in models:
                    place = row + (models.index(model) + 1) / (len(models) + 1) - 0.5
                    ends = reading.interval(result)
                    span = None if ends is None else ends.sel(model=model).values
                    point(axes, peak["value"], span, place, colours[model], peak["found"])
        axes.axvline(0, color=GREY, linewidth=0.6, zorder=1)
        labels = dict.fromkeys(map(style.score_label, usable.values()))
        axes.set_xlabel(" or ".join(labels))
        model_rows(axes, list(usable))
        style.legend(
            figure, [(Line2D([], [], color=colours[m], marker="o", ms=4), m) for m in models]
        )
    return figure


def point(
    axes: Axes, value: float, ends: np.ndarray | None, row: float, colour: str, found: bool
) -> None:
    """An estimate and its interval. The mark is hollow unless it is significant."""
    if ends is not None:
        axes.plot(ends, [row, row], color=colour)
    face = colour if found else "w"
    axes.plot(value, row, "o", color=colour, ms=4.5, mfc=face, clip_on=False, in_layout=False)


@figure_of("difference", "other_model", "score_mean")
def model_pairs(result: xr.Dataset) -> Figure:
    """Each model's lead over each other one, and how much the models resemble each other.

    Examples
    --------
    >>> model_pairs(results["main"])  # doctest: +SKIP
    """
    if "time" in result.dims:
        raise InputError("model_pairs needs one score for each model.")
    order = list(reading.peaks(result).index)
    result = result.sel(model=order, other_model=order)
    titles = {"difference": "Row's score less column's", "model_correlation": "Model with model"}
    names, many = [name for name in titles if name in result], len(order) > 16
    height, width = (6.0, style.WIDTH) if many else (2.7, style.WIDTH * len(names) / 2)
    figure, axes = style.panels(len(names), 1 if many else 2, height, width)
    for name, own in zip(names, axes, strict=True):
        values = np.where(np.eye(len(order), dtype=bool), np.nan, result[name].values)
        image = own.imshow(values, "RdBu_r", vmin=-style.reach(values), vmax=style.reach(values))
        texts, size = list(map(style.label, order)), min(8, 320 / len(order))
        own.set_yticks(range(len(order)), texts, size=size)
        own.set_xticks(range(len(order)), texts, size=size, rotation=90)
        own.spines[:].set_visible(False)
        own.set_title(titles[name])
        style.colour_bar(figure, image, own, style.score_label(result), shrink=0.8)
    rows, columns = np.nonzero(result["p_difference"].values < reading.alpha(result))
    axes[0].scatter(columns, rows, 8 if many else 16, "w", edgecolors=INK, linewidths=0.5)
    return figure


@figure_of("included")
def behavior(result: xr.Dataset) -> Figure:
    """Each subject's accuracy and reaction time by condition, with the mean and its SD.

    Examples
    --------
    >>> behavior(results["behavior"])  # doctest: +SKIP
    """
    measures = reading.presentation(result).measures
    names = list(measures)
    figure, axes = style.panels(len(names), 2, 2.2, style.WIDTH * len(names) / 2)
    dots: dict[str, Any] = {"marker": "o", "markersize": 2.5, "linewidth": 0.5}
    places, kept = np.arange(result.sizes["condition"]), result["included"].values
    for name, own in zip(names, axes, strict=True):
        title, unit, scale = measures[name]
        values = scale * result[name].values
        lines = own.plot(places, values[kept].T, color=GREY, alpha=0.7, **dots)
        left_out = own.plot(places, values[~kept].T, color="#aa3377", linestyle=":", **dots)
        mean, spread = (scale * result[f"{name}_{part}"].values for part in ("mean", "sd"))
        bars = own.errorbar(places + 0.1, mean, spread, fmt="D", color=INK, markersize=4)
        tilt: dict[str, Any] = {"rotation": 45, "ha": "right"} if len(places) > 3 else {}
        own.set_xticks(places, map(style.label, result["condition"].values), **tilt)
        own.set(xlim=(-0.5, len(places) - 0.5), ylabel=f"{title} ({unit})")
    excluded = [(line, "Excluded subject") for line in left_out[:1]]
    style.legend(figure, [(lines[0], "Subject"), (bars, "Mean ± SD"), *excluded])
    return figure
