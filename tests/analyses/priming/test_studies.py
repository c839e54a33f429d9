import pytest
import xarray as xr

import clusterrsa
from benchmarks.calibration import priming as calibration
from clusterrsa.cli import main
from clusterrsa.engine.lock import last_driver
from clusterrsa.simulate.files import write_vectors
from clusterrsa.simulate.priming import EPOCH, PrimingDesign, design_experiment, take_part

STUDY = """
[eeg]
files = "sub-{subject}-epo.fif"
[analyses.responses]
kind = "behavior"
exclude_below_sd = 1.2
[analyses.main]
kind = "priming"
pairs = "pairs.csv"
permutations = 50
[models.glove]
path = "glove.txt"
"""


@pytest.fixture
def folder(tmp_path):
    design = PrimingDesign(subjects=4, pairs=40, fillers=10, channels=3, rate=20, guessers=1)
    experiment = design_experiment(design)
    for k in range(design.subjects):
        take_part(experiment, design, k).write_epochs(tmp_path / f"sub-{k}-epo.fif", EPOCH)
    for name, vectors in experiment.vectors.items():
        write_vectors(tmp_path / f"{name}.txt", vectors)
    experiment.pairs.to_csv(tmp_path / "pairs.csv", index=False)
    return tmp_path


def run(folder, study, capsys):
    (folder / "study.toml").write_text(study)
    places = [str(folder / "study.toml"), "--out", str(folder / "out")]
    status = main(["run", *places, "--workers", "1", "--no-report"])
    return status, "".join(capsys.readouterr())


def test_a_guesser_is_excluded_and_a_new_model_repeats_no_eeg_work(folder, capsys):
    status, _ = run(folder, STUDY, capsys)
    first = last_driver(folder / "out")["stages"]
    result = xr.open_zarr(folder / "out/results.zarr", group="main", consolidated=False)
    assert status == 0 and list(result["subject"].values) == ["1", "2", "3"]
    assert "pairs.csv" in result.attrs["inputs"]
    status, _ = run(folder, STUDY + '[models.cwe]\npath = "cwe.txt"', capsys)
    second = last_driver(folder / "out")["stages"]
    assert status == 0 and "main: shuffle cwe" in second
    for stage in ("main: effects", "main: items", "main: shuffle glove"):
        assert stage in first and stage not in second


def test_a_constant_model_is_refused_before_the_eeg_is_read(folder, capsys):
    words = [line.split()[0] for line in (folder / "glove.txt").read_text().splitlines()]
    (folder / "glove.txt").write_text("".join(f"{word} 1 2\n" for word in words))
    status, said = run(folder, STUDY, capsys)
    assert status != 0 and "'glove' is constant" in said
    assert not (folder / "out/trials").exists()


@pytest.mark.parametrize("design", ["two equally good models", "a covariate and recurring targets"])
def test_default_tests_seldom_reject_a_true_null(design):
    rates = calibration.rates(design, calibration.DESIGNS[design], 12)
    assert max(rate.rejected for rate in rates if rate.default) <= 2


def test_fillers_are_not_counted_as_words_that_a_model_lacks(folder):
    (folder / "study.toml").write_text(STUDY)
    checked = clusterrsa.check(folder / "study.toml", signal=False)
    assert len(checked.modelled) < len(checked.materials.chosen)
    assert "It lacks" not in str(checked)
