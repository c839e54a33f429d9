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

_MEMORY_PER_CORE = 4 * 10**9  # What a job asks for by default.
_USUAL_SHARD_MEMORY = 1e9  # Larger shards would gain no speed.
_SHARD_SECONDS = 30  # Long beside the cost of scheduling, and little to lose.


@dataclass(frozen=True)
class Capacity:
    """At most `jobs` worker processes, of `cores` threads each.

    Attributes
    ----------
    local
        Whether the workers are on this machine.
    memory, pool
        The bytes that shards may take together in one worker, and in all workers.
    """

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
        if site.is_queue:  # The whole study runs inside one job.
            return cls._on_one_machine(site, site.cores, 1, math.inf, job_memory(site))
        jobs = workers or site.jobs or machine.cores() // site.cores
        return cls._on_one_machine(
            site, jobs, site.cores, site.memory or math.inf, machine.memory()
        )

    @classmethod
    def _on_one_machine(
        cls, site: Site, jobs: int, cores: int, worker_memory: float, total_memory: float
    ) -> Capacity:
        # The interpreters may take half of the memory. A single worker is the driver itself.
        jobs = max(1, min(jobs, int(total_memory / 2 / machine.INTERPRETER)))
        interpreters = jobs + 1 if jobs > 1 else 1
        pool = total_memory - interpreters * machine.INTERPRETER
        return cls(site, True, jobs, cores, min(worker_memory - machine.INTERPRETER, pool), pool)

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
        walltime = math.inf
        if site.is_queue or "walltime" in site.model_fields_set:
            walltime = site.walltime
        remedy = "Use fewer workers, a larger machine, or a cluster (--site)."
        if site.scheduler != "local" or site.memory:
            remedy = "Raise `memory` in the site file."
        return Budget(
            workers=slots,
            memory=self.memory,
            share=min(self.memory / self.cores, self.pool / slots, _USUAL_SHARD_MEMORY),
            seconds=site.shard_seconds or _SHARD_SECONDS,
            walltime=walltime,
            forced=site.shard_seconds is not None,
            remedy=remedy,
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
    return site.memory or site.cores * _MEMORY_PER_CORE
