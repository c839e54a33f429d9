"""An intermediate block as one file: raw arrays, a JSON index, the index's length, a checksum."""

from __future__ import annotations

import json
import math
import mmap
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import xarray as xr
from xxhash import xxh3_64, xxh3_64_digest

from clusterrsa.engine.records import DamagedError, signature, to_json
from clusterrsa.stage import Stream

# A mapping holds a file open, and a shard may read one block for each of 1,000 subjects.
_MAPPED = 2**22
_checked: dict[Path, list[int]] = {}


def write_block(file: Path, output: xr.Dataset | Stream) -> None:
    with file.open("wb") as target:
        writer = _Writer(target)
        streamed = {}
        if isinstance(output, Stream):
            streamed[output.variable] = [output.dims, writer.raw(output.pieces), dict(output.attrs)]
            output = output.rest()

        def entries(names: Iterable[Any]) -> dict[str, Any]:
            variables = {name: output.variables[name] for name in names}
            return {
                name: [v.dims, writer.array(v.values), v.attrs] for name, v in variables.items()
            }

        index = to_json(
            [entries(output.data_vars) | streamed, entries(output.coords), output.attrs]
        )
        writer.write(index + len(index).to_bytes(8))
        target.write(writer.checksum.digest())


class _Writer:
    def __init__(self, target: BinaryIO) -> None:
        self._target = target
        self.checksum = xxh3_64()

    def write(self, data: Any) -> None:
        self.checksum.update(data)
        self._target.write(data)

    def array(self, values: np.ndarray) -> dict[str, Any]:
        if values.dtype.kind in "OT":
            return {"shape": values.shape, "items": values.ravel().tolist()}
        return self.raw([np.atleast_1d(values)]) | {"shape": values.shape}

    def raw(self, pieces: Iterable[np.ndarray]) -> dict[str, Any]:
        self.write(bytes(-self._target.tell() % 64))
        offset, rows, dtype = self._target.tell(), 0, None
        for piece in pieces:
            dtype = piece.dtype.str if dtype is None else dtype
            self.write(piece.astype(dtype, copy=False).ravel().view("u1"))
            rows += len(piece)
        return {"shape": (rows, *piece.shape[1:]), "dtype": dtype, "offset": offset}


def read_block(file: Path) -> xr.Dataset:
    content = _verified(file)
    length = int.from_bytes(content[-16:-8])
    variables, coordinates, attrs = json.loads(bytes(content[-16 - length : -16]))

    def array(entry: dict[str, Any]) -> np.ndarray:
        size = math.prod(entry["shape"])
        if "items" in entry:
            return np.fromiter(entry["items"], object, size).reshape(entry["shape"])
        return np.frombuffer(content, entry["dtype"], size, entry["offset"]).reshape(entry["shape"])

    def built(entries: dict[str, Any]) -> dict[str, xr.Variable]:
        # Without `fastpath`, xarray has pandas search all text for dates.
        return {
            name: xr.Variable(dims, array(entry), attrs, fastpath=True)
            for name, (dims, entry, attrs) in entries.items()
        }

    return xr.Dataset(built(variables), built(coordinates), attrs)


def _verified(file: Path) -> memoryview:
    """The file's bytes. They are writable, or numba would compile its kernels a second time."""
    try:
        source = file.open("rb")
    except FileNotFoundError:
        raise DamagedError(file) from None
    with source:
        if os.fstat(source.fileno()).st_size < _MAPPED:
            content = np.fromfile(source, "u1").data
            whole = xxh3_64_digest(content[:-8]) == content[-8:]
        else:
            content = memoryview(mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_COPY))
            current = signature(file)
            whole = _checked.get(file) == current or _checksum(source, len(content)) == content[-8:]
            if whole:
                _checked[file] = current
    if not whole:
        raise DamagedError(file)
    return content


def _checksum(source: BinaryIO, size: int) -> bytes:
    """Read in pieces: through the mapping, the whole file would count as this shard's memory."""
    checksum = xxh3_64()
    for start in range(0, size - 8, 2**20):
        checksum.update(source.read(min(2**20, size - 8 - start)))
    return checksum.digest()
