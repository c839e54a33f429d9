"""A model of the audio as a continuous signal, on the clock of a subject's recording.

Its dataset holds `signal(sample, feature)`, the audio files end to end, with `file(file)` and
`file_samples(file)`. The first sample of each lies at the file's start, and the attribute `rate`
gives the samples in a second.
"""

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.labelled.lexicon import column_labels

# Onsets are rounded to the EEG's samples, so the words of one playing disagree a little.
_SAME_PLAYING_SECONDS = 0.1
# The length of the anti-aliasing filter, in samples of the EEG.
_FILTER_SAMPLES = 20


def on_run_clock(
    dataset: xr.Dataset,
    events: pd.DataFrame,
    run: str,
    times: np.ndarray,
    rate: float | None = None,
) -> np.ndarray:
    """An audio model's values (*times.shape, feature) as float32, and 0 where nothing plays.

    Parameters
    ----------
    events
        All of one subject's events, which tell when each audio file began.
    run
        The run whose clock `times` are on, as in the events' column `run`.
    times
        Seconds, like the events' `onset`, in any shape and order.
    rate
        The sampling rate of `times`, if they are samples. Faster changes are filtered out first.
    """
    signal, own_rate = dataset["signal"].values, float(dataset.attrs["rate"])
    names = dataset["file"].values.tolist()
    files = dict(
        zip(names, np.split(signal, dataset["file_samples"].values.cumsum()), strict=False)
    )

    order = np.argsort(times, axis=None, kind="stable")
    ordered = np.ravel(times)[order]
    values = np.zeros((len(order), signal.shape[1]), np.float32)
    for file, start in playings(events[(events["run"] == run) & (events["word"] != "")]):
        # A model of one file has no name for it.
        sound = files.get("", files.get(file))
        if sound is None:
            continue
        if rate and rate < own_rate:
            sound = _low_passed(sound, own_rate, rate)
        clock = start + np.arange(len(sound)) / own_rate
        within = slice(*np.searchsorted(ordered, [start - 1e-9, clock[-1] + 1e-9]))
        for feature, course in enumerate(sound.T):
            values[order[within], feature] += np.interp(ordered[within], clock, course)
    return values.reshape(*np.shape(times), -1)


def playings(events: pd.DataFrame) -> list[tuple[str, float]]:
    """Each audio file that one run's events come from and when it began, for each time it did."""
    within_file = events.get("audio_onset", 0)
    table = pd.DataFrame(
        {"file": column_labels(events, "file"), "start": events["onset"] - within_file}
    )
    found = []
    for file, own in table.dropna().groupby("file"):
        starts = np.sort(own["start"].to_numpy(float))
        breaks = np.flatnonzero(np.diff(starts) > _SAME_PLAYING_SECONDS) + 1
        found += [(str(file), float(np.median(playing))) for playing in np.split(starts, breaks)]
    return found


def _low_passed(sound: np.ndarray, own_rate: float, rate: float) -> np.ndarray:
    """A signal (sample, feature) without what lies above half of `rate`, and with no delay."""
    from scipy.signal import firwin, oaconvolve

    half_length = round(_FILTER_SAMPLES / 2 * own_rate / rate)
    taps = firwin(2 * half_length + 1, rate / 2, fs=own_rate)
    return oaconvolve(sound, taps[:, None], mode="same", axes=0)
