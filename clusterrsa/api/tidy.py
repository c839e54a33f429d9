"""Labelled arrays as tidy tables, with a row for each value."""

from collections.abc import Hashable, Iterable, Mapping

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.api.selection import Labels, select
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.text import match

MOST_ROWS = 20_000_000


def named(wanted: str, choices: Iterable[Hashable], lack: str) -> str:
    """The choice that someone means, in any letter case. `lack` opens the error otherwise."""
    names = list(map(str, choices))
    (position,) = match([str(wanted)], names)
    if position < 0:
        raise InputError(f"{lack} {wanted!r}. {suggestion(wanted, names)}")
    return names[position]


def table_along(stored: xr.Dataset, dim: str, sel: Mapping[str, Labels]) -> pd.DataFrame:
    """The variables that run along one dimension, without its name in front of theirs."""
    along = select(stored, [dim], sel).variables
    names = [str(name) for name, own in stored.variables.items() if own.dims == (dim,)]
    table = {}
    for name in sorted(names, key=lambda name: name != dim):
        short = name.removeprefix(f"{dim}_")
        table[name if short in names else short] = along[name].values
    return pd.DataFrame(table)


def averaged(values: xr.DataArray, dims: list[str]) -> xr.DataArray:
    """The mean over the dimensions, without missing values. A large variable is read in slabs."""
    if not dims:
        return values
    dims = [named(dim, values.dims, f"{values.name!r} has no dimension") for dim in dims]
    if values.dtype == object:
        raise InputError(f"{values.name!r} holds text, which has no mean.")
    first = values.dims[0]
    step = max(1, MOST_ROWS * values.sizes[first] // max(1, values.size))
    sums, counts = [], []
    for start in range(0, max(1, values.sizes[first]), step):
        slab = values.isel({first: slice(start, start + step)}).load()
        sums.append(slab.sum(set(dims), dtype=float))
        counts.append(slab.count(set(dims)))
    if first in dims:
        total, count = sum(sums[1:], sums[0]), sum(counts[1:], counts[0])
    else:
        total, count = xr.concat(sums, first), xr.concat(counts, first)
    return total / count.where(count > 0)


def tidy_table(values: xr.DataArray, name: str) -> pd.DataFrame:
    """A column for each dimension, and then the values under `name`."""
    check_rows(values.size, name, values.dims)
    places = np.indices(values.shape, sparse=True)
    columns = {
        str(dim): np.broadcast_to(values[dim].values[place], values.shape).ravel()
        for dim, place in zip(values.dims, places, strict=True)
    }
    return pd.DataFrame(columns | {name: values.values.ravel()})


def check_rows(count: int, name: str, dims: Iterable[Hashable]) -> None:
    if count > MOST_ROWS:
        raise InputError(
            f"{name!r} has {count:,} values here, and a table takes at most {MOST_ROWS:,}. "
            f"Select or average along {listing(dims)}."
        )
