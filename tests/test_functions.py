import pickle
import sys

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import clusterrsa
from clusterrsa import InputError, RunError
from clusterrsa.functions import load_function
from tests.analyses.rsa.reference import make_study, upper, without
from tests.studies import STUDY, run, write_study

DRAWS = {"permutations": 150, "bootstrap": 50}


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def pearson(neural, model):
    neural, model = neural - neural.mean(), model - model.mean()
    return neural @ model / np.sqrt((neural @ neural) * (model @ model))


@pytest.mark.parametrize("features", ["waveform", "time"])
def test_a_comparator_gets_the_scores_and_the_test_over_words_of_its_twin(features):
    data, models = make_study(0, samples=3)
    data["s1"] = without(data["s1"], "w03")
    settings = DRAWS | {"features": features, "pool": "raw"}
    own = clusterrsa.rsa(data, models, comparator=pearson, **settings)
    twin = clusterrsa.rsa(data, models, comparator="pearson", **settings)
    for name in ("score", "noise_ceiling", "model_correlation", "p_words"):
        xr.testing.assert_allclose(own[name], twin[name], atol=1e-5)


def test_a_comparator_sees_the_similarities_as_they_are_with_the_neural_ones_first():
    data, models = make_study(0)
    result = clusterrsa.rsa(data, models, comparator=lambda a, b: a.max() + 2 * b.min(), **DRAWS)
    neural, model = result["similarity"][0], result["model_similarity"][0]
    expected = np.nanmax(upper(neural)) + 2 * upper(model).min()
    assert result["score"][0, 0].item() == pytest.approx(expected, abs=1e-5)
    score = clusterrsa.compare(neural, model, lambda a, b: a.max() + 2 * b.min())
    assert score.item() == pytest.approx(expected, abs=1e-5)


def test_the_tests_follow_the_comparator_and_allow_for_its_chance_level():
    data, _ = make_study(1, subjects=1, words=14, samples=2, signal=5)
    model = data["s0"].groupby("word").mean().stack(feature=["channel", "time"])
    model = (model["word"].values, (model - model.mean("word")).values)
    settings = DRAWS | {"features": "time", "correction": "max"}
    alike = clusterrsa.rsa([data["s0"]] * 6, model, comparator=pearson, **settings)
    turned = clusterrsa.rsa(
        [data["s0"]] * 6, model, comparator=lambda a, b: 5 - pearson(a, b), **settings
    )
    assert alike["p_words"].min() < 0.05 and alike["p_group_uncorrected"].min() < 0.05
    assert turned["p_words"].min() > 0.5 and turned["p_group_uncorrected"].min() > 0.5


def test_scipys_correlations_serve_as_they_are():
    data, models = make_study(0)
    neural = clusterrsa.similarity(data)
    model = clusterrsa.model_similarity(models, neural["word"])
    own = clusterrsa.compare(neural, model, stats.spearmanr)
    xr.testing.assert_allclose(own, clusterrsa.compare(neural, model), atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"comparator": lambda a, b: a}, "into one number"),
        ({"comparator": lambda a, b: None}, "must return numbers, not NoneType"),
        ({"comparator": lambda a: 0}, "function <lambda> raised TypeError"),
        ({"comparator": "speerman"}, "Did you mean 'spearman'"),
        ({"comparator": pearson, "covariates": "m1"}, "covariates applies only with"),
        ({"comparator": "absent_module:f", "trusted": True}, "No module named 'absent_module'"),
        ({"comparator": "numpy:pi", "trusted": True}, "is not a function"),
    ],
)
def test_a_mistaken_comparator_gets_a_message(settings, message):
    with pytest.raises(InputError, match=message):
        clusterrsa.rsa(*make_study(0), **DRAWS, **settings)


def write_package(folder, scale):
    (folder / "lab").mkdir(exist_ok=True)
    (folder / "lab/constants.py").write_text(f"SCALE = {scale}\n")
    (folder / "lab/scores.py").write_text(
        "from .constants import SCALE\ndef dot(a, b):\n    return SCALE * a @ b\n"
    )


def test_a_change_to_what_the_function_imports_recomputes_the_results(tmp_path):
    text = STUDY + 'comparator = "lab.scores:dot"\ntrusted = true\n'
    write_study(tmp_path, *make_study(0, subjects=2), text)
    scores = []
    for scale in (1, 2):
        write_package(tmp_path, scale)
        assert run(tmp_path).status == 0
        scores.append(clusterrsa.open_results(tmp_path / "out")["main"]["score"].values)
    np.testing.assert_allclose(scores[1], 2 * scores[0])


def test_no_code_runs_without_trust(tmp_path):
    write_study(tmp_path, {}, {}, STUDY + 'comparator = "marking:f"\n')
    (tmp_path / "marking.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    outcome = run(tmp_path)
    assert outcome.status and "trusted = true" in outcome.err
    assert not (tmp_path / "ran").exists()


def test_a_worker_runs_the_code_that_the_driver_saw_or_refuses(tmp_path):
    write_package(tmp_path, 3)
    sent = pickle.dumps(load_function("lab.scores:dot", tmp_path))
    assert pickle.loads(sent)(np.ones(2), np.ones(2)) == 6
    write_package(tmp_path, 4)
    with pytest.raises(RunError, match="changed during the run"):
        pickle.loads(sent)
