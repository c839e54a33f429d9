"""The subjects' groups, numbers and covariates, checked for a comparison."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from clusterrsa.analyses.base import find_column
from clusterrsa.analyses.conditions import labels_of, subject_table
from clusterrsa.analyses.inference import BetweenChoice
from clusterrsa.analyses.materials import Materials
from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.between import Between
from clusterrsa.text import match

MOST_GROUPS = 10
# Groups have other words if their members share this much more with each other than with the rest.
_OTHER_WORDS = 0.25


def between_design(analysis: BetweenChoice, materials: Materials) -> tuple[Between, list[str]]:
    """What `between` and `subject_covariates` name, and notes on the subjects who lack it."""
    assert analysis.between is not None
    name, others = analysis.between, list(analysis.subject_covariates)
    if match([name], others)[0] >= 0:
        raise InputError(f"{name!r} cannot be both `between` and one of `subject_covariates`.")
    values = _column(materials, name, "between")
    held = [_column(materials, other, "subject_covariates") for other in others]
    known = pd.concat([values, *held], axis=1).notna().all(axis=1)
    notes = []
    if not known.all():
        notes.append(
            f"These subjects lack a value for {listing([name, *others])}, and are left out of "
            f"`between`: {listing(known.index[~known])}."
        )
    covariates = _numbers([column[known] for column in held], known.index[known])
    between = Between(_groups_or_numbers(values[known], name), covariates)
    if between.regression(np.ones(known.sum(), bool)) is None:
        raise InputError(
            f"between: {name!r} cannot be tested on {known.sum()} subjects: they are too few, or "
            "`subject_covariates` explain it. Add subjects, or remove covariates."
        )
    return between, notes


def have_other_words(between: Between, counts: pd.DataFrame) -> bool:
    """Whether the words go with the groups, or with the halves of a number.

    `counts` is (subject, word). Two subjects' overlap is Σ √(p q) over their words' shares.
    """
    values = between.values[between.values.index.isin(counts.index)]
    sides = pd.factorize(values if between.groups else values > values.median())[0]
    trials = counts.loc[values.index].to_numpy(float)
    roots = np.sqrt(trials / np.maximum(trials.sum(1, keepdims=True), 1))
    overlap = roots @ roots.T
    np.fill_diagonal(overlap, np.nan)
    for side in np.unique(sides):
        own = sides == side
        if 1 < own.sum() < len(own):
            within = np.nanmean(overlap[np.ix_(own, own)])
            if within - overlap[np.ix_(own, ~own)].mean() > _OTHER_WORDS:
                return True
    return False


def check_groups(groups: pd.Series, key: str) -> None:
    """Refuse a group in which no variance can be estimated."""
    for group, members in groups.groupby(groups, observed=True):
        if len(members) == 1:
            raise InputError(
                f"{key}: the group {group!r} has only the subject {members.index[0]!r}, and a "
                "group needs two or more. Check its spelling, or exclude the subject under [eeg]."
            )


def _column(materials: Materials, name: str, key: str) -> pd.Series:
    """A column of the subjects' table, or else a trial column with one value in each subject."""
    listed = materials.subject_table() if materials.subject_table else pd.DataFrame()
    if match([name], listed.columns)[0] >= 0:
        column = subject_table(materials)[find_column(listed, name, key)]
        return column.mask(column == "").rename(name)
    values = {}
    for subject in materials.subjects:
        trials = materials.trial_table(subject)
        if match([name], trials.columns)[0] < 0:
            continue
        own = trials[find_column(trials, name, key)]
        distinct = own[own != ""].dropna().unique()
        if len(distinct) > 1:
            raise InputError(
                f"{key}: {name!r} varies between the trials of subject {subject!r}. Use `by` to "
                "compare conditions within subjects."
            )
        values[subject] = distinct[0] if len(distinct) else np.nan
    if not values and materials.subject_table is None:
        raise InputError(
            f"{key}: nothing tells each subject's {name!r}. List it in a table, and name that "
            'under [subjects] with table = "participants.tsv" (in Python, subjects=table).'
        )
    if not values:
        find_column(listed, name, key, "subject column")
    return pd.Series(values, name=name).reindex(list(materials.subjects))


def _groups_or_numbers(values: pd.Series, name: str) -> pd.Series:
    """Text makes groups, and so do just two different numbers."""
    groups = pd.Series(labels_of(values), values.index, name=name)
    count = len(groups.cat.categories)
    if count < 2:
        raise InputError(
            f"between: {name!r} does not differ between subjects. Name another column."
        )
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    if np.isfinite(numbers).all() and count > 2:
        return numbers
    _refuse_stray_text(values, "between")
    if count > MOST_GROUPS:
        raise InputError(
            f"between: {name!r} makes {count} groups, and at most {MOST_GROUPS} can be compared."
        )
    check_groups(groups, "between")
    return groups


def _numbers(columns: Sequence[pd.Series], subjects: pd.Index) -> pd.DataFrame:
    """Covariates as numbers (subject, column). Text gets a column for each of its values."""
    parts = [np.empty((len(subjects), 0))]
    for column in columns:
        numbers = pd.to_numeric(column, errors="coerce").astype(float).to_numpy()
        if np.isfinite(numbers).all():
            parts.append(numbers[:, None])
        else:
            _refuse_stray_text(column, "subject_covariates")
            parts.append(pd.get_dummies(labels_of(column)).to_numpy(float))
    return pd.DataFrame(np.hstack(parts), subjects)


def _refuse_stray_text(column: pd.Series, key: str) -> None:
    """A slip such as "25y" would otherwise turn each age into a group."""
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    odd = column[~np.isfinite(numbers)]
    if len(odd) and numbers.nunique() > 2 and len(odd) < len(column) / 2:
        raise InputError(
            f"{key}: {column.name!r} holds numbers, but {odd.iloc[0]!r} for subject "
            f"{odd.index[0]!r}. Give a number, or leave the cell empty."
        )
