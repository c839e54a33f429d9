"""MNE's source estimates and label time courses as xarray data. No source is modelled here."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.eeg import columns as cols
from clusterrsa.eeg.columns import Columns
from clusterrsa.eeg.datasets import DIMS
from clusterrsa.eeg.discovery import Run
from clusterrsa.eeg.events import EventReader
from clusterrsa.eeg.formats.objects import from_epochs
from clusterrsa.eeg.settings import EventSettings
from clusterrsa.errors import InputError

# MNE's currents are in ampere metres, about 1e-10, and its dSPM or sLORETA values are about 1.
_LARGEST_CURRENT = 1e-4
_NANO = 1e9
_SCALAR = ("SourceEstimate", "VolSourceEstimate", "MixedSourceEstimate")
_VECTOR = ("VectorSourceEstimate", "VolVectorSourceEstimate", "MixedVectorSourceEstimate")


class _Axes(NamedTuple):
    """`anatomy` names the brain whose vertices the channels are, if that is known."""

    channels: list[str]
    times: np.ndarray
    kind: str
    anatomy: str = ""


def is_estimate(value: Any) -> bool:
    """Whether this is any of MNE's source estimates."""
    return _is_one_of(value, _SCALAR + _VECTOR)


def source_trials(
    estimates: Iterable[Any],
    events: Any,
    *,
    labels: Sequence[Any] | None = None,
    times: Sequence[float] | np.ndarray | None = None,
    unit: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> xr.DataArray:
    """One subject's source estimates or label time courses, as data for any analysis.

    Parameters
    ----------
    estimates
        One for each trial, as a list or a generator: the surface, volume or mixed estimates of
        `mne.minimum_norm.apply_inverse_epochs`, or the arrays (label, time) of
        `mne.extract_label_time_course`.
    events
        The `mne.Epochs` that they were made from, or a table with a row for each: `word`, `onset`
        in seconds if it is known, and any other columns.
    labels
        For label time courses: the `mne.Label` objects, or their names.
    times
        For label time courses: the seconds of their samples. Default: those of the epochs.
    unit
        The unit of the values, which then stay as they are. Default: currents are turned from
        ampere metres into "nAm", and other values, such as dSPM, are "a.u.".
    columns
        Your names for trial columns, such as `{"word": "item"}`.

    Returns
    -------
    xarray.DataArray
        (trial, channel, time). A channel is a label, or a vertex such as "lh.12" or "vol.340".

    Examples
    --------
    >>> import clusterrsa
    >>> import numpy as np
    >>> import pandas as pd
    >>> courses, table = np.ones((2, 1, 3)), pd.DataFrame({"word": ["cat", "dog"]})
    >>> clusterrsa.source_trials(courses, table, labels=["STG-lh"], times=[0, 0.1, 0.2]).dims
    ('trial', 'channel', 'time')
    """
    if is_estimate(estimates) or not isinstance(estimates, Iterable):
        raise InputError(
            "give a list with an estimate for each trial, as apply_inverse_epochs does."
        )
    table, epoch_times, baselined = _trial_table(events, columns or {})
    count = len(table["word"])
    signal, axes, first, given = np.empty(0, np.float32), None, None, 0
    for given, estimate in enumerate(estimates, 1):
        if axes is None:
            axes, first = _axes(estimate, labels, times, epoch_times), estimate
            signal = np.empty((count, len(axes.channels), len(axes.times)), np.float32)
        if given <= count:
            signal[given - 1] = _values(estimate, first, axes, given)
    if given != count or axes is None:
        raise InputError(
            f"there are {given} estimates, and events has {count} trials. Give the epochs that "
            "the estimates were made from, or their metadata."
        )
    if unit is None:
        is_current = 0 < max(signal.max(), -signal.min()) < _LARGEST_CURRENT
        unit = "nAm" if is_current else "a.u."
        signal *= _NANO if is_current else 1
    coordinates = {
        **{name: ("trial", column) for name, column in table.items()},
        "channel": np.array(axes.channels, object),
        "time": axes.times,
        "channel_type": axes.kind,
        "channel_unit": unit,
        "anatomy": axes.anatomy,
    }
    return xr.DataArray(signal, coordinates, DIMS, attrs={"baselined": baselined})


def _is_one_of(value: Any, classes: Sequence[str]) -> bool:
    """Nothing is imported for values that cannot be MNE's."""
    if "mne.source_estimate" not in sys.modules:
        return False
    return isinstance(value, tuple(getattr(sys.modules["mne"], name) for name in classes))


def _trial_table(events: Any, aliases: Mapping[str, str]) -> tuple[Columns, Any, bool]:
    """The trials' columns and, from epochs, their times and whether they had a baseline."""
    if isinstance(events, pd.DataFrame):
        return cols.standardise(cols.from_frame(events), aliases, "events"), None, False
    import mne

    if not isinstance(events, mne.BaseEpochs):
        raise InputError(
            "source estimates do not know their words. As `events`, give the mne.Epochs that they "
            "were made from, or a table with a `word` for each."
        )
    source = from_epochs(events, "events")
    table, _ = EventReader(source, aliases, EventSettings(), Run(label="", file=Path())).read()
    return table, source.times, source.baselined


def _axes(estimate: Any, labels: Sequence[Any] | None, times: Any, epoch_times: Any) -> _Axes:
    if _is_one_of(estimate, _VECTOR):
        raise InputError(
            "vector source estimates have three values for each vertex. Give their magnitude(), or "
            'use pick_ori="normal".'
        )
    if is_estimate(estimate):
        if labels is not None or times is not None:
            raise InputError(
                "labels and times apply to the arrays of mne.extract_label_time_course. Call that "
                "first, or remove them."
            )
        return _Axes(vertex_names(estimate), estimate.times, "source", estimate.subject or "")
    times = epoch_times if times is None else times
    if labels is None or times is None:
        raise InputError("label time courses need `labels`, and `times` unless events are epochs.")
    names = [str(getattr(label, "name", label)) for label in labels]
    return _Axes(names, np.asarray(times, float), "region")


def vertex_names(estimate: Any) -> list[str]:
    """In the order of the estimate's rows, which is that of `mne.spatial_src_adjacency`."""
    parts = [] if _is_one_of(estimate, ["VolSourceEstimate"]) else ["lh", "rh"]
    volumes = len(estimate.vertices) - len(parts)
    parts += ["vol"] if volumes == 1 else [f"vol{number + 1}" for number in range(volumes)]
    spaces = zip(parts, estimate.vertices, strict=True)
    return [f"{part}.{vertex}" for part, vertices in spaces for vertex in vertices]


def _values(estimate: Any, first: Any, axes: _Axes, number: int) -> np.ndarray:
    """An estimate's values (channel, time), if it is like the first."""
    values = np.asarray(estimate.data if is_estimate(estimate) else estimate)
    shape = len(axes.channels), len(axes.times)
    if values.shape != shape or values.dtype.kind not in "fiu":
        raise InputError(
            f"estimate {number} must hold real numbers for {shape[0]} {axes.kind}s and {shape[1]} "
            f"times, but holds {values.dtype} in the shape {values.shape}."
        )
    if is_estimate(first):
        alike = is_estimate(estimate) and np.allclose(estimate.times, first.times, atol=1e-6)
        if not alike or not all(map(np.array_equal, estimate.vertices, first.vertices)):
            raise InputError(f"estimate {number} has other vertices or times than the first.")
    return values
