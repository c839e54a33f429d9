"""Selecting along labelled dimensions by what a person types."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import xarray as xr

from clusterrsa.errors import InputError, suggestion
from clusterrsa.text import match

Label = str | float | slice
Labels = Label | Sequence[Label] | np.ndarray

# Stored times are sums of sampling periods, so a typed end may miss one by a rounding error.
_SLACK = 1e-9


class NoSuchLabel(InputError):
    """A selection names a label that is not there. `asked` is the column and the label."""

    asked: tuple[str, str]


def select(
    stored: xr.Dataset,
    dims: Sequence[Hashable],
    sel: Mapping[str, Labels],
    missed: list[NoSuchLabel] | None = None,
) -> xr.Dataset:
    """The part of `stored` that matches every key, each one of `dims` or a column along one.

    Dimensions without labels are numbered first, so that rows keep their numbers. If `missed` is
    given, a label that is not there selects nothing, and its error is put into that list.
    """
    numbered = {dim: np.arange(stored.sizes[dim]) for dim in dims if dim not in stored.coords}
    stored = stored.assign_coords(numbered)
    keys = _keys(stored, dims)
    for typed, wanted in sel.items():
        (position,) = match([str(typed)], keys)
        if position < 0:
            raise InputError(f"There is no {typed!r} to select by here. {suggestion(typed, keys)}")
        column = stored[list(keys.values())[position]]
        (dim,) = column.dims
        known = stored.indexes.get(str(column.name).removeprefix(f"{dim}_"), ())
        rows: list[int] = []
        for label in np.array(wanted, object, ndmin=1):
            try:
                rows.extend(_rows(column, label, known))
            except NoSuchLabel as error:
                if missed is None:
                    raise
                error.asked = (str(typed), str(label))
                missed.append(error)
        stored = stored.isel({dim: np.array(list(dict.fromkeys(rows)), int)})
    return stored


def _keys(stored: xr.Dataset, dims: Sequence[Hashable]) -> dict[str, str]:
    """What can be typed, and the variable it means: `class` will do for `word_class`."""
    along = {str(n): v.dims[0] for n, v in stored.variables.items() if v.ndim == 1}
    names = [name for name, dim in along.items() if dim in dims]
    short = {name.removeprefix(f"{along[name]}_"): name for name in names}
    return {str(dim): str(dim) for dim in dims} | short | {name: name for name in names}


def _rows(column: xr.DataArray, label: Label, known: Sequence[object]) -> np.ndarray:
    if column.dtype.kind in "iuf":
        return _numeric_rows(str(column.name), column.values, label)
    labels = [str(value) for value in column.values]
    (position,) = match([str(label)], labels)
    if position >= 0:
        return np.flatnonzero(np.array(labels, object) == labels[position])
    # A model with no significant interval has no row in that table, and is no mistake.
    if match([str(label)], map(str, known))[0] >= 0:
        return np.empty(0, int)
    advice = (
        "Give each label by itself." if "," in str(label) else suggestion(label, [*known, *labels])
    )
    raise NoSuchLabel(f"There is no {column.name} {label!r}. {advice}")


def _numeric_rows(name: str, values: np.ndarray, label: Label) -> np.ndarray:
    low, high = _range(name, label)
    inside = np.flatnonzero((values >= low - _SLACK) & (values <= high + _SLACK))
    if len(inside) or np.isnan(values).all():
        return inside
    if name == "time" and low == high:
        distance = np.abs(values - low)
        if distance.min() <= np.diff(np.sort(values)).max(initial=0):
            return distance.argmin(keepdims=True)
    asked = f"{low:g}" if low == high else f"from {low:g} to {high:g}"
    raise NoSuchLabel(
        f"There is no {name} {asked}. It runs from {np.nanmin(values):g} to "
        f"{np.nanmax(values):g}{', in seconds' if name == 'time' else ''}."
    )


def _range(name: str, label: Label) -> tuple[float, float]:
    ends = [label.start, label.stop] if isinstance(label, slice) else str(label).split(":", 1)
    try:
        if len(ends) == 1:
            return float(ends[0]), float(ends[0])
        low, high = (None if end in (None, "") else float(end) for end in ends)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} is a number, so give one such as 0.3, or a range such as 0.3:0.5, "
            f"not {label!r}."
        ) from None
    return -np.inf if low is None else low, np.inf if high is None else high
