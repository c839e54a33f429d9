"""Find a folder's word table and vector files, and see how well they cover the study's words."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pandas as pd
import xarray as xr

from clusterrsa.embeddings.formats import file_format, read_vectors
from clusterrsa.embeddings.formats.arrays import read_npz
from clusterrsa.errors import InputError
from clusterrsa.starter.folder import Folder
from clusterrsa.study.words import WordSettings, gather_vocabulary
from clusterrsa.text import fold, match

_VECTOR_SUFFIXES = (".vec", ".bin", ".txt", ".npz", ".gz", ".bz2", ".xz", ".zip")
_FEWEST_DIMENSIONS = 16
_MOST_FILES = 30


class Vectors(NamedTuple):
    """A vector file, the column by which it covers most words, and the words that it lacks."""

    name: str
    path: str
    column: str = "word"
    missing: tuple[str, ...] = ()


def word_table(folder: Folder, survey: xr.Dataset) -> tuple[str | None, pd.DataFrame]:
    """The table of word properties, if there is one, and the words with all their properties."""
    words = gather_vocabulary([survey], WordSettings()).lexicon.words
    for name, table in folder.tables.items():
        of_trials = "{" in name or {"onset", "code", "subject", "prime"} & set(map(fold, table))
        if "word" not in table or of_trials or _holds_vectors(table) or table.shape[1] < 2:
            continue
        if 2 * sum(at >= 0 for at in match(table["word"], words.index)) >= min(
            len(table), len(words)
        ):
            with suppress(InputError):
                return name, gather_vocabulary([survey], WordSettings(), table=table).lexicon.words
    return None, words


def vector_files(folder: Folder, words: pd.DataFrame | None) -> tuple[list[Vectors], list[Vectors]]:
    """The vector files to use, and those that would cost the other models too many words."""
    found = list(_covering(folder, words))
    allowed = min((len(each.missing) for each in found), default=0) + (
        0 if words is None else len(words) // 10
    )
    patchy = [each for each in found if len(each.missing) > allowed]
    return [each for each in found if each not in patchy], patchy


def _covering(folder: Folder, words: pd.DataFrame | None) -> Iterator[Vectors]:
    """The files with vectors for at least half of the words, or for any if these are unknown."""
    files = sorted(folder.ending_in(*_VECTOR_SUFFIXES), key=lambda n: -_size(folder.root / n))
    tables = [name for name, table in folder.tables.items() if _holds_vectors(table)]
    names: list[str] = []
    for path in [*files[:_MOST_FILES], *tables]:
        name = re.sub(r"[^\w-]+", "_", PurePosixPath(path).name.split(".")[0])
        name += f"_{len(names) + 1}" if name in names else ""
        with suppress(InputError):
            found = _coverage(Vectors(name, path), folder.root / path, words)
            if found:
                names.append(name)
                yield found


def _coverage(vectors: Vectors, path: Path, words: pd.DataFrame | None) -> Vectors | None:
    if path.name.lower().endswith(".fif.gz") or not _size(path):
        return None
    if words is None:
        return vectors if path.suffix in (".vec", ".bin") or _keys_in(path, ["the"]) else None
    keys = words.select_dtypes(exclude=["number", "bool"]).fillna("").astype(str)
    keys.insert(0, "word", words.index)
    there = _keys_in(path, sorted(set(keys.to_numpy().ravel()) - {""}))
    column = max(keys, key=lambda name: len(there.intersection(keys[name])))
    if 2 * len(there.intersection(keys[column])) < len(keys):
        return None
    return vectors._replace(column=column, missing=tuple(keys.index[~keys[column].isin(there)]))


def _keys_in(path: Path, keys: list[str]) -> set[str]:
    if path.suffix.lower() == ".npz":
        labels, _ = read_npz(path)
        if "token" in labels:  # Vectors for tokens were made for this very story.
            return set(keys)
        return {key for key, at in zip(keys, match(keys, labels["word"]), strict=True) if at >= 0}
    # Loading a pickle could run any code, so its owner has to ask for that.
    return set() if file_format(path) == "pickle" else set(read_vectors(path, keys))


def _holds_vectors(table: pd.DataFrame) -> bool:
    numbers = table.select_dtypes("number").shape[1]
    return _FEWEST_DIMENSIONS <= numbers == table.shape[1] - 1 and numbers != len(table)


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0
