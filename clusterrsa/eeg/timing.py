"""Where samples fall: in an epoch, and in the unbroken stretches of a recording."""

from fractions import Fraction
from math import ceil

import numpy as np

from clusterrsa.eeg.settings import PreprocessSettings
from clusterrsa.eeg.source import Continuous, Epoched, Source
from clusterrsa.errors import InputError

# Files keep rates and times in single precision.
_SLACK = 1e-6


def rate_ratio(source: Source, steps: PreprocessSettings) -> Fraction:
    """New samples for each old one."""
    return Fraction((steps.resample or source.rate) / source.rate).limit_denominator(2000)


def resampled(samples: range, ratio: Fraction) -> range:
    """The new samples that fall among these old ones."""
    return range(ceil(samples.start * ratio), (samples.stop - 1) * ratio // 1 + 1)


def stored_samples(source: Epoched) -> range:
    first = round(source.times[0] * source.rate)
    return range(first, first + len(source.times))


def uncropped_times(source: Epoched, steps: PreprocessSettings) -> np.ndarray:
    if not steps.resample:
        return source.times
    return np.array(resampled(stored_samples(source), rate_ratio(source, steps))) / steps.resample


def epoch_times(source: Source, steps: PreprocessSettings) -> np.ndarray:
    """The times that the trials will have."""
    if isinstance(source, Epoched):
        times = uncropped_times(source, steps)
        return times[window(times, steps.epoch, "epoch", source.name)] if steps.epoch else times
    if steps.epoch is None:
        raise InputError(
            f"{source.name} is continuous. Say how to cut it, with epoch = [-0.2, 1.0] or the "
            "like under [preprocess]."
        )
    if steps.epoch[1] - steps.epoch[0] > 60:
        raise InputError("preprocess.epoch is over a minute long. Give it in seconds.")
    rate = steps.resample or source.rate
    return np.arange(round(steps.epoch[0] * rate), round(steps.epoch[1] * rate) + 1) / rate


def window(times: np.ndarray, span: tuple[float, float], key: str, origin: str) -> slice:
    """The samples within a span, which may reach under one sample past the epoch."""
    step = times[1] - times[0] if len(times) > 1 else 0
    start, stop = np.searchsorted(times, [span[0] - _SLACK, span[1] + _SLACK])
    if start == stop or max(times[0] - span[0], span[1] - times[-1]) > step + _SLACK:
        raise InputError(
            f"preprocess.{key}: the epochs of {origin} run from {times[0]:g} to {times[-1]:g} s, "
            f"and do not cover {span[0]:g} to {span[1]:g} s. Choose seconds within them."
        )
    return slice(int(start), int(stop))


def stretches(source: Continuous) -> list[range]:
    """The runs of samples between the recording's gaps."""
    gaps = np.ceil(source.gaps * source.rate - 1e-3).astype(int).clip(0, source.length)
    found, start = [], 0
    for stop, resume in [*sorted(gaps.tolist()), (source.length, source.length)]:
        if stop > start:
            found.append(range(start, stop))
        start = max(start, resume)
    return found


def first_samples(
    source: Source, steps: PreprocessSettings, onsets: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Where each epoch starts in the resampled recording."""
    events = np.rint(onsets * source.rate * float(rate_ratio(source, steps))).astype(np.int64)
    return events + round(times[0] * (steps.resample or source.rate))
