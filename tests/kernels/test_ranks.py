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
            array_shapes(max_dims=3, max_side=12),
            elements=st.floats(-(2.0**100), 2.0**100, width=bits),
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


@given(arrays(float, st.tuples(st.just(2), st.integers(2, 40)), elements=st.integers(0, 6)))
def test_tau_a_counts_every_pair(rows):
    first, second = (np.sign(row[:, None] - row) for row in rows)
    expected = (first * second).sum() / (rows.shape[1] * (rows.shape[1] - 1))
    assert tau_a(*centred_ranks(rows)[:, None]) == pytest.approx(expected)


def test_the_ranks_of_the_largest_analysis_are_exact():
    most = MOST_WORDS * (MOST_WORDS - 1) // 2
    assert int(rank_dtype(most)(most - 1)) == most - 1
