"""Tables of text, and the ways to fill and join them."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.report import reading, views
from clusterrsa.wording import bounds, number, p_value

Row = dict[str, str]
Columns = dict[str, Sequence[str]]


class Table(NamedTuple):
    """Rows of text. `source` is what `clusterrsa query` takes to print its numbers in full."""

    title: str
    rows: list[Row]
    note: str = ""
    source: str = ""


_NUMERIC = re.compile(r"[\d−–<\[(][\d\s.,−–<\[\]()]*( of [\d,]+)?")


def joined(parts: Mapping[views.View, list[Table]]) -> list[Table]:
    """Tables of one title as one, with a first column for each view's label."""
    tables: dict[str, Table] = {}
    for view, own in parts.items():
        first = {dim.capitalize(): label for dim, label in view.labels}
        for table in own:
            whole = tables.setdefault(table.title, table._replace(rows=[]))
            whole.rows.extend(first | row for row in table.rows)
            if table.note != whole.note:
                tables[table.title] = whole._replace(note="")
    return list(tables.values())


def headings(table: Table) -> dict[str, bool]:
    """Each column that any row has, and whether it holds numbers. The first names the rows."""
    names = dict.fromkeys(heading for row in table.rows for heading in row)
    return {
        name: position > 0 and all(_NUMERIC.fullmatch(row.get(name, "0")) for row in table.rows)
        for position, name in enumerate(names)
    }


def rows_of(columns: Columns) -> list[Row]:
    """Rows from columns of equal length."""
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def cells(
    result: xr.Dataset, places: pd.DataFrame, titles: Mapping[str, str], decimals: int
) -> Columns:
    """The variables that the result has, at the rows of `places`, which are like `peaks`'."""
    columns: Columns = {}
    for name, heading in titles.items():
        if name not in result:
            continue
        values = reading.at_peaks(result[name], places)
        if "bound" in result[name].dims:
            if not np.isnan(values).all():
                columns[heading] = [bounds(ends, decimals) for ends in values]
        elif name.startswith("p_"):
            columns[heading] = [p_value(p) for p in values]
        else:
            columns[heading] = [number(value, decimals) for value in values]
    return columns
