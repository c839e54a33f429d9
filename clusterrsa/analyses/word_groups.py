"""The trials of all subjects as one table, and the groups of words whose signs a null flips."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.single_trials import SingleTrials
from clusterrsa.schema import columns
from clusterrsa.text import alphabetical

# Flipping words in groups is as valid as flipping each, and this many lose next to no power.
MOST_GROUPS = 128
# A group that the covariates take up wholly has no share left to restore.
MOST_LEVERAGE = 0.75


def word_groups(tables: Mapping[str, pd.DataFrame]) -> pd.Series:
    """Each word's group. Words are dealt in turn, the commonest first."""
    counts = pd.concat([table["word"] for table in tables.values()]).value_counts()
    words = counts.loc[alphabetical(counts.index)].sort_values(ascending=False, kind="stable").index
    return _dealt(words)


def groups_for(
    analysis: SingleTrials, materials: Materials, tables: Mapping[str, pd.DataFrame]
) -> pd.Series:
    """The group of each word in the analysed `tables`.

    It is the same in all conditions, so that what a word adds to each cancels between them.
    """
    groups = word_groups(tables)
    if not analysis.by:
        return groups
    in_any_condition = replace(materials, counts=materials.counts + 1)
    words = analysis.model_copy(update={"top": None}).chosen_words(in_any_condition)
    return _dealt(words).loc[groups.index]


def _dealt(words: Sequence[str]) -> pd.Series:
    return pd.Series(np.arange(len(words)) % MOST_GROUPS, words)


def subject_parameters(
    tables: Mapping[str, pd.DataFrame], groups: pd.Series
) -> dict[str, dict[str, Any]]:
    """Each subject's analysed `rows`, their `place` in `pooled_table`, and their `groups`."""
    parameters, start = {}, 0
    for subject, table in tables.items():
        parameters[subject] = {
            "rows": table.index.to_numpy(),
            "place": slice(start, start + len(table)),
            "groups": groups.loc[table["word"]].to_numpy(),
        }
        start += len(table)
    return parameters


def analysed_rows(tables: Mapping[str, pd.DataFrame]) -> dict[str, np.ndarray]:
    return {subject: table.index.to_numpy() for subject, table in tables.items()}


def pooled_table(tables: Mapping[str, xr.Dataset], rows: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """These rows of each subject's trials, one subject after another."""
    own = [columns(tables[subject], "trial").iloc[wanted] for subject, wanted in rows.items()]
    return pd.concat(own, ignore_index=True)
