"""The similarity of every pair of words, for many patches of the signal.

Pairs are listed as `numpy.triu_indices` lists them.
"""

from collections.abc import Iterator

import numpy as np

from clusterrsa.kernels.estimators import Pooling
from clusterrsa.kernels.jit import jit, jit_sums
from clusterrsa.kernels.metrics import Metric

_CACHED_VALUES = 130_000


class FlatPattern(ArithmeticError):
    """A word's pattern has no direction in a patch. The arguments are the patch and the word."""


def centred_by_sample(sums: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Sums (block, word, channel, time) less their blocks' means, with time and channel first."""
    blocks, words, channels, times = sums.shape
    centred = np.empty((times, channels, blocks, words), np.float32)
    _centre_and_turn(sums, shares.astype(np.float32), centred)
    return centred


def patch_similarities(
    signal: np.ndarray,
    starts: np.ndarray,
    width: int,
    pooling: Pooling,
    metric: Metric,
    floor: float,
) -> Iterator[np.ndarray]:
    """Similarities (patch, pair), a few patches at a time. Each array is reused for the next.

    A patch is `width` samples of the `centred_by_sample` signal. It is flat where its mean square
    is at most `floor`.
    """
    _, channels, blocks, words = signal.shape
    features = width * channels
    batch = min(len(starts), max(1, _CACHED_VALUES // (words * max(words, features * blocks))))
    parts = np.empty((batch, features * blocks, words), np.float32)
    totals = np.empty((batch, features, words), np.float32) if blocks > 1 else parts
    pairs = np.empty((batch, words * (words - 1) // 2), np.float32)
    needed = pooling.usable(metric.distance).any(0)
    # With one degree of freedom a pattern can come near zero by chance, and its sign still counts.
    lone = features - metric.centred == 1
    for first in range(0, len(starts), batch):
        count = min(batch, len(starts) - first)
        flat_signal = signal.reshape(-1, blocks, words)
        _gather(flat_signal, starts[first:][:count] * channels, metric.centred, parts, totals)
        products = _gram(totals[:count])
        power = np.diagonal(products, 0, 1, 2).copy()
        flat = (power <= floor * features) & needed
        spoilt = (flat | ~needed).all(1) if metric.distance or lone else flat.any(1)
        if spoilt.any():
            raise FlatPattern(first + spoilt.argmax(), flat[spoilt.argmax()].argmax())
        if blocks > 1:
            products -= _gram(parts[:count])
        amounts = (np.diagonal(products, 0, 1, 2) * pooling.gauge).sum(1).astype(np.float32)
        if metric.distance:
            # Removing the blocks' artefact takes the mean distance with it.
            offsets = 2 * amounts * (blocks > 1)
            _distances(products, amounts, pooling.artefact, pooling.gain, offsets, features, pairs)
        else:
            _angles(products, amounts, pooling.artefact, pooling.gain, power, pairs)
            if lone and not pooling.gauge.any() and blocks == 1:
                np.rint(pairs[:count], out=pairs[:count])
        yield pairs[:count]


def _gram(patterns: np.ndarray) -> np.ndarray:
    return patterns.transpose(0, 2, 1) @ patterns


@jit_sums
def _centre_and_turn(sums: np.ndarray, shares: np.ndarray, centred: np.ndarray) -> None:
    blocks, words, channels, times = sums.shape
    # Rows of a compact copy stay in the cache while its columns are read.
    mean, compact = np.empty(times, np.float32), np.empty((words, times), np.float32)
    for channel in range(channels):
        for block in range(blocks):
            share = shares[block]
            mean[:] = 0
            for word in range(words):
                row, copy = sums[block, word, channel], compact[word]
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
    signal: np.ndarray, starts: np.ndarray, centre: bool, parts: np.ndarray, totals: np.ndarray
) -> None:
    """Copy each patch's blocks into `parts`, and their sum into `totals`."""
    _, blocks, words = signal.shape
    features = totals.shape[1]
    means = np.zeros((blocks, words), np.float32)
    for patch in range(len(starts)):
        source = signal[starts[patch] : starts[patch] + features]
        if centre:
            means[:] = 0
            for feature in range(features):
                for block in range(blocks):
                    mean, row = means[block], source[feature, block]
                    for word in range(words):
                        mean[word] += row[word]
            means /= np.float32(features)
        for feature in range(features):
            total = totals[patch, feature]
            if blocks > 1:
                total[:] = 0
            for block in range(blocks):
                mean, row = means[block], source[feature, block]
                part = parts[patch, feature * blocks + block]
                for word in range(words):
                    part[word] = row[word] - mean[word]
                if blocks > 1:
                    for word in range(words):
                        total[word] += part[word]


@jit
def _angles(
    products: np.ndarray,
    amounts: np.ndarray,
    artefact: np.ndarray,
    gain: np.ndarray,
    power: np.ndarray,
    pairs: np.ndarray,
) -> None:
    words = len(gain)
    scale = np.empty(words, np.float32)
    for patch in range(len(products)):
        for word in range(words):
            scale[word] = 1 / np.sqrt(power[patch, word]) if power[patch, word] > 0 else 0
        amount, done = amounts[patch], 0
        for word in range(words - 1):
            later, own = word + 1, scale[word]
            row, wrong, lost = (
                products[patch, word, later:],
                artefact[word, later:],
                gain[word, later:],
            )
            others, out = scale[later:], pairs[patch, done:]
            for other in range(len(row)):
                out[other] = (
                    (row[other] - amount * wrong[other]) * lost[other] * (own * others[other])
                )
            done += len(row)


@jit
def _distances(
    products: np.ndarray,
    amounts: np.ndarray,
    artefact: np.ndarray,
    gain: np.ndarray,
    offsets: np.ndarray,
    features: int,
    pairs: np.ndarray,
) -> None:
    words, per_feature = len(gain), np.float32(1 / features)
    selves = np.empty(words, np.float32)
    for patch in range(len(products)):
        amount, done = amounts[patch], 0
        for word in range(words):
            product = products[patch, word, word] - amount * artefact[word, word]
            selves[word] = product * gain[word, word] + offsets[patch] / 2
        for word in range(words - 1):
            later, own = word + 1, selves[word]
            row, wrong, lost = (
                products[patch, word, later:],
                artefact[word, later:],
                gain[word, later:],
            )
            others, out = selves[later:], pairs[patch, done:]
            for other in range(len(row)):
                product = (row[other] - amount * wrong[other]) * lost[other]
                out[other] = (product + product - (own + others[other])) * per_feature
            done += len(row)
