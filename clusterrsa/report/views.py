"""Parts of a result that are each read and drawn as a result of their own.

A result with `by` has one for each condition, and one for each difference between two. `between`
and the second test beyond the controls each add theirs. A view has one label dimension, `model`.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations, cycle, permutations
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.presentation import Presentation, used
from clusterrsa.labelled.nulls import MAP_DIMS
from clusterrsa.report import reading, selections
from clusterrsa.report.colours import CONDITION_COLOURS
from clusterrsa.wording import names

_OF_CHANNELS = ("channel_position", "channel_subjects")
Role = Literal["condition", "difference", "between", "controlled"]
_MAP_FIGURES = ("time_course", "channel_time_map", "channel_scores", "time_by_time")


class View(NamedTuple):
    """A role, and the label that it takes along each of some dimensions."""

    role: Role
    labels: tuple[tuple[str, str], ...] = ()

    @property
    def name(self) -> str:
        texts = [own.replace("_", " ") if dim == "measure" else own for dim, own in self.labels]
        return ", ".join(texts)


def scored(result: xr.Dataset) -> list[View]:
    """The result as it is, or each of its conditions."""
    if not reading.has_conditions(result):
        return [View("condition")]
    return _along(result, "condition", "condition")


def has_comparable_scores(result: xr.Dataset) -> bool:
    """Whether each model has one score, of a sort that can stand beside another analysis's."""
    return reading.is_single_score(result) and reading.presentation(result).shared_scale


def single_scores(results: Mapping[str, xr.Dataset]) -> dict[str, xr.Dataset]:
    """The analyses that give each model one score, with each of their conditions apart."""
    return {
        ": ".join(filter(None, [name, view.name])): seen(result, view)
        for name, result in results.items()
        if has_comparable_scores(result)
        for view in scored(result)
    }


def differences(result: xr.Dataset) -> list[View]:
    if "condition_difference" not in result:
        return []
    return _along(result, "difference", "contrast")


def between(result: xr.Dataset) -> list[View]:
    if "between_effect" not in result:
        return []
    *outer, _ = [str(dim) for dim in result["between_effect"].dims if dim not in MAP_DIMS]
    if not outer:
        return [View("between")]
    return _along(result, "between", outer[0])


def _along(result: xr.Dataset, role: Role, dim: str) -> list[View]:
    return [View(role, ((dim, label),)) for label in result[dim].values.tolist()]


def seen(result: xr.Dataset, view: View) -> xr.Dataset:
    """The view as a result, with its own presentation."""
    part = result.sel(dict(view.labels))
    if view.role == "difference":
        return _difference(part).assign(unsupported=_unsupported(result, part))
    if view.role == "between":
        return _between(part)
    if view.labels:
        part = _without_blanks(part)
    return controlled(part) if view.role == "controlled" else part


def _without_blanks(part: xr.Dataset) -> xr.Dataset:
    """A condition without the subjects, words and pairs that only other conditions have."""
    subjects = reading.presentation(part).subjects
    if subjects in part:
        part = part.isel(subject=_has_values(part[subjects], "subject"))
    if "word" in part.dims:
        present = np.flatnonzero(selections.word_counts(part))
        part = part.isel(word=present, other_word=present, missing_dims="ignore")
    if "item" in part.dims:
        part = part.isel(item=_has_values(part["similarity"], "item"))
    return part


def _has_values(values: xr.DataArray, dim: str) -> np.ndarray:
    return np.flatnonzero(values.notnull().any(set(values.dims) - {dim}).values)


def _as_result(part: xr.Dataset, keep: list[str], shown: Presentation) -> xr.Dataset:
    """Only what the presentation names and what is to `keep`, so that nothing else is told."""
    named = [shown.estimate, shown.subjects, shown.interval, *shown.tests, *_OF_CHANNELS]
    tables = [name for name in part if str(name).startswith(f"{shown.table}_")]
    kept = part[[name for name in dict.fromkeys([*named, *tables, *keep]) if name in part]]
    if "channel_position" in part:
        kept = kept.assign_coords(channel_position=part["channel_position"].variable)
    return kept.assign_attrs(presentation=shown.to_json())


def controlled(part: xr.Dataset) -> xr.Dataset:
    """The scores beyond the controls. They count only where the scores themselves do."""
    shown = reading.presentation(part)
    estimate = "controlled_score_mean" if "controlled_score_mean" in part else "controlled_score"
    beyond = replace(
        shown,
        figures=_MAP_FIGURES,
        estimate=estimate,
        subjects="controlled_score",
        interval="controlled_score_interval",
        tests=(*shown.tests, *(f"{test}_controlled" for test in shown.tests)),
        label=f"{shown.label}, controls removed",
        count_bias=False,
    )
    return _as_result(part, [], beyond).assign(countable=reading.significant(part))


def _literal(text: str) -> str:
    """A user's text inside a template."""
    return text.replace("{", "{{").replace("}", "}}")


def _comparison(part: xr.Dataset, effect: str, tests: list[str], **wording: Any) -> Presentation:
    shown = reading.presentation(part)
    return Presentation(
        shown.title,
        estimate=effect,
        interval=f"{effect}_interval",
        tests=tests,
        testable=tests[0] in part,
        doubt=shown.doubt or part[effect].attrs.get("doubt", ""),
        quantity=shown.quantity,
        shared_scale=shown.shared_scale,
        **wording,
    )


def _difference(part: xr.Dataset) -> xr.Dataset:
    contrast, shown = _literal(names([part["contrast"].item()])), reading.presentation(part)
    own = _comparison(
        part,
        "condition_difference",
        [f"p_condition_difference{test}" for test in ("", "_words", "_beyond_noise")],
        figures=("scores", *_MAP_FIGURES),
        subjects="subject_condition_difference",
        table="condition_interval",
        claim=f"The difference {contrast} in the {shown.quantity} of {{}} is significant",
        topic=f"the difference {contrast} in the {shown.quantity} of {{}}",
        label=f"{shown.label}, {part['contrast'].item()}",
        symbol=f"Δ{shown.symbol}".replace("Δadjusted ", "adjusted Δ").replace("ΔΔ", "change in Δ"),
    )
    return _as_result(part, [], own).assign(_own_peaks(part, "model"))


def _unsupported(result: xr.Dataset, part: xr.Dataset) -> xr.DataArray:
    """The models that are no finding in the condition whose score is further from zero."""
    pairs = list(combinations(result["condition"].values, 2))
    pair = pairs[result.indexes["contrast"].get_loc(part["contrast"].item())]
    models = result["model"].values
    first, second = (reading.peaks(result.sel(condition=own)).loc[models] for own in pair)
    if reading.is_two_tailed(result):
        found = first["found"] | second["found"]
    else:
        lead = reading.peaks(_difference(part))["value"][models]
        found = second["found"].where(lead > 0, first["found"])
    return xr.DataArray(~found.to_numpy(bool), {"model": models})


def _between(part: xr.Dataset) -> xr.Dataset:
    shown, own = reading.presentation(part), used(part)
    dim = str(part["between_effect"].dims[0])
    label, subjects = shown.label, shown.subjects
    if "measure" in part.coords:
        subjects = part["measure"].item()
        label, unit, scale = shown.measures[subjects]
        for name in (subjects, "between_effect", "between_effect_interval"):
            part[name] = (scale * part[name]).assign_attrs(units=unit)
    column, groups = _literal(names([own["between"]])), own["groups"]
    what = f"the {shown.quantity} of {{}}" if dim == "model" else f"{label.lower()} in {{}}"
    axis = f"Slope on {own['between']}"
    symbol, claim = "slope", f"{what} changes with {column}"
    topic = f"a change with {column} in {what}"
    if groups:
        everyone = _literal(names(groups, 8))
        symbol = f"{names(groups[1:])} − {names(groups[:1])}"
        axis = f"{label}, {groups[-1]} − {groups[0]}"
        claim = f"{what} differs between {everyone}"
        topic = f"a difference between {everyone} in {what}"
    if len(groups) > 2:
        symbol, axis = "largest difference", "Largest difference"
    if dim == "contrast" and subjects in part:
        part[subjects] = _contrasted(part[subjects], part["contrast"].values)
    view = _comparison(
        part,
        "between_effect",
        ["p_between", "p_between_beyond_noise"],
        figures=("group_courses", "between_subjects", *_MAP_FIGURES),
        subjects=subjects,
        table="between_interval",
        claim=claim[0].upper() + claim[1:],
        topic=topic,
        noun=dim.capitalize(),
        label=axis,
        symbol=symbol,
        labels={"subjects": label, "between_value": own["between"]},
    )
    compared = _as_result(part, ["between_value"], view).assign(_own_peaks(part, dim))
    return _with_models(compared, dim)


def _contrasted(values: xr.DataArray, contrasts: np.ndarray) -> xr.DataArray:
    """Each subject's differences between conditions, along `contrast`."""
    pairs = {f"{a} - {b}": (a, b) for a, b in permutations(values["condition"].values, 2)}
    first, second = (
        values.sel(condition=xr.Variable("contrast", list(side))).drop_vars("condition")
        for side in zip(*(pairs[contrast] for contrast in contrasts), strict=True)
    )
    return (first - second).assign_attrs(values.attrs)


def _own_peaks(part: xr.Dataset, dim: str) -> dict[str, tuple]:
    """Where each model is strongest in all subjects together, and in any condition."""
    if not reading.axes_of(part) or dim not in reading.estimate(part).dims:
        return {}
    peaks = pd.concat([reading.peaks(part.sel(dict(view.labels))) for view in scored(part)])
    peaks = peaks.iloc[np.lexsort([-peaks["value"].abs(), ~peaks["found"]])]
    peaks = peaks[~peaks.index.duplicated()].loc[part[dim].values]
    return {f"model_peak_{axis}": (dim, peaks[axis].to_numpy()) for axis in reading.axes_of(part)}


def _with_models(part: xr.Dataset, dim: str) -> xr.Dataset:
    """The labels along `dim` in the place of models."""
    if dim == "model":
        return part
    renamed = {dim: "model", f"between_interval_{dim}": "between_interval_model"}
    part = part.rename({old: new for old, new in renamed.items() if old in part.variables})
    colours = [colour for _, colour in zip(part["model"].values, cycle(CONDITION_COLOURS))]
    return part.assign_coords(model_colour=("model", colours))
