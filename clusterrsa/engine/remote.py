"""Shards on a dask cluster that someone else looks after."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from clusterrsa.engine.plan import Shard
from clusterrsa.errors import RunError

if TYPE_CHECKING:
    from distributed import Client, Future

# Gives the call that a worker makes for a shard.
Task = Callable[[Shard], Callable[[], Any]]


def submit(client: Client, call: Callable[[], Any], **options: Any) -> Future:
    with warnings.catch_warnings():
        # Scattered arrays would be lost with their worker; those inside a task are not.
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(call, key=f"clusterrsa-{uuid4().hex}", **options)


def threads_of(client: Client) -> int:
    return sum(client.nthreads().values())


class Remote:
    """Keeps twice as many shards at the scheduler as it has threads, however those change."""

    def __init__(self, client: Client, task: Task, max_wait: float = math.inf) -> None:
        self._client, self._task, self._max_wait = client, task, max_wait
        self._running: dict[Future, Shard] = {}
        self._done: SimpleQueue[Future] = SimpleQueue()
        self._staffed = time.monotonic()
        self._count_threads()

    def __enter__(self) -> Remote:
        return self

    def __exit__(self, *error: object) -> None:
        for future in self._running:
            future.release()

    def has_room(self, shard: Shard) -> bool:
        return len(self._running) < 2 * self._threads + 2

    def start(self, shard: Shard) -> None:
        future = submit(self._client, self._task(shard))
        self._running[future] = shard
        future.add_done_callback(self._done.put)

    def next_done(self) -> tuple[Shard, Any]:
        from distributed import KilledWorker

        while True:
            if time.monotonic() > self._counted + 1:
                self._count_threads()
            try:
                future = self._done.get(timeout=0.5)
            except Empty:
                continue
            shard = self._running.pop(future)
            if future.cancelled():
                raise RunError("The dask scheduler has gone, or has cancelled the work.")
            if isinstance(error := future.exception(), KilledWorker):
                error = RunError(f"Workers keep dying on {shard.part}. They may need more memory.")
            return shard, error or future.result()

    def _count_threads(self) -> None:
        if self._client.status != "running":
            raise RunError("The dask scheduler has gone.")
        self._threads, self._counted = threads_of(self._client), time.monotonic()
        if self._threads:
            self._staffed = self._counted
        elif self._counted - self._staffed > self._max_wait:
            raise RunError("The dask scheduler has had no workers for max_wait. Start some.")
