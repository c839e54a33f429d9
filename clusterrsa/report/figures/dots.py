"""Results that give each subject one number: scores of whole waveforms, and behaviour."""

from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from clusterrsa.errors import InputError
from clusterrsa.report import reading, views
from clusterrsa.report.colours import GREY, INK, PALE, model_colours, shared_colours
from clusterrsa.report.figures import probes, style
from clusterrsa.report.figures.labels import labels
from clusterrsa.report.figures.style import Result, figure_of
from clusterrsa.report.room import MOST_PANELS, MOST_ROWS
from clusterrsa.report.values import Slice
from clusterrsa.wording import number

_CONTROLLED = "controlled_score"
_TITLES = {
    "score": "Each model alone",
    "adjusted_score": "Adjusted, as tested",
    _CONTROLLED: "Controls removed",
    "semipartial": "Other models removed",
    "adjusted_semipartial": "Adjusted, other models removed",
}
_MOST_ROOMY_ROWS = 8
_GOLDEN_RATIO = 0.618


@figure_of("model", "subject")
def scores(result: xr.Dataset) -> Figure:
    """Each subject's score as a dot, with the mean, its intervals and the noise ceiling.

    Semipartial and controlled scores stand beside the simple ones, and the best model is at the
    top. At most 50 models are drawn. A ceiling far above the scores is given in the key.

    Examples
    --------
    >>> scores(results["main"]).savefig("scores.pdf")  # doctest: +SKIP
    """
    if not reading.is_single_score(result):
        raise InputError("scores needs one score for each model. Use time_course for this result.")
    models = list(reading.peaks(result).index[:MOST_ROWS])
    rows = probes.along_rows("model", style.positions(result, "model", models))
    colours, tested = model_colours(result), reading.presentation(result).subjects
    names = [name for name in _TITLES if name in result and result[name].notnull().any()]
    if tested not in names:
        names.insert(0, tested)
    result = result.sel(model=models)
    row_height = 0.5 if len(models) <= _MOST_ROOMY_ROWS else 0.16
    columns = style.columns_for(len(names))
    height = 0.75 + len(models) * row_height
    figure, axes = style.panels(len(names), columns, height, sharex=True, sharey=True)
    key: dict[str, Any] = {}
    for name, own in zip(names, axes, strict=True):
        key |= _subject_dots(own, result[name].values, [colours[model] for model in models])
        key |= _means(own, result, name)
        own.set_xlabel(style.score_label(result))
        own.locator_params("x", nbins=12 // columns)
        if len(names) > 1:
            own.set_title(_TITLES.get(name, ""), wrap=True)
        probes.readable(own, [Slice(f"{name}_mean", {})], y=rows)
    # The ceiling allows for the covariates, and not for the controls.
    key |= _ceiling(
        [own for name, own in zip(names, axes, strict=True) if name != _CONTROLLED], result
    )
    style.named_rows(axes[0], models)
    style.legend(figure, [(handle, text) for text, handle in key.items()])
    return figure


def _subject_dots(axes: Axes, values: np.ndarray, colours: list[str]) -> dict[str, Any]:
    """Dots (subject, model) in rows. With few models they leave room for the mean below."""
    size, spread, lift = (11, 0.3, 0.17) if len(colours) <= _MOST_ROOMY_ROWS else (4, 0.6, 0)
    # The golden ratio spreads any number of dots evenly, and the same way each time.
    jitter = spread * ((np.arange(len(values)) * _GOLDEN_RATIO + 0.5) % 1 - 0.5)
    places = np.arange(len(colours)) + jitter[:, None] - lift
    axes.scatter(values, places, size, colours * len(values), alpha=0.7, lw=0, zorder=2)
    axes.axvline(0, color=GREY, linewidth=0.6, zorder=1)
    return {"Subject": Line2D([], [], color=GREY, marker="o", ms=3.5, mew=0, lw=0)}


def _means(axes: Axes, result: xr.Dataset, name: str) -> dict[str, Any]:
    """The group's mean with its intervals, and the chance level."""
    key: dict[str, Any] = {}
    rows = np.arange(result.sizes["model"])
    chance = reading.chance_level(result)
    if name == "score" and chance is not None:
        axes.vlines(chance, rows - 0.4, rows + 0.4, INK, ":", lw=1)
        key["Chance level"] = Line2D([], [], color=INK, linestyle=":", linewidth=1)
    if result.sizes["subject"] == 1:
        return key
    below = rows + (0.15 if len(rows) <= _MOST_ROOMY_ROWS else 0)
    mean = result[f"{name}_mean"].values
    (key["Mean"],) = axes.plot(mean, below, "D", color=INK, mfc="w", ms=3.5, mew=0.8, zorder=4)
    intervals = [(f"{name}_interval", "subjects", 2.4)]
    if name == "score":
        intervals.append(("two_factor_interval", "subjects and words", 0.8))
    for variable, over, width in intervals:
        if variable in result:
            low, high = result[variable].values
            lines = axes.hlines(below, low, high, INK, linewidth=width, zorder=3)
            key[f"{reading.coverage(result)}, {over}"] = lines
    return key


def squeezes(ceiling: np.ndarray, values: np.ndarray) -> bool:
    """Whether an axis that held the ceiling would leave the values under two thirds of it."""
    low, high = np.nanmin(values, initial=0), np.nanmax(values, initial=0)
    return bool(np.nanmax(ceiling, initial=0) - low > 1.5 * (high - low))


def _ceiling(axes: list[Axes], result: xr.Dataset) -> dict[str, Any]:
    if "noise_ceiling" not in result or result["noise_ceiling"].isnull().any():
        return {}
    low, high = result["noise_ceiling"].values
    limits = axes[0].get_xlim()
    for own in axes:
        own.axvspan(low, high, color=PALE, zorder=0)
        own.use_sticky_edges = False
    if not squeezes(np.array(high), np.array(limits)):
        axes[0].autoscale(axis="x")
        return {"Noise ceiling": Patch(color=PALE)}
    axes[0].set_xlim(limits)
    if low < limits[1]:
        return {f"Noise ceiling, up to {number(high, 2)}": Patch(color=PALE)}
    arrow = Line2D([], [], color=GREY, marker=">", linewidth=0)
    return {f"Noise ceiling: {number(low, 2)} to {number(high, 2)}": arrow}


def scores_by_analysis(results: Mapping[str, Result]) -> Figure:
    """Mean scores and intervals in each analysis that gives one score for each model.

    Examples
    --------
    >>> scores_by_analysis(clusterrsa.open_results("out"))  # doctest: +SKIP
    """
    every = {name: style.as_dataset(own, "scores_by_analysis") for name, own in results.items()}
    usable = views.single_scores(every)
    if not usable:
        raise InputError("scores_by_analysis needs analyses with one score for each model.")
    models = reading.leading_models(usable.values())[:MOST_PANELS]
    colours = shared_colours(list(usable.values()))
    for result in usable.values():
        if "model_colour" in result:
            colours |= model_colours(result)
    with mpl.rc_context(style.parameters()):
        figure, (axes,) = style.panels(1, 1, 0.5 + len(usable) * (0.14 + 0.1 * len(models)))
        for row, result in enumerate(usable.values()):
            axes.axhspan(row - 0.5, row + 0.5, color=PALE, alpha=0.4 * (row % 2), linewidth=0)
            _row_of_scores(axes, result, row, {model: colours[model] for model in models})
        axes.axvline(0, color=GREY, linewidth=0.6, zorder=1)
        names = dict.fromkeys(reading.presentation(result).label for result in usable.values())
        axes.set_xlabel(" or ".join(names))
        style.named_rows(axes, list(usable))
        key = [(Line2D([], [], color=colours[model], marker="o", ms=4), model) for model in models]
        style.legend(figure, [*key, (hollow(), "Not significant")])
    return figure


def _row_of_scores(axes: Axes, result: xr.Dataset, row: int, colours: dict[str, str]) -> None:
    ranking, intervals = reading.peaks(result), reading.interval(result)
    for slot, (model, colour) in enumerate(colours.items(), 1):
        if model in ranking.index:
            peak, place = ranking.loc[model], row + slot / (len(colours) + 1) - 0.5
            ends = None if intervals is None else intervals.sel(model=model).values
            artists = point(axes, peak["value"], ends, place, colour, peak["found"])
            probes.in_series(model, colour, artists)


def point(
    axes: Axes, value: float, ends: np.ndarray | None, row: float, colour: str, found: bool
) -> list[Artist]:
    """An estimate and its interval. The mark is hollow unless it is significant."""
    artists: list[Artist] = []
    if ends is not None:
        artists += axes.plot(ends, [row, row], color=colour)
    face = colour if found else "w"
    return artists + axes.plot(
        value, row, "o", color=colour, ms=4.5, mfc=face, clip_on=False, in_layout=False
    )


def hollow() -> Line2D:
    """The key's mark for an estimate that is not significant."""
    return Line2D([], [], color=GREY, marker="o", ms=4, mfc="w", linewidth=0)


@figure_of("difference", "other_model")
def model_pairs(result: xr.Dataset) -> Figure:
    """Each model's lead over each other one, and how much the models resemble each other.

    At most the 50 best models are drawn.

    Examples
    --------
    >>> model_pairs(results["main"])  # doctest: +SKIP
    """
    if not reading.is_single_score(result):
        raise InputError("model_pairs needs one score for each model.")
    order = list(reading.peaks(result).index[:MOST_ROWS])
    pairs = {"model": order, "other_model": order}
    titles = {"difference": "Row's score less column's", "model_correlation": "Model with model"}
    names = [name for name in titles if name in result]
    if len(order) > 16:
        figure, axes = style.panels(len(names), 1, 6.0)
    else:
        figure, axes = style.panels(len(names), 2, 2.7, style.WIDTH * len(names) / 2)
    texts, size = labels(order), min(8, 320 / len(order))
    for name, own in zip(names, axes, strict=True):
        values = np.where(np.eye(len(order), dtype=bool), np.nan, result[name].sel(pairs).values)
        image = own.imshow(values, "RdBu_r", vmin=-style.reach(values), vmax=style.reach(values))
        own.set_yticks(range(len(order)), texts, size=size)
        own.set_xticks(range(len(order)), texts, size=size, rotation=90)
        own.spines[:].set_visible(False)
        own.set_title(titles[name])
        style.colour_bar(figure, image, own, style.score_label(result), shrink=0.8)
    tests = ["p_difference", *reading.word_tests_of_difference(result)]
    worst = np.max([result[test].sel(pairs).values for test in tests], 0)
    rows, columns = np.nonzero(worst < reading.alpha(result))
    axes[0].scatter(columns, rows, 2 * size, "w", edgecolors=INK, linewidths=0.5)
    return figure


@figure_of("included")
def behavior(result: xr.Dataset) -> Figure:
    """Each subject's accuracy and reaction time by condition, with the mean and its SD.

    Examples
    --------
    >>> behavior(results["behavior"])  # doctest: +SKIP
    """
    measures = reading.presentation(result).measures
    figure, axes = style.panels(len(measures), 2, 2.2, style.WIDTH * len(measures) / 2)
    dots: dict[str, Any] = {"marker": "o", "markersize": 2.5, "linewidth": 0.5}
    places, kept = np.arange(result.sizes["condition"]), result["included"].values
    tilt: dict[str, Any] = {"rotation": 45, "ha": "right"} if len(places) > 3 else {}
    for (name, (title, unit, scale)), own in zip(measures.items(), axes, strict=True):
        values = scale * result[name].values
        lines = own.plot(places, values[kept].T, color=GREY, alpha=0.7, **dots)
        left_out = own.plot(places, values[~kept].T, color="#aa3377", linestyle=":", **dots)
        mean, spread = scale * result[f"{name}_mean"].values, scale * result[f"{name}_sd"].values
        bars = own.errorbar(places + 0.1, mean, spread, fmt="D", color=INK, markersize=4)
        own.set_xticks(places, labels(result["condition"].values), **tilt)
        own.set(xlim=(-0.5, len(places) - 0.5), ylabel=f"{title} ({unit})")
    excluded = [(line, "Excluded subject") for line in left_out[:1]]
    style.legend(figure, [(lines[0], "Subject"), (bars, "Mean ± SD"), *excluded])
    return figure
