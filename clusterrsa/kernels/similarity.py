"""The similarity of every pair of words, for many patches of the signal.

Pairs are listed as `numpy.triu_indices` lists them.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from clusterrsa.kernels.estimators import Pooling
from clusterrsa.kernels.jit import jit
from clusterrsa.kernels.metrics import Metric
from clusterrsa.kernels.products import CACHED_VALUES, Products
from clusterrsa.kernels.user_functions import call_metric


class FlatPattern(ArithmeticError):
    """A word's pattern has no direction in a patch. The arguments are site, patch and word."""


def patch_similarities(
    signal: np.ndarray,
    starts: np.ndarray,
    width: int,
    sites: Sequence[np.ndarray],
    pooling: Pooling,
    metric: Metric,
    floor: float,
) -> Iterator[tuple[int, slice, np.ndarray]]:
    """A site, a few of its patches, and their similarities (patch, pair) in a reused array.

    A patch is `width` samples of the `centre_and_turn` signal on one site's channels. It is flat
    where its mean square is at most `floor`.
    """
    if metric.function:
        yield from _by_function(signal, starts, width, sites, pooling, metric.function)
        return
    words = signal.shape[3]
    widest = width * max(map(len, sites))
    batch = min(len(starts), max(1, CACHED_VALUES // (words * max(words, widest))))
    products = Products(signal, width, sites, metric.centred, batch)
    buffer = np.empty((batch, words * (words - 1) // 2), np.float32)
    power = np.empty((len(sites), len(starts), words), np.float32)
    for first in range(0, len(starts), batch):
        some = slice(first, first + batch)
        for site, grams in enumerate(products.between_blocks(starts[some], power[:, some])):
            features = width * len(sites[site])
            pairs = buffer[: len(grams)]
            products_to_pairs(grams, power[site, some], features, pooling, metric, pairs)
            yield site, some, pairs
    for site, channels in enumerate(sites):
        features = width * len(channels)
        refuse_flat(site, power[site] <= floor * features, pooling, metric, features)


def products_to_pairs(
    grams: np.ndarray,
    power: np.ndarray,
    features: int,
    pooling: Pooling,
    metric: Metric,
    pairs: np.ndarray,
) -> None:
    """Fill `pairs` (patch, pair) from products (patch, word, word), which are overwritten.

    `power` (patch, word) holds the patterns' sums of squares.
    """
    corrected = pooling.folds > 1 or pooling.gauge.any()
    if corrected:
        keep_mean_distance = metric.distance and pooling.folds > 1
        _correct(grams, pooling.gauge, pooling.artefact, pooling.gain, keep_mean_distance)
    if metric.distance:
        _distances(grams, features, pairs)
        return
    _angles(grams, power, pairs)
    # On a line, every angle is 1 or -1, and rounding must not break those ties.
    if not corrected and features - metric.centred == 1:
        np.rint(pairs, out=pairs)


def refuse_flat(
    site: int, flat: np.ndarray, pooling: Pooling, metric: Metric, features: int
) -> None:
    """Raise `FlatPattern` if the `flat` (patch, word) patterns leave a needed pair undefined."""
    if not flat.any():
        return
    needed = pooling.usable(metric.distance).max(0)
    flat = flat & needed
    # A distance is defined for one flat pattern. With one degree of freedom a pattern can come near
    # zero by chance, and its sign counts.
    if metric.distance or features - metric.centred == 1:
        spoilt = flat[:, needed].all(1)
    else:
        spoilt = flat.any(1)
    if spoilt.any():
        patch = spoilt.argmax()
        raise FlatPattern(site, patch, flat[patch].argmax())


def _by_function(
    signal: np.ndarray,
    starts: np.ndarray,
    width: int,
    sites: Sequence[np.ndarray],
    pooling: Pooling,
    function: Callable[..., Any],
) -> Iterator[tuple[int, slice, np.ndarray]]:
    """The function sees each word's average in each fold. Only pairs across folds count."""
    shares = pooling.folded(pooling.shares)
    folds, words = np.nonzero(shares)
    membership = np.eye(shares.shape[1], dtype=np.float32)[words]
    counted = (folds != folds[:, None]) | (len(shares) == 1)
    totals = np.maximum(membership.T @ counted @ membership, 1)
    upper = ~np.tri(shares.shape[1], dtype=bool)
    for patch, start in enumerate(starts):
        for site, channels in enumerate(sites):
            sums = signal[channels, start : start + width].reshape(-1, *shares.shape)
            patterns = (sums[:, folds, words] / shares[folds, words]).T
            matrix = np.nan_to_num(call_metric(function, patterns)) * counted
            means = membership.T @ matrix @ membership / totals
            yield site, slice(patch, patch + 1), means[upper][None].astype(np.float32)


@jit
def _correct(
    products: np.ndarray, gauge: np.ndarray, artefact: np.ndarray, gain: np.ndarray, restore: bool
) -> None:
    """Turn Gram matrices (patch, word, word) into `(Gram - amount * artefact) * gain`, in place."""
    wrong, lost = artefact.ravel(), gain.ravel()
    for patch in range(len(products)):
        matrix = products[patch]
        amount, cells = np.float32((np.diag(matrix) * gauge).sum()), matrix.ravel()
        for cell in range(len(cells)):
            cells[cell] = (cells[cell] - amount * wrong[cell]) * lost[cell]
        # Removing the blocks' artefact takes the mean distance with it.
        for word in range(len(matrix) if restore else 0):
            matrix[word, word] += amount


@jit
def _angles(products: np.ndarray, power: np.ndarray, pairs: np.ndarray) -> None:
    """Write each pair's product over the lengths of its two patterns.

    Here and below, unsigned indices spare the checks for negative ones, so that loops vectorise.
    """
    words = np.uint64(power.shape[1])
    scale = np.empty(words, np.float32)
    for patch in range(len(products)):
        for place in range(words):
            scale[place] = 1 / np.sqrt(power[patch, place]) if power[patch, place] > 0 else 0
        matrix, out, done = products[patch], pairs[patch], np.uint64(0)
        for later in range(np.uint64(1), words):
            word = later - np.uint64(1)
            own = scale[word]
            for other in range(words - later):
                out[done + other] = matrix[word, later + other] * (own * scale[later + other])
            done += words - later


@jit
def _distances(products: np.ndarray, features: int, pairs: np.ndarray) -> None:
    """Write each pair's `(2 ab - aa - bb) / features`, which is minus its squared distance."""
    words, per_feature = np.uint64(products.shape[1]), np.float32(1 / features)
    for patch in range(len(products)):
        matrix, out, done = products[patch], pairs[patch], np.uint64(0)
        selves = np.diag(matrix)
        for later in range(np.uint64(1), words):
            word = later - np.uint64(1)
            own = selves[word]
            for other in range(words - later):
                product = matrix[word, later + other]
                out[done + other] = (
                    product + product - (own + selves[later + other])
                ) * per_feature
            done += words - later
