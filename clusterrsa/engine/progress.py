"""Tells the user how far a run is: a line for work that took a while, and on a terminal a bar."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic
from typing import Any

from clusterrsa.engine.plan import Shard

# Seconds since the last line, before one for a finished stage and one for an unfinished stage.
_NOTICEABLE, _QUIET = 1, 15


class Progress:
    """Counts shards by the name of their stage."""

    def __init__(self) -> None:
        self.total: Counter[str] = Counter()
        self.done: Counter[str] = Counter()
        self.note = ""
        self._bar: Any = None
        self._started = self._printed = monotonic()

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

        # The text changes in length, so it comes last and the bar stays in place.
        columns = (
            progress.TimeElapsedColumn(),
            progress.BarColumn(24),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.description}", markup=False),
        )
        console = Console(stderr=True, highlight=False)
        self._bar = progress.Progress(*columns, console=console, transient=True)
        self._task = self._bar.add_task(self._earliest(), total=sum(map(_weight, shards)))
        self._bar.tasks[0].start_time = self._started
        with self._bar:
            yield

    def advance(self, shard: Shard) -> None:
        name, now = shard.part.stage.name, monotonic()
        self.done[name] += 1
        elapsed, waited = now - self._started, now - self._printed
        if self._bar:
            self._bar.update(self._task, advance=_weight(shard), description=self._earliest())
        if self.done[name] == self.total[name]:
            is_due = waited >= _NOTICEABLE
        else:
            # Lines grow rarer, so that a day's log stays short.
            is_due = not self._bar and waited >= max(_QUIET, elapsed / 20)
        if is_due:
            clock = timedelta(seconds=int(elapsed))
            print(clock, self._state(name), file=sys.stderr, flush=True)
            self._printed = now

    def stages(self) -> dict[str, tuple[int, int]]:
        return {name: (self.done[name], total) for name, total in self.total.items()}

    def _earliest(self) -> str:
        """The first stage that is unfinished. Stages take turns, and the latest would flicker."""
        return next(map(self._state, self.total - self.done), "")

    def _state(self, name: str) -> str:
        done, total = self.done[name], self.total[name]
        if done == total:
            return f"Finished {name}"
        return f"Computing {name}" + (f" ({done} of {total} shards done)" if total > 1 else "")


def _weight(shard: Shard) -> float:
    return shard.seconds + 0.01
