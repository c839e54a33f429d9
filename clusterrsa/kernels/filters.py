"""Applies filters to signals (sample, channel), across channels in the processor's vector lanes.

SciPy's routines give the same numbers, but take one channel at a time and copy the signal.
"""

import numpy as np

from clusterrsa.kernels.jit import jit_sums


@jit_sums
def polyphase(
    old: np.ndarray, new: np.ndarray, offset: int, down: int, lags: np.ndarray, taps: np.ndarray
) -> None:
    """Fill `new` (sample, channel) with weighted sums of the rows of `old`.

    With `up = len(taps)`, new sample n lies at old sample `(offset + n * down) / up`. The remainder
    of that division picks the row of `taps` (phase, lag). The number of lags is a multiple of 4.
    """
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
def run_sections(
    sections: np.ndarray, state: np.ndarray, signal: np.ndarray, backward: bool
) -> None:
    """Run second-order sections over a signal (sample, channel), in place, as `sosfilt` does.

    `state` (section, 2, channel) holds the delays of the transposed direct form II.
    """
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
