"""Resampling and zero-phase filtering of (time, channel) signals.

SciPy's routines give the same numbers, but take one channel at a time, copy the signal several
times over, and take longer to import than these take to run. These work in place, across
channels in the processor's vector lanes.
"""

from fractions import Fraction

import numpy as np

from clusterrsa.eeg.settings import Filter
from clusterrsa.kernels.jit import jit_sums


class Resampler:
    """Polyphase resampling with the Kaiser window of `scipy.signal.resample_poly`."""

    def __init__(self, ratio: Fraction) -> None:
        self.up, self.down = ratio.numerator, ratio.denominator
        slower = max(self.up, self.down)
        half = 10 * slower if ratio != 1 else 0
        self.reach = -(-half // self.up)
        lags = np.arange(-self.reach, self.reach + 1) * self.up - np.arange(self.up)[:, None]
        kernel = np.sinc(np.arange(-half, half + 1) / slower) * np.kaiser(2 * half + 1, 5.0)
        taps = np.where(abs(lags) <= half, kernel[(lags + half).clip(0, 2 * half)], 0)
        # With unequal sums, an amplifier's offset of many millivolts would become a ripple.
        taps /= taps.sum(1, keepdims=True)
        # When the rate is halved, every other weight is zero.
        used = np.flatnonzero(abs(taps).max(0) > 1e-12)
        spare = (0, -len(used) % 4)
        self._lags = np.pad(used - self.reach, spare)
        self._taps = np.pad(taps[:, used], [(0, 0), spare]).astype(np.float32, order="C")

    def needs(self, wanted: range, available: range) -> range:
        """The old samples that go into these new ones."""
        first, last = (sample * self.down // self.up for sample in (wanted[0], wanted[-1]))
        return range(
            max(first - self.reach, available.start), min(last + self.reach + 1, available.stop)
        )

    def apply(self, old: np.ndarray, old_start: int, new: np.ndarray, new_start: int) -> None:
        """Fill `new` from `old`, whose end values are taken to continue."""
        if self.up == self.down:
            new[:] = old
        else:
            offset = new_start * self.down - old_start * self.up
            _resample(old, new, offset, self.down, self._lags, self._taps)


def band_pass(
    signal: np.ndarray, rate: float, highpass: Filter | None, lowpass: Filter | None
) -> None:
    """Apply Butterworth filters forward and back, in place, as `scipy.signal.sosfiltfilt` would.

    Two passes square the gain, which makes it 0.5 at the cutoff, and give 12 dB per octave for
    each order of the design.
    """
    for kind, band in (("highpass", highpass), ("lowpass", lowpass)):
        if band is None or not len(signal):
            continue
        order = band.db_per_octave // 12
        sections = _butterworth(order, band.hz / rate, high=kind == "highpass")
        steady = _steady_state(sections)[:, :, None]
        pad = min(3 * (order + 1), len(signal) - 1)
        before = 2 * signal[0] - signal[: pad + 1][::-1]
        after = 2 * signal[-1] - signal[-pad - 1 :][::-1]
        before, after = before[:-1], after[1:]
        for parts, direction in (((before, signal, after), 1), ((after, signal), -1)):
            state = steady * (parts[0] if pad else signal)[::direction][0]
            for part in parts:
                _run_sections(sections, state, part, direction < 0)


def _butterworth(order: int, cutoff: float, *, high: bool) -> np.ndarray:
    """Second-order sections by the bilinear transform, for a cutoff in cycles per sample."""
    k, sign = np.tan(np.pi * cutoff), -1 if high else 1
    rows = []
    for damping in 2 * np.sin(np.pi * (np.arange(order // 2) + 0.5) / order):
        above = np.array([1, 2 * sign, 1]) * (1 if high else k * k)
        rows.append([*above, 1 + damping * k + k * k, 2 * (k * k - 1), 1 - damping * k + k * k])
    if order % 2:
        rows.append([*np.array([1, sign, 0]) * (1 if high else k), 1 + k, k - 1, 0])
    sections = np.array(rows)
    return sections / sections[:, 3:4]


def _steady_state(sections: np.ndarray) -> np.ndarray:
    """Each section's state after an input that has always been 1."""
    results = np.cumprod(sections[:, :3].sum(1) / sections[:, 3:].sum(1))[:, None]
    given = np.vstack([[1], results[:-1]])
    second = sections[:, 2:3] * given - sections[:, 5:] * results
    return np.hstack([results - sections[:, :1] * given, second])


@jit_sums
def _resample(
    old: np.ndarray, new: np.ndarray, offset: int, down: int, lags: np.ndarray, taps: np.ndarray
) -> None:
    total = np.empty(old.shape[1], np.float32)
    for sample in range(len(new)):
        centre, phase = divmod(offset + sample * down, len(taps))
        total[:] = 0
        # A row is short, so each pass over it takes four taps.
        for tap in range(0, len(lags), 4):
            a, b, c, d = taps[phase, tap : tap + 4]
            first, second = _row(old, centre + lags[tap]), _row(old, centre + lags[tap + 1])
            third, fourth = _row(old, centre + lags[tap + 2]), _row(old, centre + lags[tap + 3])
            for at in range(len(total)):
                total[at] += a * first[at] + b * second[at] + c * third[at] + d * fourth[at]
        for at in range(len(total)):
            new[sample, at] = total[at]


@jit_sums
def _row(signal: np.ndarray, sample: int) -> np.ndarray:
    return signal[min(max(sample, 0), len(signal) - 1)]


@jit_sums
def _run_sections(
    sections: np.ndarray, state: np.ndarray, signal: np.ndarray, backward: bool
) -> None:
    values = np.empty(signal.shape[1])
    for step in range(len(signal)):
        row = signal[len(signal) - 1 - step if backward else step]
        for channel in range(len(row)):
            values[channel] = row[channel]
        for section in range(len(sections)):
            b0, b1, b2, _, a1, a2 = sections[section]
            first, second = state[section, 0], state[section, 1]
            for channel in range(len(row)):
                given = values[channel]
                result = b0 * given + first[channel]
                first[channel] = b1 * given - a1 * result + second[channel]
                second[channel] = b2 * given - a2 * result
                values[channel] = result
        for channel in range(len(row)):
            row[channel] = values[channel]
