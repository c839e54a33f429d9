"""Real dask clusters, on loopback."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import numpy as np
import psutil
import pytest
from dask.utils import parse_timedelta
from distributed import Client, LocalCluster

from clusterrsa.engine import cluster as own
from clusterrsa.engine import nfs, placement, task
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.engine.folder import open_run
from clusterrsa.engine.site import Site
from clusterrsa.engine.store import Store
from clusterrsa.errors import InputError, RunError
from clusterrsa.stage import Stage, each
from tests.engine import toys


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    options["worker_dashboard_address"] = "127.0.0.1:0"
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster,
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
    assert all(Path(f"/proc/{p.pid}/fd/0").resolve() == Path(os.devnull) for p in workers)
    driver.kill()
    driver.wait()
    assert len(workers) == 2
    toys.wait_for(lambda: all(map(has_ended, workers)), 20)
    toys.run(home / "out", toys.study(home))
    np.testing.assert_array_equal(toys.result(home / "out"), toys.expected())


def test_a_shard_that_kills_its_workers_is_named(home, monkeypatch):
    monkeypatch.setattr("clusterrsa.engine.execute.ATTEMPTS", 2)
    with pytest.raises(RunError, match=r"(?s)2 workers died.*of deadly.*last words"):
        toys.run(home / "out", Stage("deadly", toys.die), workers=2, site=Site(shard_seconds=1))


def test_a_frozen_worker_is_replaced(home, monkeypatch):
    name = "distributed.scheduler.worker-ttl"
    assert 2 * parse_timedelta(own._CONFIG[name]) < 120  # dask looks once in each such time.
    monkeypatch.setitem(own._CONFIG, name, "1s")  # It allows 5 seconds all the same.
    stage = Stage("freezing", toys.freeze_once, parameters={"mark": str(home / "frozen")})
    toys.run(home / "out", stage, workers=2, site=Site(shard_seconds=1))
    assert not psutil.pid_exists(int((home / "frozen").read_text()))


def test_shards_share_a_worker_only_as_far_as_its_memory_goes(home):
    def overlap(name, memory):
        stage = Stage(name, toys.interval, {}, {"tag": name}, each("ab"), memory=memory)
        runner.compute([stage])
        first, second = sorted(
            runner.read(stage, subject).times.values.tolist() for subject in "ab"
        )
        return second[0] < first[1]

    site = Site(jobs=1, cores=2, memory="1GB", shard_seconds=1)
    with open_run(home / "out", base=home, site=site) as runner:
        assert not overlap("large", 400e6)
        assert overlap("small", 300e6)


def test_an_unguarded_script_runs_once_and_needs_nothing_of_unix(home, monkeypatch):
    """Driver and workers lack, once the libraries have loaded, what Windows or macOS lacks."""
    (home / "sitecustomize.py").write_text(
        "import os, signal, psutil, distributed\n"
        "del os.fork, os.sched_getaffinity, os.killpg, os.setsid, os.statvfs\n"
        "del signal.SIGHUP, psutil.RLIMIT_AS\n"
        "import shutil; shutil.disk_usage = lambda _: psutil.virtual_memory()\n"
    )
    (home / "script.py").write_text("from tests.engine.toys import main; print('began'); main()")
    (home / "site.toml").write_text("jobs = 1\ncores = 2\nshard_seconds = 1")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(home), str(toys.ROOT)]))
    command = [sys.executable, home / "script.py", home / "out", home / "site.toml"]
    assert subprocess.check_output(command) == b"began\n"
    assert "began" not in (home / "out/.clusterrsa/logs/worker-1.log").read_text()
    np.testing.assert_array_equal(toys.result(home / "out"), toys.expected())


def test_files_that_a_node_sees_late_are_not_taken_for_lost(home, client, calls, monkeypatch):
    """Each commit stays hidden, as on NFS, until a folder above it has been opened."""
    hidden, run = {}, Store.run

    def run_and_hide(store, shard):
        run(store, shard)
        for file in store.files(shard):
            hidden[file] = file.rename(home / uuid4().hex)

    def refresh(folder):
        for file in [file for file in list(hidden) if file.parent == folder]:
            with suppress(KeyError):
                hidden.pop(file).rename(file)

    monkeypatch.setattr(Store, "run", run_and_hide)
    monkeypatch.setattr(nfs, "refresh", refresh)
    toys.run(home / "out", toys.study(home), client=client)
    np.testing.assert_array_equal(toys.result(home / "out"), toys.expected())
    assert calls() == {"ingest": 3, "scale": 3, "pool": 1, "conclude": 1}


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
    with pytest.raises(InputError, match="rows, subject 'b': 'x' is no number"):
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
    digest = task.save_plan(tmp_path / "plan", task.Plan(None, [], True))
    task.save_plan(tmp_path / "plan", task.Plan(None, [1], True))
    with pytest.raises(RunError, match="changed"):
        task.run_shard(task.__version__, str(tmp_path / "plan"), digest, 0, 1)
