import numpy as np
import pytest
import xarray as xr

import clusterrsa
from clusterrsa import InputError
from tests.analyses.rsa.reference import make_study, without


def test_the_steps_add_up_to_rsa():
    data, models = make_study(0)
    data["s1"] = without(data["s1"], "w03")
    whole = clusterrsa.rsa(
        data, models, features="time", estimator="count_corrected", whiten=False, permutations=0
    )
    neural = clusterrsa.similarity(clusterrsa.average(data), features="time")
    shuffled = np.random.default_rng(0).permutation(neural["word"].values)
    score = clusterrsa.compare(neural, clusterrsa.model_similarity(models, shuffled))
    steps = clusterrsa.group_test(score)
    for name in ("score", "p_group", "score_interval"):
        xr.testing.assert_allclose(steps[name], whole[name], atol=1e-6)


def matrix(first, second, third):
    values = [[1, first, second], [first, 1, third], [second, third, 1]]
    return xr.DataArray(values, {"word": list("abc"), "other_word": list("abc")})


def test_supplement_s2_averaging_matrices_can_mislead():
    subjects = xr.concat([matrix(0.25, 0.25, 0.3), matrix(0.4, 0.4, 0.3)], "subject")
    model = matrix(0.5, 0.2, 0.15)
    # The supplement's text gives these two signs the other way round.
    assert clusterrsa.compare(subjects, model, "pearson").round(2).values.tolist() == [-0.61, 0.61]
    assert clusterrsa.compare(subjects.mean("subject"), model, "pearson").round(2) == 0.61


def test_a_matrix_without_a_word_is_refused():
    with pytest.raises(InputError, match="lacks the words 'c'"):
        clusterrsa.compare(matrix(1, 2, 3), matrix(1, 2, 3)[:2, :2])


SCORE = xr.DataArray([0.1, 0.2], dims="subject")


@pytest.mark.parametrize(
    ("step", "arguments", "message"),
    [
        ("group_test", [SCORE.values], "must be a DataArray"),
        ("group_test", [SCORE.to_dataset(name="score")], "must be a DataArray"),
        ("group_test", [SCORE * np.inf], "finite numbers"),
        ("group_test", [SCORE[:0]], "finite numbers"),
        ("compare", [np.eye(3), np.eye(3)], "must be a DataArray"),
        ("model_similarity", [{"a": [1, 0]}, "a"], "a list of words"),
        ("model_similarity", [None, ["a"]], "give the models"),
    ],
)
def test_mistaken_arguments_get_a_message(step, arguments, message):
    with pytest.raises(InputError, match=message):
        getattr(clusterrsa, step)(*arguments)


@pytest.mark.parametrize("comparator", ["spearman", "pearson", "cosine", "tau_a"])
def test_both_triangles_count_in_any_order_of_the_words(comparator):
    words = list("abcdefg")
    values = np.random.default_rng(0).normal(size=(2, 7, 7))
    neural, model = (xr.DataArray(own, {"word": words, "other_word": words}) for own in values)
    mean = clusterrsa.compare(
        (neural + neural.values.T) / 2, (model + model.values.T) / 2, comparator
    )
    for order in (words, words[::-1]):
        turned = neural.sel(word=order, other_word=order)
        xr.testing.assert_allclose(clusterrsa.compare(turned, model, comparator), mean, atol=1e-6)


def test_one_triangle_is_enough():
    whole, model = matrix(0.1, 0.5, 0.3), matrix(0.5, 0.2, 0.15)
    expected = np.corrcoef([0.1, 0.5, 0.3], [0.5, 0.2, 0.15])[0, 1]
    for triangle in (np.tri(3, dtype=bool), np.tri(3, dtype=bool).T):
        score = clusterrsa.compare(whole.where(triangle), model, "pearson")
        assert score.item() == pytest.approx(expected, abs=1e-6)
