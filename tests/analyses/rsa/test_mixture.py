from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from rsatoolbox.model import ModelWeighted
from rsatoolbox.model.fitter import fit_regress_nn
from rsatoolbox.rdm import RDMs
from scipy import stats
from scipy.optimize import nnls

import clusterrsa
from clusterrsa.errors import InputError
from clusterrsa.kernels import draws
from clusterrsa.kernels.mixture import non_negative_weights
from clusterrsa.report import figures, tables
from clusterrsa.report.findings import findings
from tests.analyses.rsa.reference import CHANNELS, QUICK, make_study, upper, without

MIXED = {"mixture": True}


def planted(sizes, subjects=8, words=30, seed=0):
    """Averages whose geometry mixes some models' in these sizes, and the models."""
    rng = np.random.default_rng(seed)
    labels = [f"w{code:02}" for code in range(words)]
    vectors = rng.normal(size=(len(sizes), words, 3))
    features = np.hstack([size * own for size, own in zip(sizes, vectors, strict=True)])
    eeg = features @ rng.normal(size=(subjects, features.shape[1], 24))
    eeg = (eeg + 2 * rng.normal(size=eeg.shape)).reshape(subjects, words, 6, 4)
    along = {"subject": range(subjects), "word": labels, "channel": CHANNELS}
    erp = xr.DataArray(eeg, along | {"time": np.arange(4) / 100})
    return erp, {f"m{n}": pd.DataFrame(own, labels) for n, own in enumerate(vectors)}


def pairs(result, name):
    return np.array([upper(matrix) for matrix in result[name].values])


@pytest.mark.parametrize("models", [1, 3, 12])
def test_weights_are_scipys_also_for_models_that_are_much_alike(models):
    rng = np.random.default_rng(models)
    design = rng.normal(size=(models, 20)) + 2 * rng.normal(size=20)
    design = np.vstack([design, design[:1], np.zeros(20)])
    rows = rng.normal(size=(50, 20)) + rng.normal(size=(50, models + 2)) @ design
    (weights,) = non_negative_weights((design @ design.T)[None], (rows @ design.T)[None])
    expected = np.array([nnls(design.T, row)[0] for row in rows])
    assert (weights >= 0).all()
    np.testing.assert_allclose(weights @ design, expected @ design, atol=1e-3)


@pytest.mark.parametrize(("comparator", "method"), [("pearson", "corr"), ("corr_cov", "corr_cov")])
def test_the_weights_are_rsatoolboxs(comparator, method):
    result = clusterrsa.rsa(*planted([1, 0.7, 0, 0]), comparator=comparator, **MIXED, **QUICK)
    # rsatoolbox stops at a fixed tolerance, which the rounding of larger values may never meet.
    models = 1e-5 * (1 - pairs(result, "model_similarity")[:-1].astype(float))
    theirs = fit_regress_nn(
        ModelWeighted("m", RDMs(models)), RDMs(1 - pairs(result, "similarity")), method
    )
    centred = models - models.mean(1, keepdims=True)
    first, second = np.triu_indices(30, 1)
    contrasts = np.eye(30)[first] - np.eye(30)[second]
    covariance = (contrasts @ contrasts.T) ** 2 if method == "corr_cov" else np.eye(len(first))
    shares = theirs * np.sqrt(np.diag(centred @ np.linalg.solve(covariance, centred.T)))
    np.testing.assert_allclose(result["mixture_weight"][:-1], shares / shares.sum(), atol=1e-4)
    assert np.isnan(result["mixture_weight"].sel(model="mixture"))


def test_each_pair_is_predicted_without_its_subject_and_its_words():
    result = clusterrsa.rsa(*planted([1, 0.7, 0], subjects=3), **MIXED, **QUICK)
    neural = stats.zscore(stats.rankdata(pairs(result, "similarity"), axis=1), axis=1)
    models = stats.zscore(stats.rankdata(pairs(result, "model_similarity")[:-1], axis=1), axis=1)
    folds = np.sort(np.transpose(np.triu_indices(30, 1)) % 10, axis=1)
    for subject, own in enumerate(neural):
        others, prediction = np.delete(neural, subject, 0).mean(0), np.empty(len(own))
        for cell in combinations_with_replacement(range(10), 2):
            training, tested = ~np.isin(folds, cell).any(1), (folds == cell).all(1)
            mixed = nnls(models[:, training].T, others[training])[0] @ models
            prediction[tested] = mixed[tested] / mixed.std()
        expected = np.corrcoef(own, prediction)[0, 1]
        assert result["score"][subject].sel(model="mixture") == pytest.approx(expected, abs=1e-5)


def test_the_test_over_words_fits_again_for_each_permutation():
    erp, models = planted([0, 0, 0, 0], subjects=3, words=12, seed=3)
    result = clusterrsa.rsa(
        erp, models, comparator="pearson", permutations=99, bootstrap=0, **MIXED
    )
    neural = stats.zscore(pairs(result, "similarity"), axis=1).mean(0)

    def fit(order):
        matrices = result["model_similarity"].values[:-1]
        design = stats.zscore([upper(own[np.ix_(order, order)]) for own in matrices], axis=1)
        mixed = nnls(design.T, neural)[0] @ design
        return mixed @ neural / mixed.std() if mixed.any() else (design @ neural).max()

    null = np.array([fit(order) for order in draws.permutations(0, "word labels", range(99), 12)])
    expected = (1 + (null >= fit(np.arange(12))).sum()) / 100
    assert result["p_words"].sel(model="mixture") == pytest.approx(expected)
    assert expected > result["p_words"][:-1].min()


def test_a_true_mixture_beats_its_parts_and_is_reported_with_its_weights():
    erp, models = planted([1, 1, 0], words=60)
    result = clusterrsa.rsa(erp, models, permutations=199, bootstrap=99, word_bootstrap=50, **MIXED)
    assert result["mixture_weight"].values[:-1] == pytest.approx([0.5, 0.5, 0], abs=0.12)
    told = " ".join(own.text for own in findings(result) if own.status == "found")
    assert "resemble “mixture”" in told
    assert "Fitted to all subjects and words, it is" in told
    assert "“mixture” scores higher than" in told
    assert (result["p_difference_words"].sel(model="mixture")[:-1] < 0.05).all()
    assert tables.rankings(result)[0].rows[0]["Weight in the mixture"] == "–"
    assert len(figures.similarity_matrices(result).axes) > 4


def test_a_mixture_that_is_one_model_ties_with_it_and_leaves_the_others_as_they_were():
    erp, models = planted([1.5])
    matrix = clusterrsa.model_similarity(models, erp["word"]).isel(model=0, drop=True)
    models["opposite"] = 3 * np.eye(30) - matrix
    settings = {"permutations": 99, "bootstrap": 0, "controls": False}
    result, alone = (clusterrsa.rsa(erp, models, mixture=on, **settings) for on in (True, False))
    assert (result["score"].sel(model="mixture") == result["score"].sel(model="m0")).all()
    assert not result["p_difference"].sel(model="mixture", other_model="m0") < 0.05
    for name in ("score", "p_group", "p_words", "grand_score"):
        np.testing.assert_array_equal(result[name][..., :-1], alone[name])


def test_each_point_of_a_map_has_its_own_weights():
    data, models = make_study(0, subjects=3, words=12, models=3, samples=3)
    data["s1"] = without(data["s1"], "w03")
    data["s2"] = data["s2"].drop_sel(channel="Fz")
    settings = MIXED | {"permutations": 19, "bootstrap": 0, "covariates": "m2", "whiten": False}
    course = clusterrsa.rsa(data, models, features="time", **settings)
    single = clusterrsa.rsa(data, models, window=[0.01, 0.01], **settings)
    patches = {"features": "searchlight", "radius": 0.9, "width": 0, "step": 0.01}
    searchlight = clusterrsa.rsa(data, models, **patches, **settings)
    plane = clusterrsa.rsa(data, models, features="time_by_time", **settings)
    for name in ("score", "mixture_weight", "p_words_uncorrected"):
        np.testing.assert_allclose(course[name].sel(time=0.01), single[name], atol=1e-5)
        np.testing.assert_allclose(searchlight[name].sel(channel="Cz"), course[name], atol=1e-5)
        np.testing.assert_allclose(plane[name][..., 1, 1], single[name], atol=1e-5)
    assert searchlight["score"].sel(subject="s2", channel="Fz").isnull().all()


@pytest.mark.parametrize(
    ("design", "settings", "message"),
    [
        ({"models": 1}, {}, "needs 2 to 50 models, and there are 1"),
        ({"subjects": 1}, {}, "at least 2 subjects and 10 words"),
        ({"words": 9}, {}, "at least 2 subjects and 10 words"),
        ({}, {"comparator": "tau_a"}, "mixture applies only with comparator"),
    ],
)
def test_a_mixture_that_cannot_be_cross_validated_is_refused(design, settings, message):
    with pytest.raises(InputError, match=message):
        clusterrsa.rsa(*make_study(0, **{"words": 10} | design), **MIXED, **settings)
