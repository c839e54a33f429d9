"""CWE: CBOW in which a context word is the mean of its own vector and its characters' mean."""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clusterrsa.embeddings.training import characters_file
from clusterrsa.embeddings.training.corpus import BREAK, Corpus, shares, write_vectors
from clusterrsa.embeddings.training.settings import Training
from clusterrsa.kernels.draws import generator
from clusterrsa.kernels.jit import jit_sums

_TOKENS_PER_JOB = 20_000
_NOISE_ROWS_PER_WORD = 50


class Model(NamedTuple):
    """Word `w` is spelled by the rows `spelling[starts[w]:starts[w + 1]]` of `characters`."""

    words: np.ndarray
    characters: np.ndarray
    outputs: np.ndarray
    spelling: np.ndarray
    starts: np.ndarray


def train(corpus: Corpus, training: Training, workers: int, out: Path) -> None:
    alphabet = {letter: n for n, letter in enumerate(sorted(set("".join(corpus.counts))))}
    model = _untrained(list(corpus.counts), alphabet, training)
    text, counts = corpus.encode(), np.array(list(corpus.counts.values()), float)
    excess = counts / counts.sum() / (training.sample or 1)
    # word2vec's chance of keeping a common word. The last entry is for `BREAK`, which stays.
    kept = np.append((np.sqrt(excess) + 1) / excess, 1)
    # Noise words are drawn from this table, in proportion to their counts to the power 0.75.
    weights = counts**0.75
    rows = np.ceil(weights / weights.sum() * _NOISE_ROWS_PER_WORD * len(counts)).astype(int)
    noise = np.repeat(np.arange(len(counts), dtype=np.int32), rows)
    jobs = shares(len(text), math.ceil(len(text) / _TOKENS_PER_JOB))

    def learn(number: int) -> None:
        rng = generator(training.seed, "cwe", number)
        tokens = text[slice(*jobs[number % len(jobs)])]
        tokens = tokens[rng.random(len(tokens)) < kept[tokens]]
        reaches = rng.integers(1, training.window + 1, len(tokens))
        negatives = rng.choice(noise, (len(tokens), training.negative))
        rate = training.learning_rate * (1 - number / (training.epochs * len(jobs)))
        _learn(model, tokens, reaches, negatives, np.float32(rate))

    with ThreadPoolExecutor(workers) as pool:
        for epoch in range(training.epochs):
            list(pool.map(learn, range(epoch * len(jobs), (epoch + 1) * len(jobs))))
    composed = np.zeros_like(model.words)
    for word, vector in enumerate(composed):
        _add_word(vector, model, word)
    write_vectors(list(corpus.counts), composed, out)
    write_vectors(list(alphabet), model.characters, characters_file(out))


def _untrained(words: list[str], alphabet: dict[str, int], training: Training) -> Model:
    rng = generator(training.seed, "cwe weights")
    own, characters = (
        (rng.random((count, training.size), np.float32) - 0.5) / training.size
        for count in (len(words), len(alphabet))
    )
    spelling = np.array([alphabet[letter] for word in words for letter in word])
    return Model(own, characters, np.zeros_like(own), spelling, np.cumsum([0, *map(len, words)]))


@jit_sums
def _add_scaled(target: np.ndarray, source: np.ndarray, scale: float) -> None:
    factor = np.float32(scale)
    for k in range(len(target)):
        target[k] += factor * source[k]


@jit_sums
def _add_word(total: np.ndarray, model: Model, word: int) -> None:
    start, stop = model.starts[word], model.starts[word + 1]
    _add_scaled(total, model.words[word], 0.5)
    for letter in range(start, stop):
        _add_scaled(total, model.characters[model.spelling[letter]], 0.5 / (stop - start))


@jit_sums
def _learn(
    model: Model, tokens: np.ndarray, reaches: np.ndarray, negatives: np.ndarray, rate: float
) -> None:
    """Predict each token from its neighbours. Threads share the model without locks."""
    context, change = np.empty_like(model.words[0]), np.empty_like(model.words[0])
    for centre, word in enumerate(tokens):
        low = high = centre
        while low > max(0, centre - reaches[centre]) and tokens[low - 1] != BREAK:
            low -= 1
        while high < min(len(tokens) - 1, centre + reaches[centre]) and tokens[high + 1] != BREAK:
            high += 1
        if word == BREAK or low == high:
            continue
        context[:] = change[:] = 0
        for place in range(low, high + 1):
            if place != centre:
                _add_word(context, model, tokens[place])
        context /= np.float32(high - low)
        _predict(model.outputs[word], context, 1, rate, change)
        for other in negatives[centre]:
            if other != word:
                _predict(model.outputs[other], context, 0, rate, change)
        for place in range(low, high + 1):
            if place != centre:
                start, stop = model.starts[tokens[place]], model.starts[tokens[place] + 1]
                _add_scaled(model.words[tokens[place]], change, 1.0)
                for letter in range(start, stop):
                    _add_scaled(
                        model.characters[model.spelling[letter]], change, 1 / (stop - start)
                    )


@jit_sums
def _predict(
    output: np.ndarray, context: np.ndarray, truth: int, rate: float, change: np.ndarray
) -> None:
    """Move one output vector, and add to `change` how the context should move."""
    score = np.float32(0)
    for k in range(len(output)):
        score += output[k] * context[k]
    step = rate * (truth - 1 / (1 + math.exp(-score)))
    _add_scaled(change, output, step)
    _add_scaled(output, context, step)
