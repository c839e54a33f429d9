"""Users' stores: zarr 3 groups, uncompressed, with every chunk present and checksummed.

xarray and zarr write and read them. Left to itself, zarr reads a missing chunk as NaN or 0, so
it sees the files through their receipt.
"""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
import zarr
from xxhash import xxh3_128_hexdigest
from zarr.abc.buffer import Buffer
from zarr.buffer import cpu
from zarr.codecs import Crc32cCodec
from zarr.storage import MemoryStore

from clusterrsa.engine.records import FORMAT, DamagedError, Receipt, located, signature, to_json
from clusterrsa.stage import Stream

CHUNK_BYTES = 2**20
STREAM_CHUNK_BYTES = 2**23
LAZY_BYTES = 2**18  # Larger variables are read when they are used.
_LONGEST_NAME = 200  # Bytes. File systems allow 255.
_LAYOUT: dict[str, Any] = {
    "compressors": [Crc32cCodec()],
    "chunk_key_encoding": {"name": "default", "separator": "."},
}
# What zarr, Unix or Windows does not allow in a folder's name.
_UNSAFE = re.compile(
    r'[/\\<>:"|?*\x00-\x1f]|^\.|[. ]$|^_(?=_)|^(?=(zarr\.json|con|prn|aux|nul|com\d|lpt\d)$).',
    re.IGNORECASE,
)


class _Files(MutableMapping[str, Buffer]):
    """A group's files. Each is recorded as it is written, and checked as it is read."""

    def __init__(self, folder: Path, recorded: dict[str, tuple[list[int], str]]) -> None:
        self._folder, self._recorded = folder, recorded
        # zarr writes metadata several times over, so those files wait for `flush`.
        self._waiting: dict[str, Buffer] = {}

    def __getitem__(self, name: str) -> Buffer:
        if name in self._waiting:
            return self._waiting[name]
        _, digest = self._recorded[name]
        file = located(self._folder, name)
        try:
            content = np.fromfile(file, np.uint8)
        except FileNotFoundError:
            raise DamagedError(file) from None
        if xxh3_128_hexdigest(content.data) != digest:
            # A failing disk leaves a file's times alone. With new ones, the next run checks it.
            with suppress(OSError):
                os.utime(file)
            raise DamagedError(file)
        return cpu.Buffer.from_array_like(content)

    def __setitem__(self, name: str, buffer: Buffer) -> None:
        if name.endswith("zarr.json"):
            self._waiting[name] = buffer
        else:
            self._write(name, buffer)

    def flush(self) -> None:
        while self._waiting:
            self._write(*self._waiting.popitem())

    def _write(self, name: str, buffer: Buffer) -> None:
        file, content = located(self._folder, name), buffer.as_numpy_array().data
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content)
        self._recorded[name] = (signature(file), xxh3_128_hexdigest(content))

    def __delitem__(self, name: str) -> None:
        raise KeyError(name)  # Nothing is written that would have to be taken back.

    def __contains__(self, name: object) -> bool:
        return name in self._recorded or name in self._waiting

    def __iter__(self) -> Iterator[str]:
        return chain(self._recorded, self._waiting)

    def __len__(self) -> int:
        return len(self._recorded) + len(self._waiting)


def read_output(
    out: Path, path: str, *, with_chunks: bool = False, small: xr.Dataset | None = None
) -> xr.Dataset:
    """A published output, with its large variables lazy.

    Parameters
    ----------
    with_chunks
        Gives each lazy variable the shape of its chunks as `encoding["chunks"]`.
    small
        What `write_output` gave. Its variables are not read again.
    """
    receipt = Receipt.of(out, path)
    if receipt is None:
        raise DamagedError(Receipt.file(out, path))
    at_hand = {} if small is None else small.variables
    skipped = {receipt.nodes[str(name)] for name in at_hand}
    files = {name: own for name, own in receipt.files.items() if name.split("/")[0] not in skipped}
    store = MemoryStore(_Files(located(out, path), files), read_only=True)
    stored = xr.open_zarr(store, chunks=None, consolidated=False, decode_cf=False, zarr_format=3)
    variables: dict[str, xr.Variable] = {}
    coordinates: dict[str, xr.Variable] = {}
    for name, is_coordinate in receipt.variables.items():
        if name in at_hand:
            variable = at_hand[name]
        else:
            variable = _usable(stored.variables[receipt.nodes[name]], with_chunks)
        if is_coordinate:
            coordinates[name] = variable
        else:
            variables[name] = variable
    attrs = {key: value for key, value in stored.attrs.items() if key != "coordinates"}
    return xr.Dataset(variables, coordinates, attrs)


def _is_small(variable: xr.Variable) -> bool:
    return variable.dtype.kind not in "biuf" or variable.nbytes <= LAZY_BYTES


def _usable(stored: xr.Variable, with_chunks: bool) -> xr.Variable:
    """Text as Python objects, small variables in memory, and none of zarr's encoding."""
    attrs = {key: value for key, value in stored.attrs.items() if key != "_FillValue"}
    if _is_small(stored):
        dtype = stored.dtype if stored.dtype.kind in "biuf" else object
        return xr.Variable(stored.dims, np.asarray(stored.values, dtype), attrs)
    stored.attrs = attrs
    stored.encoding = {"chunks": stored.encoding["chunks"]} if with_chunks else {}
    return stored


def write_output(folder: Path, output: xr.Dataset | Stream, receipt: Receipt) -> xr.Dataset:
    """Fill an empty folder, and list its variables and files in the receipt.

    Gives the small variables, as they were stored.
    """
    files = _Files(folder, receipt.files)
    store = MemoryStore(files)
    if isinstance(output, Stream):
        _write_stream(store, output, receipt.nodes.setdefault(output.variable, output.variable))
        receipt.variables[output.variable] = False
        output = output.rest()
    variables = {}
    for key, variable in output.variables.items():
        name = str(key)
        node = _node_name(name, receipt.nodes.values())
        receipt.nodes[name] = node
        receipt.variables[name] = key in output.coords
        variables[node] = _storable(variable)
    attrs = _plain(output.attrs) | {"format_version": FORMAT}
    # xarray splits this list at spaces, so it opens a name that has one as a data variable.
    listed = [receipt.nodes[str(name)] for name in output.coords if len(str(name).split()) == 1]
    if listed:
        attrs["coordinates"] = " ".join(listed)
    xr.Dataset(variables, attrs=attrs).to_zarr(
        store,
        mode="a",
        encoding={node: _encoding(variable) for node, variable in variables.items()},
        consolidated=False,
        zarr_format=3,
        write_empty_chunks=True,
    )
    files.flush()
    names = {node: name for name, node in receipt.nodes.items()}
    return xr.Dataset({names[node]: own for node, own in variables.items() if _is_small(own)})


def write_empty_group(folder: Path) -> None:
    """Make a group that is to hold other groups."""
    zarr.create_group(folder, zarr_format=3, attributes={"format_version": FORMAT})


def _node_name(variable: str, taken: Iterable[str]) -> str:
    """A variable's folder. Users name some variables, through the columns of their tables."""
    name = _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", variable)
    # Windows and macOS do not tell capitals apart.
    is_free = name.lower() not in map(str.lower, taken)
    if is_free and len(name.encode()) <= _LONGEST_NAME:
        return name
    return f"{name[:40]}-{xxh3_128_hexdigest(variable.encode())[:8]}"


def _plain(attrs: Mapping[Any, Any]) -> dict[str, Any]:
    return json.loads(to_json(dict(attrs)))


def _storable(variable: xr.Variable) -> xr.Variable:
    """Numbers as they are, and all else as text."""
    values = variable.values
    if values.dtype.kind in "SMm":
        values = values.astype(str)
    if values.dtype.kind not in "biuf":
        text = [_text(item) for item in values.ravel().tolist()]
        values = np.array(text, np.dtypes.StringDType()).reshape(values.shape)
    return xr.Variable(variable.dims, values, _plain(variable.attrs))


def _text(item: object) -> str:
    is_missing = item is None or item != item
    return "" if is_missing else str(item)


def _encoding(variable: xr.Variable) -> dict[str, Any]:
    return {**_LAYOUT, "chunks": _chunk_shape(variable.shape, variable.dtype, CHUNK_BYTES)}


def _write_stream(store: MemoryStore, stream: Stream, node: str) -> None:
    pieces = iter(stream.pieces)
    first = next(pieces)
    # Without `most_rows`, chunks are cut as if there were no end.
    shape = (stream.most_rows or STREAM_CHUNK_BYTES, *first.shape[1:])
    rows, *inner = _chunk_shape(shape, first.dtype, STREAM_CHUNK_BYTES)
    slabs = _slabs(chain([first], pieces), np.empty((rows, *shape[1:]), first.dtype))
    opening = next(slabs, first)
    array = zarr.create_array(
        store,
        name=node,
        shape=(0, *shape[1:]),
        # An array that ends within its first chunk needs no padding.
        chunks=(max(1, len(opening)), *inner),
        dtype=first.dtype,
        fill_value=np.nan if first.dtype.kind == "f" else 0,
        dimension_names=stream.dims,
        attributes=_plain(stream.attrs),
        config={"write_empty_chunks": True},
        **_LAYOUT,
    )
    for slab in chain([opening], slabs):
        array.append(slab)


def _chunk_shape(shape: tuple[int, ...], dtype: np.dtype, chunk_bytes: int) -> tuple[int, ...]:
    """Whole trailing dimensions while they fit, so that a chunk is contiguous.

    The others are cut into the fewest equal lengths, so that the last chunk needs little padding.
    """
    room = max(1, chunk_bytes // dtype.itemsize)
    lengths: list[int] = []
    for size in reversed(shape):
        count = math.ceil(max(1, size) / room)
        length = math.ceil(max(1, size) / count)
        lengths.insert(0, length)
        room = room // length if count == 1 else 1
    return tuple(lengths)


def _slabs(pieces: Iterable[np.ndarray], buffer: np.ndarray) -> Iterator[np.ndarray]:
    """The pieces cut again to the buffer's rows, so that each chunk is written once."""
    filled = 0
    for piece in pieces:
        while len(piece):
            count = min(len(piece), len(buffer) - filled)
            taken, piece = piece[:count], piece[count:]
            if count == len(buffer):
                yield taken
                continue
            buffer[filled : filled + count] = taken
            filled += count
            if filled == len(buffer):
                yield buffer
                filled = 0
    if filled:
        yield buffer[:filled]
