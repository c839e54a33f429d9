"""However a study is cut up, run or interrupted, every kind of analysis gives one result."""

import os
import signal
import subprocess
import sys
import time

import pytest
import xarray as xr

import clusterrsa
from clusterrsa.analyses import KINDS
from clusterrsa.simulate.files import write_vectors
from clusterrsa.simulate.priming import PrimingDesign, design_experiment, take_part
from tests.studies import command, run

ANALYSES = {
    "rsa": "permutations = 700\nbootstrap = 200",
    "rsa_time": "features = 'time'\npermutations = 400\ncorrection = 'tfce'\nword_bootstrap = 20",
    "rsa_searchlight": "features = 'searchlight'\nwidth = 0.2\nstep = 0.2\npermutations = 400",
    "trial_rsa": "",
    "priming": "permutations = 300",
    "erp": "by = 'role'",
    "regression": "models = 'cbow'\nwindow = [0.2, 0.4]\npermutations = 600",
    "trf": "components = 2\nfolds = 3\npermutations = 600\nmodels = 'glove'",
    "behavior": "by = 'wordness'",
    "encoding": "permutations = 100",
}
STUDY = """
eeg.files = "sub-{subject}-epo.fif"
words.missing = "drop"
models.glove.path = "glove.txt"
models.cbow.path = "cbow.txt"
""" + "".join(
    f"[analyses.{name}]\nkind = '{'rsa' if name.startswith('rsa') else name}'\n{settings}\n"
    for name, settings in ANALYSES.items()
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("routes")
    design = PrimingDesign(subjects=4, pairs=40, fillers=10, channels=5, rate=20)
    experiment = design_experiment(design)
    for subject in range(design.subjects):
        take_part(experiment, design, subject).write_epochs(
            folder / f"sub-{subject}-epo.fif", (-0.1, 0.5)
        )
    for name in ("glove", "cbow"):
        write_vectors(folder / f"{name}.txt", experiment.vectors[name])
    (folder / "study.toml").write_text(STUDY)
    (folder / "fine.toml").write_text("shard_seconds = 1e-9")
    serial = run(folder, "serial")
    assert serial.status == 0, serial.err
    return folder


def finely(folder, out, workers):
    options = ["--site", folder / "fine.toml", "--workers", workers, "--no-report"]
    return ["run", folder / "study.toml", "--out", folder / out, *options]


def kill_midway(folder, out):
    arguments = [sys.executable, "-m", "clusterrsa", *map(str, finely(folder, out, 1))]
    with subprocess.Popen(arguments) as process:
        while not (folder / out / "results.zarr/rsa").exists():
            assert process.poll() is None
            time.sleep(0.05)
        os.kill(process.pid, signal.SIGKILL)
    with pytest.raises(clusterrsa.IncompleteError):
        clusterrsa.open_results(folder / out)
    assert command("status", folder / out).status != 0


@pytest.mark.parametrize("route", ["sharded", "cluster", "killed"])
def test_routes_agree(folder, route):
    if route == "killed":
        kill_midway(folder, route)
    outcome = (
        run(folder, route)
        if route == "killed"
        else command(*finely(folder, route, 1 + (route == "cluster")))
    )
    assert outcome.status == 0, outcome.err
    assert (", 0 reused" not in outcome.err) == (route == "killed")
    assert command("status", folder / route).status == 0
    serial, other = (clusterrsa.open_results(folder / out) for out in ("serial", route))
    assert {node.attrs["kind"] for node in serial.children.values()} == set(KINDS)
    for name in ANALYSES:
        xr.testing.assert_allclose(other[name].to_dataset(), serial[name].to_dataset(), atol=1e-6)
        assert other[name].attrs == serial[name].attrs
