"""Finding the events' tokens in a transcript, which may hold more than they do."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from clusterrsa.embeddings.contextual.passages import UNSPACED, Passage, Token, unpunctuated, widen
from clusterrsa.errors import InputError
from clusterrsa.tables import read_text
from clusterrsa.text import fold, tidy

# Both sides are cut wherever a tokeniser might cut, so "didn't" matches "did" and "n't".
_UNIT = re.compile(
    rf"[{UNSPACED}]|[^\s{UNSPACED}]+?(?=n t\b)|can(?=not\b)|(?:gon|wan)(?=na\b)|got(?=ta\b)"
    rf"|[^\s{UNSPACED}]+",
    re.IGNORECASE,
)
# An aligner's marks for noise and for words that it does not know.
_PLACEHOLDER = re.compile(r"<.*>|\[.*\]")
_MOST_CANDIDATES = 16


class _Unit(NamedTuple):
    letters: str
    line: int
    rank: int
    start: int
    stop: int


def align(tokens: Sequence[Token], path: Path) -> list[Passage]:
    """The transcript's lines, each with the tokens that stand in it."""
    lines = [" ".join(tidy(line).split()) for line in read_text(path).split("\n")]
    units = [unit for number, line in enumerate(lines) for unit in _units(line, number)]
    tokens = [t for t in tokens if _spelling(t.text) and not _PLACEHOLDER.fullmatch(t.text)]
    # Where "didn't" was cut at its apostrophe, "didn" needs the "t" to be cut as the text is.
    spellings = [
        _spelling(f"{token.text} t")[:-1]
        if after and _spelling(after.text) == ("t",)
        else _spelling(token.text)
        for token, after in zip_longest(tokens, tokens[1:])
    ]
    candidates = _candidates(spellings, tuple(unit.letters for unit in units))
    if len(candidates) < len(tokens):
        raise _mismatch(path, tokens, spellings, units, len(candidates))

    found: dict[int, dict[str, tuple[int, int]]] = defaultdict(dict)
    places = _likeliest(candidates, tokens, spellings, units)
    for token, spelling, place in zip(tokens, spellings, places, strict=True):
        first, *rest = units[place : place + len(spelling)]
        stop = max(unit.stop for unit in [first, *rest] if unit.line == first.line)
        found[first.line][token.key] = widen(lines[first.line], first.start, stop, token.word)
    return [
        Passage(line, tuple(found[number]), tuple(found[number].values()))
        for number, line in enumerate(lines)
        if line
    ]


def _units(text: str, line: int = 0) -> list[_Unit]:
    matches = enumerate(_UNIT.finditer(unpunctuated(text)))
    return [_Unit(fold(found[0]), line, rank, *found.span()) for rank, found in matches]


@lru_cache(maxsize=2**16)
def _spelling(text: str) -> tuple[str, ...]:
    return tuple(unit.letters for unit in _units(text))


def _candidates(spellings: Sequence[tuple[str, ...]], text: tuple[str, ...]) -> list[list[int]]:
    """The places where each token can stand in order. The list stops at one that has none."""
    occurrences: dict[tuple[str, ...], list[int]] = {spelling: [] for spelling in spellings}
    for length in set(map(len, spellings)):
        for place in range(len(text) - length + 1):
            occurrences.get(text[place : place + length], []).append(place)
    earliest, reached = [], 0
    for spelling in spellings:
        earliest.append(bisect_left(occurrences[spelling], reached))
        if earliest[-1] == len(occurrences[spelling]):
            return [[]] * (len(earliest) - 1)
        reached = occurrences[spelling][earliest[-1]] + len(spelling)
    candidates, reached = [], len(text)
    for spelling, first in zip(reversed(spellings), reversed(earliest), strict=True):
        places = occurrences[spelling]
        stop = bisect_right(places, reached - len(spelling))
        reached = places[stop - 1]
        candidates.append(sorted({*places[first : min(stop, first + _MOST_CANDIDATES)], reached}))
    return candidates[::-1]


def _likeliest(
    candidates: list[list[int]],
    tokens: Sequence[Token],
    spellings: Sequence[tuple[str, ...]],
    units: Sequence[_Unit],
) -> list[int]:
    """The places that best keep the events' sentences and positions, or else skip least often."""

    def cost(number: int, before: int, place: int) -> float:
        previous, token = tokens[number - 1], tokens[number]
        continues = number > 0 and token.sentence == previous.sentence
        same_line = number > 0 and units[before].line == units[place].line
        if continues:
            skipped = place - before - len(spellings[number - 1])
            expected = token.position - previous.position - 1
        else:
            skipped, expected = units[place].rank, token.position - 1
        surprise = skipped != (expected if expected > 0 else 0)
        return surprise + 2 * (bool(token.sentence) and continues != same_line)

    best = {-1: 0.0}
    links = []
    for number, places in enumerate(candidates):
        length = len(spellings[number - 1]) if number else 0
        options = {
            place: min(
                (c + cost(number, b, place), b) for b, c in best.items() if b + length <= place
            )
            for place in places
        }
        best = {place: total for place, (total, _) in options.items()}
        links.append(options)
    path = [min(best, key=best.__getitem__)]
    for options in reversed(links):
        path.append(options[path[-1]][1])
    return path[-2::-1]


def _mismatch(
    path: Path,
    tokens: Sequence[Token],
    spellings: Sequence[tuple[str, ...]],
    units: Sequence[_Unit],
    stuck: int,
) -> InputError:
    """Blame the word that is wrong: it may occur further on, and so strand a later one."""
    from rapidfuzz.distance import Levenshtein

    owners = [number for number, spelling in enumerate(spellings) for _ in spelling]
    heard = [letters for spelling in spellings for letters in spelling]
    edits = Levenshtein.editops(heard, [unit.letters for unit in units])
    edit = next((edit for edit in edits if edit.tag != "insert"), None)
    number = owners[edit.src_pos] if edit else stuck
    line = f", line {units[min(edit.dest_pos, len(units) - 1)].line + 1}" if edit and units else ""
    before = " ".join(token.text for token in tokens[max(0, number - 4) : number])
    return InputError(
        f"{path}{line}: the events have {tokens[number].text!r} (token {tokens[number].key}) "
        f"{f'after {before!r}' if before else 'first'}, and the transcript does not. "
        "Make the two agree."
    )
