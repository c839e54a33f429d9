"""Turn one alignment into tokens in sentences."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from math import isnan
from pathlib import Path
from typing import NamedTuple

from clusterrsa.eeg.alignments.formats import UNKNOWN, Speech, Spoken, read_speech
from clusterrsa.eeg.alignments.transcripts import as_written
from clusterrsa.errors import InputError
from clusterrsa.tables import read_text

# The Penn Treebank's second tokens, each with its number of phones.
_CLITICS = [
    (re.compile(pattern, re.IGNORECASE), phones)
    for pattern, phones in [
        (r"(?<=\w)n't$", 2),
        (r"(?<=\w)'(s|d|m|ll|re|ve)$", 1),
        (r"(?<=^can)not$", 3),
        (r"(?<=^gon)na$|(?<=^wan)na$|(?<=^got)ta$|(?<=^gim)me$|(?<=^lem)me$", 2),
    ]
]
_FULL_STOP = re.compile(r"[.!?…。！？।؟]\W*$")
_ABBREVIATION = re.compile(r"\W*(Mr|Mrs|Ms|Dr|Prof|St|[A-HJ-Z])\.")
# Speech that runs on for this many words has no punctuation, and is cut at pauses instead.
LONGEST_SENTENCE = 150
PAUSE_SECONDS = 0.5


class Token(NamedTuple):
    """Times are seconds of the audio. `skip`: the aligner could not place or name the word."""

    onset: float
    duration: float
    word: str
    text: str
    sentence: int
    position: int
    speaker: str
    skip: bool


def read_alignment(
    path: Path, *, tier: str | None = None, transcript: Path | None = None, treebank: bool = True
) -> list[Token]:
    """Read the words of one TextGrid, or of an aligner's JSON.

    Parameters
    ----------
    path
        The alignment.
    tier
        The tier of words. By default, every speaker's tier named "words".
    transcript
        A file with the same speech as written, for capitals, punctuation and sentences.
    treebank
        Split contractions as the Penn Treebank does.

    Examples
    --------
    >>> tokens = read_alignment(Path("story/alignments/sentence-0001.TextGrid"))
    >>> [token.position for token in tokens[:3]]
    [1, 2, 3]
    """
    speeches = read_speech(path, tier)
    if transcript and len(speeches) > 1:
        raise InputError(
            f"{path} has several speakers, and {transcript} one text. Choose a --tier."
        )
    sentences = []
    for speech in speeches:
        for sentence in _sentences(_written(speech, path, transcript)):
            tokens = [token for w in sentence for token in (split_clitics(w) if treebank else [w])]
            sentences.append((speech.speaker, tokens))
    if not any(tokens for _, tokens in sentences):
        raise InputError(f"{path} holds no words. Align its audio again, or choose another --tier.")
    return _in_time_order(sentences)


def _in_time_order(sentences: list[tuple[str, list[Spoken]]]) -> list[Token]:
    listed = [
        (token, (number, position, speaker))
        for number, (speaker, tokens) in enumerate(sentences)
        for position, token in enumerate(tokens, 1)
    ]
    onsets = _onsets([token for token, _ in listed])
    numbers: dict[int, int] = {}
    found = []
    for row in sorted(range(len(listed)), key=onsets.__getitem__):
        token, (number, position, speaker) = listed[row]
        duration = 0.0 if isnan(token.end - token.start) else token.end - token.start
        place = numbers.setdefault(number, len(numbers) + 1), position, speaker
        skip = isnan(token.start) or bool(UNKNOWN.fullmatch(token.word))
        found.append(Token(onsets[row], duration, token.word, token.text, *place, skip))
    return found


def _onsets(tokens: list[Spoken]) -> list[float]:
    """A word that was not placed follows the last that was, or stands with the first."""
    last = next((token.start for token in tokens if not isnan(token.start)), 0.0)
    onsets = []
    for token in tokens:
        onsets.append(last if isnan(token.start) else token.start)
        last = last if isnan(token.end - token.start) else token.end
    return onsets


def split_clitics(spoken: Spoken) -> list[Spoken]:
    """Split a word into Treebank tokens, at a phone if there are phones, or else by letters."""
    for pattern, phones in _CLITICS:
        found = pattern.search(spoken.word)
        if found:
            stem, clitic = spoken.word[: found.start()], found[0]
            share = len(clitic.replace("'", "")) / len(spoken.word.replace("'", ""))
            cut = spoken.end - share * (spoken.end - spoken.start)
            if len(spoken.phone_starts) > phones:
                cut = spoken.phone_starts[-phones]
            before = tuple(start for start in spoken.phone_starts if start < cut)
            at = spoken.text.lower().rfind(clitic.lower())
            texts = (spoken.text[:at], spoken.text[at:]) if at > 0 else (stem, clitic)
            first = Spoken(stem, spoken.start, cut, before, texts[0])
            return [*split_clitics(first), Spoken(clitic, cut, spoken.end, text=texts[1])]
    return [spoken]


def bare(label: str) -> str:
    """A word without the punctuation around it. Those such as 's and l' keep their apostrophe."""
    marks = "".join({letter for letter in label if unicodedata.category(letter)[0] == "P"})
    if re.fullmatch(r"'(s|d|m|ll|re|ve|em|t|n)|\w{1,2}'", label, re.IGNORECASE):
        return label
    return label.strip(marks) or label


def _written(speech: Speech, path: Path, transcript: Path | None) -> list[Spoken]:
    # Some aligners write everything in capitals, which contextual models would take literally.
    shouted = "".join(w.word for w in speech.words if not UNKNOWN.fullmatch(w.word)).isupper()
    words = []
    for spoken in speech.words:
        label = spoken.word.lower() if shouted else spoken.word
        word = label if UNKNOWN.fullmatch(label) else bare(label)
        words.append(replace(spoken, word=word, text=label))
    written = as_written(words, read_text(transcript) if transcript else speech.transcript)
    if transcript and written is None:
        raise InputError(
            f"{transcript} lacks most words of {path}. Check that they belong together."
        )
    return written or words


def _sentences(words: list[Spoken]) -> Iterator[list[Spoken]]:
    for sentence in _cut(words, [_ends_sentence(*pair) for pair in pairwise(words)]):
        runs_on = len(sentence) > LONGEST_SENTENCE and not _FULL_STOP.search(sentence[-1].text)
        pauses = [runs_on and b.start - a.end >= PAUSE_SECONDS for a, b in pairwise(sentence)]
        yield from _cut(sentence, pauses)


def _ends_sentence(spoken: Spoken, following: Spoken) -> bool:
    stops = _FULL_STOP.search(spoken.text) and not _ABBREVIATION.fullmatch(spoken.text)
    # As in: "Who is it?" he asked.
    goes_on = not spoken.text.endswith(".") and following.text[:1].islower()
    return spoken.ends_paragraph or bool(stops and not goes_on)


def _cut(words: list[Spoken], after: list[bool]) -> list[list[Spoken]]:
    edges = [0, *(position for position, cut in enumerate(after, 1) if cut), len(words)]
    return [words[start:stop] for start, stop in pairwise(edges)]
