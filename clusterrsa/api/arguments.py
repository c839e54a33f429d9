"""Checks of the arguments that several Python calls share."""

from numbers import Integral
from os import PathLike

import pandas as pd

from clusterrsa.embeddings.source import label
from clusterrsa.errors import InputError
from clusterrsa.settings import as_path
from clusterrsa.tables import read_table
from clusterrsa.text import match


def as_seed(seed: object) -> int:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"seed must be a whole number from 0 up, not {seed!r}.")
    return int(seed)


def check_workers(workers: object, client: object) -> None:
    if workers is not None and not isinstance(workers, Integral):
        raise InputError(f"workers must be a whole number, not {workers!r}.")
    if isinstance(workers, Integral) and int(workers) < 1:
        raise InputError(f"workers must be at least 1, not {workers}.")
    if client is not None and not hasattr(client, "scheduler_info"):
        raise InputError(f"client must be a dask Client, not {type(client).__name__}.")


def as_word_table(words: object) -> pd.DataFrame | None:
    """Properties of words, with the words as text in the column `word`."""
    if words is None:
        return None
    if isinstance(words, str | PathLike):
        return read_table(as_path(words), required=["word"])
    if not isinstance(words, pd.DataFrame | pd.Series):
        raise InputError(
            f"words must be a table of word properties or its path, not {type(words).__name__}. "
            "To choose words, use subset, exclude or top."
        )
    table = pd.DataFrame(words).rename(columns=str)
    if (position := match(["word"], table.columns)[0]) >= 0:
        table = table.set_index(table.columns[position])
    table = table[table.index.notna()]
    return table.rename(index=label).rename_axis("word").reset_index()
