"""Reads, checks and filters one file's signal, a bounded piece at a time."""

from collections.abc import Iterator

import numpy as np

from clusterrsa.eeg import timing
from clusterrsa.eeg.formats import reading
from clusterrsa.eeg.layout import Layout
from clusterrsa.eeg.settings import PreprocessSettings
from clusterrsa.eeg.source import Continuous, Epoched
from clusterrsa.errors import InputError

# Small enough to stay in the processor's cache from one step to the next.
PIECE_VALUES = 1_000_000


def epoch_pieces(
    source: Epoched, layout: Layout, steps: PreprocessSettings, epochs: np.ndarray
) -> Iterator[np.ndarray]:
    """New arrays (trial, input channel, time) of these epochs, resampled, filtered and cropped."""
    times = timing.epoch_times(source, steps)
    start = np.searchsorted(timing.uncropped_times(source, steps), times[0])
    picks = layout.picks(source)
    for rows in batches(epochs, len(source.times) * len(source.channels.names)):
        with reading(source.name):
            piece = source.read(rows, picks)
        if _is_filtered(steps):
            piece = _filtered_epochs(piece, source, steps)
        yield piece[:, :, start : start + len(times)]


def load_signal(source: Continuous, layout: Layout, steps: PreprocessSettings) -> np.ndarray:
    """The recording as (sample, input channel), resampled and filtered within each stretch.

    It is 0 between the stretches.
    """
    ratio = timing.rate_ratio(source, steps)
    length = len(timing.resampled(range(source.length), ratio))
    signal = np.zeros((length, len(layout.inputs)), np.float32)
    step = max(1, int(PIECE_VALUES * ratio / len(source.channels.names)))
    if not _is_filtered(steps):
        for stretch in timing.stretches(source):
            for start in stretch[::step]:
                stop = min(start + step, stretch.stop)
                signal[start:stop] = read_finite(source, layout, range(start, stop))
        return signal

    from clusterrsa.eeg.filters import Resampler, band_pass

    resampler = Resampler(ratio)
    for old in timing.stretches(source):
        new = timing.resampled(old, ratio)
        for start in new[::step]:
            wanted = range(start, min(start + step, new.stop))
            needed = resampler.needs(wanted, old)
            chunk = read_finite(source, layout, needed)
            resampler.apply(chunk, needed.start, signal[wanted.start : wanted.stop], wanted.start)
        rate = steps.resample or source.rate
        band_pass(signal[new.start : new.stop], rate, steps.highpass, steps.lowpass)
    return signal


def read_finite(source: Continuous, layout: Layout, samples: range) -> np.ndarray:
    with reading(source.name):
        chunk = source.read(samples.start, samples.stop, layout.picks(source))
    if not is_finite(chunk):
        sample, channel = np.argwhere(~np.isfinite(chunk))[0]
        raise InputError(
            f"{source.name}: channel {layout.inputs[channel]!r} is NaN or infinite at "
            f"{(samples.start + sample) / source.rate:g} s. List the channel under "
            "preprocess.bad_channels, or annotate the stretch as BAD_NAN."
        )
    return chunk


def check_signal(source: Continuous, layout: Layout) -> None:
    """Read through a recording, and refuse it if it is not finite or is flat."""
    step, varies = max(2, PIECE_VALUES // len(source.channels.names)), False
    for stretch in timing.stretches(source):
        for start in range(0, len(stretch), step):
            chunk = read_finite(source, layout, stretch[start : start + step])
            varies = varies or bool(np.ptp(chunk, axis=0).any())
    check_varies(varies, source.name)


def check_varies(varies: bool, origin: str) -> None:
    if not varies:
        raise InputError(f"{origin} is flat on every channel. Export it again, or leave it out.")


def check_epochs(
    piece: np.ndarray, channels: list[str], numbers: np.ndarray, words: np.ndarray, origin: str
) -> None:
    """Refuse NaN and infinity, naming the first trial that has any."""
    if not is_finite(piece):
        trial, channel, _ = np.argwhere(~np.isfinite(piece))[0]
        raise InputError(
            f"{origin}: trial {numbers[trial] + 1} (the word {words[trial]!r}) is NaN or infinite "
            f"on channel {channels[channel]!r}. Drop that trial, or mark the channel as bad."
        )


def is_finite(values: np.ndarray) -> bool:
    """One pass of BLAS settles the usual case: squares sum to a number only if all are numbers."""
    flat = values.ravel("K")
    with np.errstate(all="ignore"):
        return bool(np.isfinite(flat @ flat) or np.isfinite(flat).all())


def _is_filtered(steps: PreprocessSettings) -> bool:
    return bool(steps.resample or steps.highpass or steps.lowpass)


def batches(places: np.ndarray, values_each: int) -> Iterator[np.ndarray]:
    """The places, as many at a time as make one piece."""
    size = max(1, PIECE_VALUES // values_each)
    return (places[start : start + size] for start in range(0, len(places), size))


def _filtered_epochs(piece: np.ndarray, source: Epoched, steps: PreprocessSettings) -> np.ndarray:
    from clusterrsa.eeg.filters import Resampler, band_pass

    ratio, old = timing.rate_ratio(source, steps), timing.stored_samples(source)
    new = timing.resampled(old, ratio)
    signal = np.empty((len(new), piece.shape[0] * piece.shape[1]), np.float32)
    by_time = np.ascontiguousarray(piece.reshape(-1, len(old)).T)
    Resampler(ratio).apply(by_time, old.start, signal, new.start)
    band_pass(signal, steps.resample or source.rate, steps.highpass, steps.lowpass)
    return signal.T.reshape(*piece.shape[:2], -1)
