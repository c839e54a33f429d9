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
# Seconds over which the parts of 1/f noise forget. Together they span 0.1 to 40 Hz.
_PINK_SECONDS = np.array([0.004, 0.018, 0.08, 0.36, 1.6])
_BLINK_SECONDS, _BLINK_REACH_METRES = 0.15, 0.08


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

    def add_course(self, scalp_map: np.ndarray, course: np.ndarray) -> None:
        """Add a map (channel) that waxes and wanes with the course (sample)."""
        for signal, size in zip(self.signal, scalp_map.astype(np.float32), strict=True):
            signal += size * course

    def add_lasting(self, scalp_map: np.ndarray, wave: np.ndarray) -> None:
        """Add a map (channel) for as long as each word sounds, delayed and blurred by the wave."""
        steps = np.zeros((1, self.signal.shape[1]), np.float32)
        # Rounded like the onsets, so that a word ends on the sample where the next begins.
        seconds = (self.events["onset"] + self.events["duration"]).to_numpy()
        ends = np.rint(seconds * self.rate).astype(int)
        rise, first = (wave / np.abs(wave).sum()).astype(np.float32)[None, None], 0 * ends
        _superpose(steps, self.samples, rise, first)
        _superpose(steps, np.maximum(ends, self.samples + 1), -rise, first)
        self.add_course(scalp_map, np.cumsum(steps[0], dtype=float).astype(np.float32))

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
    pink: bool = False,
) -> Session:
    """Noise that is correlated between nearby channels and samples, to 3 s past the last event.

    If it is `pink`, its power falls as 1/f, like that of real EEG.
    """
    samples = round((events["onset"].max() + 3) * rate)
    white = rng.standard_normal((len(channels), samples), np.float32)
    if pink:
        noise = _pink(white, _PINK_SECONDS * rate)
        noise *= microvolts / np.sqrt(np.vdot(noise, noise) / noise.size)
    else:
        noise = microvolts * smoothed(white, _FAST_SECONDS * rate)
    if drift:
        white = rng.standard_normal(white.shape, np.float32)
        noise += drift * smoothed(white, _SLOW_SECONDS * rate)
    return Session(scalp_mixing(channels) @ noise, rate, tuple(channels), events)


def blinking(rng: np.random.Generator, samples: int, rate: float, per_minute: float) -> np.ndarray:
    """The course (sample) of blinks of about height 1, at random times."""
    starts = rng.integers(samples, size=round(per_minute * samples / rate / 60))
    times = np.arange(round(4 * _BLINK_SECONDS * rate)) / rate
    blinks = np.zeros(samples + len(times), np.float32)
    for start, size in zip(starts, rng.uniform(0.7, 1.3, len(starts)), strict=True):
        blinks[start : start + len(times)] += size * bump(times, times.mean(), _BLINK_SECONDS)
    return blinks[:samples]


def blink_map(channels: Sequence[str]) -> np.ndarray:
    """The share (channel) of a blink at each channel. It fades from the forehead backward."""
    distances = np.linalg.norm(standard_positions(channels) - standard_positions(["Fpz"]), axis=1)
    return np.exp(-distances / _BLINK_REACH_METRES).astype(np.float32)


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
def smoothed(white: np.ndarray, steps: float) -> np.ndarray:
    """Rows of unit variance whose autocorrelation falls to 1/e over that many `steps`."""
    kept = np.exp(-1 / steps)
    fresh, rows = np.sqrt(1 - kept**2), white.copy()
    for step in range(1, rows.shape[1]):
        for row in range(len(rows)):
            rows[row, step] = kept * rows[row, step - 1] + fresh * rows[row, step]
    return rows


@jit
def _pink(white: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Filter the rows in place, by leaky sums of like power that forget over each of `steps`."""
    kept = np.exp(-1 / steps)
    fresh = np.sqrt(1 - kept**2)
    for row in white:
        levels = np.zeros(len(steps))
        for sample in range(len(row)):
            total = 0.0
            for part in range(len(steps)):
                levels[part] = kept[part] * levels[part] + fresh[part] * row[sample]
                total += levels[part]
            row[sample] = total
    return white


@jit
def _superpose(
    signal: np.ndarray, starts: np.ndarray, responses: np.ndarray, which: np.ndarray
) -> None:
    for event in range(len(starts)):
        for channel in range(len(signal)):
            stretch, response = signal[channel, starts[event] :], responses[which[event], channel]
            for sample in range(min(len(stretch), len(response))):
                stretch[sample] += response[sample]
