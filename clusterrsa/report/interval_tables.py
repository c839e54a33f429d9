"""The tables whose rows are stretches of time: intervals, clusters and components."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.report import naming, planes, reading
from clusterrsa.report.rows import Columns, Table, rows_of
from clusterrsa.wording import ms, number, p_value, span

_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "model": ("Model", str),
    "other_model": ("Ahead of", str),
    "contrast": ("Difference", str),
    "channel": ("Channel", str),
    "other_start": ("Other time from (ms)", ms),
    "other_stop": ("Other time to (ms)", ms),
    "start": ("From (ms)", ms),
    "stop": ("To (ms)", ms),
    "peak_time": ("Peak at (ms)", ms),
    "peak_channel": ("Peak in", str),
    "peak": ("Peak value", number),
    "size": ("Points", "{:,}".format),
    "gfp": ("Field power", partial(number, decimals=2)),
    "p": ("p", p_value),
}
_CLUSTERS = {"cluster": "p_group", "words_cluster": "p_words", "subjects_cluster": "p_subjects"}


def formatted(table: pd.DataFrame, title: str, source: str, decimals: int = 3) -> Table:
    """Those of a stored table's columns that the page knows."""
    formats = _COLUMNS | {"peak": ("Peak value", partial(number, decimals=decimals))}
    columns: Columns = {
        heading: list(map(write, table[name]))
        for name, (heading, write) in formats.items()
        if name in table
    }
    return Table(title, rows_of(columns), source=source)


def stored(result: xr.Dataset, name: str, title: str) -> Table:
    """One of the result's tables, without the rows that are not significant."""
    table = reading.table(result, name)
    if "p" in table:
        table = table[table["p"] < reading.alpha(result)]
    if result.sizes.get("channel", 1) == 1:
        table = table.drop(columns=["channel", "peak_channel"], errors="ignore")
    return formatted(table, title, name, naming.decimals(result))


def intervals(result: xr.Dataset) -> Table:
    """The stretches of time that count, as the sentences and the figures have them."""
    if planes.is_plane(result):
        return _regions(result)
    values = reading.estimate(result)
    times, labels = values["time"].values, values[values.dims[0]].values
    maps = values.values.reshape(len(labels), -1, len(times))
    passed = reading.significant(result).values.reshape(maps.shape)
    channels = values["channel"].values if values.sizes.get("channel", 1) > 1 else None
    rows = []
    for label, own, mask in zip(labels, maps, passed, strict=True):
        for first, last in reading.stretches(np.asarray(mask.any(0))):
            inside = np.where(mask, own, 0)[:, first : last + 1]
            channel, sample = np.unravel_index(np.abs(inside).argmax(), inside.shape)
            row = {values.dims[0]: label, "start": times[first], "stop": times[last]}
            row |= {"peak_time": times[first + sample], "peak": inside[channel, sample]}
            if channels is not None:
                row |= {"peak_channel": channels[channel], "size": np.count_nonzero(inside)}
            rows.append(row)
    title = "Significant intervals"
    source = reading.presentation(result).tests[0]
    table = formatted(pd.DataFrame(rows), title, source, naming.decimals(result))
    return table._replace(note="Their first and last samples are approximate.")


def _regions(result: xr.Dataset) -> Table:
    """The pairs of times that count."""
    shown, decimals = reading.presentation(result), naming.decimals(result)
    rows = [
        {
            shown.noun: str(model),
            "Earlier times": span(*region.earlier),
            "Later times": span(*region.later),
            "Apart from the diagonal": "yes" if region.apart else "no",
            "Peak value": number(region.peak, decimals),
            "Points": f"{region.size:,}",
        }
        for model in result["model"].values
        for region in planes.regions(result, model)
    ]
    return Table("Significant intervals", rows, "Their edges are approximate.", shown.tests[0])


def clusters(result: xr.Dataset) -> Iterator[Table]:
    """Where two tests ran, each has clusters of its own, and those are not findings."""
    for name, test in _CLUSTERS.items():
        if name in result.dims and test in result:
            resampled = reading.about_test(result, "resampled", test)
            table = stored(result, name, f"Significant clusters of the test over {resampled}")
            if reading.needed_tests(result) != [test]:
                table = table._replace(note="One test alone. Only the significant intervals count.")
            yield table
