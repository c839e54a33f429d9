import itertools

import numpy as np
import pytest
from rsatoolbox.inference import eval_dual_bootstrap
from rsatoolbox.model import ModelFixed
from rsatoolbox.rdm import RDMs
from scipy import stats

import clusterrsa
from clusterrsa import InputError
from clusterrsa.kernels import draws
from clusterrsa.kernels.comparators import COMPARATORS
from clusterrsa.kernels.metrics import METRICS
from clusterrsa.simulate import example
from tests.analyses.rsa.reference import QUICK, cosines, make_study, upper, without


@pytest.mark.parametrize("features", ["waveform", "time"])
def test_permutations_match_a_loop_when_subjects_lack_words(features):
    data, models = make_study(0, subjects=4, words=8, models=1, samples=2)
    data["s1"], data["s3"] = without(data["s1"], "w02"), without(data["s3"], "w02")
    settings = {
        "features": features,
        "matrices": True,
        "permutations": 350,
        "bootstrap": 0,
        "seed": 3,
    }
    result = clusterrsa.rsa(data, models, **settings)
    last = result.isel(time=-1, missing_dims="ignore")
    model = np.zeros((8, 8))
    model[np.triu_indices(8, 1)] = stats.rankdata(upper(cosines(models["m0"])))
    model += model.T
    neural = [stats.rankdata(upper(own), nan_policy="omit") for own in last["similarity"]]

    def scores(order):
        permuted = upper(model[np.ix_(order, order)])
        return [np.corrcoef(own[own > 0], permuted[own > 0])[0, 1] for own in neural]

    observed = np.array(scores(np.arange(8)))
    null = np.array(
        [scores(order) for order in draws.permutations(3, "word labels", range(350), 8)]
    )
    assert last["p_words_uncorrected"] == ((null.mean(1) >= observed.mean()).sum() + 1) / 351
    if features == "waveform":
        own = ((null >= observed).sum(0) + 1) / 351
        np.testing.assert_allclose(result["p_subject_uncorrected"][:, 0], own)
        np.testing.assert_allclose(result["p_subject"][:, 0], stats.false_discovery_control(own))
    else:
        corrected = stats.false_discovery_control(result["p_words_uncorrected"][0])
        np.testing.assert_allclose(result["p_words"][0], corrected)


def test_permutations_that_change_nothing_count_as_ties():
    data, models = make_study(1, subjects=1, words=3, models=1)
    result = clusterrsa.rsa(data, models, estimator="plain", permutations=3000, bootstrap=0)
    exact = {1: 1 / 6, 0.5: 3 / 6, -0.5: 5 / 6, -1: 1}[round(result["score"].item(), 3)]
    assert result["p_words"].item() == pytest.approx(exact, abs=0.03)


def test_two_factor_bootstrap_matches_rsatoolbox():
    data, models = example(words=24, subjects=8, effect=8)
    result = clusterrsa.rsa(data, models, comparator="pearson", permutations=0, word_bootstrap=4000)
    np.random.seed(0)
    fixed = [
        ModelFixed(name, 1 - upper(own))
        for name, own in zip(models, result["model_similarity"].values, strict=True)
    ]
    theirs = eval_dual_bootstrap(
        fixed, RDMs(1 - result["similarity"].values), method="corr", k_pattern=1, k_rdm=1, N=250
    )
    errors = result["two_factor_interval"].diff("bound")[0] / 2 / stats.t.ppf(0.975, 7)
    np.testing.assert_allclose(errors, np.sqrt(theirs.model_var), rtol=0.2)
    apart = (
        result["two_factor_difference_interval"].diff("bound")[0, 0, 1] / 2 / stats.t.ppf(0.975, 7)
    )
    assert apart == pytest.approx(np.sqrt(theirs.diff_var[0]), rel=0.2)


@pytest.fixture(scope="module")
def planted():
    return example(subjects=10, effect=8, rate=25)


@pytest.mark.parametrize("correction", ["fdr", "max", "cluster", "tfce"])
def test_a_planted_effect_is_found_at_its_latency(planted, correction):
    result = clusterrsa.rsa(
        *planted, features="time", correction=correction, permutations=500, bootstrap=500
    )
    assert set(result["interval_model"].values) == {"planted"}
    found = result.sel(model="planted")
    assert 0.15 < found["onset_time"] < 0.35
    assert found["peak_time_interval"][0] - 0.04 <= 0.35 <= found["peak_time_interval"][1] + 0.04
    assert found["p_words"].sel(time=slice(-0.2, 0)).min() > 0.05


def test_a_searchlight_finds_the_channels_that_carry_the_effect(planted):
    data, models = planted
    noise, _ = example(subjects=10, effect=0, rate=25)
    mixed = {s: data[s].where(data[s]["channel"].isin(["Pz", "P3", "P4"]), noise[s]) for s in data}
    result = clusterrsa.rsa(
        mixed, models, features="searchlight", radius=0.07, width=0.1, permutations=200, bootstrap=0
    )
    peak = result.sel(model="planted", time=0.36, method=None)
    assert peak["p_group"].sel(channel="Pz") < 0.05 and peak["p_words"].sel(channel="Pz") < 0.05
    assert peak["score_mean"].sel(channel="Pz") > 4 * abs(peak["score_mean"].sel(channel="Fz"))
    assert (
        "Pz" in result["cluster_channels"].values[0]
        and "Pz" in result["words_cluster_channels"].values[0]
    )


def test_plain_gives_the_chance_level_of_unequal_counts():
    data, models = example(subjects=12, words=100, scale=0.3, effect=0, channels=29, phrases=0)
    result = clusterrsa.rsa(data, models, estimator="plain", **QUICK).sel(model="planted")
    assert result["score_chance"].mean() > 0.004
    assert result["score_mean"] == pytest.approx(result["score_chance"].mean().item(), abs=0.008)


@pytest.mark.parametrize(("metric", "comparator"), list(itertools.product(METRICS, COMPARATORS)))
def test_every_combination_finds_the_effect_or_is_refused(planted, metric, comparator):
    data = {s: trials.sel(time=slice(0.3, 0.4)) for s, trials in planted[0].items() if s < "07"}
    estimators, features = (
        ["auto", "plain", "count_corrected", "crossblock"],
        ["waveform", "time", "searchlight"],
    )
    for estimator, feature in itertools.product(estimators, features):
        settings = {
            "metric": metric,
            "comparator": comparator,
            "estimator": estimator,
            "features": feature,
        }
        settings |= {
            "covariates": ["unrelated"] * (comparator == "partial"),
            "top": 16,
            "permutations": 20,
        }
        if metric == "crossnobis" and estimator in ("plain", "count_corrected"):
            with pytest.raises(InputError, match="is cross-validated"):
                clusterrsa.rsa(data, planted[1], **settings)
            continue
        result = clusterrsa.rsa(data, planted[1], bootstrap=0, **settings).sel(model="planted")
        assert np.isfinite(
            result[["score", "p_group", "p_words", "noise_ceiling"]].to_array()
        ).all(), settings
        assert result["sign_z"].mean() > 1, settings


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"radius": 0.05}, "radius applies only with"),
        ({"radius": 0}, "radius applies only with"),
        ({"features": "time", "width": 0}, "width applies only with"),
        ({"grand_interval": "bootstrap", "bootstrap": 0}, "bootstrap above 0"),
        ({"repeats": 5}, "repeats applies only with equal_counts"),
        ({"comparator": "tau_a", "covariates": "m1"}, "covariates applies only with"),
        ({"comparator": "partial"}, "needs covariates"),
        ({"correction": "cluster"}, "apply to results over time"),
        ({"features": "time", "correction": "tfce", "permutations": 0}, "needs permutations"),
        ({"estimator": "plain", "blocks": 5}, "blocks applies only"),
        ({"permutaions": 5}, "Did you mean 'permutations'"),
        ({"covariates": "m7"}, "there is no model 'm7'"),
        ({"equal_counts": 50}, "too few words: 0 remain with 50 trials"),
    ],
)
def test_settings_that_would_do_nothing_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        clusterrsa.rsa(*make_study(2), **settings)


@pytest.mark.parametrize("cut", [{"channel": [0]}, {"time": [0]}])
def test_one_subject_with_one_channel_or_one_sample(cut):
    data, models = make_study(3, subjects=1)
    result = clusterrsa.rsa(data["s0"].isel(cut), models, permutations=99)
    assert np.isfinite(result[["score", "p_words"]].to_array()).all()
    assert result["p_group"].isnull().all() and "one subject" in " ".join(result.attrs["notes"])


def pearson(neural, model):
    return np.corrcoef(neural, model)[0, 1]


@pytest.mark.parametrize(("comparator", "words"), [("pearson", 40), (pearson, 20)])
def test_the_test_of_a_difference_over_words_matches_a_jackknife(comparator, words):
    data, models = example(words=words, subjects=4, effect=8, rate=10)
    result = clusterrsa.rsa(data, models, comparator=comparator, permutations=1, bootstrap=0)

    def lead(kept):
        first, second = (upper(own[kept][:, kept]) for own in result["model_similarity"].values[:2])
        neural = [upper(own[kept][:, kept]) for own in result["similarity"].values]
        return np.mean([np.subtract(*np.corrcoef([own, first, second])[0, 1:]) for own in neural])

    error = np.sqrt((words - 1) * np.var([lead(np.arange(words) != word) for word in range(words)]))
    t = stats.t.isf(result["p_difference_words_uncorrected"][0, 1] / 2, words - 1)
    assert t == pytest.approx(abs(lead(np.arange(words))) / error, rel=0.12)
