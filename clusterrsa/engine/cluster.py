"""A dask cluster that belongs to one run, grows with its work, and outlives any of its workers."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dask
from distributed import Client, LocalCluster, SchedulerPlugin, Security, SpecCluster

from clusterrsa.engine import machine
from clusterrsa.engine.capacity import Capacity
from clusterrsa.engine.execute import Cluster
from clusterrsa.engine.plan import Shard
from clusterrsa.engine.queues import JobState, Queue, log_folder
from clusterrsa.engine.watch import Watch
from clusterrsa.engine.worker import CONFIG, LocalWorker, key_files
from clusterrsa.errors import RunError

_ROUNDING = 1e-9
_CONFIG = {
    **CONFIG,
    "distributed.scheduler.http.routes": [],
    # The run hears of every death, and decides whether the shard is tried again.
    "distributed.scheduler.allowed-failures": 0,
    # dask looks this often for workers that have been silent this long, and drops them.
    "distributed.scheduler.worker-ttl": "45s",
    "distributed.scheduler.work-stealing-interval": "100ms",
}
# dask would serve HTTP on every interface.
_NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


class _Connected(SchedulerPlugin):
    """The scheduler's workers by name. Each change makes a new table, for other threads' sake."""

    def __init__(self) -> None:
        self.workers: dict[str, Any] = {}
        self.since: dict[str, float] = {}

    def add_worker(self, scheduler: Any, worker: str) -> None:
        state = scheduler.workers[worker]
        self.since[state.name] = time.monotonic()
        self.workers = self.workers | {state.name: state}

    def remove_worker(self, scheduler: Any, worker: str, **_: Any) -> None:
        self.workers = {state.name: state for state in scheduler.workers.values()}


class OwnCluster(Cluster):
    """Workers with a GPU and workers without are two groups, each with its own work and watch."""

    def __init__(
        self, client: Client, cluster: SpecCluster, capacity: Capacity, watches: dict[bool, Watch]
    ) -> None:
        super().__init__(client)
        self._cluster, self._capacity, self._watches = cluster, capacity, watches
        self._planned: dict[str, bool] = {}  # Each worker's name, and whether it has a GPU.
        self._connected = _Connected()
        cluster.scheduler.add_plugin(self._connected)

    def tend(self, shards: Sequence[Shard]) -> None:
        busy = {name: bool(state.processing) for name, state in self._connected.workers.items()}
        started = self._cluster.workers.copy()
        for gpu, watch in self._watches.items():
            wanted = min(self._jobs_needed(shards, gpu), self._capacity.most_jobs(gpu))
            watch.tend(wanted, started, busy)
        planned = {name: gpu for gpu, watch in self._watches.items() for name in watch.live}
        if planned != self._planned:
            self._planned = planned
            self._cluster.loop.add_callback(self._scale, planned)

    def has_room(self, others: Sequence[Shard], shard: Shard) -> bool:
        shares_gpu = self._capacity.local and shard.part.stage.gpu and machine.has_gpu()
        if shares_gpu and any(other.part.stage.gpu for other in others):
            return False  # Two networks may not fit on the machine's one GPU.
        shards, gpu = [*others, shard], self._capacity.on_gpu(shard)
        fits_jobs = self._jobs_needed(shards, gpu) <= self._capacity.most_jobs(gpu)
        return fits_jobs and sum(shard.memory for shard in shards) <= self._capacity.pool

    def is_ready(self, others: Sequence[Shard], shard: Shard) -> bool:
        # dask queues no task that needs resources: the first worker to come would get them all.
        gpu = self._capacity.on_gpu(shard)
        workers = self._watches[gpu].live & self._connected.workers.keys()
        return self._jobs_needed([*others, shard], gpu) <= len(workers)

    def resources(self, shard: Shard) -> dict[str, int]:
        if self._capacity.on_gpu(shard):
            return {"GPU": 1}
        return {"memory": max(1, int(shard.memory))}

    def note_progress(self, shard: Shard) -> None:
        self._watches[self._capacity.on_gpu(shard)].note_progress()

    def is_suspect(self, shard: Shard, worker: str, seconds: float) -> bool:
        if self._capacity.local:
            return True
        whole_job = 0.9 * self._capacity.site.walltime
        if seconds > whole_job:
            raise RunError(
                f"A shard of {shard.part} takes longer than a job lasts: it was stopped after "
                f"{seconds:.0f} seconds. Raise walltime in the site file, and run the study again."
            )
        # Jobs that began together expire together, and one shard may meet several of them.
        return time.monotonic() - self._connected.since[worker] < whole_job

    def log_end(self, shard: Shard, worker: str) -> str:
        return self._watches[self._capacity.on_gpu(shard)].log_end(worker)

    def _jobs_needed(self, shards: Sequence[Shard], gpu: bool) -> int:
        capacity = self._capacity
        shares = (capacity.share(shard) for shard in shards if capacity.on_gpu(shard) == gpu)
        return math.ceil(sum(shares) - _ROUNDING)

    def _scale(self, planned: dict[str, bool]) -> None:
        """Name the workers, where `scale` alone would use a dead one's name, and log, again."""
        spec = self._cluster.new_spec
        self._cluster.worker_spec = {
            name: spec | {"options": spec["options"] | {"gpu": gpu}}
            for name, gpu in planned.items()
        }
        self._cluster.scale(len(planned))


@contextmanager
def open_cluster(
    out: Path, scratch: Path, capacity: Capacity, say: Callable[[str], None]
) -> Iterator[OwnCluster]:
    """Start a scheduler. Its workers come with the work, and all are gone at the end."""
    logs = log_folder(out)
    logs.mkdir(exist_ok=True)
    for pattern in ("*worker-*", "rsa-w-*"):
        for old in logs.glob(pattern):
            old.unlink()
    start = _local_cluster if capacity.local else _queue_cluster
    with ExitStack() as stack:
        stack.enter_context(_logging_to(logs / "scheduler.log"))
        stack.enter_context(dask.config.set(_CONFIG, temporary_directory=str(scratch)))
        cluster, states = start(out, scratch, capacity, stack)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        watches = {gpu: Watch(out, capacity, states, say, gpu=gpu) for gpu in (False, True)}
        yield OwnCluster(client, cluster, capacity, watches)


def _local_cluster(
    out: Path, scratch: Path, capacity: Capacity, stack: ExitStack
) -> tuple[SpecCluster, Callable[[], dict[str, JobState]]]:
    cluster = LocalCluster(
        n_workers=0,
        threads_per_worker=capacity.cores,
        host="127.0.0.1",
        security=_new_keys(scratch),
        scheduler_kwargs=_NO_DASHBOARD,
        silence_logs=False,
        worker_class=LocalWorker,
        logs=log_folder(out),
        keys=scratch,
        room=capacity.memory,
    )
    stack.enter_context(cluster)

    def states() -> dict[str, JobState]:
        workers = cluster.workers.copy().values()
        return {worker.job_id: JobState(pending=False) for worker in workers if worker.is_running()}

    return cluster, states


def _queue_cluster(
    out: Path, scratch: Path, capacity: Capacity, stack: ExitStack
) -> tuple[SpecCluster, Callable[[], dict[str, JobState]]]:
    from clusterrsa.engine.jobs import queue_cluster

    queue = Queue.create(out, "worker", capacity.site.scheduler)
    cluster = queue_cluster(capacity.site, queue, scratch, _new_keys(scratch), _NO_DASHBOARD)
    stack.enter_context(cluster)
    # This goes first: one command cancels every job, where the cluster would give one for each.
    stack.callback(queue.close_quietly)
    return cluster, queue.states


def _new_keys(folder: Path) -> Security:
    """Without TLS, anyone who can reach the scheduler's port could run code as the user."""
    temporary = Security.temporary()
    key, certificate = key_files(folder)
    for file, text in ((key, temporary.tls_worker_key), (certificate, temporary.tls_ca_file)):
        file.touch(mode=0o600)
        file.write_text(text, "ascii")
    files = {
        f"tls_{role}_{kind}": str(file)
        for role in ("client", "scheduler", "worker")
        for kind, file in (("key", key), ("cert", certificate))
    }
    return Security(require_encryption=True, tls_ca_file=str(certificate), **files)


@contextmanager
def _logging_to(file: Path) -> Iterator[None]:
    """Keep dask's tracebacks about lost workers off the terminal. The run handles those."""
    handler = logging.FileHandler(file, "w", "utf-8", errors="backslashreplace")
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
