import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clusterrsa.kernels import pair_sums
from clusterrsa.kernels.surrogates import (
    Items,
    make_surrogates,
    orthonormal_basis,
    principal_components,
)


def surrogates(features, items, rng, covariates=None, draws=199):
    basis = orthonormal_basis(
        features[:, :0] if covariates is None else covariates, items.counts, 9
    )
    components, variances = principal_components(features, items.counts, basis)
    return make_surrogates(components, variances, items, basis, draws, 400, rng)


def zipf(words):
    return Items(np.arange(words), np.ceil(200 / (3 + np.arange(words))))


@pytest.mark.parametrize("features", [1, 8, 60])
def test_arbitrary_responses_pass_one_time_in_twenty_though_common_words_are_alike(features):
    rng, items = np.random.default_rng(0), zipf(200)
    vectors = rng.standard_normal((200, features)) + (items.words < 10)[:, None]
    passed = []
    for _ in range(10):
        columns, mixing = surrogates(vectors, items, rng)
        sums = items.counts[:, None] * rng.standard_normal((200, 200))
        statistic = mixing @ ((columns.T @ sums) ** 2 - columns.T**2 @ sums**2)
        passed.append((1 + (statistic[1:] >= statistic[0]).sum(0)) / 200 <= 0.05)
    assert 0.02 < np.mean(passed) < 0.075


def test_a_response_that_follows_frequency_is_found():
    rng, items = np.random.default_rng(0), zipf(100)
    frequency = np.log(items.counts)[:, None]
    columns, mixing = surrogates(frequency, items, rng)
    sums = items.counts * (frequency[:, 0] - np.average(frequency[:, 0], weights=items.counts))
    statistic = mixing @ (columns.T @ sums) ** 2
    assert (statistic[0] > statistic[1:]).all()


def test_surrogates_keep_slow_changes_and_hold_nothing_of_the_covariates():
    rng = np.random.default_rng(0)
    items = Items(rng.permutation(np.arange(600) % 30), np.ones(600))
    slow, covariate = np.sin(np.arange(600) / 20)[:, None], rng.standard_normal((600, 2))
    columns, _ = surrogates(slow, items, rng, covariate)
    assert (columns[1:] * columns[:-1]).sum(0).min() > 0.8
    np.testing.assert_allclose(covariate.T @ columns, 0, atol=1e-4)


@given(st.integers(0, 1000), st.sampled_from([2, 9, 600]))
def test_pairs_pooled_by_item_give_the_same_forms(seed, count):
    rng = np.random.default_rng(seed)
    first, second = np.tril_indices(count)
    values = rng.standard_normal(len(first), np.float32) * (first != second)
    items, columns = rng.integers(6, size=count), rng.standard_normal((6, 3), np.float32)
    words, sums = items // 2, np.zeros(21, np.float32)
    pair_sums.add_pairs(sums, values, items, words, 2.0)
    products = columns[items[first]] * columns[items[second]]
    expected = 2 * (values * (words[first] != words[second])) @ products.astype(float)
    np.testing.assert_allclose(pair_sums.quadratic_forms(sums, columns), expected, atol=0.1)
    direct = pair_sums.quadratic_forms(values, columns[items])
    np.testing.assert_allclose(direct, values @ products.astype(float), atol=0.1)
    by_trial = np.bincount(first, values**2, count) + np.bincount(second, values**2, count)
    np.testing.assert_allclose(pair_sums.trial_products(values, values, count), by_trial, rtol=1e-5)
