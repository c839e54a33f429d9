"""What a run folder remembers of its study: its subjects, and what their trials were made from."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clusterrsa import eeg
from clusterrsa.engine.records import is_there
from clusterrsa.settings import Settings, paths_in
from clusterrsa.study.file import Study

# These say which files and subjects there are, not how a subject's trials are made.
_CHOOSING = ("files", "subjects", "exclude", "task", "session")
_SIDECARS = (".json", ".tsv", ".vmrk")  # People edit these, and the recording stays the same.


@dataclass
class Ingest:
    """One making of a subject's trials. Paths start at the study's folder, unless absolute.

    Attributes
    ----------
    settings
        As `ingest_settings` gives them.
    recording
        The subject's `Recording`, as JSON.
    digests
        The digest of each of the recording's files.
    keys
        The fingerprints of the subject's parts, by the name of their stage.
    """

    settings: dict[str, Any]
    recording: dict[str, Any]
    digests: dict[str, str]
    keys: dict[str, str]

    @property
    def contents(self) -> set[str]:
        return set(self.digests.values())

    @property
    def signal(self) -> frozenset[tuple[str, ...]]:
        """For each run, the digests that tell its signal from any other, whatever its name."""
        runs = [[run["file"], *run["companions"]] for run in self.recording["runs"]]
        return frozenset(
            tuple(self.digests[name] for name in files if not name.lower().endswith(_SIDECARS))
            for files in runs
        )

    def gone(self, folder: Path) -> list[str]:
        """The files that are not where they were."""
        return [name for name in self.digests if not is_there(folder / name)]

    def as_recording(self, folder: Path) -> eeg.Recording:
        return _beside(eeg.Recording.model_validate(self.recording), folder)


@dataclass
class Roster:
    """A folder's study. An empty one belongs to a new folder.

    Attributes
    ----------
    study, out
        Where the study file and the run folder lay at the last run.
    text
        The digest of the study file.
    pattern
        The settings that say which files are the recordings.
    named
        Subjects whom the study file has named, such as those under `exclude`.
    renamed
        Subjects whose recordings are in the study under another name.
    subjects
        Each subject's ingests, the latest first.
    """

    study: str = ""
    out: str = ""
    text: str = ""
    pattern: list[str | None] = field(default_factory=list)
    named: list[str] = field(default_factory=list)
    renamed: list[str] = field(default_factory=list)
    subjects: dict[str, list[Ingest]] = field(default_factory=dict)

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> Roster:
        subjects = {
            subject: [Ingest(**ingest) for ingest in ingests]
            for subject, ingests in record["subjects"].items()
        }
        return cls(**{**record, "subjects": subjects})

    def add(self, subject: str, ingest: Ingest) -> None:
        earlier = [other for other in self.subjects.get(subject, []) if other.keys != ingest.keys]
        self.subjects[subject] = [ingest, *earlier]

    def compare(self, present: Mapping[str, Ingest]) -> tuple[int, int]:
        """How many subjects have a known recording, and how many known subjects have another."""
        known = {run for own in self.subjects.values() for ingest in own for run in ingest.signal}
        same = {subject for subject, ingest in present.items() if ingest.signal & known}
        different = (present.keys() - same) & self.subjects.keys()
        return len(same), len(different)

    def study_from(self, out: Path) -> Path:
        """Where the study file would be if it had been moved together with the run folder."""
        try:
            return Path(os.path.normpath(out / os.path.relpath(self.study, self.out)))
        except ValueError:  # They were on different drives.
            return Path(self.study)


def file_pattern(study: Study) -> list[str | None]:
    return study.plain([study.eeg.files, study.eeg.task, study.eeg.session])


def named_subjects(study: Study) -> set[str]:
    return {*study.eeg.subjects, *study.eeg.exclude, *study.preprocess.bad_channels}


def ingest_settings(tables: Mapping[str, Any], subject: str) -> dict[str, Any]:
    """What one subject's trials depend on, by keys such as "preprocess.epoch".

    `tables` are the study's, as `Study.settings` gives them.
    """
    settings = {
        f"{table}.{key}": value
        for table in ("eeg", "events", "preprocess")
        for key, value in tables[table].items()
        if table != "eeg" or key not in _CHOOSING
    }
    settings["preprocess.bad_channels"] = settings["preprocess.bad_channels"].get(subject, [])
    settings["words.case"] = tables["words"]["case"]
    return settings


def changed_settings(ingest: Ingest, settings: Mapping[str, Any], study: Study) -> list[str]:
    """Those of the study's `ingest_settings` that were different for an earlier ingest."""
    changed = []
    for name, value in settings.items():
        table, key = name.split(".")
        earlier = {key: ingest.settings[name]} if name in ingest.settings else {}
        if not _is_unchanged(getattr(study, table), key, value, earlier):
            changed.append(name)
    return changed


def _is_unchanged(table: Settings, key: str, value: Any, earlier: Mapping[str, Any]) -> bool:
    """Compare a setting's JSON value. One that an earlier release lacked must have its default."""
    setting = getattr(table, key)
    if key not in earlier:
        return setting == type(table).model_fields[key].default
    if isinstance(setting, Settings) and isinstance(earlier[key], dict):
        return all(_is_unchanged(setting, inner, value[inner], earlier[key]) for inner in value)
    return value == earlier[key]


def recording_files(recording: eeg.Recording) -> list[Path]:
    return list(dict.fromkeys(paths_in(recording)))


def _beside(value: Any, folder: Path) -> Any:
    """Settings with each path taken from the folder."""
    if isinstance(value, Path):
        return folder / value
    if isinstance(value, tuple):
        return tuple(_beside(inner, folder) for inner in value)
    if isinstance(value, Settings):
        return value.model_copy(update={key: _beside(inner, folder) for key, inner in value})
    return value
