"""One run at a time in a folder, and what that run shows of itself to other processes."""

from __future__ import annotations

import _thread
import errno
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import locket
import psutil

from clusterrsa.engine.nfs import refresh
from clusterrsa.engine.records import STATE, read_json, read_promise, write_json
from clusterrsa.errors import InputError, RunError, listing

BEAT, SILENCE = 1.0, 30.0  # A driver that writes nothing for SILENCE seconds is dead.
_NO_LOCKS = {errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL}
_NO_LOCKS.add(524)  # Linux's own ENOTSUPP, which some network file systems let out.
_CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}


def claim(out: Path) -> Path | None:
    """Make `out` a run folder, unless it holds other files. Gives what had to be created."""
    if (out / STATE).is_dir():
        read_promise(out)  # Refuses a newer format.
        return None
    try:
        created = out / STATE if out.exists() else out
        out.mkdir(parents=True, exist_ok=True)
        if others := sorted({entry.name for entry in out.iterdir()} - _CLUTTER - {STATE}):
            raise InputError(
                f"{out} holds files that clusterrsa did not write ({listing(others, 3)}). "
                "Choose a new or empty folder for the results."
            )
        (out / STATE).mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"{out} cannot be the folder for results: {error.strerror}.") from None
    return created


def last_driver(out: Path) -> dict[str, Any]:
    refresh(out / STATE)
    return read_json(out / STATE / "driver.json")


def is_alive(driver: dict[str, Any]) -> bool:
    if not driver.get("running"):
        return False
    if driver["host"] != socket.gethostname():
        return time.time() - driver["beat"] < SILENCE
    try:
        process = psutil.Process(driver["pid"])
        # Process numbers are used again, by processes that start later.
        return (
            process.status() != psutil.STATUS_ZOMBIE and process.create_time() < driver["beat"] + 2
        )
    except psutil.Error:
        return False


def busy(out: Path) -> RunError:
    driver = last_driver(out)
    who = f" (process {driver['pid']} on {driver['host']})" if driver.get("running") else ""
    return RunError(
        f"Another run is using {out}{who}. Wait for it, or stop it with `clusterrsa cancel`."
    )


@contextmanager
def locked(out: Path, name: str = "lock") -> Iterator[None]:
    """Hold the folder. The system frees the lock when its process dies, however it dies."""
    with ExitStack() as stack:
        try:
            stack.enter_context(locket.lock_file(out / STATE / name, timeout=0))
        except locket.LockError:
            raise busy(out) from None
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            _take_without_lock(out, name)
        _outlast_distant_driver(out)
        yield


def _take_without_lock(out: Path, name: str) -> None:
    """Of runs that start together, the last to sign goes on. Later ones hear its heartbeat."""
    file, signed = out / STATE / f"{name}.json", {"by": uuid4().hex}
    write_json(file, signed)
    time.sleep(BEAT)
    driver = last_driver(out)
    is_here = driver.get("host") == socket.gethostname()
    if read_json(file) != signed or (is_here and is_alive(driver)):
        raise busy(out)


def _outlast_distant_driver(out: Path) -> None:
    """Some shared file systems lock within one node only, so listen for a driver elsewhere."""
    first = last_driver(out)
    deadline = time.monotonic() + SILENCE
    while is_alive(first) and first["host"] != socket.gethostname():
        time.sleep(BEAT / 2)
        latest = last_driver(out)
        if latest != first and latest.get("running"):
            raise busy(out)
        if latest != first or time.monotonic() > deadline:
            break


@contextmanager
def heartbeat(out: Path, news: Callable[[], dict[str, Any]]) -> Iterator[None]:
    """Keep the driver's record fresh, and stop the run when `cancel` asks."""
    request, ended = out / STATE / "cancel", threading.Event()
    request.unlink(missing_ok=True)

    def write(**state: Any) -> None:
        who = {"host": socket.gethostname(), "pid": os.getpid(), "beat": time.time()}
        # A full disk is reported by the work itself.
        with suppress(OSError):
            write_json(out / STATE / "driver.json", who | news() | state)

    def beat() -> None:
        while not ended.wait(BEAT):
            write(running=True)
            with suppress(FileNotFoundError):
                request.unlink()
                _thread.interrupt_main(signal.SIGTERM)

    write(running=True)
    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    failure = ""
    try:
        yield
    except BaseException as error:
        failure = "It was stopped." if isinstance(error, KeyboardInterrupt) else str(error)
        raise
    finally:
        ended.set()
        thread.join()
        write(running=False, failure=failure)


@contextmanager
def stoppable() -> Iterator[None]:
    """Treat SIGTERM and a closed terminal like Ctrl-C, so that the run's jobs are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    numbers = [
        getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
    ]
    # Under nohup, SIGHUP is ignored and must stay so.
    handlers = {number: signal.getsignal(number) for number in numbers}
    usual = {n: handler for n, handler in handlers.items() if handler not in (signal.SIG_IGN, None)}
    stopped = -float("inf")

    def stop(*_: object) -> None:
        nonlocal stopped
        # A second signal would cut short the removal of the jobs.
        if time.monotonic() > stopped + 10:
            stopped = time.monotonic()
            raise KeyboardInterrupt

    for number in usual:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
