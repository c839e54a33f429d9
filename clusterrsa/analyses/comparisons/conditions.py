"""`by`: the analysis in each condition, and paired tests between the conditions."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.base import WordChoice
from clusterrsa.analyses.comparisons import costs
from clusterrsa.analyses.comparisons.matching import matched
from clusterrsa.analyses.comparisons.selection import restricted
from clusterrsa.analyses.conditions import sort_into_conditions, with_subject_columns
from clusterrsa.analyses.inference import ConditionChoice, ResultStage, Scores, Size
from clusterrsa.analyses.inference.stages import Reader, extended, variable_of
from clusterrsa.analyses.materials import Materials
from clusterrsa.errors import InputError, Problems, listing
from clusterrsa.kernels import group
from clusterrsa.labelled.group import BOUNDS, GroupTests, Tallies
from clusterrsa.labelled.intervals import table_variables
from clusterrsa.labelled.nulls import in_order
from clusterrsa.labelled.stacking import stacked
from clusterrsa.schema import Variable, describe
from clusterrsa.stage import Stage

MOST_CONDITIONS = 20
# Averages cannot be thinned, so their conditions' trial counts must agree within this ratio.
_ALIKE = 1.1
_DIFFERENCE = "subject_condition_difference"

VARIABLES = {
    "condition": Variable("Condition"),
    "contrast": Variable("Difference between two conditions"),
    _DIFFERENCE: Variable(
        "The subject's difference in score, at equal trial counts if they matter"
    ),
    "condition_difference": Variable("Mean of that difference, over subjects who have both"),
    "condition_difference_interval": Variable("Pointwise interval of that mean"),
    "p_condition_difference": Variable("Two-tailed paired p, corrected over contrasts and the map"),
    "p_condition_difference_uncorrected": Variable("Two-tailed paired p, uncorrected"),
    **table_variables("condition_interval", "Interval in which conditions differ"),
    **table_variables("condition_cluster", "Cluster in which conditions differ"),
}


def condition_stages(analysis: ConditionChoice, name: str, materials: Materials) -> list[Stage]:
    """The stages of all conditions, and last the one that joins their results."""
    trials, notes = _sorted_trials(analysis, materials)
    plans = _plans(analysis, name, materials, trials)
    results = {condition: stages[-1] for condition, stages in plans.items()}
    scores = _stacked_scores(name, results, materials.subjects)
    conditions = trials.groupby("subject")["condition"].nunique()
    paired = [subject for subject in materials.subjects if conditions.get(subject, 0) > 1]
    obstacle = _obstacle(materials, trials, paired)
    inputs: dict[str, Any] = {"results": list(results.values())}
    parameters: dict[str, Any] = {"conditions": list(results), "notes": notes, "used": {}}
    size = Size(0, 0, 0)
    if obstacle:
        notes.append(f"The conditions are not compared, because {obstacle}.")
    elif scores is not None:
        fair = scores
        if not scores.unbiased:
            own = trials[trials["subject"].isin(paired)]
            kept, parameters["used"] = _matching(analysis, materials, own, notes)
            if not kept.all():
                title = f"{name}, equal counts"
                equal = _plans(analysis, title, materials, own[kept])
                last = {condition: stages[-1] for condition, stages in equal.items()}
                fair = _stacked_scores(title, last, paired) or scores
        differences = _differences(name, analysis, fair, paired, len(results))
        inputs |= {"differences": differences.source, "flips": differences.flip_stages(name)}
        parameters["tests"], size = differences.tests, differences.size
    cost = costs.stacking(inputs["results"], size)
    whole = ResultStage(f"{name}: conditions", join, inputs, parameters, scores=scores, **cost)
    return [*(stage for stages in plans.values() for stage in stages[:-1]), whole]


def with_notes(result: Stage, notes: Sequence[str]) -> Stage:
    """The same stage, with further notes on its result."""
    return extended(result, add_notes, {}, {"notes": list(notes)})


def add_notes(result: xr.Dataset, notes: list[str]) -> xr.Dataset:
    return result.assign_attrs(notes=[*notes, *result.attrs["notes"]])


def in_units_of(result: xr.Dataset, added: xr.Dataset, effect: str) -> xr.Dataset:
    """`added`, with the units of the result's tested variable on `effect` and its companions."""
    units = "1"
    if "p_group" in result:
        units = result[result["p_group"].attrs["tested"]].attrs["units"]
    elif "erp" in result:
        units = result["erp"].attrs["units"]
    for name, variable in added.data_vars.items():
        if name in (effect, f"{effect}_interval", f"subject_{effect}") or str(name).endswith(
            "_peak"
        ):
            variable.attrs["units"] = units
    return added


def gather_conditions(
    sources: Sequence[Any], readers: Mapping[str, Reader], subjects: Sequence[str]
) -> xr.Dataset:
    """`score` (subject, condition, ...), which is NaN where a subject lacks a condition."""
    labels = np.array(subjects, object)
    scores = [
        in_order(read(source)).reset_coords(drop=True).reindex(subject=labels)
        for source, read in zip(sources, readers.values(), strict=True)
    ]
    conditions = xr.Variable("condition", np.array(list(readers), object))
    score = xr.concat(scores, conditions, join="exact").transpose("subject", "condition", ...)
    return score.to_dataset(name="score")


def subtract_conditions(scores: xr.Dataset, subjects: Sequence[str]) -> xr.Dataset:
    """Each later condition less each earlier one, as (subject, contrast, ...)."""
    score = scores["score"].sel(subject=list(subjects))
    pairs = list(combinations(score["condition"].values, 2))
    differences = [
        score.sel(condition=second, drop=True) - score.sel(condition=first, drop=True)
        for first, second in pairs
    ]
    names = np.array([f"{second} - {first}" for first, second in pairs], object)
    joined = xr.concat(differences, xr.Variable("contrast", names))
    return joined.transpose("subject", "contrast", ...).to_dataset(name=_DIFFERENCE)


def join(
    results: Sequence[xr.Dataset],
    conditions: Sequence[str],
    notes: Sequence[str],
    used: Mapping[str, Any],
    differences: xr.Dataset | None = None,
    flips: Tallies = (),
    tests: GroupTests | None = None,
) -> xr.Dataset:
    """All conditions' results as one, with the tests between them."""
    by_condition = dict(zip(conditions, results, strict=True))
    result = stacked(by_condition, "condition")
    if differences is not None and tests is not None:
        tested = describe(_tested(differences[_DIFFERENCE], flips, tests), VARIABLES)
        result.update(in_units_of(results[0], tested, "condition_difference"))
    for name, variable in result.variables.items():
        if name == "condition" or str(name).endswith("_condition"):
            variable.attrs.update(VARIABLES["condition"]._asdict())
    result.attrs = results[0].attrs | {
        "notes": [*notes, *_merged_notes(by_condition)],
        "used": json.dumps(json.loads(results[0].attrs.get("used", "{}")) | dict(used)),
    }
    return result


def _tested(differences: xr.DataArray, flips: Tallies, tests: GroupTests) -> xr.Dataset:
    mean = differences.isel(subject=0, drop=True).copy(data=group.mean(differences.values))
    bounds, about = group.t_interval(differences.values, tests.alpha), "t intervals over subjects"
    result = xr.Dataset({_DIFFERENCE: differences, "condition_difference": mean}, {"bound": BOUNDS})
    result["condition_difference_interval"] = ("bound", *mean.dims), bounds, {"method": about}
    if tests.needs_null and not tests.permutations:
        return result
    verdict = tests.across_subjects(differences, flips, joint=["contrast"])
    names = "p_condition_difference", verdict, mean, _DIFFERENCE, "subjects", "condition_"
    result.update(tests.stated(*names))
    return result


def _merged_notes(results: Mapping[str, xr.Dataset]) -> list[str]:
    """Each note once, with its conditions unless it holds in all."""
    conditions: dict[str, list[str]] = {}
    for condition, result in results.items():
        for note in dict.fromkeys(result.attrs["notes"]):
            conditions.setdefault(note, []).append(condition)
    return [
        note if len(names) == len(results) else f"In {listing(names)}: {note}"
        for note, names in conditions.items()
    ]


def _sorted_trials(
    analysis: ConditionChoice, materials: Materials
) -> tuple[pd.DataFrame, list[str]]:
    """The trials with their `condition`, and notes on what is left out."""
    assert analysis.by is not None
    trials = with_subject_columns(analysis.sortable_trials(materials), analysis.by, materials)
    conditions = sort_into_conditions(trials, analysis.by, MOST_CONDITIONS)
    if len(conditions.categories) < 2:
        only = conditions.categories[0]
        raise InputError(
            f"by: all trials are in the condition {only!r}. Name a column that varies."
        )
    notes = []
    if conditions.isna().any():
        blank = conditions.isna().sum()
        notes.append(f"{blank} trials have no value for the condition, and are left out.")
    trials = trials.assign(condition=conditions).dropna(subset="condition")
    for condition, own in trials.groupby("condition", observed=True)["subject"]:
        absent = pd.Index(materials.subjects).difference(own.unique(), sort=False)
        if len(absent):
            notes.append(f"These subjects have no trial in {condition!r}: {listing(absent)}.")
    return trials, notes


def _plans(
    analysis: ConditionChoice,
    name: str,
    materials: Materials,
    trials: pd.DataFrame,
) -> dict[str, list[Stage]]:
    plans, problems = {}, Problems()
    for condition, own in trials.groupby("condition", observed=True):
        with problems.at(f"condition {condition!r}"):
            title = f"{name}, {condition}"
            chosen = restricted(analysis, materials, own, title)
            plans[str(condition)] = analysis.stages(title, chosen)
    problems.raise_any()
    return plans


def _obstacle(materials: Materials, trials: pd.DataFrame, paired: Sequence[str]) -> str:
    """Why no paired test is possible, or ""."""
    if not paired:
        return "no subject is in two of them; use `between` to compare groups of subjects"
    if len(paired) == 1:
        return "that needs two subjects who are in more than one"
    if materials.averaged and "n_trials" in trials:
        sizes = trials.groupby("condition", observed=True)["n_trials"].mean()
        if sizes.max() > _ALIKE * sizes.min():
            return "their averages hold unequal numbers of trials; give the epochs"
    return ""


def _matching(
    analysis: ConditionChoice, materials: Materials, trials: pd.DataFrame, notes: list[str]
) -> tuple[np.ndarray, dict[str, Any]]:
    """The trials that the comparison keeps, and the record of how they were chosen."""
    words = analysis.chosen_words(materials) if isinstance(analysis, WordChoice) else trials["word"]
    kept, same_words = matched(trials, words, materials.seed)
    if not same_words:
        notes.append(
            "The conditions have mostly different words, so a difference between them holds for "
            "these words, and may be due to the words themselves."
        )
    share = float(kept[trials["word"].isin(words)].mean())
    return kept, {"matched": "words" if same_words else "counts", "matched_share": share}


def _stacked_scores(
    name: str, results: Mapping[str, Stage], subjects: Sequence[str]
) -> Scores | None:
    """The scores of all conditions, if each has some."""
    own = {}
    for condition, result in results.items():
        assert isinstance(result, ResultStage), "the kind must say where its scores are"
        if result.scores is None:
            return None
        own[condition] = result.scores
    first = max(own.values(), key=lambda scores: scores.size.subjects)
    size = Size(len(subjects), len(own) * first.size.maps, first.size.points)
    sources = [scores.source for scores in own.values()]
    readers = {condition: scores.read for condition, scores in own.items()}
    stage = Stage(
        f"{name}: scores by condition",
        gather_conditions,
        {"sources": sources},
        {"readers": readers, "subjects": list(subjects)},
        **costs.gathering(sources, size),
    )
    return replace(first, source=stage, read=partial(variable_of, name="score"), size=size)


def _differences(
    name: str, analysis: ConditionChoice, scores: Scores, paired: Sequence[str], conditions: int
) -> Scores:
    size = Size(len(paired), scores.size.maps * (conditions - 1) // 2, scores.size.points)
    stage = Stage(
        f"{name}: differences between conditions",
        subtract_conditions,
        {"scores": scores.source},
        {"subjects": list(paired)},
        **costs.gathering([scores.source], size),
    )
    tests = analysis.comparison_tests(scores.tests, smallest_p=2 * 0.5 ** len(paired))
    return Scores(stage, partial(variable_of, name=_DIFFERENCE), size, tests)
