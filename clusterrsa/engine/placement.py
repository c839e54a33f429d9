"""Chooses where a run's shards go, and starts a cluster only when there is work for it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING
from uuid import uuid4

from clusterrsa.engine.capacity import Capacity
from clusterrsa.engine.execute import Cluster, Execution, Task
from clusterrsa.engine.nfs import await_files
from clusterrsa.engine.plan import Budget, Shard
from clusterrsa.engine.queues import Queue
from clusterrsa.engine.schedule import Workers
from clusterrsa.engine.site import Site
from clusterrsa.engine.store import Store
from clusterrsa.engine.task import Plan, run_shard, save_plan
from clusterrsa.engine.threads import Threads
from clusterrsa.errors import InputError, RunError
from clusterrsa.version import __version__

if TYPE_CHECKING:
    from distributed import Client

START_SECONDS = 3  # What a local cluster must save to be worth starting.


class Placement:
    """This process, a cluster of the run's own, or one that already runs."""

    def __init__(
        self,
        site: Site | None,
        workers: int | None,
        client: Client | None,
        say: Callable[[str], None],
    ) -> None:
        self._site, self._client, self._say = site or Site(), client, say
        if client and (workers or self._site.model_fields_set - {"shard_seconds"}):
            raise InputError("A dask client cannot be used with workers or a site. Give only one.")
        if not self._site.nested and not os.environ.keys() & {"SLURM_JOB_ID", "PBS_JOBID"}:
            raise InputError(
                "The site file has nested = false, so the study runs inside one job. "
                "Use `clusterrsa submit` to queue it."
            )
        self._capacity = Capacity.of(site, workers)
        self._cluster: Cluster | None = None
        self._stack = ExitStack()

    def open(self, store: Store) -> None:
        self._store = store
        if leftovers := Queue.recorded(store.out, "worker"):
            leftovers.close_quietly()

    def close(self) -> None:
        self._stack.close()
        self._cluster = None
        if self._site.address:
            self._client = None

    def budget(self, here: bool) -> Budget:
        if here:
            return Capacity.of(None, 1).budget
        if client := self._their_client():
            self._capacity = Capacity.of_client(self._site, client)
        return self._capacity.budget

    def workers(self, shards: list[Shard], here: bool) -> AbstractContextManager[Workers]:
        capacity = self._capacity
        client = None if here else self._their_client()
        if client:
            return self._on_cluster(Cluster(client, self._site.max_wait), shards)
        if here or not self._repays_cluster(shards):
            # On a busy machine, BLAS threads that wait for each other slow small work down.
            large = max(shard.seconds for shard in shards) > START_SECONDS
            cores = capacity.jobs * capacity.cores if capacity.local and large else 1
            return Threads(self._store.run, cores, capacity.pool, at_once=1)
        if self._cluster is None:
            from clusterrsa.engine.cluster import open_cluster

            opened = open_cluster(self._store.out, self._store.scratch, capacity, self._say)
            self._cluster = self._stack.enter_context(opened)
        return self._on_cluster(self._cluster, shards)

    def has_workers_for(self, shards: list[Shard]) -> bool:
        """Whether other processes are at hand, or local ones are worth starting."""
        if self._cluster or self._their_client():
            return True
        return self._capacity.local and self._repays_cluster(shards)

    @contextmanager
    def _on_cluster(self, cluster: Cluster, shards: list[Shard]) -> Iterator[Workers]:
        with Execution(cluster, self._task(shards)) as execution:
            yield execution
        if not self._capacity.local:
            written = [file for shard in shards for file in self._store.files(shard)]
            await_files(self._store.out, written)

    def _repays_cluster(self, shards: list[Shard]) -> bool:
        capacity = self._capacity
        if not capacity.local or self._cluster:
            return True
        slots = capacity.jobs * capacity.cores
        if slots == 1 or self._site.shard_seconds:
            return slots > 1
        seconds = [shard.seconds for shard in shards]
        in_parallel = max(*seconds, sum(seconds) / slots)
        return sum(seconds) - in_parallel > START_SECONDS

    def _their_client(self) -> Client | None:
        if self._client is None and self._site.address:
            from distributed import Client

            try:
                client = Client(self._site.address, timeout=10, set_as_default=False)
            except (OSError, ValueError, TypeError, RuntimeError) as error:
                raise RunError(
                    f"There is no dask scheduler to reach at {self._site.address}: {error}. "
                    "Check `address` in the site file."
                ) from None
            self._client = self._stack.enter_context(client)
        return self._client

    def _task(self, shards: list[Shard]) -> Task:
        # A new name each time, since other nodes may still have the last plan in their cache.
        plan = self._store.scratch / f"{uuid4().hex}.plan"
        digest = save_plan(plan, Plan(self._store, shards, self._capacity.local))
        numbers = {shard: number for number, shard in enumerate(shards)}
        return lambda shard: partial(
            run_shard, __version__, str(plan), digest, numbers[shard], self._capacity.threads(shard)
        )
