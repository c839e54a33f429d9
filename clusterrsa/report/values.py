"""The numbers behind the figures, packed for the page's script.

The script formats nothing. Each distinct value is written here as the tables write it, and a slice
holds the positions of its values in that list of texts.
"""

import zlib
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from clusterrsa.report import naming, reading
from clusterrsa.report.findings import phrases
from clusterrsa.wording import bound, ms, number, p_is


class Slice(NamedTuple):
    """A variable at the given labels. It is `averaged` over channels, or keeps them.

    A readout calls it by its labels, unless it has a `name`.
    """

    variable: str
    labels: Mapping[str, str]
    averaged: bool = False
    name: str = ""


class Field(NamedTuple):
    """A part of a readout: its values, and the text for one of them."""

    values: xr.DataArray
    write: Callable[[Any], str]


class Values:
    """Packs slices of one result."""

    def __init__(self, result: xr.Dataset) -> None:
        self._result = result
        self._passed = reading.significant(result) if reading.has_estimate(result) else None

    def packed(self, part: Slice) -> dict[str, Any]:
        """A slice's name, its dimensions with their labels, and the fields of its readout."""
        fields = list(self._fields(part))
        like = fields[0].values
        is_tested = self._is_estimate(part) and not part.averaged
        return {
            "note": phrases.correction_of(self._result) if is_tested else "",
            "name": part.name or " − ".join(part.labels.values()),
            "dims": {str(dim): _labels(like[dim]) for dim in like.dims},
            "fields": [
                _coded(own.values.transpose(*like.dims).values, own.write) for own in fields
            ],
        }

    def _is_estimate(self, part: Slice) -> bool:
        estimate = reading.presentation(self._result).estimate
        return self._passed is not None and part.variable == estimate

    def _fields(self, part: Slice) -> Iterator[Field]:
        result, shown = self._result, reading.presentation(self._result)
        values = result[part.variable].sel(part.labels)
        is_estimate = self._is_estimate(part)
        decimals = naming.decimals(result) if is_estimate else naming.decimals_of(values)
        symbol = f"{shown.symbol} = " if is_estimate and shown.symbol else ""
        unit = f" {naming.unit(values)}".rstrip()
        if part.averaged:
            values, unit = values.mean("channel"), f"{unit}, mean over channels"
        yield Field(values.round(decimals), lambda x: f"{symbol}{number(x, decimals)}{unit}")
        if not part.averaged:
            yield from self._interval(part, decimals)
            yield from self._tests(part, is_estimate)
        if is_estimate and self._passed is not None and shown.testable:
            passed = self._passed.sel(part.labels)
            if part.averaged:
                of_all = f"of {passed.sizes['channel']} channels"
                yield Field(passed.sum("channel"), lambda n: f"; significant in {n} {of_all}")
            else:
                yield Field(passed, lambda flag: "; significant" if flag else "; not significant")

    def _interval(self, part: Slice, decimals: int) -> Iterator[Field]:
        name = f"{part.variable.removesuffix('_mean')}_interval"
        if name not in self._result:
            return
        ends = self._result[name].sel(part.labels).transpose("bound", ...)
        if ends.isnull().all():
            return
        rounded = ends.round(decimals)
        # An end near zero keeps its first digit, and so its sign.
        with np.errstate(divide="ignore", invalid="ignore"):
            first_digit = 10 ** np.floor(np.log10(np.abs(ends)))
            small = ((ends / first_digit).round() * first_digit).where(ends != 0, 0)
        low, high = rounded.where(rounded != 0, small)
        write = partial(bound, decimals=decimals)
        yield Field(low, lambda x: f", {reading.coverage(self._result)} [{write(x)}")
        yield Field(high, lambda x: f", {write(x)}]")

    def _tests(self, part: Slice, is_estimate: bool) -> Iterator[Field]:
        result = self._result
        if is_estimate:
            tests = {t: f" {phrases.test_name(result, t)}" for t in reading.needed_tests(result)}
        else:
            tests = {f"p_{part.variable.removesuffix('_mean')}": ""}
        for test, name in tests.items():
            if test in result:
                p = result[test].sel(part.labels)
                # Four decimals decide the text. The excess keeps a tie from rounding down.
                coarse = p.copy(data=np.floor(p.values * 1e4 + 1e-9) / 1e4 + 1e-9)
                yield Field(coarse, partial(_p_text, name=name))


def _p_text(p: float, name: str) -> str:
    return f"; {p_is(p)}{name}"


def _labels(coordinate: xr.DataArray) -> list[str]:
    if coordinate.name in ("time", "other_time"):
        return [f"{ms(time)} ms" for time in coordinate.values]
    return [str(label) for label in coordinate.values]


def _coded(values: np.ndarray, write: Callable[[Any], str]) -> dict[str, Any]:
    distinct, codes = np.unique(values.ravel(), return_inverse=True)
    dtype = np.min_scalar_type(len(distinct)).newbyteorder("<")
    deflated = zlib.compress(codes.astype(dtype).tobytes())
    return {
        "texts": [write(value) for value in distinct.tolist()],
        "bytes": dtype.itemsize,
        "codes": b64encode(deflated).decode(),
    }
