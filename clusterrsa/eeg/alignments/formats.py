"""Read what aligners write: Praat TextGrids and Gentle JSON."""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import nan
from pathlib import Path
from typing import Any, NamedTuple

from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.tables import check_size
from clusterrsa.text import match, tidy

# Speech that the aligner timed and could not name.
UNKNOWN = re.compile(r"<unk>|spn|\[bracketed\]", re.IGNORECASE)
_NOT_SPEECH = re.compile(r"sp|sil|<.*>|\{.*\}|\[.*\]|[\W_]*", re.IGNORECASE)
_WORD_TIER = re.compile(r"(?P<speaker>.*?)[\W_]*(?<![a-z])(words?|ort|ort-mau)", re.IGNORECASE)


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
        raise InputError(f"{path} is neither a .TextGrid nor Gentle's .json. Name an alignment.")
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


def _read_gentle(path: Path, tier: str | None) -> list[Speech]:
    if tier is not None:
        raise InputError(f"{path} has no tiers, so {tier!r} cannot be chosen. Leave the tier out.")
    result = json.loads(path.read_bytes())
    words = [
        Spoken(
            tidy(entry["word"]),
            float(start := entry.get("start", nan)),
            float(entry.get("end", nan)),
            tuple(accumulate((p["duration"] for p in entry.get("phones", ())), initial=start))[:-1],
        )
        for entry in result["words"]
        if entry["case"] != "not-found-in-transcript"
    ]
    return [Speech("", words, result.get("transcript", ""))]


def _read_textgrid(path: Path, tier: str | None) -> list[Speech]:
    from praatio import textgrid

    grid = textgrid.openTextgrid(
        str(path), includeEmptyIntervals=True, reportingMode="silence", duplicateNamesMode="rename"
    )
    tiers = {each.name: each for each in grid.tiers if isinstance(each, textgrid.IntervalTier)}
    for each in tiers.values():
        # praatio reads a truncated file as far as it goes.
        if _breaks_off(each):
            raise ValueError(f"the tier {each.name!r} breaks off before its end")
    intervals = {name: [e for e in each.entries if e.label] for name, each in tiers.items()}
    speeches = []
    for name in _word_tiers(path, intervals, tier):
        if _holds_utterances(name, intervals[name]):
            written = "\n\n".join(interval.label for interval in intervals[name])
            speeches.append(Speech(name, [Spoken(word) for word in tidy(written).split()], written))
            continue
        speaker = found["speaker"] if (found := _WORD_TIER.fullmatch(name)) else name
        phones = _companion(intervals, speaker, "phones?|mau")
        utterances = _companion(intervals, speaker, "utterances?|sentences?|phrases?")
        words = _timed_words(intervals[name], [phone.start for phone in phones])
        speeches.append(Speech(speaker, words, "\n\n".join(each.label for each in utterances)))
    return speeches


def _breaks_off(tier: Any) -> bool:
    """Praat leaves no gap in a tier. Programs that leave out silences write no empty interval."""
    return any(not e.label for e in tier.entries) and tier.entries[-1].end < tier.maxTimestamp - 0.1


def _word_tiers(path: Path, intervals: dict[str, list[Any]], tier: str | None) -> list[str]:
    names = list(intervals)
    if tier is not None:
        if (position := match([tier], names)[0]) < 0:
            raise InputError(f"{path} has no interval tier {tier!r}. {suggestion(tier, names)}")
        return [names[position]]
    if named := [name for name in names if _WORD_TIER.fullmatch(name)]:
        return named
    if len(names) == 1 or all(_holds_utterances(name, intervals[name]) for name in names):
        return names
    raise InputError(
        f"{path} has no tier named 'words'. Choose among {listing(names)} with --tier."
    )


def _holds_utterances(name: str, intervals: Sequence[Any]) -> bool:
    """Whether this is an aligner's input. A word tier may hold names such as New York."""
    words = sum(len(interval.label.split()) for interval in intervals)
    return not _WORD_TIER.fullmatch(name) and words > 1.5 * len(intervals)


def _companion(intervals: dict[str, list[Any]], speaker: str, kind: str) -> list[Any]:
    pattern = re.compile(rf"{re.escape(speaker)}[\W_]*({kind})", re.IGNORECASE)
    return next((entries for name, entries in intervals.items() if pattern.fullmatch(name)), [])


def _timed_words(intervals: Sequence[Any], phone_starts: list[float]) -> list[Spoken]:
    def before(time: float) -> int:
        return bisect_left(phone_starts, time - 1e-4)  # Tiers round their times differently.

    return [
        Spoken(tidy(label), start, end, tuple(phone_starts[before(start) : before(end)]))
        for start, end, label in intervals
        if UNKNOWN.fullmatch(label) or not _NOT_SPEECH.fullmatch(label)
    ]


READERS: dict[str, Callable[[Path, str | None], list[Speech]]] = {
    ".textgrid": _read_textgrid,
    ".json": _read_gentle,
}
