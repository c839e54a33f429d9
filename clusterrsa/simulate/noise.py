"""Simulated continuous EEG: its noise, the responses in it, and the epochs cut from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.kernels.jit import jit
from clusterrsa.labelled.channels import standard_positions

# In an order that spreads any number of them over the head.
MONTAGE = (
    *("Cz", "Pz", "Fz", "C3", "C4", "P3", "P4", "F3", "F4", "Oz", "T7", "T8", "CP1", "CP2", "FC1"),
    *("FC2", "Fp1", "Fp2", "O1", "O2", "F7", "F8", "P7", "P8", "FC5", "FC6", "CP5", "CP6", "POz"),
    *("AFz", "TP9", "TP10"),
)
_FAST_SECONDS, _SLOW_SECONDS = 0.03, 60.0
_SPREAD_METRES = 0.04


@dataclass(frozen=True)
class Session:
    """One subject's signal (channel, sample) in microvolts, and events with `onset` and `word`."""

    signal: np.ndarray
    rate: float
    channels: tuple[str, ...]
    events: pd.DataFrame

    def epochs(self, window: tuple[float, float], baseline: bool = True) -> xr.DataArray:
        """Trials (trial, channel, time). The baseline is what comes before onset."""
        offsets = np.arange(round(window[0] * self.rate), round(window[1] * self.rate) + 1)
        stretches = np.lib.stride_tricks.sliding_window_view(self.signal, len(offsets), axis=1)
        eeg = np.ascontiguousarray(stretches.swapaxes(0, 1)[self.samples + offsets[0]])
        if baseline:
            eeg -= (eeg @ np.float32((offsets <= 0) / (offsets <= 0).sum()))[:, :, None]
        columns = {name: ("trial", column.to_numpy()) for name, column in self.events.items()}
        labels = {"channel": list(self.channels), "time": offsets / self.rate}
        return xr.DataArray(eeg, labels | columns, ("trial", "channel", "time"), name="eeg")

    @property
    def samples(self) -> np.ndarray:
        return np.rint(self.events["onset"].to_numpy() * self.rate).astype(int)

    def add(self, responses: np.ndarray, which: np.ndarray) -> None:
        """From each event on, add its row `which` of the responses (row, channel, sample)."""
        _superpose(self.signal, self.samples, responses.astype(np.float32), which)

    def add_wave(self, maps: np.ndarray, wave: np.ndarray) -> None:
        """From each event on, add the wave times that event's map (event, channel)."""
        starts, events = self.samples, np.arange(len(maps))
        # Responses overlap, so those of all channels would take several times the signal's memory.
        for signal, sizes in zip(self.signal, maps.astype(np.float32).T, strict=True):
            _superpose(signal[None], starts, np.outer(sizes, np.float32(wave))[:, None], events)

    def write_epochs(self, path: Path, window: tuple[float, float]) -> None:
        """Save MNE epochs with the events as their metadata, and no baseline removed."""
        import mne

        trials = self.epochs(window, baseline=False)
        info = mne.create_info(list(self.channels), self.rate, "eeg")
        events = np.column_stack([self.samples, 0 * self.samples, 0 * self.samples + 1])
        with mne.use_log_level("error"):
            volts, start = trials.values * 1e-6, trials["time"].values[0]
            mne.EpochsArray(volts, info, events, start, metadata=self.events).save(path)


def noisy_session(
    rng: np.random.Generator,
    events: pd.DataFrame,
    channels: Sequence[str],
    rate: float,
    microvolts: float = 10,
    drift: float = 0,
) -> Session:
    """Noise that is correlated between nearby channels and samples, to 3 s past the last event."""
    samples = round((events["onset"].max() + 3) * rate)
    white = rng.standard_normal((len(channels), samples), np.float32)
    noise = microvolts * smoothed(white, _FAST_SECONDS * rate)
    if drift:
        white = rng.standard_normal(white.shape, np.float32)
        noise += drift * smoothed(white, _SLOW_SECONDS * rate)
    return Session(scalp_mixing(channels) @ noise, rate, tuple(channels), events)


def scalp_mixing(channels: Sequence[str]) -> np.ndarray:
    """The matrix that spreads independent sources, one under each channel, keeping their size."""
    positions = standard_positions(channels)
    distances = np.linalg.norm(positions[:, None] - positions, axis=2)
    mixing = np.exp(-((distances / _SPREAD_METRES) ** 2) / 2)
    return (mixing / np.linalg.norm(mixing, axis=1, keepdims=True)).astype(np.float32)


def bump(times: np.ndarray, latency: float, width: float) -> np.ndarray:
    """A wave of height 1 that is half as high `width / 2` either side of its peak."""
    return 0.5 ** ((2 * (times - latency) / width) ** 2)


@jit
def smoothed(white: np.ndarray, memory: float) -> np.ndarray:
    """Rows of unit variance whose autocorrelation falls to 1/e over `memory` steps."""
    kept = np.exp(-1 / memory)
    fresh, rows = np.sqrt(1 - kept**2), white.copy()
    for step in range(1, rows.shape[1]):
        for row in range(len(rows)):
            rows[row, step] = kept * rows[row, step - 1] + fresh * rows[row, step]
    return rows


@jit
def _superpose(
    signal: np.ndarray, starts: np.ndarray, responses: np.ndarray, which: np.ndarray
) -> None:
    for event in range(len(starts)):
        for channel in range(len(signal)):
            stretch, response = signal[channel, starts[event] :], responses[which[event], channel]
            for sample in range(min(len(stretch), len(response))):
                stretch[sample] += response[sample]
