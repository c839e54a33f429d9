"""Significant intervals and clusters, as tables that sit beside the maps in a result."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from clusterrsa.labelled.correction import Clusters
from clusterrsa.schema import Variable

_COLUMNS = {
    "model": Variable("Model"),
    "other_model": Variable("Second model of the pair"),
    "contrast": Variable("Difference between conditions"),
    "channel": Variable("Channel"),
    "start": Variable("First sample", "s"),
    "stop": Variable("Last sample", "s"),
    "peak_time": Variable("Time of the largest absolute value", "s"),
    "peak": Variable("Value at the peak"),
    "peak_channel": Variable("Channel of the largest absolute value"),
    "channels": Variable("Channels, separated by commas"),
    "size": Variable("Number of points"),
    "mass": Variable("Sum of the test statistic"),
    "p": Variable("Corrected p-value"),
}
_TYPES: dict[str, type] = {"size": int}
_TYPES |= dict.fromkeys(["start", "stop", "peak_time", "peak", "mass", "p"], float)


def table_variables(name: str, row: str) -> dict[str, Variable]:
    """Descriptions for the table `name`, whose rows are each a `row`."""
    return {
        f"{name}_{column}": Variable(f"{row}: {text[0].lower()}{text[1:]}", units)
        for column, (text, units) in _COLUMNS.items()
    }


VARIABLES = {
    **table_variables("interval", "Significant interval"),
    **table_variables("cluster", "Cluster"),
}


def interval_table(
    score: xr.DataArray, significant: xr.DataArray, min_duration: float = 0, name: str = "interval"
) -> xr.Dataset:
    """Runs of significant samples, with a column for each dimension other than time.

    A run of n samples lasts n sampling periods. One that is under `min_duration` is left out.

    Examples
    --------
    >>> score = xr.DataArray([[0, 2, 3, 0]], {"model": ["a"], "time": [0, 0.1, 0.2, 0.3]})
    >>> interval_table(score, score > 1)["interval_stop"].values.tolist()
    [0.2]
    """
    score = score.transpose(..., "time")
    dims, times, values = score.dims[:-1], score["time"].values, score.values
    labels = [score[dim].values for dim in dims]
    edges = np.diff(significant.transpose(*score.dims).values.astype(np.int8), prepend=0, append=0)
    period = times[1] - times[0] if len(times) > 1 else np.inf
    rows = []
    for (*place, start), stop in zip(np.argwhere(edges > 0), np.where(edges < 0)[-1], strict=True):
        if (stop - start) * period >= min_duration * (1 - 1e-6):
            course = values[tuple(place)]
            peak = start + np.abs(course[start:stop]).argmax()
            names = [along[position] for along, position in zip(labels, place, strict=True)]
            rows.append([*names, times[start], times[stop - 1], times[peak], course[peak]])
    return _table(name, [*map(str, dims), "start", "stop", "peak_time", "peak"], rows)


def cluster_table(
    score: xr.DataArray, clusters: Mapping[str, Clusters], name: str = "cluster", by: str = "model"
) -> xr.Dataset:
    """Each model's clusters with p under 1, heaviest first. `score` may lack `channel`."""
    columns = [by, "start", "stop", "peak_time", "peak", "size", "mass", "p"]
    spatial = "channel" in score.dims
    times = score["time"].values
    channels = score["channel"].values if spatial else np.array([""])
    rows = []
    for model, (labels, masses, p) in clusters.items():
        values = score.sel({by: model}).transpose(..., "time").values.ravel()
        inside = np.flatnonzero(labels >= 0)
        inside = inside[np.argsort(labels.flat[inside], kind="stable")]
        ends = np.cumsum(np.bincount(labels.flat[inside] + 1))
        for number in np.flatnonzero(p < 1):
            points = inside[ends[number] : ends[number + 1]]
            where, when = np.divmod(points, len(times))
            peak = np.abs(values[points]).argmax()
            row = [model, times[when.min()], times[when.max()], times[when[peak]]]
            row += [values[points[peak]], len(points), masses[number], p[number]]
            places = [channels[where[peak]], ", ".join(channels[np.unique(where)])]
            rows.append(row + places if spatial else row)
    return _table(name, [*columns, "peak_channel", "channels"] if spatial else columns, rows)


def _table(name: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> xr.Dataset:
    cells = np.array(rows, object).reshape(len(rows), len(columns))
    return xr.Dataset(
        {
            f"{name}_{column}": (name, values.astype(_TYPES.get(column, object)))
            for column, values in zip(columns, cells.T, strict=True)
        }
    )
