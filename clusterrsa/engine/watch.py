"""What dask and dask-jobqueue leave unsaid: jobs that are refused, wait, or end early."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping
from itertools import count
from pathlib import Path
from typing import Protocol

from clusterrsa.engine.capacity import Capacity
from clusterrsa.engine.queues import JobState, describe, log_end
from clusterrsa.errors import RunError

IDLE_SECONDS = 60.0  # Giving a job back sooner would mean queueing again between two stages.
HOPELESS_SECONDS = 10.0
_QUEUE_POLL_SECONDS, _LOCAL_POLL_SECONDS = 30.0, 0.5  # The longest pause between two polls.


class Started(Protocol):
    """A worker that the cluster has tried to start. It has either an id or an error."""

    job_id: str
    error: RunError | None


class Watch:
    """Decides which workers a cluster should have, and gives up when they cannot come.

    Attributes
    ----------
    live
        The names of those workers. No name is used twice.
    """

    def __init__(
        self,
        out: Path,
        capacity: Capacity,
        states: Callable[[], dict[str, JobState]],
        say: Callable[[str], None],
        *,
        gpu: bool = False,
    ) -> None:
        self.live: set[str] = set()
        self._out, self._capacity, self._states, self._say = out, capacity, states, say
        self._role = "GPU worker" if gpu else "Worker"
        prefix = "gpu-worker" if gpu else "worker"
        self._names = (f"{prefix}-{number}" for number in count(1))
        self._ids: dict[str, str] = {}
        self._joined: set[str] = set()
        self._deaths = 0
        self._news = ""
        self._longest_pause = _LOCAL_POLL_SECONDS if capacity.local else _QUEUE_POLL_SECONDS
        self._pause = self._next_poll = self._next_start = 0.0
        self._since: dict[str, float] = {}

    def tend(self, wanted: int, started: Mapping[str, Started], busy: Mapping[str, bool]) -> None:
        """Bring `live` in line with the work. `busy` has an entry for each connected worker."""
        for name in (self.live - self._ids.keys()) & started.keys():
            self._note_start(name, started[name])
        self._joined.update(busy)
        self._bury((self.live & self._joined & self._ids.keys()) - busy.keys())
        if self.live & self._ids.keys() and time.monotonic() >= self._next_poll:
            self._poll()
        if self._lasted("idle", len(self.live) > wanted) > IDLE_SECONDS:
            spare = [name for name in self.live if not busy.get(name)]
            spare.sort(key=self._joined.__contains__)  # Jobs that still wait go first.
            self.live.difference_update(spare[: len(self.live) - wanted])
        while len(self.live) < wanted and self._may_start():
            self.live.add(next(self._names))
        max_wait = self._capacity.site.max_wait
        if self._lasted("waiting", wanted > 0 and self.live.isdisjoint(busy)) > max_wait:
            raise RunError(
                f"No worker started within max_wait ({max_wait} seconds). {self._news} "
                "Ask for less, use another queue, or raise max_wait in the site file."
            )

    def note_progress(self) -> None:
        self._deaths = 0

    def log_end(self, name: str) -> str:
        return log_end(self._out, name, self._ids.get(name, ""))

    def _may_start(self) -> bool:
        if time.monotonic() < self._next_start:
            return False
        # A queue gets one request at a time, so that a bad one is made only once.
        return self._capacity.local or self.live <= self._ids.keys()

    def _note_start(self, name: str, job: Started) -> None:
        if job.error is None:
            self._ids[name] = job.job_id
            self._pause = min(1, self._longest_pause)
            self._next_poll = time.monotonic() + self._pause
            return
        if not self._ids:
            raise job.error
        # The same request was taken before, so this is a limit on jobs or a passing fault.
        self.live.remove(name)
        self._tell(f"{job.error} It will be tried again.")
        self._next_start = time.monotonic() + self._longest_pause

    def _poll(self) -> None:
        # News comes soon after a submission. Later, a shared scheduler is better left alone.
        self._pause = min(self._pause * 1.3, self._longest_pause)
        self._next_poll = time.monotonic() + self._pause
        try:
            states = self._states()
        except RunError as error:
            self._tell(str(error))
            return
        ids = {name: self._ids[name] for name in self.live & self._ids.keys()}
        self._bury([name for name in ids if ids[name] not in states])
        jobs = [states[job_id] for job_id in ids.values() if job_id in states]
        if jobs and not self._capacity.local:
            self._tell(describe(self._role, jobs))
        hopeless = bool(jobs) and all(job.is_hopeless for job in jobs)
        if self._lasted("hopeless", hopeless) > HOPELESS_SECONDS:
            raise jobs[0].refusal()

    def _bury(self, names: Collection[str]) -> None:
        if not names:
            return
        # Allow every job to be lost twice, as when all reach their walltime together.
        limit = 2 * len(self.live) + 2
        self.live.difference_update(names)
        self._deaths += len(names)
        if self._deaths > limit:
            log = self.log_end(min(names))
            raise RunError(f"{self._deaths} workers ended in a row with no work done. {log}")
        self._tell(f"{', '.join(sorted(names))} ended early.")

    def _lasted(self, condition: str, holds: bool) -> float:
        """For how many seconds a condition has held without a break."""
        if not holds:
            self._since.pop(condition, None)
            return 0
        return time.monotonic() - self._since.setdefault(condition, time.monotonic())

    def _tell(self, news: str) -> None:
        self._news = news
        self._say(news)
