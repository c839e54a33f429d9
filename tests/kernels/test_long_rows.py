"""The kernels that go through long lists of pairs a piece at a time."""

import numpy as np
import pytest
from scipy.spatial.distance import squareform
from scipy.stats import spearmanr

from clusterrsa.kernels.comparators import COMPARATORS
from clusterrsa.kernels.comparison import Comparison
from clusterrsa.kernels.relabelling import square


@pytest.mark.parametrize("words", [2, 31, 32, 33, 70])
def test_a_triangle_is_mirrored(words):
    pairs = np.random.default_rng(words).random((2, words * (words - 1) // 2), np.float32)
    expected = [squareform(own) + 3 * np.eye(words) for own in pairs]
    np.testing.assert_array_equal(square(pairs, 3), expected)


def test_many_pairs_give_the_models_correlations_and_an_orthonormal_span():
    models = np.random.default_rng(0).normal(size=(3, 80_200)).cumsum(0)
    comparison = Comparison(COMPARATORS["spearman"], models, models[:0])
    np.testing.assert_allclose(comparison.among, spearmanr(models.T).statistic, atol=1e-12)
    span, directions = comparison.span, comparison.directions(comparison.models)
    np.testing.assert_allclose(span @ span.T, np.eye(3), atol=1e-5)
    np.testing.assert_allclose(directions @ span.T @ span, directions, atol=1e-7)
