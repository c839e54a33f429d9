"""Sees what other nodes have written. NFS remembers for up to a minute that a file was absent."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

PATIENCE = 65.0


def refresh(folder: Path) -> None:
    """Opening a folder makes NFS ask the server, and forget what it knew if that has changed."""
    with suppress(OSError), os.scandir(folder):
        pass


def await_files(out: Path, files: Collection[Path]) -> None:
    """Wait until files that were written under `out` are seen here. Lost ones end the wait late."""
    deadline = time.monotonic() + PATIENCE
    while files and time.monotonic() < deadline:
        folders = {folder for file in files for folder in file.parents}
        for folder in sorted(folders - set(out.parents)):
            refresh(folder)
        files = [file for file in files if not file.exists()]
        if files:
            time.sleep(0.5)
