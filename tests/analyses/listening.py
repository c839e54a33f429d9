"""Small recordings in which responses to words overlap."""

import mne
import numpy as np
import pandas as pd
import xarray as xr

RATE, CHANNELS = 50, ["Fz", "Cz", "Pz"]
EPOCH = (-0.1, 0.7)
LAGS = np.arange(-5, 36)
TIMES = LAGS / RATE
QUICK = {"permutations": 0, "bootstrap": 0, "workers": 1}


def bump(centre, width=0.05):
    """A response (channel, time)."""
    return np.outer([0.3, 0.7, 1], np.exp(-(((TIMES - centre) / width) ** 2) / 2))


def story(seed=0, count=300, vocabulary=60):
    """Words every 0.3 s or so. Neighbours have like values of `a`, which goes with `b`."""
    rng = np.random.default_rng(seed)
    white = rng.normal(size=count + 2)
    a = white[2:] + white[1:-1] + white[:-2]
    return pd.DataFrame(
        {
            "word": [f"w{number}" for number in rng.integers(vocabulary, size=count)],
            "onset": (RATE + np.cumsum(rng.integers(8, 23, count))) / RATE,
            "a": a,
            "b": 5 + 0.5 * a + rng.normal(size=count),
        }
    )


def samples_of(events):
    return np.rint(events["onset"].to_numpy() * RATE).astype(int)


def overlaid(events, responses, noise=1.0, seed=0):
    """The signal (channel, sample) of responses (word, channel, time), in µV."""
    samples = samples_of(events)
    signal = noise * np.random.default_rng(seed).normal(size=(3, samples[-1] + 2 * RATE))
    for sample, response in zip(samples, responses, strict=True):
        signal[:, sample + LAGS] += response
    return signal


def times(values, response):
    return np.multiply.outer(np.asarray(values, float), response)


def as_raw(signal):
    return mne.io.RawArray(signal * 1e-6, mne.create_info(CHANNELS, RATE, "eeg"), verbose="error")


def as_epochs(signal, events):
    eeg = signal[:, samples_of(events)[:, None] + LAGS].swapaxes(0, 1)
    columns = {name: ("trial", column.to_numpy()) for name, column in events.items()}
    labels = columns | {"channel": CHANNELS, "time": TIMES}
    return xr.DataArray(eeg, labels, ("trial", "channel", "time"))


def properties(*names):
    return {name: {"property": name} for name in names}


def lagged_design(events, heights, length):
    """The whole design matrix (sample, predictor × lag)."""
    design = np.zeros((length, heights.shape[1], len(LAGS)))
    for sample, row in zip(samples_of(events), heights, strict=True):
        design[sample + LAGS, :, np.arange(len(LAGS))] += row
    return design.reshape(length, -1)
