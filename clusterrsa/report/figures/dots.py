"""Results that give each subject one score for each model."""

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
from clusterrsa.report import leaders, reading, views
from clusterrsa.report.colours import GREY, INK, PALE, model_colours, shared_colours
from clusterrsa.report.figures import probes, style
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
    >>> scores(results["main"]).savefig("scores.pdf")
    """
    if not reading.is_single_score(result):
        raise InputError("scores needs one score for each model. Use time_course for this result.")
    models = list(reading.peaks(result).index[:MOST_ROWS])
    if not reading.presentation(result).shared_scale:
        return _on_own_scales(result, models[:MOST_PANELS])
    rows = probes.along_rows("model", style.positions(result, "model", models))
    colours, names = model_colours(result), _panel_variables(result)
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
            own.set_title(_TITLES.get(name, "Each model alone"), wrap=True)
        probes.readable(own, [Slice(_summaries(result, name)[0], {})], y=rows)
    # The ceiling allows for the covariates, and not for the controls.
    key |= _ceiling(
        [own for name, own in zip(names, axes, strict=True) if name != _CONTROLLED], result
    )
    style.named_rows(axes[0], models)
    style.legend(figure, [(handle, text) for text, handle in key.items()])
    return figure


def _panel_variables(result: xr.Dataset) -> list[str]:
    """The subjects' values to draw. Little is left of a layer without the others of its sweep."""
    tested = reading.presentation(result).subjects
    names = [name for name in _TITLES if f"{name}_mean" in result and result[name].notnull().any()]
    if "sweep" in result.dims:
        names = [name for name in names if "semipartial" not in name]
    if tested not in names:
        names.insert(0, tested)
    return names


def _summaries(result: xr.Dataset, name: str) -> tuple[str, str]:
    """The variables of the mean and the interval of some subjects' values."""
    shown = reading.presentation(result)
    if name == shown.subjects:
        return shown.estimate, shown.interval
    return f"{name}_mean", f"{name}_interval"


def _on_own_scales(result: xr.Dataset, models: list[str]) -> Figure:
    """A panel for each of some predictors, whose units differ."""
    shown, colours = reading.presentation(result), model_colours(result)
    figure, axes = style.panels(len(models), 1, 0.5 + 0.8 / len(models))
    key: dict[str, Any] = {}
    for model, own in zip(models, axes, strict=True):
        alone = result.sel(model=[model])
        key |= _subject_dots(own, alone[shown.subjects].values, [colours[model]])
        key |= _means(own, alone, shown.subjects)
        style.named_rows(own, [model])
        row = probes.along_rows("model", style.positions(result, "model", [model]))
        probes.readable(own, [Slice(shown.estimate, {})], y=row)
    axes[-1].set_xlabel(style.score_label(result))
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
    mean, interval = _summaries(result, name)
    (key["Mean"],) = axes.plot(
        result[mean], below, "D", color=INK, mfc="w", ms=3.5, mew=0.8, zorder=4
    )
    intervals = [(interval, "subjects", 2.4)]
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


def ceiling_of(result: xr.Dataset) -> xr.DataArray | None:
    """The estimate's noise ceiling. That of a whole score is no limit to a gain over covariates."""
    if "gain" in result:
        return None
    return result.get("noise_ceiling")


def _ceiling(axes: list[Axes], result: xr.Dataset) -> dict[str, Any]:
    ceiling = ceiling_of(result)
    if ceiling is None or ceiling.isnull().any():
        return {}
    low, high = ceiling.values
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
    >>> import clusterrsa
    >>> figure = scores_by_analysis(clusterrsa.open_results("out"))
    """
    every = {name: style.as_dataset(own, "scores_by_analysis") for name, own in results.items()}
    usable = views.single_scores(every)
    if not usable:
        raise InputError("scores_by_analysis needs analyses with one score for each model.")
    models = leaders.leading_models(usable.values())[:MOST_PANELS]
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
