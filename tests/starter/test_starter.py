import re
import tomllib

import mne
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clusterrsa.errors import InputError
from clusterrsa.starter import start_study
from clusterrsa.starter.draft import Draft
from clusterrsa.study.file import read_study

WORDS = ["cat", "dog", "null", "no", "tree", "bird", "fish", "rain", "sun", "moon"]
ONSETS = np.arange(1.0, 11.0)
INFO = mne.create_info(["Fz", "Cz", "Pz", "Oz", "VEOG"], 100, "eeg")


def save_raw(path, codes):
    raw = mne.io.RawArray(np.zeros((5, 1300)), INFO, verbose=0)
    raw.set_annotations(mne.Annotations(ONSETS, 0, codes)).save(path, verbose="error")


def save_epochs(path, **metadata):
    data = np.zeros((10, 5, 50))
    epochs = mne.EpochsArray(data, INFO, tmin=-0.2, metadata=pd.DataFrame(metadata), verbose=0)
    epochs.save(path, verbose="error")


def save_vectors(path, words):
    path.write_text("".join(f"{word} {n} 0.5 -1\n" for n, word in enumerate(words)))


def started(folder):
    path, to_do = start_study(folder)
    read_study(path)
    return tomllib.loads(path.read_text(encoding="utf-8")), to_do


def test_continuous_runs_get_their_tables_and_preprocessing(tmp_path):
    for name in ("S1_run1", "S1_run2", "S2_run1"):
        save_raw(tmp_path / f"{name}.fif", "1")
        pd.DataFrame({"Onset": ONSETS, "Stimulus": WORDS}).to_csv(tmp_path / f"{name}.csv")
    save_vectors(tmp_path / 'my "own".txt', WORDS[1:])
    save_vectors(tmp_path / "patchy.vec", WORDS[4:])
    (tmp_path / "notes.txt").write_text("the cat and the dog\nwere noisy\n")
    study, to_do = started(tmp_path)
    assert study["eeg"] == {"files": "S{subject}_run{run}.fif", "columns": {"word": "Stimulus"}}
    assert study["events"] == {"table": "S{subject}_run{run}.csv"}
    assert {"epoch", "baseline", "ica"} <= study["preprocess"].keys()
    assert list(study["models"].values()) == [{"path": 'my "own".txt'}]
    assert (study["words"], to_do) == ({"missing": "drop"}, [])


def test_vectors_are_looked_up_by_the_column_that_they_cover(tmp_path):
    glosses = [f"x{word}" for word in WORDS]
    for name in ("sub-1", "sub-2", "sub-2_old"):
        save_epochs(tmp_path / f"{name}.fif", word=WORDS)
    pd.DataFrame({"word": WORDS, "gloss": glosses}).to_csv(tmp_path / "words.csv", index=False)
    save_vectors(tmp_path / "glove.txt", glosses)
    study, _ = started(tmp_path)
    assert study["eeg"] == {"files": "sub-{subject}.fif", "exclude": ["2_old"]}
    assert study["preprocess"] == {}
    assert study["words"] == {"table": "words.csv"}
    assert study["models"] == {"glove": {"path": "glove.txt", "column": "gloss"}}


def test_primes_make_a_priming_study(tmp_path):
    save_epochs(tmp_path / "a.fif", Target=WORDS, cue=WORDS[::-1])
    study, _ = started(tmp_path)
    assert study["eeg"]["columns"] == {"word": "Target", "prime": "cue"}
    assert study["analyses"] == {"main": {"kind": "priming", "contrast": "target"}}


@pytest.mark.parametrize(
    ("codes", "events"),
    [
        (WORDS, None),
        ([f"word/{word}" for word in WORDS], {"prefix": "word/"}),
        ([f"S {n}" for n in range(10)], {"codes": "codes.csv"}),
    ],
)
def test_words_are_found_in_markers(tmp_path, codes, events):
    save_raw(tmp_path / "a.fif", codes)
    pd.DataFrame({"code": range(10), "word": WORDS}).to_csv(tmp_path / "codes.csv", index=False)
    assert started(tmp_path)[0].get("events") == events


def test_one_table_of_onsets_is_not_taken_for_every_subject(tmp_path):
    for name in ("s1.fif", "s2.fif"):
        save_raw(tmp_path / name, ["square", "rt"] * 5)
    pd.DataFrame({"onset": ONSETS, "word": WORDS}).to_csv(tmp_path / "story.csv")
    study, to_do = started(tmp_path)
    assert study["events"] == {}
    assert "where the words come from" in to_do[0]


def test_an_existing_study_is_kept_and_an_empty_folder_is_explained(tmp_path):
    with pytest.raises(InputError, match="holds no recording"):
        start_study(tmp_path)
    (tmp_path / "study.toml").write_text("mine")
    with pytest.raises(InputError, match="exists"):
        start_study(tmp_path)
    assert (tmp_path / "study.toml").read_text() == "mine"


@given(st.text(), st.text())
def test_any_text_stays_text(key, text):
    draft = Draft()
    draft.table("models", key)
    draft.note(text)
    draft.offer(key, text, text)
    draft.set("path", {key: [text]}, text)
    assert tomllib.loads(str(draft)) == {"models": {key: {"path": {key: [text]}}}}


@pytest.mark.parametrize(
    ("folder", "eeg"),
    [
        ("nouns", {"files": "data/sub-{subject}-epo.fif"}),
        ("priming-dutch", {"columns": {"word": "association", "prime": "cue"}}),
        ("recordings/erplab", {"files": "data/S{subject}_ERPs.erp"}),
        ("recordings/tiny_bids", {"files": "data", "task": "rest"}),
    ],
)
def test_real_folders_are_understood(real_data, tmp_path, folder, eeg):
    (tmp_path / "data").symlink_to(real_data / folder)
    assert eeg.items() <= started(tmp_path)[0]["eeg"].items()


def test_averages_are_offered_no_rejection(tmp_path):
    averages = [mne.EvokedArray(np.zeros((5, 50)), INFO, comment=word) for word in "abcdefghij"]
    mne.write_evokeds(tmp_path / "sub-01-ave.fif", averages, verbose="error")
    text = start_study(tmp_path)[0].read_text(encoding="utf-8")
    assert "is averaged" in text and "reject" not in text


def test_primes_without_trials_are_not_counted_as_words(tmp_path):
    save_epochs(tmp_path / "sub-01-epo.fif", word=list("abcdefghij"), prime=list("klmnopqrst"))
    assert "has 10 words" in start_study(tmp_path)[0].read_text(encoding="utf-8")


def test_the_language_of_the_words_is_set_and_the_offered_network_is_valid(tmp_path):
    words = ["Hund", "Katze", "Baum", "Vogel", "Fisch", "Regen", "Mond", "Ei", "Löffel", "Dreirad"]
    save_epochs(tmp_path / "sub-1-epo.fif", word=words)
    assert started(tmp_path)[0]["words"] == {"language": "de"}

    path = tmp_path / "study.toml"
    offered = r"(?m)^# (?=\[models.gpt|huggingface|layers|context)"
    path.write_text(re.sub(offered, "", path.read_text("utf-8")), "utf-8")
    assert read_study(path).models["gpt"].context == "none"
