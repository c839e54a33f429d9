"""The products between words' averages that overlap alone would give.

An average holds the responses to the word's neighbours as well. Two words that often have the same
neighbour at about the same lag therefore share a response, whatever the words mean. So do two
words that are each other's neighbours. How much depends on the shape of the responses, which is
unknown. Hence there are several patterns, for responses that are fast or slow, and early or late.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clusterrsa.kernels.jit import jit

# How nearly, in seconds, two lags must agree: for fast, middling and slow responses.
WIDTHS = (0.04, 0.12, 0.36)
# Lags, in seconds, that divide the neighbours into earlier and later ones.
_DIVIDES = np.array([-0.45, 0.0, 0.45])
_DIRECT_WIDTH = 0.25


class Neighbours(NamedTuple):
    """Each word that was presented near an analysed trial, apart from the trial's own.

    All are (neighbour). `words`, `folds` and `weights` are the trial's. `types` number the
    neighbours' words, the analysed ones first and in their order. `lags` are the seconds from the
    trial's onset to the neighbour's.
    """

    words: np.ndarray
    folds: np.ndarray
    weights: np.ndarray
    types: np.ndarray
    lags: np.ndarray


def shared_neighbours(neighbours: Neighbours, shares: np.ndarray) -> Iterator[np.ndarray]:
    """Patterns (word, word) of having the same neighbour, counted between folds only.

    `shares` (fold, word) are the shares of each word's trials in each fold.
    """
    folds, words = shares.shape
    if not len(neighbours.lags):
        return
    order = np.argsort(neighbours.types * (1 + np.ptp(neighbours.lags)) + neighbours.lags)
    ordered = Neighbours(*(column[order] for column in neighbours))
    bounds = np.flatnonzero(np.diff(ordered.types, prepend=-1, append=-1))
    for width in WIDTHS:
        halves = np.zeros((len(_DIVIDES) + 1, words, words), np.float32)
        _add_shared(*ordered[:3], ordered.lags / width, bounds, _DIVIDES / width, folds, halves)
        for half in halves:
            yield half + half.T


def mutual_neighbours(neighbours: Neighbours, shares: np.ndarray) -> Iterator[np.ndarray]:
    """Patterns (word, word) of one word being the other's neighbour, for lags in turn."""
    words = shares.shape[1]
    analysed = neighbours.types < words
    own, folds, weights, others, lags = (column[analysed] for column in neighbours)
    weights = weights * (1 - shares[folds, others])
    places = lags / _DIRECT_WIDTH
    for place in np.unique(np.rint(places)):
        nearness = np.maximum(0, 1 - np.abs(places - place))
        half = np.bincount(own * words + others, weights * nearness, words**2)
        half = half.reshape(words, words).astype(np.float32)
        yield half + half.T


@jit
def _add_shared(
    words: np.ndarray,
    folds: np.ndarray,
    weights: np.ndarray,
    places: np.ndarray,
    bounds: np.ndarray,
    divides: np.ndarray,
    fold_count: int,
    halves: np.ndarray,
) -> None:
    """For each type of neighbour and each whole place, add the products of the words near it.

    A neighbour counts toward the two places around its lag. The products within each fold are
    taken from those of all folds, which are kept as one more fold.
    """
    amounts = np.zeros((fold_count + 1, halves.shape[1]), np.float32)
    present = np.empty((fold_count + 1, halves.shape[1]), np.int64)
    counts = np.zeros(fold_count + 1, np.int64)
    for number in range(len(bounds) - 1):
        first, stop = bounds[number], bounds[number + 1]
        for place in range(int(np.floor(places[first])), int(np.ceil(places[stop - 1])) + 1):
            while first < stop and places[first] <= place - 1:
                first += 1
            row = first
            while row < stop and places[row] < place + 1:
                amount = np.float32(weights[row] * (1 - abs(places[row] - place)))
                for fold in (folds[row], fold_count):
                    if amounts[fold, words[row]] == 0 and amount > 0:
                        present[fold, counts[fold]] = words[row]
                        counts[fold] += 1
                    amounts[fold, words[row]] += amount
                row += 1
            if row == first:
                continue
            half = halves[np.searchsorted(divides, place + 0.5)]
            for fold in range(fold_count + 1):
                sign = 1 if fold == fold_count else -1
                _add_products(amounts[fold], present[fold, : counts[fold]], sign, half)
                counts[fold] = 0


@jit
def _add_products(amounts: np.ndarray, present: np.ndarray, sign: int, half: np.ndarray) -> None:
    """Add each product once, and half of each square. Then clear the amounts."""
    for number in range(len(present) - 1, -1, -1):
        word = present[number]
        own, row = np.float32(sign) * amounts[word], half[word]
        for other in present[:number]:
            row[other] += own * amounts[other]
        row[word] += own * amounts[word] / 2
        amounts[word] = 0
