import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse, stats

from clusterrsa.kernels.clusters import TFCE_STEP, label_clusters, tfce
from clusterrsa.kernels.correction import fdr
from clusterrsa.labelled.correction import Correction


def random_map(seed, channels, times, smooth):
    rng = np.random.default_rng(seed)
    linked = rng.random((channels, channels)) < 0.2
    linked = linked | linked.T | np.eye(channels, dtype=bool)
    values = ndimage.uniform_filter1d(rng.normal(size=(channels, times)), smooth) * smooth**0.5
    return (1.5 * values).astype(np.float32), linked


def slow_clusters(values, threshold, two_sided, linked):
    channels, times = values.shape
    steps = sparse.eye(times, k=1)
    graph = (sparse.kron(linked, sparse.eye(times)) + sparse.kron(np.eye(channels), steps)).tocsr()
    for sign in (1, -1) if two_sided else (1,):
        points = np.flatnonzero(sign * values.astype(float) > threshold)
        count, labels = sparse.csgraph.connected_components(graph[points][:, points].toarray() != 0)
        yield from (points[labels == label] for label in range(count))


maps = st.builds(
    random_map, st.integers(0, 999), st.integers(1, 7), st.integers(1, 80), st.integers(1, 9)
)


@given(maps, st.booleans(), st.booleans())
def test_clusters_are_the_connected_components(drawn, two_sided, holes):
    values, linked = drawn
    values.flat[:: 7 if holes else values.size] = np.nan
    expected = list(slow_clusters(values, 1.0, two_sided, linked))
    labels, masses = label_clusters(values, 1.0, two_sided, linked)
    found = [np.flatnonzero(labels == label) for label in range(len(masses))]
    assert sorted(map(list, found)) == sorted(map(list, expected))
    np.testing.assert_allclose(masses, [values.flat[points].sum() for points in found], 1e-5)
    extreme = Correction("cluster", two_sided, 1.0, linked).extremes(values[None])
    np.testing.assert_allclose(extreme, np.abs(masses).max(initial=0), 1e-5)


@given(maps, st.booleans(), st.booleans())
def test_tfce_is_the_sum_over_heights(drawn, two_sided, holes):
    values, linked = drawn
    values.flat[:: 7 if holes else values.size] = np.nan
    expected = np.zeros(values.size)
    for height in np.arange(0, np.nanmax(np.abs(values), initial=0), TFCE_STEP):
        for points in slow_clusters(values, height, two_sided, linked):
            expected[points] += height**2 * len(points) ** 0.5 * TFCE_STEP
    np.testing.assert_allclose(tfce(values, two_sided, linked).ravel(), expected, 1e-6, 1e-9)
    extreme = Correction("tfce", two_sided, 0, linked).extremes(values[None])
    np.testing.assert_allclose(extreme, expected.max(), 1e-6)


def mne_test(values, linked, threshold):
    return mne.stats.spatio_temporal_cluster_1samp_test(
        np.stack([values.T.astype(float)] * 2),
        threshold,
        n_permutations=2,
        stat_fun=lambda x: x[0],
        adjacency=sparse.coo_array(linked),
        out_type="mask",
        verbose="error",
    )


def test_clusters_and_tfce_match_mne():
    values, linked = random_map(0, 12, 70, 6)
    labels, masses = label_clusters(values, 2.0, True, linked)
    expected = sorted(mask.T.tobytes() for mask in mne_test(values, linked, 2.0)[1])
    assert sorted((labels == label).tobytes() for label in range(len(masses))) == expected
    scores = mne_test(values, linked, {"start": 0, "step": TFCE_STEP})[0]
    np.testing.assert_allclose(tfce(values, True, linked), np.abs(scores.T), 1e-6, 1e-9)


@pytest.mark.parametrize("method", ["none", "fdr", "max", "cluster", "tfce"])
@pytest.mark.parametrize("two_sided", [False, True])
def test_each_method_finds_an_effect_and_keeps_nan(method, two_sided):
    correction = Correction(method, two_sided, 1.96, np.ones((2, 2), bool))
    observed = np.zeros((2, 30))
    observed[0, 3:9], observed[1, 15:21], observed[1, 0], observed[0, 4] = 6, -6, np.nan, np.inf
    null = correction.extremes(np.random.default_rng(0).normal(size=(199, 2, 30)))
    height = np.abs(observed) if two_sided else observed
    p = correction.p_values(observed, stats.norm.sf(height), null)
    np.testing.assert_array_equal(p < 0.01, height > 0)
    np.testing.assert_array_equal(np.isnan(p), np.isnan(observed))


@given(st.integers(0, 999), st.sampled_from([None, 0, 1]))
def test_fdr_matches_scipy_and_skips_nan(seed, axis):
    p = np.random.default_rng(seed).random((4, 9)).round(2) ** 3
    padded = np.pad(p, (1, 0), constant_values=np.nan)
    expected = stats.false_discovery_control(p, axis=axis).reshape(p.shape)
    np.testing.assert_allclose(fdr(padded, axis), np.pad(expected, (1, 0), constant_values=np.nan))
