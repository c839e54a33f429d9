"""Give aligned words back the capitals and punctuation that aligners take off."""

import re
from dataclasses import replace

from clusterrsa.eeg.alignments.formats import UNKNOWN, Spoken
from clusterrsa.text import fold, tidy

# Aligners cut at hyphens and apostrophes in their own ways, and Chinese has no spaces,
# so both sides are compared in the smallest pieces.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_PIECE = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")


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
        if transcript[end - 1] == "'" and transcript[end : end + 1].isalnum():
            end -= 1  # It belongs to a clitic that the aligner timed by itself.
        written[position] = replace(
            spoken,
            word=word,
            text=" ".join(transcript[start:end].split()),
            ends_paragraph=transcript.startswith("\n\n", end),
        )
        reached = end
    return written


def _spans(words: list[Spoken], transcript: str) -> dict[int, tuple[int, int]]:
    """Where in the transcript each word stands, for those that are there."""
    from rapidfuzz.distance import Levenshtein

    written = list(_PIECE.finditer(transcript))
    heard = [(n, piece) for n, word in enumerate(words) for piece in _PIECE.findall(word.word)]
    spans: dict[int, tuple[int, int]] = {}
    for step in Levenshtein.opcodes([fold(p) for _, p in heard], [fold(p[0]) for p in written]):
        pairs = heard[step.src_start : step.src_end], written[step.dest_start : step.dest_end]
        for (position, _), piece in zip(*pairs, strict=False):
            if step.tag == "equal" or UNKNOWN.fullmatch(words[position].word):
                spans[position] = spans.get(position, piece.span())[0], piece.end()
    return spans


def _is_mark(letter: str) -> bool:
    return bool(letter.strip()) and not letter.isalnum()
