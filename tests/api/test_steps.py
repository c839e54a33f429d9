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
        data, models, features="time", estimator="count_corrected", permutations=0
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
