"""Overlapping epochs, whitening and the controls, through the public calls."""

import json
import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import butter, sosfiltfilt

import clusterrsa
from benchmarks.calibration.speech import NO_STEPS, found, real_story, simulated_story
from clusterrsa import InputError
from clusterrsa.simulate.noise import MONTAGE, bump, noisy_session, scalp_mixing
from tests.analyses.rsa.reference import make_study, upper

QUICK = {"permutations": 0, "bootstrap": 0, "noise_ceiling": False, "controls": False, "workers": 1}
needs_data = pytest.mark.skipif("CLUSTERRSA_TEST_DATA" not in os.environ, reason="needs real data")


@cache
def story(rate=20):
    """Words begin and end on samples, so that their response to sound can go whole."""
    told = simulated_story(rate, MONTAGE[:6], scale=0.1, rare_tokens=300, phrases=0.4)
    onsets = np.rint(told.events["onset"] * rate)
    ends = np.rint((told.events["onset"] + told.events["duration"]).round(6) * rate)
    events = told.events.assign(onset=onsets / rate, duration=(ends - onsets) / rate)
    return replace(told, events=events)


def z(trials, vectors, **settings):
    """The mean score in standard errors, wherever it is highest."""
    score = clusterrsa.rsa(trials, vectors, **QUICK | {"top": 100} | settings)["score"]
    return (score.mean("subject") / score.std("subject") * len(trials) ** 0.5).max().item()


def used(result):
    return json.loads(result.attrs["used"])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"metric": "cosine"},
        {"metric": "euclidean"},
        {"metric": np.corrcoef},
        {"features": "time"},
        {"features": "searchlight", "width": 0.1, "step": 0.5},
        {"equal_counts": 3, "repeats": 2},
    ],
)
def test_a_response_to_sound_changes_no_score(settings):
    silent, loud = (story().study("sound", size, 2, 0) for size in (0, 20))

    def change(**steps):
        first, second = (
            clusterrsa.rsa(trials, story().vectors, top=60, **QUICK, **settings, **steps)["score"]
            for trials in (silent, loud)
        )
        return np.abs(first - second).max()

    assert change() < 0.002 < 0.01 < change(**NO_STEPS)


def test_neighbours_responses_give_no_similarity():
    trials, words = story().study("own", 50, 40, 0), story().events["word"]
    # Like real word vectors, these tell which words come before.
    vectors = pd.crosstab(words, words.shift(fill_value=words[0]))
    assert abs(z(trials, vectors)) < 2 < 4 < z(trials, vectors, remove_overlap=False)


@needs_data
def test_real_speech_in_real_eeg_gives_true_findings_only():
    real = real_story(Path(os.environ["CLUSTERRSA_TEST_DATA"]))
    sound, weak = real.study("sound", 2, 12, 0), real.study("spread", 0.3, 12, 0)
    findings = [
        found(data, real.vectors, top=100, **steps)
        for steps in ({}, NO_STEPS)
        for data in (sound, weak)
    ]
    assert findings == [False, True, True, False]


def test_rejected_words_stay_neighbours_in_python_and_in_a_study(tmp_path):
    def scores(size):
        (trials,) = story().study("sound", size, 1, 0)
        rejected = np.arange(len(trials)) % 3 == 0
        in_python = trials.assign_coords(skip=("trial", rejected)).copy()
        folder = tmp_path / str(size)
        folder.mkdir()
        trials[rejected, 0, -1] = 5000
        table = trials.coords.to_dataset()[["word", "onset", "duration"]].to_dataframe()
        events = np.outer(np.rint(table["onset"] * 20), [1, 0, 0]).astype(int) + np.array([0, 0, 1])
        info = mne.create_info(list(MONTAGE[:6]), 20, "eeg")
        epochs = mne.EpochsArray(
            trials.values * 1e-6, info, events, -0.2, metadata=table, verbose=0
        )
        epochs.save(folder / "s-epo.fif", verbose=0)
        np.savez(folder / "v.npz", word=list(story().vectors.index), vectors=story().vectors)
        (folder / "study.toml").write_text(
            '[eeg]\nfiles = "s-epo.fif"\n[preprocess]\nreject = { microvolts = 2000 }\n'
            '[models.m]\npath = "v.npz"\n[analyses.a]\nkind = "rsa"\ntop = 40\npermutations = 0\n'
        )
        clusterrsa.run(folder / "study.toml", folder / "out", workers=1, report=False)
        stored = clusterrsa.open_results(folder / "out")["a"]["similarity"].values
        return stored, clusterrsa.similarity(in_python, top=40).values

    for silent, loud in zip(scores(0), scores(20), strict=True):
        np.testing.assert_allclose(loud, silent, atol=0.002)


def test_a_response_to_the_envelope_goes_if_there_is_audio():
    rng, events = np.random.default_rng(0), story().events
    events = events.assign(audio_onset=events["onset"])
    loudness = pd.Series(rng.uniform(0, 1, len(story().vectors)), story().vectors.index)
    session = noisy_session(rng, events, MONTAGE[:4], 20, microvolts=1)
    clock = np.arange(round(session.signal.shape[1] / 20 * 400)) / 400
    word = np.maximum(np.searchsorted(events["onset"], clock, "right") - 1, 0)
    audio = np.convolve(loudness[events["word"]].to_numpy()[word], np.hanning(81) / 40, "same")
    session.add_course(np.array([9.0, 5, 0, -4]), np.roll(audio[::20], 3).astype("f4"))
    centred = (loudness - loudness.mean()).to_numpy()
    labels = {"word": loudness.index, "other_word": loudness.index.to_numpy()}
    models = {"loud": xr.DataArray(np.outer(centred, centred) + np.eye(len(centred)), labels)}
    trials, settings = session.epochs((-0.2, 1)), QUICK | {"top": 60}
    without = clusterrsa.rsa(trials, models, **settings)
    result = clusterrsa.rsa(trials, models | {"sound": {"audio": (audio, 400)}}, **settings)
    assert abs(result["score"].sel(model="loud").item()) < 0.08 < 0.3 < without["score"].item()
    assert used(result)["remove_shared"] == ["onset", "duration", "envelope", "spacing"]


def isolated(wave, spoil, subjects=4, size=2.0):
    """Words 1.5 s apart in 1/f noise. Their responses have this wave, and follow the vectors."""
    rng, channels = np.random.default_rng(0), MONTAGE[:8]
    vectors = pd.DataFrame(rng.normal(size=(30, 4)), [f"w{n:02}" for n in range(30)])
    data = []
    for _ in range(subjects):
        words = rng.permutation(np.repeat(vectors.index.to_numpy(object), 10))
        events = pd.DataFrame({"onset": 1 + 1.5 * np.arange(300), "word": words})
        session = noisy_session(rng, events, channels, 100, pink=True)
        maps = vectors.loc[words].to_numpy() @ rng.normal(size=(4, 8)) @ scalp_mixing(channels)
        session.add_wave(size * maps, wave)
        session.signal[:] = spoil(session.signal)
        data.append(session.epochs((-0.1, 0.7)))
    return data, vectors


LAGS = np.arange(70) / 100
WAVES = {"slow": 0.4 * bump(LAGS, 0.4, 0.2), "fast": bump(LAGS, 0.2, 0.02) - bump(LAGS, 0.22, 0.02)}
SPOILS = {
    "average reference": lambda eeg: eeg - eeg.mean(0),
    "interpolated": lambda eeg: np.vstack([eeg[1:4].mean(0), eeg[1:]]),
    "component removed": lambda eeg: eeg - np.outer(np.arange(8), np.arange(8) @ eeg) / 140,
    "low-pass": lambda eeg: sosfiltfilt(butter(8, 25, fs=100, output="sos"), eeg),
}


@pytest.mark.parametrize("spoil", SPOILS)
@pytest.mark.parametrize("wave", WAVES)
def test_whitening_helps_slow_and_fast_responses(wave, spoil):
    data, vectors = isolated(WAVES[wave], SPOILS[spoil])
    white, raw = (clusterrsa.rsa(data, vectors, whiten=w, **QUICK)["score"] for w in (None, False))
    assert white.mean() > 1.15 * raw.mean() > 0


def test_a_whitened_time_course_keeps_its_timing():
    data, vectors = isolated(1.0 * (np.arange(70) == 30), lambda eeg: eeg, size=3)
    mean = clusterrsa.rsa(data, vectors, features="time", **QUICK)["score_mean"].squeeze()
    assert mean.idxmax().item() == pytest.approx(0.3)
    assert mean.max() > 0.5 > 0.1 > np.sort(mean)[-2]


def test_whitening_knows_nothing_of_units_or_the_order_of_channels():
    (trials,), _ = isolated(WAVES["slow"], lambda eeg: eeg, subjects=1)
    for features in ("waveform", "time"):
        first, second = (
            clusterrsa.similarity(own, features=features)
            for own in (trials, 1e-3 * trials.isel(channel=slice(None, None, -1)))
        )
        np.testing.assert_allclose(first, second, atol=1e-3)


def test_plain_takes_no_step_and_says_what_is_left():
    trials = story().study("sound", 2, 1, 0)
    plain = clusterrsa.rsa(trials, story().vectors, estimator="plain", top=30, **QUICK)
    words = plain["word"].values
    averages = trials[0].sel(time=slice(0, 1)).groupby("word").mean().sel(word=words).values
    averages = averages.reshape(30, -1)
    expected = np.corrcoef(averages - averages.mean(0))
    np.testing.assert_allclose(upper(plain["similarity"][0]), upper(expected), atol=1e-5)
    assert "Epochs overlap" in used(plain)["open"]
    assert not used(clusterrsa.rsa(trials, story().vectors, top=30, **QUICK))["open"]


def test_speech_without_durations_is_open_and_steady_reading_is_not():
    (trials,) = story().study("sound", 2, 1, 0)
    heard = trials.drop_vars("duration")
    read = heard.assign_coords(onset=("trial", 0.5 * np.arange(len(trials))))
    heard, read = (clusterrsa.rsa(own, story().vectors, top=30, **QUICK) for own in (heard, read))
    assert "durations are unknown" in used(heard)["open"]
    assert (used(read)["open"], used(read)["remove_overlap"]) == ("", True)


@pytest.mark.parametrize(
    ("spoil", "settings", "message"),
    [
        (lambda t: t.drop_vars("onset"), {"remove_shared": True}, "onsets of the words"),
        (clusterrsa.average, {"whiten": True}, "needs single trials"),
        (lambda t: t, {"estimator": "plain", "remove_overlap": True}, "applies only with"),
        (lambda t: t, {"metric": lambda patterns: patterns}, "returned the shape"),
    ],
)
def test_a_step_that_cannot_run_is_refused(spoil, settings, message):
    data, models = make_study(0, subjects=1)
    with pytest.raises(InputError, match=message):
        clusterrsa.rsa(spoil(data["s0"]), models, **settings)


def test_auto_falls_back_where_no_pairs_cross_blocks():
    data, models = make_study(0, subjects=1, words=4)
    ordered = data["s0"].sortby("word").drop_vars("onset")
    with pytest.raises(InputError, match="too few pairs"):
        clusterrsa.rsa(ordered, models, estimator="crossblock", metric="euclidean", blocks=2)
    few = ordered.isel(trial=[0, 1, *np.unique(ordered["word"], return_index=True)[1][1:]])
    assert clusterrsa.rsa(few, models, **QUICK).attrs["estimator"] == "count_corrected"


def test_a_function_as_the_metric_gets_every_test_and_no_bias_from_counts():
    data, models = make_study(1)
    own, built_in = (
        clusterrsa.rsa(data, models, metric=metric, estimator="plain", permutations=99)
        for metric in (np.corrcoef, "correlation")
    )
    for name in ("score", "p_words", "noise_ceiling"):
        xr.testing.assert_allclose(own[name], built_in[name], atol=1e-5)
    noise = story().study("sound", 0, 20, 0)
    for metric in (np.corrcoef, lambda rows: -((rows[:, None] - rows) ** 2).sum(2)):
        assert abs(z(noise, story().vectors, metric=metric, top=40, window=(0, 0.3))) < 2.5


def test_a_response_to_frequency_is_found_and_does_not_hold_beyond_it():
    rng, words = np.random.default_rng(0), [f"w{n:02}" for n in range(40)]
    frequency = rng.normal(size=40)
    vectors = pd.DataFrame(np.column_stack([2 * frequency, rng.normal(size=(40, 4))]), words)
    table = pd.DataFrame({"word": words, "frequency": frequency})

    def p_values(features):
        data = []
        for _ in range(8):
            codes = rng.permutation(np.repeat(np.arange(40), 6))
            eeg = features[codes] @ rng.normal(size=(features.shape[1], 20)) + 3 * rng.normal(
                size=(240, 20)
            )
            labels = {
                "word": ("trial", np.array(words)[codes]),
                "channel": list(MONTAGE[:4]),
                "time": np.arange(5) / 50,
            }
            data.append(xr.DataArray(eeg.reshape(240, 4, 5), labels, ("trial", "channel", "time")))
        result = clusterrsa.rsa(data, vectors, words=table, permutations=199, bootstrap=0)
        assert used(result)["controls"] == ["frequency"]
        return [
            max(result[f"p_group{end}"].item(), result[f"p_words{end}"].item()) < 0.05
            for end in ("", "_controlled")
        ]

    assert p_values(frequency[:, None]) == [True, False]
    assert p_values(vectors.to_numpy()) == [True, True]


@needs_data
def test_the_real_nouns_effect_is_no_weaker_for_whitening():
    data = Path(os.environ["CLUSTERRSA_TEST_DATA"])
    epochs = [mne.read_epochs(path, verbose=0) for path in sorted(data.glob("nouns/*-epo.fif"))]
    glove = {"path": data / "vectors/glove.6B.50d.subset.txt", "column": "gloss"}
    assert z(epochs, glove) > z(epochs, glove, whiten=False) > 3
