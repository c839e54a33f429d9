"""A subject's continuous signal: building it from runs, and finding things in it.

`schema` describes its variables.
"""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.kernels.deconvolution import impulse_trains, remove_means
from clusterrsa.labelled import timeline
from clusterrsa.labelled.montages import widened

DIMS = ("sample", "channel")
_SAMPLES_AT_ONCE = 2048


class Run(NamedTuple):
    """All of one run but its signal.

    Attributes
    ----------
    start
        Seconds on the run's own clock at its first sample.
    recorded, clean
        For each sample, whether there is signal, and whether that signal may be fitted.
    events, samples
        Its words, trials or not: their rows in the survey, and the first samples of their epochs.
    """

    label: str
    start: float
    recorded: np.ndarray
    clean: np.ndarray
    events: np.ndarray
    samples: np.ndarray


def margin(times: np.ndarray, rate: float) -> int:
    """The samples of silence around each run, across which no response can reach."""
    return len(times) + abs(round(times[0] * rate))


def describe_runs(
    runs: Sequence[Run], channels: Sequence[str], times: np.ndarray, rate: float, **attrs: Any
) -> xr.Dataset:
    """All but `eeg` of runs that lie end to end, with a margin before, between and after them."""
    silence = np.zeros(margin(times, rate), bool)
    lengths = np.array([len(run.clean) for run in runs])
    stops = np.cumsum(lengths + len(silence))
    firsts = stops - lengths
    recorded, clean, events, samples = [silence], [silence], [], []
    for run, first in zip(runs, firsts, strict=True):
        recorded += [run.recorded, silence]
        clean += [run.clean, silence]
        reaching = (run.samples > -len(times)) & (run.samples < len(run.clean))
        events.append(run.events[reaching])
        samples.append(run.samples[reaching] + first)
    variables = {
        "recorded": ("sample", np.concatenate(recorded)),
        "clean": ("sample", np.concatenate(clean)),
        "word_event": ("word", np.concatenate(events)),
        "word_sample": ("word", np.concatenate(samples)),
        "run_label": ("run", np.array([run.label for run in runs], object)),
        "run_start": ("run", np.array([run.start for run in runs], float)),
        "run_first": ("run", firsts),
        "run_stop": ("run", stops),
    }
    axes = {"channel": np.array(channels, object), "time": times}
    return xr.Dataset(variables, axes, {"rate": float(rate), "offsets": False, "notes": []} | attrs)


def epoch_samples(continuous: xr.Dataset, events: np.ndarray) -> np.ndarray:
    """The first sample of the epoch of each of these trials, given by their rows in the survey."""
    samples = pd.Series(continuous["word_sample"].values, continuous["word_event"].values)
    return samples.loc[events].to_numpy()


def stretches(mask: np.ndarray) -> np.ndarray:
    """The first sample and the stop (stretch, 2) of each unbroken stretch of a mask.

    Examples
    --------
    >>> stretches(np.array([True, True, False, True])).tolist()
    [[0, 2], [3, 4]]
    """
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def covered(firsts: np.ndarray, width: np.ndarray | int, length: int) -> np.ndarray:
    """Which of `length` samples lie in an epoch of `width` samples that starts at one of these."""
    starting = np.bincount(firsts.clip(0, length), minlength=length + 1)
    ending = np.bincount((firsts + width).clip(0, length), minlength=length + 1)
    return np.cumsum(starting - ending)[:length] > 0


def word_timing(continuous: xr.Dataset, events: pd.DataFrame) -> pd.DataFrame:
    """The samples that each of the signal's words lasts, and its `timeline.adaptation`.

    The index is the word's row in `events`. All is 0 if the words do not lie at their onsets.
    """
    words, rate = events.loc[continuous["word_event"].values], continuous.attrs["rate"]
    timing = pd.DataFrame({"lasting": 0, "adaptation": 0.0}, words.index)
    if np.isnan(continuous["run_start"].values).any():
        return timing
    onsets = words["onset"].to_numpy(float)
    # Rounded like the onsets, so that a word ends on the sample where the next begins.
    lasting = np.rint((onsets + timeline.durations(words)) * rate) - np.rint(onsets * rate)
    timing["lasting"] = np.maximum(lasting, 1).astype(int)
    adaptation = timeline.adaptation(words)
    if len(adaptation):
        timing["adaptation"] = adaptation
    return timing


def timing_predictors(continuous: xr.Dataset, timing: pd.DataFrame, shift: int = 0) -> np.ndarray:
    """`word_timing` as predictors (2, sample), which start `shift` samples into each epoch."""
    samples, length = continuous["word_sample"].values + shift, continuous.sizes["sample"]
    lasting = covered(samples, timing["lasting"].to_numpy(), length)
    return np.vstack([lasting, impulse_trains(samples, timing[["adaptation"]].to_numpy(), length)])


def fitted_signal(
    continuous: xr.Dataset, channels: Sequence[str], wanted: np.ndarray | bool = True
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What a lagged model is fitted to.

    Returns
    -------
    signal
        A new array (channel, sample) in double precision. It is 0 where it is not clean, and at a
        channel that the subject lacks.
    clean
        The samples that are clean and `wanted`.
    levelled
        The clean stretches (stretch, 2) if each needs a constant of its own, and else none. That
        is so where some channel's mean is further from 0 than its standard deviation, as with an
        amplifier's offset. The signal is then centred within each.
    """
    clean = continuous["clean"].values & wanted
    stored, names = continuous["eeg"].values, continuous["channel"].values.tolist()
    recorded = np.isin(channels, names)
    columns = [names.index(channel) for channel in compress(channels, recorded)]
    signal = np.zeros((len(columns), len(clean)))
    parts = stretches(clean)
    for first, stop in parts:
        # In pieces that stay in the cache while they are transposed.
        for start in range(first, stop, _SAMPLES_AT_ONCE):
            piece = slice(start, min(start + _SAMPLES_AT_ONCE, stop))
            signal[:, piece] = stored[piece, columns].T
    of_means = sum((signal[:, first:stop].sum(1) ** 2 / (stop - first) for first, stop in parts), 0)
    has_offset = np.any(2 * of_means > np.einsum("cs,cs->c", signal, signal))
    levelled = parts if continuous.attrs["offsets"] or has_offset else parts[:0]
    remove_means(signal, levelled)
    return widened(signal, recorded, 0, fill=0), clean, levelled
