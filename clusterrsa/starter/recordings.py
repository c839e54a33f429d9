"""Choose a folder's recordings, and find their words by trying what a study file could say."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import pandas as pd
import xarray as xr

from clusterrsa.eeg import (
    EegSettings,
    EventSettings,
    PreprocessSettings,
    Recording,
    find_recordings,
)
from clusterrsa.eeg.formats import FORMATS, is_recording, open_recording
from clusterrsa.eeg.labels import label
from clusterrsa.eeg.source import Continuous, Source
from clusterrsa.eeg.survey import survey
from clusterrsa.errors import InputError
from clusterrsa.settings import parse
from clusterrsa.starter.folder import Folder
from clusterrsa.starter.patterns import Pattern, find_patterns
from clusterrsa.tables import read_table
from clusterrsa.text import fold, match

Keys = dict[str, Any]

EPOCH = [-0.2, 1.0]
USUAL_NAMES = {
    "word": ("word", "target", "target_word", "association", "noun", "stimulus", "item", "token"),
    "prime": ("prime", "prime_word", "cue"),
}
# Fewer labels than this are conditions, and not words.
_FEWEST_WORDS = 8
_MOST_TRIED = 6
_VAGUE = (".dat", ".data", ".raw", ".eeg")


@dataclass
class Found:
    """The settings that fit one set of recordings, and what its first subject's files show."""

    eeg: Keys
    recordings: dict[str, Recording]
    source: Source
    events: Keys = field(default_factory=dict)
    survey: xr.Dataset | None = None
    # Why each table that looked right was not.
    problems: list[str] = field(default_factory=list)


def choose_recordings(folder: Folder) -> tuple[Found, list[str]]:
    """The largest set of recordings with words, or else the largest; and the other sets."""
    options = [*_bids_sets(folder)] or [*_file_sets(folder)]
    if not options:
        raise InputError(
            f"{folder.root} holds no recording ({', '.join(FORMATS)}). Name the folder that "
            "does, or make simulated data with `clusterrsa simulate`."
        )
    readable, problems = [], []
    for eeg in options[:_MOST_TRIED]:
        try:
            readable.append(_with_words(folder, eeg))
        except InputError as error:
            problems.append(str(error))
        if readable and readable[-1].survey is not None:
            break
    if not readable:
        raise InputError("\n".join(dict.fromkeys(problems)))
    found = next((each for each in readable if each.survey is not None), readable[0])
    others = [
        eeg.get("task") or eeg["files"] for eeg in options if not eeg.items() <= found.eeg.items()
    ]
    return found, others


def _bids_sets(folder: Folder) -> Iterator[Keys]:
    signals = [name for name in folder.ending_in(*FORMATS) if "_eeg." in name or "_meg." in name]
    for description in folder.ending_in("dataset_description.json"):
        root = PurePosixPath(description).parent
        own = [name for name in signals if name.startswith(str(root / "sub-"))]
        tasks = Counter(task for name in own for task in re.findall(r"_task-([^_]+)_", name))
        del tasks["noise"]  # MEG's empty room.
        for task, _ in tasks.most_common():
            yield {"files": str(root), "task": task}


def _file_sets(folder: Folder) -> Iterator[Keys]:
    names = {name for name in folder.ending_in(*FORMATS) if is_recording(folder.root / name)}
    # Many programs use these endings, so they count only where there is no other recording.
    names = {name for name in names if not name.lower().endswith(_VAGUE)} or names
    # The later parts of a split FIF file are no recordings of their own.
    firsts = {name: re.sub(r"-\d+\.fif$", ".fif", name) for name in names}
    names -= {name for name, first in firsts.items() if first != name and first in names}
    for pattern in find_patterns(names):
        if _alike(folder, pattern):
            yield {"files": pattern.text}


def _alike(folder: Folder, pattern: Pattern) -> bool:
    """Whether files that differ in a word are like one study's, unlike raw.set and epochs.set."""
    examples = {re.sub(r"\d+", "", name): name for name in pattern.files}
    if len(examples) == 1:
        return True
    with suppress(InputError):
        sources = [open_recording(folder.root / name) for name in [*examples.values()][:3]]
        return len({(type(source), source.rate) for source in sources}) == 1
    return False


def _with_words(folder: Folder, eeg: Keys) -> Found:
    recordings = _find(folder, eeg, {})
    # sub-{subject}.set also matches sub-01_clean.set.
    stems = {subject: re.split(r"[\W_]", subject)[0] for subject in recordings}
    twins = [subject for subject, stem in stems.items() if stem != subject and stem in stems]
    if twins:
        eeg = {**eeg, "exclude": twins}
        recordings = _find(folder, eeg, {})
    subject, recording = next(iter(recordings.items()))
    run = recording.runs[0]
    source = open_recording(run.file, in_bids=run.in_bids)
    if {"mag", "grad"} & {*source.channels.kinds}:
        eeg = {**eeg, "sensors": "meg"}
    found = Found(eeg, recordings, source)
    for columns, events in _attempts(folder, found):
        named = {**eeg, "columns": columns} if columns else eeg
        try:
            surveyed = _survey(folder, {**named, "subjects": [subject]}, events, found.source)
        except InputError as error:
            found.problems += [str(error)] if events else []
            continue
        declared = events or columns or "word" in found.source.columns
        if declared or len(set(surveyed["word"].values) - {""}) >= _FEWEST_WORDS:
            return Found(named, recordings, found.source, events, surveyed)
    return found


def _find(folder: Folder, eeg: Keys, events: Keys) -> dict[str, Recording]:
    return find_recordings(
        parse(EegSettings, eeg, folder=folder.root),
        parse(EventSettings, events, folder=folder.root),
        PreprocessSettings(),
    )


def _survey(folder: Folder, eeg: Keys, events: Keys, source: Source) -> xr.Dataset:
    (recording,) = _find(folder, eeg, events).values()
    return survey(
        recording,
        parse(EegSettings, eeg, folder=folder.root),
        parse(EventSettings, events, folder=folder.root),
        parse(PreprocessSettings, {"epoch": EPOCH} if isinstance(source, Continuous) else {}),
    )


def _attempts(folder: Folder, found: Found) -> Iterator[tuple[Keys, Keys]]:
    """The `columns` and [events] that might give words, likeliest first."""
    run = next(iter(found.recordings.values())).runs[0]
    own = read_table(run.table.path) if run.table else pd.DataFrame(dict(found.source.columns))
    columns = _aliases(own)
    if columns is not None:
        yield columns, {}
    for name, table in folder.tables.items():
        columns = _aliases(table)
        if columns is not None:
            yield from ((columns, {key: name}) for key in _uses(name, table, found))
    codes = {text for text in map(label, found.source.codes) if "/" in text}
    for prefix, count in Counter(code.rpartition("/")[0] for code in codes).most_common(1):
        if count >= _FEWEST_WORDS and prefix != "Response":
            yield {}, {"prefix": f"{prefix}/"}
    yield {}, {}


def _uses(name: str, table: pd.DataFrame, found: Found) -> Iterator[str]:
    """The keys of [events] under which a table makes sense."""
    has = set(map(fold, table))
    lone = len(found.recordings) == 1
    # One subject's timing or order, taken for everyone's, would give wrong results in silence.
    personal = "{subject}" in name or "subject" in has
    if (personal or lone) and (
        "onset" in has or (personal and not isinstance(found.source, Continuous))
    ):
        yield "table"
    if "code" in has and "onset" not in has:
        yield "codes"


def _aliases(table: pd.DataFrame) -> Keys | None:
    """The table's names for word and prime where they differ, or None if it has no words."""
    texts = [name for name in table if table[name].map(lambda v: isinstance(v, str)).any()]
    chosen = {
        ours: next((texts[at] for at in match(usual, texts) if at >= 0), None)
        for ours, usual in USUAL_NAMES.items()
    }
    if not chosen["word"]:
        others = table[[name for name in texts if name != chosen["prime"]]].astype(str)
        counts = {name: sum(map(str.isalpha, others[name].dropna().unique())) for name in others}
        if max(counts.values(), default=0) < _FEWEST_WORDS:
            return None
        chosen["word"] = max(counts, key=counts.__getitem__)
    return {ours: theirs for ours, theirs in chosen.items() if theirs and fold(theirs) != ours}
