"""Resampling and zero-phase filtering of signals (sample, channel), with SciPy's filters."""

from fractions import Fraction
from math import ceil

import numpy as np
from scipy.signal import butter, firwin, sosfilt_zi

from clusterrsa.eeg.settings import Filter
from clusterrsa.kernels.filters import polyphase, run_sections


class Resampler:
    """Polyphase resampling with the filter of `scipy.signal.resample_poly`, a piece at a time."""

    def __init__(self, ratio: Fraction) -> None:
        self.up, self.down = ratio.numerator, ratio.denominator
        self.reach = 0
        if ratio == 1:
            return
        factor = max(self.up, self.down)
        half = 10 * factor
        self.reach = ceil(half / self.up)
        lowpass = firwin(2 * half + 1, 1 / factor, window=("kaiser", 5.0))
        lags = np.arange(-self.reach, self.reach + 1)
        offsets = lags * self.up - np.arange(self.up)[:, None]
        taps = np.where(abs(offsets) <= half, lowpass.take(offsets + half, mode="clip"), 0)
        # With unequal sums, an amplifier's offset of many millivolts would become a ripple.
        taps /= taps.sum(1, keepdims=True)
        # When the rate is halved, every other weight is zero.
        used = abs(taps).max(0) > 1e-12
        to_four = (0, -used.sum() % 4)
        self._lags = np.pad(lags[used], to_four)
        self._taps = np.pad(taps[:, used], [(0, 0), to_four]).astype(np.float32, order="C")

    def needs(self, wanted: range, available: range) -> range:
        """The old samples that go into these new ones."""
        first = wanted[0] * self.down // self.up - self.reach
        last = wanted[-1] * self.down // self.up + self.reach
        return range(max(first, available.start), min(last + 1, available.stop))

    def apply(self, old: np.ndarray, old_start: int, new: np.ndarray, new_start: int) -> None:
        """Fill `new` from `old`, whose end values are taken to continue."""
        if self.up == self.down:
            new[:] = old
        else:
            offset = new_start * self.down - old_start * self.up
            polyphase(old, new, offset, self.down, self._lags, self._taps)


def band_pass(
    signal: np.ndarray, rate: float, highpass: Filter | None, lowpass: Filter | None
) -> None:
    """Apply Butterworth filters forward and back, in place.

    Two passes square the gain, which makes it 0.5 at the cutoff, and give 12 dB per octave for
    each order of the design.
    """
    for kind, band in (("highpass", highpass), ("lowpass", lowpass)):
        if band is None or not len(signal):
            continue
        order = band.db_per_octave // 12
        sections = butter(order, band.hz, kind, fs=rate, output="sos")
        _forward_and_back(sections, signal, pad=min(3 * (order + 1), len(signal) - 1))


def _forward_and_back(sections: np.ndarray, signal: np.ndarray, pad: int) -> None:
    """`scipy.signal.sosfiltfilt` in place. Each end is extended by its point reflection."""
    steady = np.ascontiguousarray(sosfilt_zi(sections))[:, :, None]
    before = 2 * signal[0] - signal[: pad + 1][::-1]
    after = 2 * signal[-1] - signal[-pad - 1 :][::-1]
    state = steady * before[0]
    for part in (before[:-1], signal, after[1:]):
        run_sections(sections, state, part, False)
    state = steady * (after[-1] if pad else signal[-1])
    for part in (after[1:], signal):
        run_sections(sections, state, part, True)
