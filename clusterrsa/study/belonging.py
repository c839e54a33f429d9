"""Ties a study to its run folder: reads the folder's roster, and keeps it up to date."""

from __future__ import annotations

import logging
from dataclasses import asdict, replace
from pathlib import Path

from clusterrsa.engine.fingerprint import Inputs
from clusterrsa.engine.folder import FolderRunner
from clusterrsa.engine.records import STATE, file_digest, read_json, write_json
from clusterrsa.engine.zarrstore import read_output
from clusterrsa.errors import listing
from clusterrsa.study.attendance import Attendance, take_attendance, trials_place
from clusterrsa.study.file import Study
from clusterrsa.study.pipeline import Pipeline, Settled
from clusterrsa.study.roster import Roster, file_pattern, named_subjects
from clusterrsa.study.upgrade import commits_of_format_1, roster_of_format_1

log = logging.getLogger("clusterrsa")
_ROSTER = f"{STATE}/roster.json"


def read_roster(out: Path) -> Roster:
    if record := read_json(out / _ROSTER):
        return Roster.from_json(record)
    remembered = read_json(out / STATE / "remembered.json")
    return roster_of_format_1(out, remembered) if remembered.get("recordings") else Roster()


def write_roster(out: Path, roster: Roster) -> None:
    write_json(out / _ROSTER, asdict(roster))


def check_attendance(study: Study, out: Path) -> Attendance:
    """What a run into the folder would find. Nothing is written."""
    inputs = Inputs(out / STATE / "inputs.json", study.folder)
    return take_attendance(study, out, read_roster(out), inputs.digest)


class Belonging:
    """One run's subjects. As it is made, it refuses another study, or one that has lost some."""

    def __init__(self, study: Study, out: Path, runner: FolderRunner) -> None:
        self._study, self._out, self._runner = study, out, runner
        self._roster = read_roster(out)
        self._attendance = take_attendance(study, out, self._roster, runner.inputs.digest)
        self.recordings = self._attendance.recordings
        if self._roster.subjects and not (out / _ROSTER).exists():
            write_roster(out, self._roster)  # The run changes the records that it was made from.
            runner.remember("recordings", None)
        for subject, ingest in self._attendance.stored.items():
            gone = {study.folder / name: ingest.digests[name] for name in ingest.gone(study.folder)}
            runner.stand_in(subject, ingest.keys, gone)
        self._warn()

    def settled(self) -> Settled:
        """The labels in the trials that stand in."""
        words: set[str] = set()
        channels: dict[str, None] = {}
        for subject, ingest in self._attendance.stored.items():
            if place := trials_place(self._out, subject, ingest):
                trials = read_output(self._out, place)
                channels |= dict.fromkeys(trials["channel"].values)
                for name in {"word", "prime"} & set(trials.variables):
                    words.update(trials[name].values)
        return Settled(frozenset(words - {""}), tuple(channels))

    def hub_commits(self) -> dict[str, str]:
        """The commit of each hub model that the folder first used."""
        recalled = self._runner.recall("hub commits")
        return commits_of_format_1(self._out) if recalled is None else dict(recalled)

    def record(self, pipeline: Pipeline) -> None:
        """Remember the study, and what each subject's trials are about to be made from."""
        study, roster = self._study, self._roster
        for subject, ingest in self._attendance.present.items():
            keys = {
                stage.name: self._runner.key(stage, subject)
                for stage in (pipeline.surveys, pipeline.trials)
                if subject in (stage.subjects or ())
            }
            roster.add(subject, replace(ingest, keys=keys))
        roster.study, roster.out = str(study.file), str(self._out)
        roster.text = file_digest(study.file)
        roster.pattern = file_pattern(study)
        roster.named = sorted({*roster.named, *named_subjects(study)})
        roster.renamed = sorted(self._attendance.renamed)
        write_roster(self._out, roster)

    def _warn(self) -> None:
        if stored := self._attendance.stored:
            log.warning(
                "Files of subjects %s are not at hand, so their stored trials stand in.",
                listing(stored),
            )
        known = self._roster.subjects
        changed = [
            subject
            for subject, ingest in self._attendance.present.items()
            if subject in known and ingest.signal != known[subject][0].signal
        ]
        if changed:
            log.warning(
                "The recordings of subjects %s have changed. Their earlier trials are kept.",
                listing(changed),
            )
