import tracemalloc
from collections import Counter

import numpy as np
import pytest

from clusterrsa.embeddings.training.cooccurrence import PAIR, count_pairs
from clusterrsa.embeddings.training.corpus import BREAK
from clusterrsa.embeddings.training.glove import descend


def random_text(length, words):
    return np.random.default_rng(0).integers(BREAK, words, length, dtype=np.int32)


def slow_counts(text, window):
    counts = Counter()
    for here, word in enumerate(text):
        for there in range(max(0, here - window), min(len(text), here + window + 1)):
            if here != there and BREAK not in text[min(here, there) : max(here, there) + 1]:
                counts[word, text[there]] += 1 / abs(here - there)
    return {pair: count for pair, count in counts.items() if pair[0] <= pair[1]}


@pytest.mark.parametrize(("memory", "workers"), [(1e9, 1), (3e4, 1), (6e4, 3)])
def test_counts_equal_a_slow_count_at_any_budget(tmp_path, memory, workers):
    text = random_text(3000, 60)
    files = count_pairs(text, 60, 4, memory, workers, tmp_path)
    pairs = [pair for file in files for pair in np.fromfile(file, PAIR).tolist()]
    expected = slow_counts(text.tolist(), 4)
    assert len(pairs) == len(expected)
    assert {(i, j): count for i, j, count in pairs} == pytest.approx(expected)


def test_counting_stays_within_its_budget(tmp_path):
    text = random_text(100_000, 5000)
    count_pairs(text[:100], 5000, 5, 2e6, 1, tmp_path)  # Compiles.
    (tmp_path / "large").mkdir()
    tracemalloc.start()
    files = count_pairs(text, 5000, 5, 2e6, 2, tmp_path / "large")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6 < sum(file.stat().st_size for file in files) / 3


def slow_loss(weights, pairs, x_max):
    counts = np.zeros(weights.shape[1:2] * 2)
    counts[pairs["first"], pairs["second"]] = counts[pairs["second"], pairs["first"]] = pairs[
        "count"
    ]
    (words, contexts), biases = weights[:, :, :-1], weights[:, :, -1]
    fitted = words @ contexts.T + biases[0][:, None] + biases[1]
    errors = fitted - np.log(counts, where=counts > 0, out=np.zeros_like(counts))
    return (np.minimum(counts / x_max, 1) ** 0.75 * errors**2).sum() / 2


def test_loss_and_gradient_equal_a_slow_version():
    weights = np.random.default_rng(0).normal(size=(2, 4, 6))
    pairs = np.array([(0, 1, 3.5), (0, 2, 40), (1, 1, 2), (2, 3, 0.25), (1, 3, 9)], PAIR)
    gradient = np.zeros_like(weights)
    for place in np.ndindex(weights.shape):
        nudge = np.zeros_like(weights)
        nudge[place] = 1e-6
        gradient[place] = (
            slow_loss(weights + nudge, pairs, 10) - slow_loss(weights - nudge, pairs, 10)
        ) / 2e-6
    # With so large a history, AdaGrad takes a plain step of 1e-7 times the gradient.
    stepped = weights.copy()
    loss = descend(stepped, np.full_like(weights, 1e14), pairs, 10.0, 1.0)
    assert loss == pytest.approx(slow_loss(weights, pairs, 10), rel=1e-5)
    np.testing.assert_allclose((weights - stepped) * 1e7, gradient, rtol=1e-4, atol=1e-4)
