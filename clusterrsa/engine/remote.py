"""Shards on the workers of a dask cluster."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from clusterrsa.engine.plan import Shard
from clusterrsa.errors import RunError

if TYPE_CHECKING:
    from distributed import Client, Future


class Remote:
    """Keeps the workers of someone else's dask cluster busy."""

    def __init__(self, client: Client, task: Callable[[Shard], Callable[[], Any]]) -> None:
        self.client, self._task = client, task
        self.running: dict[Future, Shard] = {}
        self._done: SimpleQueue[Future] = SimpleQueue()
        self._capacity = 2 * threads_of(client)

    def __enter__(self) -> Remote:
        return self

    def __exit__(self, *error: object) -> None:
        for future in self.running:
            future.release()

    def has_room(self, shard: Shard) -> bool:
        return len(self.running) < self._capacity

    def start(self, shard: Shard) -> None:
        with warnings.catch_warnings():
            # Scattered arrays would be lost with their worker; those inside a task are not.
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self.client.submit(self._task(shard), key=f"clusterrsa-{uuid4().hex}")
        self.running[future] = shard
        future.add_done_callback(self._done.put)

    def next_done(self) -> tuple[Shard, Any]:
        while True:
            try:
                future = self._done.get(timeout=0.5)
            except Empty:
                if self.client.status != "running":
                    raise RunError("The dask scheduler has gone.") from None
            else:
                return self.running.pop(future), future.exception() or future.result()


def threads_of(client: Client) -> int:
    return max(1, sum(client.nthreads().values()))
