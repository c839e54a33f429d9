import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clusterrsa.kernels import confounds


@given(st.integers(0, 1000), st.sampled_from([0.0, 2.0, 99.0]), st.booleans())
def test_kept_pairs_follow_the_gap_and_the_words(seed, gap, same_word):
    rng = np.random.default_rng(seed)
    onsets, words = np.cumsum(rng.integers(3, size=20)).astype(float), rng.integers(4, size=20)
    blocks = np.arange(20) // 3
    expected = [
        blocks[i] != blocks[j]
        and onsets[i] - onsets[j] >= gap
        and (same_word or words[i] != words[j])
        for i, j in zip(*np.tril_indices(20), strict=True)
    ]
    assert confounds.kept_pairs(onsets, words, blocks, gap, same_word).tolist() == expected


def test_unknown_onsets_are_near_nothing():
    assert (
        confounds.kept_pairs(np.full(4, np.nan), np.arange(4), np.arange(4), 0.0, False).sum() == 6
    )


@given(st.integers(0, 1000))
def test_pairs_with_a_word_in_common_are_dropped(seed):
    heard = np.random.default_rng(seed).integers(-1, 12, size=(15, 3))
    first, second = np.tril_indices(15)
    expected = [
        i != j and not set(heard[i]) & set(heard[j]) - {-1}
        for i, j in zip(first, second, strict=True)
    ]
    assert confounds.without_shared_words(first != second, heard).tolist() == expected


@given(st.integers(0, 1000), st.integers(9, 30), st.integers(3, 8))
def test_stretch_means_are_removed_as_by_least_squares(seed, count, length):
    rng = np.random.default_rng(seed)
    first, second = np.tril_indices(count)
    values = rng.standard_normal(len(first), np.float32)
    kept = rng.random(len(first)) < 0.8
    used = kept & (first // length != second // length)
    design = np.zeros((used.sum(), count, count // length + 1))
    for trial, partner in ((first, second), (second, first)):
        design[np.arange(used.sum()), trial[used], partner[used] // length] = 1
    design = design.reshape(used.sum(), -1)
    left = values[used] - design @ np.linalg.lstsq(design, values[used])[0]
    confounds.remove_stretch_means(values, kept, length)
    np.testing.assert_allclose(values[used], left, atol=0.02)
    assert not values[~used].any()


def test_what_properties_explain_is_removed_and_the_rest_stays():
    rng = np.random.default_rng(0)
    first, second = np.tril_indices(400)
    a, b, other = rng.gamma(2, size=(3, 400))
    kept = first != second
    fit = confounds.PropertyFit(np.column_stack([a, b]), kept, rng)

    def share_left(values):
        values = values.astype(np.float32)
        confounds.remove_stretch_means(values, kept, 32)
        before = values @ values
        fit.subtract(values)
        confounds.remove_stretch_means(values, kept, 32)
        return values @ values / before

    assert share_left(-abs(a[first] - a[second])) < 0.04
    assert share_left((a - 2 * b)[first] * (a - 2 * b)[second]) < 0.04
    assert share_left(other[first] * other[second]) > 0.98
