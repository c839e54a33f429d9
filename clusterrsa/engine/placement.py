"""Chooses where a run's shards go, and starts a cluster only when there is work for it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from clusterrsa.engine.capacity import Capacity
from clusterrsa.engine.plan import Budget, Shard
from clusterrsa.engine.progress import Progress
from clusterrsa.engine.schedule import Workers
from clusterrsa.engine.site import Site
from clusterrsa.engine.store import Store
from clusterrsa.engine.threads import Threads

if TYPE_CHECKING:
    from distributed import Client

_START_SECONDS = 4  # What a local cluster must save to be worth starting.


class Placement:
    def __init__(
        self, site: Site | None, workers: int | None, client: Client | None, progress: Progress
    ) -> None:
        self._capacity = Capacity.of(site, workers)
        self.has_started = False

    def open(self, store: Store) -> None:
        self._store = store

    def budget(self, here: bool) -> Budget:
        return self._capacity.budget

    def workers(self, shards: Sequence[Shard], here: bool) -> AbstractContextManager[Workers]:
        return Threads(self._store.run, self._capacity.jobs, 0)

    def close(self) -> None:
        pass
