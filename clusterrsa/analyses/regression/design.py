"""The design matrix of a regression: numbers, classes and their interactions."""

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.regression.slow import shared_gains
from clusterrsa.analyses.single_trials import Lookup
from clusterrsa.analyses.word_groups import pooled_table
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.labelled.models import trial_features
from clusterrsa.text import alphabetical, match

MOST_COLUMNS = 64
# The weights of predictors of length 1, whose sum is shorter than this, show a dependence.
_COLLINEAR = 1e-5
_HIGH_INFLATION = 10

Columns = dict[str, np.ndarray]


class Terms(NamedTuple):
    """The predictors by label, and how they enter the design."""

    lookups: dict[str, Lookup]
    covariates: tuple[str, ...]
    interactions: tuple[tuple[str, ...], ...]
    reference: dict[str, str]


def design_matrix(
    tables: Mapping[str, xr.Dataset],
    models: Sequence[xr.Dataset],
    rows: Mapping[str, np.ndarray],
    terms: Terms,
) -> xr.Dataset:
    """`design` (trial, model) for the trials of `pooled_table`, with no column for the intercept.

    `reported` (model) is false for covariates, and `slow_gain` holds `slow.shared_gains`. The
    attribute `reference` gives the class that each
    categorical predictor's others are compared with.
    """
    table = pooled_table(tables, rows)
    blocks, references = {}, {}
    for label, lookup in terms.lookups.items():
        model, wanted = models[lookup.place], terms.reference.get(label)
        if model.attrs.get("measure") == "same":
            blocks[label], references[label] = _classes(label, model, lookup, table, wanted)
        elif wanted is not None:
            raise InputError(f"reference: {label!r} has no classes. Remove it from reference.")
        else:
            blocks[label] = _numbers(label, model, lookup, table)
    columns = {name: values for block in blocks.values() for name, values in block.items()}
    for labels in terms.interactions:
        for factors in product(*(blocks[label].items() for label in labels)):
            names, values = zip(*factors, strict=True)
            columns[" × ".join(names)] = reduce(np.multiply, values)
    if len(columns) > MOST_COLUMNS:
        raise InputError(
            f"the predictors make {len(columns)} columns, and a regression takes {MOST_COLUMNS}. "
            'Name fewer under models, or use kind = "encoding".'
        )
    held = {name for label in terms.covariates for name in blocks[label]}
    design = np.column_stack(list(columns.values()))
    reported, counts = [name not in held for name in columns], [len(own) for own in rows.values()]
    notes = _check(design, np.array(list(columns), object), counts)
    return xr.Dataset(
        {
            "design": (("trial", "model"), design),
            "reported": ("model", reported),
            "slow_gain": ("cosine", shared_gains(np.split(design[:, reported], np.cumsum(counts)))),
        },
        {"model": np.array(list(columns), object)},
        {"notes": notes, "reference": references},
    )


def _numbers(label: str, model: xr.Dataset, lookup: Lookup, table: pd.DataFrame) -> Columns:
    features, items = trial_features(model, lookup.layer, table, lookup.per_token)
    values = features.astype(float)[items].T
    if len(values) == 1:
        return {label: values[0]}
    return {f"{label}[{number}]": column for number, column in enumerate(values)}


def _classes(
    label: str, model: xr.Dataset, lookup: Lookup, table: pd.DataFrame, wanted: str | None
) -> tuple[Columns, str]:
    """A column of 0 and 1 for each class but the reference, and that class."""
    values = trial_values(model, lookup.layer, table, lookup.per_token).astype(str)
    classes = alphabetical(set(values.tolist()))
    if len(classes) == 1:
        raise InputError(f"{label!r} is {classes[0]!r} on every trial. Remove it from the models.")
    (position,) = match([wanted or classes[0]], classes)
    if position < 0:
        hint = suggestion(wanted, classes)
        raise InputError(f"reference: {label!r} has no class {wanted!r}. {hint}")
    reference = classes.pop(position)
    return {f"{label}={name}": (values == name).astype(float) for name in classes}, reference


def trial_values(model: xr.Dataset, layer: str, table: pd.DataFrame, per_token: bool) -> np.ndarray:
    return model["value"].sel(model=layer, word=table["word"].to_numpy(object)).values


def dependent(design: np.ndarray) -> np.ndarray:
    """Which columns are constant, or follow from other columns and a constant."""
    _, strengths, directions = _decomposed(design)
    return np.abs(directions[strengths < _COLLINEAR]).max(0, initial=0) > 1e-3


def _decomposed(design: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which columns vary, and the singular values and vectors of the standardised design."""
    centred = design - design.mean(0)
    lengths = np.linalg.norm(centred, axis=0)
    varies = lengths > 1e-12 * np.linalg.norm(design, axis=0)
    standardised = centred / np.where(varies, lengths, np.inf)
    eigenvalues, eigenvectors = np.linalg.eigh(standardised.T @ standardised)
    return varies, np.sqrt(np.abs(eigenvalues)), eigenvectors.T


def _check(design: np.ndarray, names: np.ndarray, counts: Sequence[int]) -> list[str]:
    """Refuse columns that no subject can estimate, and tell of those that few trials set apart."""
    if max(counts) <= len(names) + 1:
        raise InputError(
            f"no subject has more than {max(counts)} trials, too few for {len(names)} predictors "
            "and an intercept. Use more words or fewer predictors."
        )
    subjects = [own for own in np.split(design, np.cumsum(counts)[:-1]) if len(own)]
    lost = np.all([dependent(own) for own in subjects], 0)
    constant = ~np.any([_decomposed(own)[0] for own in subjects], 0)
    if constant.any():
        raise InputError(
            f"{listing(names[constant])} never varies within a subject, and so is collinear with "
            "the intercept. Remove it, or use `between` for a difference between subjects."
        )
    if lost.any():
        raise InputError(
            f"{listing(names[lost])} are collinear: one of them follows from the others, so their "
            "effects cannot be told apart. Remove one."
        )
    _, strengths, directions = _decomposed(design)
    inflation = ((directions / strengths[:, None]) ** 2).sum(0)
    if (inflation <= _HIGH_INFLATION).all():
        return []
    return [
        f"{listing(names[inflation > _HIGH_INFLATION])} are nearly collinear with other predictors "
        f"(variance inflation up to {inflation.max():.0f}), so their coefficients are uncertain."
    ]
