import mne
import numpy as np
import pandas as pd
import pytest

import clusterrsa
from clusterrsa import InputError
from clusterrsa.api import tidy
from tests.studies import command, run

WORDS = ["null", "=1+1", "猫", "door"]
STUDY = """
eeg.files = "sub-{subject}-epo.fif"
preprocess = { reject = { microvolts = 200 }, max_rejected = 0.5 }
words = { table = "words.csv", missing = "drop", top = 2 }  # The export has the other words too.
models.glove.path = "glove.txt"
models.cloze.property = "cloze"
models.length.property = "length"
analyses.erp.kind = "erp"
"""
WINDOW = ["--sel", "time=0.02:0.04", "--sel", "channel=cz", "--sel", "channel=Pz"]
MEANS = ["--mean", "time", "--mean", "channel"]


def trials(subject):
    """Subject 2 lacks "door", everyone's second trial is rejected, and subject 3 is excluded."""
    rng = np.random.default_rng(subject)
    words = rng.permutation(np.resize(WORDS[: 3 if subject == 2 else 4], 12))
    eeg = rng.normal(size=(12, 3, 6))
    eeg[1 : 10 if subject == 3 else 2, 0, 0] = 500
    return pd.DataFrame({"word": words, "cloze": rng.random(12).round(2)}), eeg


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    for subject in (1, 2, 3):
        table, eeg = trials(subject)
        info = mne.create_info(["Fz", "Cz", "Pz"], 100, "eeg")
        epochs = mne.EpochsArray(eeg * 1e-6, info, metadata=table, verbose="error")
        epochs.save(folder / f"sub-0{subject}-epo.fif", verbose="error")
    pd.DataFrame({"word": WORDS, "class": list("abab")}).to_csv(folder / "words.csv", index=False)
    (folder / "glove.txt").write_text("null 1 2\n=1+1 3 4\ndoor 5 6\n")
    (folder / "study.toml").write_text(STUDY)
    outcome = run(folder)
    assert outcome.status == 0, outcome.err
    return folder / "out"


def expected():
    tables = [
        table.assign(subject=f"0{subject}", event=range(12), eeg=eeg[:, 1:, 2:5].mean((1, 2)))
        for subject, (table, eeg) in {subject: trials(subject) for subject in (1, 2)}.items()
    ]
    return pd.concat(tables).query("event != 1").reset_index(drop=True)


def test_each_row_has_its_trial_and_the_models_values(out, tmp_path):
    file = tmp_path / "n400.parquet"
    options = [*WINDOW, *MEANS, "--model", "glove", "--output", file]
    assert command("query", out, "trials", "eeg", *options).status == 0
    found, wanted = pd.read_parquet(file), expected()
    for name in ("subject", "event", "word", "cloze"):
        assert list(found[name]) == list(wanted[name])
    assert list(found["trial"]) == [*range(11)] * 2
    np.testing.assert_allclose(found["eeg"], wanted["eeg"], atol=1e-5)
    np.testing.assert_allclose(found["model_cloze"], wanted["cloze"], atol=1e-6)
    assert list(found["length"]) == list(wanted["word"].str.len())
    assert list(found["word_class"]) == ["abab"[WORDS.index(word)] for word in wanted["word"]]
    second = wanted["word"].map({"null": 2, "=1+1": 4, "door": 6})
    np.testing.assert_array_equal(found["glove_1"], second)


def test_csv_keeps_text_as_text(out, tmp_path):
    command("query", out, "trials", "eeg", *WINDOW, *MEANS, "--output", tmp_path / "t.csv")
    found = pd.read_csv(tmp_path / "t.csv", keep_default_na=False)
    assert set(found["word"]) == {"null", "'=1+1", "猫", "door"} and "glove_0" not in found
    np.testing.assert_allclose(found["eeg"], expected()["eeg"], atol=1e-5)


def test_dimensions_that_are_not_averaged_become_columns(out):
    found = clusterrsa.query(out, "trials", "eeg", sel={"word": "door", "time": 0.03})
    table, eeg = trials(1)
    rows = table.query("word == 'door' and index != 1").index
    assert set(found["subject"]) == {"01"} and list(found["channel"][:3]) == ["Fz", "Cz", "Pz"]
    np.testing.assert_allclose(found["eeg"], eeg[rows, :, 3].ravel(), atol=1e-5)


def test_trials_and_then_subjects_can_be_averaged(out):
    sel = {"time": "0.02:0.04", "channel": ["Cz", "Pz"]}
    means = expected().groupby("subject")["eeg"].mean()
    found = clusterrsa.query(out, "trials", "eeg", sel=sel, mean=["trial", *sel])
    np.testing.assert_allclose(found["eeg"], means, atol=1e-5)
    found = clusterrsa.query(out, "trials", "eeg", sel=sel, mean=["subject", "trial", *sel])
    assert found["eeg"].item() == pytest.approx(means.mean(), abs=1e-5)


def test_the_trial_columns_come_alone_too(out):
    assert list(clusterrsa.query(out, "trials", "trial")["cloze"]) == list(expected()["cloze"])
    assert "eeg" in set(clusterrsa.query(out, "trials")["variable"])
    assert len(clusterrsa.query(out, "trials", "word", sel={"subject": "03"})) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sel": {"word": ["door", "dor"]}}, "no word 'dor'"),
        ({"sel": {"time": 300}}, "in seconds"),
        ({"sel": {"subject": "9"}}, "no subject '9'"),
        ({"mean": "subject"}, "average trial too"),
        ({"models": "glov"}, "Did you mean 'glove'"),
        ({}, "Select or average"),
    ],
)
def test_mistakes_are_explained(out, monkeypatch, options, message):
    monkeypatch.setattr(tidy, "MOST_ROWS", 300)
    with pytest.raises(InputError, match=message):
        clusterrsa.query(out, "trials", "eeg", **options)
