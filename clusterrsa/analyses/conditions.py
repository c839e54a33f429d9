"""Sorting events into conditions by their own columns, their words' or their pairs'."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from clusterrsa.analyses.base import find_column
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.roles import PairChoice
from clusterrsa.errors import InputError
from clusterrsa.text import fold

MOST_CONDITIONS = 100


def described_events(
    choice: PairChoice, materials: Materials, subjects: Sequence[str]
) -> pd.DataFrame:
    """The subjects' events with all that is known of them, the number `event` included."""
    events = choice.all_events({subject: materials.event_table(subject) for subject in subjects})
    properties = materials.words.reindex(events["word"]).set_axis(events.index)
    return events.join(properties[properties.columns.difference(events.columns)])


def sort_into_conditions(events: pd.DataFrame, by: Sequence[str]) -> pd.Categorical:
    """Each event's values joined by "/", in any letter case. An event that lacks one has none."""
    columns = [
        _labels(events[find_column(events, name, "by", "trial or word column")]) for name in by
    ]
    if not columns:
        return pd.Categorical(["all"] * len(events))
    known = np.all([column.codes >= 0 for column in columns], axis=0)
    cells, codes = np.unique(
        np.column_stack([c.codes for c in columns])[known], axis=0, return_inverse=True
    )
    if not 0 < len(cells) <= MOST_CONDITIONS:
        raise InputError(
            f"by: the trials fall into {len(cells)} conditions, where 1 to {MOST_CONDITIONS} are "
            "possible. Name columns that hold a few classes."
        )
    names = [
        "/".join(c.categories[k] for c, k in zip(columns, cell, strict=True)) for cell in cells
    ]
    numbers = np.full(len(events), -1)
    numbers[known] = codes.ravel()
    return pd.Categorical.from_codes(numbers, pd.Index(names, object))


def _labels(column: pd.Series) -> pd.Categorical:
    """Values as text, with numbers in their own order and the first spelling of each text."""
    values = column[column.notna() & (column != "")].unique()
    texts = {value: str(value).removesuffix(".0") for value in values}
    spelling = {fold(text): text for text in reversed(texts.values())}
    order = sorted(values, key=lambda v: (fold(v), 0) if isinstance(v, str) else ("", v))
    labels = {value: spelling[fold(texts[value])] for value in order}
    return pd.Categorical(column.map(labels), list(dict.fromkeys(labels.values())))
