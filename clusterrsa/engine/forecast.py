"""What a run would take, from the stages' estimates alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from clusterrsa.engine import machine
from clusterrsa.engine.capacity import Capacity
from clusterrsa.engine.plan import Graph, identity, needed
from clusterrsa.engine.site import Site
from clusterrsa.stage import Stage

_FILES_PER_OUTPUT, _BYTES_PER_FILE = 60, 4e6


@dataclass(frozen=True)
class Forecast:
    """`memory` is a worker's peak in bytes, and `seconds` the time on one core."""

    shards: int
    memory: float
    disk: float
    files: int
    seconds: float


def forecast(stages: Sequence[Stage], site: Site | None, workers: int | None) -> Forecast:
    """Plan a run into an empty folder. A shard that cannot fit a worker is an `InputError`."""
    budget = Capacity.of(site, workers).budget
    parts = needed(Graph(identity).parts(stages))
    shards = [shard for part in parts for shard in budget.cut(part)]
    outputs = [part for part in parts if part.stage.publish]
    return Forecast(
        shards=len(shards),
        memory=max((shard.memory for shard in shards), default=0) + machine.INTERPRETER,
        disk=sum(part.disk for part in parts),
        files=len(shards) + sum(_FILES_PER_OUTPUT + int(p.disk / _BYTES_PER_FILE) for p in outputs),
        seconds=sum(shard.seconds for shard in shards),
    )
