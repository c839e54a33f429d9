"""GloVe: vectors whose products fit the logarithms of co-occurrence counts."""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from clusterrsa.embeddings.training.cooccurrence import PAIR, count_pairs
from clusterrsa.embeddings.training.corpus import Corpus, write_vectors
from clusterrsa.embeddings.training.settings import Training
from clusterrsa.errors import InputError
from clusterrsa.kernels.draws import generator
from clusterrsa.kernels.jit import jit_sums

_POWER = 0.75


def train(corpus: Corpus, training: Training, workers: int, out: Path) -> None:
    words = len(corpus.counts)
    budget = training.memory * 1e9
    files = count_pairs(
        corpus.encode(), words, training.window, budget, workers, corpus.text.parent
    )
    if not files:
        raise InputError("no line of the corpus has two words. Put a sentence on each line.")
    rng = generator(training.seed, "glove")
    # As words and as contexts, each with its bias last.
    weights = (rng.random((2, words, training.size + 1), np.float32) - 0.5) / training.size
    squares = np.ones_like(weights)

    def step(pairs: np.ndarray) -> float:
        return descend(weights, squares, pairs, training.x_max, training.learning_rate)

    with ThreadPoolExecutor(workers) as pool:
        for _ in range(training.epochs):
            for number in rng.permutation(len(files)):
                list(pool.map(step, np.array_split(np.fromfile(files[number], PAIR), workers)))
    write_vectors(list(corpus.counts), weights[:, :, :-1].sum(0), out)


@jit_sums
def descend(
    weights: np.ndarray, squares: np.ndarray, pairs: np.ndarray, x_max: float, rate: float
) -> float:
    """Take an AdaGrad step on each pair in both orders, and give the loss before those steps.

    Threads share the arrays without locks: two seldom meet on a row, and little is lost if so.
    """
    loss, size, step = 0.0, weights.shape[2] - 1, np.float32(rate)
    for pair in pairs:
        importance, target = min(1.0, (pair.count / x_max) ** _POWER), math.log(pair.count)
        i, j = pair.first, pair.second
        for _ in range(1 if i == j else 2):
            word, context = weights[0, i], weights[1, j]
            word_squares, context_squares = squares[0, i], squares[1, j]
            fitted = word[size] + context[size]
            for k in range(size):
                fitted += word[k] * context[k]
            loss += importance * (fitted - target) ** 2 / 2
            error = np.float32(importance * (fitted - target))
            for k in range(size):
                for_word, for_context = error * context[k], error * word[k]
                word_squares[k] += for_word * for_word
                context_squares[k] += for_context * for_context
                word[k] -= step * for_word / np.sqrt(word_squares[k])
                context[k] -= step * for_context / np.sqrt(context_squares[k])
            word_squares[size] += error * error
            context_squares[size] += error * error
            word[size] -= step * error / np.sqrt(word_squares[size])
            context[size] -= step * error / np.sqrt(context_squares[size])
            i, j = j, i
    return loss
