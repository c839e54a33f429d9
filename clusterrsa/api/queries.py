"""Picking numbers out of a run folder by name and label, as tidy tables."""

import logging
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.materials import names_model
from clusterrsa.api.models import model_places, open_model
from clusterrsa.api.selection import Labels, select
from clusterrsa.engine.records import read_promise, require_output, verified_outputs
from clusterrsa.engine.zarrstore import read_output
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.settings import as_path
from clusterrsa.text import match

log = logging.getLogger("clusterrsa")
MOST_ROWS = 20_000_000


def query(
    out: str | Path,
    analysis: str | None = None,
    variable: str | None = None,
    *,
    sel: Mapping[str, Labels] | None = None,
    mean: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """A stored variable as a tidy table. Only the chunks that hold the selection are read.

    Parameters
    ----------
    analysis
        An analysis's name, "responses", "quality", "trials/SUBJECT" or "models/NAME". The default
        lists them.
    variable
        A variable, or a dimension such as "interval" or "word" for the table that runs along it.
        The default lists the variables.
    sel
        For each dimension, or property such as `word_class`, a value or a list of them. A time
        picks the nearest sample, and "0.3:0.5" or a slice picks a range with both its ends.
    mean
        Dimensions to average over, after selecting. Missing values are left out.

    Examples
    --------
    >>> query("out", "time_course", "score", sel={"time": 0.4}, mean="subject")  # doctest: +SKIP
    """
    mean = [] if mean is None else np.array(mean, object, ndmin=1).tolist()
    if not isinstance(sel, Mapping | None):
        raise InputError(f'sel must be a dict, such as {{"time": 0.3}}, not {sel!r}.')
    if variable is None and (sel or mean):
        raise InputError("To select or average, name an analysis and one of its variables.")
    out = as_path(out, "out")
    if analysis is None:
        places = _by_name(_finished(out))
        return pd.DataFrame([_summary(name, read_output(out, at)) for name, at in places.items()])
    stored = _open(out, analysis)
    if variable is None:
        return _variables(stored)
    name = _named(variable, [*stored.variables, *stored.dims], f"{analysis!r} has no variable")
    if name in stored.dims:
        if mean:
            raise InputError(f"{name!r} is a table. To average, name one of its variables.")
        return _table(stored, name, sel or {})
    chosen = select(stored, stored[name].dims, sel or {})[name]
    chosen = _averaged(chosen, mean) if mean else chosen
    table = _tidy(chosen, name)
    if "token" in chosen.dims and "word" in chosen.coords and name != "word":
        table.insert(len(table.columns) - 1, "word", table["token"].map(chosen["word"].to_series()))
    return table


def _finished(out: Path) -> list[str]:
    """The outputs that can be opened. During a run, those that are done."""
    _, finished = read_promise(out)
    done = verified_outputs(out, partial=not finished)
    if done and not finished:
        log.warning("The run in %s is not finished. These parts of it are.", out)
    return done or verified_outputs(out)


def _by_name(places: Iterable[str]) -> dict[str, str]:
    """Analyses come first, and one that is named "quality" leaves "quality.zarr" to the record."""
    names: dict[str, str] = {}
    for place in sorted(places, key=lambda place: (not place.startswith("results"), "/" in place)):
        name = unquote(place.removeprefix("results.zarr/").removesuffix(".zarr"))
        names[place if name in names else name] = place
    return names


def _open(out: Path, analysis: str) -> xr.Dataset:
    places = _by_name(read_promise(out)[0] or verified_outputs(out))
    model = str(analysis).removeprefix("models/")
    is_model = any(names_model([model], label) for label in model_places(out))
    if model != analysis or (is_model and match([model], places) == [-1]):
        return open_model(out, model)
    place = places[_named(analysis, places, f"{out} has no analysis")]
    require_output(out, place)
    return read_output(out, place)


def _named(wanted: str, choices: Iterable[Hashable], lack: str) -> str:
    names = list(map(str, choices))
    (position,) = match([str(wanted)], names)
    if position < 0:
        raise InputError(f"{lack} {wanted!r}. {suggestion(wanted, names)}")
    return names[position]


def _summary(name: str, stored: xr.Dataset) -> dict[str, str]:
    largest = max(stored.variables.values(), key=lambda variable: variable.size)
    main = stored.variables.get("score", largest)
    return {"name": name, "kind": stored.attrs.get("kind", "EEG"), "dimensions": _sizes(main)}


def _variables(stored: xr.Dataset) -> pd.DataFrame:
    rows = [
        [name, _sizes(own), own.attrs.get("units", "1"), own.attrs.get("description", "")]
        for name, own in stored.variables.items()
    ]
    return pd.DataFrame(rows, columns=["variable", "dimensions", "units", "description"])


def _sizes(variable: xr.Variable) -> str:
    return ", ".join(f"{dim} {size}" for dim, size in variable.sizes.items())


def _table(stored: xr.Dataset, dim: str, sel: Mapping[str, Labels]) -> pd.DataFrame:
    along = select(stored, [dim], sel).variables
    names = [str(name) for name, own in stored.variables.items() if own.dims == (dim,)]
    names.sort(key=lambda name: name != dim)
    short = {name: name.removeprefix(f"{dim}_") for name in names}
    return pd.DataFrame({n if short[n] in names else short[n]: along[n].values for n in names})


def _averaged(values: xr.DataArray, dims: list[str]) -> xr.DataArray:
    dims = [_named(dim, values.dims, f"{values.name!r} has no dimension") for dim in dims]
    if values.dtype == object:
        raise InputError(f"{values.name!r} holds text, which has no mean.")
    # One slab at a time, so that the mean of a large variable needs little memory.
    first = values.dims[0]
    step = max(1, MOST_ROWS * values.sizes[first] // max(1, values.size))
    sums, counts = [], []
    for start in range(0, max(1, values.sizes[first]), step):
        slab = values.isel({first: slice(start, start + step)}).load()
        sums.append(slab.sum(set(dims), dtype=float))
        counts.append(slab.count(set(dims)))
    total, count = (
        sum(parts[1:], parts[0]) if first in dims else xr.concat(parts, first)
        for parts in (sums, counts)
    )
    return total / count.where(count > 0)


def _tidy(values: xr.DataArray, name: str) -> pd.DataFrame:
    if values.size > MOST_ROWS:
        raise InputError(
            f"{name!r} has {values.size:,} values here, and a table takes at most {MOST_ROWS:,}. "
            f"Select or average along {listing(values.dims)}."
        )
    places = np.indices(values.shape, sparse=True)
    columns = {
        str(dim): np.broadcast_to(values[dim].values[place], values.shape).ravel()
        for dim, place in zip(values.dims, places, strict=True)
    }
    return pd.DataFrame(columns | {name: values.values.ravel()})
