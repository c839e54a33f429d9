"""Single passes over rows of signal."""

import numpy as np

from clusterrsa.kernels.jit import jit, jit_extremes, jit_sums


@jit_sums
def add_to_groups(
    sums: np.ndarray,
    rows: np.ndarray,
    signal: np.ndarray,
    starts: np.ndarray,
    first_sample: int,
    baseline: tuple[int, int],
    offsets: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Add weighted stretches of a flat signal to rows of `sums` (row, time).

    `rows`, `starts` and `offsets` are (trial, channel): where each epoch goes, where it starts in
    the signal, and a constant to add to it. `first_sample` and the `baseline`, whose mean is
    removed unless it is empty, count from that start. `weights` are (trial).
    """
    for trial in range(len(starts)):
        for channel in range(starts.shape[1]):
            epoch, total = signal[starts[trial, channel] :], sums[rows[trial, channel]]
            weight, offset = weights[trial], offsets[trial, channel]
            before = epoch[baseline[0] : baseline[1]]
            if len(before):
                level = np.float32(0)
                for time in range(len(before)):
                    level += before[time]
                offset -= level / np.float32(len(before))
            stretch = epoch[first_sample:]
            for time in range(len(total)):
                total[time] += weight * (stretch[time] + offset)


@jit
def lay_out_changes(
    epochs: np.ndarray, starts: np.ndarray, changes: np.ndarray, observed: np.ndarray
) -> None:
    """Write the epochs' changes from sample to sample into a continuous signal.

    Epochs (trial, channel, time) begin at the rising `starts` of `changes` (channel, sample).
    Samples that are `observed` already are passed over, and the new ones are marked.
    """
    length = epochs.shape[2]
    for trial, start in enumerate(starts):
        first = 1
        while first < length and observed[start + first]:
            first += 1
        observed[start + first : start + length] = True
        for channel in range(len(changes)):
            earlier, later = epochs[trial, channel, first - 1 :], epochs[trial, channel, first:]
            out = changes[channel, start + first :]
            for time in range(len(later)):
                out[time] = later[time] - earlier[time]


@jit_sums
def add_outer(signal: np.ndarray, delay: int, levels: np.ndarray, course: np.ndarray) -> None:
    """Add levels (channel) times a delayed course (sample) to a signal (channel, sample)."""
    for channel in range(len(signal)):
        later, level = signal[channel, delay:], levels[channel]
        for sample in range(len(later)):
            later[sample] += level * course[sample]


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
