"""Hands shards to workers as their inputs become ready."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from clusterrsa.engine.plan import Part, Shard, needed
from clusterrsa.errors import InputError, listing


class Workers(Protocol):
    """Somewhere for shards to run."""

    def has_room(self, shard: Shard) -> bool:
        """Whether the shard may start beside those that are running."""

    def start(self, shard: Shard) -> None:
        """Begin the shard's work."""

    def next_done(self) -> tuple[Shard, Any]:
        """Wait for a shard, and give its result or the exception that it raised."""


def execute(shards: Sequence[Shard], workers: Workers) -> Iterator[tuple[Shard, Any]]:
    """Run the shards, earlier ones first, and yield each with its result.

    After an `InputError`, only the stages that met one go on, so that one pass finds every bad
    subject. Other errors are raised as soon as the running shards have ended.
    """
    queue = _Queue(shards)
    refused: dict[Part, InputError] = {}
    failure: BaseException | None = None
    running = 0
    while True:
        while (shard := queue.peek()) and (not running or workers.has_room(shard)):
            workers.start(queue.pop())
            running += 1
        if not running:
            break
        shard, outcome = workers.next_done()
        running -= 1
        if isinstance(outcome, InputError):
            refused[shard.part] = outcome
            queue.narrow(list(refused))
        elif isinstance(outcome, BaseException):
            failure = failure or outcome
            queue.narrow([])
        else:
            yield shard, outcome
            queue.done(shard)
    if failure:
        raise failure
    if refused:
        raise InputError(_explain({s.part: refused[s.part] for s in shards if s.part in refused}))


class _Queue:
    """The shards whose inputs are all there, in the order of the plan."""

    def __init__(self, shards: Sequence[Shard]) -> None:
        self._shards = shards
        self._parts = {shard.part.key: shard.part for shard in shards}
        self._allowed = set(self._parts)
        self._left = Counter(shard.part.key for shard in shards)
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, shard in enumerate(shards):
            self._positions[shard.part.key].append(position)
        self._users: dict[str, list[str]] = defaultdict(list)
        self._awaited: Counter[str] = Counter()
        for key, part in self._parts.items():
            for upstream in {upstream.key for upstream in part.upstream()} & self._allowed:
                self._users[upstream].append(key)
                self._awaited[key] += 1
        self._ready = [i for i, shard in enumerate(shards) if not self._awaited[shard.part.key]]
        self._stopped = False

    def peek(self) -> Shard | None:
        while self._ready and self._shards[self._ready[0]].part.key not in self._allowed:
            self.pop()
        return self._shards[self._ready[0]] if self._ready and not self._stopped else None

    def pop(self) -> Shard:
        return self._shards[heapq.heappop(self._ready)]

    def done(self, shard: Shard) -> None:
        self._left[shard.part.key] -= 1
        if not self._left[shard.part.key]:
            for user in self._users[shard.part.key]:
                self._awaited[user] -= 1
                if not self._awaited[user]:
                    for position in self._positions[user]:
                        heapq.heappush(self._ready, position)

    def narrow(self, refused: Sequence[Part]) -> None:
        """Keep only the other subjects of the refused parts' stages, and what they need."""
        self._stopped |= not refused
        stages = {part.stage for part in refused}
        others = [part for part in self._parts.values() if part.stage in stages]
        self._allowed = {part.key for part in needed(others)} - {part.key for part in refused}


def _explain(refused: dict[Part, InputError]) -> str:
    alike: dict[tuple[str, str], list[Part]] = defaultdict(list)
    for part, error in refused.items():
        alike[part.stage.name, str(error)].append(part)
    return "\n".join(
        f"{parts[0]}: {message}"
        if len(parts) == 1 or parts[0].subject is None
        else f"{name}, subjects {listing(part.subject for part in parts)}: {message}"
        for (name, message), parts in alike.items()
    )
