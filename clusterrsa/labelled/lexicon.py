"""The words of a study, and the keys by which their occurrences are known."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterrsa.text import match


@dataclass(frozen=True)
class Lexicon:
    """What the models are asked about.

    Attributes
    ----------
    words
        Indexed by every word and prime, commonest first. The columns are `count` (occurrences per
        subject, unless the word table has its own), those of the word table, and the trial
        columns that have one value for each word.
    tokens
        One row for each `token`, in story order, skipped events included: `token`, `word`, and
        where the events have them, `text`, `sentence` and `position`. Empty without tokens.
        Where the events give a token to two different words, `other_word` holds the second.
    language
        The code of the words' language, if the study gives it.
    events
        Gives each subject's table of events in turn, with all their columns.
    """

    words: pd.DataFrame
    tokens: pd.DataFrame
    language: str | None = None
    events: Callable[[], Iterable[pd.DataFrame]] = tuple


def label(value: object) -> str:
    """A key as text. Tables with empty cells hold whole numbers as floats."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def column_labels(table: pd.DataFrame, column: str) -> np.ndarray:
    """A column as text, whatever the case of its name. Empty or absent cells give ""."""
    [position] = match([column], table.columns)
    if position < 0:
        return np.full(len(table), "", object)
    codes, distinct = pd.factorize(table.iloc[:, position])
    # An empty cell has the code -1.
    return np.array([*map(label, distinct.tolist()), ""], object)[codes]


def token_keys(table: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """The occurrence that each row is: its values in these columns, joined by "|".

    Examples
    --------
    >>> token_keys(pd.DataFrame({"word": ["kite"], "cloze": [0.9]}), ["word", "cloze"]).tolist()
    ['kite|0.9']
    """
    keys = column_labels(table, columns[0])
    for column in columns[1:]:
        keys = keys + "|" + column_labels(table, column)
    return keys
