"""Real dask clusters, on loopback."""

import os
import signal
import subprocess
from contextlib import suppress

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from clusterrsa.engine import placement, task
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.engine.site import Site
from clusterrsa.errors import InputError, RunError
from clusterrsa.stage import Stage
from tests.engine import toys


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(1, 2, False, worker_dashboard_address="127.0.0.1:0", **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def driver(home, tmp_path, calls, monkeypatch):
    """A slow run on two workers, once one has begun."""
    monkeypatch.setenv("TOY_PAUSE", "0.1")
    (home / "site.toml").write_text("jobs = 2\nshard_seconds = 1e-9")
    with psutil.Popen(
        toys.command(home / "out", home / "site.toml"), stderr=subprocess.PIPE
    ) as run:
        toys.wait_for(lambda: toys.callers(tmp_path / "calls.log") or run.poll() is not None)
        monkeypatch.delenv("TOY_PAUSE")
        yield run
        with suppress(psutil.NoSuchProcess):
            run.kill()


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_private_cluster_outlives_a_killed_worker(home, tmp_path, driver):
    workers = driver.children()
    listening = [c for p in [driver, *workers] for c in p.net_connections() if c.status == "LISTEN"]
    assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
    assert all(any(word.startswith("tls://") for word in p.cmdline()) for p in workers)
    (key,) = home.glob("out/.clusterrsa/scratch/*/key.pem")
    assert key.stat().st_mode & 0o077 == 0
    os.kill(toys.callers(tmp_path / "calls.log")[-1], signal.SIGKILL)
    said = driver.communicate(timeout=180)[1].decode()
    assert driver.returncode == 0 and "ended early" in said and "Traceback" not in said, said
    np.testing.assert_array_equal(toys.result(home / "out"), toys.expected())
    assert all(map(has_ended, workers)) and not key.exists()


def test_workers_end_with_a_killed_driver(home, driver):
    workers = driver.children()
    driver.kill()
    driver.wait()
    assert len(workers) == 2
    toys.wait_for(lambda: all(map(has_ended, workers)), 20)
    toys.run(home / "out", toys.study(home))
    np.testing.assert_array_equal(toys.result(home / "out"), toys.expected())


def test_a_shard_that_kills_its_workers_is_named(home, monkeypatch):
    monkeypatch.setattr("clusterrsa.engine.cluster._ATTEMPTS", 2)
    with pytest.raises(RunError, match=r"(?s)2 workers died.*of deadly.*last words"):
        toys.run(home / "out", Stage("deadly", toys.die), workers=2, site=Site(shard_seconds=1))


def test_a_users_client_gives_the_same_result(home, client):
    stage, runner = toys.study(home), DirectRunner(client=client, shard_seconds=0.003)
    runner.compute([stage])
    np.testing.assert_array_equal(runner.read(stage).pooled, toys.expected())
    toys.run(home / "out", stage, client=client)
    np.testing.assert_array_equal(toys.result(home / "out"), toys.expected())
    assert client.status == "running"


def test_a_running_scheduler_reports_bad_input_and_then_finishes(home, client):
    site = Site(scheduler="dask", address=client.scheduler.address)
    (home / "b.txt").write_text("x")
    with pytest.raises(InputError, match="rows, subject b: 'x' is no number"):
        toys.run(home / "out", toys.study(home), site=site)
    (home / "b.txt").write_text("1")
    toys.run(home / "out", toys.study(home), site=site)
    np.testing.assert_array_equal(toys.result(home / "out"), toys.expected())


def test_a_worker_of_another_version_is_refused(home, client, calls, monkeypatch):
    monkeypatch.setattr(placement, "__version__", "0.0.1")
    with pytest.raises(RunError, match=r"driver has 0\.0\.1"):
        toys.run(home / "out", toys.study(home), client=client)
    assert calls() == {}


def test_a_plan_that_changed_is_not_loaded(tmp_path):
    digest = task.save_plan(tmp_path / "plan", None, [])
    task.save_plan(tmp_path / "plan", None, [1])
    with pytest.raises(RunError, match="changed"):
        task.run_shard(task.__version__, str(tmp_path / "plan"), digest, 0, 1)
