import json

import mne
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clusterrsa
from benchmarks.calibration.single_trials import story_study
from clusterrsa.analyses.encoding import choices
from clusterrsa.errors import InputError
from tests.analyses.single_trials import study

QUICK = {"controls": False, "word_permutations": 0, "noise_ceiling": False}


def run(data, models, **settings):
    return clusterrsa.encoding(
        data, models, **{"bootstrap": 0, "permutations": 199} | QUICK | settings
    )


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
    scores = xr.concat([result["score"] for result in results], "subject")
    for window, lowest in ((slice(0, None), -3), (slice(None, -0.01), -np.inf)):
        means = scores.sel(time=window).mean(["channel", "time"])
        t = means.mean("subject") / means.std("subject") * np.sqrt(30)
        assert ((lowest < t) & (t < 3)).all()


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
    result = run(data, given, covariates="b", folds=5)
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
        ({"top": 6, "folds": 5}, "no subject has 50 trials of 10 words"),
        ({"min_gap": 500}, "lower folds or min_gap"),
        ({"penalties": []}, "penalties"),
        ({"penalties": [1e-9]}, "penalties"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        run(*study(), **settings)


def test_a_wide_covariate_that_predicts_nothing_leaves_the_gain():
    data, models = study(subjects=1, trials=600, words=150, effect=0.5)
    wide = models["a"]["word"].values, np.random.default_rng(0).standard_normal((150, 300))
    alone = run(data, models["a"], folds=3)["score"][0, 0, 1, 5:9].mean()
    beside = run(data, {"a": models["a"], "wide": wide}, covariates="wide", folds=3)
    assert beside["gain"][0, 0, 1, 5:9].mean() == pytest.approx(alone.item(), abs=0.08)
    assert alone > 0.35


def test_the_range_of_penalties_extends_itself_at_both_ends():
    data, models = study(subjects=1, trials=400, words=80)
    assert run(data, models["a"])["penalty"].max() > 10
    faint = models["a"] * [1, 1, 1, 1e-3 * 2.5]
    exact = 1e-3 * data["s0"] + models["a"].loc[data["s0"]["word"].values].values[:, 3, None, None]
    assert (run(exact, faint)["penalty"] < 1e-5).all()


def test_variance_is_split_into_what_each_model_has_alone_and_what_they_share():
    data, models = study(subjects=1, trials=1600, words=400)
    a = models["a"]
    eeg = data["s0"] + a.loc[data["s0"]["word"].values].values[:, :3].sum(1)[:, None, None]
    result = run(eeg, {"two": a[:, :2], "other": a[:, 1:]}, partition=True)
    # Three features and the noise each make a quarter, and the models have one in common.
    for name in ("unique_variance", "shared_variance"):
        np.testing.assert_allclose(result[name].mean(["channel", "time"]), 0.25, atol=0.06)


@pytest.mark.parametrize(("subjects", "others", "everyone"), [(1, 9, 10), (3, 20, 30)])
def test_the_ceiling_is_the_score_of_other_responses_to_the_word(subjects, others, everyone):
    data, models = study(subjects=subjects, trials=1500, words=150)
    response = models["b"].loc[data["s0"]["word"].values].values[:, :1, None]
    data = {subject: eeg + response / response.std() for subject, eeg in data.items()}
    bounds = run(data, models["a"], noise_ceiling=True)["noise_ceiling"].mean(["channel", "time"])
    expected = [(2 + 2 / others) ** -0.5, ((1 + 1 / everyone) / 2) ** 0.5]
    np.testing.assert_allclose(bounds, expected, atol=0.03)


def test_a_wide_model_keeps_its_leading_components_and_says_so():
    data, models = study(subjects=1, trials=400, words=80, effect=0.7)
    noise = 0.05 * np.random.default_rng(0).standard_normal((400, 200))
    wide = xr.DataArray(np.hstack([models["context"], noise]), dims=("token", "feature"))
    wide = wide.assign_coords(token=models["context"]["token"])
    narrow = run(data, wide, components=6, penalties=0.1, word_permutations=19)
    np.testing.assert_allclose(narrow["score"], run(data, wide, penalties=0.1)["score"], atol=0.05)
    assert json.loads(narrow.attrs["used"])["reduced"] == ["model"]
    assert "6 principal components" in narrow.attrs["methods"]


def test_subjects_borrow_as_far_as_they_agree():
    data, models = study(subjects=12, trials=60, words=60)
    values = models["a"].loc[data["s0"]["word"].values].values[:, :1, None]
    signs = np.resize([1, -1], 12)
    alike = {s: eeg[:, :1, :1] + 0.25 * values for s, eeg in data.items()}
    unlike = {
        s: eeg[:, :1, :1] + k * values for k, (s, eeg) in zip(signs, data.items(), strict=True)
    }
    lent, alone = (run(alike, models["a"], borrow=borrow) for borrow in (None, False))
    assert lent["borrowed"].mean() > 0.5
    assert lent["score_mean"] > alone["score_mean"] + 0.04
    assert run(unlike, models["a"])["borrowed"].max() < 0.05
    backwards = run(dict(reversed(alike.items())), models["a"])
    xr.testing.assert_allclose(backwards["score"].sel(subject=list(alike)), lent["score"])


def test_a_word_predicts_nothing_before_its_onset_through_the_word_before():
    rng = np.random.default_rng(0)
    data, _ = study(subjects=1, trials=1200, words=120, spacing=0.4)
    vectors = np.column_stack([np.sin(np.arange(120) / 3), np.cos(np.arange(120) / 3)])
    codes = rng.integers(1, 3, 1200).cumsum() % 120
    words = np.array([f"w{n}" for n in range(120)], object)
    eeg = data["s0"].assign_coords(word=("trial", words[codes]))
    eeg[1:, :, :2] += vectors[codes[:-1], :1, None]
    early = [
        run(eeg, (words, vectors), remove_neighbours=choice, remove_shared=False)["score"][..., :2]
        for choice in (False, None)
    ]
    assert early[0].mean() > 0.3 and early[1].mean() < 0.03


def test_glove_is_found_in_the_real_nouns(real_data):
    epochs = {
        file.name[4:6]: mne.read_epochs(file, verbose="error").crop(0.1, 0.5)
        for file in sorted((real_data / "nouns").glob("*-epo.fif"))
    }
    model = {"path": real_data / "vectors/glove.6B.50d.subset.txt", "column": "gloss"}
    result = run(epochs, model, word_permutations=199)
    assert np.maximum(result["p_group"], result["p_words"]).min() < 0.05


@pytest.mark.parametrize(("fall", "fitted"), [(1.0, 8), (0.0, 40)])
def test_a_long_session_is_fitted_with_the_leading_components_only_where_they_suffice(
    monkeypatch, fall, fitted
):
    monkeypatch.setattr(choices, "_LONG_SESSION", 0)
    monkeypatch.setattr(choices, "LEADING", 8)
    rng, times = np.random.default_rng(0), np.arange(-6, 18) / 240
    vectors = rng.normal(size=(600, 40)) * np.arange(1, 41) ** -(1.5 * fall)
    eeg = rng.normal(size=(600, 1, 24))
    signal = vectors @ rng.normal(size=40)
    eeg[:, 0, 10:14] += 0.5 * signal[:, None] / signal.std()
    words = [f"w{row}" for row in range(600)]
    labels = {"word": ("trial", words), "onset": ("trial", 0.09 * np.arange(600))}
    trials = xr.DataArray(
        eeg, labels | {"channel": ["Cz"], "time": times}, ("trial", "channel", "time")
    )
    model = (words, vectors @ np.linalg.qr(rng.normal(size=(40, 40)))[0])
    settings = {"remove_shared": False, "correction": "max", "folds": 3}
    quick = run(trials, model, word_permutations=99, **settings).squeeze()
    exact = run(trials, model, components=40, **settings).squeeze()
    assert (quick["n_features"], exact["n_features"]) == (fitted, 40)
    np.testing.assert_allclose(quick["score"][10:14], exact["score"][10:14], rtol=0.03)
    # The test over words has bins of four samples, which start at the onset.
    by_bin = quick["p_words"].values[2:22].reshape(5, 4)
    assert not np.ptp(by_bin, axis=1).any()
    assert by_bin[2, 0] < 0.05 < by_bin[[1, 3, 4], 0].min()
