"""Runs that are killed at random, or outlast their jobs, must end as undisturbed ones do.

The walltime trial needs the SLURM that tests/slurm/start.sh starts.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import xarray as xr

from clusterrsa import IncompleteError, open_results
from clusterrsa.engine.records import verified_outputs
from clusterrsa.engine.zarrstore import read_output
from clusterrsa.simulate import write_demo
from tests.engine import toys
from tests.slurm.helpers import is_up, write_site


def random_kills(folder: Path, kills: int) -> str:
    study, site = write_demo(folder / "study"), folder / "site.toml"
    site.write_text("jobs = 2\nshard_seconds = 0.05")

    def start(out: Path, *options: str) -> psutil.Popen:
        command = ["-m", "clusterrsa", "run", study, "--out", out, "--site", site, "--no-report"]
        with (folder / "log").open("w") as log:
            return psutil.Popen([sys.executable, *command, *options], stdout=log, stderr=log)

    assert start(folder / "calm").wait() == 0, (folder / "log").read_text()
    rng, victims, studies = random.Random(0), Counter[str](), 0
    stride = 2 * _commits(folder / "calm") // kills + 1
    while victims.total() < kills:
        studies += 1
        driver = start(out := folder / f"out-{studies}")
        while victims.total() < kills and _advances(driver, out, rng.randint(1, stride)):
            time.sleep(rng.uniform(0, 0.03))
            with suppress(psutil.NoSuchProcess):
                victim = rng.choice([driver, *driver.children()])
                victim.kill()
                victims["drivers" if victim is driver else "workers"] += 1
                if victim is driver:
                    driver.wait()
                    with suppress(IncompleteError):
                        open_results(out)
                        _assert_equal(out, folder / "calm")
                    driver = start(out, "--workers", rng.choice("122"))
        assert driver.wait() == 0, (folder / "log").read_text()
        _assert_equal(out, folder / "calm")
    return f"Killed {dict(victims)} in {studies} studies; every output equals the undisturbed one."


def _commits(out: Path) -> int:
    return sum(1 for kind in ("block", "json") for _ in out.glob(f".clusterrsa/[br]*/*.{kind}"))


def _advances(driver: psutil.Popen, out: Path, commits: int) -> bool:
    """Wait for more shards to be committed, so that kills fall all through the run."""
    wanted = _commits(out) + commits
    while driver.poll() is None and _commits(out) < wanted:
        time.sleep(0.02)
    return driver.poll() is None


def _assert_equal(out: Path, calm: Path) -> None:
    assert verified_outputs(out) == verified_outputs(calm)
    for path in verified_outputs(calm):
        xr.testing.assert_allclose(read_output(out, path), read_output(calm, path), atol=1e-6)


def walltime_expiry(folder: Path) -> str:
    if not is_up():
        return "The walltime trial was skipped: no test SLURM is up."
    toys.write_inputs(folder)
    site = write_site(folder, jobs=1, walltime="00:01:00", shard_seconds=1e-9)
    # 52 shards of 2 seconds outlast a job, even with the half minute that SLURM may add.
    environment = os.environ | {"TOY_PAUSE": "2"}
    subprocess.run(toys.command(folder / "out", site), env=environment, check=True)
    np.testing.assert_array_equal(toys.result(folder / "out"), toys.expected())
    logs = [log.read_text() for log in folder.glob("out/.clusterrsa/logs/slurm-*.out")]
    expired = sum("TIME LIMIT" in log for log in logs)
    assert expired
    return f"{expired} of {len(logs)} jobs ran out of time; the result is right."


def run(kills: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        print(random_kills(Path(scratch), kills))
        print(walltime_expiry(Path(scratch, "expiry")))
