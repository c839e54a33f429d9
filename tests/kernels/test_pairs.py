import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from clusterrsa.kernels import pair_sums, pairs


def units(rng, count, features):
    vectors = rng.standard_normal((count, features), np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def some_pairs(rng, count):
    first, second = np.tril_indices(count)
    return first, second, (rng.random(len(first)) < 0.8) & (first != second)


def slow_ranks(values, kept):
    ranks = np.zeros(len(values))
    ranks[kept] = rankdata(values[kept]) - (kept.sum() + 1) / 2
    return ranks


@pytest.mark.parametrize("count", [1, 5, 1024, 2100])
def test_levels_are_the_cosines_to_single_precision(count):
    vectors = units(np.random.default_rng(count), count, 9)
    cosines = (vectors.astype(float) @ vectors.T)[np.tril_indices(count)]
    np.testing.assert_allclose(pairs.cosine_levels(vectors) / 2**24 - 1, cosines, atol=1e-6)


def test_rounding_takes_no_level_outside_the_range_of_cosines():
    vectors = np.array([[1.0000002], [-1.0000002], [1.0000002]], np.float32)
    assert set(pairs.cosine_levels(vectors)) == {0, 2**25}


def test_ranks_by_counting_match_scipy_on_a_million_pairs():
    rng = np.random.default_rng(0)
    levels, (_, _, kept) = pairs.cosine_levels(units(rng, 1500, 4)), some_pairs(rng, 1500)
    np.testing.assert_array_equal(pairs.pair_ranks(levels, kept), slow_ranks(levels, kept))


@given(st.integers(0, 1000), st.integers(2, 40), st.integers(1, 12))
def test_ranks_through_items_match_ranking_every_pair(seed, count, words):
    rng = np.random.default_rng(seed)
    table = rng.integers(-3, 3, (words, words)) * 1e-30
    table += table.T
    items, (first, second, kept) = rng.integers(words, size=count), some_pairs(rng, count)
    np.testing.assert_array_equal(
        pairs.pair_ranks(pairs.table_levels(table), kept, items),
        slow_ranks(table[items[first], items[second]], kept),
    )


def test_products_keep_double_precision():
    values = np.arange(3_000_000, dtype=np.float32)
    exact = sum(range(3_000_000)) * (2 * 3_000_000 - 1) // 3
    assert pair_sums.product(values, values) == pytest.approx(exact, rel=1e-11)


def test_standardise_packs_the_rows_that_vary():
    rows = np.array([[9, 9, 1], [2, 2, 2], [1, 2, 3], [5, 0, 5]], np.float32)
    usable, expected = np.array([False, True, True, True]), np.corrcoef(rows[2:])
    assert pairs.standardise(rows, usable) == 2
    assert usable.tolist() == [False, False, True, True]
    np.testing.assert_allclose(rows[:2] @ rows[:2].T, expected, atol=1e-6)


@pytest.mark.parametrize(("spike", "width"), [(0, 3 * 5), (1e-2, 3 * 24)])
def test_smooth_waveforms_keep_their_cosines_in_fewer_columns(spike, width):
    rng = np.random.default_rng(0)
    waveforms = rng.normal(size=(600, 3, 5)) @ rng.normal(size=(5, 24))
    # This row is none of those from which the components are found.
    waveforms[599, 1] += spike * np.linalg.norm(waveforms[599]) * rng.normal(size=24)
    rows = waveforms.reshape(600, -1)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    narrow = pairs.without_empty_components(rows.astype(np.float32), 24).astype(float)
    assert narrow.shape[1] == pytest.approx(width, abs=3 * bool(spike))
    np.testing.assert_allclose(narrow @ narrow.T, rows @ rows.T, atol=5e-7)
