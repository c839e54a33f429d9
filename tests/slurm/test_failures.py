"""Each failure ends in the right result or a clear error, soon, and leaves no job behind."""

import signal
import subprocess
import time

import numpy as np
import pytest

from clusterrsa.engine import watch
from clusterrsa.engine.control import cancel, status
from clusterrsa.engine.site import read_site
from clusterrsa.engine.submit import submit
from clusterrsa.errors import RunError
from tests.engine import toys
from tests.slurm.helpers import jobs, write_site

pytestmark = pytest.mark.slurm


@pytest.fixture
def out(tmp_path):
    toys.write_inputs(tmp_path / "my study")
    yield tmp_path / "my study" / "out"
    if left := jobs(tmp_path):
        subprocess.run(["scancel", *left])
    assert not left


def start(out, **settings):
    command = toys.command(out, write_site(out.parent, jobs=2, **settings))
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def test_cancelled_workers_are_replaced(out, tmp_path, monkeypatch):
    monkeypatch.setenv("TOY_LOG", str(log := tmp_path / "calls.log"))
    monkeypatch.setenv("TOY_PAUSE", "0.1")
    driver = start(out, shard_seconds=1e-9)
    toys.wait_for(lambda: len(toys.callers(log)) > 3)
    subprocess.run(["scancel", *jobs(out)], check=True)
    said = driver.communicate(timeout=180)[1]
    assert driver.returncode == 0 and "ended early" in said and "Traceback" not in said, said
    np.testing.assert_array_equal(toys.result(out), toys.expected())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"queue": "nowhere"}, "(?i)invalid partition"),
        ({"queue": "nowhere", "scheduler": "pbs"}, "(?i)qsub.*failed"),
        ({"memory": "900GB"}, "(?s)not available.*memory"),
        ({"walltime": "09:00:00"}, "will not start.*Partition.*walltime"),
        ({"queue": "stuck"}, "PartitionDown|partition not available"),
        ({"directives": "--begin=now+1day", "max_wait": "00:00:02"}, "max_wait.*BeginTime"),
        ({"setup": "echo no such environment; exit 1"}, "(?s)no work done.*no such environment"),
    ],
)
def test_jobs_that_cannot_work_stop_the_run(out, monkeypatch, settings, message):
    monkeypatch.setattr(watch, "HOPELESS_SECONDS", 0.5)
    monkeypatch.setattr(watch, "_QUEUE_POLL_SECONDS", 0.3)
    site = read_site(write_site(out.parent, jobs=2, **settings))
    with pytest.raises(RunError, match=message):
        toys.run(out, toys.study(out.parent), site=site)
    assert status(out).state == "unfinished"


@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "cancel", "SIGKILL"])
def test_stopping_removes_waiting_jobs(out, how):
    driver = start(out, directives="--begin=now+1day")
    toys.wait_for(lambda: len(jobs(out)) == 2)
    toys.wait_for(lambda: "Worker jobs: 2 waiting" in str(status(out)), 10)
    if how == "cancel":
        cancel(out)
    else:
        driver.send_signal(getattr(signal, how))
    driver.communicate(timeout=60)
    assert driver.returncode == (-9 if how == "SIGKILL" else 130)
    if how == "SIGKILL":
        toys.run(out, toys.study(out.parent))


def test_a_queued_driver_is_seen_refused_twice_and_cancelled(out):
    site = write_site(out.parent, directives="--begin=now+1day")
    submit(out.parent / "study.toml", out, site)
    assert status(out).state == "queued"
    with pytest.raises(RunError, match="already in the queue"):
        submit(out.parent / "study.toml", out, site)
    assert cancel(out).startswith("Stopped")
    assert status(out).state == "unfinished"


def test_a_driver_that_fails_early_shows_its_log(out):
    submit(out.parent / "none.toml", out, write_site(out.parent))
    toys.wait_for(lambda: not jobs(out))
    assert "none.toml" in str(status(out))


def test_a_driver_that_could_never_start_is_not_left_in_the_queue(out):
    with pytest.raises(RunError, match=r"will not start.*walltime"):
        submit(out.parent / "study.toml", out, write_site(out.parent, driver_walltime="09:00:00"))


def test_a_shard_longer_than_a_job_is_not_tried_again(out, tmp_path, monkeypatch):
    monkeypatch.setenv("TOY_LOG", str(log := tmp_path / "calls.log"))
    monkeypatch.setenv("TOY_PAUSE", "300")
    driver = start(out, walltime="00:00:02")
    toys.wait_for(lambda: toys.callers(log))
    # SLURM would let the job run for more than a minute.
    time.sleep(2)
    subprocess.run(["scancel", *jobs(out)], check=True)
    assert "takes longer than a job lasts" in driver.communicate(timeout=60)[1]
