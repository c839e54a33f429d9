"""What a model says about words, whichever form it is stored in."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

# Rounding makes similarities that are equal in theory tie in practice.
_DECIMALS = 12


def word_similarity(
    block: xr.Dataset, model: str, words: Sequence[str], others: Sequence[str] | None = None
) -> np.ndarray:
    """The similarity of each word to each of `others`, which default to the same words."""
    rows = _positions(block, words)
    columns = rows if others is None else _positions(block, others)
    layer = _layer(block, model)
    if "vector" in layer:
        vectors = layer["vector"].values
        return np.round(_unit(vectors[rows]) @ _unit(vectors[columns]).T, _DECIMALS)
    if "similarity" in layer:
        return layer["similarity"].values[np.ix_(rows, columns)].astype(float)
    values = layer["value"].values
    return _MEASURES[block.attrs["measure"]](values[rows], values[columns])


def word_features(block: xr.Dataset, model: str, words: Sequence[str]) -> np.ndarray:
    """Predictors (word, feature): vectors, a number, or one column for each class."""
    layer, rows = _layer(block, model), _positions(block, words)
    if "vector" in layer:
        return layer["vector"].values[rows]
    values = layer["value"].values[rows]
    if block.attrs["measure"] == "same":
        return _same(values, np.unique(values))
    return values[:, None].astype(float)


def trial_features(
    block: xr.Dataset, model: str, table: pd.DataFrame, per_token: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct predictors (item, feature) of a table's trials, and each trial's item."""
    items, labels = pd.factorize(table["token" if per_token else "word"])
    if per_token:
        features = _layer(block, model)["token_vector"].values[_positions(block, labels, "token")]
    else:
        features = word_features(block, model, labels)
    alike = pd.factorize(np.array([row.tobytes() for row in features], object))[0]
    return features[np.unique(alike, return_index=True)[1]], alike[items]


def _layer(block: xr.Dataset, model: str) -> xr.Dataset:
    return block.isel(model=list(block["model"].values).index(model))


def _positions(block: xr.Dataset, labels: Sequence[str], dim: str = "word") -> np.ndarray:
    positions = block.indexes[dim].get_indexer(pd.Index(labels))
    assert (positions >= 0).all(), "coverage is checked when an analysis is planned"
    return positions


def _unit(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(float)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.round(-np.abs(first[:, None] - second).astype(float), _DECIMALS)


def _same(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first[:, None] == second).astype(float)


def _spelling(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist

    return cdist(first, second, scorer=Levenshtein.normalized_similarity, dtype=np.float64)


_MEASURES = {"difference": _difference, "same": _same, "spelling": _spelling}
