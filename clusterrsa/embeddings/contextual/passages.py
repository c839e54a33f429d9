"""The text that a network reads, and where each of the study's tokens stands in it."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import pandas as pd

from clusterrsa.errors import InputError
from clusterrsa.labelled.lexicon import label
from clusterrsa.text import fold, tidy

# Thai, kana and Chinese characters, which are written without spaces.
UNSPACED = "\u0e00-\u0e7f\u3001-\u30ff\u3400-\u9fff\uff01-\uff1f\U00020000-\U0003ffff"
_JOINS_LEFT = re.compile(r"(n't|'(s|t|m|d|ll|re|ve))\b|[.,;:!?)\]”%]+$", re.IGNORECASE)
_LETTER = re.compile(r"\w")
_BOTH_UNSPACED = re.compile(f"[{UNSPACED}]{{2}}")


class Token(NamedTuple):
    """An event as the story has it. `sentence` is "" and `position` NaN where unknown."""

    key: str
    word: str
    text: str
    sentence: str = ""
    position: float = float("nan")


class Passage(NamedTuple):
    """Text, with the key and the range of characters of each token in it.

    `follows` is the character that comes next in the story, if the text is cut out of it.
    """

    text: str
    keys: tuple[str, ...]
    spans: tuple[tuple[int, int], ...]
    follows: str = ""


def story_tokens(table: pd.DataFrame) -> list[Token]:
    """The lexicon's tokens in reading order."""
    if "other_word" in table:
        clash = table.dropna(subset="other_word").iloc[0]
        raise InputError(
            f"token {clash['token']} is {clash['word']!r} in one trial and {clash['other_word']!r} "
            "in another. Number sentences the same way for all subjects and runs, or add a "
            "`token` column that does."
        )
    table = table.reindex(columns=["token", "word", "text", "sentence", "position"])
    positions = pd.to_numeric(table.pop("position"), errors="coerce").astype(float)
    rows = zip(table.astype(object).where(table.notna(), "").values, positions, strict=True)
    tokens = [
        Token(label(key), word, tidy(str(text)) or word, label(sentence), position)
        for (key, word, text, sentence), position in rows
        if word or text
    ]
    # Aligners write whole transcripts in capitals, which a network would read as shouting.
    if all(token.text == token.text.upper() for token in tokens):
        tokens = [token._replace(text=token.text.lower()) for token in tokens]
    places = {(token.sentence, token.position) for token in tokens}
    if positions.notna().all() and len(places) == len(tokens):
        order = {name: n for n, name in enumerate(dict.fromkeys(t.sentence for t in tokens))}
        tokens.sort(key=lambda token: (order[token.sentence], token.position))
    return tokens


def rebuild(tokens: Sequence[Token], origin: str) -> list[Passage]:
    """Sentences written out from the events alone."""
    remedy = 'Give the story with transcript = "story.txt", one sentence on each line.'
    for token in tokens:
        if not token.sentence:
            raise InputError(
                f"{origin}: {token.word!r} (token {token.key}) has no `sentence`. {remedy}"
            )
    sentences = [list(run) for _, run in groupby(tokens, lambda token: token.sentence)]
    gap = _first_gap(sentences)
    if gap:
        raise InputError(
            f"{origin}: the events lack what comes before {gap.word!r}, at position "
            f"{gap.position:g} of sentence {gap.sentence}, so the model would read broken text. "
            + remedy
        )
    return [_written(sentence) for sentence in sentences]


def alone(key: str, text: str) -> Passage:
    """A word with no context. It has the space before it that a word has in any text."""
    space = "" if re.match(f"[{UNSPACED}]", text) else " "
    return Passage(space + text, (key,), ((len(space), len(space + text)),))


def with_earlier_words(story: Passage, count: int) -> list[Passage]:
    """For each token, the text from `count` words before it, or from the story's start, to it."""
    text = story.text
    # A word begins with the quotes and brackets before it, and "did" and "n't" are two words.
    written = [found.start() for found in re.finditer(r"\S+", text) if _LETTER.search(found[0])]
    beginnings = []
    for start, _ in story.spans:
        run = written[max(0, bisect_right(written, start) - 1)] if written else start
        beginnings.append(start if run > start or _LETTER.search(text, run, start) else run)
    spoken = zip(beginnings, story.spans, strict=True)
    words = sorted({*written, *(at for at, span in spoken if _LETTER.search(text, *span))})

    passages = []
    for key, (start, stop), beginning in zip(story.keys, story.spans, beginnings, strict=True):
        earlier = bisect_left(words, beginning)
        first = beginning
        if count and earlier:
            first = words[max(0, earlier - count)]
        if text[first - 1 : first] == " ":
            first -= 1
        span = (start - first, stop - first)
        passages.append(Passage(text[first:stop], (key,), (span,), text[stop : stop + 1]))
    return passages


def joined(passages: Iterable[Passage]) -> Passage:
    """Passages as one running text."""
    length = 0
    parts: list[str] = []
    keys: list[str] = []
    spans: list[tuple[int, int]] = []
    for passage in passages:
        parts.append(_space(parts[-1] if parts else "", passage.text) + passage.text)
        length += len(parts[-1])
        shift = length - len(passage.text)
        keys += passage.keys
        spans += [(start + shift, stop + shift) for start, stop in passage.spans]
    return Passage("".join(parts), tuple(keys), tuple(spans))


def unpunctuated(text: str) -> str:
    """Text with a space in place of each punctuation mark or symbol."""
    marks = [mark for mark in set(text) if unicodedata.category(mark)[0] in "PS"]
    return text.translate(dict.fromkeys(map(ord, marks), " "))


def widen(text: str, start: int, stop: int, word: str) -> tuple[int, int]:
    """Add to a range of letters the punctuation that belongs to the word, as in 's and U.S."""
    bare = word if word.isalnum() else unpunctuated(word)
    before, after = word[: len(word) - len(bare.lstrip())], word[len(bare.rstrip()) :]
    if text.endswith(before, 0, start):
        start -= len(before)
    if text.startswith(after, stop):
        stop += len(after)
    return start, stop


def _first_gap(sentences: Sequence[Sequence[Token]]) -> Token | None:
    """The first token whose position shows that the one before it is missing.

    Positions count from 0 or from 1, in each sentence or on through the story.
    """
    base = 0 if any(sentence[0].position == 0 for sentence in sentences) else 1
    reached = base - 1.0
    for sentence in sentences:
        if sentence[0].position <= base:
            reached = base - 1
        for number, token in enumerate(sentence):
            # Only an unbroken count from the story's start carries over into a new sentence.
            restarts = number == 0 and base < token.position <= reached
            if token.position > reached + 1 or restarts:
                return token
            reached = token.position
    return None


def _written(sentence: Sequence[Token]) -> Passage:
    return joined(Passage(token.text, (token.key,), (_span(token),)) for token in sentence)


def _span(token: Token) -> tuple[int, int]:
    """Where the word stands in its text, which may carry quotes and stops."""
    bare = unpunctuated(token.text)
    if fold(token.text) == fold(token.word) or not bare.strip():
        return 0, len(token.text)
    return widen(token.text, len(bare) - len(bare.lstrip()), len(bare.rstrip()), token.word)


def _space(left: str, right: str) -> str:
    closed = left[-1:] in "([“—" or _JOINS_LEFT.match(right)
    return "" if closed or _BOTH_UNSPACED.match(left[-1:] + right[:1]) else " "
