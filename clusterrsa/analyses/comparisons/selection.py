"""Materials that hold only some of the trials."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.base import Analysis, WordChoice, find_column, has_value
from clusterrsa.analyses.comparisons import costs
from clusterrsa.analyses.conditions import with_subject_columns
from clusterrsa.analyses.inference import ConditionChoice
from clusterrsa.analyses.materials import NOT_SELECTED, Materials
from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.trials import PIECE_BYTES
from clusterrsa.stage import Stage, Stream


def selected(analysis: Analysis, materials: Materials) -> Materials:
    """The materials with the trials that pass the trial and subject columns of `subset`."""
    if not isinstance(analysis, WordChoice):
        return materials
    wanted = analysis.trial_subset(materials)
    if not wanted:
        return materials
    assert isinstance(analysis, ConditionChoice)
    trials = with_subject_columns(analysis.sortable_trials(materials), list(wanted), materials)
    passing = np.ones(len(trials), bool)
    for name, values in wanted.items():
        column = find_column(trials, name, "subset", "word property or trial column")
        passing &= has_value(trials[column], values, f"subset.{name}")
    if not passing.any():
        raise InputError(f"subset: no trial has all the values for {listing(wanted)}. Remove one.")
    chosen = restricted(analysis, materials, trials[passing], "subset")
    absent = [subject for subject in materials.subjects if subject not in chosen.subjects]
    if not absent:
        return chosen
    note = f"These subjects have no trial in the subset, and are left out: {listing(absent)}."
    return replace(chosen, notes=(*chosen.notes, note))


def restricted(
    analysis: ConditionChoice, materials: Materials, trials: pd.DataFrame, title: str
) -> Materials:
    """The materials with only these rows of `sortable_trials`, and the trials that they need.

    Other words stay among the events, so that they still count as neighbours.
    """
    rows = pd.concat([trials, analysis.reference_trials(materials, trials)])
    events = {subject: np.sort(own.to_numpy()) for subject, own in rows.groupby("subject")["event"]}
    subjects = [subject for subject in materials.subjects if subject in events]
    own = {subject: {"events": events[subject]} for subject in subjects}

    @lru_cache(2)
    def trial_table(subject: str) -> pd.DataFrame:
        table = materials.trial_table(subject)
        return table[table["event"].isin(events[subject])].reset_index(drop=True)

    def event_table(subject: str) -> pd.DataFrame:
        table = materials.event_table(subject)
        if subject not in materials.subjects:
            return table
        others = np.setdiff1d(materials.trial_table(subject)["event"], events.get(subject, []))
        skipped = table["skipped"].mask(np.isin(np.arange(len(table)), others), NOT_SELECTED)
        return table.assign(skipped=skipped)

    sizes = rows["n_trials"] if materials.averaged and "n_trials" in rows else 1
    counts = rows.assign(size=sizes).groupby(["subject", "word"])["size"].sum().unstack()
    counts = counts.reindex(index=subjects, columns=materials.counts.columns).fillna(0)
    return replace(
        materials,
        trials=Stage(
            f"trials of {title}",
            select_trials,
            {"trials": materials.trials},
            subjects=own,
            **costs.selecting(materials, len(rows)),
        ),
        tables=Stage(
            f"trial tables of {title}",
            select_rows,
            {"table": materials.tables},
            subjects=own,
            memory=costs.table_memory(materials),
        ),
        trial_table=trial_table,
        event_table=event_table,
        counts=counts.astype(np.int32).rename_axis(None),
        averages=None,
    )


def select_rows(table: xr.Dataset, events: np.ndarray) -> xr.Dataset:
    """The trials' coordinates, for those of these events."""
    table = table.drop_vars(["eeg", "baseline"], errors="ignore")
    return table.isel(trial=np.isin(table["event"].values, events)).compute()


def select_trials(trials: xr.Dataset, events: np.ndarray) -> Stream:
    """The trials of these events."""
    kept, eeg = np.isin(trials["event"].values, events), trials.variables["eeg"]
    length = max(1, PIECE_BYTES // (eeg.nbytes // len(eeg)))

    def pieces() -> Iterator[np.ndarray]:
        for start in range(0, len(eeg), length):
            piece = slice(start, start + length)
            if kept[piece].any():
                yield eeg[piece].values[kept[piece]]

    def rest() -> xr.Dataset:
        return trials.drop_vars("eeg").compute().isel(trial=kept)

    return Stream("eeg", tuple(map(str, eeg.dims)), pieces(), rest, eeg.attrs, int(kept.sum()))
