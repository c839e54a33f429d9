"""The whitened comparators. `test_scoring` has their plain scores and ceilings."""

from itertools import permutations

import numpy as np
import pytest
from rsatoolbox.rdm import RDMs, compare
from scipy.linalg import fractional_matrix_power

import clusterrsa
from clusterrsa.errors import InputError
from clusterrsa.kernels.pair_whitening import PairWhitening
from tests.analyses.rsa.reference import QUICK, make_study, upper, without

BOTH = ["corr_cov", "cosine_cov"]


def inverse_root(kept, words):
    """V^(-1/2) from the covariance of all pairs, which is the square of their contrasts' Gram."""
    first, second = np.triu_indices(words, 1)
    contrasts = (np.eye(words)[first] - np.eye(words)[second])[kept]
    return fractional_matrix_power((contrasts @ contrasts.T) ** 2 / 2, -0.5).real


@pytest.mark.parametrize("share", [1, 0.7, 0.2])
def test_whitening_is_the_inverse_root_of_the_pairs_covariance(share):
    rng = np.random.default_rng(0)
    kept = rng.random(36) < share
    rows = rng.normal(1, 1, (3, kept.sum()))
    np.testing.assert_allclose(PairWhitening(kept)(rows), rows @ inverse_root(kept, 9), atol=1e-6)


@pytest.mark.parametrize("comparator", BOTH)
def test_lacking_pairs_are_left_out_as_rsatoolbox_does(comparator):
    data, models = make_study(0, subjects=2, words=10)
    data["s1"] = without(data["s1"], "w03")
    result = clusterrsa.rsa(data, models, comparator=comparator, **QUICK)
    neural = result["similarity"].copy()
    neural[0, 1, 2] = neural[0, 2, 1] = np.nan
    ours = clusterrsa.compare(neural, result["model_similarity"], comparator)
    np.testing.assert_allclose(ours[1], result["score"][1], atol=1e-6)
    for own, scores in zip(neural.values, ours, strict=True):
        theirs = [1 - upper(model) + 0 * upper(own) for model in result["model_similarity"].values]
        expected = compare(RDMs(1 - upper(own)[None]), RDMs(np.array(theirs)), comparator)
        np.testing.assert_allclose(scores, expected[0], atol=1e-6)


@pytest.mark.parametrize("comparator", BOTH)
def test_the_test_over_words_and_chance_are_those_of_all_relabellings(comparator):
    data, models = make_study(1, subjects=1, words=6, models=1)
    result = clusterrsa.rsa(data, models, comparator=comparator, permutations=20_000, bootstrap=0)
    model = result["model_similarity"].values[0]
    relabelled = [1 - upper(model[np.ix_(order, order)]) for order in permutations(range(6))]
    neural = RDMs(np.array([1 - upper(own) for own in result["similarity"].values]))
    null = compare(neural, RDMs(np.array(relabelled)), comparator)
    exact = np.mean(null.mean(0) >= null.mean(0)[0] - 1e-7)
    assert result["p_words"].item() == pytest.approx(exact, abs=0.01)
    np.testing.assert_allclose(null.mean(1), np.squeeze(result.get("score_chance", 0)), atol=1e-6)


def test_covariates_are_removed_in_the_whitened_space():
    data, models = make_study(2, subjects=2, words=10)
    both = clusterrsa.rsa(data, models, comparator="corr_cov", **QUICK)
    result = clusterrsa.rsa(data, models, comparator="corr_cov", covariates="m1", **QUICK)
    own, other = both["score"].values.T
    among = both["model_correlation"].values[0, 1]
    expected = (own - other * among) / np.sqrt((1 - other**2) * (1 - among**2))
    np.testing.assert_allclose(result["score"][:, 0], expected, atol=1e-6)
    with pytest.raises(InputError, match="covariates applies only with"):
        clusterrsa.rsa(data, models, comparator="cosine_cov", covariates="m1")


def test_a_searchlight_of_all_channels_is_the_time_course():
    data, models = make_study(3, subjects=3, words=10)
    settings = {"comparator": "corr_cov", "permutations": 19, "bootstrap": 0, "correction": "max"}
    course = clusterrsa.rsa(data, models, features="time", **settings)
    wide = {"radius": 0.9, "width": 0, "step": 0.01}
    searchlight = clusterrsa.rsa(data, models, features="searchlight", **wide, **settings)
    for name in ("score", "noise_ceiling", "p_words", "multiple_r_chance"):
        np.testing.assert_allclose(searchlight[name].sel(channel="Cz"), course[name], atol=1e-5)
