"""Log power in a frequency band, in place of voltage.

The signal passes MNE's default band-pass filter, and its power is the squared magnitude of the
analytic signal, in decibels.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from clusterrsa.analyses.base import Band
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.transforms import costs
from clusterrsa.analyses.transforms.pieces import batches
from clusterrsa.errors import InputError
from clusterrsa.labelled.channels import DECIBELS
from clusterrsa.labelled.continuous import DIMS, epoch_samples, stretches
from clusterrsa.labelled.trials import View, read_patterns
from clusterrsa.stage import Stage, Stream, each

# With fewer cycles, an epoch's edges reach all of it.
_FEWEST_CYCLES = 2
_PIECE_VALUES = 1_000_000


def as_band_power(materials: Materials, band: Band) -> Materials:
    """The materials with power as their signal: from the continuous one, where there is one."""
    _check(materials, band)
    name, subjects = f"power at {band[0]:g}-{band[1]:g} Hz", each(materials.subjects)
    continuous = None
    if _is_power(materials):
        inputs, cost = {"trials": materials.trials}, costs.of_trials(materials)
        trials = Stage(name, given_power, inputs, {"band": band}, subjects, **cost)
    elif materials.continuous:
        continuous = Stage(
            f"continuous {name}",
            continuous_power,
            {"continuous": materials.continuous},
            {"band": band},
            subjects,
            **costs.of_continuous(materials.continuous),
        )
        inputs = {"power": continuous, "table": materials.tables}
        parameters = {"baseline": materials.baseline}
        cost = costs.of_trials(materials, held=continuous.memory)
        trials = Stage(name, cut_power, inputs, parameters, subjects, **cost)
    else:
        inputs, cost = {"trials": materials.trials}, costs.of_trials(materials)
        epochs = {"band": band, "baseline": materials.baseline}
        trials = Stage(name, epoch_power, inputs, epochs, subjects, **cost)
    return replace(
        materials,
        trials=trials,
        continuous=continuous,
        averages=None,
        baselined=False,
        channel_units=(DECIBELS,) * len(materials.channels),
    )


def _is_power(materials: Materials) -> bool:
    return DECIBELS in materials.channel_units


def _check(materials: Materials, band: Band) -> None:
    low, high = band
    if _is_power(materials):
        return
    if materials.averaged:
        raise InputError(
            "band needs single trials, and the EEG files hold averages, in which oscillations "
            "cancel. Use epochs or continuous recordings."
        )
    duration = np.ptp(materials.times)
    if not materials.continuous and low * duration < _FEWEST_CYCLES:
        raise InputError(
            f"band: {low:g} Hz is too low for epochs of {duration:g} s, which must hold "
            f"{_FEWEST_CYCLES} cycles. Raise the band, or use longer epochs or the continuous "
            "recordings."
        )
    nyquist = materials.rate / 2
    if high >= nyquist * (1 - 1e-9):
        raise InputError(
            f"band: {high:g} Hz is not below the Nyquist frequency of {nyquist:g} Hz, which is "
            "half the sampling rate. Lower the band, or keep a higher rate."
        )


def given_power(trials: xr.Dataset, band: Band) -> xr.Dataset:
    """Trials of the mean over the band of a user's own time-frequency power."""
    if "power" not in trials:
        raise InputError("band: these data are in dB already. Remove it, or give the voltages.")
    frequencies = trials["frequency"].values
    inside = (frequencies >= band[0] - 1e-9) & (frequencies <= band[1] + 1e-9)
    if not inside.any():
        raise InputError(
            f"band: the power has no frequency from {band[0]:g} to {band[1]:g} Hz. Its own run "
            f"from {frequencies.min():g} to {frequencies.max():g} Hz."
        )
    decibels = 10 * np.log10(trials["power"].values[:, :, inside].mean(2))
    return trials.drop_dims("frequency").assign(eeg=(("trial", "channel", "time"), decibels))


def continuous_power(continuous: xr.Dataset, band: Band) -> xr.Dataset:
    """The continuous signal's power, filtered within each recorded stretch."""
    eeg, rate = continuous["eeg"].values, continuous.attrs["rate"]
    power = np.zeros(eeg.shape, np.float32)
    for first, stop in stretches(continuous["recorded"].values):
        step = max(1, _PIECE_VALUES // (stop - first))
        for channel in range(0, eeg.shape[1], step):
            piece = slice(first, stop), slice(channel, channel + step)
            power[piece] = _decibels(_analytic(eeg[piece].T, rate, band)).T
    return continuous.assign(eeg=(DIMS, power)).assign_attrs(offsets=True)


def cut_power(power: xr.Dataset, table: xr.Dataset, baseline: range | None) -> Stream:
    """Trials of continuous power. `table` holds all of the trials but their signal."""
    windows = sliding_window_view(power["eeg"].values, power.sizes["time"], axis=0)
    firsts = epoch_samples(power, table["event"].values)
    pieces = (windows[firsts[rows]] for rows in batches(table))
    return _as_trials(pieces, table, baseline)


def epoch_power(trials: xr.Dataset, band: Band, baseline: range | None) -> Stream:
    """Trials of power, from epochs that are mirrored at both ends."""
    times = trials["time"].values
    count, rate = len(times), (len(times) - 1) / np.ptp(times)
    # Every step is linear, so one matrix (time, time) does all of them.
    mirrored = np.pad(np.eye(count), [(0, 0), (count, count)], "reflect")
    analytic = _analytic(mirrored, rate, band)[:, count:-count]
    real_and_imaginary = np.ascontiguousarray(analytic, np.complex64).view(np.float32)
    view = View(tuple(trials["channel"].values), range(count))

    def pieces() -> Iterator[np.ndarray]:
        for rows in batches(trials):
            epochs = read_patterns(trials, rows, view)
            epochs -= epochs.mean(2, keepdims=True)
            filtered = epochs.reshape(-1, count) @ real_and_imaginary
            yield _decibels(filtered.view(np.complex64)).reshape(epochs.shape)

    return _as_trials(pieces(), trials.drop_vars(["eeg", "baseline"], errors="ignore"), baseline)


def _analytic(signal: np.ndarray, rate: float, band: Band) -> np.ndarray:
    """The analytic signal (channel, sample) within the band."""
    from mne.filter import filter_data
    from scipy.fft import next_fast_len
    from scipy.signal import hilbert

    centred = signal - signal.mean(1, dtype=float, keepdims=True)
    filtered = filter_data(centred, rate, *band, verbose="error")
    return hilbert(filtered, next_fast_len(signal.shape[1]))[:, : signal.shape[1]]


def _decibels(analytic: np.ndarray) -> np.ndarray:
    """A channel that is exactly flat, such as the reference, stays 0."""
    amplitude = np.abs(analytic)
    return 20 * np.log10(amplitude, out=amplitude, where=amplitude > 0)


def _as_trials(pieces: Iterable[np.ndarray], table: xr.Dataset, baseline: range | None) -> Stream:
    """Trials of power, less the mean of the study's baseline samples if it has any."""
    removed = []

    def corrected() -> Iterator[np.ndarray]:
        for piece in pieces:
            if baseline:
                removed.append(piece[:, :, baseline.start : baseline.stop].mean(2))
                piece -= removed[-1][:, :, None]
            yield piece

    def rest() -> xr.Dataset:
        trials = table.compute().assign_attrs(baselined=False)
        if baseline:
            trials["baseline"] = ("trial", "channel"), np.concatenate(removed)
        return trials

    return Stream("eeg", ("trial", "channel", "time"), corrected(), rest)
