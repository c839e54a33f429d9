"""When each audio file began in each subject's recording."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from clusterrsa.eeg.alignments.files import named_files
from clusterrsa.eeg.discovery import Recording, matches, natural_order
from clusterrsa.eeg.formats import open_recording
from clusterrsa.eeg.labels import has_code, label
from clusterrsa.eeg.markers import read_markers
from clusterrsa.eeg.source import Continuous
from clusterrsa.errors import InputError, Problems, listing
from clusterrsa.tables import read_table, require_values

_PLACES = ("subject", "run")


class Triggers(NamedTuple):
    """One subject's triggers in time order: `run`, `onset` and, where it is given, `file`."""

    sources: list[Path]
    table: pd.DataFrame

    @property
    def origin(self) -> str:
        return ", ".join(map(str, self.sources))


def from_tables(pattern: Path, names: Sequence[str], problems: Problems) -> dict[str, Triggers]:
    """Each subject's triggers. The subject is "" where one table serves them all."""
    found = matches(pattern)
    if not found:
        raise InputError(f"No table of triggers matches {pattern}. Check the path.")
    tables = []
    for subject, run, path in found:
        labels = {"subject": subject, "run": run}
        with problems.at():
            in_name = {key: label for key, label in labels.items() if f"{{{key}}}" in str(pattern)}
            tables.append(_read(path, in_name, names))
    return {
        str(subject): Triggers(list(table.source.unique()), _in_time_order(table))
        for subject, table in (pd.concat(tables).groupby("subject", sort=False) if tables else ())
    }


def _read(path: Path, labels: dict[str, str], names: Sequence[str]) -> pd.DataFrame:
    table = read_table(path, required=["onset"], numeric=["onset"], text=["file", *_PLACES])
    table = table.assign(**labels)
    require_values(table, table.filter(["onset", "file", *_PLACES]), path)
    if "file" in table:
        table["file"] = named_files(table["file"], names, path)
    return table.assign(source=path, **{key: table.get(key, "") for key in _PLACES})


def from_markers(recording: Recording, markers: Sequence[str], mask: int | None) -> Triggers:
    """The markers of all of one subject's runs that stand for the start of an audio file."""
    rows, seen = [], Counter[str]()
    for run in recording.runs:
        source = open_recording(run.file)
        if not isinstance(source, Continuous):
            raise InputError(f"{run.file} is cut into epochs already. Name the continuous file.")
        found = read_markers(source, markers, mask).usable()
        seen.update(found["code"])
        wanted = has_code(found["code"], [*markers, *_by_wildcard(seen, markers)])
        rows += [(run.label, onset) for onset in found["onset"][wanted]]
    table = _in_time_order(pd.DataFrame(rows, columns=["run", "onset"]))
    triggers = Triggers([run.file for run in recording.runs], table)
    if not rows:
        counts = [f"{code!r} ({count} times)" for code, count in seen.most_common(20)]
        raise InputError(
            triggers.origin
            + (f" has no marker {listing(markers)}. " if markers else ": ")
            + "Name the marker that starts each audio file with --marker. "
            + (f"It has {', '.join(counts)}." if counts else "It has none, so use --triggers.")
        )
    return triggers


def with_files(triggers: Triggers, names: Sequence[str]) -> pd.DataFrame:
    """The triggers, each with its audio file: the one it names, or else the next in order."""
    table = triggers.table
    if "file" in table and table["file"].notna().all():
        return table
    if len(table) != len(names):
        raise InputError(
            f"{triggers.origin} has {len(table)} triggers for {len(names)} audio files, so they "
            "cannot be paired. Give --triggers a table that names each trigger's audio in a "
            "column 'file'."
        )
    return table.assign(file=names)


def _by_wildcard(codes: Iterable[str], markers: Sequence[str]) -> list[str]:
    patterns = [marker.lower() for marker in markers if "*" in marker]
    return [
        code
        for code in codes
        if any(fnmatchcase(text.lower(), p) for text in (code, label(code)) for p in patterns)
    ]


def _in_time_order(table: pd.DataFrame) -> pd.DataFrame:
    runs = {run: position for position, run in enumerate(natural_order(table.run.unique()))}
    table = table.assign(order=table.run.map(runs)).sort_values(["order", "onset"])
    return table.filter(["run", "onset", "file"]).reset_index(drop=True)
