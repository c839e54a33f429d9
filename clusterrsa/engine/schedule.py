"""Hands shards to workers as their inputs become ready."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from clusterrsa.engine.plan import Part, Shard, needed
from clusterrsa.errors import InputError, subject_lines
from clusterrsa.stage import Stage


class Workers(Protocol):
    """Somewhere for shards to run."""

    def has_room(self, shard: Shard) -> bool:
        """Whether the shard may start beside those that are running."""

    def start(self, shard: Shard) -> None:
        """Begin the shard's work."""

    def take_back(self) -> list[Shard]:
        """Give up the shards that were started, but still wait for a worker."""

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
        # Shards that wait for a GPU stand in a line of their own, and hold up no others.
        for gpu in (False, True):
            while (shard := queue.peek(gpu)) and (not running or workers.has_room(shard)):
                workers.start(queue.pop(gpu))
                running += 1
        if not running:
            break
        shard, outcome = workers.next_done()
        running -= 1
        if not isinstance(outcome, BaseException):
            yield shard, outcome
            queue.done(shard)
            continue
        if isinstance(outcome, InputError):
            refused[shard.part] = outcome
            queue.narrow(list(refused))
        else:
            failure = failure or outcome
            queue.narrow([])
        for waiting in workers.take_back():
            queue.push(waiting)
            running -= 1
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
        self._positions = {shard: position for position, shard in enumerate(shards)}
        self._shards_of: dict[str, list[Shard]] = defaultdict(list)
        for shard in shards:
            self._shards_of[shard.part.key].append(shard)
        self._users: dict[str, list[str]] = defaultdict(list)
        self._awaited: Counter[str] = Counter()
        for key, part in self._parts.items():
            for upstream in {upstream.key for upstream in part.upstream()} & self._allowed:
                self._users[upstream].append(key)
                self._awaited[key] += 1
        self._stopped = False
        self._ready: dict[bool, list[int]] = {False: [], True: []}
        for shard in shards:
            if not self._awaited[shard.part.key]:
                self.push(shard)

    def push(self, shard: Shard) -> None:
        heapq.heappush(self._ready[shard.part.stage.gpu], self._positions[shard])

    def peek(self, gpu: bool) -> Shard | None:
        while self._ready[gpu] and not self._stopped:
            shard = self._shards[self._ready[gpu][0]]
            if shard.part.key in self._allowed:
                return shard
            self.pop(gpu)
        return None

    def pop(self, gpu: bool) -> Shard:
        return self._shards[heapq.heappop(self._ready[gpu])]

    def done(self, shard: Shard) -> None:
        self._left[shard.part.key] -= 1
        if not self._left[shard.part.key]:
            for user in self._users[shard.part.key]:
                self._awaited[user] -= 1
                if not self._awaited[user]:
                    for ready in self._shards_of[user]:
                        self.push(ready)

    def narrow(self, refused: Sequence[Part]) -> None:
        """Keep only the other subjects of the refused parts' stages, and what they need."""
        self._stopped |= not refused
        stages = {part.stage for part in refused}
        others = [part for part in self._parts.values() if part.stage in stages]
        self._allowed = {part.key for part in needed(others)} - {part.key for part in refused}


def _explain(refused: dict[Part, InputError]) -> str:
    lines = []
    by_stage: dict[Stage, dict[str, str]] = defaultdict(dict)
    for part, error in refused.items():
        if part.subject is None:
            lines.append(f"{part}: {error}")
        else:
            by_stage[part.stage][part.subject] = str(error)
    for stage, messages in by_stage.items():
        total = len(stage.subjects or ())
        lines += [f"{stage.name}, {line}" for line in subject_lines(messages, total)]
    return "\n".join(dict.fromkeys(lines))
