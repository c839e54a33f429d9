"""No ordinary step loses stored work, or changes a study without saying so."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr

import clusterrsa
from clusterrsa.api.cleaning import clean
from clusterrsa.engine.lock import last_driver
from tests.analyses.rsa.reference import make_study
from tests.studies import command, run, write_epochs, write_study

STUDY = """
[eeg]
files = "sub-{subject}-epo.fif"
[models.first]
path = "m0.txt"
[analyses.main]
kind = "rsa"
permutations = 0
bootstrap = 0
"""
ERP = '[analyses.erp]\nkind = "erp"\n'
BASELINE = "[preprocess]\nbaseline = [0, 0.01]\n"
EVERYONE = ["s0", "s1", "s2"]


def study(folder, seed=0, subjects=3, text=STUDY):
    return write_study(folder, *make_study(seed, subjects, words=6, most=5), text)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = study(tmp_path_factory.mktemp("finished"))
    assert run(folder).status == 0
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    """A finished study, copied together with its results."""
    folder = shutil.copytree(finished, tmp_path / "study")
    assert computed(folder) == {}
    return folder


def computed(folder, text=None, out="out"):
    if text:
        (folder / "study.toml").write_text(text)
    outcome = run(folder, out)
    assert outcome.status == 0, outcome.err
    return {name: done for name, (done, _) in last_driver(folder / out)["stages"].items()}


def refusal(folder, text=None, out="out"):
    """The message of a run that is refused, and leaves the results as they were."""
    before = scores(folder / out)
    if text:
        (folder / "study.toml").write_text(text)
    outcome = run(folder, out)
    assert outcome.status == 2, outcome.err
    xr.testing.assert_identical(scores(folder / out), before)
    return outcome.err


def scores(out):
    return clusterrsa.open_results(out)["main"]["score"].load()


def subjects(folder):
    return scores(folder / "out")["subject"].values.tolist()


def with_eeg(setting, text=STUDY):
    return text.replace("[eeg]", f"[eeg]\n{setting}")


def remove(folder, *names):
    for subject in names:
        (folder / f"sub-{subject}-epo.fif").unlink()


@pytest.mark.parametrize("kind", ["same names", "other names", "recordings gone", "copied folder"])
def test_another_study_is_refused(folder, tmp_path, kind):
    other, out = study(tmp_path / "other", seed=1, subjects=2), folder / "out"
    if kind == "other names":
        for file in list(other.glob("*.fif")):
            file.rename(other / file.name.replace("-s", "-p"))
    if kind == "recordings gone":
        remove(other, "s0", "s1")
    if kind == "copied folder":
        out = shutil.copytree(out, other / "out")
    assert "holds another study" in refusal(other, out=out)
    remove(folder, *EVERYONE)
    assert computed(folder) == {}


def test_a_second_study_file_with_other_recordings_is_refused(folder):
    study(folder / "second", seed=1)
    (folder / "second.toml").write_text(STUDY.replace('"sub-', '"second/sub-'))
    outcome = command("run", folder / "second.toml", "--out", folder / "out")
    assert outcome.status == 2 and "holds another study" in outcome.err


@pytest.mark.parametrize("gone", [[], EVERYONE])
def test_a_study_may_move_away_from_its_results(folder, tmp_path, gone):
    remove(folder, *gone)
    out = (folder / "out").rename(tmp_path / "results")
    moved = folder.rename(tmp_path / "moved")
    assert computed(moved, out=out) == {}


def test_recordings_may_move_and_subjects_be_renamed(folder):
    (folder / "eeg").mkdir()
    for file in list(folder.glob("*.fif")):
        file.rename(folder / "eeg" / file.name.replace("s2", "t2"))
    assert computed(folder, STUDY.replace('"sub-', '"eeg/sub-'))["trials"] == 1
    assert subjects(folder) == ["s0", "s1", "t2"]
    shutil.rmtree(folder / "eeg")
    assert computed(folder) == {}


def test_subjects_whose_recordings_are_gone_stay_in(folder, caplog):
    remove(folder, "s0", "s2")
    assert computed(folder) == {}
    assert "'s0', 's2'" in caplog.text
    write_epochs(folder, "s9", make_study(1, words=6)[0]["s0"])
    assert computed(folder, STUDY + ERP)["trials"] == 1
    assert subjects(folder) == [*EVERYONE, "s9"]


def test_stored_trials_keep_their_labels_when_others_join(folder):
    remove(folder, *EVERYONE)
    joining = make_study(1, words=6, most=60)[0]["s0"].isel(channel=slice(None, None, -1))
    capitals = {
        "word": joining["word"].str.upper(),
        "channel": joining["channel"].str.upper().values,
    }
    write_epochs(folder, "a", joining.assign_coords(capitals))
    computed(folder)
    responses = clusterrsa.open_responses(folder / "out")
    assert responses["word"][0] == "w00" and responses["channel"][0] == "Fz"
    assert (responses["n_trials"] > 0).all()


@pytest.mark.parametrize("setting", ['exclude = ["s1"]', 'subjects = ["s0", "s2"]'])
def test_leaving_a_subject_out_keeps_their_only_trials(folder, setting):
    before = scores(folder / "out")
    remove(folder, *EVERYONE)
    computed(folder, with_eeg(setting))
    assert subjects(folder) == ["s0", "s2"]
    kept = [item.description for item in clean(folder / "out", yes=True).unused if not item.deleted]
    assert kept == ["trials/s1.zarr"]
    assert "trials" not in computed(folder, STUDY)
    xr.testing.assert_identical(scores(folder / "out"), before)


def test_the_only_trials_are_deleted_when_that_is_asked_for(folder):
    remove(folder, "s1")
    computed(folder, with_eeg('exclude = ["s1"]'))
    assert command("clean", folder / "out", "--yes", "--trials").status == 0
    assert not (folder / "out/trials/s1.zarr").exists()
    assert computed(folder) == {}


def test_what_stored_trials_cannot_give_stops_the_run(folder):
    remove(folder, "s1", "s2")
    said = refusal(folder, STUDY + BASELINE)
    assert "'s1', 's2'" in said and "preprocess.baseline" in said
    assert "'s7'" in refusal(folder, with_eeg('subjects = ["s0", "s7"]'))
    (folder / "out/trials/s1.zarr/eeg/c.0.0.0").unlink()
    (folder / "study.toml").write_text(STUDY)
    outcome = run(folder)
    assert outcome.status == 2 and "subject s1" in outcome.err


def test_a_narrower_pattern_drops_nobody(folder):
    for file in list(folder.glob("*-s[01]-*")):
        shutil.copy(file, folder / file.name.replace("sub", "new"))
    assert "'s2'" in refusal(folder, STUDY.replace('"sub-', '"new-'))


def test_an_unreadable_recording_stops_the_run(folder):
    (folder / "sub-s1-epo.fif").write_bytes(b"")
    assert "s1" in refusal(folder)
    remove(folder, "s1")
    assert computed(folder) == {}


def test_stored_trials_are_not_mixed_with_an_experiment_that_took_their_place(folder):
    remove(folder, "s2")
    study(folder, seed=1, subjects=2)
    assert "'s2'" in refusal(folder)


def test_a_subject_who_loses_a_run_keeps_their_trials(tmp_path):
    data, models = make_study(0, subjects=4, words=6)
    runs = dict(zip(["a_1", "a_2", "b_1", "b_2"], data.values(), strict=True))
    folder = write_study(tmp_path, runs, models, STUDY.replace("{subject}", "{subject}_{run}"))
    computed(folder)
    remove(folder, "b_2")
    assert computed(folder) == {}
    write_epochs(folder, "b_1", data["s0"][1:])
    assert "'b'" in refusal(folder)


def test_a_copy_of_the_recordings_that_lacks_a_run_stops_the_run(tmp_path):
    data, models = make_study(0, subjects=4, words=6)
    runs = dict(zip(["a_1", "a_2", "b_1", "b_2"], data.values(), strict=True))
    text = STUDY.replace("{subject}", "{subject}_{run}")
    folder = write_study(tmp_path, runs, models, text)
    computed(folder)
    (folder / "copy").mkdir()
    for name in ("a_1", "a_2", "b_1"):
        shutil.copy(folder / f"sub-{name}-epo.fif", folder / "copy")
    assert "subjects 'b'" in refusal(folder, text.replace('"sub-', '"copy/sub-'))


def test_a_table_that_changes_after_the_recordings_have_gone_stops_the_run(folder):
    (folder / "bad.csv").write_text("subject,trial\ns0,1\n")
    computed(folder, STUDY + '[preprocess]\nbad_trials = "bad.csv"')
    remove(folder, "s0")
    (folder / "bad.csv").write_text("subject,trial\ns0,2\n")
    assert "bad.csv has changed" in refusal(folder)


def test_a_missing_vector_file_stops_the_run(folder):
    (folder / "m0.txt").unlink()
    assert "m0.txt" in refusal(folder)


def test_replaced_trials_are_kept_and_come_back(folder):
    before = scores(folder / "out")
    computed(folder, STUDY + BASELINE)
    remove(folder, *EVERYONE)
    assert sum(item.only_copy for item in clean(folder / "out").unused) == 3
    assert computed(folder, STUDY) == {}
    xr.testing.assert_identical(scores(folder / "out"), before)


def test_an_analysis_that_is_taken_out_is_kept_until_clean(folder):
    out = folder / "out"
    computed(folder, STUDY + ERP)
    computed(folder, STUDY)
    assert list(clusterrsa.open_results(out)) == ["main"]
    assert computed(folder, STUDY + ERP) == {}
    computed(folder, STUDY)
    (out / "results.zarr/erp/notes.txt").write_text("mine")
    files = sorted(out.rglob("*"))
    assert "results.zarr/erp" in command("clean", out).out
    assert sorted(out.rglob("*")) == files
    assert command("clean", out, "--yes").status == 0
    assert [file.name for file in (out / "results.zarr/erp").iterdir()] == ["notes.txt"]
    assert not clean(out).unused
    (folder / "m0.txt").touch()
    assert computed(folder) == {}


def test_users_files_stay_where_they_were_put(folder):
    places = ["notes.txt", "trials/list.txt", "trials/s0.zarr/why.txt", "results.zarr/main/a.csv"]
    for place in places:
        (folder / "out" / place).write_text("mine")
    computed(folder, STUDY + BASELINE)
    assert all(item.deleted for item in clean(folder / "out", yes=True).unused)
    assert [(folder / "out" / place).read_text() for place in places] == ["mine"] * 4
    assert not list((folder / "out/.clusterrsa/earlier").iterdir())


def test_finished_analyses_stay_open_while_another_is_unfinished(folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = clusterrsa.query(folder / "out", "main", "score")
    (folder / "study.toml").write_text(STUDY + ERP)
    monkeypatch.setattr("clusterrsa.analyses.erp.group_means", interrupt)
    assert run(folder).status == 130
    np.testing.assert_array_equal(clusterrsa.query(folder / "out", "main", "score"), before)
    assert "erp" not in list(clusterrsa.query(folder / "out")["name"])
    with pytest.raises(clusterrsa.IncompleteError, match="not finished"):
        clusterrsa.query(folder / "out", "erp", "erp")


def test_clean_leaves_a_result_that_has_a_second_name(folder):
    """A link stands for a file system that does not tell capitals apart."""
    computed(folder, STUDY.replace("analyses.main", "analyses.Main"))
    shutil.rmtree(folder / "out/results.zarr/main")
    (folder / "out/results.zarr/main").symlink_to("Main")
    clean(folder / "out", yes=True)
    assert command("status", folder / "out").status == 0


def test_a_study_runs_with_its_data_on_another_drive(tmp_path, monkeypatch):
    def no_way(path, start):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.setattr("os.path.relpath", no_way)
    folder = study(tmp_path / "study")
    computed(folder)
    remove(folder, "s0")
    assert computed(folder) == {} and not clean(folder / "out").unused


def test_names_in_any_script_work_in_any_locale(folder):
    (folder / "sub-s0-epo.fif").rename(folder / "sub-被试-epo.fif")
    (folder / "study.toml").write_text(STUDY.replace("main", '"分析"'), encoding="utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    arguments = ["run", folder / "study.toml", "--out", folder / "out", "--no-report"]
    subprocess.run(
        [sys.executable, "-m", "clusterrsa", *arguments], env=os.environ | ascii_only, check=True
    )
    assert "被试" in clusterrsa.open_results(folder / "out")["分析"]["subject"]


def test_names_too_long_for_a_folder_are_refused_by_check(folder):
    (folder / "study.toml").write_text(STUDY.replace("main", f'"{"析" * 90}"'), encoding="utf-8")
    assert "too long" in command("check", folder / "study.toml").err
    (folder / "study.toml").write_text(STUDY)
    (folder / "sub-s0-epo.fif").rename(folder / f"sub-{'+' * 90}-epo.fif")
    assert "too long" in command("check", folder / "study.toml").err
