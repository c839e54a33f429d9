"""Event-related potentials by condition, their differences, field power and components."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field

from clusterrsa.analyses import erp_contrasts, erp_costs, erp_words
from clusterrsa.analyses.base import SignalChoice, Value, WordChoice, holds
from clusterrsa.analyses.conditions import paired_trials, sort_into_conditions, with_subject_columns
from clusterrsa.analyses.erp_contrasts import MAP, Contrasts
from clusterrsa.analyses.erp_presentation import present
from clusterrsa.analyses.inference import MapInference, ResultStage, Scores, Size, map_coordinates
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.roles import PairChoice
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.kernels import group
from clusterrsa.kernels.components import components, field_power
from clusterrsa.labelled import intervals
from clusterrsa.labelled.group import GroupTests, Tallies
from clusterrsa.labelled.trials import View, group_means
from clusterrsa.schema import Variable, describe
from clusterrsa.settings import OneOrMore
from clusterrsa.stage import Stage

VARIABLES = {
    "condition": Variable("Condition"),
    "contrast": Variable("Difference between two conditions"),
    "erp": Variable("Grand average, in which every subject weighs the same", "µV"),
    "subject_erp": Variable("The subject's average of trials", "µV"),
    "n_trials": Variable("Trials in the subject's average"),
    "gfp": Variable("Global field power of `erp`: its standard deviation over channels", "µV"),
    "overall_erp": Variable("Mean of `erp` over conditions", "µV"),
    "overall_gfp": Variable("Global field power of `overall_erp`", "µV"),
    "difference": Variable(
        "Mean difference over the subjects who have both conditions, or else between groups", "µV"
    ),
    "difference_interval": Variable("Pointwise interval of `difference`, over subjects", "µV"),
    "difference_gfp": Variable("Global field power of `difference`", "µV"),
    "p_group": Variable("Two-tailed p across subjects, corrected within each difference"),
    "p_group_uncorrected": Variable("Two-tailed p across subjects, uncorrected"),
    "p_words": Variable("Two-tailed p for new words, corrected like `p_group`"),
    "p_words_uncorrected": Variable("Two-tailed p for new words, uncorrected"),
    "p_condition_difference": Variable("The same as `p_group`, under its name in other kinds"),
    "component_start": Variable("Boundary before the peak, or NaN if the epoch has none", "s"),
    "component_peak_time": Variable("Time of a peak of `overall_gfp`", "s"),
    "component_stop": Variable("Boundary after the peak, or NaN if the epoch has none", "s"),
    "component_gfp": Variable("`overall_gfp` at the peak", "µV"),
    **intervals.VARIABLES,
    "interval_peak": Variable("Significant interval: difference at the peak", "µV"),
    "cluster_peak": Variable("Cluster: difference at the peak", "µV"),
}


class Erp(MapInference, PairChoice, SignalChoice, WordChoice):
    """Average trials by condition. Fillers are left out."""

    variables: ClassVar = VARIABLES
    present: ClassVar = staticmethod(present)
    runs_each_condition: ClassVar = False

    by: OneOrMore[str] | None = Field(
        None,
        description="Trial, word or subject columns whose values make the conditions. Default: "
        "`role` or `condition`, if the trials have one, and else a single average.",
    )
    differences: tuple[tuple[Value, Value], ...] | None = Field(
        None,
        description='Conditions to subtract, such as `[["target", "prime"]]`. Default: with two '
        "conditions, the second minus the first in sorted order.",
    )

    def stages(self, name: str, materials: Materials) -> list[Stage]:
        view = self.view(materials)
        trials, notes = self._sorted_trials(materials)
        conditions = list(trials["group"].cat.categories)
        contrasts = Contrasts.of(self._contrasts(conditions), trials)
        subjects = {
            str(subject): {
                "rows": own["trial"].to_numpy(),
                "groups": own["group"].cat.codes.to_numpy(),
            }
            for subject, own in trials.groupby("subject", sort=False)
        }
        needed = bool(contrasts.pairs or self.between) and len(subjects) > 1
        tests = self.map_tests(materials, view, needed=needed)
        size = Size(len(subjects), len(conditions) + len(contrasts.pairs), view.size)
        averages = Stage(
            f"{name}: averages",
            subject_averages,
            {"trials": materials.trials},
            {"count": len(conditions), "view": view},
            subjects=subjects,
            **erp_costs.averaging(materials, size, len(trials)),
        )
        coordinates = map_coordinates(materials, view)
        coordinates["condition"] = "condition", np.array(conditions, object)
        compared = contrasts.paired or None
        read = partial(erp_contrasts.subject_maps, coordinates=coordinates, pairs=compared)
        own_size = size._replace(maps=len(compared or conditions))
        scores = Scores(averages, read, own_size, tests, unbiased=True)
        words, used = erp_words.word_stages(name, materials, trials, contrasts, view, tests)
        inputs: dict[str, Any] = {
            "words": words,
            "subjects": averages,
            "flips": scores.flip_stages(name) if compared else [],
            "shuffles": contrasts.shuffle_stages(name, scores, coordinates),
        }
        parameters = {
            "contrasts": contrasts,
            "coordinates": coordinates,
            "tests": tests,
            "used": used,
            "notes": notes + self.correction_notes(tests.method),
        }
        cost = erp_costs.result(size)
        return [
            ResultStage(
                f"{name}: result", assemble, inputs, parameters, scores=scores, version=3, **cost
            )
        ]

    def sortable_trials(self, materials: Materials) -> pd.DataFrame:
        return paired_trials(self, materials)

    def _sorted_trials(self, materials: Materials) -> tuple[pd.DataFrame, list[str]]:
        """The trials to average, with their condition as `group`, and notes on the others."""
        trials = with_subject_columns(paired_trials(self, materials), self.by or (), materials)
        notes = []
        if trials["filler"].any():
            notes.append(f"{trials['filler'].sum()} filler trials are left out.")
        trials = trials[~trials["filler"] & trials["word"].isin(self.chosen_words(materials))]
        if not len(trials):
            raise InputError("no trial is left to average. Check `fillers`, `pairs` and `subset`.")
        usual = [
            name for name in ("role", "condition") if name in trials and trials[name].nunique() > 1
        ]
        groups = sort_into_conditions(trials, usual[:1] if self.by is None else self.by)
        blank = groups.isna().sum()
        if blank:
            notes.append(f"{blank} trials have no value for the condition, and are left out.")
        return trials[["subject", "trial", "event", "word"]].assign(group=groups).dropna(), notes

    def _contrasts(self, conditions: list[str]) -> dict[str, tuple[int, int]]:
        if self.differences is None:
            return {f"{conditions[1]} - {conditions[0]}": (1, 0)} if len(conditions) == 2 else {}

        def position(name: Value) -> int:
            found = np.flatnonzero(holds(pd.Series(conditions), [name]))
            if not len(found):
                hint = suggestion(name, conditions)
                raise InputError(f"differences: there is no condition {name!r}. {hint}")
            return int(found[0])

        pairs = [(position(first), position(second)) for first, second in self.differences]
        return {f"{conditions[a]} - {conditions[b]}": (a, b) for a, b in pairs}


def subject_averages(
    trials: xr.Dataset,
    rows: np.ndarray,
    groups: np.ndarray,
    count: int,
    view: View,
) -> xr.Dataset:
    """One subject's average in each condition."""
    conditions = np.full(trials.sizes["trial"], -1)
    conditions[rows] = groups
    means, sizes = group_means(trials, conditions, count, view)
    return xr.Dataset(
        {
            "erp": (("condition", *MAP), means),
            "n_trials": ("condition", sizes),
        }
    )


def assemble(
    subjects: Mapping[str, xr.Dataset],
    flips: Tallies,
    shuffles: Tallies,
    words: Tallies,
    contrasts: Contrasts,
    coordinates: Mapping[str, tuple],
    tests: GroupTests,
    used: Mapping[str, Any],
    notes: Sequence[str],
) -> xr.Dataset:
    """Grand averages, with their field power, components and tests."""
    datasets = dict(subjects)
    own, counts = (
        np.stack([dataset[name].values for dataset in datasets.values()])
        for name in ("erp", "n_trials")
    )
    erp = group.mean(own)
    result = xr.Dataset(
        {
            "erp": (("condition", *MAP), erp),
            "gfp": (("condition", "time"), field_power(erp)),
            "overall_erp": (MAP, erp.mean(0)),
            "overall_gfp": ("time", field_power(erp.mean(0))),
            "subject_erp": (("subject", "condition", *MAP), own),
            "n_trials": (("subject", "condition"), counts),
        },
        {**coordinates, "subject": np.array(list(subjects), object)},
    )
    result.update(_component_table(result))
    if contrasts.pairs:
        result.update(contrasts.tested(datasets, coordinates, flips, shuffles, tests))
        result["difference_gfp"] = ("contrast", "time"), field_power(result["difference"].values)
    if words:
        result = erp_words.with_word_test(result, words, tests)
    if "p_group" in result:
        result["p_condition_difference"] = result["p_group"]
    record = tests.attributes(len(own), unpaired=list(contrasts.groups), **used)
    result.attrs = {**record, "notes": [*notes, *_gaps(result, contrasts)]}
    return describe(result, VARIABLES)


def _component_table(result: xr.Dataset) -> dict[str, tuple]:
    times = result["time"].values
    samples = components(result["overall_erp"].values, np.diff(times).min(initial=1))
    start, peak, stop = np.append(times, np.nan)[samples.T]
    power = result["overall_gfp"].values[samples[:, 1]]
    columns = {"start": start, "peak_time": peak, "stop": stop, "gfp": power}
    return {f"component_{name}": ("component", values) for name, values in columns.items()}


def _gaps(result: xr.Dataset, contrasts: Contrasts) -> list[str]:
    subjects, has = result["subject"].values, result["n_trials"].values > 0
    notes = []
    if contrasts.groups:
        notes.append(
            f"No subject has both conditions of {listing(contrasts.groups)}, so the groups are "
            "compared by Welch's test."
        )
    for condition, there in zip(result["condition"].values, has.T, strict=True):
        if not there.all() and not contrasts.groups:
            absent = listing(subjects[~there])
            notes.append(f"These subjects have no trial in {condition!r}: {absent}.")
    if result.sizes["channel"] == 1:
        notes.append("One channel has no field power, and so no components.")
    return notes
