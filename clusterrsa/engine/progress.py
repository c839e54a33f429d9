"""Tells the user how far a run is: a bar on a terminal, and plain lines in a log."""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from clusterrsa.engine.plan import Shard

_QUIET_SECONDS = 15


class Progress:
    """Counts shards by the name of their stage."""

    def __init__(self) -> None:
        self.total: Counter[str] = Counter()
        self.done: Counter[str] = Counter()
        self.note = ""
        self._bar: Any = None
        self._printed = time.monotonic()

    def say(self, note: str) -> None:
        """Give news of the workers, unless it is the same as before."""
        if note and note != self.note:
            print(note, file=sys.stderr, flush=True)
        self.note = note

    @contextmanager
    def showing(self, shards: Sequence[Shard]) -> Iterator[None]:
        self.total = self.done + Counter(shard.part.stage.name for shard in shards)
        if not sys.stderr.isatty():
            yield
            return
        from rich import progress
        from rich.console import Console

        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
        )
        with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            self._bar = bar
            self._task = bar.add_task(shards[0].part.stage.name, total=sum(map(_weight, shards)))
            yield

    def advance(self, shard: Shard) -> None:
        name = shard.part.stage.name
        self.done[name] += 1
        line = f"{name}: {self.done[name]} of {self.total[name]} shards"
        if self._bar:
            self._bar.update(self._task, advance=_weight(shard), description=line)
        elif (
            self.done[name] == self.total[name] or time.monotonic() > self._printed + _QUIET_SECONDS
        ):
            print(line, file=sys.stderr, flush=True)
            self._printed = time.monotonic()

    def stages(self) -> dict[str, tuple[int, int]]:
        return {name: (self.done[name], total) for name, total in self.total.items()}


def _weight(shard: Shard) -> float:
    return shard.seconds + 0.01
