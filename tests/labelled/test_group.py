import itertools

import numpy as np
import pytest
import xarray as xr
from scipy import ndimage, stats

import clusterrsa
from clusterrsa.kernels import draws
from clusterrsa.kernels.correction import count_exceedances
from clusterrsa.labelled.group import GroupTests
from clusterrsa.labelled.sweeps import families, sweep_names

TIMES = np.arange(-0.2, 1, 0.01)


def labelled(values, models=None, dims=("subject", "model", "time")):
    score = xr.DataArray(values, dims=dims[: values.ndim])
    score = score.assign_coords(model=models or [f"m{k}" for k in range(values.shape[1])])
    return score.assign_coords(time=TIMES[: score.sizes["time"]]) if "time" in score.dims else score


def courses(rng, subjects, height):
    noise = ndimage.gaussian_filter1d(rng.normal(size=(subjects, 1, len(TIMES))), 3) / 10
    return labelled(noise + height * ((TIMES > 0.295) & (TIMES < 0.505)))


@pytest.mark.parametrize("two_sided", [False, True])
def test_exceedances_are_counted_for_either_sign(two_sided):
    rng = np.random.default_rng(0)
    null, observed = np.float32(rng.normal(size=(50, 9)) - 1), np.float32(rng.normal(size=9))
    counts = np.zeros((2, 9), np.int32)
    peaks = count_exceedances(null, two_sided, observed, 0.5, *counts)
    heights = np.abs(null) if two_sided else null
    np.testing.assert_array_equal(peaks, heights.max(1))
    np.testing.assert_array_equal(counts, [(heights >= observed).sum(0), (heights >= 0.5).sum(0)])


@pytest.mark.parametrize("tails", [1, 2])
def test_flips_match_a_loop_over_t_tests(tails):
    values = np.random.default_rng(0).normal(0.5, size=(10, 1, 6))
    result = GroupTests("max", tails, permutations=300, test="t", bootstrap=0).summary(
        labelled(values)
    )
    signs = np.vstack([np.ones(10), draws.signs(0, "subject signs", range(300), 10)])
    t = stats.ttest_1samp(signs[:, :, None] * values[:, 0], 0, axis=1).statistic
    t = np.abs(t) if tails == 2 else t
    np.testing.assert_allclose(result["p_group"][0], (t.max(1)[:, None] >= t[0]).mean(0))
    side = "two-sided" if tails == 2 else "greater"
    expected = stats.ttest_1samp(values, 0, alternative=side).pvalue
    np.testing.assert_allclose(result["p_group_uncorrected"], expected)
    assert result["p_group"].attrs["tails"] == tails


@pytest.mark.parametrize("tails", [1, 2])
def test_few_subjects_get_every_flip_once(tails):
    values = np.random.default_rng(1).normal(1.5, size=(6, 1, 4))
    result = GroupTests("max", tails, bootstrap=0).summary(labelled(values))
    signs = np.array(list(itertools.product([1, -1], repeat=6)))
    t = stats.ttest_1samp(signs[:, :, None] * values[:, 0], 0, axis=1).statistic
    t = np.abs(t) if tails == 2 else t
    np.testing.assert_allclose(result["p_group"][0], (t.max(1)[:, None] >= t[0] - 1e-9).mean(0))


def test_maps_over_channels_alone_have_clusters():
    values = np.random.default_rng(0).normal(size=(12, 1, 3)) + np.array([3, 3, 0])
    score = labelled(values, dims=("subject", "model", "channel"))
    score = score.assign_coords(channel=["Cz", "Pz", "Fz"])
    result = GroupTests("cluster", permutations=200, bootstrap=0).summary(score, name="gain")
    assert (result["p_group"][0] < 0.05).values.tolist() == [True, True, False]
    assert set(result["cluster_channels"].values[:2]) == {"Cz", "Pz"}
    assert result["p_group"].attrs["tested"] == "gain"


@pytest.mark.parametrize(("subjects", "testable"), [(4, 0), (6, 0), (8, 1)])
def test_fdr_says_when_it_has_too_few_subjects(subjects, testable):
    result = GroupTests("fdr", bootstrap=0).summary(courses(np.random.default_rng(0), subjects, 0))
    assert result["p_group"].attrs["testable"] == testable


@pytest.mark.parametrize("subjects", [5, 6])
def test_a_large_effect_in_few_subjects_is_found_by_default(subjects):
    for seed in range(5):
        score = courses(np.random.default_rng(seed), subjects, 0.2)
        result = clusterrsa.group_test(score, bootstrap=0)
        assert result["p_group"].sel(time=0.4, method="nearest") == 0.5**subjects


def test_intervals_cover_with_six_subjects():
    values = np.random.default_rng(0).normal(size=(6, 1, 120)) + np.zeros((1, 1, 1))
    values = np.concatenate([values, np.random.default_rng(1).normal(size=(6, 9, 120))], 1)
    lower, upper = GroupTests(bootstrap=500).estimates("x", labelled(values))["x_interval"]
    assert 0.935 < ((lower < 0) & (upper > 0)).mean() < 0.97


def test_the_rise_time_is_where_the_mean_passes_half_its_peak():
    triangle = np.interp(TIMES, [0.2, 0.41, 0.6], [0, 1, 0])
    values = triangle + np.random.default_rng(0).normal(0, 1e-3, (8, 1, len(TIMES)))
    for tails, sign in (1, 1), (2, -1):
        result = GroupTests(tails=tails, bootstrap=200).summary(labelled(sign * values))
        assert result["peak_time"].item() == pytest.approx(0.41)
        np.testing.assert_allclose(result["rise_time_interval"][:, 0], [0.3, 0.31], atol=1e-3)


def test_sweeps_are_told_from_their_labels():
    labels = ["glove", "gpt:1", "gpt:context8:2", "gpt:1:average", "gpt:2:average", "elmo:1"]
    assert sweep_names(labels) == ["", "gpt", "gpt", "gpt:average", "gpt:average", ""]
    maps = xr.DataArray(np.zeros((2, 3)), {"condition": ["a", "b"], "model": labels[:3]})
    assert families(maps).tolist() == [0, 1, 1, 3, 4, 4]
    assert families(maps, ["condition"]).tolist() == [0, 1, 1, 0, 1, 1]


@pytest.mark.parametrize("method", ["none", "max", "cluster"])
def test_a_sweep_is_corrected_by_how_much_its_layers_differ(method):
    rng, layers = np.random.default_rng(3), [f"gpt:{k}" for k in range(12)]
    shape = (14, 12) if method == "none" else (14, 12, 2)
    values = rng.normal(size=shape)
    values[:, 0] += (0.6 if method == "cluster" else 0.8) - values[:, 0].mean(0)
    tests = GroupTests(method, permutations=2000, test="t", bootstrap=0)

    def p(values, models):
        return tests.summary(labelled(values, models))["p_group"][0].min().item()

    alone = p(values, None)
    assert p(values[:, [0] * 12], layers) == pytest.approx(alone, abs=0.005)
    assert 4 * alone < p(values, layers) < 14 * alone + 0.005


def test_the_best_layer_has_a_wider_interval_and_its_close_rivals():
    values = np.random.default_rng(0).normal(size=(20, 5)) + np.array([0, 3, 3, 0, 9])
    result = GroupTests().summary(labelled(values, ["a:0", "a:1", "a:2", "a:3", "b"]))
    best = result["sweep_best"].item()
    assert best in ("a:1", "a:2") and result["sweep_candidates"].item() == "a:1, a:2"
    lower, upper = result["score_interval"].sel(model=best)
    assert result["sweep_lower"] < lower - 0.05 and upper + 0.05 < result["sweep_upper"]
