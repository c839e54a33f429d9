"""How common words are in their language, from the word table or from wordfreq's lists."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from clusterrsa.errors import InputError, listing
from clusterrsa.text import match, tidy

DEFAULT_LANGUAGE = "en"
# No logarithm of a frequency is this large, in any base or unit that is in use.
_LARGEST_LOGARITHM = 25
# Once in a million words. The English list knows many foreign words, but as rarer ones.
_USUAL_ZIPF = 3.0


def check_language(language: str) -> str:
    """The code of a language that has a frequency list, such as "en" for "en-GB"."""
    from wordfreq import available_languages

    code = language.lower().replace("_", "-").partition("-")[0]
    if code not in available_languages():
        raise InputError(
            f"there is no frequency list for {language!r}. Give the word table a `frequency` "
            f"column instead, or choose from {listing(sorted(available_languages()), 50)}."
        )
    return code


def corpus_frequency(properties: pd.DataFrame, language: str | None) -> pd.Series:
    """The logarithm of each word's frequency, or NaN where it is unknown.

    Parameters
    ----------
    properties
        A table indexed by word. Its own `frequency` column wins, as counts, rates or logarithms.
    language
        Whose list to use otherwise. None tries English, and gives NaN for every word unless
        most of them are usual English words. `attrs["source"]` of the result names the source.

    Examples
    --------
    >>> corpus_frequency(pd.DataFrame(index=["the", "coronet"]), "en").round().tolist()
    [8.0, 3.0]
    """
    [column] = match(["frequency"], properties.columns)
    if column >= 0:
        given = pd.to_numeric(properties.iloc[:, column], errors="coerce").astype(float)
        # A column of classes, such as "high" and "low", is no frequency.
        if given.notna().any():
            frequency = _as_logarithm(given.where(np.isfinite(given)))
            frequency.attrs["source"] = "the study's `frequency` column"
            return frequency
    code = language or DEFAULT_LANGUAGE
    frequency = pd.Series(zipf(list(properties.index), code), properties.index)
    if language is None and frequency.median() < _USUAL_ZIPF:
        frequency[:] = np.nan
    frequency.attrs["source"] = f"wordfreq's list for {code!r}"
    return frequency


def zipf(words: Sequence[str], language: str) -> np.ndarray:
    """log10 of each word's occurrences in a billion words. Unlisted words get the list's least."""
    from wordfreq import get_frequency_dict
    from wordfreq.numbers import digit_freq, smash_numbers
    from wordfreq.preprocess import preprocess_text

    # wordfreq's own look-up would split the words again, with other packages for some scripts.
    listed = get_frequency_dict(language)
    least = min(listed.values())
    code: Any = language  # wordfreq takes a code where it declares a `Language`.

    def share(part: str) -> float:
        if part == "n't" or part.startswith("'"):
            return _share_of_clitic(part, listed)
        # The list holds one entry for all numbers of a length.
        if smash_numbers(part) != part:
            return listed.get(smash_numbers(part), 0) * digit_freq(part)
        return listed.get(part, 0)

    shares = []
    for word in words:
        parts = preprocess_text(tidy(word), code).replace("-", " ").split()
        # A compound is at most as common as its rarest part.
        shares.append(min(map(share, parts), default=0))
    return np.log10(np.maximum(shares, least)) + 9


def _share_of_clitic(clitic: str, listed: Mapping[str, float]) -> float:
    """The list keeps contractions whole, so "n't" is as common as all that end in it."""
    return sum(share for word, share in listed.items() if word.endswith(clitic))


def _as_logarithm(frequency: pd.Series) -> pd.Series:
    is_count = frequency.max() > _LARGEST_LOGARITHM
    is_proportion = 0 < frequency.max() < 1
    if frequency.min() < 0 or not (is_count or is_proportion):
        return frequency
    # A word that the corpus lacks counts as half as common as its rarest.
    return np.log10(frequency.clip(lower=frequency[frequency > 0].min() / 2))
