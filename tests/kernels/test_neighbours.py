from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clusterrsa.kernels.artefacts import Artefacts, as_angles
from clusterrsa.kernels.neighbours import WIDTHS, Neighbours, shared_neighbours


@given(seed=st.integers(0, 10**6))
def test_shared_neighbours_are_counted_pair_by_pair(seed):
    rng, count = np.random.default_rng(seed), 40
    words, folds, types = rng.integers([[5], [3], [4]], size=(3, count))
    found = Neighbours(words, folds, rng.random(count), types, rng.uniform(-1, 1, count))
    patterns = np.array(list(shared_neighbours(found, np.ones((3, 5)))))
    for width, by_lag in zip(WIDTHS, np.split(patterns, len(WIDTHS)), strict=True):
        hats = np.maximum(0, 1 - np.abs(found.lags[:, None] / width - np.arange(-30, 31)))
        expected = np.zeros((5, 5))
        for a, b in product(range(count), repeat=2):
            if types[a] == types[b] and folds[a] != folds[b]:
                expected[words[a], words[b]] += (
                    found.weights[a] * found.weights[b] * hats[a] @ hats[b]
                )
        np.testing.assert_allclose(by_lag.sum(0), expected, atol=1e-4)


def test_removal_leaves_the_residuals_of_least_squares_and_the_mean():
    rng = np.random.default_rng(0)
    patterns, rows = rng.normal(size=(3, 200)) * [[1], [1e4], [1e-4]], rng.normal(size=(2, 200)) + 3
    design = np.vstack([np.ones(200), patterns]).T
    expected = rows - (design @ np.linalg.lstsq(design, rows.T)[0]).T + rows.mean(1, keepdims=True)
    idle = [np.zeros(200), np.ones(200), patterns[0]]
    rows = rows.astype(np.float32)
    Artefacts([*patterns, *idle], 200, 6).remove(rows)
    np.testing.assert_allclose(rows, expected, atol=1e-5)


def test_products_are_centred_and_scaled_like_the_responses():
    rng = np.random.default_rng(1)
    responses, lengths = rng.normal(size=(6, 9)) + 2, rng.uniform(1, 2, 6)
    centred = (responses - responses.mean(0)) / lengths[:, None]
    found = as_angles(responses @ responses.T, lengths, np.ones((6, 6), bool))
    np.testing.assert_allclose(found, (centred @ centred.T)[np.triu_indices(6, 1)], atol=1e-4)
