"""Users' labels, cut to the room that a figure has."""

from collections.abc import Iterable

import numpy as np

_LONGEST = 32


def label(text: object) -> str:
    """One label, short enough for a figure and without what SVG cannot hold."""
    return labels([text])[0]


def labels(texts: Iterable[object]) -> list[str]:
    """Labels that stand together. A long one keeps its ends, and where it parts from the others.

    Examples
    --------
    >>> labels(f"sentence-transformers/paraphrase-{size}-multilingual-v2" for size in ("L6", "L12"))
    ['sentenc…rase-L6-multi…gual-v2', 'sentenc…rase-L12-mult…gual-v2']
    """
    printable = ["".join(c if c.isprintable() else " " for c in str(text)) for text in texts]
    return [_shortened(text, printable) for text in printable]


def _shortened(text: str, others: list[str]) -> str:
    if len(text) <= _LONGEST:
        return text
    partings = {_parting(text, other) for other in others if other != text}
    anchors = np.array(sorted(partings | {0, len(text) - 1}))
    distance = np.abs(np.arange(len(text))[:, None] - anchors).min(1)
    for radius in range(_LONGEST // 2, -1, -1):
        short = _elided(text, distance <= radius)
        if len(short) <= _LONGEST:
            break
    return short


def _parting(text: str, other: str) -> int:
    """The first position at which two texts differ."""
    for position, (ours, theirs) in enumerate(zip(text, other, strict=False)):
        if ours != theirs:
            return position
    return min(len(text), len(other))


def _elided(text: str, kept: np.ndarray) -> str:
    """The kept letters, with an ellipsis for each run of the others."""
    letters = []
    for position, letter in enumerate(text):
        if kept[position]:
            letters.append(letter)
        elif kept[position - 1]:
            letters.append("…")
    return "".join(letters)
