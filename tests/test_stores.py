"""Run folders of every format version still open. Each archive was written by `clusterrsa run`."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import clusterrsa
from clusterrsa.engine.records import FORMAT
from tests.analyses.rsa import reference as slow
from tests.studies import command


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_run_opens_whole(version, tmp_path):
    shutil.unpack_archive(
        Path(__file__).parent / f"stores/format-{version}.tar.gz", tmp_path, filter="data"
    )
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
