import numpy as np
import pandas as pd
import pytest
import soundfile

from clusterrsa.embeddings import is_table
from clusterrsa.errors import InputError
from clusterrsa.labelled.models import trial_features
from clusterrsa.labelled.sound import on_run_clock
from tests.embeddings.helpers import dataset, of_events, planned

RATE = 22_050
TIMES = np.arange(2 * RATE) / RATE
# Two files of three words each. The subject hears b, then a, and in a second run a again.
EVENTS = pd.DataFrame(
    [
        (run, file, f"{file}{number}", word, start + within, within, 0.4)
        for run, file, start in [("1", "b", 1.0), ("1", "a", 5.25), ("2", "a", 0.5)]
        for number, (word, within) in enumerate([("the", 0.2), (file + "x", 0.8), ("the", 1.4)])
    ],
    columns=["run", "file", "token", "word", "onset", "audio_onset", "duration"],
)


def loudness(file, times):
    return 0.3 + 0.2 * np.sin(2 * np.pi * {"a": 1.3, "b": 3.1}[file] * times)


def tone(file, hz=1000):
    return loudness(file, TIMES) * np.sqrt(2) * np.sin(2 * np.pi * hz * TIMES)


@pytest.fixture(scope="module")
def audio(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audio")
    for file in "ab":
        soundfile.write(folder / f"{file}.wav", tone(file), RATE)
    return folder / "{file}.wav"


def test_the_envelope_is_on_the_runs_clock_with_no_delay(audio):
    model = dataset(of_events(EVENTS), audio=audio)
    within = np.random.default_rng(0).uniform(0.2, 1.8, (5, 7))
    for run, file, start in [("1", "b", 1.0), ("1", "a", 5.25), ("2", "a", 0.5)]:
        for rate in (None, 64):
            found = on_run_clock(model, EVENTS, run, start + within, rate)
            np.testing.assert_allclose(found[..., 0], loudness(file, within), atol=0.003)
    assert not on_run_clock(model, EVENTS, "1", np.array([0.9, 3.1, 5.2, 9])).any()


def test_what_the_eeg_cannot_hold_is_not_folded_into_it():
    fast = (1 + np.sin(2 * np.pi * 30 * TIMES)) * np.sin(2 * np.pi * 1000 * TIMES)
    model = dataset(of_events(EVENTS), audio={"a": (fast, RATE), "b": (fast, RATE)})
    times = 1.5 + np.arange(32) / 32
    aliased, filtered = (on_run_clock(model, EVENTS, "1", times, rate) for rate in (None, 32))
    assert filtered.std() < 0.02 * aliased.std()


@pytest.mark.parametrize("with_tokens", [True, False])
def test_each_trial_has_its_own_loudness_and_each_word_their_mean(audio, with_tokens):
    events = EVENTS if with_tokens else EVENTS.drop(columns="token")
    model = dataset(of_events(events), audio=audio)
    expected = np.array(
        [
            loudness(file, start + np.arange(100) / 250).mean()
            for file, start in zip(events["file"], events["audio_onset"], strict=True)
        ]
    )
    values, items = trial_features(model, "m", events, per_token=True)
    np.testing.assert_allclose(values[items, 0], expected, atol=0.002)
    mean = expected[events["word"] == "the"].mean()
    assert model["value"].sel(word="the").item() == pytest.approx(mean, abs=0.002)


def test_onsets_are_the_rises_of_the_envelope(audio):
    model = dataset(of_events(EVENTS), audio=audio, output="onsets")
    times = np.linspace(0.2, 1.8, 50)
    slope = (loudness("a", times + 1e-4) - loudness("a", times - 1e-4)) / 2e-4
    found = on_run_clock(model, EVENTS, "2", 0.5 + times)[:, 0]
    np.testing.assert_allclose(found, np.maximum(slope, 0), atol=0.03)


def test_a_tone_lies_in_its_band_of_the_spectrogram():
    sounds = {"a": (tone("a", 400), RATE), "b": (tone("b", 3000), RATE)}
    assert is_table({"audio": sounds}) and not is_table({"audio": (1.0, 2.0)})
    model = dataset(of_events(EVENTS), audio=sounds, output="spectrogram", bands=12)
    times = np.linspace(0.2, 1.8, 9)
    for file, hz, start in [("a", 400, 5.25), ("b", 3000, 1.0)]:
        bands = on_run_clock(model, EVENTS, "1", start + times)
        assert bands.mean(0).argmax() == np.abs(model["feature"].values - hz).argmin()
        np.testing.assert_allclose(np.hypot.reduce(bands, 1), loudness(file, times), atol=0.003)


def test_a_channel_of_a_file_for_each_word(tmp_path):
    for word, level in {"cat": 0.1, "dog": 0.4}.items():
        soundfile.write(tmp_path / f"{word}.flac", np.tile([0.9, level], (8000, 1)), 8000)
    events = pd.DataFrame({"word": ["dog", "cat"], "file": ["dog", "cat"], "onset": [1.0, 4.0]})
    model = dataset(of_events(events), audio=tmp_path / "{file}.flac", channel=2)
    np.testing.assert_allclose(model["value"][0], [0.1, 0.4], atol=0.003)


@pytest.mark.parametrize(
    ("events", "table", "message"),
    [
        (EVENTS.drop(columns="file"), {}, "which audio file each word is from"),
        (EVENTS.drop(columns="audio_onset"), {}, "add a column `audio_onset`"),
        (EVENTS.assign(audio_onset=EVENTS["audio_onset"] * 1000), {}, "which lasts 2.00 s"),
        (EVENTS.assign(file="c"), {}, r"no audio file .*c\.wav"),
        (EVENTS, {"audio": __file__}, r"Put \{file\} in it"),
        (EVENTS.assign(file="a"), {"audio": __file__}, "Save it as WAV"),
        (EVENTS, {"channel": 2}, "channels are 1 to 1"),
        (EVENTS, {"bands": 4}, "bands applies only"),
        (EVENTS, {"audio": {"a": (np.ones((2, 999)), RATE)}}, r"give \(sample, channel\)"),
    ],
)
def test_mistakes_are_refused_before_any_audio_is_read(audio, events, table, message):
    with pytest.raises(InputError, match=message):
        planned(of_events(events), **{"audio": audio, **table})
