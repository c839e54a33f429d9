"""Models that a notebook already holds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.embeddings.datasets import (
    keyed_token_dataset,
    locate,
    numbers,
    token_words,
    word_dataset,
)
from clusterrsa.embeddings.formats.pickled import keyed_vectors
from clusterrsa.embeddings.matrices import matrix_dataset
from clusterrsa.errors import InputError
from clusterrsa.labelled.lexicon import Lexicon, label


def given_model(name: str, given: Any, lexicon: Lexicon) -> xr.Dataset:
    """The dataset of a model that is a Python object.

    Parameters
    ----------
    given
        gensim vectors or a gensim model; a mapping of word to vector; `(words, array)`; a
        DataFrame indexed by word; or a DataArray (word, feature), (token, feature) or, for
        similarities, (word, other_word). A DataFrame whose columns are its words holds
        similarities too. A single number may stand for each vector, as in a Series.

    Examples
    --------
    >>> lexicon = Lexicon(pd.DataFrame(index=["cat", "dog"]), pd.DataFrame())
    >>> given_model("mine", {"Cat": [1, 0], "dog": [1, 1]}, lexicon)["vector"].shape
    (1, 2, 2)
    """
    origin = f"model {name!r}"
    words = sorted(lexicon.words.index.tolist())
    if isinstance(given, pd.Series):
        given = (given.dropna().index.tolist(), given.dropna().to_numpy())
    if isinstance(given, pd.DataFrame):
        given = _labelled_table(given)
    if isinstance(given, xr.DataArray):
        return _from_labelled(name, given, lexicon, origin)
    vectors = getattr(given, "wv", given)
    if hasattr(vectors, "key_to_index"):
        return word_dataset(name, keyed_vectors(vectors, words, origin), origin)
    if isinstance(given, Mapping):
        return _from_rows(name, words, given, list(given.values()), origin)
    if isinstance(given, tuple) and len(given) == 2:
        return _from_rows(name, words, given[0], numbers(given[1], origin), origin)
    raise InputError(
        f"{origin} does not say which word each vector belongs to. Pass (words, array), a dict of "
        "word to vector, a DataFrame indexed by word, or gensim's KeyedVectors."
    )


def _labelled_table(table: pd.DataFrame) -> object:
    if len(table) == table.shape[1] and set(table.index) == set(table.columns):
        return xr.DataArray(table.rename_axis(index="word", columns="other_word"))
    table = table.set_index("word") if "word" in table else table
    if isinstance(table.index, pd.RangeIndex):
        return table
    return table.index.tolist(), table.values


def _from_labelled(name: str, given: xr.DataArray, lexicon: Lexicon, origin: str) -> xr.Dataset:
    words = sorted(lexicon.words.index.tolist())
    dim = "token" if "token" in given.dims else "word"
    if given.ndim == 1:
        given = given.expand_dims("feature", axis=1)
    unlabelled = {dim, *({"other_word"} & {*given.dims})} - given.indexes.keys()
    if given.ndim != 2 or unlabelled:
        raise InputError(
            f"{origin} has the dimensions {given.dims}. It needs (word, feature), (token, feature) "
            "or (word, other_word), with the words or tokens as coordinates."
        )
    values = numbers(given.transpose(dim, ...).values, origin)
    keys = given.indexes[dim].tolist()
    if dim == "token":
        return keyed_token_dataset(name, token_words(lexicon.tokens), keys, values, origin)
    if "other_word" in given.dims:
        matrix = pd.DataFrame(values, keys, given.indexes["other_word"])
        remedy = "Pass their negative."
        return matrix_dataset(name, {word: word for word in words}, matrix, origin, remedy)
    return _from_rows(name, words, keys, values, origin)


def _from_rows(
    name: str,
    words: Sequence[str],
    keys: Iterable[object],
    vectors: np.ndarray | Sequence[Any],
    origin: str,
) -> xr.Dataset:
    available = [label(key) for key in keys]
    if len(available) != len(vectors):
        raise InputError(f"{origin} has {len(available)} words but {len(vectors)} vectors")
    rows = locate(words, available, origin)
    return word_dataset(name, {word: vectors[row] for word, row in rows.items()}, origin)
