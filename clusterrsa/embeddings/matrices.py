"""Models given as a matrix of similarities or distances between words."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field

from clusterrsa.embeddings import costs
from clusterrsa.embeddings.datasets import labels, locate
from clusterrsa.embeddings.formats.arrays import read_npz, read_rows
from clusterrsa.embeddings.source import ModelSource, Planned, Planning, lookup_keys
from clusterrsa.errors import InputError
from clusterrsa.labelled.lexicon import label
from clusterrsa.settings import InputPath
from clusterrsa.stage import Stage


class MatrixFile(ModelSource):
    """Similarities or distances that were computed elsewhere."""

    matrix: InputPath = Field(
        description="A table with words in its first column and its header, or an `.npz` with "
        "`word` and a square array. One triangle is enough."
    )
    distances: bool = Field(False, description="Whether larger values mean less alike.")
    column: str = Field("word", description="The column of words or trials to look words up by.")

    def plan(self, name: str, planning: Planning) -> list[Planned]:
        stage = Stage(
            f"model {name}",
            _read_matrix,
            parameters={
                "name": name,
                "keys": lookup_keys(name, planning.lexicon, self.column),
                "path": self.matrix,
                "distances": self.distances,
            },
            **costs.matrix_file(costs.file_size(self.matrix)),
        )
        return [Planned(stage, {"kind": "matrix"})]


def _read_matrix(name: str, keys: dict[str, str], path: Path, distances: bool) -> xr.Dataset:
    if path.suffix.lower() == ".npz":
        named, values = read_npz(path)
        words = named.get("word", [])
        if values.shape != (len(words),) * 2:
            raise InputError(
                f"{path}: the shape is {values.shape}; it needs a row and a column for each `word`"
            )
        matrix = pd.DataFrame(values, words, words)
    else:
        matrix = read_rows(path)
    if distances:
        remedy = "Remove distances = true."
        return matrix_dataset(name, keys, -matrix, path, remedy, given="similarities")
    return matrix_dataset(name, keys, matrix, path, f"Set distances = true under [models.{name}].")


def matrix_dataset(
    name: str,
    keys: Mapping[str, str],
    matrix: pd.DataFrame,
    origin: object,
    remedy: str,
    given: str = "distances",
) -> xr.Dataset:
    """The dataset of similarities. If they run the wrong way, the error says what was `given`."""
    wanted = list(keys.values())
    rows = locate(wanted, [label(key) for key in matrix.index], origin)
    columns = locate(wanted, [label(key) for key in matrix.columns], origin)
    lopsided = sorted(rows.keys() ^ columns.keys())
    if lopsided:
        raise InputError(f"{origin}: {lopsided[0]!r} needs both a row and a column; add the other")
    words = [word for word, key in keys.items() if key in rows]
    cells = np.ix_([rows[keys[word]] for word in words], [columns[keys[word]] for word in words])
    values = _symmetric(matrix.to_numpy(float)[cells], words, origin)
    own, between = values.diagonal(), values[~np.eye(len(words), dtype=bool)]
    if between.size and (own <= between.min() + 1e-6).all() and np.ptp(between) > 0:
        raise InputError(
            f"{origin}: by its diagonal each word is least like itself, so it seems to hold "
            f"{given}. {remedy} If that is not so, leave the diagonal empty."
        )
    if between.size:
        np.fill_diagonal(values, np.where(np.isfinite(own), own, between.max()))
    return xr.Dataset(
        {"similarity": (("model", "word", "other_word"), values[None])},
        {"model": labels([name]), "word": labels(words), "other_word": labels(words)},
    )


def _symmetric(values: np.ndarray, words: list[str], origin: object) -> np.ndarray:
    values = np.where(np.isnan(values), values.T, values)
    scale = np.abs(values[np.isfinite(values)]).max(initial=0)
    with np.errstate(invalid="ignore"):
        unequal = np.abs(values - values.T) > 1e-5 * scale
    for problem, cells in (
        ("has no finite value. Fill it in, or remove one of the words", ~np.isfinite(values)),
        ("has two different values. Average the two triangles, or empty one", unequal),
    ):
        np.fill_diagonal(cells, False)
        if cells.any():
            first, second = np.argwhere(cells)[0]
            raise InputError(f"{origin}: the pair {words[first]!r}, {words[second]!r} {problem}.")
    return (values + values.T) / 2
