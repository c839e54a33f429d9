"""A run's own worker: dask's program, but one that ends at once, since it holds nothing."""

import os
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

import dask
import distributed
import psutil
from distributed.deploy import ProcessInterface

from clusterrsa.engine.task import OWN_WORKER
from clusterrsa.errors import RunError

MODULE = "clusterrsa.engine.worker"
_PARENT = "CLUSTERRSA_DRIVER"  # The process number of a local worker's driver.
CONFIG = {
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # Not every file system has locks, and nothing is ever spilled to a worker's folder.
    "distributed.worker.use-file-locking": False,
}


def key_files(folder: Path) -> tuple[Path, Path]:
    return folder / "key.pem", folder / "certificate.pem"


def arguments(keys: Path, room: float, gpu: bool) -> list[str]:
    """What every worker is told. `room` is the memory that its shards may take together."""
    key, certificate = map(str, key_files(keys))
    return [
        # A worker with a GPU declares no memory, which every other shard asks for.
        *("--resources", "GPU=1" if gpu else f"memory={int(room)}"),
        # Resources keep shards within the memory, so dask need never pause a worker.
        *("--no-nanny", "--memory-limit", "0"),
        *("--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
        *("--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key),
    ]


def text_variables() -> dict[str, str]:
    """A worker must spell file names as its driver does, whatever its own locale."""
    utf8 = sys.getfilesystemencoding() == "utf-8"
    return {"PYTHONUTF8": str(int(utf8)), "PYTHONIOENCODING": "utf-8:backslashreplace"}


class LocalWorker(ProcessInterface):
    """A `LocalCluster`'s worker. dask's own kind would run the user's script again in each."""

    def __init__(
        self,
        scheduler: str,
        name: str,
        nthreads: int,
        logs: Path,
        keys: Path,
        room: float,
        **_: Any,
    ) -> None:
        super().__init__()
        self.job_id = name
        self.error: RunError | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._log = logs / f"{name}.log"
        self._command = [
            *(sys.executable, "-P", "-m", MODULE, scheduler, "--name", name),
            *("--host", "127.0.0.1", "--nthreads", str(nthreads), "--death-timeout", "60"),
            *("--local-directory", str(keys), *arguments(keys, room, gpu=False)),
        ]

    async def start(self) -> None:
        variables = {_PARENT: str(os.getpid()), "PYTHONPATH": os.pathsep.join(sys.path)}
        try:
            with self._log.open("ab") as log:
                self._process = subprocess.Popen(
                    self._command,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=os.environ | variables | text_variables(),
                )
        except OSError as error:
            self.error = RunError(f"A worker cannot start: {error}.")
        await super().start()

    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    async def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()
        await super().close()


class Worker(distributed.Worker):
    async def close(self, *arguments: Any, **options: Any) -> Any:
        # Closing waits for the running shard, and can hang when the scheduler has gone too.
        threading.Timer(2, os._exit, [1]).start()
        return await super().close(*arguments, **options)


def _end_with(pid: int) -> None:
    try:
        driver = psutil.Process(pid)
        while driver.is_running() and driver.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    finally:
        os._exit(1)


def main() -> None:
    from distributed.cli.dask_worker import main as dask_worker

    os.environ[OWN_WORKER] = "1"
    if _PARENT in os.environ:
        threading.Thread(target=_end_with, args=[int(os.environ[_PARENT])], daemon=True).start()
    dask.config.set(CONFIG)
    try:
        dask_worker([*sys.argv[1:], "--worker-class", "__main__.Worker"], standalone_mode=False)
    except Exception:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(1)


if __name__ == "__main__":
    main()
