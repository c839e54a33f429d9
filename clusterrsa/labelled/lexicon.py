"""The words of a study."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pandas as pd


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
