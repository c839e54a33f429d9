"""Finds what a run folder holds beyond its study, and deletes it. Nothing else deletes work."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from clusterrsa.engine.records import (
    BLOCKS,
    STATE,
    Receipt,
    located,
    read_json,
    read_promise,
    write_json,
)

_USED = f"{STATE}/used.json"


def write_used(out: Path, keys: Collection[str]) -> None:
    """Record the keys of all the parts that the study uses."""
    write_json(out / _USED, {"keys": sorted(keys)})


def unused_outputs(out: Path) -> list[Receipt]:
    """The outputs that are not promised: on the shelf, or still in their place."""
    promised, _ = read_promise(out)
    if not promised:
        return []  # The record is lost, so nothing is known to be unused.
    receipts = sorted(Receipt.every(out), key=lambda receipt: receipt.path)
    # An unfinished run may be about to take an output back from the shelf.
    in_place = {receipt.key for receipt in receipts if receipt.path in promised}
    awaited = set(promised.values()) - in_place
    # On Windows and macOS, a name that differs only in its capitals is the same folder.
    live = {_inode(located(out, path)) for path in promised} - {None}
    return [
        receipt
        for receipt in receipts
        if _is_inside(receipt.path)
        and receipt.path not in promised
        and receipt.key not in awaited
        and _inode(located(out, receipt.path)) not in live
    ]


def unused_blocks(out: Path, kept: Collection[str]) -> list[Path]:
    """The block files of no part that the study uses, apart from those of the `kept` keys."""
    used = read_json(out / _USED)
    if "keys" not in used:
        return []
    keys = {*used["keys"], *kept}
    return [file for file in (out / BLOCKS).glob("*.block") if file.name.split("-")[0] not in keys]


def output_files(out: Path, receipt: Receipt) -> list[Path]:
    """The files of an output that are still there, the group's own record first."""
    names = sorted(filter(_is_inside, receipt.files), key=lambda name: name != "zarr.json")
    files = [located(out, f"{receipt.path}/{name}") for name in names]
    return [file for file in files if file.is_file()]


def delete_output(out: Path, receipt: Receipt) -> None:
    """Delete the files that the receipt lists. Any others are someone else's, and stay."""
    files = output_files(out, receipt)
    for file in files:
        file.unlink()
    for folder in [*{file.parent for file in files}, located(out, receipt.path)]:
        with suppress(OSError):
            folder.rmdir()
    Receipt.file(out, receipt.path).unlink()


def unused_bytes(out: Path) -> int:
    """About how much space the study does not use."""
    files = [file for receipt in unused_outputs(out) for file in output_files(out, receipt)]
    return sum(file.stat().st_size for file in [*files, *unused_blocks(out, ())])


def _inode(folder: Path) -> tuple[int, int] | None:
    if not folder.exists():
        return None
    status = folder.stat()
    return status.st_dev, status.st_ino


def _is_inside(name: str) -> bool:
    """A folder may have come from someone else, with any paths in its records."""
    return not Path(name).anchor and ".." not in Path(name).parts
