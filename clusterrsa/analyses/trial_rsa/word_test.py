"""The test over words: how well do the trials' similarities agree with surrogates of the model?

The model's similarities are written as products of features, so that their agreement with the EEG
is a sum over principal components (see `kernels.surrogates`).
"""

from collections.abc import Mapping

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
from clusterrsa.labelled.models import trial_features, unit_rows, word_similarity
from clusterrsa.labelled.nulls import MapTest

# The nearness of numbers is written with this many cosines.
COSINES = 8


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


def tally(
    scores: Mapping[str, xr.Dataset],
    items: xr.Dataset,
    surrogates: xr.Dataset,
    number: int,
    pooled: bool,
    test: MapTest,
) -> xr.Dataset:
    """The tally of the subjects' residuals of this `number`.

    The statistic is linear in those. So if subjects have the same items, they are `pooled` first,
    and cost no more than one.
    """
    columns, words = surrogates["columns"].values, items["word"].values
    total = np.zeros(pairs.triangle_size(len(words)) if pooled else 0, np.float32)
    forms = np.zeros(columns.shape[1])
    for subject, own in scores.items():
        numbers = items_of(items, subject, own["unit_row"].values)
        residuals = own["residual"].values[number].astype(np.float32)
        scale = own["scale"].values[number]
        if pooled:
            pair_sums.add_pairs(total, residuals, numbers, words[numbers], scale)
        else:
            forms += scale * pair_sums.quadratic_forms(residuals, columns[numbers])
    if pooled:
        forms = pair_sums.quadratic_forms(total, columns)
    statistic = surrogates["mixing"].values @ forms
    return tally_of(statistic.reshape(1, -1, 1, 1), test)
