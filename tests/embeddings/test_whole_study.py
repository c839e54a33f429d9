"""Predictors that differ between a word's occurrences, from a study file to `open_model`."""

import json

import mne
import numpy as np
import pandas as pd
import pytest
import soundfile

import clusterrsa
from clusterrsa.simulate import priming_example
from tests.embeddings import networks
from tests.embeddings.helpers import story

STUDY = """
[eeg]
files = "sub-{subject}-epo.fif"

[models]
cloze = { property = "cloze" }
Loudness = { audio = "{file}.wav" }
surprisal = { huggingface = "gpt", output = "surprisal" }
gpt = { huggingface = "gpt", layers = [0, -1] }
bert = { huggingface = "sentence-transformers/all-MiniLM-L6-v2", layers = 1 }
random = { random = 4 }

[analyses.words]
kind = "rsa"
estimator = "plain"
models = ["cloze", "surprisal", "gpt", "bert"]
permutations = 0
bootstrap = 0

[analyses.trials]
kind = "trial_rsa"
models = ["cloze", "Loudness"]
covariates = "surprisal"
word_average = true
whiten = false
permutations = 0
bootstrap = 0
"""
WORDS = ["cat", "dog", "saw", "ran", "old", "red", "sea", "hill"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A finished run, and the events of each subject, whose EEG follows their own `cloze`."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    networks.tiny_gpt(folder / "gpt")
    soundfile.write(folder / "a.wav", np.repeat(rng.uniform(0, 1, 48), 2000), 1000)
    tokens = story([" ".join(rng.permutation(WORDS)) for _ in range(6)]).tokens
    tokens = tokens.assign(file="a", audio_onset=2.0 * tokens.index, duration=1.0)
    subjects = [tokens.assign(cloze=rng.uniform(size=48).round(2)) for _ in range(2)]
    for subject, events in enumerate(subjects):
        angles = events["cloze"].to_numpy()[:, None, None] * 2 + np.linspace(0, 2 * np.pi, 20)
        signal = (np.sin(angles) + rng.normal(0, 0.1, (48, 2, 20))) * 1e-5
        samples = np.column_stack([100 + 200 * np.arange(48), np.zeros(48, int), np.ones(48, int)])
        info = mne.create_info(["Cz", "Pz"], 100, "eeg")
        epochs = mne.EpochsArray(signal, info, samples, metadata=events, verbose="error")
        epochs.save(folder / f"sub-{subject}-epo.fif", verbose="error")
    (folder / "study.toml").write_text(STUDY)
    clusterrsa.run(folder / "study.toml", folder / "out", workers=1, report=False)
    return folder, subjects


def test_a_word_analysis_takes_the_mean_and_a_trial_analysis_each_value(study):
    folder, subjects = study
    results = clusterrsa.open_results(folder / "out")
    means = pd.concat(subjects).groupby("word")["cloze"].mean()
    stored = clusterrsa.open_model(folder / "out", "cloze", by_word=True)
    np.testing.assert_allclose(stored["value"].sel(word=means.index.values), means)
    scored = results["words"]["model_similarity"].sel(model="cloze", word="cat", other_word="dog")
    assert scored == pytest.approx(-abs(means["cat"] - means["dog"]))
    scores = results["trials"]["score"].mean("subject").to_series()
    assert scores["cloze"] > 0.8 and scores.drop("cloze").abs().max() < 0.2


def test_results_tell_what_their_models_are(study):
    results = clusterrsa.open_results(study[0] / "out")
    by_word, by_trial = (json.loads(results[name].attrs["models"]) for name in ("words", "trials"))
    assert [label for label, own in by_word.items() if own["bidirectional"]] == ["bert"]
    assert by_word["bert"]["commit"] == networks.cached(networks.BERT).name
    expected = {"entry": "gpt", "layer": 2, "depth": 2, "context": "sentence", "control": None}
    assert by_word["gpt:2"].items() >= expected.items()
    assert set(by_trial) == {"cloze", "Loudness", "surprisal", "cloze:average", "Loudness:average"}
    assert "what follows each word: 'bert'." in " ".join(results["words"].attrs["notes"])
    assert "what follows" not in " ".join(results["trials"].attrs["notes"])
    remembered = json.loads((study[0] / "out/.clusterrsa/remembered.json").read_text())
    assert list(remembered["hub commits"].values()) == [by_word["bert"]["commit"]]


def test_every_model_can_be_opened_and_queried(study):
    out, events = study[0] / "out", study[1][0]
    surprisal = clusterrsa.open_model(out, "surprisal")["value"]
    assert surprisal.dims == ("token",) and surprisal.attrs["units"] == "bits"
    for name in ("surprisal", "models/surprisal"):
        table = clusterrsa.query(out, name, "value")
        assert table[["token", "word"]].values.tolist() == events[["token", "word"]].values.tolist()
        np.testing.assert_array_equal(table["value"], surprisal)
    layers = clusterrsa.open_model(out, "gpt")["vector"]
    assert layers.dims == ("model", "token", "feature")
    np.testing.assert_array_equal(clusterrsa.open_model(out, "gpt:2")["vector"], layers[1])
    assert clusterrsa.open_model(out, "random")["vector"].dims == ("word", "feature")
    assert list(clusterrsa.open_model(out, "Loudness").data_vars) == ["value"]
    with pytest.raises(clusterrsa.InputError, match="Did you mean 'cloze'"):
        clusterrsa.open_model(out, "close")


def test_the_report_describes_every_model(study):
    from clusterrsa.report.methods import study_methods

    text = study_methods(clusterrsa.open_quality(study[0] / "out"), None)[1]
    for words in ("is surprisal in bits", "audio's envelope", "4 random", "L6-v2 at revision"):
        assert words in text


def test_a_trial_without_a_value_is_refused_or_dropped(study):
    epochs = mne.read_epochs(study[0] / "sub-0-epo.fif", verbose="error")
    epochs.metadata = epochs.metadata.assign(
        cloze=epochs.metadata["cloze"].mask(lambda c: c.index < 2)
    )
    model = {"property": "cloze"}
    with pytest.raises(clusterrsa.InputError, match="for 2 of 48 tokens"):
        clusterrsa.trial_rsa(epochs, model)
    assert clusterrsa.trial_rsa(epochs, model, missing="drop")["n_trials"].item() == 46


def test_in_priming_each_pair_takes_the_mean_of_its_targets():
    trials, _ = priming_example(subjects=2)
    rng = np.random.default_rng(0)
    trials = {
        subject: own.assign_coords(cloze=("trial", rng.uniform(size=own.sizes["trial"])))
        for subject, own in trials.items()
    }
    as_model, as_column = (
        clusterrsa.priming(trials, model, permutations=0)
        for model in ({"cloze": {"property": "cloze"}}, ["cloze"])
    )
    np.testing.assert_allclose(as_model["score"], as_column["score"], atol=1e-6)
