import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clusterrsa
from clusterrsa.analyses.priming import Priming
from clusterrsa.errors import InputError
from tests.analyses.priming.helpers import study, targets


@pytest.fixture(scope="module")
def small():
    return study(subjects=2)


def run(data, models, **settings):
    return clusterrsa.priming(data, models, permutations=0, **settings)


def notes(result):
    return " ".join(result.attrs["notes"])


def without(data, *columns):
    return {name: epochs.drop_vars(columns) for name, epochs in data.items()}


@pytest.mark.parametrize("lacking", [["wordness"], ["wordness", "prime"], ["wordness", "role"]])
@pytest.mark.parametrize("form", ["all", "critical", "spreadsheet"])
def test_a_pair_table_gives_what_the_trial_columns_give(small, tmp_path, lacking, form):
    data, models, experiment = small
    table, path = experiment.pairs, tmp_path / "pairs.csv"
    if form == "critical":
        table = table.query("wordness")[["prime", "target"]].add_suffix("_word")
    if form == "spreadsheet":
        table.rename(columns=str.title).to_csv(path, sep=";", index=False, encoding="utf-8-sig")
    else:
        table.to_csv(path, index=False)
    result = run(without(data, *lacking), models, pairs=path)
    xr.testing.assert_allclose(result, run(data, models))
    assert result.sizes["item"] == 30 and "40 of 160 events belong to fillers" in notes(result)


@pytest.mark.parametrize("name", ["Chinese", "English", "for_correlation_Chinese"])
def test_the_papers_lists_hold_240_critical_pairs(real_data, name):
    choice = Priming(pairs=real_data / f"stimuli/trial_list_{name}.csv")
    pairs = choice.critical_pairs()
    assert len(pairs) == 240 and set(pairs["prime"]) == set(pairs["target"])


def test_a_column_of_the_pair_table_is_a_model_beside_the_others(small, tmp_path):
    data, models, experiment = small
    experiment.pairs.assign(rating=experiment.similarity("cwe")).to_csv(tmp_path / "p.csv")
    result = run(data, models, pairs=tmp_path / "p.csv", compare=["glove", "rating"])
    np.testing.assert_allclose(*result["score"].sel(model=["cwe", "rating"]), atol=1e-5)
    assert list(result["other_model"]) == ["glove", "rating"]


def test_a_repeated_pair_in_the_table_is_refused_with_its_lines(small, tmp_path):
    data, models, experiment = small
    pd.concat([experiment.pairs, experiment.pairs[:1]]).to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(InputError, match=r"p\.csv, lines 2 and 42: the pair .* is repeated"):
        run(data, models, pairs=tmp_path / "p.csv")


def test_a_pair_that_a_subject_sees_twice_is_averaged_and_noted():
    rng = np.random.default_rng(0)
    once = targets(rng.normal(size=(8, 1, 2)), x=rng.normal(size=8))
    result = run(xr.concat([once, once[:1] + 2], "trial"), ["x"])
    np.testing.assert_allclose(result["effect"][0], once[0] + 1, atol=1e-6)
    assert "repeated within a subject are averaged: 'p000 → t000'" in notes(result)


def test_a_target_that_is_never_a_prime_is_left_out_and_named(small):
    data, models, experiment = small
    word = experiment.pairs["prime"][0]
    data = {k: e[(e["word"] != word) | (e["role"] == "target")] for k, e in data.items()}
    result = run(data, models)
    assert word not in result["item_target"] and result.sizes["item"] == 29
    assert f"no kept presentation as a prime, and are left out: {word!r}" in notes(result)


def test_a_pair_with_no_vector_is_refused_or_dropped(small):
    data, models, _ = small
    words, vectors = models["glove"]
    short = {"glove": (words[1:], vectors[1:])}
    with pytest.raises(InputError, match=f"no vector or value for 1 of 30 words: '{words[0]}'"):
        run(data, short)
    assert "2 pairs with no vector or value are left out" in notes(run(data, short, missing="drop"))


def test_constant_similarities_are_refused(small):
    data, models, _ = small
    words, vectors = models["glove"]
    with pytest.raises(InputError, match="'flat' is constant over the 30 pairs"):
        run(data, {"flat": (words, np.ones_like(vectors))})


@pytest.mark.parametrize(
    ("models", "settings", "message"),
    [
        (None, {}, r"no model to score.*'FAS'"),
        (["FSA"], {}, "no model or numeric column 'FSA'. Did you mean 'FAS'"),
        (["same"], {}, "'same' is constant"),
        (["holes"], {}, "'holes' has no value for 'p000 → t000'"),
        (["FAS"], {"contrast": "difference"}, 'Set contrast = "target"'),
        (["FAS"], {"covariates": "FAS"}, "both a model and a covariate"),
        (["FAS"], {"compare": ["FAS", "other"]}, "'other' is not scored"),
        (["FAS"], {"comparison_null": "shuffle"}, "needs two models"),
        (["FAS"], {"fillers": {"kind": "filer"}}, "Did you mean 'filler'"),
        (["FAS"], {"fillers": {"knid": "filler"}}, "Did you mean 'kind'"),
        (["FAS"], {"top": 3}, "only 3 pairs are usable"),
        (["FAS"], {"correction": "max", "cluster_alpha": 0.01}, "applies only with"),
        (["FAS"], {"correction": "max", "permutations": 0}, "needs permutations"),
    ],
)
def test_mistakes_name_their_remedy(models, settings, message):
    rng = np.random.default_rng(0)
    columns = {"FAS": rng.random(8), "same": np.ones(8), "holes": [np.nan, *range(7)]}
    data = targets(rng.normal(size=(8, 2, 3)), kind=["filler", "real"] * 4, **columns)
    with pytest.raises(InputError, match=message):
        clusterrsa.priming(data, models, **settings)


def test_trials_with_no_primes_are_told_how_to_name_them(small):
    data, models, _ = small
    with pytest.raises(InputError, match=r"columns = \{ prime ="):
        run(without(data, "prime"), models)


def test_a_column_can_be_named_in_place_of_the_models():
    eeg = np.random.default_rng(0).normal(size=(8, 1, 2))
    result = clusterrsa.priming(targets(eeg, FAS=eeg[:, 0, 0]), "FAS", permutations=0)
    assert result["score"].sel(model="FAS")[0, 0] == pytest.approx(1)


def test_a_listed_pair_that_no_trial_has_is_refused_unless_dropped(small, tmp_path):
    data, models, experiment = small
    table, path = experiment.pairs.copy(), tmp_path / "pairs.csv"
    table.loc[0, "prime"] = "rivre"
    table.to_csv(path, index=False)
    with pytest.raises(InputError, match="1 listed pairs are in no trial: 'rivre"):
        run(data, models, pairs=path)
    result = run(data, models, pairs=path, missing="drop")
    assert table["target"][0] not in result["item_target"] and "rivre" in notes(result)
