"""Products between words' patterns, counting only those between different blocks of a session."""

from collections.abc import Iterator, Sequence

import numpy as np

from clusterrsa.kernels.jit import jit, jit_sums

CACHED_VALUES = 130_000


def centred_by_sample(sums: np.ndarray, shares: np.ndarray, samples: range) -> np.ndarray:
    """Sums (block, word, channel, time) less their blocks' means, with time and channel first."""
    blocks, words, channels, _ = sums.shape
    centred = np.empty((len(samples), channels, blocks, words), np.float32)
    _centre_and_turn(np.ascontiguousarray(sums), shares.astype(np.float32), samples.start, centred)
    return centred


class Products:
    """Products in patches of `width` samples of a `centred_by_sample` signal, `batch` at a time.

    Each site is an array of channel numbers. With `centre`, a pattern loses its mean first.
    """

    def __init__(
        self, signal: np.ndarray, width: int, sites: Sequence[np.ndarray], centre: bool, batch: int
    ) -> None:
        _, channels, self._blocks, words = signal.shape
        self._signal, self._width, self._sites, self._centre = signal, width, sites, centre
        self._whole = signal.sum(2, keepdims=True) if self._blocks > 1 else signal
        self._all, self._within = np.empty((2, batch, words, words), np.float32)
        # Sites overlap, so each channel's products within blocks are worked out once for all.
        shared = channels if self._blocks > 1 and len(sites) > 1 else 0
        self._by_channel = np.empty((shared, batch, words, words), np.float32)
        self._means = np.empty((shared, batch, self._blocks, words), np.float32)
        largest = width * max(map(len, sites)) * self._blocks * words
        self._buffer = np.empty(max(largest, CACHED_VALUES), np.float32)

    def between_blocks(self, starts: np.ndarray, power: np.ndarray) -> Iterator[np.ndarray]:
        """Each site's products (patch, word, word), in a reused array.

        `power` (site, patch, word) receives the patterns' sums of squares. With one block, its own
        products count.
        """
        products, within = self._all[: len(starts)], self._within[: len(starts)]
        for channel, (own, means) in enumerate(zip(self._by_channel, self._means, strict=True)):
            self._gram(self._signal, starts, self._width, np.array([channel]), own, means)
        # How the channels' means differ is what centring each channel by itself left out.
        between = np.multiply(self._means.swapaxes(0, 1), self._width**0.5, order="C")
        for site, channels in enumerate(self._sites):
            self._gram(self._whole, starts, self._width, channels, products)
            power[site] = products.diagonal(0, 1, 2)
            if len(self._by_channel):
                _subtract(products, self._by_channel, channels)
                if self._centre:
                    self._gram(between, np.arange(len(starts)), 1, channels, within)
                    products -= within
            elif self._blocks > 1:
                self._gram(self._signal, starts, self._width, channels, within)
                products -= within
            yield products

    def _gram(
        self,
        signal: np.ndarray,
        starts: np.ndarray,
        width: int,
        channels: np.ndarray,
        out: np.ndarray,
        means: np.ndarray | None = None,
    ) -> None:
        """Products within each of the signal's blocks, summed."""
        blocks, words = signal.shape[2:]
        size = width * len(channels) * blocks * words
        means = np.empty((len(starts), blocks, words), np.float32) if means is None else means
        for first in range(0, len(starts), step := len(self._buffer) // size):
            some = slice(first, min(first + step, len(starts)))
            patterns = self._buffer[: (some.stop - first) * size].reshape(
                some.stop - first, -1, words
            )
            _gather(signal, starts[some], width, channels, self._centre, patterns, means[some])
            np.matmul(patterns.transpose(0, 2, 1), patterns, out=out[some])


@jit_sums
def _centre_and_turn(sums: np.ndarray, shares: np.ndarray, first: int, centred: np.ndarray) -> None:
    times, channels, blocks, words = centred.shape
    # Rows of a compact copy stay in the cache while its columns are read.
    mean, compact = np.empty(times, np.float32), np.empty((words, times), np.float32)
    for channel in range(channels):
        for block in range(blocks):
            share = shares[block]
            mean[:] = 0
            for word in range(words):
                row, copy = sums[block, word, channel, first:], compact[word]
                for time in range(times):
                    mean[time] += row[time]
                    copy[time] = row[time]
            mean /= share.sum()
            for time in range(times):
                column, common = centred[time, channel, block], mean[time]
                for word in range(words):
                    column[word] = compact[word, time] - share[word] * common


@jit
def _gather(
    signal: np.ndarray,
    starts: np.ndarray,
    width: int,
    channels: np.ndarray,
    centre: bool,
    patterns: np.ndarray,
    means: np.ndarray,
) -> None:
    """Copy each patch into `patterns`, less the `means` of its blocks and words."""
    columns, features = signal[0, 0].size, width * len(channels)
    source = signal.reshape(len(signal), -1, columns)
    for patch in range(len(starts)):
        mean, rows = means[patch].ravel(), patterns[patch].reshape(features, columns)
        times = range(starts[patch], starts[patch] + width)
        mean[:] = 0
        if centre:
            for time in times:
                for channel in channels:
                    for column in range(columns):
                        mean[column] += source[time, channel, column]
            mean /= np.float32(features)
        feature = 0
        for time in times:
            for channel in channels:
                for column in range(columns):
                    rows[feature, column] = source[time, channel, column] - mean[column]
                feature += 1


@jit
def _subtract(products: np.ndarray, by_channel: np.ndarray, channels: np.ndarray) -> None:
    for patch in range(len(products)):
        cells = products[patch].ravel()
        for channel in channels:
            own = by_channel[channel, patch].ravel()
            for cell in range(len(cells)):
                cells[cell] -= own[cell]
