"""The workers that a site file and `--workers` come to."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from clusterrsa.engine import machine
from clusterrsa.engine.plan import Budget, Shard
from clusterrsa.engine.site import Site
from clusterrsa.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

_SHARD_SECONDS = 30  # Long beside the cost of scheduling, and little to lose.


@dataclass(frozen=True)
class Capacity:
    """`jobs` processes of `cores` threads. Shards have `memory` in each, and `pool` in all."""

    site: Site
    local: bool
    jobs: int
    cores: int
    memory: float
    pool: float = math.inf

    @classmethod
    def of(cls, site: Site | None, workers: int | None) -> Capacity:
        site = site or Site()
        if workers is not None and workers < 1:
            raise InputError(f"workers must be at least 1, not {workers}.")
        if site.scheduler != "local" and workers is not None:
            raise InputError(
                f'workers cannot be used with scheduler = "{site.scheduler}". The site file sets '
                "the number of jobs and cores."
            )
        if site.scheduler != "local" and site.nested:
            room = job_memory(site) - machine.INTERPRETER
            return cls(site, False, site.jobs or 4, site.cores, room)
        total: float
        if site.is_queue:
            total, jobs, cores, each = job_memory(site), site.cores, 1, math.inf
        else:
            total, cores, each = machine.memory(), site.cores, site.memory or math.inf
            jobs = workers or site.jobs or machine.cores() // cores
        jobs = max(1, min(jobs, int(total / 2 / machine.INTERPRETER)))
        pool = total - machine.INTERPRETER * (jobs + (jobs > 1))
        return cls(site, True, jobs, cores, min(each - machine.INTERPRETER, pool), pool)

    @classmethod
    def of_client(cls, site: Site | None, client: Client) -> Capacity:
        """Nothing says which shards will share a worker here, so each thread has its share."""
        site = site or Site()
        workers = client.scheduler_info(-1)["workers"].values()
        limits = [(w["memory_limit"] or math.inf, w["nthreads"]) for w in workers]
        if site.memory or not limits:
            limits = [(job_memory(site), site.cores)]
        room = min((memory - machine.INTERPRETER) / threads for memory, threads in limits)
        return cls(site, False, max(1, sum(w["nthreads"] for w in workers)), 1, room)

    @property
    def budget(self) -> Budget:
        site, slots = self.site, self.jobs * self.cores
        limited = site.is_queue or "walltime" in site.model_fields_set
        by_site = site.scheduler != "local" or site.memory
        return Budget(
            slots,
            self.memory,
            min(self.memory / self.cores, self.pool / slots, 1e9),
            site.shard_seconds or _SHARD_SECONDS,
            site.walltime if limited else math.inf,
            site.shard_seconds is not None,
            "Raise `memory` in the site file."
            if by_site
            else "Use fewer workers, a larger machine, or a cluster (--site).",
        )

    def on_gpu(self, shard: Shard) -> bool:
        return shard.part.stage.gpu and self.site.gpus > 0

    def most_jobs(self, gpu: bool) -> int:
        return self.site.gpus if gpu else self.jobs

    def share(self, shard: Shard) -> float:
        """The fraction of a job that a shard takes up."""
        if self.on_gpu(shard):
            return 1
        return max(1 / self.cores, shard.memory / self.memory)

    def threads(self, shard: Shard) -> int:
        """BLAS gets the cores that the shard's memory keeps other shards from using."""
        in_pool = self.jobs * shard.memory / self.pool
        return max(1, int(self.cores * max(self.share(shard), in_pool)))


def job_memory(site: Site) -> int:
    return site.memory or site.cores * 4 * 10**9
