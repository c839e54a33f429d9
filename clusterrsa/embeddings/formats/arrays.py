"""Labelled arrays: NumPy's `.npz` and tables."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from clusterrsa.embeddings.datasets import locate, numbers
from clusterrsa.embeddings.formats.scanning import opened
from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.lexicon import label
from clusterrsa.tables import read_table

_KEYS = {"token": "token", "tokens": "token", "word": "word", "words": "word", "vocab": "word"}
_REMEDY = "Save it with numpy.savez(path, word=list_of_words, vectors=array), or token= for word=."


def read_npz(path: Path) -> tuple[dict[str, list[str]], np.ndarray]:
    """The rows' labels under "word", "token" or both, and the array ([layer,] row, column)."""
    with opened(path) as file:
        try:
            with np.lib.npyio.NpzFile(file) as archive:
                arrays = dict(archive)
        except (ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{path} cannot be read ({error}). {_REMEDY}") from None
    keys = {kind: arrays[name] for name, kind in _KEYS.items() if name in arrays}
    matrices = [name for name, array in arrays.items() if array.ndim in (2, 3)]
    if not keys or (len(matrices) != 1 and "vectors" not in matrices):
        raise InputError(f"{path} holds {listing(arrays)}. {_REMEDY}")
    values = arrays["vectors" if "vectors" in matrices else matrices[0]]
    for rows in keys.values():
        if rows.shape != values.shape[-2:-1]:
            raise InputError(
                f"{path} has {rows.size} labels for an array of shape {values.shape}. "
                "Give it a row for each label, with any layers first."
            )
    named = {kind: [label(row) for row in rows.tolist()] for kind, rows in keys.items()}
    return named, numbers(values, path)


def read_rows(path: Path) -> pd.DataFrame:
    """A table of numbers, indexed by its `word` column or else its first. Empty cells are NaN."""
    table = read_table(path)
    key = "word" if "word" in table and not _is_matrix(table) else table.columns[0]
    # pandas and R save their row numbers in a column with no name.
    cells = table.drop(columns=[key, ""], errors="ignore")
    for name in cells.select_dtypes(exclude=["number", "bool"]):
        if cells[name].any():
            read_table(path, numeric=[name], required=[name])  # Raises, naming the line.
        cells[name] = np.nan
    return cells.astype(float).set_axis([label(word) for word in table[key]])


def read_table_vectors(path: Path, words: Sequence[str]) -> dict[str, np.ndarray]:
    """Read a table with a row for each word and a column for each feature."""
    table = read_rows(path)
    if any(re.fullmatch(r"-?\d+[.,]\d+", name) for name in table):
        raise InputError(f"{path} has no header. Add a first row that names the columns.")
    named = [name for name in table if not name[-1].isdigit()]
    if 0 < len(named) < len(table.columns) / 2:
        raise InputError(
            f"{path}: beside the numbered features stand {listing(named)}, which would count as "
            "features too. Remove those columns."
        )
    vectors = table.to_numpy()
    return {word: vectors[row] for word, row in locate(words, list(table.index), path).items()}


def _is_matrix(table: pd.DataFrame) -> bool:
    return set(table.iloc[:, 0]) == set(table.columns[1:])
