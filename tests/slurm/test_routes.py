"""Every way onto a cluster gives the local run's results, through the real command line."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr

from clusterrsa import open_results
from clusterrsa.engine.control import status
from clusterrsa.simulate.demo import write_demo
from tests.engine.toys import wait_for
from tests.slurm.helpers import jobs, write_site

pytestmark = pytest.mark.slurm

STUDY = """
eeg.files = "eeg/sub-0{subject}-epo.fif"
words.top = 20
models.planted.path = "planted.txt"
analyses.main = { kind = "rsa", features = "time", permutations = 200, bootstrap = 200 }
"""


def clusterrsa(*arguments):
    command = [sys.executable, "-m", "clusterrsa", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = write_demo(tmp_path_factory.mktemp("routes") / "Jo's study")
    study.write_text(STUDY)
    local = clusterrsa("run", study, "--out", study.parent / "local", "--workers", 1, "--no-report")
    assert local.returncode == 0, local.stderr
    return study


def assert_same(study, out):
    wait_for(lambda: not jobs(out.parent), 180)
    assert status(out).complete, status(out)
    found, local = (open_results(f)["main"].to_dataset() for f in (out, study.parent / "local"))
    xr.testing.assert_allclose(found, local, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("command", "settings", "scripts"),
    [
        ("run", {"jobs": 2}, {"worker-1.sh", "worker-2.sh"}),
        ("run", {"scheduler": "pbs", "jobs": 1, "cores": 2}, {"worker-1.sh"}),
        ("submit", {"jobs": 1}, {"driver.sh", "worker-1.sh"}),
        ("submit", {"scheduler": "torque", "jobs": 1}, {"driver.sh", "worker-1.sh"}),
        ("submit", {"nested": False, "cores": 2, "shard_seconds": 0.1}, {"driver.sh"}),
    ],
    ids=["slurm", "pbs", "submitted", "submitted-torque", "one-job"],
)
def test_route(study, tmp_path, command, settings, scripts):
    out, site = tmp_path / "my results", write_site(tmp_path, **settings)
    done = clusterrsa(command, study, "--out", out, "--site", site, "--no-report")
    assert done.returncode == 0, done.stderr
    assert_same(study, out)
    logs = out / ".clusterrsa/logs"
    assert {file.name for file in logs.glob("*.sh")} == scripts
    assert "tls://" in (logs / "worker-1.log").read_text()


@pytest.mark.parametrize("scheduler", ["slurm", "pbs"])
def test_the_ready_scripts(study, tmp_path, scheduler):
    script, out = Path(__file__).parents[2] / f"jobs/run.{scheduler}", tmp_path / "out"
    command = (
        ["sbatch", script, study, out, "--no-report"] if scheduler == "slurm" else ["qsub", script]
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "STUDY": str(study), "OUT": str(out)}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert_same(study, out)
