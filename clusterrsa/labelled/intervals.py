"""Significant intervals and clusters, as tables that sit beside the maps in a result."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from clusterrsa.labelled.correction import Clusters
from clusterrsa.labelled.nulls import MAP_DIMS
from clusterrsa.schema import Variable

_COLUMNS = {
    "model": Variable("Model"),
    "other_model": Variable("Second model of the pair"),
    "contrast": Variable("Difference between conditions"),
    "condition": Variable("Condition"),
    "channel": Variable("Channel"),
    "other_time": Variable("Second time of the pairs of times", "s"),
    "other_start": Variable("First of the other times", "s"),
    "other_stop": Variable("Last of the other times", "s"),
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
_TYPES |= dict.fromkeys(["other_time", "other_start", "other_stop"], float)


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
    passed = significant.transpose(*score.dims).values.astype(np.int8)
    edges = np.diff(passed, prepend=0, append=0)
    starts, stops = np.argwhere(edges > 0), np.argwhere(edges < 0)[:, -1]
    period = times[1] - times[0] if len(times) > 1 else np.inf
    rows = []
    for (*place, start), stop in zip(starts, stops, strict=True):
        if (stop - start) * period >= min_duration * (1 - 1e-6):
            course = values[tuple(place)]
            peak = start + np.abs(course[start:stop]).argmax()
            names = [along[position] for along, position in zip(labels, place, strict=True)]
            rows.append([*names, times[start], times[stop - 1], times[peak], course[peak]])
    return _table(name, [*map(str, dims), "start", "stop", "peak_time", "peak"], rows)


def cluster_table(
    score: xr.DataArray, clusters: Sequence[Clusters], name: str = "cluster"
) -> xr.Dataset:
    """Each map's clusters with p under 1, heaviest first.

    `score` has labels such as `model`, and then `channel`, `time` or both. `clusters` has an
    entry for each combination of the labels. A plane of times is symmetric, so a cluster and its
    mirror image are listed once, with `other_time` as the earlier time.
    """
    dims = [str(dim) for dim in score.dims if dim not in MAP_DIMS]
    columns = [*dims]
    if "other_time" in score.dims:
        columns += ["other_start", "other_stop"]
    if "time" in score.dims:
        columns += ["start", "stop", "peak_time"]
    columns += ["peak", "size", "mass", "p"]
    if "channel" in score.dims:
        columns += ["peak_channel", "channels"]
    names = product(*(score[dim].values for dim in dims))
    maps = score.transpose(*dims, *MAP_DIMS, missing_dims="ignore").values
    rows = []
    for labels, values, own in zip(names, maps.reshape(len(clusters), -1), clusters, strict=True):
        for cells in _described(own, values, score):
            cells |= dict(zip(dims, labels, strict=True))
            rows.append([cells[column] for column in columns])
    return _table(name, columns, rows)


def _described(clusters: Clusters, values: np.ndarray, score: xr.DataArray) -> Iterator[dict]:
    """The cells of each cluster's row, given the map's flattened values."""
    times = score["time"].values if "time" in score.dims else np.zeros(1)
    channels = score["channel"].values if "channel" in score.dims else np.array([""])
    inside = np.flatnonzero(clusters.labels >= 0)
    inside = inside[np.argsort(clusters.labels.flat[inside], kind="stable")]
    ends = np.cumsum(np.bincount(clusters.labels.flat[inside] + 1))
    for number in np.flatnonzero(clusters.p < 1):
        points = inside[ends[number] : ends[number + 1]]
        where, when = np.divmod(points, len(times))
        peak = np.abs(values[points]).argmax()
        if "other_time" in score.dims:
            if where.min() > when.min():
                continue
            rows = {"other_start": times[where.min()], "other_stop": times[where.max()]}
        else:
            listed = ", ".join(channels[np.unique(where)])
            rows = {"peak_channel": channels[where[peak]], "channels": listed}
        yield rows | {
            "start": times[when.min()],
            "stop": times[when.max()],
            "peak_time": times[when[peak]],
            "peak": values[points[peak]],
            "size": len(points),
            "mass": clusters.masses[number],
            "p": clusters.p[number],
        }


def _table(name: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> xr.Dataset:
    cells = np.array(rows, object).reshape(len(rows), len(columns))
    return xr.Dataset(
        {
            f"{name}_{column}": (name, values.astype(_TYPES.get(column, object)))
            for column, values in zip(columns, cells.T, strict=True)
        }
    )
