"""What `encoding` and `trial_rsa` share: the tests over words, the controls, and speech."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clusterrsa
from tests.analyses.single_trials import study

each_kind = pytest.mark.parametrize("kind", ["encoding", "trial_rsa"])
QUICK = {"encoding": {"noise_ceiling": False, "penalties": 1}, "trial_rsa": {}}


def run(kind, data, models, **settings):
    usual = {"bootstrap": 0, "permutations": 199, "controls": False} | QUICK[kind]
    return clusterrsa.analyse(kind, data, models, **usual | settings)


def smallest(p):
    return p.min([dim for dim in p.dims if dim != "model"]).to_series()


def respond(data, values):
    """Add the trials' values (trial, 4) at Cz."""
    return {s: eeg + np.pad(values[:, None], [(0, 0), (1, 1), (5, 3)]) for s, eeg in data.items()}


@each_kind
def test_one_subject_gets_a_test_over_words_for_static_and_contextual_models(kind):
    result = run(kind, *study(subjects=1, trials=400, words=80, effect=0.7))
    p = smallest(result["p_words"])
    assert p["a"] < 0.02 and p["context"] < 0.02 and p["b"] > 0.05
    assert result["p_words"].attrs["resampled"] == "words"
    assert json.loads(result.attrs["used"])["word_permutations"] == 199


@each_kind
def test_arbitrary_responses_that_subjects_share_pass_over_subjects_but_not_over_words(kind):
    rng = np.random.default_rng(0)
    data, models = study(subjects=6, trials=150, words=30)
    words = models["a"]["word"].values
    data = respond(
        data, 2 * rng.standard_normal((30, 4))[pd.factorize(data["s0"]["word"].values)[0]]
    )
    unrelated = {f"m{n}": (words, rng.standard_normal((30, 4))) for n in range(12)}
    result = run(kind, data, unrelated)
    assert (smallest(result["p_group"]) < 0.05).sum() >= 3
    assert (smallest(result["p_words"]) < 0.05).sum() <= 1
    driven = {"channel": "Cz", "time": slice(0.25, 0.65)} if kind == "encoding" else {}
    apart = (
        (result[["p_difference_uncorrected", "p_difference_words_uncorrected"]] < 0.05)
        .sel(driven)
        .mean()
    )
    assert apart["p_difference_words_uncorrected"] < 0.1
    assert apart["p_difference_uncorrected"] > 0.3


@each_kind
def test_the_better_model_wins_over_words_too(kind):
    data, models = study(subjects=6, trials=300, words=60, effect=1)
    result = run(kind, data, {name: models[name] for name in "ab"})
    assert result["p_difference_words"].sel(model="a", other_model="b").min() < 0.01


@each_kind
def test_a_response_to_length_does_not_hold_beyond_the_controls(kind):
    data, models = study(subjects=6, trials=300, words=60)
    length = xr.DataArray([len(word) for word in models["a"]["word"].values], dims="word")
    length = (length - length.mean()).assign_coords(word=models["a"]["word"])
    words = data["s0"]["word"].values
    data = respond(data, length.loc[words].values[:, None] + 0.7 * models["b"].loc[words].values)
    result = run(kind, data, {"long": models["a"] + length, "b": models["b"]}, controls=True)
    assert json.loads(result.attrs["used"])["controls"] == ["length"]
    plain = smallest(np.maximum(result["p_group"], result["p_words"]))
    controlled = smallest(np.maximum(result["p_group_controlled"], result["p_words_controlled"]))
    assert plain.max() < 0.05
    assert controlled["b"] < 0.05 < controlled["long"]
    assert result["controlled_score_mean"].sel(model="long").max() < 0.1


@each_kind
def test_a_response_to_the_sound_is_no_finding(kind):
    rng = np.random.default_rng(0)
    count, rate, epoch = 500, 20, np.arange(-2, 14)
    samples_of_word = rng.integers(2, 10, 50)
    codes = rng.integers(50, size=count)
    onsets = 20 + np.cumsum(samples_of_word[codes]) - samples_of_word[codes]
    signal = np.convolve(np.bincount(onsets, minlength=onsets[-1] + 40), [0, 2, 4, 4, 2, 1])
    words = np.array([f"w{n}" for n in range(50)], object)
    columns = {"word": words[codes], "onset": onsets / rate}
    coords = {"channel": ["Cz", "Pz"], "time": epoch / rate}
    coords |= {name: ("trial", values) for name, values in columns.items()}
    noisy = [signal + rng.standard_normal((2, len(signal))) for _ in range(6)]
    epochs = [own[:, onsets[:, None] + epoch].swapaxes(0, 1) for own in noisy]
    data = [xr.DataArray(own, coords, ("trial", "channel", "time")) for own in epochs]
    model = words, rng.standard_normal((50, 4)) + (samples_of_word[:, None] - 5.5)

    left_in, default = run(kind, data, model, remove_shared=False), run(kind, data, model)
    assert np.maximum(left_in["p_group"], left_in["p_words"]).min() < 0.05
    assert "sound was not removed" in json.loads(left_in.attrs["used"])["open"]
    assert np.maximum(default["p_group"], default["p_words"]).min() > 0.05
    assert not json.loads(default.attrs["used"])["open"]


def test_trial_rsa_tests_models_that_are_numbers_classes_or_tables():
    data, models = study(subjects=2, trials=300, words=60)
    words, vectors = models["a"]["word"].values, models["a"].values
    data = respond(data, models["a"].loc[data["s0"]["word"].values].values)
    table = pd.DataFrame(
        {"word": words, "size": vectors[:, 0], "sign": np.where(vectors[:, 1] > 0, "+", "-")}
    )
    given = {name: {"property": name} for name in ("size", "sign", "spelling")}
    given["table"] = pd.DataFrame(np.corrcoef(vectors), words, words)
    p = run("trial_rsa", data, given, words=table)["p_words"].to_series()
    assert p.drop("spelling").max() < 0.02 and p["spelling"] > 0.05


def test_whitening_finds_what_noise_that_all_channels_share_would_hide():
    data, models = study(subjects=2, trials=300, words=60, effect=0.7)
    rng = np.random.default_rng(0)
    data = {s: eeg + 8 * rng.standard_normal((300, 1, 12)) for s, eeg in data.items()}
    white, raw = (
        run("trial_rsa", data, models["a"], whiten=whiten)["adjusted_score_mean"].item()
        for whiten in (None, False)
    )
    assert white > 0.02 and white > 3 * raw
