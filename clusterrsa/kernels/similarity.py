"""The similarity of every pair of words, for many patches of the signal.

Pairs are listed as `numpy.triu_indices` lists them.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from clusterrsa.kernels.estimators import Pooling
from clusterrsa.kernels.jit import jit
from clusterrsa.kernels.metrics import Metric
from clusterrsa.kernels.products import CACHED_VALUES, Products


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
    _, _, blocks, words = signal.shape
    widest = width * max(map(len, sites))
    batch = min(len(starts), max(1, CACHED_VALUES // (words * max(words, widest))))
    products = Products(signal, width, sites, metric.centred, batch)
    pairs = np.empty((batch, words * (words - 1) // 2), np.float32)
    power = np.empty((len(sites), len(starts), words), np.float32)
    exact = blocks == 1 and not pooling.gauge.any()
    for first in range(0, len(starts), batch):
        some = slice(first, first + batch)
        for site, crossing in enumerate(products.between_blocks(starts[some], power[:, some])):
            features, filled = width * len(sites[site]), pairs[: len(crossing)]
            if not exact:
                restore = metric.distance and blocks > 1
                _correct(crossing, pooling.gauge, pooling.artefact, pooling.gain, restore)
            if metric.distance:
                _distances(crossing, features, filled)
            else:
                _angles(crossing, power[site, some], filled)
                if exact and features - metric.centred == 1:
                    np.rint(filled, out=filled)
            yield site, some, filled
    needed = pooling.usable(metric.distance).any(0)
    for site, channels in enumerate(sites):
        features = width * len(channels)
        flat = (power[site] <= floor * features) & needed
        # With one degree of freedom a pattern can come near zero by chance, and its sign counts.
        lenient = metric.distance or features - metric.centred == 1
        if (spoilt := (flat | ~needed).all(1) if lenient else flat.any(1)).any():
            raise FlatPattern(site, spoilt.argmax(), flat[spoilt.argmax()].argmax())


@jit
def _correct(
    products: np.ndarray, gauge: np.ndarray, artefact: np.ndarray, gain: np.ndarray, restore: bool
) -> None:
    """Remove the artefact, and make up for the products that were left out."""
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
