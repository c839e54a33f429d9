"""Keeps as many workers as there is work for, and gives up when they cannot come."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from itertools import count
from pathlib import Path

from clusterrsa.engine.capacity import Capacity
from clusterrsa.engine.launchers import Launcher
from clusterrsa.engine.queues import describe, log_end
from clusterrsa.errors import RunError

IDLE_SECONDS = 60.0  # Giving a job back sooner would mean queueing again between two stages.
HOPELESS_SECONDS = 10.0


class Fleet:
    """The workers' jobs, each under the name that its worker has in dask."""

    def __init__(
        self,
        out: Path,
        launcher: Launcher,
        capacity: Capacity,
        address: str,
        say: Callable[[str], None],
    ) -> None:
        self._out, self._launcher, self._capacity = out, launcher, capacity
        self._address, self._say = address, say
        self._names = (f"worker-{number}" for number in count(1))
        self._numbers: dict[str, str] = {}
        self._live: set[str] = set()
        self._joined: set[str] = set()
        self._deaths, self._news = 0, ""
        self._next_poll = self._next_launch = self._pause = 0.0
        self._since: dict[str, float] = {}

    def tend(self, wanted: int, connected: Collection[str], busy: Collection[str]) -> set[str]:
        """Bring the jobs in line with the work, and give the workers that can take some."""
        self._joined.update(connected)
        self._bury((self._joined & self._live) - set(connected))
        if self._live and time.monotonic() >= self._next_poll:
            self._poll()
        if self._lasted("idle", len(self._live) > wanted) > IDLE_SECONDS:
            spare = sorted(self._live - set(busy), key=self._joined.__contains__)
            self._end(spare[: len(self._live) - wanted])
        while len(self._live) < wanted and time.monotonic() >= self._next_launch:
            self._launch()
        working = self._live & set(connected)
        if self._lasted("waiting", not working) > self._capacity.site.max_wait:
            raise RunError(
                f"No worker started within max_wait ({self._capacity.site.max_wait} seconds). "
                f"{self._news} Ask for less, use another queue, or raise max_wait in the site file."
            )
        return working

    def progressed(self) -> None:
        self._deaths = 0

    def log_end(self, name: str) -> str:
        return log_end(self._out, name, self._numbers[name])

    def _lasted(self, condition: str, holds: bool) -> float:
        """For how many seconds a condition has held without a break."""
        if not holds:
            self._since.pop(condition, None)
            return 0
        return time.monotonic() - self._since.setdefault(condition, time.monotonic())

    def _launch(self) -> None:
        name = next(self._names)
        try:
            self._numbers[name] = self._launcher.launch(name, self._address)
        except RunError as error:
            if not self._numbers:
                raise
            # The same request was taken before, so this is a limit on jobs or a passing fault.
            self._tell(f"{error} It will be tried again.")
            self._next_launch = time.monotonic() + self._launcher.poll_seconds
        else:
            self._live.add(name)
            self._pause = min(1, self._launcher.poll_seconds)
            self._next_poll = time.monotonic() + self._pause

    def _poll(self) -> None:
        # News comes soon after a submission. Later, a shared scheduler is better left alone.
        self._pause = min(self._pause * 1.3, self._launcher.poll_seconds)
        self._next_poll = time.monotonic() + self._pause
        try:
            states = self._launcher.states()
        except RunError as error:
            self._tell(str(error))
            return
        self._bury({name for name in self._live if self._numbers[name] not in states})
        jobs = [states[self._numbers[name]] for name in self._live]
        if jobs and not self._capacity.local:
            self._tell(describe("worker", jobs))
        if (
            self._lasted("hopeless", bool(jobs) and all(j.is_hopeless for j in jobs))
            > HOPELESS_SECONDS
        ):
            raise jobs[0].refusal()

    def _bury(self, names: Collection[str]) -> None:
        if not names:
            return
        # Allow every job to be lost twice, as when all reach their walltime together.
        limit = 2 * len(self._live) + 2
        self._end(names)
        self._deaths += len(names)
        if self._deaths > limit:
            log = self.log_end(min(names))
            raise RunError(f"{self._deaths} workers ended in a row with no work done. {log}")
        self._tell(f"{', '.join(sorted(names))} ended early.")

    def _end(self, names: Collection[str]) -> None:
        self._live.difference_update(names)
        self._launcher.cancel([self._numbers[name] for name in names])

    def _tell(self, news: str) -> None:
        self._news = news
        self._say(news)
