"""A dask cluster that belongs to one run, and outlives any of its workers."""

from __future__ import annotations

import logging
import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import dask
from distributed import Client, Future, KilledWorker, SchedulerPlugin, Security

from clusterrsa.engine.capacity import Capacity
from clusterrsa.engine.fleet import Fleet
from clusterrsa.engine.launchers import BatchJobs, Launcher, Processes
from clusterrsa.engine.plan import Shard
from clusterrsa.engine.queues import log_folder
from clusterrsa.engine.remote import Task, submit
from clusterrsa.errors import RunError, byte_size

_ATTEMPTS = 4
_ROUNDING = 1e-9
_CONFIG = {
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.work-stealing": False,
    "distributed.worker.profile.enabled": False,
}


class _Roll(SchedulerPlugin):
    """The connected workers' addresses by name, oldest first."""

    def __init__(self, wake: Callable[[None], None]) -> None:
        self.addresses: dict[str, str] = {}
        self._wake = wake

    def add_worker(self, scheduler: Any, worker: str) -> None:
        self.addresses = self.addresses | {scheduler.workers[worker].name: worker}
        self._wake(None)

    def remove_worker(self, scheduler: Any, worker: str, **_: Any) -> None:
        self.addresses = {name: a for name, a in self.addresses.items() if a != worker}
        self._wake(None)


@dataclass(frozen=True)
class _Attempt:
    shard: Shard
    worker: str
    started: float


class Cluster:
    """Gives a shard only to a worker with room for it now, so it knows what a death has cost."""

    def __init__(
        self,
        client: Client,
        roll: _Roll,
        events: SimpleQueue[Any],
        fleet: Fleet,
        capacity: Capacity,
    ) -> None:
        self._client, self._roll, self._events = client, roll, events
        self._fleet, self._capacity = fleet, capacity
        self._waiting: list[Shard] = []
        self._running: dict[Future, _Attempt] = {}
        self._losses: Counter[Shard] = Counter()

    @contextmanager
    def running(self, task: Task) -> Iterator[Cluster]:
        self._task = task
        try:
            yield self
        finally:
            self._waiting.clear()
            self._running.clear()

    def has_room(self, shard: Shard) -> bool:
        shards = [shard, *self._in_hand()]
        capacity = self._capacity
        return (
            self._jobs(shards) <= capacity.jobs and sum(s.memory for s in shards) <= capacity.pool
        )

    def start(self, shard: Shard) -> None:
        self._waiting.append(shard)

    def next_done(self) -> tuple[Shard, Any]:
        while True:
            self._supervise()
            try:
                future = self._events.get(timeout=0.25)
            except Empty:
                continue
            if future not in self._running:
                continue
            # The result is on disk. Asking for it would wait for ever if its worker has died.
            error = future.exception() if future.status in ("error", "cancelled") else None
            attempt = self._running.pop(future)
            future.release()
            if not isinstance(error, KilledWorker):
                self._fleet.progressed()
                return attempt.shard, error
            self._retry(attempt)

    def _in_hand(self) -> list[Shard]:
        return [*self._waiting, *(attempt.shard for attempt in self._running.values())]

    def _jobs(self, shards: list[Shard]) -> int:
        return math.ceil(sum(map(self._capacity.share, shards)) - _ROUNDING)

    def _supervise(self) -> None:
        if self._client.status != "running":
            raise RunError("The dask scheduler has stopped. Run the study again to resume.")
        addresses = self._roll.addresses
        wanted = min(self._capacity.jobs, self._jobs(self._in_hand()))
        working = self._fleet.tend(wanted, addresses, {a.worker for a in self._running.values()})
        used: dict[str, float] = defaultdict(float)
        for future, attempt in list(self._running.items()):
            if attempt.worker in working:
                used[attempt.worker] += self._capacity.share(attempt.shard)
            elif future.status == "pending":
                future.release()
                self._retry(self._running.pop(future))
        # The newest workers have the most time left.
        names = [name for name in reversed(addresses) if name in working]
        for shard in list(self._waiting) if names else []:
            name, share = min(names, key=used.__getitem__), self._capacity.share(shard)
            if used[name] + share <= 1 + _ROUNDING:
                used[name] += share
                self._waiting.remove(shard)
                future = submit(self._client, self._task(shard), workers=[addresses[name]])
                self._running[future] = _Attempt(shard, name, time.monotonic())
                future.add_done_callback(self._events.put)

    def _retry(self, attempt: _Attempt) -> None:
        shard, seconds = attempt.shard, time.monotonic() - attempt.started
        self._losses[shard] += 1
        if not self._capacity.local and seconds > 0.9 * self._capacity.site.walltime:
            raise RunError(
                f"A shard of {shard.part} takes longer than a job lasts: it was stopped after "
                f"{seconds:.0f} seconds. Raise walltime in the site file, and run the study again."
            )
        if self._losses[shard] >= _ATTEMPTS:
            raise RunError(
                f"{_ATTEMPTS} workers died while running one shard of {shard.part}, which was "
                f"expected to need {byte_size(shard.memory)}. They may need more memory or "
                f"walltime. {self._fleet.log_end(attempt.worker)}"
            )
        self._waiting.insert(0, shard)


@contextmanager
def open_cluster(
    out: Path, scratch: Path, capacity: Capacity, say: Callable[[str], None]
) -> Iterator[Cluster]:
    """Start a scheduler. Its workers come with the work, and all are gone at the end."""
    logs = log_folder(out)
    logs.mkdir(exist_ok=True)
    for old in logs.glob("worker-*"):
        old.unlink()
    launcher: Launcher = (
        Processes(out, scratch, capacity.cores)
        if capacity.local
        else BatchJobs(out, scratch, capacity.site)
    )
    events: SimpleQueue[Any] = SimpleQueue()
    roll = _Roll(events.put)
    with ExitStack() as stack:
        stack.enter_context(_logging_to(logs / "scheduler.log"))
        stack.enter_context(dask.config.set(_CONFIG))
        cluster = stack.enter_context(launcher.scheduler(_new_keys(scratch)))
        cluster.scheduler.add_plugin(roll)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        stack.callback(launcher.close)
        fleet = Fleet(out, launcher, capacity, cluster.scheduler_address, say)
        yield Cluster(client, roll, events, fleet, capacity)


def _new_keys(folder: Path) -> Security:
    """Without TLS, anyone who can reach the scheduler's port could run code as the user."""
    temporary = Security.temporary()
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    for file, text in ((key, temporary.tls_worker_key), (certificate, temporary.tls_ca_file)):
        file.touch(mode=0o600)
        file.write_text(text)
    files = {
        f"tls_{role}_{kind}": str(file)
        for role in ("client", "scheduler", "worker")
        for kind, file in (("key", key), ("cert", certificate))
    }
    return Security(require_encryption=True, tls_ca_file=str(certificate), **files)


@contextmanager
def _logging_to(file: Path) -> Iterator[None]:
    """Keep dask's tracebacks about lost workers off the terminal. The run handles those."""
    handler = logging.FileHandler(file, "w")
    loggers = [logging.getLogger(name) for name in ("distributed", "tornado", "asyncio")]
    usual = [(logger.handlers, logger.propagate) for logger in loggers]
    for logger in loggers:
        logger.handlers, logger.propagate = [handler], False
    try:
        yield
    finally:
        for logger, (handlers, propagate) in zip(loggers, usual, strict=True):
            logger.handlers, logger.propagate = handlers, propagate
        handler.close()
