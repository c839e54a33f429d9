"""The similarity of one word's scalp pattern at one time with another word's at another time.

With A_k(t) (word, channel) the sums of block k at time t, the products are the sum of
A_j(s) A_k(t)' over all blocks j and k that differ. Noise that lasts from s to t, or that
neighbouring epochs share, lies within one block and so never meets itself.

Either word can be the earlier one, and the two orders are averaged. The plane of times is therefore
symmetric. Its cells are listed as `numpy.triu_indices` lists them, with the diagonal.
"""

from collections.abc import Iterator

import numpy as np

from clusterrsa.kernels.estimators import Pooling
from clusterrsa.kernels.metrics import Metric
from clusterrsa.kernels.products import CACHED_VALUES
from clusterrsa.kernels.relabelling import word_count
from clusterrsa.kernels.similarity import products_to_pairs, refuse_flat


def cross_time_similarities(
    signal: np.ndarray,
    width: int,
    cells: np.ndarray,
    pooling: Pooling,
    metric: Metric,
    floor: float,
) -> Iterator[tuple[int, slice, np.ndarray]]:
    """Like `patch_similarities`, for one site and the two windows of each of `cells` (2, cell).

    The signal (channel, time, fold, word) is averaged within windows of `width` samples.
    """
    channels, _, _, words = signal.shape
    patterns = _window_means(signal, width)
    if metric.centred:
        patterns -= patterns.mean(1, keepdims=True)
    whole = patterns.sum(2, keepdims=True)
    power = np.einsum("tcfw,tcfw->tw", whole, whole)
    refuse_flat(0, power <= floor * channels, pooling, metric, channels)
    lengths = np.sqrt(power)
    own = patterns.reshape(len(patterns), -1, words)
    others = (whole - patterns).reshape(own.shape) / 2

    batch = max(1, CACHED_VALUES // words**2)
    halves = np.empty((batch, words, words), np.float32)
    buffer = np.empty((batch, words * (words - 1) // 2), np.float32)
    for start in range(0, cells.shape[1], batch):
        some = slice(start, start + batch)
        first, second = cells[:, some]
        for cell in range(len(first)):
            np.matmul(own[first[cell]].T, others[second[cell]], out=halves[cell])
        grams = np.add(halves[: len(first)], halves[: len(first)].mT, order="C")
        pairs = buffer[: len(first)]
        products_to_pairs(grams, lengths[first] * lengths[second], channels, pooling, metric, pairs)
        yield 0, some, pairs


def unfolded(values: np.ndarray, axis: int) -> np.ndarray:
    """The values with their axis of cells replaced by two axes, those of the whole plane."""
    times = word_count(values.shape[axis]) - 1
    first, second = np.triu_indices(times)
    cells = np.empty((times, times), np.intp)
    cells[first, second] = cells[second, first] = np.arange(len(first))
    return values.take(cells, axis)


def _window_means(signal: np.ndarray, width: int) -> np.ndarray:
    """(window, channel, fold, word). Samples that fill no whole window are left out."""
    channels, samples, folds, words = signal.shape
    windows = samples // width
    cut = signal[:, : windows * width].reshape(channels, windows, width, folds, words)
    return np.ascontiguousarray(cut.mean(2).swapaxes(0, 1))
