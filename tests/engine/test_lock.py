import errno
import fcntl
import json
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from clusterrsa.engine import lock
from clusterrsa.engine.control import cancel, status
from clusterrsa.engine.folder import open_run
from clusterrsa.errors import RunError
from tests.engine import toys


def test_a_second_run_is_refused_while_the_first_lives(home):
    with open_run(home / "out", base=home):
        with pytest.raises(RunError, match="Another run"):
            toys.run(home / "out", toys.study(home))
        assert status(home / "out").state == "running"
    toys.run(home / "out", toys.study(home))


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP], ids=errno.errorcode.get)
def no_flock(request, monkeypatch):
    def refuse(*_):
        raise OSError(request.param, "no locks here")

    monkeypatch.setattr(fcntl, "flock", refuse)
    monkeypatch.setattr(lock, "BEAT", 0.1)


def test_without_flock_a_live_run_holds_the_folder_and_a_dead_one_does_not(home, no_flock):
    out = home / "out"
    with open_run(out, base=home):
        with pytest.raises(RunError, match="Another run"):
            toys.run(out, toys.study(home))
        left = {file: file.read_bytes() for file in out.glob(".clusterrsa/lock*")}
        record = lock.last_driver(out)
    with subprocess.Popen(["true"]) as dead:
        lock.write_json(out / ".clusterrsa/driver.json", record | {"pid": dead.pid})
    for file, content in left.items():
        file.write_bytes(content)
    toys.run(out, toys.study(home))
    assert status(out).complete


def test_without_flock_one_of_the_runs_that_start_together_goes_on(home, no_flock, monkeypatch):
    monkeypatch.setattr(lock, "BEAT", 0.5)
    lock.claim(home / "out")
    together = threading.Barrier(4)

    def take():
        together.wait()
        with lock.locked(home / "out"):
            pass

    with ThreadPoolExecutor(4) as pool:
        attempts = [pool.submit(take) for _ in range(4)]
    assert sum(attempt.exception() is None for attempt in attempts) == 1


def test_a_driver_on_another_node_is_known_by_its_heartbeat(home, monkeypatch):
    monkeypatch.setattr(lock, "SILENCE", 1.5)
    monkeypatch.setattr(lock, "BEAT", 0.1)
    out, dead = home / "out", threading.Event()
    lock.claim(out)

    def beat():
        record = {"running": True, "host": "elsewhere", "pid": 1, "beat": time.time()}
        lock.write_json(out / ".clusterrsa/driver.json", record)

    def live():
        while not dead.wait(0.05):
            beat()

    beat()
    (thread := threading.Thread(target=live, daemon=True)).start()
    with pytest.raises(RunError, match="process 1 on elsewhere"):
        toys.run(out, toys.study(home))
    dead.set()
    thread.join()
    toys.run(out, toys.study(home))
    assert json.loads((out / ".clusterrsa/driver.json").read_text())["host"] != "elsewhere"


@pytest.mark.parametrize("how", ["kill", "terminate", "cancel"])
def test_a_stopped_run_says_so_and_resumes(home, tmp_path, calls, monkeypatch, how):
    out = home / "out"
    (home / "site.toml").write_text("jobs = 1\nshard_seconds = 1e-9")
    with monkeypatch.context() as patch:
        patch.setenv("TOY_PAUSE", "0.2")
        driver = subprocess.Popen(toys.command(out, home / "site.toml"))
    toys.wait_for(lambda: len(toys.callers(tmp_path / "calls.log")) > 2)
    if how == "cancel":
        assert cancel(out).startswith("Stopped")
    else:
        getattr(driver, how)()
    assert driver.wait(60) == (-signal.SIGKILL if how == "kill" else 130)
    assert ("killed" if how == "kill" else "stopped") in str(status(out))
    assert status(out).state == "unfinished"
    assert cancel(out).startswith("Nothing")
    calls()
    toys.run(out, toys.study(home))
    assert calls()["ingest"] == 2
    np.testing.assert_array_equal(toys.result(out), toys.expected())
