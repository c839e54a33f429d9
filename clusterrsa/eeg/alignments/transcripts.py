"""Give aligned words back the capitals and punctuation that aligners take off."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import groupby

from clusterrsa.eeg.alignments.formats import UNKNOWN, Spoken
from clusterrsa.text import fold, tidy

# Aligners cut at hyphens and apostrophes in their own ways, and Chinese has no spaces,
# so both sides are compared in the smallest pieces.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_PIECE = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")

Span = tuple[int, int]


def as_written(words: list[Spoken], transcript: str) -> list[Spoken] | None:
    """The words with their `text`, or None if the transcript is of something else."""
    transcript = tidy(transcript)
    spans = _spans(words, transcript)
    if 2 * len(spans) < len(words):
        return None
    written, reached = list(words), 0
    for position, (start, end) in spans.items():
        spoken = words[position]
        word = transcript[start:end] if UNKNOWN.fullmatch(spoken.word) else spoken.word
        while start > reached and _is_mark(transcript[start - 1]):
            start -= 1
        while _is_mark(transcript[end : end + 1]) and transcript[end] not in "“‘«(「":
            end += 1
        joins = transcript[end - 1] == "'" and transcript[end : end + 1].isalnum()
        if joins and not word.endswith("'"):
            end -= 1  # It belongs to a clitic that the aligner timed by itself.
        written[position] = replace(
            spoken,
            word=word,
            text=" ".join(transcript[start:end].split()),
            ends_paragraph=transcript.startswith("\n\n", end),
        )
        reached = end
    return written


def _spans(words: list[Spoken], transcript: str) -> dict[int, Span]:
    """Where in the transcript each word stands, for those that are there in full."""
    from rapidfuzz.distance import Levenshtein

    written = list(_PIECE.finditer(transcript))
    owners = [n for n, word in enumerate(words) for _ in _PIECE.findall(word.word)]
    heard = [fold(piece) for word in words for piece in _PIECE.findall(word.word)]
    steps = Levenshtein.opcodes(heard, [fold(piece[0]) for piece in written])
    places: dict[int, Span] = {}
    for equal, group in groupby(steps, lambda step: step.tag == "equal"):
        run = list(group)
        ours = range(run[0].src_start, run[-1].src_end)
        theirs = written[run[0].dest_start : run[-1].dest_end]
        joined = {} if equal else _by_letters([heard[at] for at in ours], theirs)
        places |= {ours[at]: span for at, span in joined.items()}
        if joined:
            continue
        for at, piece in zip(ours, theirs, strict=False):
            # An unknown word, or a misspelt part of a word, takes what stands in its place.
            word = words[owners[at]].word
            if equal or UNKNOWN.fullmatch(word) or len(_PIECE.findall(word)) > 1:
                places[at] = piece.span()
    by_word = defaultdict(list)
    for at, owner in enumerate(owners):
        by_word[owner].append(places.get(at))
    return {n: (own[0][0], own[-1][1]) for n, own in by_word.items() if own[0] and own[-1]}


def _by_letters(heard: list[str], written: list[re.Match[str]]) -> dict[int, Span]:
    """The places of pieces that an aligner has joined or parted, by their number in `heard`."""
    letters = "".join(letter.lower()[0] for piece in written for letter in piece[0])
    places = [at for piece in written for at in range(*piece.span())]
    starts, ends = {piece.start() for piece in written}, {piece.end() for piece in written}
    same = "".join(heard) == letters
    found, reached = {}, 0
    for number, piece in enumerate(heard):
        at = letters.find(piece, reached)
        if at < 0:
            continue
        span = places[at], places[at + len(piece) - 1] + 1
        if same or (span[0] in starts and span[1] in ends):
            found[number], reached = span, at + len(piece)
    return found


def _is_mark(letter: str) -> bool:
    return bool(letter.strip()) and not letter.isalnum()
