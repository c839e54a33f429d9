"""Writes a block as a zarr 3 group: uncompressed, with every chunk present and checksummed.

The zarr library spends milliseconds on each array, and a study has thousands of small ones.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, product
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
import xarray as xr
from numcodecs import VLenUTF8
from xxhash import xxh3_128

from clusterrsa.engine.records import FORMAT, signature, to_json
from clusterrsa.stage import Stream

CHUNK, STREAM_CHUNK = 2**20, 2**23


def group_metadata(attrs: Mapping[Any, Any]) -> dict[str, Any]:
    attributes = {**attrs, "format_version": FORMAT}
    return {"zarr_format": 3, "node_type": "group", "attributes": attributes}


def node_name(variable: str) -> str:
    """A variable's folder. Users name some variables, through the columns of their tables."""
    return re.sub(r"[/\\\0]|^\.|^_(?=_)|^z(?=arr\.json$)", lambda m: f"%{ord(m[0]):02X}", variable)


def chunk_name(position: Iterable[int]) -> str:
    return ".".join(["c", *map(str, position)])


class GroupWriter:
    """Fills a new folder, and keeps what the receipt needs."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.variables: dict[str, bool] = {}
        self.files: dict[str, tuple[list[int], str]] = {}

    def write(self, output: xr.Dataset | Stream) -> None:
        self._folder.mkdir()
        if isinstance(output, Stream):
            streamed = output.variable, output.dims, output.pieces, output.attrs
            self._array(*streamed, STREAM_CHUNK, output.most_rows)
            output = output.rest()
        for name, variable in output.variables.items():
            dims, values = tuple(map(str, variable.dims)), _storable(variable.values)
            self._array(
                str(name), dims, [values], variable.attrs, CHUNK, len(values) if dims else 0
            )
        self.variables |= dict.fromkeys(map(str, output.coords), True)
        # xarray splits this list at spaces, so it opens a name that has one as a data variable.
        listed = [node_name(name) for name in map(str, output.coords) if name.split() == [name]]
        coordinates = {"coordinates": " ".join(listed)} if listed else {}
        self._file("zarr.json", to_json(group_metadata(output.attrs | coordinates)))

    def _array(
        self,
        name: str,
        dims: tuple[str, ...],
        pieces: Iterable[np.ndarray],
        attrs: Mapping[Any, Any],
        chunk_bytes: int,
        most_rows: int,
    ) -> None:
        self.variables[name] = False
        node = node_name(name)
        (self._folder / node).mkdir()
        pieces = iter(pieces)
        first = next(pieces)
        if not dims:
            shape = chunks = first.shape
            self._chunk(f"{node}/c", first)
        else:
            rows, *inner = _chunk_shape(first, chunk_bytes)
            rows, length = _even(most_rows, rows) if most_rows else rows, 0
            for number, slab in enumerate(_slabs(first, pieces, rows)):
                # An array that ends within its first chunk needs no padding.
                rows = rows if number else len(slab)
                length += len(slab)
                for position, chunk in _chunks(slab, (rows, *inner)):
                    self._chunk(f"{node}/{chunk_name([number, *position[1:]])}", chunk)
            shape, chunks = (length, *first.shape[1:]), (rows, *inner)
        metadata = _array_metadata(first.dtype, shape, chunks)
        metadata |= {"dimension_names": dims, "attributes": dict(attrs)}
        self._file(f"{node}/zarr.json", to_json(metadata))

    def _chunk(self, name: str, chunk: np.ndarray) -> None:
        flat = chunk.ravel()
        data = bytes(VLenUTF8().encode(flat)) if chunk.dtype == object else flat.view("u1")
        self._file(name, data, google_crc32c.value(data).to_bytes(4, "little"))

    def _file(self, name: str, *contents: Any) -> None:
        file, digest = self._folder / name, xxh3_128()
        with file.open("wb") as target:
            for content in contents:
                target.write(content)
                digest.update(content)
        self.files[name] = (signature(file), digest.hexdigest())


def _storable(values: np.ndarray) -> np.ndarray:
    """Numbers as they are, and all else as text."""
    if values.dtype.kind in "biuf":
        return values.astype(values.dtype.newbyteorder("<"), copy=False)
    text = [
        item if type(item) is str else "" if item is None or item != item else str(item)
        for item in (values.astype(str) if values.dtype.kind in "SMm" else values).ravel().tolist()
    ]
    return np.array(text, object).reshape(values.shape)


def _chunk_shape(piece: np.ndarray, chunk_bytes: int) -> list[int]:
    """Whole trailing dimensions while they fit, so that a chunk is contiguous."""
    room = chunk_bytes // piece.itemsize
    shape: list[int] = []
    for size in reversed(piece.shape[1:]):
        shape.insert(0, _even(max(1, size), room))
        room = room // shape[0] if size <= room else 1
    return [room, *shape]


def _even(size: int, most: int) -> int:
    """The length of the fewest equal chunks, so that the last needs little padding."""
    return math.ceil(size / math.ceil(size / most))


def _slabs(first: np.ndarray, rest: Iterator[np.ndarray], rows: int) -> Iterator[np.ndarray]:
    """The pieces cut again, to `rows` each but the last."""
    buffer, filled = np.empty((rows, *first.shape[1:]), first.dtype), 0
    for piece in chain([first], rest):
        while len(piece):
            taken, piece = piece[: rows - filled], piece[rows - filled :]
            if len(taken) == rows:
                yield taken.astype(first.dtype, copy=False)
                continue
            buffer[filled : filled + len(taken)] = taken
            filled = (filled + len(taken)) % rows
            if not filled:
                yield buffer
    if filled:
        yield buffer[:filled]


def _chunks(slab: np.ndarray, shape: tuple[int, ...]) -> Iterator[tuple[Any, np.ndarray]]:
    """Each chunk with its place in the grid. Zarr stores chunks at the edge at full size."""
    counts = [math.ceil(size / step) for size, step in zip(slab.shape, shape, strict=True)]
    for position in product(*map(range, counts)):
        chunk = slab[tuple(slice(i * n, (i + 1) * n) for i, n in zip(position, shape, strict=True))]
        if chunk.shape != shape:
            padded = (
                np.full(shape, "", object) if slab.dtype == object else np.zeros(shape, slab.dtype)
            )
            padded[tuple(map(slice, chunk.shape))] = chunk
            chunk = padded
        yield position, chunk


def _array_metadata(dtype: np.dtype, shape: tuple[int, ...], chunks: Any) -> dict[str, Any]:
    text = dtype.kind == "O"
    codec = {"name": "bytes", "configuration": {"endian": "little"}}
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape,
        "data_type": "string" if text else dtype.name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "fill_value": {"O": "", "f": "NaN", "b": False}.get(dtype.kind, 0),
        "codecs": [
            {"name": "vlen-utf8", "configuration": {}} if text else codec,
            {"name": "crc32c"},
        ],
    }
