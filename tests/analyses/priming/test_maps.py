from functools import partial

import mne
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import clusterrsa
from clusterrsa.api import notebook
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.kernels import draws
from clusterrsa.kernels.pairings import shuffles
from clusterrsa.labelled import nulls
from tests.analyses.priming.helpers import pairs_of, slow_effects, study, targets


def pearson(similarity, effects):
    return stats.pearsonr(similarity[:, None, None], effects, axis=0).statistic


@pytest.mark.parametrize("contrast", ["difference", "target"])
def test_maps_match_scipy_when_subjects_lack_different_epochs(contrast):
    data, models, experiment = study()
    rng = np.random.default_rng(0)
    data = {name: own[rng.random(len(own)) > 0.15] for name, own in data.items()}
    result = clusterrsa.priming(data, models, contrast=contrast, permutations=0)
    own = np.array(
        [slow_effects(epochs, result, contrast == "difference") for epochs in data.values()]
    )
    has = np.isfinite(own[:, :, 0, 0])
    np.testing.assert_array_equal(result["n_subjects"], has.sum(0))
    np.testing.assert_allclose(result["effect"], np.nanmean(own, 0), atol=1e-4)
    for model, vectors in experiment.vectors.items():
        first, second = (vectors.loc[v].to_numpy() for v in pairs_of(result))
        cosines = (first * second).sum(1) / np.sqrt((first**2).sum(1) * (second**2).sum(1))
        found = result.sel(model=model)
        np.testing.assert_allclose(found["score"], pearson(cosines, np.nanmean(own, 0)), atol=1e-5)
        each = [
            pearson(cosines[kept], effects[kept]) for effects, kept in zip(own, has, strict=True)
        ]
        np.testing.assert_allclose(found["subject_score"], each, atol=1e-5)
        np.testing.assert_allclose(
            found["subject_score_mean"], np.tanh(np.arctanh(each).mean(0)), atol=1e-5
        )
    assert "p_group" not in result


def test_p_values_match_a_null_that_is_kept_whole(monkeypatch):
    monkeypatch.setattr(nulls, "_TILE", 8)
    rng = np.random.default_rng(0)
    eeg, value = rng.normal(size=(20, 3, 7)), rng.normal(size=20)
    result = clusterrsa.priming(targets(eeg, x=value), ["x"], correction="max", permutations=700)
    size = np.abs(pearson(value, eeg))
    null = np.abs(
        [pearson(value[order], eeg) for order in draws.permutations(0, "pairing", range(700), 20)]
    )
    np.testing.assert_allclose(
        result["p_group_uncorrected"][0], ((null >= size).sum(0) + 1) / 701, atol=2e-3
    )
    peaks = null.max((1, 2), keepdims=True)
    np.testing.assert_allclose(result["p_group"][0], ((peaks >= size).sum(0) + 1) / 701, atol=2e-3)
    np.testing.assert_allclose(result["threshold"][0], np.quantile(null, 0.95, axis=0), rtol=0.06)
    np.testing.assert_allclose(result["mean_abs_chance"], null.mean(), rtol=0.03)


def test_the_papers_correlation_gives_its_p():
    x, noise = np.linalg.qr(stats.zscore(np.random.default_rng(0).normal(size=(240, 2))))[0].T
    eeg = (0.173 * x + np.sqrt(1 - 0.173**2) * noise).reshape(240, 1, 1)
    result = clusterrsa.priming(targets(eeg, x=x), ["x"], permutations=20_000)
    assert result["score"].item() == pytest.approx(0.173, abs=1e-5)
    assert result["p_group_uncorrected"].item() == pytest.approx(0.007, abs=0.002)


def test_covariates_give_the_partial_correlation():
    rng = np.random.default_rng(0)
    length, own = rng.normal(size=(2, 60))
    eeg = rng.normal(size=(60, 2, 5)) + 2 * length[:, None, None]
    data = targets(eeg, x=length + own, length=length, twice=2 * length)
    assert clusterrsa.priming(data, ["x"])["p_group"].max() < 0.01
    result = clusterrsa.priming(data, ["x", "twice"], covariates="length")
    xy, xz, yz = (
        pearson(length + own, eeg),
        np.corrcoef(length + own, length)[0, 1],
        pearson(length, eeg),
    )
    expected = (xy - xz * yz) / np.sqrt((1 - xz**2) * (1 - yz**2))
    np.testing.assert_allclose(result["score"][0], expected, atol=1e-5)
    assert result["p_group"][0].min() > 0.01
    assert result["p_group"][1].isnull().all()
    assert "covariates explain all of 'twice'" in " ".join(result.attrs["notes"])


@pytest.mark.parametrize("correction", ["cluster", "tfce", "max", "fdr"])
def test_a_planted_effect_is_found_at_its_channels_and_times(correction):
    data, models, _ = study(subjects=10, pairs=80, channels=12, effect=6)
    result = clusterrsa.priming(
        data,
        {"m": models["glove"]},
        correction=correction,
        permutations=2000 if correction == "fdr" else 300,
    )
    for name in ("p_group", "p_subjects"):
        found = result[name].sel(model="m") < 0.05
        assert found.sel(channel="Pz", time=0.35)
        assert found.sel(time=slice(None, 0.1)).sum() <= 1
        assert found.sel(channel=["Fz", "F3", "F4"]).sum() <= 2
    if correction == "cluster":
        assert result["cluster_peak_channel"][0] == "Pz"
        assert result["cluster_peak_time"][0] == pytest.approx(0.35, abs=0.051)


def test_the_test_across_subjects_is_a_t_test_on_fisher_z():
    data, models, _ = study(subjects=5)
    result = clusterrsa.priming(data, {"m": models["glove"]}, permutations=10)
    expected = stats.ttest_1samp(np.arctanh(result["subject_score"]), 0).pvalue
    np.testing.assert_allclose(result["p_subjects_uncorrected"], expected, atol=1e-5)


def test_the_better_model_is_best_only_around_the_effect():
    data, models, _ = study(subjects=6, pairs=200, effect=12, rate=40)
    result = clusterrsa.priming(data, models, permutations=300)
    size = abs(result["score"])
    pair = result.sel(model="glove", other_model="cwe")
    np.testing.assert_allclose(
        pair["channel_difference"], size.sel(model="glove") - size.sel(model="cwe")
    )
    np.testing.assert_allclose(
        pair["difference"], pair["channel_difference"].mean("channel"), atol=1e-7
    )
    assert list(result["best_model"]) == ["glove"]
    assert 0.15 < result["best_start"].item() < 0.35 < result["best_stop"].item() < 0.55
    assert "Pz" in result["channel_best_channel"][result["channel_best_model"] == "glove"]
    np.testing.assert_array_equal(
        result["p_difference"], result["p_difference"].values.swapaxes(0, 1)
    )


def test_the_papers_comparison_shuffles_both_models_together():
    rng = np.random.default_rng(0)
    eeg, (a, b) = rng.normal(size=(20, 3, 4)), rng.normal(size=(2, 20))
    result = clusterrsa.priming(
        targets(eeg, a=a, b=b), ["a", "b"], comparison_null="shuffle", permutations=200
    )
    orders = [np.arange(20), *draws.permutations(0, "pairing", range(200), 20)]
    gaps = np.abs([(abs(pearson(a[o], eeg)) - abs(pearson(b[o], eeg))).mean(0) for o in orders])
    np.testing.assert_allclose(result["p_difference_uncorrected"][0, 1], (gaps >= gaps[0]).mean(0))


def test_a_model_and_its_negative_are_not_told_apart():
    rng = np.random.default_rng(0)
    x = rng.normal(size=40)
    data = targets(rng.normal(size=(40, 2, 5)) + x[:, None, None], x=x, minus=-x)
    result = clusterrsa.priming(data, ["x", "minus"])
    assert result.sizes["better"] == result.sizes["channel_better"] == 0
    assert "cannot be told apart" in " ".join(result.attrs["notes"])


@pytest.mark.parametrize("correction", ["max", "cluster", "tfce"])
def test_sharding_and_the_order_of_subjects_change_nothing(correction, monkeypatch):
    data, models, _ = study()
    monkeypatch.setattr(nulls, "_NULL_POINTS_AT_ONCE", 7000)
    whole = clusterrsa.priming(data, models, permutations=150, correction=correction)
    monkeypatch.setattr(notebook, "DirectRunner", partial(DirectRunner, shard_seconds=1e-9))
    cut = clusterrsa.priming(
        dict(reversed(data.items())), models, permutations=150, correction=correction
    )
    xr.testing.assert_allclose(whole, cut.sel(subject=list(data)))
    assert all({"description", "units"} <= set(v.attrs) for v in whole.variables.values())


def test_a_flat_channel_is_undefined_and_leaves_the_others_alone():
    rng = np.random.default_rng(0)
    eeg, x = rng.normal(size=(30, 3, 4)), rng.normal(size=30)
    eeg[:, 2] = 0.1
    result = clusterrsa.priming(targets(eeg, x=x), ["x"], correction="max")
    without = clusterrsa.priming(targets(eeg[:, :2], x=x), ["x"], correction="max")
    assert result["p_group"].sel(channel="Fz").isnull().all()
    np.testing.assert_allclose(result["p_group"][:, :2], without["p_group"], atol=2e-3)
    assert "'Fz'" in result.attrs["notes"][-1]


@given(st.lists(st.integers(0, 5), min_size=1, max_size=14))
def test_shuffles_keep_the_pairs_of_one_target_together(labels):
    groups = np.unique(labels, return_inverse=True)[1]
    for order in shuffles(0, range(95, 105), groups):
        assert sorted(order) == list(range(len(groups)))
        np.testing.assert_array_equal(
            groups[order][:, None] == groups[order], groups[:, None] == groups
        )


def test_association_strength_gives_the_centro_parietal_n400(real_data):
    epochs = mne.read_epochs(real_data / "priming-dutch/subject04-epo.fif", verbose="error")
    result = clusterrsa.priming(epochs, ["FAS"], columns={"word": "association", "prime": "cue"})
    assert result.attrs["contrast"] == "target"
    assert result["cluster_p"][0] < 0.05 and result["cluster_peak"][0] > 0
    assert 0.3 <= result["cluster_peak_time"][0] <= 0.5
    n400 = result.sel(channel=["Cz", "Pz", "CP1", "CP2"], time=slice(0.3, 0.5))
    assert (n400["p_group"] < 0.05).any("time").all()
    pooled = n400["effect"].mean(["channel", "time"])
    assert stats.spearmanr(pooled, n400["similarity"][0]).statistic == pytest.approx(0.26, abs=0.02)
