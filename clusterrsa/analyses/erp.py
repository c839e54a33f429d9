"""Event-related potentials by condition, their differences, field power and components."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field

from clusterrsa.analyses import erp_costs
from clusterrsa.analyses.base import SignalChoice, Value, WordChoice, holds
from clusterrsa.analyses.conditions import described_events, sort_into_conditions
from clusterrsa.analyses.inference import MapInference, Size, flip_stages, map_coordinates
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.roles import PairChoice, kept_trials
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.kernels import group
from clusterrsa.kernels.components import components, field_power
from clusterrsa.labelled import intervals
from clusterrsa.labelled.group import BOUNDS, GroupTests
from clusterrsa.labelled.trials import View, group_means
from clusterrsa.schema import Variable, describe
from clusterrsa.settings import OneOrMore
from clusterrsa.stage import Stage

_MAP = "channel", "time"

VARIABLES = {
    "condition": Variable("Condition"),
    "contrast": Variable("Difference between two conditions"),
    "erp": Variable("Grand average, in which every subject weighs the same", "µV"),
    "subject_erp": Variable("The subject's average of trials", "µV"),
    "n_trials": Variable("Trials in the subject's average"),
    "gfp": Variable("Global field power of `erp`: its standard deviation over channels", "µV"),
    "overall_erp": Variable("Mean of `erp` over conditions", "µV"),
    "overall_gfp": Variable("Global field power of `overall_erp`", "µV"),
    "difference": Variable("Mean difference over the subjects who have both conditions", "µV"),
    "difference_interval": Variable("Pointwise interval of `difference`, over subjects", "µV"),
    "difference_gfp": Variable("Global field power of `difference`", "µV"),
    "p_group": Variable("Two-tailed p across subjects, corrected within each difference"),
    "p_group_uncorrected": Variable("Two-tailed p across subjects, uncorrected"),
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

    by: OneOrMore[str] | None = Field(
        None,
        description="Trial or word columns whose values make the conditions. Default: `role` or "
        "`condition`, if the trials have one, and else a single average.",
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
        contrasts = self._contrasts(conditions)
        subjects = {
            str(subject): {
                "rows": own["trial"].to_numpy(),
                "groups": own["group"].cat.codes.to_numpy(),
            }
            for subject, own in trials.groupby("subject", sort=False)
        }
        tests = self.map_tests(materials, view, needed=bool(contrasts) and len(subjects) > 1)
        size = Size(len(subjects), len(conditions) + len(contrasts), view.size)
        averages = Stage(
            f"{name}: averages",
            subject_averages,
            {"trials": materials.trials},
            {"count": len(conditions), "contrasts": list(contrasts.values()), "view": view},
            subjects=subjects,
            **erp_costs.averaging(materials, size, len(trials)),
        )
        flips = []
        if contrasts:
            flipped = size._replace(maps=len(contrasts))
            flips = flip_stages(name, averages, subject_differences, tests, flipped)
        labels = {"condition": conditions, "contrast": list(contrasts)}
        coordinates = {dim: (dim, np.array(values, object)) for dim, values in labels.items()}
        parameters = {
            "coordinates": coordinates | map_coordinates(materials, view),
            "tests": tests,
            "notes": notes + self.correction_notes(tests.method),
        }
        inputs: dict = {"subjects": averages, "flips": flips}
        return [Stage(f"{name}: result", assemble, inputs, parameters, **erp_costs.result(size))]

    def _sorted_trials(self, materials: Materials) -> tuple[pd.DataFrame, list[str]]:
        """The trials to average, with their condition as `group`, and notes on the others."""
        events = described_events(self, materials, materials.subjects)
        trials = events.assign(trial=kept_trials(events, materials)).query("trial >= 0")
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
        return trials[["subject", "trial"]].assign(group=groups).dropna(), notes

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
    contrasts: Sequence[Sequence[int]],
    view: View,
) -> xr.Dataset:
    """One subject's average in each condition, and the differences."""
    conditions = np.full(trials.sizes["trial"], -1)
    conditions[rows] = groups
    means, sizes = group_means(trials, conditions, count, view)
    first, second = np.array(contrasts, int).reshape(-1, 2).T
    return xr.Dataset(
        {
            "erp": (("condition", *_MAP), means),
            "difference": (("contrast", *_MAP), means[first] - means[second]),
            "n_trials": ("condition", sizes),
        }
    )


def subject_differences(subjects: Mapping[str, xr.Dataset]) -> xr.DataArray:
    """All subjects' differences, sorted by name so that the subjects' order changes no flip."""
    maps = np.stack([subjects[name]["difference"].values for name in sorted(subjects)])
    return xr.DataArray(maps, dims=("subject", "contrast", *_MAP))


def assemble(
    subjects: Mapping[str, xr.Dataset],
    flips: Sequence[xr.Dataset],
    coordinates: Mapping[str, tuple],
    tests: GroupTests,
    notes: Sequence[str],
) -> xr.Dataset:
    """Grand averages, with their field power, components and tests."""
    datasets = [subjects[name] for name in subjects]
    own, differences, counts = (
        np.stack([dataset[name].values for dataset in datasets])
        for name in ("erp", "difference", "n_trials")
    )
    erp, difference = group.mean(own), group.mean(differences)
    result = xr.Dataset(
        {
            "erp": (("condition", *_MAP), erp),
            "gfp": (("condition", "time"), field_power(erp)),
            "overall_erp": (_MAP, erp.mean(0)),
            "overall_gfp": ("time", field_power(erp.mean(0))),
            "difference": (("contrast", *_MAP), difference),
            "difference_gfp": (("contrast", "time"), field_power(difference)),
            "subject_erp": (("subject", "condition", *_MAP), own),
            "n_trials": (("subject", "condition"), counts),
        },
        {**coordinates, "subject": np.array(list(subjects), object)},
    )
    result.update(_component_table(result))
    if len(difference) and len(own) > 1:
        bounds = group.t_interval(differences, tests.alpha)
        about = {"method": "t intervals over subjects"}
        result["difference_interval"] = ("bound", "contrast", *_MAP), bounds, about
        result.coords["bound"] = BOUNDS
    if len(difference) and len(own) > 1 and tests.permutations:
        verdict = tests.across_subjects(subject_differences(subjects), flips)
        effect = result["difference"]
        result.update(tests.stated("p_group", verdict, effect, "difference", "subjects"))
    result.attrs = {**tests.attributes(len(own)), "notes": [*notes, *_gaps(result)]}
    return describe(result if len(difference) else result.drop_dims("contrast"), VARIABLES)


def _component_table(result: xr.Dataset) -> dict[str, tuple]:
    times = result["time"].values
    samples = components(result["overall_erp"].values, np.diff(times).min(initial=1))
    start, peak, stop = np.append(times, np.nan)[samples.T]
    power = result["overall_gfp"].values[samples[:, 1]]
    columns = {"start": start, "peak_time": peak, "stop": stop, "gfp": power}
    return {f"component_{name}": ("component", values) for name, values in columns.items()}


def _gaps(result: xr.Dataset) -> list[str]:
    subjects = result["subject"].values
    notes = [
        f"These subjects have no trial in {condition!r}: {listing(subjects[empty])}."
        for condition, empty in zip(
            result["condition"].values, result["n_trials"].values.T == 0, strict=True
        )
        if empty.any()
    ]
    if result.sizes["channel"] == 1:
        notes.append("One channel has no field power, and so no components.")
    return notes
