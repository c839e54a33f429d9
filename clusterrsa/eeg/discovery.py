"""Finding each subject's files, without opening any recording."""

import glob
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from clusterrsa.eeg.formats import bids, companions, is_plain_folder, is_recording
from clusterrsa.eeg.lists import Table, check_subjects
from clusterrsa.eeg.settings import EegSettings, EventSettings, PreprocessSettings
from clusterrsa.errors import InputError, Problems, suggestion
from clusterrsa.settings import Settings

_FIELD = re.compile(r"(\{subject\}|\{run\}|\*)")


class NoRecordings(InputError):
    """The study's pattern matches no file at all."""


class Run(Settings):
    """One file of signal, with the files that belong to it."""

    label: str
    file: Path
    companions: tuple[Path, ...] = ()
    table: Table | None = None
    codes: Table | None = None
    in_bids: bool = False


class Recording(Settings):
    """All that one subject's trials depend on, beside the settings that subjects share."""

    subject: str
    runs: tuple[Run, ...]
    bad_channels: tuple[str, ...] = ()
    bad_trials: Table | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    scale: float | None = None
    prefix: str = ""
    triggers: tuple[str, ...] = ()
    trigger_channel: str | None = None


def find_recordings(
    eeg: EegSettings,
    events: EventSettings,
    preprocess: PreprocessSettings,
    optional: Collection[str] = (),
) -> dict[str, Recording]:
    """Each subject's files, with subjects and runs in natural order.

    The `optional` subjects are left out if any of their files is missing.

    Examples
    --------
    >>> eeg = EegSettings(files="story/eeg/sub-{subject}.vhdr")
    >>> list(find_recordings(eeg, EventSettings(), PreprocessSettings()))
    ['01', '02']
    """
    try:
        files = _signal_files(eeg)
    except NoRecordings:
        if not optional:
            raise
        files = {}
    named = {"eeg.subjects": eeg.subjects, "eeg.exclude": eeg.exclude}
    for key, subjects in {**named, "preprocess.bad_channels": preprocess.bad_channels}.items():
        for subject in subjects:
            if subject not in files and subject not in optional:
                raise InputError(
                    f"{key}: there is no subject {subject!r}. {suggestion(subject, files)}"
                )
    recordings, problems = {}, Problems()
    for subject in natural_order(set(eeg.subjects or files) - set(eeg.exclude)):
        if subject not in files:
            continue
        with suppress(InputError) if subject in optional else problems.of(subject):
            runs = files[subject]
            recordings[subject] = Recording(
                subject=subject,
                runs=tuple(_run(subject, run, runs[run], events) for run in natural_order(runs)),
                bad_channels=preprocess.bad_channels.get(subject, ()),
                bad_trials=_table(preprocess.bad_trials, "preprocess.bad_trials", subject),
                columns=eeg.columns,
                scale=eeg.scale,
                prefix=events.prefix,
                triggers=events.triggers,
                trigger_channel=events.channel,
            )
    problems.raise_any()
    if not recordings and optional:
        return recordings
    if not recordings:
        raise InputError("eeg.exclude leaves no subject. Remove some of them.")
    listed = next(iter(recordings.values())).bad_trials
    if listed and not listed.own_subject:
        check_subjects(listed, [*files, *optional])
    return recordings


def natural_order(labels: Iterable[str]) -> list[str]:
    """Labels sorted so that 2 comes before 10."""
    return sorted(labels, key=lambda s: (re.sub(r"\d+", lambda n: n[0].zfill(20), s), s))


def _signal_files(eeg: EegSettings) -> dict[str, dict[str, Path]]:
    if is_plain_folder(eeg.files):
        found = bids.find(eeg.files, eeg.task, eeg.session, eeg.sensors)
    elif (eeg.task or eeg.session) and matches(eeg.files):
        raise InputError("eeg.task and eeg.session apply only where eeg.files is a BIDS root.")
    else:
        found = matches(eeg.files)
    if not found:
        raise NoRecordings(
            f"eeg.files: no recording matches {eeg.files}. Give a file name with {{subject}} in "
            "it, or the root of a BIDS set, relative to the study file."
        )
    # A loose pattern also matches the later parts of a split file, and a header's data file.
    parts = {part for *_, path in found if is_recording(path) for part in companions(path)}
    files: dict[str, dict[str, Path]] = {}
    for subject, run, path in found:
        if path in parts:
            continue
        other = files.setdefault(subject, {}).setdefault(run, path)
        if other != path:
            raise InputError(
                f"eeg.files matches both {other} and {path} for subject {subject!r}. "
                "Put {subject} or {run} where their names differ, or narrow the pattern."
            )
    return files


def matches(pattern: Path) -> list[tuple[str, str, Path]]:
    """The subject, run label and path of each file that fits a pattern."""
    wildcards, expression = "", ""
    for part in _FIELD.split(pattern.as_posix()):
        name = part.strip("{}")
        if not _FIELD.fullmatch(part):
            wildcards, expression = wildcards + glob.escape(part), expression + re.escape(part)
            continue
        wildcards += "*"
        if part == "*":
            expression += "[^/]*"
        else:
            expression += f"(?P={name})" if f"<{name}>" in expression else f"(?P<{name}>[^/]+?)"
    found = []
    # Unlike Path.glob, this skips hidden files, such as the "._" twins that macOS leaves.
    for path in map(Path, sorted(glob.glob(wildcards))):  # noqa: PTH207
        matched = re.fullmatch(expression, path.as_posix())
        if matched and not is_plain_folder(path):
            fields = matched.groupdict()
            subject = fields.get("subject") or _lone_subject(path)
            found.append((subject, fields.get("run", ""), path))
    if "{subject}" not in str(pattern):
        return [(found[0][0], run, path) for _, run, path in found]
    return found


def _lone_subject(path: Path) -> str:
    return re.sub(r"([-_](epo|ave|raw|eeg))?\.\w+(\.gz)?$", "", path.name) or path.name


def _run(subject: str, label: str, file: Path, events: EventSettings) -> Run:
    table = _table(events.table, "events.table", subject, label)
    codes = _table(events.codes, "events.codes", subject, label)
    in_bids = bids.is_member(file)
    others = [*companions(file), *(bids.sidecars(file) if in_bids else ())]
    for path in (file, *others):
        if not path.exists():
            raise InputError(f"{file} needs {path}, which is missing. Put it there.")
    if not events.triggers:
        sidecar = bids.events_table(file) if in_bids else None
        if table:
            table = table.model_copy(update={"timed": True})
        elif sidecar:
            table = Table(path=sidecar, timed=True)
    return Run(
        label=label, file=file, companions=tuple(others), table=table, codes=codes, in_bids=in_bids
    )


def _table(pattern: Path | None, key: str, subject: str, run: str = "") -> Table | None:
    if pattern is None:
        return None
    if "{run}" in str(pattern) and not run:
        raise InputError(f"{key} holds {{run}}, which stands for nothing there; remove it.")
    path = Path(str(pattern).replace("{subject}", subject).replace("{run}", run))
    if not path.is_file():
        raise InputError(f"{key}: there is no file {path}. Add it, or correct the name.")
    return Table(
        path=path, own_subject="{subject}" in str(pattern), own_run="{run}" in str(pattern)
    )
