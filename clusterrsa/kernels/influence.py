"""How much each word adds to a correlation over pairs of words."""

import numpy as np

from clusterrsa.kernels.jit import jit_sums
from clusterrsa.kernels.relabelling import word_count, word_sums

MOST_GROUPS = 100
# A user's comparator is called anew for each group, so it gets fewer.
FUNCTION_GROUPS = 20


def word_influence(rows: np.ndarray, model: np.ndarray) -> np.ndarray:
    """(row, group): about how far `rows @ model` falls when a group of words is left out.

    `rows` (row, pair) are centred, and `model` (pair) is centred and of length 1. With r the
    product, a pair's influence is y x - r (x² + 1 / pairs) / 2, and a word's is the sum over its
    pairs. Words are dealt in turn into at most `MOST_GROUPS` groups.
    """
    words = word_count(len(model))
    products = _word_products(rows, model, words)
    power = _word_products(model[None], model, words) + 2 / words
    scores = products.sum(1, keepdims=True) / 2
    return _grouped(products - scores * power / 2)


def group_totals(terms: np.ndarray) -> np.ndarray:
    """(row, group): the sum of the terms (row, pair) over the pairs of each group's words."""
    sums, _ = word_sums(terms, word_count(terms.shape[1]))
    return _grouped(sums)


def _grouped(by_word: np.ndarray) -> np.ndarray:
    groups = min(by_word.shape[1], MOST_GROUPS)
    return np.stack([by_word[:, group::groups].sum(1) for group in range(groups)], 1)


@jit_sums
def _word_products(rows: np.ndarray, model: np.ndarray, words: int) -> np.ndarray:
    """(row, word): the sum of `row * model` over each word's pairs."""
    sums = np.zeros((len(rows), words), np.float32)
    for number in range(len(rows)):
        start = 0
        for word in range(words - 1):
            stop = start + words - word - 1
            values, weights = rows[number, start:stop], model[start:stop]
            partners, total = sums[number, word + 1 :], np.float32(0)
            for other in range(len(values)):
                product = np.float32(values[other] * weights[other])
                partners[other] += product
                total += product
            sums[number, word] += total
            start = stop
    return sums
