"""Guess the language of a study's words, so that their corpus frequencies are known."""

from collections.abc import Iterable

import pandas as pd

from clusterrsa.labelled.frequency import corpus_frequency
from clusterrsa.text import fold

# Stimuli are often rare words, which a language's short list lacks.
_LEAST_SHARE = 0.3


def lacks_frequencies(words: pd.DataFrame) -> bool:
    """Whether the words are not English, and have no `frequency` column."""
    return bool(corpus_frequency(words, None).isna().all())


def likely_language(words: Iterable[str]) -> str | None:
    """The language whose list of common words holds most of these, if it holds enough.

    Examples
    --------
    >>> likely_language(["Hund", "Katze", "Fahrrad", "Löffel"])
    'de'
    """
    from wordfreq import available_languages, read_cBpack

    wanted = set(map(fold, words))
    known = {}
    for language, file in available_languages("small").items():
        by_frequency = read_cBpack(file)  # wordfreq's other readers keep every list in memory.
        known[language] = sum(len(wanted.intersection(band)) for band in by_frequency)
    best = max(sorted(known), key=known.__getitem__)
    return best if known[best] >= _LEAST_SHARE * len(wanted) else None
