"""The files of a folder, by what they may be."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from clusterrsa.eeg.formats import FOLDERS
from clusterrsa.errors import InputError
from clusterrsa.starter.patterns import find_patterns
from clusterrsa.tables import read_table

MAX_FILES = 100_000
_MOST_TABLES = 50
_NOT_DATA = ("node_modules", "site-packages", "__pycache__", "__MACOSX")


@dataclass(frozen=True)
class Folder:
    """`files` are relative to `root`, and `tables` holds the first table of each pattern."""

    root: Path
    files: list[str]
    tables: dict[str, pd.DataFrame]

    def ending_in(self, *suffixes: str) -> list[str]:
        return [name for name in self.files if name.lower().endswith(suffixes)]


def look_at(root: Path) -> Folder:
    """List a folder, leaving out hidden files and stored results."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Name the one that holds your recordings.")
    folder = Folder(root, _files(root), {})
    for pattern in find_patterns(folder.ending_in(".csv", ".tsv", ".xlsx"))[:_MOST_TABLES]:
        with suppress(InputError):
            folder.tables[pattern.text] = read_table(root / pattern.files[0])
    return folder


def _files(root: Path) -> list[str]:
    files: list[str] = []
    seen = set()
    # Data on a cluster is often a link to another disk.
    for place, folders, names in os.walk(root, followlinks=True):
        real = Path(place).resolve()
        if real in seen or "results.zarr" in folders:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _NOT_DATA)
        # Some systems save a recording as a folder.
        names += [name for name in folders if name.lower().endswith(FOLDERS)]
        folders[:] = [name for name in folders if name not in names]
        files += [Path(place, n).relative_to(root).as_posix() for n in names if n[0] not in ".~"]
        if len(files) > MAX_FILES:
            raise InputError(f"{root} holds over {MAX_FILES:,} files. Name the study's own folder.")
    return sorted(files)
