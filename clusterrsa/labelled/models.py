"""What a model says about words and trials, whichever form it is stored in.

A model's dataset has a label along `model` for each layer, and one of these for its words:
`vector(model, word, feature)`; `similarity(model, word, other_word)`; or `value(model, word)`,
with the attribute `measure`. If a word's occurrences differ, those are the means of
`token_vector(model, token, feature)` or `token_value(model, token)`. Then `token_word(token)` gives
each occurrence's word, and the attribute `keys` the trial columns that make up its label.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.labelled.lexicon import token_keys

# Rounding makes similarities that are equal in theory tie in practice.
_DECIMALS = 12


def word_similarity(
    dataset: xr.Dataset, model: str, words: Sequence[str], others: Sequence[str] | None = None
) -> np.ndarray:
    """Similarities (word, other). The others default to the same words."""
    rows = _positions(dataset, words)
    columns = rows if others is None else _positions(dataset, others)
    layer = _layer(dataset, model)
    if "vector" in layer:
        vectors = layer["vector"].values
        cosines = unit_rows(vectors[rows]) @ unit_rows(vectors[columns]).T
        return np.round(cosines, _DECIMALS, out=cosines)
    if "similarity" in layer:
        return layer["similarity"].values[np.ix_(rows, columns)].astype(float)
    values = layer["value"].values
    return _MEASURES[dataset.attrs["measure"]](values[rows], values[columns])


def word_features(dataset: xr.Dataset, model: str, words: Sequence[str]) -> np.ndarray:
    """Predictors (word, feature): vectors, a number, or one column for each class."""
    layer, rows = _layer(dataset, model), _positions(dataset, words)
    if "vector" in layer:
        return layer["vector"].values[rows]
    values = layer["value"].values[rows]
    if dataset.attrs["measure"] == "same":
        return _same(values, np.unique(values))
    return values[:, None].astype(float)


def token_features(dataset: xr.Dataset, model: str, tokens: Sequence[str]) -> np.ndarray:
    """Predictors (token, feature) of a model whose occurrences differ."""
    layer, rows = _layer(dataset, model), _positions(dataset, tokens, "token")
    if "token_vector" in layer:
        return layer["token_vector"].values[rows]
    return layer["token_value"].values[rows, None].astype(float)


def trial_features(
    dataset: xr.Dataset, model: str, table: pd.DataFrame, per_token: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct predictors (item, feature) of a table's trials, and each trial's item."""
    if per_token:
        items, tokens = pd.factorize(token_keys(table, dataset.attrs["keys"]))
        features = token_features(dataset, model, tokens)
    else:
        items, words = pd.factorize(table["word"])
        features = word_features(dataset, model, words)
    contents = np.array([row.tobytes() for row in features], object)
    distinct = pd.factorize(contents)[0]
    first_rows = np.unique(distinct, return_index=True)[1]
    return features[first_rows], distinct[items]


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Vectors (item, feature) scaled to a length of 1, in double precision."""
    vectors = vectors.astype(float)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _layer(dataset: xr.Dataset, model: str) -> xr.Dataset:
    return dataset.isel(model=list(dataset["model"].values).index(model))


def _positions(dataset: xr.Dataset, labels: Sequence[str], dim: str = "word") -> np.ndarray:
    positions = dataset.indexes[dim].get_indexer(pd.Index(labels))
    assert (positions >= 0).all(), "coverage is checked when an analysis is planned"
    return positions


def _difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.round(-np.abs(first[:, None] - second).astype(float), _DECIMALS)


def _same(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first[:, None] == second).astype(float)


def _spelling(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist

    return cdist(first, second, scorer=Levenshtein.normalized_similarity, dtype=np.float64)


_MEASURES = {"difference": _difference, "same": _same, "spelling": _spelling}
