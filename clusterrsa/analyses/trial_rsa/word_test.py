"""The test over words: how well do the trials' similarities agree with surrogates of the model?

The model's similarities are written as products of features, so that their agreement with the EEG
is a sum over principal components (see `kernels.surrogates`).
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.single_trials import Lookup
from clusterrsa.analyses.trial_tests import Rows, basis_of_controls, tables_at
from clusterrsa.kernels import pair_sums, pairs
from clusterrsa.kernels.ranks import centred_ranks
from clusterrsa.kernels.surrogates import MOST_COMPONENTS, principal_components
from clusterrsa.labelled.encoding import narrowed
from clusterrsa.labelled.items import items_dataset, items_of, number_items, tally_of
from clusterrsa.labelled.lexicon import token_keys
from clusterrsa.labelled.models import trial_features, unit_rows, word_similarity
from clusterrsa.labelled.nulls import MapTest

# The nearness of numbers is written with this many cosines.
COSINES = 8


class _Residuals(NamedTuple):
    """A float32 triangle of the EEG's residual ranks, its scale, and the item of each row."""

    triangle: np.ndarray
    scale: float
    numbers: np.ndarray


def model_items(
    trials: Mapping[str, xr.Dataset],
    survey: Mapping[str, xr.Dataset],
    model: xr.Dataset,
    lookup: Lookup,
    controls: pd.DataFrame,
    rows: Rows,
) -> xr.Dataset:
    """The `items_dataset` of what the controls leave of a model, weighted by its variances."""
    tables = tables_at(trials, rows)
    features, vectors = _features(model, lookup, pd.concat(tables.values()))
    items, numbers, examples = number_items(tables, [vectors])
    basis = basis_of_controls(controls, tables, survey, items, numbers, examples)
    components, variances = principal_components(features[vectors[examples]], items.counts, basis)
    return items_dataset(tables, items, numbers, components, variances, basis)


def _features(
    model: xr.Dataset, lookup: Lookup, table: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """Features whose products are the similarities, but for row effects, and each trial's row."""
    if "vector" in model or model.attrs.get("measure") == "same":
        vectors, rows = trial_features(model, lookup.layer, table, lookup.per_token)
        return narrowed(unit_rows(vectors)), rows
    if model.attrs.get("measure") == "difference":
        # For quantiles u and v, -|u - v| has the eigenfunctions cos(k π u), which count 1 / k².
        values, rows = trial_features(model, lookup.layer, table, lookup.per_token)
        quantiles = np.zeros(len(values))
        quantiles[rows] = (1 + centred_ranks(values[rows, 0]) / len(rows)) / 2
        orders = np.arange(1, COSINES + 1)
        return np.cos(np.pi * np.outer(quantiles, orders)) / orders, rows

    from scipy.linalg import eigh

    rows, words = pd.factorize(table["word"])
    ranks = centred_ranks(word_similarity(model, lookup.layer, words).ravel())
    matrix = ranks.reshape(len(words), -1).astype(np.float32)
    matrix -= matrix.mean(0)
    matrix -= matrix.mean(1, keepdims=True)
    leading = max(0, len(words) - MOST_COMPONENTS), len(words) - 1
    eigenvalues, eigenvectors = eigh(matrix, subset_by_index=leading, overwrite_a=True)
    return eigenvectors * np.sqrt(np.maximum(eigenvalues, 0), dtype=float), rows


def pool_subjects(
    scores: Mapping[str, xr.Dataset],
    trials: Mapping[str, xr.Dataset],
    rows: Rows,
    keys: Sequence[str],
    number: int,
) -> xr.Dataset:
    """The subjects' residuals of this `number`, summed by token. The `keys` tell tokens apart.

    `example` has a trial for each token, counted through all subjects' `rows`.
    """
    tables = tables_at(trials, rows)
    tokens = pd.factorize(token_keys(pd.concat(tables.values()), keys))[0]
    items, numbers, examples = number_items(tables, [tokens])
    none = np.zeros((len(examples), 0))
    numbered = items_dataset(tables, items, numbers, none, np.zeros(0), none)
    total = _summed_by_item(_each_subject(scores, numbered, number), items.words)
    return xr.Dataset({"residual": ("pair", total), "example": ("token", examples)})


def tally_subjects(
    residuals: Mapping[str, xr.Dataset],
    items: xr.Dataset,
    surrogates: xr.Dataset,
    number: int,
    by_item: bool,
    test: MapTest,
) -> xr.Dataset:
    """The tally of the residuals of this `number` in the subjects' scores."""
    return _tally(_each_subject(residuals, items, number), items, surrogates, by_item, test)


def tally_pool(
    residuals: xr.Dataset, items: xr.Dataset, surrogates: xr.Dataset, by_item: bool, test: MapTest
) -> xr.Dataset:
    """The tally of what `pool_subjects` gave."""
    numbers = items["item_of"].values[residuals["example"].values]
    pool = _Residuals(residuals["residual"].values, 1.0, numbers)
    return _tally([pool], items, surrogates, by_item, test)


def _each_subject(
    scores: Mapping[str, xr.Dataset], items: xr.Dataset, number: int
) -> Iterator[_Residuals]:
    for subject, own in scores.items():
        yield _Residuals(
            own["residual"].values[number].astype(np.float32),
            own["scale"].values[number],
            items_of(items, subject, own["unit_row"].values),
        )


def _summed_by_item(residuals: Iterable[_Residuals], words: np.ndarray) -> np.ndarray:
    """One triangle over the items, which have these `words`."""
    total = np.zeros(pairs.triangle_size(len(words)), np.float32)
    for triangle, scale, numbers in residuals:
        pair_sums.add_pairs(total, triangle, numbers, words[numbers], scale)
    return total


def _tally(
    residuals: Iterable[_Residuals],
    items: xr.Dataset,
    surrogates: xr.Dataset,
    by_item: bool,
    test: MapTest,
) -> xr.Dataset:
    """The statistic is linear in the residuals, so they may be summed `by_item` first."""
    columns = surrogates["columns"].values
    if by_item:
        forms = pair_sums.quadratic_forms(_summed_by_item(residuals, items["word"].values), columns)
    else:
        forms = np.zeros(columns.shape[1])
        for triangle, scale, numbers in residuals:
            forms += scale * pair_sums.quadratic_forms(triangle, columns[numbers])
    statistic = surrogates["mixing"].values @ forms
    return tally_of(statistic.reshape(1, -1, 1, 1), test)
