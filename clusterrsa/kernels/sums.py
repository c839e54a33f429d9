"""Single passes over rows of signal."""

import numpy as np

from clusterrsa.kernels.jit import jit, jit_extremes


@jit
def add_to_groups(
    sums: np.ndarray,
    group_step: int,
    channel_step: int,
    eeg: np.ndarray,
    channels: np.ndarray,
    first_sample: int,
    offsets: np.ndarray,
    groups: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Add some channels and samples of each trial, offset and weighted, to its group's rows.

    The steps lead from a row of `sums` to that of the next group or channel. Group -1 is left out.
    """
    for trial in np.flatnonzero(groups >= 0):
        for place, channel in enumerate(channels):
            row = groups[trial] * group_step + place * channel_step
            weight, offset = weights[trial], offsets[trial, channel]
            for time in range(sums.shape[1]):
                sums[row, time] += weight * (
                    eeg[trial, channel, np.uint64(first_sample + time)] + offset
                )


@jit_extremes
def extremes(averages: np.ndarray) -> np.ndarray:
    """Each word's lowest value in finite averages (channel, word, time), and its highest."""
    found = np.stack((averages[0, :, 0], averages[0, :, 0]))
    for channel in range(len(averages)):
        for word in range(averages.shape[1]):
            low, high = found[0, word], found[1, word]
            for time in range(averages.shape[2]):
                value = averages[channel, word, time]
                low, high = min(low, value), max(high, value)
            found[0, word], found[1, word] = low, high
    return found
