"""Stages become parts, one for each subject, and parts are cut along their span into shards."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from clusterrsa.errors import InputError, byte_size
from clusterrsa.stage import Stage

WHOLE = range(1)  # The one piece of a part that has no span.


@dataclass(eq=False)
class Part:
    """One stage for one subject. Parts with the same `key` give the same Dataset."""

    stage: Stage
    subject: str | None
    inputs: Mapping[str, Source | list[Source]]
    key: str = ""

    def __str__(self) -> str:
        return self.stage.name + ("" if self.subject is None else f", subject {self.subject}")

    @property
    def own_parameters(self) -> Mapping[str, Any]:
        return {} if self.subject is None else (self.stage.subjects or {})[self.subject]

    @property
    def extent(self) -> range:
        return range(self.stage.span.size) if self.stage.span else WHOLE

    @property
    def disk(self) -> float:
        return self.stage.disk / len(self.stage.subjects or [None])

    def upstream(self) -> Iterator[Part]:
        for given in self.inputs.values():
            for source in given if isinstance(given, list) else [given]:
                yield from source.values() if isinstance(source, dict) else [source]


Source = Part | dict[str, Part]


@dataclass(frozen=True, eq=False)
class Shard:
    """One call of a stage's function."""

    part: Part
    piece: range

    @property
    def memory(self) -> float:
        stage = self.part.stage
        return stage.memory + (stage.span.memory * len(self.piece) if stage.span else 0)

    @property
    def seconds(self) -> float:
        stage = self.part.stage
        return stage.seconds + (stage.span.seconds * len(self.piece) if stage.span else 0)


class Graph:
    """Builds each part once, and has `identify` give it a key."""

    def __init__(self, identify: Callable[[Part], str]) -> None:
        self._identify = identify
        self._parts: dict[tuple[Stage, str | None], Part] = {}

    def parts(self, stages: Iterable[Stage]) -> list[Part]:
        return [
            self.part(stage, subject)
            for stage in stages
            for subject in ([None] if stage.subjects is None else stage.subjects)
        ]

    def part(self, stage: Stage, subject: str | None) -> Part:
        if stage.subjects is None:
            subject = None
        elif subject not in stage.subjects:
            raise KeyError(f"the stage {stage.name!r} has no part for subject {subject!r}")
        if (stage, subject) not in self._parts:
            inputs = {
                name: self._source(given, subject)
                if isinstance(given, Stage)
                else [self._source(one, subject) for one in given]
                for name, given in stage.inputs.items()
            }
            part = Part(stage, subject, inputs)
            part.key = self._identify(part)
            self._parts[stage, subject] = part
        return self._parts[stage, subject]

    def _source(self, stage: Stage, subject: str | None) -> Source:
        if subject is None and stage.subjects is not None:
            return {name: self.part(stage, name) for name in stage.subjects}
        return self.part(stage, subject)


def identity(part: Part) -> str:
    """A key with no hashing: what `Stage.only` leaves as it was. A graph keeps these alive."""
    stage = part.stage
    own = id(part.own_parameters) if part.own_parameters else None
    objects = map(id, (stage.function, stage.inputs, stage.parameters, stage.span))
    return repr((*objects, part.subject, own))


def needed(targets: Iterable[Part], done: Callable[[Part], bool] = lambda _: False) -> list[Part]:
    """The distinct parts that stand between what is done and the targets, each after its inputs.

    The order is depth first, so one subject's intermediates are used before the next one's exist.
    """
    seen: set[str] = set()
    order: list[Part] = []

    def visit(part: Part) -> None:
        if part.key not in seen:
            seen.add(part.key)
            if not done(part):
                for upstream in part.upstream():
                    visit(upstream)
                order.append(part)

    for target in targets:
        visit(target)
    return order


@dataclass(frozen=True)
class Budget:
    """What shards are cut to fit.

    Attributes
    ----------
    workers
        How many shards can run at once.
    memory, share
        The most bytes that one shard may have, and what it gets when all workers are busy.
    seconds, walltime
        How long a shard should take, and how long it may.
    forced
        Whether `seconds` holds even where cutting wastes work.
    remedy
        What to do about a shard that does not fit.
    """

    workers: int
    memory: float
    share: float
    seconds: float = math.inf
    walltime: float = math.inf
    forced: bool = False
    remedy: str = "Use a machine with more memory."

    def cut(self, part: Part, gap: range | None = None) -> list[Shard]:
        """Even shards that cover a stretch of the part's span, by default all of it."""
        gap = part.extent if gap is None else gap
        step = part.stage.span.step if part.stage.span else 1
        smallest = Shard(part, gap[:step])
        if smallest.memory > self.memory:
            raise InputError(
                f"{part.stage.name} needs {byte_size(smallest.memory)} of memory at once, and a "
                f"worker has {byte_size(max(self.memory, 0))} free for it. {self.remedy}"
            )
        steps = math.ceil(len(gap) / step)
        if steps <= 1:
            return [Shard(part, gap)]
        count = min(steps, self._count(part.stage, steps))
        edges = [steps * index // count * step for index in range(count + 1)]
        return [Shard(part, gap[start:stop]) for start, stop in pairwise(edges)]

    def _count(self, stage: Stage, steps: int) -> int:
        span = stage.span
        assert span is not None

        def pieces(room: float, cost: float) -> int:
            fit = min(steps, room / (cost * span.step)) if cost else steps
            return math.ceil(steps / max(1, int(fit)))

        room = min(self.memory - stage.memory, max(self.share - stage.memory, stage.memory / 2))
        count = pieces(room, span.memory)
        if self.forced:
            return max(count, pieces(self.seconds, span.seconds) if span.seconds else 1)
        # Every shard pays `stage.seconds` again. Estimates are rough, so keep well inside a job.
        seconds = min(max(self.seconds, 20 * stage.seconds), self.walltime / 4 - stage.seconds)
        count = max(count, pieces(seconds, span.seconds))
        # Give all workers an equal number of shards, where the work repays it.
        sharing = math.ceil(self.workers / len(stage.subjects or [None]))
        worthwhile = int(steps * span.step * span.seconds / max(stage.seconds / 2, 0.02))
        return max(count, min(math.ceil(count / sharing) * sharing, worthwhile))
