"""Models that a notebook already holds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.embeddings.datasets import (
    keyed_token_block,
    locate,
    numbers,
    static_block,
    token_words,
)
from clusterrsa.embeddings.formats.pickled import keyed_vectors
from clusterrsa.embeddings.matrices import matrix_block
from clusterrsa.embeddings.source import label
from clusterrsa.errors import InputError
from clusterrsa.labelled.lexicon import Lexicon


def given_model(name: str, given: Any, lexicon: Lexicon) -> xr.Dataset:
    """The block of a model that is a Python object.

    Parameters
    ----------
    given
        gensim vectors or a gensim model; a mapping of word to vector; `(words, array)`; a
        DataFrame indexed by word; or a DataArray (word, feature), (token, feature) or, for
        similarities, (word, other_word). A DataFrame whose columns are its words holds
        similarities too.

    Examples
    --------
    >>> lexicon = Lexicon(pd.DataFrame(index=["cat", "dog"]), pd.DataFrame())
    >>> given_model("mine", {"Cat": [1, 0], "dog": [1, 1]}, lexicon)["vector"].shape
    (1, 2, 2)
    """
    origin = f"model {name!r}"
    words = sorted(lexicon.words.index.tolist())
    if isinstance(given, pd.DataFrame):
        given = _labelled_table(given)
    if isinstance(given, xr.DataArray):
        return _from_labelled(name, given, lexicon, origin)
    if hasattr(vectors := getattr(given, "wv", given), "key_to_index"):
        return static_block(name, keyed_vectors(vectors, words, origin), origin)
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
    return table if isinstance(table.index, pd.RangeIndex) else (table.index.tolist(), table.values)


def _from_labelled(name: str, given: xr.DataArray, lexicon: Lexicon, origin: str) -> xr.Dataset:
    words = sorted(lexicon.words.index.tolist())
    dim = "token" if "token" in given.dims else "word"
    unlabelled = {dim, *({"other_word"} & {*given.dims})} - given.indexes.keys()
    if given.ndim != 2 or unlabelled:
        raise InputError(
            f"{origin} has the dimensions {given.dims}. It needs (word, feature), (token, feature) "
            "or (word, other_word), with the words or tokens as coordinates."
        )
    values = numbers(given.transpose(dim, ...).values, origin)
    keys = given.indexes[dim].tolist()
    if dim == "token":
        return keyed_token_block(name, token_words(lexicon.tokens), keys, values, origin)
    if "other_word" in given.dims:
        matrix = pd.DataFrame(values, keys, given.indexes["other_word"])
        remedy = "Pass their negative."
        return matrix_block(name, {word: word for word in words}, matrix, origin, remedy)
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
    return static_block(name, {word: vectors[row] for word, row in rows.items()}, origin)
