"""Run folders of every format still open. Each archive was written by `clusterrsa run`."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import clusterrsa
from clusterrsa.engine.records import FORMAT, write_json
from clusterrsa.study.upgrade import commits_of_format_1
from tests.analyses.rsa import reference as slow
from tests.studies import command, run


def unpack(name, folder):
    shutil.unpack_archive(Path(__file__).parent / f"stores/{name}.tar.gz", folder, filter="data")


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_run_opens_whole(version, tmp_path):
    unpack(f"format-{version}", tmp_path)
    result = clusterrsa.open_results(tmp_path)["main"].load()
    assert result.attrs["format_version"] == version
    trials = clusterrsa.open_trials(tmp_path, "s1")["eeg"].load()
    erp = clusterrsa.open_responses(tmp_path)["erp"].sel(subject="s1")
    np.testing.assert_allclose(erp.values.reshape(len(erp), -1), slow.averages(trials), atol=1e-5)
    score = slow.spearman(
        slow.upper(slow.crossblock(trials)), slow.upper(result["model_similarity"][0])
    )
    assert result["score"].sel(subject="s1").item() == pytest.approx(score, abs=1e-5)
    assert clusterrsa.open_quality(tmp_path)["n_kept"].sel(subject="s1") == len(trials)
    assert command("status", tmp_path).status == 0


def test_a_study_of_format_1_reports_and_resumes_without_its_recordings(tmp_path):
    unpack("format-1-study", tmp_path)
    out = tmp_path / "out"
    trials, before = clusterrsa.open_trials(out, "2").load(), clusterrsa.open_results(out).load()
    assert not clusterrsa.write_report(out).problems
    with (tmp_path / "study.toml").open("a") as study:
        study.write('[analyses.added]\nkind = "rsa"\nfeatures = "time"\npermutations = 0\n')
    outcome = run(tmp_path)
    assert outcome.status == 0, outcome.err
    assert command("clean", out, "--yes", "--trials").status == 0
    (tmp_path / "vectors.txt").touch()
    assert " 0 computed" in run(tmp_path).err
    after = clusterrsa.open_results(out)
    xr.testing.assert_identical(clusterrsa.open_trials(out, "2"), trials)
    np.testing.assert_allclose(
        after["erp"]["subject_erp"][1, 0], trials["eeg"].mean("trial"), atol=1e-5
    )
    # These count the rejected trial too, which only the stored events hold.
    for name in ("accuracy", "reaction_time"):
        np.testing.assert_allclose(after["behavior"][name], before["behavior"][name])
    assert after["added"].sizes["subject"] == after["main"].sizes["subject"] == 3


def test_a_hub_model_of_format_1_stays_at_the_commit_that_it_had(tmp_path):
    (tmp_path / ".clusterrsa").mkdir()
    inputs = {f"../hub/models--a--b-c/snapshots/{'1' * 40}": ["", ""], "glove.txt": ["", ""]}
    write_json(tmp_path / ".clusterrsa/inputs.json", inputs)
    assert commits_of_format_1(tmp_path) == {"a/b-c@": "1" * 40}
