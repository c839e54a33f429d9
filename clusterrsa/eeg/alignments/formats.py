"""Read what aligners write: Praat TextGrids, and the JSON of Gentle and the Montreal aligner."""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import nan
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import category

from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.tables import check_size
from clusterrsa.text import match, tidy

# Speech that the aligner timed and could not name.
UNKNOWN = re.compile(r"<unk>|spn|\[bracketed\]", re.IGNORECASE)
_NOT_SPEECH = re.compile(r"sp|sil|<.*>|\{.*\}|\[.*\]|[\W_]*", re.IGNORECASE)
_WORD_TIER = re.compile(r"(?P<speaker>.*?)[\W_]*(?<![a-z])(words?|ort|ort-mau)", re.IGNORECASE)
_BELOW_WORDS = re.compile(
    r"(.*[\W_])?(phon\w*|segments?|syll\w*|mau|mas|kan(-mau)?|ipa|arpa\w*|x?-?sampa)\d*",
    re.IGNORECASE,
)
_ARPABET = re.compile(
    r"(A[AEHOWXY]|E[HRY]|I[HXY]|O[WY]|U[HW])\d?|[BDFGKLMNPRSTVWYZ]|[CDHJSTZ]H|NG", re.IGNORECASE
)


class Interval(NamedTuple):
    start: float
    end: float
    label: str


Tiers = dict[str, list[Interval]]


@dataclass(frozen=True)
class Spoken:
    """A word in an audio file. Its times are NaN if the aligner did not place it."""

    word: str
    start: float = nan
    end: float = nan
    phone_starts: tuple[float, ...] = ()
    text: str = ""
    ends_paragraph: bool = False


class Speech(NamedTuple):
    """What one speaker says in an audio file, and the same as written, if the file has that."""

    speaker: str
    words: list[Spoken]
    transcript: str = ""


def read_speech(path: Path, tier: str | None = None) -> list[Speech]:
    """The speech of each speaker in an alignment, without silences and noises."""
    from praatio.utilities.errors import PraatioException

    if path.suffix.lower() not in READERS:
        raise InputError(
            f"{path} is neither a .TextGrid nor an aligner's .json. Name an alignment."
        )
    try:
        check_size(path, path.stat().st_size)
        return READERS[path.suffix.lower()](path, tier)
    except InputError:
        raise
    except UnicodeError:
        raise InputError(f"{path} is not Unicode text. Save it as a text file in UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except (PraatioException, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged, or is not an alignment ({error}). Save it again, as text."
        ) from None


def _read_json(path: Path, tier: str | None) -> list[Speech]:
    content = json.loads(path.read_bytes())
    keys = content.keys() if isinstance(content, dict) else ()
    if "tiers" in keys:
        return _speeches(path, _json_tiers(content["tiers"]), tier)
    if "words" not in keys or not all("case" in word for word in content["words"]):
        raise InputError(
            f"{path} is JSON from neither Gentle nor the Montreal Forced Aligner. Name one of "
            "theirs, or a TextGrid."
        )
    if tier is not None:
        raise InputError(f"{path} has no tiers, so {tier!r} cannot be chosen. Leave the tier out.")
    entries = [entry for entry in content["words"] if entry["case"] != "not-found-in-transcript"]
    return [Speech("", [*map(_gentle_word, entries)], content.get("transcript", ""))]


def _gentle_word(entry: dict[str, Any]) -> Spoken:
    start, end = float(entry.get("start", nan)), float(entry.get("end", nan))
    lengths = [phone["duration"] for phone in entry.get("phones", ())]
    return Spoken(tidy(entry["word"]), start, end, tuple(accumulate(lengths, initial=start))[:-1])


def _json_tiers(tiers: dict[str, Any] | list[Any]) -> Tiers:
    """The aligner keys its tiers by name, and praatio may list them."""
    named = tiers if isinstance(tiers, dict) else {tier["name"]: tier for tier in tiers}
    return {
        name: _labelled(tier["entries"])
        for name, tier in named.items()
        if "interval" in tier.get("type", tier.get("class", "interval")).lower()
    }


def _read_textgrid(path: Path, tier: str | None) -> list[Speech]:
    from praatio import textgrid

    with path.open("rb") as file:
        start = file.read(80).replace(b"\0", b"")
    if b"ooBinaryFile" in start or b"chronological" in start:
        raise InputError(
            f"{path} is in Praat's binary or chronological form. Save it with 'Save as text file'."
        )
    grid = textgrid.openTextgrid(
        str(path), includeEmptyIntervals=True, reportingMode="silence", duplicateNamesMode="rename"
    )
    tiers = [each for each in grid.tiers if isinstance(each, textgrid.IntervalTier)]
    for each in tiers:
        # praatio reads a truncated file as far as it goes.
        if _breaks_off(each):
            raise ValueError(f"the tier {each.name!r} breaks off before its end")
    return _speeches(path, {each.name: _labelled(each.entries) for each in tiers}, tier)


def _labelled(entries: Iterable[Any]) -> list[Interval]:
    intervals = [Interval(float(start), float(end), label.strip()) for start, end, label in entries]
    return sorted(interval for interval in intervals if interval.label)


def _speeches(path: Path, tiers: Tiers, chosen: str | None) -> list[Speech]:
    speeches = []
    for name in _word_tiers(path, tiers, chosen):
        if _holds_utterances(name, tiers[name]):
            written = "\n\n".join(interval.label for interval in tiers[name])
            speeches.append(Speech(name, [Spoken(word) for word in tidy(written).split()], written))
            continue
        named = _WORD_TIER.fullmatch(name)
        speaker = named["speaker"] if named else name
        phones = _companion(tiers, speaker, "phones?|mau")
        utterances = _companion(tiers, speaker, "utterances?|sentences?|phrases?")
        words = _timed_words(tiers[name], [phone.start for phone in phones])
        speeches.append(Speech(speaker, words, "\n\n".join(each.label for each in utterances)))
    return speeches


def _breaks_off(tier: Any) -> bool:
    """Praat leaves no gap in a tier. Programs that leave out silences write no empty interval."""
    return any(not e.label for e in tier.entries) and tier.entries[-1].end < tier.maxTimestamp - 0.1


def _word_tiers(path: Path, tiers: Tiers, chosen: str | None) -> list[str]:
    if chosen is not None:
        (position,) = match([chosen], tiers)
        if position < 0:
            raise InputError(f"{path} has no interval tier {chosen!r}. {suggestion(chosen, tiers)}")
        return [list(tiers)[position]]
    names = [name for name in tiers if not _holds_phones(name, tiers[name])]
    if tiers and not names:
        raise InputError(
            f"{path} holds phones and no words, in {listing(tiers)}. Export its tier of words "
            "too; or if these are words, choose them with --tier."
        )
    named = [name for name in names if _WORD_TIER.fullmatch(name)]
    if named:
        return named
    if len(tiers) == 1 or all(_holds_utterances(name, tiers[name]) for name in names):
        return names
    raise InputError(
        f"{path} has no tier named 'words'. Choose among {listing(tiers)} with --tier."
    )


def _holds_phones(name: str, intervals: Sequence[Interval]) -> bool:
    """Whether a tier's name says so, or its labels are ARPAbet or single phonetic letters."""
    labels = [each.label for each in intervals if not _NOT_SPEECH.fullmatch(each.label)]
    arpabet = [label for label in labels if _ARPABET.fullmatch(label)]
    mostly_arpabet = len(arpabet) > 0.8 * len(labels)
    if _WORD_TIER.fullmatch(name):
        return mostly_arpabet and any(label[-1].isdigit() for label in arpabet)
    if _BELOW_WORDS.fullmatch(name) or mostly_arpabet:
        return True
    # A Chinese word may be one letter too, but not one with a lower case.
    letters = [sum(category(letter) in ("Ll", "Lu") for letter in label) for label in labels]
    return sum(count in (1, 2) for count in letters) > 0.9 * len(labels) and 1 in letters


def _holds_utterances(name: str, intervals: Sequence[Interval]) -> bool:
    """Whether this is an aligner's input. A word tier may hold names such as New York."""
    words = sum(len(interval.label.split()) for interval in intervals)
    return not _WORD_TIER.fullmatch(name) and words > 1.5 * len(intervals)


def _companion(tiers: Tiers, speaker: str, kind: str) -> list[Interval]:
    pattern = re.compile(rf"{re.escape(speaker)}[\W_]*({kind})", re.IGNORECASE)
    return next((entries for name, entries in tiers.items() if pattern.fullmatch(name)), [])


def _timed_words(intervals: Sequence[Interval], phone_starts: list[float]) -> list[Spoken]:
    def before(time: float) -> int:
        return bisect_left(phone_starts, time - 1e-4)  # Tiers round their times differently.

    return [
        Spoken(tidy(label), start, end, tuple(phone_starts[before(start) : before(end)]))
        for start, end, label in intervals
        if UNKNOWN.fullmatch(label) or not _NOT_SPEECH.fullmatch(label)
    ]


READERS: dict[str, Callable[[Path, str | None], list[Speech]]] = {
    ".textgrid": _read_textgrid,
    ".json": _read_json,
}
