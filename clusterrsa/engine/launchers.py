"""Two ways to start a dask scheduler and its workers: as child processes, and as batch jobs."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from clusterrsa.engine.queues import JobState, Queue, log_folder
from clusterrsa.engine.scripts import (
    WORKER_MODULE,
    cluster_class,
    cluster_options,
    worker_arguments,
    worker_script,
)
from clusterrsa.engine.site import Site
from clusterrsa.engine.task import OWN_WORKER
from clusterrsa.errors import InputError, RunError

# dask would serve HTTP on every interface.
_PRIVATE = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


class Launcher(Protocol):
    """`poll_seconds` is the longest time between two calls of `states`."""

    poll_seconds: float

    def scheduler(self, security: Any) -> Any:
        """A dask cluster with no workers yet."""

    def launch(self, name: str, address: str) -> str:
        """Start a worker, and give its job's number."""

    def states(self) -> dict[str, JobState]:
        """The jobs that have not ended."""

    def cancel(self, numbers: list[str]) -> None:
        """End these jobs."""

    def close(self) -> None:
        """End every job."""


class Processes:
    """Workers on this machine, on loopback. They end when this process does."""

    poll_seconds = 0.5

    def __init__(self, out: Path, keys: Path, cores: int) -> None:
        self._out, self._keys, self._cores = out, keys, cores
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def scheduler(self, security: Any) -> Any:
        from distributed import Scheduler, SpecCluster

        options = {"host": "127.0.0.1", "port": 0, "protocol": "tls", "security": security}
        spec = {"cls": Scheduler, "options": options | _PRIVATE}
        return SpecCluster(scheduler=spec, security=security, silence_logs=False)

    def launch(self, name: str, address: str) -> str:
        # Unlike multiprocessing, this does not run the user's script again in each worker.
        command = [sys.executable, "-P", "-m", WORKER_MODULE, address, "--name", name]
        command += ["--host", "127.0.0.1", "--nthreads", str(self._cores), "--death-timeout", "60"]
        command += ["--local-directory", str(self._keys), *worker_arguments(self._keys)]
        environment = {OWN_WORKER: "child", "PYTHONPATH": os.pathsep.join(sys.path)}
        with (log_folder(self._out) / f"{name}.log").open("ab") as log:
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=os.environ | environment
            )
        self._processes[str(process.pid)] = process
        return str(process.pid)

    def states(self) -> dict[str, JobState]:
        return {n: JobState(False) for n, p in self._processes.items() if p.poll() is None}

    def cancel(self, numbers: list[str]) -> None:
        for number in numbers:
            with self._processes.pop(number) as process:
                process.kill()

    def close(self) -> None:
        self.cancel(list(self._processes))


class BatchJobs:
    """Workers in a queue. dask-jobqueue would submit them too, but says nothing of failures."""

    poll_seconds = 30.0

    def __init__(self, out: Path, keys: Path, site: Site) -> None:
        self._out, self._keys, self._site = out, keys, site
        self._queue = Queue.create(out, "worker", site.scheduler)
        self._checked = False
        self.states, self.cancel = self._queue.states, self._queue.cancel

    def scheduler(self, security: Any) -> Any:
        site, options = self._site, cluster_options(self._site)
        given = options.pop("scheduler_options", {})
        if not given.keys() & {"host", "interface"}:
            given |= (
                {"interface": site.interface} if site.interface else {"host": socket.gethostname()}
            )
        try:
            return cluster_class(site)(
                cores=site.cores,
                memory=1e9,
                security=security,
                scheduler_options=_PRIVATE | {"port": 0} | given,
                **({"silence_logs": False} | options),
            )
        except RuntimeError as error:
            raise InputError(
                f"The dask scheduler cannot start: {error.__cause__ or error}. Check `interface` "
                "and `jobqueue.scheduler_options` in the site file."
            ) from None

    def launch(self, name: str, address: str) -> str:
        script = log_folder(self._out) / f"{name}.sh"
        log = script.with_suffix(".log")
        script.write_text(worker_script(self._site, self._queue.name, address, self._keys, log))
        if not self._checked:
            self._queue.check(script)
            self._checked = True
        return self._queue.submit(script)

    def close(self) -> None:
        with suppress(RunError):
            self._queue.close()
