"""Finding the events' tokens in a transcript, which may hold more than they do."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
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
    """A word of the transcript, or a part of one: its line, its number there, its characters."""

    letters: str
    line: int
    rank: int
    start: int
    stop: int


class _Fit(NamedTuple):
    """Each token's first unit, and how often that goes against the sentences and positions."""

    cost: float
    places: list[int]


def align(tokens: Sequence[Token], path: Path) -> list[Passage]:
    """The transcript's lines, each with the tokens that stand in it."""
    lines = [" ".join(tidy(line).split()) for line in read_text(path).split("\n")]
    units = [unit for number, line in enumerate(lines) for unit in _units(line, number)]
    tokens = [t for t in tokens if _spelling(t.text) and not _PLACEHOLDER.fullmatch(t.text)]
    spellings = [_spelling(token.text) for token in tokens]
    for number in range(len(tokens) - 1):
        # Where "didn't" was cut at its apostrophe, "didn" needs the "t" to be cut as the text is.
        if spellings[number + 1] == ("t",):
            spellings[number] = _spelling(f"{tokens[number].text} t")[:-1]

    found: dict[int, dict[str, tuple[int, int]]] = defaultdict(dict)
    places = _Search(tokens, spellings, units).best(path)
    for token, spelling, place in zip(tokens, spellings, places, strict=True):
        first, *rest = units[place : place + len(spelling)]
        stop = max(unit.stop for unit in [first, *rest] if unit.line == first.line)
        found[first.line][token.key] = widen(lines[first.line], first.start, stop, token.word)
    return [
        Passage(line, tuple(found[number]), tuple(found[number].values()))
        for number, line in enumerate(lines)
        if line
    ]


class _Search:
    """The ways in which the events' sentences may lie in the transcript's lines."""

    def __init__(
        self, tokens: Sequence[Token], spellings: Sequence[tuple[str, ...]], units: Sequence[_Unit]
    ) -> None:
        self._tokens, self._spellings, self._units = tokens, spellings, units
        self._lines = _runs([unit.line for unit in units])
        self._sentences = _runs([token.sentence for token in tokens])

    def best(self, path: Path) -> list[int]:
        """Each token's first unit, by the way that fits best or, of equals, by the first."""
        fits = []
        for fit in self._ways():
            if fit is not None and fit.cost == 0:
                return fit.places
            if fit is not None:
                fits.append(fit)
        if fits:
            return min(fits, key=lambda fit: fit.cost).places
        raise self._mismatch(path)

    def _ways(self) -> Iterator[_Fit | None]:
        numbered = all(token.sentence for token in self._tokens)
        if numbered:
            yield self._by_number(first=1)
            yield self._by_number(first=0)
        yield self._fit(slice(0, None), slice(0, None))
        if numbered:
            yield self._by_content()

    def _by_number(self, first: int) -> _Fit | None:
        """Sentence n stands in line n, counted from `first`."""
        labels = [self._tokens[sentence.start].sentence for sentence in self._sentences]
        if not all(label.isdecimal() for label in labels):
            return None
        lines = [int(label) - first for label in labels]
        if len(set(lines)) < len(lines) or not set(lines) <= set(range(len(self._lines))):
            return None
        pairs = zip(self._sentences, lines, strict=True)
        return _in_turn(self._fit(sentence, self._lines[line]) for sentence, line in pairs)

    def _by_content(self) -> _Fit | None:
        """Each sentence stands in a line of its own, which only its words tell."""
        free = set(range(len(self._lines)))
        fits = []
        for sentence in self._sentences:
            options = self._lines_for(sentence)
            least = min((fit.cost for fit in options.values()), default=0)
            best = [line for line, fit in options.items() if fit.cost == least]
            texts = {tuple(unit.letters for unit in self._units[self._lines[n]]) for n in best}
            if len(texts) != 1 or free.isdisjoint(best):
                return None
            line = min(free.intersection(best))
            free.remove(line)
            fits.append(options[line])
        return _in_turn(fits)

    def _lines_for(self, sentence: slice) -> dict[int, _Fit]:
        """The lines that hold a sentence's tokens in order."""
        letters = {letters for spelling in self._spellings[sentence] for letters in spelling}
        holding = set.intersection(*(self._lines_with[one] for one in letters))
        fits = {line: self._fit(sentence, self._lines[line]) for line in holding}
        return {line: fit for line, fit in fits.items() if fit is not None}

    @cached_property
    def _lines_with(self) -> dict[str, set[int]]:
        lines = defaultdict(set)
        for number, line in enumerate(self._lines):
            for unit in self._units[line]:
                lines[unit.letters].add(number)
        return lines

    def _fit(self, some: slice, within: slice) -> _Fit | None:
        """Some of the tokens, in order, within some of the units."""
        tokens, spellings, units = self._tokens[some], self._spellings[some], self._units[within]
        candidates = _candidates(spellings, tuple(unit.letters for unit in units))
        if len(candidates) < len(tokens):
            return None
        fit = _likeliest(candidates, tokens, spellings, units)
        return _Fit(fit.cost, [within.start + place for place in fit.places])

    def _mismatch(self, path: Path) -> InputError:
        """Where the lines are in another order, blame a sentence that none of them holds."""
        tokens, spellings, units = self._tokens, self._spellings, self._units
        starts: list[int] = []
        lost = []
        for sentence in self._sentences if all(token.sentence for token in tokens) else ():
            lines = self._lines_for(sentence)
            if len(lines) == 1:
                starts += lines
            else:
                lost.append((bool(lines), sentence.start, sentence))
        in_no_line = any(not several for several, *_ in lost)
        if not lost or (in_no_line and starts == sorted(starts)):
            stuck = len(_candidates(spellings, tuple(unit.letters for unit in units)))
            return _mismatch(path, tokens, spellings, units, stuck)
        several, _, sentence = min(lost)
        text = " ".join(token.text for token in tokens[sentence])
        return InputError(
            f"{path}: {'several lines hold' if several else 'no line holds'} the events' sentence "
            f"{tokens[sentence.start].sentence}, {text!r}. Make the two agree, with sentence n "
            "on line n."
        )


def _runs(values: Sequence[object]) -> list[slice]:
    """The stretches over which a value stays the same."""
    starts = [n for n in range(len(values)) if n == 0 or values[n] != values[n - 1]]
    return [slice(start, stop) for start, stop in pairwise([*starts, len(values)])]


def _in_turn(fits: Iterable[_Fit | None]) -> _Fit | None:
    """The sentences' fits as one, if they all have one."""
    cost, places = 0.0, []
    for fit in fits:
        if fit is None:
            return None
        cost += fit.cost
        places += fit.places
    return _Fit(cost, places)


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
) -> _Fit:
    """The places that best keep the events' sentences and positions, by Viterbi's algorithm."""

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
    return _Fit(best[path[0]], path[-2::-1])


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
    number, line = stuck, ""
    if edit:
        number = owners[edit.src_pos]
    if edit and units:
        line = f", line {units[min(edit.dest_pos, len(units) - 1)].line + 1}"
    before = " ".join(token.text for token in tokens[max(0, number - 4) : number])
    return InputError(
        f"{path}{line}: the events have {tokens[number].text!r} (token {tokens[number].key}) "
        f"{f'after {before!r}' if before else 'first'}, and the transcript does not. "
        "Make the two agree."
    )
