"""Runs shards on a dask cluster, the run's own or the user's. dask chooses each one's worker."""

from __future__ import annotations

import math
import time
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from clusterrsa.engine.plan import Shard
from clusterrsa.errors import RunError, byte_size

if TYPE_CHECKING:
    from distributed import Client, Future, KilledWorker

ATTEMPTS = 4  # A shard is given up when it has lost this many workers.
_TICK = 0.1  # Seconds between two looks at the cluster.

# Gives the call that a worker makes for a shard.
Task = Callable[[Shard], Callable[[], Any]]


class Cluster:
    """A dask cluster that someone else looks after. `OwnCluster` also supplies the workers."""

    def __init__(self, client: Client, max_wait: float = math.inf) -> None:
        self.client, self._max_wait = client, max_wait
        self.threads = 0
        self._counted = -math.inf
        self._last_staffed = time.monotonic()

    def tend(self, shards: Sequence[Shard]) -> None:
        """Keep up with the workers, and raise if these shards can expect none."""
        now = time.monotonic()
        if now < self._counted + 1:
            return
        self.threads, self._counted = sum(self.client.nthreads().values()), now
        if self.threads:
            self._last_staffed = now
        elif now - self._last_staffed > self._max_wait:
            raise RunError("The dask scheduler has had no workers for max_wait. Start some.")

    def has_room(self, others: Sequence[Shard], shard: Shard) -> bool:
        """Whether to take the shard in hand. A backlog lets an adaptive cluster grow."""
        return len(others) < 2 * self.threads + 2

    def is_ready(self, others: Sequence[Shard], shard: Shard) -> bool:
        """Whether the scheduler may have the shard, beside the others that it has."""
        return True

    def resources(self, shard: Shard) -> dict[str, int] | None:
        """What the shard takes of the resources that workers declare."""
        return None

    def note_progress(self, shard: Shard) -> None:
        """Learn that a worker has seen a shard through."""

    def is_suspect(self, shard: Shard, worker: str, seconds: float) -> bool:
        """Whether a shard may have caused the death of its worker, that long after it began."""
        return True

    def log_end(self, shard: Shard, worker: str) -> str:
        """The last words of the shard's worker, if they are known."""
        return ""


class Execution:
    """A dask cluster as `Workers`. With `fetch`, results come back; otherwise they are on disk."""

    def __init__(self, cluster: Cluster, task: Task, *, fetch: bool = False) -> None:
        self._cluster, self._task, self._fetch = cluster, task, fetch
        self._waiting: list[Shard] = []
        self._running: dict[Future, Shard] = {}
        self._submitted: dict[Shard, float] = {}
        self._done: SimpleQueue[Future] = SimpleQueue()
        self._losses: Counter[Shard] = Counter()

    def __enter__(self) -> Execution:
        self._cluster.tend([])
        return self

    def __exit__(self, *error: object) -> None:
        for future in self._running:
            future.release()

    def has_room(self, shard: Shard) -> bool:
        return self._cluster.has_room(self._in_hand(), shard)

    def start(self, shard: Shard) -> None:
        self._waiting.append(shard)

    def take_back(self) -> list[Shard]:
        waiting, self._waiting = self._waiting, []
        return waiting

    def next_done(self) -> tuple[Shard, Any]:
        from distributed import KilledWorker

        while True:
            self._submit_waiting()
            try:
                future = self._done.get(timeout=_TICK)
            except Empty:
                continue
            shard = self._running.pop(future)
            outcome = self._outcome(future)
            # dask would compute the shard again if the worker that holds its result died.
            future.release()
            if not isinstance(outcome, KilledWorker):
                self._cluster.note_progress(shard)
                return shard, outcome
            self._retry(shard, outcome)

    def _in_hand(self) -> list[Shard]:
        return [*self._waiting, *self._running.values()]

    def _submit_waiting(self) -> None:
        cluster = self._cluster
        if cluster.client.status != "running":
            raise RunError("The dask scheduler has gone. Run the study again to resume.")
        cluster.tend(self._in_hand())
        full: set[bool] = set()  # Of the workers with a GPU and those without, which are full.
        for shard in list(self._waiting):
            gpu = shard.part.stage.gpu
            if gpu not in full and cluster.is_ready(list(self._running.values()), shard):
                self._submit(shard)
            else:
                full.add(gpu)

    def _submit(self, shard: Shard) -> None:
        with warnings.catch_warnings():
            # Scattered arrays would be lost with their worker; those inside a task are not.
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._cluster.client.submit(
                self._task(shard),
                key=f"clusterrsa-{uuid4().hex}",
                resources=self._cluster.resources(shard),
            )
        self._waiting.remove(shard)
        self._running[future] = shard
        self._submitted[shard] = time.monotonic()
        future.add_done_callback(self._done.put)

    def _outcome(self, future: Future) -> Any:
        if future.cancelled():
            raise RunError("The dask scheduler has gone, or has cancelled the work.")
        if future.status == "error":
            return future.exception()
        return future.result() if self._fetch else None

    def _retry(self, shard: Shard, death: KilledWorker) -> None:
        worker, seconds = death.last_worker.name, time.monotonic() - self._submitted[shard]
        if self._cluster.is_suspect(shard, worker, seconds):
            self._losses[shard] += death.allowed_failures + 1
        if self._losses[shard] >= ATTEMPTS:
            raise RunError(
                f"{self._losses[shard]} workers died while running one shard of {shard.part}, "
                f"which was expected to need {byte_size(shard.memory)}. They may need more memory "
                f"or walltime. {self._cluster.log_end(shard, worker)}".strip()
            )
        self._waiting.insert(0, shard)
