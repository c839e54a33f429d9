"""Trials from the objects that a notebook holds."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import xarray as xr

from clusterrsa.eeg import columns as cols
from clusterrsa.eeg.arrays import Arrays
from clusterrsa.eeg.columns import Columns
from clusterrsa.eeg.datasets import DIMS, Labelled, trial_labels, with_axes
from clusterrsa.eeg.discovery import Run
from clusterrsa.eeg.events import EventReader
from clusterrsa.eeg.formats.objects import from_epochs, from_evokeds
from clusterrsa.eeg.layout import plan_layout, settings_for_object, unused_sensors
from clusterrsa.eeg.pieces import check_epochs, epoch_pieces
from clusterrsa.eeg.settings import EventSettings, PreprocessSettings
from clusterrsa.eeg.source import Epoched
from clusterrsa.eeg.survey import require_trials, skip_reasons
from clusterrsa.eeg.tfr import ROW, power_of
from clusterrsa.errors import InputError

_TO_MICROVOLTS = {"V": 1e6, "mV": 1e3}
_UNKEPT = "unkept_"
_REMADE = ("trial", "subject", "event")  # Stored trials have these already.


def given_trials(
    data: Any,
    columns: Mapping[str, str] = MappingProxyType({}),
    *,
    subject: str = "",
    sensors: str | None = None,
) -> xr.Dataset:
    """One subject's trials.

    Parameters
    ----------
    data
        `mne.Epochs` or `EpochsTFR`; a list of `mne.Evoked` whose comments are the words; or xarray
        data over (trial, channel, time) with a `word` coordinate, or over (word, channel, time),
        where `n_trials` may count the trials and a word or channel that is all NaN is missing.
        xarray data is in microvolts unless its `units` say "V" or "mV", or it has the coordinates
        `channel_type` or `channel_unit`.
    columns
        The data's own names for trial columns.
    subject
        The subject's name.
    sensors
        Which of an MNE object's sensors to take. Default: its EEG, or else its MEG.

    Examples
    --------
    >>> coords = {"word": ["cat", "dog"], "channel": ["Cz"], "time": [0.0, 0.1]}
    >>> given_trials(xr.DataArray(np.eye(2)[:, None], coords))["eeg"].dims
    ('trial', 'channel', 'time')
    """
    origin = f"the data of subject {subject!r}" if subject else "the data"
    if not isinstance(columns, Mapping):
        raise InputError(f'columns must be a dict, such as {{"word": "item"}}, not {columns!r}.')
    if isinstance(data, xr.DataArray | xr.Dataset):
        data = Arrays.of(data, origin)
    if isinstance(data, Arrays):
        if sensors:
            raise InputError("sensors applies to MNE's objects. Select an array's channels itself.")
        return _from_arrays(data.recorded(), columns, subject, origin)
    import mne

    if isinstance(data, mne.BaseEpochs):
        return _from_source(from_epochs(data, origin), columns, subject, sensors)
    if isinstance(data, mne.time_frequency.EpochsTFR):
        return _from_tfr(data, columns, subject, sensors, origin)
    if isinstance(data, list | tuple) and all(isinstance(item, mne.Evoked) for item in data):
        return _from_source(from_evokeds(data, origin), columns, subject, sensors)
    raise InputError(
        f"{origin} is a {type(data).__name__}. Pass mne.Epochs, a list of mne.Evoked, or xarray "
        "data with the dimensions trial (or word), channel and time. clusterrsa.source_trials "
        "makes that of source estimates and label time courses."
    )


def _from_source(
    source: Epoched, aliases: Mapping[str, str], subject: str, sensors: str | None
) -> xr.Dataset:
    steps = PreprocessSettings()
    layout = plan_layout([source], settings_for_object(source, sensors), steps)
    table, _ = EventReader(source, aliases, EventSettings(), Run(label="", file=Path())).read()
    table["skipped"] = skip_reasons(table, 0, source.name)
    rows, coords = _kept(table, subject, source.name)
    eeg = np.empty((len(rows), len(layout.names), len(source.times)), np.float32)
    done = slice(0, 0)
    for piece in epoch_pieces(source, layout, steps, rows):
        done = slice(done.stop, done.stop + len(piece))
        check_epochs(piece, layout.inputs, rows[done], table["word"][rows[done]], source.name)
        eeg[done] = piece if layout.mix is None else layout.mix @ piece
    attrs = {"baselined": source.baselined, "excluded": "", "interpolated": layout.interpolated}
    attrs |= {"unused_sensors": unused_sensors(source, layout), "left_out": list(layout.left_out)}
    axes = layout.names, layout.positions, source.times
    return with_axes({"eeg": (DIMS, eeg)}, coords, *axes, attrs, layout.kinds)


def _from_tfr(
    tfr: Any, aliases: Mapping[str, str], subject: str, sensors: str | None, origin: str
) -> xr.Dataset:
    """Trials of log power, with all its frequencies in `power` for `band` to choose from."""
    broadband, power = power_of(tfr, sensors, origin)
    trials = _from_arrays(Arrays.of(broadband, origin), aliases, subject, origin)
    trials["power"] = ("trial", "channel", "frequency", "time"), power[trials[ROW].values]
    return trials.drop_vars(ROW).assign_coords(frequency=tfr.freqs)


def _from_arrays(data: Arrays, aliases: Mapping[str, str], subject: str, origin: str) -> xr.Dataset:
    dim, eeg = data.rows, data.eeg()
    given = {k: v for k, (dims, v) in data.beside.items() if dims == (dim,) and k not in _REMADE}
    table = cols.standardise(given, aliases, origin)
    table.setdefault("onset", np.full(len(eeg), np.nan))
    table["skipped"] = skip_reasons(table, 0, origin)
    if dim == "word":
        table.setdefault("n_trials", np.ones(len(eeg), np.int64))
        for row in np.flatnonzero(np.isnan(eeg[:, 0, 0])):
            table["skipped"][row] = "missing" if np.isnan(eeg[row]).all() else table["skipped"][row]
    rows, coords = _kept(table, subject, origin)
    kept = slice(None) if np.array_equal(rows, np.arange(len(eeg))) else rows
    eeg = np.ascontiguousarray(eeg[kept], np.float32)
    if scale := _TO_MICROVOLTS.get(data.signal.attrs.get("units", "")):
        eeg = eeg * np.float32(scale)
    check_epochs(eeg, data.channels, rows, table["word"][rows], origin)
    signals: Labelled = {"eeg": (DIMS, eeg)}
    dims, baseline = data.beside.get("baseline", ((), eeg))
    if dims == (dim, "channel"):
        signals["baseline"] = DIMS[:2], baseline[kept] * (scale or 1)
    attrs = {"baselined": data.baselined, "excluded": ""}
    if "anatomy" in data.beside:
        attrs["anatomy"] = str(data.beside["anatomy"][1].flat[0])
    axes = data.channels, data.positions(), data.times
    return with_axes(signals, coords, *axes, attrs, *data.types_and_units(origin))


def _kept(table: Columns, subject: str, origin: str) -> tuple[np.ndarray, Labelled]:
    """The rows that are trials, in time order, and their coordinates."""
    require_trials(table, origin)
    order = cols.time_order(table, origin)
    table = cols.take(cols.with_tokens(table), order)
    labels = trial_labels(table, table["skipped"], subject)
    # Words that were skipped were still heard, so they stay among the events.
    unkept = cols.take(table, np.flatnonzero(table["skipped"] != ""))
    if (unkept["word"] != "").any():
        labels |= {_UNKEPT + name: ("dropped", column) for name, column in unkept.items()}
    return order[table["skipped"] == ""], labels


def renumbered(trials: xr.Dataset) -> xr.Dataset:
    """`given_trials` whose `event` is the trial's row in their `given_survey`."""
    rows = np.arange(trials.sizes["trial"])
    if _UNKEPT + "word" in trials or np.array_equal(trials.variables["event"].values, rows):
        return trials
    return trials.assign_coords(event=("trial", rows))


def given_survey(trials: xr.Dataset) -> xr.Dataset:
    """The events of `given_trials`: the trials, and all others if any of those is a word."""
    variables = trials.variables
    columns = {
        str(name): variable.values
        for name, variable in variables.items()
        if variable.dims == ("trial",) and name not in ("event", "subject")
    }
    columns["skipped"] = cols.filled(trials.sizes["trial"], "")
    if _UNKEPT + "word" in trials:
        order = np.argsort(np.concatenate([variables["event"], variables["dropped_event"]]))
        for name, kept in columns.items():
            columns[name] = np.concatenate([kept, variables[_UNKEPT + name].values])[order]
    along: Labelled = {name: ("event", column) for name, column in columns.items()}
    channels, times = variables["channel"].values.tolist(), variables["time"].values
    return with_axes({}, along, channels, variables["channel_position"].values, times, trials.attrs)
