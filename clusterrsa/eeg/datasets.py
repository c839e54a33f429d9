"""The survey and trials Datasets, from plain arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from clusterrsa.eeg.columns import Columns, filled, take
from clusterrsa.labelled.channels import UNITS

DIMS = ("trial", "channel", "time")

Labelled = dict[str, tuple[str | tuple[str, ...], np.ndarray]]


def with_axes(
    variables: Labelled,
    coords: Labelled,
    channels: Sequence[str],
    positions: np.ndarray,
    times: np.ndarray,
    attrs: Mapping[str, Any],
    types: Sequence[str] = (),
    units: Sequence[str] = (),
) -> xr.Dataset:
    """A Dataset with the channel and time axes. Channels are EEG unless `types` are given."""
    types = types or ["eeg"] * len(channels)
    units = units or [UNITS[kind] for kind in types]
    axes: Labelled = {
        "channel": ("channel", np.array(channels, object)),
        "time": ("time", np.asarray(times, float)),
        "channel_type": ("channel", np.array(types, object)),
        "channel_unit": ("channel", np.array(units, object)),
        "channel_position": (("channel", "axis"), positions),
    }
    return xr.Dataset(_as_they_are(variables), _as_they_are(axes | coords), attrs)


def _as_they_are(arrays: Labelled) -> dict[str, xr.Variable]:
    """Otherwise xarray searches every array of text for dates, which takes most of its time."""
    return {name: xr.Variable(*array, fastpath=True) for name, array in arrays.items()}


def trial_labels(table: Columns, reasons: np.ndarray, subject: str) -> Labelled:
    """The coordinates of the events that have no reason to be dropped, and a record of the rest."""
    kept, dropped = np.flatnonzero(reasons == ""), np.flatnonzero(reasons != "")
    columns = take(table, kept) | {"subject": filled(len(kept), subject), "event": kept}
    return {
        **{name: ("trial", column) for name, column in columns.items() if name != "skipped"},
        "dropped_event": ("dropped", dropped),
        "dropped_reason": ("dropped", reasons[dropped]),
    }
