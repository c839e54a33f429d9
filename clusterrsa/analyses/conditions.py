"""Sorting events into conditions by their own columns, or their words', pairs' or subjects'."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from clusterrsa.analyses.base import find_column
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.roles import PairChoice, kept_trials
from clusterrsa.errors import InputError, listing
from clusterrsa.text import fold, match

MOST_CONDITIONS = 100


def described_events(
    choice: PairChoice, materials: Materials, subjects: Sequence[str]
) -> pd.DataFrame:
    """The subjects' events with all that is known of them, the number `event` included."""
    events = choice.all_events({subject: materials.event_table(subject) for subject in subjects})
    return _with_word_properties(events, materials)


def paired_trials(choice: PairChoice, materials: Materials) -> pd.DataFrame:
    """The `described_events` that are kept trials, with their row among those as `trial`."""
    events = described_events(choice, materials, materials.subjects)
    events["trial"] = kept_trials(events, materials)
    return events[events["trial"] >= 0]


def described_trials(materials: Materials) -> pd.DataFrame:
    """All subjects' kept trials, with `subject`, `event` and their words' properties."""
    tables = [materials.trial_table(name).assign(subject=name) for name in materials.subjects]
    return _with_word_properties(pd.concat(tables, ignore_index=True), materials)


def subject_table(materials: Materials) -> pd.DataFrame:
    """The subjects' table, which must list all the analysed subjects."""
    assert materials.subject_table is not None
    table, subjects = materials.subject_table(), list(materials.subjects)
    absent = [subject for subject in subjects if subject not in table.index]
    if absent:
        raise InputError(
            f"the subjects' table has no row for {listing(absent)}. Add them, or exclude them "
            "under [eeg]."
        )
    return table.loc[subjects]


def with_subject_columns(
    events: pd.DataFrame, names: Sequence[str], materials: Materials
) -> pd.DataFrame:
    """The events, with the subjects' columns too if they lack one of the names."""
    if materials.subject_table is None or min(match(names, events.columns), default=0) >= 0:
        return events
    table = subject_table(materials).drop(columns=events.columns, errors="ignore")
    return events.join(table, on="subject")


def sort_into_conditions(
    events: pd.DataFrame, by: Sequence[str], most: int = MOST_CONDITIONS
) -> pd.Categorical:
    """Each event's values joined by "/", in any letter case. An event that lacks one has none."""
    columns = [
        labels_of(events[find_column(events, name, "by", "trial or word column")]) for name in by
    ]
    if not columns:
        return pd.Categorical(["all"] * len(events))
    known = np.all([column.codes >= 0 for column in columns], axis=0)
    cells, codes = np.unique(
        np.column_stack([c.codes for c in columns])[known], axis=0, return_inverse=True
    )
    if not 0 < len(cells) <= most:
        raise InputError(
            f"by: the trials fall into {len(cells)} conditions, where 1 to {most} are "
            "possible. Name columns that hold a few classes."
        )
    names = [
        "/".join(c.categories[k] for c, k in zip(columns, cell, strict=True)) for cell in cells
    ]
    numbers = np.full(len(events), -1)
    numbers[known] = codes.ravel()
    return pd.Categorical.from_codes(numbers, pd.Index(names, object))


def labels_of(column: pd.Series) -> pd.Categorical:
    """Values as text, with numbers in their own order and the first spelling of each text."""
    values = column[column.notna() & (column != "")].unique()
    texts = {value: str(value).removesuffix(".0") for value in values}
    spelling = {fold(text): text for text in reversed(texts.values())}
    order = sorted(values, key=lambda v: (fold(v), 0) if isinstance(v, str) else ("", v))
    labels = {value: spelling[fold(texts[value])] for value in order}
    return pd.Categorical(column.map(labels), list(dict.fromkeys(labels.values())))


def _with_word_properties(events: pd.DataFrame, materials: Materials) -> pd.DataFrame:
    properties = materials.words.reindex(events["word"]).set_axis(events.index)
    return events.join(properties[properties.columns.difference(events.columns)])
