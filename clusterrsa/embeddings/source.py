"""What every kind of model offers to a study."""

from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

import pandas as pd
import xarray as xr

from clusterrsa.errors import InputError, suggestion
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.settings import Settings
from clusterrsa.stage import Stage
from clusterrsa.text import match


class ModelSource(Settings):
    """One model of the study file. A contextual one is costly, and runs on the cluster."""

    contextual: ClassVar[bool] = False

    @abstractmethod
    def stage(self, name: str, lexicon: Lexicon) -> Stage:
        """The stage that gives the model's block."""

    def preview(self, name: str, lexicon: Lexicon) -> xr.Dataset:
        """Check the model cheaply, and give at least the coordinates of its block."""
        stage = self.stage(name, lexicon)
        block = stage.function(**stage.parameters)
        assert isinstance(block, xr.Dataset)
        return block


def word_column(name: str, lexicon: Lexicon, column: str) -> pd.Series:
    """A column of the word table, sorted by word, without the words that have no value."""
    table = lexicon.words.assign(word=lexicon.words.index)
    [position] = match([column], table.columns)
    if position < 0:
        raise InputError(
            f"models.{name}: there is no column {column!r} in the word table, or among the trial "
            f"columns with one value for each word. {suggestion(column, table.columns)}"
        )
    values = table.iloc[:, position].dropna()
    return values[values != ""].sort_index()


def lookup_keys(name: str, lexicon: Lexicon, column: str) -> dict[str, str]:
    """The spelling under which a model is asked for each word."""
    values = word_column(name, lexicon, column)
    return {str(word): label(value) for word, value in values.items()}


def label(value: object) -> str:
    """A key as text. Tables with empty cells hold whole numbers as floats."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def file_size(path: Path) -> int:
    """Bytes, or 0 for a file that has gone, whose stored results still stand."""
    return path.stat().st_size if path.is_file() else 0
