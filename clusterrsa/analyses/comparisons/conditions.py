"""`by`: the analysis in each condition, joined into one result with the tests between them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.base import WordChoice
from clusterrsa.analyses.comparisons import contrasts, costs, handicaps
from clusterrsa.analyses.comparisons.matching import matched, matched_stretches
from clusterrsa.analyses.comparisons.selection import restricted
from clusterrsa.analyses.conditions import sort_into_conditions, with_subject_columns
from clusterrsa.analyses.inference import ConditionChoice, ResultStage, Scores, Size
from clusterrsa.analyses.inference.stages import extended
from clusterrsa.analyses.materials import Materials
from clusterrsa.errors import InputError, Problems, listing
from clusterrsa.labelled.group import GroupTests, Tallies
from clusterrsa.labelled.stacking import stacked
from clusterrsa.schema import Variable, describe
from clusterrsa.stage import Stage

MOST_CONDITIONS = 20
# Averages cannot be thinned, so their conditions' trial counts must agree within this ratio.
_ALIKE = 1.1

VARIABLES = {"condition": Variable("Condition"), **contrasts.VARIABLES}


def condition_stages(analysis: ConditionChoice, name: str, materials: Materials) -> list[Stage]:
    """The stages of all conditions, and last the one that joins their results."""
    trials, notes = _sorted_trials(analysis, materials)
    chosen = _by_condition(analysis, name, materials, trials)
    plans = _plans(analysis, name, chosen)
    results = {condition: stages[-1] for condition, stages in plans.items()}
    scores = _own_scores(results)
    conditions = trials.groupby("subject")["condition"].nunique()
    paired = [subject for subject in materials.subjects if conditions.get(subject, 0) > 1]
    obstacle = _obstacle(materials, trials, paired)
    inputs: dict[str, Any] = {"results": list(results.values())}
    parameters: dict[str, Any] = {"conditions": list(results), "notes": notes, "used": {}}
    size = Size(0, 0, 0)
    if obstacle:
        notes.append(f"The conditions are not compared, because {obstacle}.")
    elif scores:
        fair = scores
        handicap: dict[str, list[Stage]] = {}
        if not any(own.unbiased for own in scores.values()):
            both = trials[trials["subject"].isin(paired)]
            kept, parameters["used"] = _matching(analysis, materials, both, notes)
            if not kept.all():
                title = f"{name}, equal counts"
                chosen = _by_condition(analysis, title, materials, both[kept])
                equal = _plans(analysis, title, chosen)
                fair = _own_scores({condition: own[-1] for condition, own in equal.items()})
            handicap = handicaps.stages(name, analysis, chosen)
        if len(fair) > 1:
            differences = contrasts.differences(name, analysis, fair, paired, handicap)
            inputs |= {"differences": differences.source, "flips": differences.flip_stages(name)}
            parameters["tests"], size = differences.tests, differences.size
    gathered = contrasts.by_condition(name, scores, materials.subjects) if scores else None
    cost = costs.stacking(inputs["results"], size)
    whole = ResultStage(f"{name}: conditions", join, inputs, parameters, scores=gathered, **cost)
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
        tested = describe(contrasts.tested(differences, flips, tests), VARIABLES)
        result.update(in_units_of(results[0], tested, "condition_difference"))
    for name, variable in result.variables.items():
        if name == "condition" or str(name).endswith("_condition"):
            variable.attrs.update(VARIABLES["condition"]._asdict())
    result.attrs = results[0].attrs | {
        "notes": [*notes, *_merged_notes(by_condition)],
        "used": json.dumps(json.loads(results[0].attrs.get("used", "{}")) | dict(used)),
    }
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


def _by_condition(
    analysis: ConditionChoice, name: str, materials: Materials, trials: pd.DataFrame
) -> dict[str, Materials]:
    return {
        str(condition): restricted(analysis, materials, own, f"{name}, {condition}")
        for condition, own in trials.groupby("condition", observed=True)
    }


def _plans(
    analysis: ConditionChoice, name: str, chosen: Mapping[str, Materials]
) -> dict[str, list[Stage]]:
    plans, problems = {}, Problems()
    for condition, materials in chosen.items():
        with problems.at(f"condition {condition!r}"):
            plans[condition] = analysis.stages(f"{name}, {condition}", materials)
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
    if analysis.fits_neighbours:
        kept = matched_stretches(trials)
        return kept, {"matched": "counts", "matched_share": float(kept.mean())}
    words = analysis.chosen_words(materials) if isinstance(analysis, WordChoice) else trials["word"]
    kept, same_words = matched(trials, words, materials.seed)
    if not same_words:
        notes.append(
            "The conditions have mostly different words, so a difference between them holds for "
            "these words, and may be due to the words themselves."
        )
    share = float(kept[trials["word"].isin(words)].mean())
    return kept, {"matched": "words" if same_words else "counts", "matched_share": share}


def _own_scores(results: Mapping[str, Stage]) -> dict[str, Scores]:
    """The scores of each condition, or of none if one has none."""
    scores = {}
    for condition, result in results.items():
        assert isinstance(result, ResultStage), "the kind must say where its scores are"
        if result.scores is None:
            return {}
        scores[condition] = result.scores
    return scores
