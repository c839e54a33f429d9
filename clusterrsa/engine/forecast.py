"""What a run would take, from the stages' estimates alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clusterrsa.engine import machine
from clusterrsa.engine.capacity import Capacity
from clusterrsa.engine.plan import Graph, identity, needed
from clusterrsa.engine.site import Site
from clusterrsa.stage import Stage

_FILES_PER_OUTPUT, _BYTES_PER_FILE = 60, 4e6
# Seconds to load a shard's inputs and commit it, to make a zarr store, and to write a byte.
_SHARD_SECONDS, _OUTPUT_SECONDS, _BYTE_SECONDS = 0.005, 0.05, 1.5e-9


class Planning(NamedTuple):
    """What the driver needs to plan: its peak bytes, the bytes that it then keeps, and seconds.

    `libraries` are the bytes that shards leave loaded in a process.
    """

    peak: float = 0
    held: float = 0
    seconds: float = 0
    libraries: float = 0


@dataclass(frozen=True)
class Forecast:
    """The shards, the bytes and files on disk, and the `seconds` on one core.

    Attributes
    ----------
    memory
        The peak bytes of any one process, such as the only one of a run with one worker.
    workers, total_memory
        How many workers this machine would run, and the peak bytes of all its processes.
    """

    shards: int
    memory: float
    disk: float
    files: int
    seconds: float
    workers: int
    total_memory: float


def forecast(
    stages: Sequence[Stage],
    site: Site | None,
    workers: int | None,
    planning: Planning | None = None,
) -> Forecast:
    """Plan a run into an empty folder. A shard that cannot fit a worker is an `InputError`."""
    planning = planning or Planning()
    capacity = Capacity.of(site, workers)
    parts = needed(Graph(identity).parts(stages))
    shards = [shard for part in parts for shard in capacity.budget.cut(part)]
    outputs = [part for part in parts if part.stage.publish]
    disk = sum(part.disk for part in parts)

    needs = sorted((shard.memory for shard in shards), reverse=True)
    largest = max(needs, default=0)
    # A single local worker is the driver itself.
    beside = planning.held + planning.libraries if capacity.local else 0
    memory = machine.INTERPRETER + max(planning.peak, largest + beside)
    jobs = capacity.jobs if capacity.local else 0
    together = min(capacity.pool, sum(needs[: jobs * capacity.cores]))
    total_memory = (
        (1 + jobs) * (machine.INTERPRETER + planning.libraries) + planning.held + together
    )

    overhead = _SHARD_SECONDS * len(shards) + _OUTPUT_SECONDS * len(outputs) + _BYTE_SECONDS * disk
    return Forecast(
        shards=len(shards),
        memory=memory,
        disk=disk,
        files=len(shards) + sum(_FILES_PER_OUTPUT + int(p.disk / _BYTES_PER_FILE) for p in outputs),
        seconds=planning.seconds + overhead + sum(shard.seconds for shard in shards),
        workers=jobs,
        total_memory=max(memory, total_memory),
    )
