import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clusterrsa
from benchmarks.calibration.single_trials import story_study
from clusterrsa.errors import InputError
from tests.analyses.single_trials import study


def run(data, models, **settings):
    return clusterrsa.encoding(data, models, **{"bootstrap": 0, "permutations": 199} | settings)


def test_a_planted_effect_is_found_where_it_is():
    result = run(*study(subjects=8, trials=400, words=80, effect=0.7), bootstrap=100)
    assert result["score"].dims == ("subject", "model", "channel", "time")
    found = result["p_group"] < 0.05
    assert found.loc["a", "Cz"][5:9].all()
    assert found.loc["a"].sum() < 9
    assert not found.loc["b"].any()
    assert result["score_mean"].loc["a", "Cz"][5:9].mean() == pytest.approx(0.57, abs=0.06)
    assert all(variable.attrs["description"] for variable in result.data_vars.values())


def test_the_gain_counts_only_what_the_covariates_lack():
    data, models = study(subjects=8, trials=400, words=80, effect=0.7)
    over_a, over_b = run(data, models, covariates="a"), run(data, models, covariates="b")
    assert (over_b["p_group"].loc["a", "Cz"][5:9] < 0.05).all()
    assert over_a["score_mean"].loc["context", "Cz"][5:9].min() > 0.4
    assert over_a["p_group"].min() > 0.05
    gain = over_b["score"] - over_b["covariate_score"]
    xr.testing.assert_allclose(over_b["gain"], gain)
    xr.testing.assert_allclose(over_b["gain_mean"], gain.mean("subject"))


@pytest.mark.parametrize("design", [{"own_responses": 20}, {"drift": 60, "order": "blocked"}])
def test_scores_stay_at_chance_without_an_effect(design):
    results = [run(*story_study(seed, subjects=5, **design), folds=3) for seed in range(6)]
    means = xr.concat([result["score"] for result in results], "subject").mean(["channel", "time"])
    assert (abs(means.mean("subject") / means.std("subject")) * np.sqrt(30) < 3).all()


def test_a_shared_trend_predicts_nothing():
    data, models = study(subjects=1, trials=1600, words=80)
    trend = np.linspace(-3, 3, 1600)
    result = run(data["s0"] + trend[:, None, None], models["context"] + trend[:, None])
    assert abs(result["score"].mean()) < 0.02


def test_scale_rotation_and_width_of_the_vectors_change_nothing():
    data, models = study(subjects=1, effect=1)
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((50, 4)))[0].T
    wide = (models["a"]["word"].values, 1000 * models["a"].values @ turn + 7)
    score = run(data, {"a": models["a"], "wide": wide}, penalties=0.1)["score"]
    np.testing.assert_allclose(score[0, 0], score[0, 1], atol=1e-4)


def test_word_properties_predict_and_models_of_pairs_do_not():
    data, models = study()
    table = pd.DataFrame({"word": models["a"]["word"].values, "class": list("xyz") * 4})
    given = {name: {"property": name} for name in ("length", "class", "spelling")}
    result = run(data, given, words=table)
    assert result["model"].values.tolist() == ["length", "class"]
    assert result.attrs["notes"] == ["Models of word pairs are left out: 'spelling'."]
    with pytest.raises(InputError, match="'spelling' only compares pairs"):
        run(data, given, words=table, covariates="spelling")


def test_what_is_undefined_is_nan_with_a_note():
    data, models = study(subjects=4, words=40)
    data["s0"] = data["s0"][:20]
    data["s1"][:, 0] = 3
    given = {"a": models["a"], "flat": 0 * models["a"] + 1, "twin": -models["b"], "b": models["b"]}
    result = run(data, given, covariates="b")
    defined = np.isfinite(result["score"])
    assert not defined.loc["s0"].any()
    assert not defined.loc[:, ["flat", "twin"]].any()
    assert defined.loc["s1", "a"].all("time").values.tolist() == [False, True, True]
    notes = " ".join(result.attrs["notes"])
    for part in ("'s0': there is no score, which needs 50", "EEG is flat", "'flat'", "'twin'"):
        assert part in notes


def test_unknown_onsets_are_noted_or_refused():
    data, models = study(subjects=1)
    eeg = data["s0"].drop_vars("onset")
    assert "Onsets are unknown" in run(eeg, models["a"]).attrs["notes"][0]
    with pytest.raises(InputError, match="min_gap = 2 needs each trial's onset"):
        run(eeg, models["a"], min_gap=2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"top": 6}, "no subject has 50 trials of 10 words"),
        ({"min_gap": 500}, "lower folds or min_gap"),
        ({"penalties": []}, "penalties"),
        ({"penalties": [1e-9]}, "penalties"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        run(*study(), **settings)
