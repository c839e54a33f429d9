"""Which subjects a run has: those whose recordings are at hand, and those whose trials stand in.

A subject whom the folder knows stays in the study, or the run stops and names them. Only
`exclude` and `subjects` under [eeg] drop one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from clusterrsa import eeg
from clusterrsa.eeg.discovery import natural_order
from clusterrsa.engine.records import BLOCKS, Receipt, is_there, is_whole, shelved
from clusterrsa.errors import InputError, Problems, listing
from clusterrsa.study.file import Study
from clusterrsa.study.identity import refuse_another_study
from clusterrsa.study.roster import (
    Ingest,
    Roster,
    changed_settings,
    file_pattern,
    ingest_settings,
    recording_files,
)
from clusterrsa.text import file_name

_TABLE_SETTINGS = ("events.", "preprocess.bad_trials")


@dataclass
class Attendance:
    """The subjects of one run.

    Attributes
    ----------
    recordings
        Everyone's files, whether they are at hand or not.
    present
        The ingests to be, still without keys, of those whose files are at hand.
    stored
        The ingests that stand in for the others.
    renamed
        Known subjects whose recordings are at hand under another name.
    """

    recordings: dict[str, eeg.Recording]
    present: dict[str, Ingest]
    stored: dict[str, Ingest] = field(default_factory=dict)
    renamed: set[str] = field(default_factory=set)


def take_attendance(
    study: Study, out: Path, roster: Roster, digest: Callable[[Path], str]
) -> Attendance:
    """Find the study's subjects, and compare them with those whom the folder knows."""
    known = {*roster.subjects, *(receipt.subject or "" for receipt in Receipt.every(out))} - {""}
    recordings = _at_hand(study, roster, known)
    present = _ingests(study, recordings, digest)
    refuse_another_study(study, out, roster, present)
    attendance = Attendance(recordings, present, renamed=_renamed(roster, present))
    wanted = set(study.eeg.subjects or known - attendance.renamed) - set(study.eeg.exclude)
    lacking = [
        subject
        for subject in natural_order(wanted)
        if subject not in present
        or _has_lost_files(study, subject, roster, present[subject])
        or _lacks_a_run(subject, roster, present)
    ]
    refused = defaultdict(list)
    for subject in lacking:
        try:
            ingest = _stand_in(study, out, subject, roster, present, digest)
        except InputError as reason:
            refused[str(reason)].append(subject)
        else:
            attendance.stored[subject] = ingest
    if refused:
        raise InputError(_explain(study, out, roster, refused))
    for subject, ingest in attendance.stored.items():
        recordings[subject] = ingest.as_recording(study.folder)
        present.pop(subject, None)
    if not recordings:
        raise InputError(f"no subject is left. Check eeg.exclude, and eeg.files: {study.eeg.files}")
    attendance.recordings = {subject: recordings[subject] for subject in natural_order(recordings)}
    return attendance


def trials_place(out: Path, subject: str, ingest: Ingest) -> str | None:
    """Where an ingest's trials lie, if they are whole."""
    key, place = ingest.keys.get("trials"), f"trials/{file_name(subject)}.zarr"
    if key is None:
        return None
    if is_whole(out, place, key):
        return place
    receipt = shelved(out, key)
    return receipt.path if receipt else None


def _at_hand(study: Study, roster: Roster, known: set[str]) -> dict[str, eeg.Recording]:
    """The recordings of the subjects who have all that a recording needs."""
    incomplete = {
        subject
        for subject in known
        if subject not in roster.subjects or roster.subjects[subject][0].gone(study.folder)
    }
    # The study file may go on naming those whom it leaves out, after their files have gone.
    named = {*known, *roster.named}
    unwanted = named.intersection(study.eeg.exclude)
    if study.eeg.subjects:
        unwanted |= named.difference(study.eeg.subjects)
    return eeg.find_recordings(study.eeg, study.events, study.preprocess, incomplete | unwanted)


def _ingests(
    study: Study, recordings: dict[str, eeg.Recording], digest: Callable[[Path], str]
) -> dict[str, Ingest]:
    ingests, problems, tables = {}, Problems(), study.settings()
    for subject, recording in recordings.items():
        with problems.of(subject):
            digests = {study.plain(file): digest(file) for file in recording_files(recording)}
            settings = ingest_settings(tables, subject)
            ingests[subject] = Ingest(settings, study.plain(recording), digests, {})
    problems.raise_any()
    return ingests


def _renamed(roster: Roster, present: dict[str, Ingest]) -> set[str]:
    signals = {ingest.signal for ingest in present.values()}
    found = {subject for subject, own in roster.subjects.items() if own[0].signal in signals}
    return (found | set(roster.renamed)) - set(present)


def _has_lost_files(study: Study, subject: str, roster: Roster, now: Ingest) -> bool:
    """Whether a subject who is at hand lacks a run, or a file such as a BIDS table of events."""
    if subject not in roster.subjects:
        return False
    last = roster.subjects[subject][0]
    lost = {name for name in last.gone(study.folder) if last.digests[name] not in now.contents}
    runs = [run["file"] for run in last.recording["runs"]]
    if lost.intersection(runs):
        return len(now.recording["runs"]) < len(runs)
    if not lost or now.digests.keys() - last.digests.keys():
        return False
    # A table that the study file has stopped naming is not missed.
    changed = changed_settings(last, now.settings, study)
    return not any(name.startswith(_TABLE_SETTINGS) for name in changed)


def _lacks_a_run(subject: str, roster: Roster, present: dict[str, Ingest]) -> bool:
    """Whether a run that other subjects still have is missing, as from an incomplete copy."""
    if subject not in roster.subjects:
        return False
    last, now = roster.subjects[subject][0], present[subject]
    if not now.signal < last.signal:
        return False
    lost = _run_labels(last) - _run_labels(now)
    return any(lost & _run_labels(other) for other in present.values())


def _run_labels(ingest: Ingest) -> set[str]:
    return {run["label"] for run in ingest.recording["runs"]}


def _stand_in(
    study: Study,
    out: Path,
    subject: str,
    roster: Roster,
    present: dict[str, Ingest],
    digest: Callable[[Path], str],
) -> Ingest:
    """The stored ingest that is what the study file asks for. An `InputError` says why none is."""
    if subject not in roster.subjects:
        raise InputError("the folder has no record of how they were made")
    last = roster.subjects[subject][0]
    if not last.gone(study.folder):
        raise InputError("the files are still there, and eeg.files has stopped matching them")
    if subject in present and present[subject].contents - last.contents:
        raise InputError("others of their files are new or have changed")
    _require_same_data(study, roster, present)
    settings = ingest_settings(study.settings(), subject)
    candidates = [ingest for ingest in roster.subjects[subject] if ingest.signal == last.signal]
    reasons = [_obstacle(study, out, ingest, settings, digest) for ingest in candidates]
    usable = [ingest for ingest, reason in zip(candidates, reasons, strict=True) if not reason]
    if not usable:
        raise InputError(reasons[0])
    # A subject whom an analysis excludes has events alone.
    return max(usable, key=lambda ingest: trials_place(out, subject, ingest) is not None)


def _require_same_data(study: Study, roster: Roster, present: dict[str, Ingest]) -> None:
    """Stored trials must not be mixed with another experiment that has taken their place."""
    same, different = roster.compare(present)
    if different and not same:
        raise InputError("all the other subjects' recordings have been replaced")
    if file_pattern(study) != roster.pattern and not same:
        raise InputError(f"eeg.files was {roster.pattern[0]!r} for them")


def _obstacle(
    study: Study, out: Path, ingest: Ingest, settings: dict, digest: Callable[[Path], str]
) -> str:
    if changed := changed_settings(ingest, settings, study):
        return f"they were made with other values of {', '.join(changed)}"
    for name, recorded in ingest.digests.items():
        if is_there(study.folder / name) and digest(study.folder / name) != recorded:
            return f"{name} has changed since they were made"
    if not any((out / BLOCKS).glob(f"{ingest.keys.get('survey')}-*.block")):
        return "the folder has lost the record of their events"
    return ""


def _explain(study: Study, out: Path, roster: Roster, refused: dict[str, list[str]]) -> str:
    lines = []
    for reason, subjects in refused.items():
        ingests = roster.subjects.get(subjects[0], [])
        gone = ingests[0].gone(study.folder) if ingests else []
        example = f" ({study.folder / gone[0]} is gone)" if gone else ""
        lines.append(
            f"For subjects {listing(subjects, 100)}, no recording matches {study.eeg.files} in "
            f"full{example}, and the trials in {out} cannot stand in: {reason}."
        )
    remedy = (
        "Put the recordings back, restore the settings, or list these subjects in `exclude` "
        "under [eeg]. For another study, choose another folder."
    )
    return "\n".join([*lines, remedy])
