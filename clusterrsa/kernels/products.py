"""Gram matrices of words' patterns, counting only products between different blocks of a session.

With A_k (word, feature) the sums of block k and A their total, that is `A A' - sum of A_k A_k'`.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from clusterrsa.kernels.jit import jit, jit_sums

CACHED_VALUES = 130_000
# A product is summed in parts, each of at least this many features for every word.
_DEPTH = 4


def centre_and_turn(sums: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The signal (channel, time, block, word): the sums less their blocks' means, in their memory.

    `sums` are (channel, block, word, time), and `shares` (block, word).
    """
    channels, blocks, words, times = sums.shape
    signal = sums.reshape(channels, times, blocks, words)
    copy, shares = np.empty(sums.shape[1:], np.float32), shares.astype(np.float32)
    _centre_and_turn(sums, shares, copy, signal)
    return signal


class Products:
    """Products in patches of `width` samples of a signal, up to `batch` patches at a time.

    Each site is an array of channel numbers. With `centre`, a pattern loses its mean first.
    """

    def __init__(
        self, signal: np.ndarray, width: int, sites: Sequence[np.ndarray], centre: bool, batch: int
    ) -> None:
        channels, _, self._blocks, words = signal.shape
        self._signal, self._width, self._sites, self._centre = signal, width, sites, centre
        self._whole = signal.sum(2, keepdims=True) if self._blocks > 1 else signal
        self._all, self._within = np.empty((2, batch, words, words), np.float32)
        # Sites overlap, so each channel's products within blocks are worked out once for all.
        shared = channels if self._blocks > 1 and len(sites) > 1 else 0
        self._by_channel = np.empty((shared, batch, words, words), np.float32)
        self._means = np.empty((shared, batch, self._blocks, words), np.float32)

    def between_blocks(self, starts: np.ndarray, power: np.ndarray) -> Iterator[np.ndarray]:
        """Each site's products (patch, word, word), in a reused array.

        `power` (site, patch, word) receives the patterns' sums of squares. With one block, its own
        products count.
        """
        count, width = len(starts), self._width
        products, within = self._all[:count], self._within[:count]
        for channel, own in enumerate(self._by_channel):
            means = self._gram(self._signal, starts, width, np.array([channel]), own[:count])
            self._means[channel, :count] = means * np.float32(width**0.5)
        for site, channels in enumerate(self._sites):
            self._gram(self._whole, starts, width, channels, products)
            power[site] = products.diagonal(0, 1, 2)
            if len(self._by_channel):
                _subtract(products, self._by_channel, channels)
                if self._centre:
                    # How the channels' means differ is what centring each by itself left out.
                    self._gram(self._means, np.arange(count), 1, channels, within)
                    products -= within
            elif self._blocks > 1:
                self._gram(self._signal, starts, width, channels, within)
                products -= within
            yield products

    def _gram(
        self,
        signal: np.ndarray,
        starts: np.ndarray,
        width: int,
        channels: np.ndarray,
        out: np.ndarray,
    ) -> np.ndarray:
        """Write each patch's `sum of A_k A_k'`. Give the patterns' means (patch, block, word)."""
        blocks, words = signal.shape[2:]
        means = np.zeros((len(starts), blocks, words), np.float32)
        if self._centre:
            _average(signal, starts, width, channels, means)
        step = max(1, max(CACHED_VALUES // words, _DEPTH * words) // (width * blocks))
        for first in range(0, len(channels), step):
            patterns = _patterns(signal, starts, width, channels[first : first + step], means)
            if first:
                out += patterns.mT @ patterns
            else:
                np.matmul(patterns.mT, patterns, out=out)
        return means


@jit_sums
def _centre_and_turn(
    sums: np.ndarray, shares: np.ndarray, copy: np.ndarray, signal: np.ndarray
) -> None:
    channels, blocks, words, times = sums.shape
    means = np.empty((blocks, times), np.float32)
    for channel in range(channels):
        means[:] = 0
        for block in range(blocks):
            for word in range(words):
                for time in range(times):
                    copy[block, word, time] = value = sums[channel, block, word, time]
                    means[block, time] += value
        for block in range(blocks):
            own, share, whole = copy[block], shares[block], shares[block].sum()
            for time in range(times):
                column, common = signal[channel, time, block], means[block, time] / whole
                for word in range(words):
                    column[word] = own[word, time] - share[word] * common


@jit
def _average(
    signal: np.ndarray, starts: np.ndarray, width: int, channels: np.ndarray, means: np.ndarray
) -> None:
    """Write the mean (patch, block, word) of each pattern over its channels and samples."""
    source, totals = signal.reshape(*signal.shape[:2], -1), means.reshape(len(means), -1)
    for channel in channels:
        for patch, start in enumerate(starts):
            for time in range(start, start + width):
                for column in range(totals.shape[1]):
                    totals[patch, column] += source[channel, time, column]
    totals /= np.float32(width * len(channels))


@jit
def _patterns(
    signal: np.ndarray, starts: np.ndarray, width: int, channels: np.ndarray, means: np.ndarray
) -> np.ndarray:
    """(patch, feature and block, word): a copy of each patch, less its means."""
    source, centres = signal.reshape(*signal.shape[:2], -1), means.reshape(len(means), -1)
    rows, row = np.empty((len(starts) * len(channels) * width, centres.shape[1]), np.float32), 0
    for patch, start in enumerate(starts):
        for channel in channels:
            for time in range(start, start + width):
                for column in range(rows.shape[1]):
                    rows[row, column] = source[channel, time, column] - centres[patch, column]
                row += 1
    return rows.reshape(len(starts), -1, signal.shape[3])


@jit
def _subtract(products: np.ndarray, by_channel: np.ndarray, channels: np.ndarray) -> None:
    """Take these channels' own Gram matrices (channel, patch, word, word) from the products."""
    for patch in range(len(products)):
        cells = products[patch].ravel()
        for channel in channels:
            own = by_channel[channel, patch].ravel()
            for cell in range(len(cells)):
                cells[cell] -= own[cell]
