"""Freeing the space that a run folder's study does not use."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from clusterrsa.engine import cleaning, lock
from clusterrsa.engine.fingerprint import Inputs
from clusterrsa.engine.records import SHELF, STATE, Receipt, is_there, read_promise
from clusterrsa.errors import InputError, byte_size
from clusterrsa.settings import as_path
from clusterrsa.study.belonging import read_roster, write_roster
from clusterrsa.study.roster import Roster


@dataclass(frozen=True)
class Unused:
    """Something that the study does not use. `size` is in bytes."""

    description: str
    size: int
    only_copy: bool
    deleted: bool


@dataclass(frozen=True)
class Cleaned:
    """What `clean` found, and what it deleted. Print it to read it."""

    unused: list[Unused]

    def __str__(self) -> str:
        groups = {
            "Deleted": [item for item in self.unused if item.deleted],
            "Unused, and deleted with --yes": [
                item for item in self.unused if not (item.deleted or item.only_copy)
            ],
            "Kept, as their recordings are gone or have changed; deleted with --yes --trials": [
                item for item in self.unused if item.only_copy and not item.deleted
            ],
        }
        lines = []
        for title, items in groups.items():
            if items:
                lines.append(f"{title} ({byte_size(sum(item.size for item in items))}):")
                lines += [f"{byte_size(item.size):>10}  {item.description}" for item in items]
        return "\n".join(lines) or "The study uses all that is stored."


def clean(out: str | Path, *, yes: bool = False, trials: bool = False) -> Cleaned:
    """List what a run folder holds that its study does not use, and delete it if asked.

    Files that clusterrsa did not write always stay.

    Parameters
    ----------
    out
        The run's folder.
    yes
        Delete, and do not only list.
    trials
        With `yes`, also delete unused trials that cannot be made again, because their recordings
        are gone or have changed.

    Returns
    -------
    Cleaned
        Each unused thing, with its size and whether it was deleted.

    Examples
    --------
    >>> import clusterrsa
    >>> print(clusterrsa.clean("out", yes=True))
    The study uses all that is stored.
    """
    out = as_path(out, "out").absolute()
    read_promise(out)  # Refuses what is no run folder.
    if not yes:
        return _clean(out, yes=False, trials=False)
    with lock.locked(out):
        return _clean(out, yes=True, trials=trials)


def _clean(out: Path, *, yes: bool, trials: bool) -> Cleaned:
    roster, unused = read_roster(out), []
    inputs, folder = _study_inputs(out, roster)
    for receipt in cleaning.unused_outputs(out):
        size = _size(cleaning.output_files(out, receipt))
        only_copy = receipt.subject is not None and not _can_remake(receipt, roster, inputs, folder)
        deleted = yes and (trials or not only_copy)
        if deleted:
            cleaning.delete_output(out, receipt)
        unused.append(Unused(_describe(receipt), size, only_copy, deleted))
    if yes:
        _forget_deleted(out, roster)
    # Stored trials cannot stand in for a recording without its events.
    surveys = {ingest.keys["survey"] for own in roster.subjects.values() for ingest in own}
    if blocks := cleaning.unused_blocks(out, surveys):
        unused.append(
            Unused(f"intermediate results in {len(blocks)} files", _size(blocks), False, yes)
        )
        for file in blocks if yes else ():
            file.unlink()
    return Cleaned(unused)


def _study_inputs(out: Path, roster: Roster) -> tuple[Inputs, Path]:
    """The study's folder, beside the run folder if they were moved together."""
    study = Path(roster.study)
    if roster.study and is_there(roster.study_from(out)):
        study = roster.study_from(out)
    folder = study if study.is_dir() else study.parent
    return Inputs(out / STATE / "inputs.json", folder), folder


def _can_remake(receipt: Receipt, roster: Roster, inputs: Inputs, folder: Path) -> bool:
    """Whether all the files that these trials came from are at hand, unchanged."""
    for ingest in roster.subjects.get(receipt.subject or "", []):
        if ingest.keys.get("trials") == receipt.key:
            try:
                return all(inputs.digest(folder / name) == d for name, d in ingest.digests.items())
            except InputError:
                return False
    return False


def _forget_deleted(out: Path, roster: Roster) -> None:
    """Take the ingests whose trials are deleted off the roster."""
    stored = {receipt.key for receipt in Receipt.every(out)} | {*read_promise(out)[0].values()}
    for subject, ingests in list(roster.subjects.items()):
        kept = [own for own in ingests if "trials" not in own.keys or own.keys["trials"] in stored]
        if kept:
            roster.subjects[subject] = kept
        else:
            del roster.subjects[subject]
    if roster.study:
        write_roster(out, roster)


def _describe(receipt: Receipt) -> str:
    if not receipt.path.startswith(SHELF):
        return receipt.path
    if receipt.subject is None:
        return f"an earlier result, in {receipt.path}"
    return f"earlier trials of subject {receipt.subject!r}, in {receipt.path}"


def _size(files: list[Path]) -> int:
    return sum(file.stat().st_size for file in files)
