"""Runs stages with no files, for calls from Python."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from clusterrsa.engine import machine
from clusterrsa.engine.execute import Cluster, Execution
from clusterrsa.engine.plan import Budget, Graph, Part, Shard, identity, needed
from clusterrsa.engine.schedule import execute
from clusterrsa.engine.shards import bind, join, whole
from clusterrsa.engine.threads import Threads, blas_threads
from clusterrsa.stage import Stage, Stream

if TYPE_CHECKING:
    import xarray as xr
    from distributed import Client


class DirectRunner:
    """Keeps the datasets that were asked for, and frees the others after their last use.

    Parameters
    ----------
    workers
        Threads to use. Default: as many as BLAS may use.
    client
        A dask client, whose workers then do the work.
    shard_seconds
        Cuts every span into shards of about this estimated time.
    """

    def __init__(
        self,
        workers: int | None = None,
        client: Client | None = None,
        shard_seconds: float | None = None,
    ) -> None:
        self._workers, self._client, self._shard_seconds = workers, client, shard_seconds
        self._graph = Graph(identity)
        self._pieces: dict[str, dict[range, xr.Dataset]] = {}

    def compute(self, stages: Sequence[Stage], *, here: bool = False) -> None:
        targets = self._graph.parts(stages)
        parts = needed(targets, lambda part: part.key in self._pieces)
        if not parts:
            return
        client = None if here else self._client
        if client:
            count = max(1, sum(client.nthreads().values()))
        else:
            count = self._workers or blas_threads()
        room = machine.memory() - machine.INTERPRETER
        budget = Budget(
            count,
            math.inf if client else room,
            min(room / 2 / count, 1e9),
            self._shard_seconds or math.inf,
            forced=self._shard_seconds is not None,
        )
        shards = [shard for part in parts for shard in budget.cut(part)]
        kept = {*self._pieces, *(part.key for part in targets)}
        with self._open_workers(client, count, room) as workers:
            left = Counter(shard.part for shard in shards)
            uses = Counter(upstream.key for part in parts for upstream in part.upstream())
            arrived: dict[Part, dict[range, xr.Dataset]] = defaultdict(dict)
            for shard, dataset in execute(shards, workers):
                part = shard.part
                arrived[part][shard.piece] = dataset
                if len(arrived[part]) == left[part]:
                    self._pieces[part.key] = arrived.pop(part)
                    for upstream in part.upstream():
                        uses[upstream.key] -= 1
                        if not uses[upstream.key] and upstream.key not in kept:
                            del self._pieces[upstream.key]

    def read(self, stage: Stage, subject: str | None = None) -> xr.Dataset:
        part = self._graph.part(stage, subject)
        return self._load(part, part.extent)

    def _open_workers(self, client: Client | None, count: int, room: float) -> Execution | Threads:
        if client:
            return Execution(Cluster(client), self._task, fetch=True)
        return Threads(self._run, count, room)

    def _load(self, part: Part, wanted: range) -> xr.Dataset:
        pieces = self._pieces[part.key]
        order = sorted(pieces, key=lambda piece: piece.start)
        return join(part.stage.span, order, pieces.__getitem__, wanted)

    def _run(self, shard: Shard) -> xr.Dataset:
        return self._task(shard)()

    def _task(self, shard: Shard) -> Callable[[], xr.Dataset]:
        return partial(_call, bind(shard, self._load))


def _call(function: Callable[[], xr.Dataset | Stream]) -> xr.Dataset:
    return whole(function())
