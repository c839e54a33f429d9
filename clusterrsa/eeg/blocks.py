"""Survey and trials blocks from plain arrays."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import xarray as xr

from clusterrsa.eeg.columns import Columns, filled, take

DIMS = ("trial", "channel", "time")

Labelled = dict[str, tuple[str | tuple[str, ...], np.ndarray]]


def block(
    variables: Labelled,
    coords: Labelled,
    channels: Sequence[str],
    positions: np.ndarray,
    times: np.ndarray,
    attrs: Mapping[str, Any],
) -> xr.Dataset:
    """A Dataset with the channel and time axes, made without xarray's slow guessing of types."""
    axes = _axes(tuple(channels), np.asarray(times, float).tobytes())
    coords = {**coords, "channel_position": (("channel", "axis"), positions)}
    indexed = xr.Coordinates({**axes.variables, **_variables(coords)}, dict(axes.xindexes))
    return xr.Dataset(_variables(variables), indexed, attrs)


def trial_labels(table: Columns, reasons: np.ndarray, subject: str) -> Labelled:
    """The coordinates of the events that have no reason to be dropped, and a record of the rest."""
    kept, dropped = np.flatnonzero(reasons == ""), np.flatnonzero(reasons != "")
    columns = take(table, kept) | {"subject": filled(len(kept), subject), "event": kept}
    return {
        **{name: ("trial", column) for name, column in columns.items() if name != "skipped"},
        "dropped_event": ("dropped", dropped),
        "dropped_reason": ("dropped", reasons[dropped]),
    }


def _variables(labelled: Labelled) -> dict[str, xr.Variable]:
    return {name: xr.Variable(*pair, fastpath=True) for name, pair in labelled.items()}


@lru_cache(4)
def _axes(channels: tuple[str, ...], times: bytes) -> xr.Coordinates:
    return xr.Coordinates({"channel": np.array(channels, object), "time": np.frombuffer(times)})
