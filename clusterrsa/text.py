"""The one place that decides when two spellings are the same word, channel or column."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from urllib.parse import quote


def tidy(text: str) -> str:
    """Compose accents, straighten apostrophes and trim. Case is kept."""
    return unicodedata.normalize("NFC", text).replace("’", "'").strip()


def fold(text: str) -> str:
    """The key under which spellings match."""
    # casefold() would merge German Maße and Masse.
    return tidy(text).lower()


def match(wanted: Iterable[str], available: Iterable[str]) -> list[int]:
    """The position in `available` of each wanted label, or -1.

    The same spelling wins, then the lower-case one, then the first in any case.
    """
    exact: dict[str, int] = {}
    folded: dict[str, int] = {}
    for position, label in enumerate(available):
        exact.setdefault(tidy(label), position)
        folded.setdefault(fold(label), position)
    return [
        exact.get(tidy(label), exact.get(fold(label), folded.get(fold(label), -1)))
        for label in wanted
    ]


def alphabetical(words: Iterable[str]) -> list[str]:
    """An order that depends on the words alone, not on their case or their counts."""
    return sorted(words, key=lambda word: (fold(word), word))


def common_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each spelling to the commonest one of the same word, which becomes its label."""
    # Aligners write whole transcripts in capitals, which says nothing about the words.
    if all(spelling == spelling.upper() for spelling in counts):
        return {spelling: fold(spelling) for spelling in counts}
    tidied: Counter[str] = Counter()
    for spelling, count in counts.items():
        tidied[tidy(spelling)] += count
    # Later entries win, so a tie goes to lower case.
    labels = {fold(label): label for label in sorted(tidied, key=lambda s: (tidied[s], s))}
    return {spelling: labels[fold(spelling)] for spelling in counts}


def file_name(label: str) -> str:
    """A label as one harmless path component. Different labels keep different names."""
    name = "".join(letter if letter.isalnum() else quote(letter, safe="") for letter in label)
    return "%2E" + name[1:] if name.startswith(".") else name
