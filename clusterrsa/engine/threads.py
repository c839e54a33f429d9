"""Shards on the threads of this process. Kernels release the GIL, so they run side by side."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from clusterrsa.engine import machine
from clusterrsa.engine.plan import Shard


@cache
def _blas() -> ThreadpoolController:
    # Finding the libraries takes milliseconds, and NumPy's must be loaded by then.
    import numpy  # noqa: F401

    return ThreadpoolController().select(user_api="blas")


def blas_threads() -> int:
    """The limit that is in force, from threadpoolctl or a variable such as OMP_NUM_THREADS."""
    return min([machine.cores(), *(library["num_threads"] for library in _blas().info())])


def set_blas_threads(count: int) -> None:
    _blas().limit(limits=count)


def outcome(work: Callable[[Shard], Any], shard: Shard) -> Any:
    """The shard's result, or the exception that it raised."""
    try:
        return work(shard)
    except Exception as error:
        return error


class Threads:
    """Keeps `count` cores busy. A shard that runs alone gets them all for BLAS."""

    def __init__(
        self, work: Callable[[Shard], Any], count: int, memory: float, at_once: int | None = None
    ) -> None:
        self._work, self._count, self._memory = work, count, memory
        self._at_once = at_once or count
        self._pool = ThreadPoolExecutor(count, "clusterrsa")
        self._started: list[Shard] = []
        self._running: dict[Future[Any], Shard] = {}

    def __enter__(self) -> Threads:
        self._limits, self._blas_threads = _blas().limit(), 0
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._limits.restore_original_limits()

    def has_room(self, shard: Shard) -> bool:
        shards = [shard, *self._started, *self._running.values()]
        return len(shards) <= self._at_once and sum(s.memory for s in shards) <= self._memory

    def start(self, shard: Shard) -> None:
        self._started.append(shard)

    def take_back(self) -> list[Shard]:
        return []

    def next_done(self) -> tuple[Shard, Any]:
        started, self._started = self._started, []
        if not self._running:
            threads = self._count if len(started) == 1 else 1
            if threads != self._blas_threads:
                set_blas_threads(threads)
                self._blas_threads = threads
            if len(started) == 1:
                return started[0], outcome(self._work, started[0])
        for shard in started:
            self._running[self._pool.submit(outcome, self._work, shard)] = shard
        future = wait(self._running, return_when=FIRST_COMPLETED).done.pop()
        return self._running.pop(future), future.result()
