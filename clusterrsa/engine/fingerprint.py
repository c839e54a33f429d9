"""Keys that change exactly when a part's result could."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Iterable, Mapping
from enum import Enum
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel
from xxhash import xxh3_128_hexdigest

from clusterrsa.engine.plan import Part
from clusterrsa.engine.records import file_digest, is_there, read_json, signature, write_json
from clusterrsa.errors import InputError

_LITERAL = {type(None), bool, int, float, complex, str, bytes, range, slice, re.Pattern}


class Inputs:
    """Digests of users' files. A file is read again only when its signature has changed."""

    def __init__(self, record: Path, base: Path) -> None:
        self._record, self._base = record, base
        self._known = read_json(record)
        self._changed = False
        self._gone: dict[Path, str] = {}

    def name(self, path: Path) -> str:
        """The path from the study's folder, which stays the same when both are moved."""
        try:
            return Path(os.path.relpath(path, self._base)).as_posix()
        except ValueError:  # No path leads to another drive of Windows.
            return path.as_posix()

    def stand_in(self, digests: Mapping[Path, str]) -> None:
        """Give the last digests of files that are gone, so that what they made stays valid."""
        self._gone.update(digests)

    def digest(self, path: Path) -> str:
        """The digest of a file's content, or of a folder's."""
        if path in self._gone:
            return self._gone[path]
        name = self.name(path)
        try:
            files = _files(path)
            current = _signatures(files)
            if self._known.get(name, [None])[0] != current:
                digests = [(key, file_digest(file)) for key, file in files.items()]
                self._known[name] = [current, digests[0][1] if "" in files else _hash(digests)]
                self._changed = True
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}.") from None
        return self._known[name][1]

    def is_unchanged(self, path: Path) -> bool:
        return is_there(path) and _signatures(_files(path)) == self._known[self.name(path)][0]

    def state(self) -> str:
        """A digest that changes when any input that was ever read is touched."""
        return state_of(Path(os.path.normpath(self._base / name)) for name in sorted(self._known))

    def save(self) -> None:
        if self._changed:
            write_json(self._record, self._known)
            self._changed = False


def state_of(paths: Iterable[Path], *settings: object) -> str:
    """A digest of the settings and of the files' signatures. No file is read."""
    return _hash([settings, [is_there(path) and _signatures(_files(path)) for path in paths]])


def _files(path: Path) -> dict[str, Path]:
    if not path.is_dir():
        return {"": path}
    inside = {file.relative_to(path).as_posix(): file for file in sorted(path.rglob("*"))}
    # Hidden files belong to version control and file browsers.
    return {
        name: file for name, file in inside.items() if "/." not in f"/{name}" and file.is_file()
    }


def _signatures(files: Mapping[str, Path]) -> str:
    return _hash([(name, signature(file)) for name, file in files.items()])


def _hash(plain: object) -> str:
    return xxh3_128_hexdigest(repr(plain).encode())


class Fingerprints:
    """Gives each part its key.

    Attributes
    ----------
    files
        By key, the files that a part's parameters name, with their digests.
    pinned
        By stage name and subject, the keys of stored parts that are to be used as they are.
    """

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        # Holding each value stops its id from being used again.
        self._seen: dict[int, tuple[object, str, dict[Path, str]]] = {}
        self.files: dict[str, dict[Path, str]] = {}
        self.pinned: dict[tuple[str, str | None], str] = {}

    def __call__(self, part: Part) -> str:
        stage, span = part.stage, part.stage.span
        files: dict[Path, str] = {}
        settings = (stage.function, stage.parameters, part.own_parameters or None)
        key = _hash(
            [
                [self._digest(value, files) for value in settings],
                (stage.version, stage.publish, part.subject),
                span and (span.dim, span.size, span.step, span.summed),
                {name: _keys(source) for name, source in sorted(part.inputs.items())},
            ]
        )
        key = self.pinned.get((stage.name, part.subject), key)
        self.files[key] = files
        return key

    def _digest(self, value: Any, files: dict[Path, str]) -> str:
        if type(value) in _LITERAL:
            return repr(value)
        if id(value) not in self._seen:
            inside: dict[Path, str] = {}
            if isinstance(value, Path):
                digest = inside[value] = self._inputs.digest(value)
            else:
                members = [self._digest(member, inside) for member in _members(value)]
                if isinstance(value, set | frozenset):
                    members.sort()
                digest = _hash([type(value).__name__, members])
            self._seen[id(value)] = (value, digest, inside)
        _, digest, inside = self._seen[id(value)]
        files |= inside
        return digest


def _keys(source: Any) -> Any:
    if isinstance(source, dict):
        return {subject: part.key for subject, part in source.items()}
    return [_keys(one) for one in source] if isinstance(source, list) else source.key


def _members(value: Any) -> Iterable[Any]:
    """The simpler values that make up a value."""
    match value:
        case Enum():
            return [value.name]
        case np.generic():
            return [value.item()]
        case list() | tuple() | set() | frozenset():
            return value
        case Mapping():
            return [*value.keys(), *value.values()]
        case np.ndarray() if value.dtype.kind in "OT":
            return [*value.shape, *value.ravel().tolist()]
        case np.ndarray():
            return [
                *value.shape,
                value.dtype.str,
                xxh3_128_hexdigest(value.ravel().view("u1").data),
            ]
        case pd.DataFrame():
            return [value.index, value.columns, *(column.to_numpy() for _, column in value.items())]
        case pd.Series():
            return [value.name, value.index, value.to_numpy()]
        case pd.Index():
            return [*value.names, value.to_numpy()]
        case partial():
            return [value.func, value.args, value.keywords]
        case FunctionType() | type() if "<" not in value.__qualname__:
            return [value.__module__, value.__qualname__]
        case BaseModel():
            return [dict(value)]
        case _ if dataclasses.is_dataclass(value):
            return [{field.name: getattr(value, field.name) for field in dataclasses.fields(value)}]
    raise TypeError(f"{value!r} has no fingerprint, so a stage cannot depend on it")
