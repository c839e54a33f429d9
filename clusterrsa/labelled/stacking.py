"""Joining results that have the same variables, such as those of several conditions."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

_LEADING = ("bound", "subject")


def stacked(results: Mapping[str, xr.Dataset], dim: str) -> xr.Dataset:
    """The results along the new dimension `dim`. Their tables gain a column for it.

    Labels, such as words, are those of any result. Where a result lacks one, its numbers are NaN,
    its counts 0 and its text "".
    """
    labels = _all_labels(list(results.values()))
    tables = {table for result in results.values() for table in _table_dims(result)}
    varying = _varying_coordinates(list(results.values()))
    parts = []
    for name, result in results.items():
        maps = result.drop_dims(tables, errors="ignore").reset_coords(varying)
        maps = _reindexed(maps.drop_vars(set(maps.coords) - set(maps.dims)), labels)
        part = maps.expand_dims({dim: np.array([name], object)})
        for table in _table_dims(result):
            part.update({key: own for key, own in result.variables.items() if own.dims == (table,)})
            part[f"{table}_{dim}"] = table, np.full(result.sizes[table], name, object)
        parts.append(part)
    whole = concatenated(parts, dim).set_coords(varying)
    whole = whole.assign_coords(_shared_coordinates(list(results.values()), labels, varying))
    for key, variable in whole.variables.items():
        if dim in variable.dims and len(variable.dims) > 1:
            leading = [own for own in variable.dims if own in _LEADING]
            whole[key] = variable.transpose(*leading, dim, ...)
    return whole


def concatenated(parts: Sequence[xr.Dataset], dim: str) -> xr.Dataset:
    """Datasets joined along `dim`, with each table's rows one after another."""
    tables = list(dict.fromkeys(table for part in parts for table in _table_dims(part)))
    maps = [part.drop_dims(tables, errors="ignore") for part in parts]
    whole = xr.concat(maps, dim, data_vars="all", coords="minimal", compat="override", join="exact")
    for table in tables:
        pieces = [
            part[[key for key, own in part.items() if own.dims == (table,)]].reset_coords(drop=True)
            for part in parts
            if table in part.dims
        ]
        whole.update(xr.concat(pieces, table))
    return whole


def _table_dims(result: xr.Dataset) -> list[Hashable]:
    """A table's rows have no labels, and its columns are named after it."""
    unlabelled = [dim for dim in result.dims if dim not in result.coords]
    return [dim for dim in unlabelled if any(str(key).startswith(f"{dim}_") for key in result)]


def _all_labels(results: Sequence[xr.Dataset]) -> dict[Hashable, xr.Variable]:
    """Each dimension's labels, in the order of the result that has the most."""
    labels = {}
    for dim in dict.fromkeys(dim for result in results for dim in result.indexes):
        own = sorted((r.variables[dim] for r in results if dim in r.indexes), key=len, reverse=True)
        values = pd.unique(np.concatenate([variable.values for variable in own]))
        labels[dim] = xr.Variable(dim, values, own[0].attrs)
    return labels


def _reindexed(result: xr.Dataset, labels: Mapping[Hashable, xr.Variable]) -> xr.Dataset:
    blanks = {"O": "", "i": 0, "b": False}
    fill = {key: blanks.get(variable.dtype.kind, np.nan) for key, variable in result.items()}
    wanted = {dim: along.values for dim, along in labels.items() if dim in result.indexes}
    return result.reindex(wanted, fill_value=fill)


def _by_label(results: Sequence[xr.Dataset], name: Hashable) -> pd.Series:
    return pd.concat([result[name].to_series() for result in results])


def _properties(result: xr.Dataset) -> list[Hashable]:
    """The coordinates that describe one dimension's labels, such as a word's class."""
    return [key for key, own in result.coords.items() if own.ndim == 1 and key not in result.dims]


def _varying_coordinates(results: Sequence[xr.Dataset]) -> list[Hashable]:
    """The properties that differ between results for one label, as a numbered item's words do."""
    names = _properties(results[0])
    return [name for name in names if _by_label(results, name).groupby(level=0).nunique().max() > 1]


def _shared_coordinates(
    results: Sequence[xr.Dataset], labels: Mapping[Hashable, xr.Variable], varying: list[Hashable]
) -> dict[Hashable, xr.Variable]:
    first = results[0]
    coordinates = {key: own.variable for key, own in first.coords.items() if key not in varying}
    for name in set(_properties(first)) - set(varying):
        (dim,) = first[name].dims
        values = _by_label(results, name)
        values = values[~values.index.duplicated()].reindex(labels[dim].values)
        coordinates[name] = xr.Variable(dim, values.to_numpy(first[name].dtype), first[name].attrs)
    return {**coordinates, **labels}
