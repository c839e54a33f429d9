"""Reads the groups that `zarrwrite` makes. Unlike in zarr, a missing chunk is an error."""

from __future__ import annotations

import math
import mmap
import os
from contextlib import suppress
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
import xarray as xr
from numcodecs import VLenUTF8
from xarray.backends import BackendArray
from xarray.core import indexing

from clusterrsa.engine.records import DamagedError, Receipt, read_json
from clusterrsa.engine.zarrwrite import chunk_name, node_name

_LAZY = 2**18  # Variables of more bytes than this are read when they are used.


def read_output(out: Path, path: str, *, borrowed: bool = False) -> xr.Dataset:
    """A published output, with its large variables lazy.

    Parameters
    ----------
    borrowed
        For readers that soon let go of what they read. Rows within one chunk, whose shape is in
        the variable's `encoding`, are then not copied, and hold the chunk's file open.

    Examples
    --------
    >>> read_output(Path("out"), "trials/01.zarr").eeg[:10].values
    """
    receipt = Receipt.read(Receipt.file(out, path))
    if receipt is None:
        raise DamagedError(Receipt.file(out, path))
    folder = out / path
    attrs = _metadata(folder)["attributes"]
    attrs.pop("coordinates", None)
    variables: dict[str, tuple] = {}
    coordinates: dict[str, tuple] = {}
    for name, is_coordinate in receipt.variables.items():
        variable = _variable(folder / node_name(name), borrowed)
        (coordinates if is_coordinate else variables)[name] = variable
    return xr.Dataset(variables, coordinates, attrs)


def _damaged(file: Path) -> DamagedError:
    # A failing disk leaves a file's times alone. With new ones, the next run checks its content.
    with suppress(OSError):
        os.utime(file)
    return DamagedError(file)


def _metadata(folder: Path) -> dict[str, Any]:
    if metadata := read_json(folder / "zarr.json"):
        return metadata
    raise _damaged(folder / "zarr.json")


def _variable(folder: Path, borrowed: bool) -> tuple:
    """The arguments of an `xr.Variable`."""
    metadata = _metadata(folder)
    dims, attrs = metadata["dimension_names"], metadata["attributes"]
    array = _Chunks(folder, metadata, borrowed)
    if array.dtype != object and math.prod(array.shape) * array.dtype.itemsize > _LAZY:
        encoding = {"chunks": array.chunks} if borrowed else {}
        return dims, indexing.LazilyIndexedArray(array), attrs, encoding
    if array.shape == array.chunks:
        return dims, np.array(array.chunk((0,) * array.ndim)), attrs
    return dims, array.select((slice(None),) * array.ndim), attrs


class _Chunks(BackendArray):
    def __init__(self, folder: Path, metadata: dict[str, Any], borrowed: bool) -> None:
        self._folder, self._borrowed = folder, borrowed
        self.shape = tuple(metadata["shape"])
        self.dtype = np.dtype(
            object if metadata["data_type"] == "string" else metadata["data_type"]
        )
        self.chunks = tuple(metadata["chunk_grid"]["configuration"]["chunk_shape"])
        self._checked: set[tuple[int, ...]] = set()

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self.select)

    def select(self, key: tuple[Any, ...]) -> np.ndarray:
        """Index each axis on its own, by a number, a slice or an array."""
        wanted = [np.arange(size)[index] for size, index in zip(self.shape, key, strict=True)]
        runs = product(*map(_by_chunk, map(np.atleast_1d, wanted), self.chunks))
        parts = [tuple(zip(*run, strict=True)) for run in runs]
        if self._borrowed and len(parts) == 1:
            result = self._within(*parts[0][:2])
        else:
            result = np.empty([indices.size for indices in wanted], self.dtype)
            for position, inside, target in parts:
                result[target] = self._within(position, inside)
        return result.reshape([indices.size for indices in wanted if indices.ndim])

    def _within(self, position: tuple[int, ...], inside: tuple[Any, ...]) -> np.ndarray:
        values = self.chunk(position)[tuple(i if type(i) is slice else slice(None) for i in inside)]
        for axis, indices in enumerate(inside):
            if type(indices) is not slice:
                values = values[(slice(None),) * axis + (indices,)]
        return values

    def chunk(self, position: tuple[int, ...]) -> np.ndarray:
        file = self._folder / chunk_name(position)
        try:
            with file.open("rb") as source:
                # Writable, or numba would compile its kernels a second time.
                mapped = mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_COPY)
        except (FileNotFoundError, ValueError):
            raise _damaged(file) from None
        data = np.frombuffer(mapped, "u1")[:-4]
        if position not in self._checked:
            if not len(data) or google_crc32c.value(data).to_bytes(4, "little") != mapped[-4:]:
                raise _damaged(file)
            self._checked.add(position)
        values = VLenUTF8().decode(data) if self.dtype == object else data.view(self.dtype)
        return values[: math.prod(self.chunks)].reshape(self.chunks)


def _by_chunk(indices: np.ndarray, size: int) -> list[tuple[int, Any, slice]]:
    """Each run of indices in one chunk: the chunk, the places in it, and those in the result."""
    numbers, inside = np.divmod(indices, size)
    edges = [0, *(np.flatnonzero(np.diff(numbers)) + 1), len(indices)] if len(indices) else []
    runs = []
    for start, stop in pairwise(edges):
        places = inside[start:stop]
        contiguous = (np.diff(places) == 1).all()
        where = slice(places[0], places[-1] + 1) if contiguous else places
        runs.append((int(numbers[start]), where, slice(start, stop)))
    return runs
