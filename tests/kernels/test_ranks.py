import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.stats import rankdata

from clusterrsa.analyses.rsa.recipe import MOST_WORDS
from clusterrsa.kernels.kendall import tau_a
from clusterrsa.kernels.ranks import centred_ranks, rank_dtype


def slow(values):
    return 2 * rankdata(values, axis=-1) - (values.shape[-1] + 1)


@given(
    st.sampled_from([32, 64]).flatmap(
        lambda bits: arrays(
            f"f{bits // 8}",
            array_shapes(max_dims=3, max_side=12) | array_shapes(max_dims=2, max_side=40),
            elements=st.floats(allow_nan=False, allow_infinity=False, width=bits),
        )
    )
)
def test_any_finite_values(values):
    np.testing.assert_array_equal(centred_ranks(values), slow(values))


@pytest.mark.parametrize("count", [4950, 2**14, 2**14 + 1, 2**15 - 1, 2**15, 200_000])
def test_long_rows_with_ties_and_an_outlier(count):
    values = np.random.default_rng(count).normal(size=(3, count)).astype(np.float32)
    values[1], values[2, 0] = values[1].round(1), 1e30
    np.testing.assert_array_equal(centred_ranks(values), slow(values))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rows_that_outgrow_the_cache_may_be_constant_or_span_all_floats(dtype):
    rng, largest = np.random.default_rng(0), np.finfo(dtype).max
    values = rng.normal(size=(4, 2**17)).astype(dtype)
    values[1] = 0.3
    values[2] = rng.choice([-0.0, 0.0, 1.0], 2**17)
    values[3, :2] = largest, -largest
    np.testing.assert_array_equal(centred_ranks(values), slow(values))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_crowds_within_crowds_at_every_scale(dtype):
    limits = np.finfo(dtype)
    powers = np.ldexp(dtype(1), np.arange(limits.minexp - limits.nmant, limits.maxexp))
    values = np.concatenate(
        [powers, -powers, [0.0, -0.0] * 9, [limits.max, limits.min]], dtype=dtype
    )
    values = np.random.default_rng(0).permutation(values)
    np.testing.assert_array_equal(centred_ranks(values), slow(values))


@pytest.mark.parametrize("size", range(2, 24))
def test_a_crowd_of_any_size_in_the_worst_order(size):
    values = np.array([[-1, *(1e-6 * np.arange(size, 0, -1)), 1], [-1, *np.zeros(size), 1]])
    np.testing.assert_array_equal(centred_ranks(values), slow(values))


@given(arrays(float, st.tuples(st.just(2), st.integers(2, 40)), elements=st.integers(0, 6)))
def test_tau_a_counts_every_pair(rows):
    first, second = (np.sign(row[:, None] - row) for row in rows)
    expected = (first * second).sum() / (rows.shape[1] * (rows.shape[1] - 1))
    assert tau_a(*centred_ranks(rows)[:, None]) == pytest.approx(expected)


def test_the_ranks_of_the_largest_analysis_are_exact():
    most = MOST_WORDS * (MOST_WORDS - 1) // 2
    assert int(rank_dtype(most)(most - 1)) == most - 1
