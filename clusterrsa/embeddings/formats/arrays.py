"""Labelled arrays: NumPy's `.npz` and tables."""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from clusterrsa.embeddings.blocks import locate, numbers
from clusterrsa.embeddings.formats.scanning import opened
from clusterrsa.embeddings.source import label
from clusterrsa.errors import InputError, listing

_KEYS = {"token": "token", "tokens": "token", "word": "word", "words": "word", "vocab": "word"}
_REMEDY = "Save it with numpy.savez(path, word=list_of_words, vectors=array), or token= for word=."


def read_npz(path: Path) -> tuple[str, list[str], np.ndarray]:
    """What labels the rows ("word" or "token"), the labels, and the array ([layer,] row, column)."""
    with opened(path) as file:
        try:
            with np.lib.npyio.NpzFile(file) as archive:
                arrays = dict(archive)
        except (ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{path} cannot be read ({error}). {_REMEDY}") from None
    keys = [name for name in _KEYS if name in arrays and arrays[name].ndim == 1]
    matrices = [name for name, array in arrays.items() if array.ndim in (2, 3)]
    if not keys or (len(matrices) != 1 and "vectors" not in matrices):
        raise InputError(f"{path} holds {listing(arrays)}. {_REMEDY}")
    rows, values = arrays[keys[0]], arrays["vectors" if "vectors" in matrices else matrices[0]]
    if values.shape[-2] != len(rows):
        raise InputError(
            f"{path} has {len(rows)} labels for an array of shape {values.shape}. "
            "Give it a row for each label, with any layers first."
        )
    rows = np.char.decode(rows, errors="replace") if rows.dtype.kind == "S" else rows
    return _KEYS[keys[0]], [label(row) for row in rows.tolist()], numbers(values, path)


def read_rows(path: Path) -> pd.DataFrame:
    """A table of numbers, indexed by its `word` column or else its first."""
    from clusterrsa.tables import read_table

    table = read_table(path)
    return table.set_index("word" if "word" in table else table.columns[0])


def read_table_vectors(path: Path, words: Sequence[str]) -> dict[str, np.ndarray]:
    """Read a table with a row for each word and a column for each feature."""
    table = read_rows(path)
    vectors = table.to_numpy(float)
    return {word: vectors[row] for word, row in locate(words, list(table.index), path).items()}
