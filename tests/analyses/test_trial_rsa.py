import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import rankdata, spearmanr, wilcoxon

import clusterrsa
from benchmarks.calibration.single_trials import story_study
from clusterrsa.errors import InputError
from clusterrsa.simulate.files import write_story_epochs, write_vectors
from clusterrsa.simulate.story import EPOCH, StoryDesign, listen, tell_story
from tests.analyses.single_trials import stages, study

EVERY_PAIR = {"min_gap": 0, "same_word": True}


def run(data, models, **settings):
    """Without the steps before the correlation of trials, and without the further tests."""
    plain = {"whiten": False, "remove_shared": False, "controls": False, "word_permutations": 0}
    return clusterrsa.trial_rsa(data, models, **{"bootstrap": 0} | plain | settings)


def kept_pairs(eeg, min_gap=10, same_word=False):
    onsets, words = eeg["onset"].values, eeg["word"].values
    far = np.abs(onsets[:, None] - onsets) >= min_gap
    return np.triu(far & (same_word | (words[:, None] != words)), 1)


def neural(eeg):
    patterns = eeg.sel(time=slice(0, None)).values.reshape(len(eeg), -1)
    return np.corrcoef(patterns - patterns.mean(0))


def cosines(eeg, model):
    vectors = model.loc[eeg[model.dims[0]].values].values
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return (units @ units.T).round(12)


def residual(values, *others):
    design = np.column_stack([np.ones(len(values)), *others])
    return values - design @ np.linalg.lstsq(design, values)[0]


@pytest.mark.parametrize("choice", [{}, EVERY_PAIR, {"min_gap": 3}, {"same_word": True}])
def test_scores_are_spearman_over_the_kept_pairs(choice):
    data, models = study(effect=0.5)
    data["s1"] = data["s1"][7:]
    words = models["a"]["word"].values
    matrix = np.random.default_rng(0).integers(3, size=(12, 12)) + 9 * np.eye(12)
    matrix = pd.DataFrame(matrix + matrix.T, words, words)
    given = models | {"length": {"property": "length"}, "matrix": matrix}
    result = run(data, given, word_average=True, **choice)
    tokens = models["context"].assign_coords(word=("token", data["s0"]["word"].values))
    models["context:average"] = tokens.groupby("word").mean()
    for subject, eeg in data.items():
        kept, own = kept_pairs(eeg, **choice), eeg["word"].values
        lengths = np.array([len(word) for word in own])
        expected = {name: cosines(eeg, model) for name, model in models.items()}
        expected |= {"length": -abs(lengths[:, None] - lengths), "matrix": matrix.loc[own, own]}
        assert result["n_pairs"].sel(subject=subject) == kept.sum()
        for name, similarity in expected.items():
            rho = spearmanr(neural(eeg)[kept], np.asarray(similarity)[kept]).statistic
            assert result["score"].loc[subject, name].item() == pytest.approx(rho, abs=1e-6)


def test_classes_are_alike_or_not():
    data, models = study(subjects=1)
    table = pd.DataFrame({"word": models["a"]["word"].values, "class": list("xyz") * 4})
    result = run(data, {"class": {"property": "class"}}, words=table)
    eeg = data["s0"]
    classes, kept = table.set_index("word")["class"][eeg["word"].values].to_numpy(), kept_pairs(eeg)
    rho = spearmanr(neural(eeg)[kept], (classes[:, None] == classes)[kept]).statistic
    assert result["score"].item() == pytest.approx(rho, abs=1e-6)


def test_covariates_and_semipartials_match_regression_on_ranks():
    data, models = study(subjects=1, effect=1)
    result = run(data, models, covariates="b", semipartial=True).isel(subject=0)
    eeg, kept = data["s0"], kept_pairs(data["s0"])
    a, b, context = (rankdata(cosines(eeg, model)[kept]) for model in models.values())
    left = residual(rankdata(neural(eeg)[kept]), b)
    for name, own, other in (("a", a, context), ("context", context, a)):
        found = result[["score", "semipartial"]].sel(model=name).to_array().values
        expected = np.corrcoef([left, residual(own, b), residual(own, b, other)])[0, 1:]
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_models_score_does_not_depend_on_the_other_models():
    data, models = study()
    alone, together = run(data, {"b": models["b"]}), run(data, models)
    for name in ("score", "adjusted_score"):
        xr.testing.assert_allclose(alone[name], together[name].sel(model=["b"]))


def test_token_vectors_that_repeat_tie_like_static_ones():
    data, models = study(subjects=1)
    repeated = models["context"].copy(data=models["a"].loc[data["s0"]["word"].values].values)
    score = run(data, {"a": models["a"], "repeated": repeated}, **EVERY_PAIR)["score"].values
    assert score[0, 0] == score[0, 1]


def test_words_channels_window_and_baseline_choose_the_patterns():
    data, models = study(subjects=1)
    choice = {"channels": ["Cz", "Pz"], "window": (0.2, 0.6), "baseline": (-0.2, 0)}
    result = run(data, models["a"], exclude="w0", **choice)
    eeg = data["s0"] - data["s0"][:, :, :3].mean("time")
    eeg = eeg[eeg["word"].values != "w0", 1:, 4:9]
    kept = kept_pairs(eeg)
    rho = spearmanr(neural(eeg)[kept], cosines(eeg, models["a"])[kept]).statistic
    assert result["score"].item() == pytest.approx(rho, abs=1e-6)


def test_trials_of_different_runs_are_far_apart():
    data, models = study(subjects=1, trials=24, words=24)
    halves = {"run": ("trial", np.repeat(["1", "2"], 12)), "onset": ("trial", np.arange(24.0) % 12)}
    assert run(data["s0"].assign_coords(halves), models, min_gap=50)["n_pairs"].item() == 144


@pytest.mark.parametrize(
    ("choice", "tested"),
    [({}, "adjusted_score"), (EVERY_PAIR, "score"), ({"adjust": False}, "score")],
)
def test_the_group_test_finds_a_planted_effect(choice, tested):
    result = run(*study(subjects=8, effect=0.7), semipartial=True, bootstrap=100, **choice)
    expected = wilcoxon(result[tested].values, alternative="greater").pvalue
    np.testing.assert_allclose(result["p_group"], expected)
    assert result["p_group"].sel(model="a") < 0.01
    assert result["p_semipartial"].sel(model="a") < 0.01
    assert ("adjusted_score" in result) == (tested == "adjusted_score")
    for name in ("score", "semipartial", tested):
        xr.testing.assert_allclose(result[f"{name}_mean"], result[name].mean("subject"))
    assert all(variable.attrs["description"] for variable in result.data_vars.values())


def test_own_word_responses_bias_the_score_and_not_the_adjusted_score():
    results = [run(*story_study(seed, subjects=8, own_responses=20)) for seed in range(5)]
    scores = xr.concat([result[["score", "adjusted_score"]] for result in results], "subject")
    t = abs(scores.mean("subject") / scores.std("subject")) * np.sqrt(40)
    assert t["score"].max() > 5
    assert t["adjusted_score"].max() < 3


def test_drift_in_both_eeg_and_context_scores_nothing_once_adjusted():
    rng = np.random.default_rng(0)
    data, models = study(subjects=8, trials=300, words=60)
    for eeg in data.values():
        eeg += 0.05 * rng.standard_normal(eeg.shape).cumsum(0)
    result = run(data, models["context"] + 0.2 * rng.standard_normal((300, 4)).cumsum(0))
    assert result["score_mean"] > 0.05
    assert abs(result["adjusted_score_mean"]) < 0.006


def test_a_context_that_only_names_the_neighbours_scores_nothing_once_adjusted():
    rng = np.random.default_rng(0)
    data, models = study(subjects=8, trials=300, words=60, spacing=0.4)
    previous = np.roll(pd.factorize(data["s0"]["word"].values)[0], 1)
    for eeg in data.values():
        eeg += rng.standard_normal((60, *eeg.shape[1:]))[previous]
    context = xr.DataArray(np.eye(60)[previous] + 0.1 * rng.random((300, 60)), dims=("token", "f"))
    result = run(data, context.assign_coords(token=models["context"]["token"]))
    assert result["score_mean"] > 0.03
    assert abs(result["adjusted_score_mean"]) < 0.006


def test_epochs_without_a_word_change_nothing():
    data, models = study(subjects=1)
    words = data["s0"]["word"].values.copy()
    words[:5] = ""
    blanked, cut = data["s0"].assign_coords(word=("trial", words)), data["s0"][5:]
    xr.testing.assert_allclose(run(blanked, models), run(cut, models))


@pytest.mark.parametrize("kind", ["trial_rsa", "encoding"])
def test_a_study_file_with_capitalised_words_agrees_with_the_python_call(kind, tmp_path):
    design = StoryDesign(subjects=2, scale=0.02, channels=3, rate=25)
    story = tell_story(design)
    story.events.loc[story.events["position"] == 1, "word"] = story.events["word"].str.title()
    write_story_epochs(tmp_path / "eeg", story, design)
    write_vectors(tmp_path / "m.txt", story.vectors["planted"])
    (tmp_path / "study.toml").write_text(
        '[eeg]\nfiles = "eeg/sub-{subject}-epo.fif"\n[models.m]\npath = "m.txt"\n'
        f'[analyses.main]\nkind = "{kind}"\nbootstrap = 0\n'
    )
    clusterrsa.run(tmp_path / "study.toml", tmp_path / "out", workers=1)
    stored = xr.open_zarr(tmp_path / "out/results.zarr", group="main", consolidated=False)
    epochs = listen(story, design, 0).epochs(EPOCH, baseline=False)
    direct = clusterrsa.analyse(kind, epochs, tmp_path / "m.txt", bootstrap=0)
    for name in {"score", "adjusted_score"} & set(direct):
        np.testing.assert_allclose(stored[name][0], direct[name][0], atol=1e-4)


def test_flat_trials_are_left_out_and_noted():
    data, models = study()
    data["s1"][[3, 50]] = 0
    result = run(data, models)
    assert result.attrs["notes"] == ["Subject 's1': flat trials are left out (2)."]
    without = run(data["s1"].drop_isel(trial=[3, 50]), models)
    np.testing.assert_allclose(result["score"][1], without["score"][0], atol=1e-6)


@pytest.mark.parametrize("spoil", [lambda eeg: eeg[:3], lambda eeg: 0 * eeg])
def test_a_subject_with_too_few_pairs_has_no_score(spoil):
    data, models = study(subjects=3)
    result = run(data | {"s0": spoil(data["s0"])}, models, semipartial=True)
    assert np.isnan(result["score"].values).any(1).tolist() == [True, False, False]
    assert "Subject 's0': too few pairs" in result.attrs["notes"][-1]
    assert np.isfinite(result["p_group"]).all()


def test_constant_and_collinear_models_give_nan_with_a_note():
    data, models = study()
    given = {"a": models["a"], "twin": 2 * models["a"], "flat": 0 * models["a"] + 1}
    result = run(data, given | {"b": models["b"]}, semipartial=True)
    assert np.isnan(result["score"][0]).values.tolist() == [False, False, True, False]
    assert np.isnan(result["semipartial"][0]).values.tolist() == [True, True, True, False]
    assert "no `score` for 'flat'" in result.attrs["notes"][0]
    assert "no `semipartial` for 'a', 'twin'" in result.attrs["notes"][1]


def test_missing_tokens_are_refused_or_dropped():
    data, models = study()
    models["context"] = models["context"][2:]
    with pytest.raises(InputError, match="no vector for 2 of 120 tokens: 't0', 't1'"):
        run(data, models)
    result = run(data, models, missing="drop")
    assert (result["n_trials"] == 118).all()
    assert "Their trials are left out" in result.attrs["notes"][0]


def test_unknown_onsets_need_min_gap_zero():
    data, models = study()
    data["s1"] = data["s1"].drop_vars("onset")
    with pytest.raises(InputError, match=r"min_gap = 10 needs each trial's onset.*'s1'"):
        run(data, models)
    assert np.isfinite(run(data, models, min_gap=0)["adjusted_score"]).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_gap": 1000}, "no two trials are min_gap = 1000"),
        ({"top": 1}, "more than one word"),
        ({"channels": "Cz", "window": (0, 0.1)}, "at least 3 values"),
        ({"semipartial": True}, "at least two models"),
        ({"word_average": True}, "a vector for each token"),
        ({"correction": "cluster"}, "results over time"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(settings, message):
    data, models = study()
    with pytest.raises(InputError, match=message):
        run(data, models["a"], **settings)


@pytest.mark.parametrize("kind", ["trial_rsa", "encoding"])
def test_averages_are_refused(kind):
    data, models = study(subjects=1)
    averages = data["s0"].drop_vars(["token", "onset"]).groupby("word").mean()
    with pytest.raises(InputError, match="needs single trials"):
        clusterrsa.analyse(kind, averages, models["a"])


def test_the_neural_side_knows_nothing_of_models_or_pairs():
    data, models = study()
    one = stages("trial_rsa", data, {"a": models["a"]})[0]
    other = stages("trial_rsa", data, models, min_gap=3, same_word=True)[0]
    assert list(other.inputs) == ["trials"]
    np.testing.assert_equal((one.parameters, one.subjects), (other.parameters, other.subjects))


@pytest.mark.parametrize("spacing", [0.3, 1.5])
def test_many_trials_similarities_are_not_stored_and_give_the_same_result(spacing, monkeypatch):
    data, models = study(spacing=spacing, trials=200, effect=1)
    stored = clusterrsa.trial_rsa(data, models, permutations=19)
    assert "neural" in stages("trial_rsa", data, models)[1].inputs
    monkeypatch.setattr("clusterrsa.analyses.trial_rsa.plan._ALWAYS_STORED", 100)
    assert "neural" not in stages("trial_rsa", data, models)[1].inputs
    xr.testing.assert_identical(clusterrsa.trial_rsa(data, models, permutations=19), stored)


def test_subjects_that_are_pooled_for_all_models_give_each_its_own_test():
    data, models = study(subjects=4, effect=0.3)
    rng = np.random.default_rng(0)
    data = {subject: own[rng.random(len(own)) > 0.2] for subject, own in data.items()}
    models["later"] = models["context"].copy(data=rng.normal(size=models["context"].shape))
    settings = {"correction": "none", "permutations": 500}
    together = clusterrsa.trial_rsa(data, models, **settings)
    for name in ("context", "later"):
        alone = clusterrsa.trial_rsa(data, {name: models[name]}, **settings)
        for p in ("p_words", "p_words_controlled"):
            assert together[p].sel(model=name).item() == pytest.approx(alone[p].item(), abs=0.003)
    assert 0.01 < together["p_words"].sel(model="later") < 0.99
