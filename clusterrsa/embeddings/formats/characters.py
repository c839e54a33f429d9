"""CWE's character vectors, which stand in for words that its vocabulary lacks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clusterrsa.embeddings.formats.scanning import opened
from clusterrsa.embeddings.formats.text import parse_line
from clusterrsa.errors import InputError
from clusterrsa.text import fold


def from_characters(path: Path, words: Sequence[str]) -> dict[str, np.ndarray]:
    """The mean character vector of each word whose characters are all in the file.

    CWE follows a character with its place: `a` for anywhere, or `s`, `b`, `m` and `e` for single,
    beginning, middle and end. Its word file already has the characters added in.
    """
    vectors: dict[tuple[str, str], list[np.ndarray]] = {}
    with opened(path) as file:
        lines = [(number, line) for number, line in enumerate(file, 1) if line.strip()]
    size = lines[0][1].split()[-1] if lines else b""
    if not size.isdigit():
        raise InputError(f"{path}, line 1: expected the number of characters and of features")
    for number, line in lines[1:]:
        tagged, vector = parse_line(line, int(size), f"{path}, line {number}")
        character, _, place = tagged.decode(errors="replace").partition(" ")
        vectors.setdefault((fold(character), place or "a"), []).append(vector)
    found = {}
    for word in words:
        letters = fold(word)
        places = "s" if len(letters) == 1 else f"b{'m' * (len(letters) - 2)}e"
        own = [
            vectors.get(key, vectors.get((key[0], "a")))
            for key in zip(letters, places, strict=True)
        ]
        if all(own):
            # The clustered variants of CWE keep several vectors for a character.
            found[word] = np.mean([np.mean(senses, 0) for senses in own if senses], 0)
    return found
