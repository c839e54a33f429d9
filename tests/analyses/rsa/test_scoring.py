import numpy as np
import pandas as pd
import pytest
import xarray as xr
from rsatoolbox.inference import boot_noise_ceiling
from rsatoolbox.rdm import RDMs, compare
from scipy import stats

import clusterrsa
from tests.analyses.rsa import reference as slow
from tests.analyses.rsa.reference import QUICK, cosines, make_study, residual, upper, without

THEIR_NAMES = {
    "spearman": "spearman",
    "pearson": "corr",
    "rho_a": "rho-a",
    "tau_a": "tau-a",
    "cosine": "cosine",
    "corr_cov": "corr_cov",
    "cosine_cov": "cosine_cov",
}


@pytest.fixture(scope="module")
def tied():
    """Two words share a vector and, in every subject, their response."""
    data, models = make_study(0, subjects=5, words=10)
    averaged = clusterrsa.average(data)["erp"].drop_vars("n_trials").copy()
    averaged[:, 1] = averaged[:, 0].values
    models["m0"].iloc[4] = models["m0"].iloc[3]
    models["m1"] = pd.DataFrame(np.eye(3)[np.arange(10) % 3], models["m1"].index)
    flat = averaged.values.reshape(5, 10, -1).astype(float)
    neural = np.array([upper(np.corrcoef(own - own.mean(0)).round(12)) for own in flat])
    return averaged, models, neural


@pytest.mark.parametrize("comparator", THEIR_NAMES)
def test_scores_and_ceilings_match_rsatoolbox_with_ties(tied, comparator):
    averaged, models, neural = tied
    result = clusterrsa.rsa(averaged, models, comparator=comparator, **QUICK)
    theirs, method = RDMs(1 - neural), THEIR_NAMES[comparator]
    their_models = RDMs(np.array([1 - upper(cosines(vectors)) for vectors in models.values()]))
    np.testing.assert_allclose(result["score"], compare(theirs, their_models, method), atol=1e-6)
    np.testing.assert_allclose(
        result["noise_ceiling"], boot_noise_ceiling(theirs, method), atol=1e-6
    )
    np.testing.assert_allclose(
        result["model_correlation"], compare(their_models, their_models, method), atol=1e-6
    )
    grand = compare(RDMs(1 - neural.mean(0)), their_models, method)[0]
    np.testing.assert_allclose(result["grand_score"], grand, atol=1e-6)


def test_the_papers_ceiling_pools_raw_matrices(tied):
    averaged, models, neural = tied
    result = clusterrsa.rsa(averaged, models, pool="raw", **QUICK)
    lower = [slow.spearman(own, np.delete(neural, n, 0).mean(0)) for n, own in enumerate(neural)]
    higher = [slow.spearman(own, neural.mean(0)) for own in neural]
    np.testing.assert_allclose(
        result["noise_ceiling"], [np.mean(lower), np.mean(higher)], atol=1e-6
    )
    share = result["score_over_ceiling"].sel(bound="upper")
    np.testing.assert_allclose(share, result["score_mean"] / np.mean(higher), atol=1e-5)


def test_a_lacking_word_is_left_out_for_that_subject_only():
    data, models = make_study(1)
    whole = clusterrsa.rsa(data, models, whiten=False, **QUICK)
    data["s2"] = without(data["s2"], "w04")
    result = clusterrsa.rsa(data, models, whiten=False, **QUICK)
    xr.testing.assert_equal(
        result["score"].drop_sel(subject="s2"), whole["score"].drop_sel(subject="s2")
    )
    expected = slow.spearman(
        upper(slow.crossblock(data["s2"])), upper(cosines(models["m1"].drop("w04")))
    )
    assert result["score"].sel(subject="s2", model="m1") == pytest.approx(expected, abs=1e-6)
    assert "Subject 's2' lacks 'w04'" in result.attrs["notes"][0]
    assert result["similarity"].sel(subject="s2", word="w04", other_word="w01").isnull()


def test_the_ceiling_pools_whoever_has_each_pair():
    data, models = make_study(2, subjects=3, words=22)
    data = {
        "s0": data["s0"],
        "s1": without(data["s1"], "w00", "w01"),
        "s2": without(data["s2"], "w00"),
    }
    result = clusterrsa.rsa(data, models, **QUICK)
    pairs = np.array([upper(own) for own in result["similarity"]])
    known = np.isfinite(pairs).sum(1, keepdims=True)
    ranks = pd.DataFrame(
        (stats.rankdata(pairs, axis=1, nan_policy="omit") - (known + 1) / 2) / known
    )
    lower = [slow.spearman(own, ranks.drop(n).mean().to_numpy()) for n, own in enumerate(pairs)]
    higher = [slow.spearman(own, ranks.mean().to_numpy()) for own in pairs]
    np.testing.assert_allclose(
        result["noise_ceiling"], [np.mean(lower), np.mean(higher)], atol=3e-4
    )


def ranked(result, name, **where):
    return stats.rankdata(upper(result[name].sel(where)))


def test_semipartials_and_multiple_r_match_least_squares():
    result = clusterrsa.rsa(*make_study(3, models=3), **QUICK)
    neural = ranked(result, "similarity", subject="s1")
    models = [ranked(result, "model_similarity", model=label) for label in result["model"].values]
    unique = [
        np.corrcoef(neural, residual(m, models[:n] + models[n + 1 :]))[0, 1]
        for n, m in enumerate(models)
    ]
    np.testing.assert_allclose(result["semipartial"].sel(subject="s1"), unique, atol=1e-6)
    explained = 1 - residual(neural, models).var() / neural.var()
    assert result["multiple_r"].sel(subject="s1") == pytest.approx(np.sqrt(explained), abs=1e-6)


def test_the_chance_level_of_multiple_r_is_that_of_permuted_words():
    result = clusterrsa.rsa(*make_study(4, subjects=1, words=25, models=3), **QUICK)
    neural, rng = result["similarity"].values[0], np.random.default_rng(0)
    models = [ranked(result, "model_similarity", model=label) for label in result["model"].values]
    permuted = [
        stats.rankdata(upper(neural[np.ix_(*[rng.permutation(25)] * 2)])) for _ in range(800)
    ]
    expected = np.mean([np.sqrt(1 - residual(own, models).var() / own.var()) for own in permuted])
    assert result["multiple_r_chance"] == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("comparator", ["partial", "spearman", "pearson"])
def test_covariates_give_partial_correlations_and_their_ceiling(comparator):
    data, models = make_study(5, models=3)
    result = clusterrsa.rsa(data, models, covariates=["m1", "m2"], comparator=comparator, **QUICK)
    form = stats.zscore if comparator == "pearson" else stats.rankdata
    model, *covariates = (form(upper(cosines(vectors))) for vectors in models.values())
    neural = np.array([form(upper(own)) for own in result["similarity"].values.astype(float)])

    def partial(first, second):
        return np.corrcoef(residual(first, covariates), residual(second, covariates))[0, 1]

    np.testing.assert_allclose(
        result["score"][:, 0], [partial(own, model) for own in neural], atol=1e-5
    )
    higher = np.mean([partial(own, form(neural.mean(0))) for own in neural])
    assert result["noise_ceiling"].sel(bound="upper") == pytest.approx(higher, abs=1e-5)


def test_collinear_and_constant_models_give_nan_with_a_note():
    data, models = make_study(6)
    models |= {"twin": 2 * models["m0"], "constant": models["m0"] * 0 + 1}
    result = clusterrsa.rsa(data, models, permutations=99, bootstrap=99)
    assert result["score"].isnull().all("subject").values.tolist() == [False, False, False, True]
    assert result["semipartial"].isnull().all("subject").values.tolist() == [
        True,
        False,
        True,
        True,
    ]
    assert (
        result[["p_group", "p_words", "p_two_factor"]]
        .sel(model="constant")
        .to_array()
        .isnull()
        .all()
    )
    assert np.isfinite(result["multiple_r"]).all()
    notes = " ".join(result.attrs["notes"])
    assert "'m0', 'twin', which are collinear" in notes and "NaN for 'constant'" in notes


def test_subsets_are_centred_again_and_top_counts_trials():
    data, models = make_study(7, words=10)
    table = pd.DataFrame({"Class": ["Content", "function"] * 5}, models["m0"].index)
    subset = clusterrsa.rsa(data, models, words=table, subset={"class": "content"}, **QUICK)
    alone = clusterrsa.rsa(
        {s: without(t, *table.index[1::2]) for s, t in data.items()}, models, **QUICK
    )
    xr.testing.assert_allclose(subset["score"], alone["score"])
    counts = (
        pd.Series(np.concatenate([t["word"] for t in data.values()])).value_counts().sort_index()
    )
    top = clusterrsa.rsa(data, models, top=4, **QUICK)
    assert set(top["word"].values) == set(counts.nlargest(4).index)


def test_models_meet_on_the_whole_vocabulary():
    data, models = make_study(8, words=12)
    result = clusterrsa.rsa(data, models, top=5, vocabulary_correlation=True, **QUICK)
    expected = slow.spearman(*(upper(cosines(vectors)) for vectors in models.values()))
    assert result["vocabulary_correlation"][0, 1] == pytest.approx(expected)
    assert result["model_correlation"][0, 1] != pytest.approx(expected)


def test_grand_average_intervals():
    data, models = make_study(9, subjects=6)
    result = clusterrsa.rsa(data, models, permutations=0, bootstrap=4000)
    pairs, model = (
        np.array([upper(own) for own in result["similarity"]]),
        upper(cosines(models["m0"])),
    )
    scores = [slow.spearman(np.delete(pairs, n, 0).mean(0), model) for n in range(6)]
    reach = stats.t.ppf(0.975, 5) * np.sqrt(5 * np.var(scores))
    expected = result["grand_score"].values[0] + np.array([-reach, reach])
    np.testing.assert_allclose(result["grand_interval"][:, 0], expected, atol=1e-5)
    result = clusterrsa.rsa(
        data, models, permutations=0, bootstrap=4000, grand_interval="bootstrap"
    )
    draws = np.random.default_rng(0).integers(6, size=(1000, 6))
    scores = [slow.spearman(pairs[draw].mean(0), model) for draw in draws]
    np.testing.assert_allclose(
        result["grand_interval"][:, 0], np.percentile(scores, [2.5, 97.5]), atol=0.04
    )


def test_what_a_subjects_own_words_leave_undefined_has_a_note():
    data, models = make_study(0, subjects=2, models=1)
    words = models["m0"].index
    data = {"s0": without(data["s0"], *words[:4]), "s1": without(data["s1"], *words[4:])}
    models["first"] = (words, np.eye(2)[(words == "w00").astype(int)])
    result = clusterrsa.rsa(data, models, estimator="count_corrected", **QUICK)
    assert result["score"].isnull().values.tolist() == [[False, True], [False, False]]
    notes = " ".join(result.attrs["notes"])
    assert "'first' is NaN for 's0'" in notes and "noise ceiling is NaN" in notes


def test_many_words_match_scipy():
    data, models = make_study(10, subjects=3, words=260, models=1, most=3)
    result = clusterrsa.rsa(data, models, estimator="plain", **QUICK)
    neural = np.array([stats.rankdata(upper(own)) for own in result["similarity"]])
    model = upper(result["model_similarity"][0])
    np.testing.assert_allclose(
        result["score"][:, 0], [slow.spearman(own, model) for own in neural], atol=1e-6
    )
    lower = np.mean([slow.spearman(own, neural.sum(0) - own) for own in neural])
    assert result["noise_ceiling"].values[0] == pytest.approx(lower, abs=1e-6)
