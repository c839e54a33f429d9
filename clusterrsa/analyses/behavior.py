"""Accuracy and reaction time by condition, and the exclusion of inaccurate subjects."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field

from clusterrsa.analyses.base import find_column, holds
from clusterrsa.analyses.behavior_presentation import present
from clusterrsa.analyses.conditions import (
    described_events,
    sort_into_conditions,
    with_subject_columns,
)
from clusterrsa.analyses.inference import BetweenChoice, ResultStage, Scores, Size
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.roles import PairChoice
from clusterrsa.analyses.word_groups import word_groups
from clusterrsa.errors import InputError, listing
from clusterrsa.kernels import group
from clusterrsa.labelled.differences import mean_differences, paired_tests, word_tests
from clusterrsa.labelled.group import GroupTests
from clusterrsa.labelled.word_flips import FEWEST_WORDS
from clusterrsa.schema import Variable, describe
from clusterrsa.settings import OneOrMore
from clusterrsa.stage import Stage
from clusterrsa.text import match

_USUAL_COLUMNS = {
    "accuracy": ("accuracy", "correct", "acc"),
    "reaction_time": ("rt", "reaction_time", "reaction-time", "reaction time", "response_time"),
}
_NEED_ACCURACY = "correct_only", "exclude_below_sd"
_RIGHT, _WRONG = (True, "correct", "yes"), (False, "incorrect", "wrong", "error", "no")
_NO_ANSWER = ("", "nan", "na", "n/a", "none")
# Nobody's typical answer takes this many seconds, or so few milliseconds.
_LONGEST_USUAL_ANSWER = 30
_BY_CONDITION = "subject", "condition"
_BYTES_PER_RESPONSE, _SPARE_BYTES = 500, 5e7


def _measure_variables(name: str, what: str, units: str) -> dict[str, Variable]:
    return {
        name: Variable(f"The subject's {what}", units),
        f"overall_{name}": Variable(f"The subject's {what} over all conditions", units),
        f"{name}_mean": Variable(f"Mean of `{name}` over included subjects", units),
        f"{name}_sd": Variable(f"Standard deviation of `{name}` over included subjects", units),
        f"{name}_t": Variable(f"Paired t of `{name}`: the condition less the other condition"),
        f"{name}_df": Variable(f"Degrees of freedom of `{name}_t`"),
        f"p_{name}": Variable(f"Two-tailed p of `{name}_t`, corrected by FDR over the pairs"),
        f"p_{name}_uncorrected": Variable(f"Two-tailed p of `{name}_t`, uncorrected"),
        f"p_{name}_words": Variable("Two-tailed p of that difference for new words, by FDR"),
        f"p_{name}_words_uncorrected": Variable("Two-tailed p for new words, uncorrected"),
    }


VARIABLES = {
    "condition": Variable("Condition"),
    "other_condition": Variable("Second condition of a pair"),
    "included": Variable("Whether the subject is in the study's analyses"),
    "n_trials": Variable("Trials with a response"),
    **_measure_variables("accuracy", "share of correct responses", "1"),
    **_measure_variables("reaction_time", "mean reaction time", "s"),
}


class Behavior(BetweenChoice, PairChoice):
    """Responses in all trials, whether or not their EEG was kept."""

    variables: ClassVar = VARIABLES
    present: ClassVar = staticmethod(present)

    by: OneOrMore[str] | None = Field(
        None,
        description="Trial or word columns whose values make the conditions. Default: critical "
        "against filler trials if there are both, and else `condition` if the trials have it.",
    )
    accuracy: str | None = Field(
        None,
        description="The column that says whether a response was correct. Default: "
        f"{listing(_USUAL_COLUMNS['accuracy'])}.",
    )
    reaction_time: str | None = Field(
        None,
        description="The column of reaction times, in seconds or milliseconds. Default: "
        f"{listing(_USUAL_COLUMNS['reaction_time'])}.",
    )
    correct_only: bool = Field(True, description="Leave errors out of the reaction times.")
    exclude_below_sd: Literal[False] | Annotated[float, Field(gt=0)] = Field(
        3.0,
        description="Every analysis leaves out subjects whose accuracy is more than this many "
        "standard deviations below the mean. `false` keeps them.",
    )

    def exclusions(
        self, subjects: Sequence[str], event_table: Callable[[str], pd.DataFrame]
    ) -> dict[str, str]:
        if not self.exclude_below_sd:
            return {}
        events = self.all_events({subject: event_table(subject) for subject in subjects})
        responses, _ = self._responses(events)
        if "accuracy" not in responses:
            return {}
        accuracy = responses["accuracy"].groupby(events["subject"]).mean()
        mean, spread = accuracy.mean(), accuracy.std()
        return {
            str(subject): f"accuracy of {share:.1%} is {(mean - share) / spread:.1f} standard "
            f"deviations below the mean of {mean:.1%}"
            for subject, share in accuracy.items()
            if mean - share > self.exclude_below_sd * spread + 1e-12
        }

    def stages(self, name: str, materials: Materials) -> list[Stage]:
        subjects = list(materials.surveys.subjects or ())
        events = described_events(self, materials, subjects)
        events = with_subject_columns(events, self.by or (), materials)
        responses, notes = self._responses(events)
        events = events.loc[responses.index]
        trials = responses.assign(subject=events["subject"], condition=self._conditions(events))
        trials["word"] = events["word"]
        blank = trials["condition"].isna().sum()
        if blank:
            notes.append(f"{blank} responses have no value for the condition, and are left out.")
        parameters = {
            "trials": trials.dropna(subset="condition"),
            "included": {subject: subject in materials.subjects for subject in subjects},
            "alpha": self.alpha,
            "columns": self._columns(events),
            "notes": notes,
        }
        memory = _BYTES_PER_RESPONSE * len(trials) + _SPARE_BYTES
        summary = Stage(name, summarise, {}, parameters, memory=memory)
        size = Size(len(subjects), 2 * len(trials["condition"].cat.categories), 1)
        tests = GroupTests("none", tails=2, seed=materials.seed, alpha=self.alpha)
        scores = Scores(summary, measures, size, tests, unbiased=True)
        return [ResultStage(name, summarise, {}, parameters, memory=memory, scores=scores)]

    def _conditions(self, events: pd.DataFrame) -> pd.Categorical:
        if self.by is None and events["filler"].nunique() == 2:
            return pd.Categorical(np.where(events["filler"], "filler", "critical"))
        if self.by is not None:
            return sort_into_conditions(events, self.by)
        return sort_into_conditions(events, ["condition"] if "condition" in events else [])

    def _responses(self, events: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """The measures of the events that were answered."""
        responses, notes = pd.DataFrame(index=events.index), list[str]()
        columns = self._columns(events)
        if "accuracy" in columns:
            responses["accuracy"] = _correct(events[columns["accuracy"]])
        else:
            for key in _NEED_ACCURACY:
                if key in self.model_fields_set and getattr(self, key):
                    raise InputError(
                        f'{key} needs accuracy. Name its column with accuracy = "...".'
                    )
        if "reaction_time" in columns:
            responses["reaction_time"] = _seconds(events[columns["reaction_time"]], notes)
        responses = responses.dropna(how="all")
        if not responses.size:
            raise InputError(
                'the trials hold no responses. Name their columns with accuracy = "..." or '
                f'reaction_time = "...". The trials have {listing(events.columns)}.'
            )
        # A trial's response is often written on both of its rows.
        roles = events.loc[responses.index, "role"]
        if (roles == "target").any():
            responses = responses[roles != "prime"]
        if self.correct_only and responses.shape[1] == 2:
            responses = responses.assign(
                reaction_time=responses["reaction_time"].mask(responses["accuracy"] == 0)
            )
        return responses, notes

    def _columns(self, events: pd.DataFrame) -> dict[str, str]:
        """The column of each measure that the events have."""
        columns = {}
        for key, usual in _USUAL_COLUMNS.items():
            found = [at for at in match(usual, events.columns) if at >= 0]
            if getattr(self, key) is not None:
                columns[key] = find_column(events, getattr(self, key), key)
            elif found:
                columns[key] = events.columns[found[0]]
        return columns


def summarise(
    trials: pd.DataFrame,
    included: Mapping[str, bool],
    alpha: float,
    columns: Mapping[str, str],
    notes: list[str],
) -> xr.Dataset:
    """Each subject's means, and paired tests between conditions."""
    conditions = trials["condition"].cat.categories.to_numpy(object)
    subjects, kept = np.array(list(included), object), np.array(list(included.values()))
    trials = trials.assign(subject=pd.Categorical(trials["subject"], subjects))
    cells = trials.groupby(["subject", "condition"], observed=False)
    dims, shape = _BY_CONDITION, (len(subjects), len(conditions))
    variables: dict = {
        "included": ("subject", kept),
        "n_trials": (dims, cells.size().to_numpy().reshape(shape)),
    }
    for name in trials.columns.intersection(list(_USUAL_COLUMNS)):
        means = cells[name].mean().to_numpy().reshape(shape)
        overall = trials.groupby("subject", observed=False)[name].mean().to_numpy()
        variables |= {name: (dims, means), f"overall_{name}": ("subject", overall)}
        variables |= _group_statistics(name, means[kept], alpha)
        answered = trials[trials["subject"].isin(subjects[kept])].dropna(subset=name)
        variables |= _word_statistics(name, answered, means[kept], alpha)
    labels = {"subject": subjects, "condition": conditions, "other_condition": conditions}
    if kept.sum() < 2:
        notes = [*notes, "The tests need at least two subjects."]
    elif (
        len(conditions) > 1
        and trials.groupby("subject", observed=True)["condition"].nunique().max() < 2
    ):
        notes = [*notes, "No subject is in two conditions. Use `between` to compare groups."]
    attrs = {"notes": notes, "used": json.dumps(columns)}
    return describe(xr.Dataset(variables, labels, attrs), VARIABLES)


def measures(summary: xr.Dataset) -> xr.DataArray:
    """What `between` compares: (subject, measure, condition)."""
    names = np.array([name for name in _USUAL_COLUMNS if name in summary], object)
    return summary[list(names)].to_dataarray("measure").assign_coords(measure=names)


def _group_statistics(name: str, means: np.ndarray, alpha: float) -> dict:
    """From the included subjects' means (subject, condition)."""
    rows = [group.t_statistic(own[:, None] - means) for own in means.T]
    t, freedom = (np.array(part) for part in zip(*rows, strict=True))
    labelled, pairs = xr.DataArray(means, dims=_BY_CONDITION), "other_condition"
    return {
        f"{name}_mean": ("condition", group.mean(means)),
        f"{name}_sd": ("condition", pd.DataFrame(means).std().to_numpy()),
        f"{name}_t": (("condition", pairs), t),
        f"{name}_df": (("condition", pairs), freedom),
        **paired_tests(f"p_{name}", labelled, name, "t", alpha).variables,
    }


def _word_statistics(name: str, trials: pd.DataFrame, means: np.ndarray, alpha: float) -> dict:
    """The jackknife over words, from the included subjects' trials and their means."""
    words = trials.groupby("condition", observed=False)["word"].nunique()
    if len(words) < 2 or words.min() < FEWEST_WORDS:
        return {}
    cells = trials.groupby(["subject", "condition"], observed=True)[name]
    subjects = trials.groupby("condition", observed=True)["subject"].transform("nunique")
    terms = (trials[name] - cells.transform("mean")) / cells.transform("size") / subjects
    groups = word_groups({"all": trials}).loc[trials["word"]].to_numpy()
    influence = terms.groupby([groups, trials["condition"]], observed=False).sum().unstack()
    labelled = xr.DataArray(means, {"condition": words.index.to_numpy(object)}, _BY_CONDITION)
    of_groups = xr.DataArray(influence.to_numpy(), dims=("word_group", "condition"))
    tested = word_tests(mean_differences(labelled), of_groups, alpha, f"p_{name}_words", name)
    return dict(tested.variables)


def _correct(column: pd.Series) -> np.ndarray:
    right, wrong = holds(column, _RIGHT), holds(column, _WRONG)
    odd = column[~(right | wrong | holds(column, _NO_ANSWER))].dropna()
    if len(odd):
        raise InputError(
            f"accuracy: the column {column.name!r} holds {listing(odd.unique(), 5)}. It should "
            "hold 1 or true for a correct response, and 0 or false for a wrong one."
        )
    return np.select([right, wrong], [1.0, 0.0], np.nan)


def _seconds(column: pd.Series, notes: list[str]) -> pd.Series:
    times = pd.to_numeric(column, errors="coerce").astype(float)
    other = column[~np.isfinite(times)].dropna()
    odd = other[~holds(other, _NO_ANSWER)]
    if len(odd):
        raise InputError(
            f"reaction_time: the column {column.name!r} holds {listing(odd.unique(), 5)}. It "
            "should hold numbers, and nothing where there was no response."
        )
    unanswered = (times <= 0).sum()
    if unanswered:
        notes.append(f"{unanswered} reaction times of 0 or less count as missing.")
    times = times.where(times > 0)
    if times.any() and times.median() > _LONGEST_USUAL_ANSWER:
        notes.append(f"The column {column.name!r} is read as milliseconds.")
        return times / 1000
    return times
