"""What a run folder is to hold, and the proof that it does. It imports nothing heavy."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from xxhash import xxh3_128, xxh3_128_hexdigest

from clusterrsa.errors import IncompleteError, listing

FORMAT = 2
STATE = ".clusterrsa"  # The engine's own folder, inside the run folder.
BLOCKS = f"{STATE}/blocks"
RECEIPTS = f"{STATE}/receipts"
SHELF = f"{STATE}/earlier"  # Outputs whose place another one has taken.


class DamagedError(IncompleteError):
    """A stored file is missing, or fails its checksum."""

    def __init__(self, file: Path) -> None:
        super().__init__(file)
        self.file = file

    def __str__(self) -> str:
        return f"{self.file} is missing or damaged. Run the study again to repair it."


def read_json(file: Path) -> dict[str, Any]:
    """A record. One that is missing or damaged is empty, so that its work is done again."""
    try:
        record = json.loads(file.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}


def to_json(value: Any) -> bytes:
    return json.dumps(value, default=_plain).encode()


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def write_json(file: Path, record: Any) -> None:
    """Replace a record in one step."""
    draft = file.with_name(f"{uuid4().hex}.draft")
    try:
        draft.write_bytes(to_json(record))
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def located(folder: Path, name: str) -> Path:
    """The path of a name that is stored as UTF-8, whatever this process's locale."""
    return folder / os.fsdecode(name.encode())


def is_there(path: Path) -> bool:
    # Path.exists raises an error inside a folder that may not be read.
    return os.path.exists(path)  # noqa: PTH110


def signature(file: Path) -> list[int]:
    """What changes whenever a file is written, copied or replaced."""
    status = file.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def file_digest(file: Path) -> str:
    digest = xxh3_128()
    with file.open("rb", buffering=0) as source:
        while piece := source.read(2**20):
            digest.update(piece)
    return digest.hexdigest()


@dataclass
class Receipt:
    """The record of one published output.

    Attributes
    ----------
    key
        The fingerprint of the part that made it.
    variables
        In order, and whether each is a coordinate.
    files
        Each file's signature and digest.
    nodes
        Each variable's folder.
    """

    path: str
    key: str
    subject: str | None
    variables: dict[str, bool] = field(default_factory=dict)
    files: dict[str, tuple[list[int], str]] = field(default_factory=dict)
    nodes: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def file(out: Path, path: str) -> Path:
        return out / RECEIPTS / f"{xxh3_128_hexdigest(path.encode())}.json"

    @classmethod
    def of(cls, out: Path, path: str) -> Receipt | None:
        return cls.read(cls.file(out, path))

    @classmethod
    def read(cls, file: Path) -> Receipt | None:
        record = read_json(file)
        if record.keys() == {"path", "key", "subject", "variables", "files"}:
            # Format 1 lists the files in the order of their variables.
            folders = dict.fromkeys(name.split("/")[0] for name in record["files"] if "/" in name)
            record["nodes"] = dict(zip(record["variables"], folders, strict=False))
        return cls(**record) if record.keys() == cls.__dataclass_fields__.keys() else None

    @classmethod
    def every(cls, out: Path) -> Iterator[Receipt]:
        return filter(None, map(cls.read, (out / RECEIPTS).glob("*.json")))

    def write(self, out: Path) -> None:
        write_json(self.file(out, self.path), vars(self))


def is_whole(out: Path, path: str, key: str, *, refresh: bool = False) -> bool:
    """Whether the output at `path` was made by the part `key`, and is as it was written.

    Only files whose signature has changed are read. `refresh` saves the next check that cost.
    """
    receipt = Receipt.of(out, path)
    if receipt is None or receipt.key != key:
        return False
    folder, copied = located(out, path), {}
    try:
        for name, (recorded, digest) in receipt.files.items():
            file = located(folder, name)
            current = signature(file)
            if current != recorded:
                if current[0] != recorded[0] or file_digest(file) != digest:
                    return False
                copied[name] = (current, digest)
    except (FileNotFoundError, NotADirectoryError):
        return False
    if copied and refresh:
        receipt.files |= copied
        receipt.write(out)
    return all(read_json(group / "zarr.json") for group in enclosing_groups(out, path))


def shelved(out: Path, key: str) -> Receipt | None:
    """The receipt of a whole output of the part `key` that lies on the shelf."""
    for folder in (out / SHELF).glob(f"{key}-*"):
        path = f"{SHELF}/{folder.name}"
        if is_whole(out, path, key):
            return Receipt.of(out, path)
    return None


def enclosing_groups(out: Path, path: str) -> list[Path]:
    """The zarr groups above an output, such as `results.zarr` above `results.zarr/main`."""
    return [out / parent for parent in Path(path).parents if ".zarr/" in f"{parent.as_posix()}/"]


def read_promise(out: Path) -> tuple[dict[str, str], bool]:
    """The key of each output that the folder is to hold, and whether the run finished."""
    if not (out / STATE).is_dir():
        raise IncompleteError(f"{out} is not a run folder. Give the folder that followed --out.")
    record = read_json(out / STATE / "run.json")
    if record.get("format", FORMAT) > FORMAT:
        raise IncompleteError(f"{out} was written by a newer clusterrsa. Upgrade to open it.")
    return record.get("promised", {}), record.get("finished", False)


def write_promise(out: Path, promised: dict[str, str], *, finished: bool) -> None:
    record = {"format": FORMAT, "finished": finished, "promised": promised}
    write_json(out / STATE / "run.json", record)


def verified_outputs(out: Path, *, only: str | None = None, partial: bool = False) -> list[str]:
    """The paths of the published outputs, once each is known to be whole.

    Parameters
    ----------
    only
        Looks at this path and those below it alone.
    partial
        Gives the outputs that are whole, where otherwise an `IncompleteError` is raised.
    """
    promised, finished = read_promise(out)
    if not finished and not partial:
        raise IncompleteError(
            f"The run in {out} is not finished. `clusterrsa status` shows how far it is, and "
            "running the study again resumes it."
        )
    wanted = [path for path in promised if only is None or Path(path).is_relative_to(only)]
    whole = {path: None for path in wanted if is_whole(out, path, promised[path])}
    if len(whole) < len(wanted) and not partial:
        raise IncompleteError(
            f"{out} is incomplete: files are missing or damaged in "
            f"{listing(path for path in wanted if path not in whole)}. "
            "Run the study again to repair it."
        )
    return list(whole)


def require_output(out: Path, path: str) -> None:
    """Refuse one output unless it is whole and current. The others may still be unfinished."""
    if path not in verified_outputs(out, only=path, partial=True):
        verified_outputs(out, only=path)
        raise IncompleteError(f"{out} holds no {path}.")


def missing_outputs(out: Path) -> list[str]:
    """The promised outputs that are not there yet, or are damaged."""
    return [path for path, key in read_promise(out)[0].items() if not is_whole(out, path, key)]


def results_key(out: Path) -> str:
    """A digest that changes whenever a promised output does."""
    return xxh3_128_hexdigest(to_json(read_promise(out)[0]))
