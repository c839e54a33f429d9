"""Supervision, against a queue and a clock that the test controls."""

from types import SimpleNamespace

import pytest

from clusterrsa.engine import fleet as module
from clusterrsa.engine.capacity import Capacity
from clusterrsa.engine.queues import JobState
from clusterrsa.engine.site import Site
from clusterrsa.errors import RunError


class Bench:
    poll_seconds = 30

    def __init__(self, out):
        self.now, self.jobs, self.said, self.launched = 0, {}, [], 0
        self.state, self.refusal = JobState(False), None
        site = Site(scheduler="slurm", max_wait="00:10:00")
        self.fleet = module.Fleet(out, self, Capacity.of(site, None), "", self.said.append)

    def launch(self, name, address):
        if self.refusal:
            raise self.refusal
        self.launched += 1
        if self.state:
            self.jobs[name] = self.state
        return name

    def states(self):
        if self.refusal:
            raise self.refusal
        return self.jobs

    def cancel(self, numbers):
        self.jobs = {number: job for number, job in self.jobs.items() if number not in numbers}

    def tend(self, seconds, wanted, busy=()):
        for _ in range(seconds):
            self.now += 1
            self.fleet.tend(
                wanted, [name for name, job in self.jobs.items() if not job.pending], busy
            )


@pytest.fixture
def bench(tmp_path, monkeypatch):
    bench = Bench(tmp_path)
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: bench.now))
    return bench


def test_idle_workers_are_given_back_and_return_with_the_work(bench):
    bench.tend(5, 4)
    bench.tend(30, 1, busy=["worker-2"])
    assert len(bench.jobs) == 4
    bench.tend(40, 1, busy=["worker-2"])
    assert list(bench.jobs) == ["worker-2"]
    bench.tend(1, 3)
    assert len(bench.jobs) == 3


def test_expiring_jobs_are_replaced_while_work_gets_done(bench):
    for _ in range(20):
        bench.tend(5, 4)
        assert len(bench.jobs) == 4
        bench.fleet.progressed()
        bench.jobs.clear()


def test_jobs_that_never_come_up_are_not_submitted_for_ever(bench):
    bench.state = None
    with pytest.raises(RunError, match="no work done"):
        bench.tend(100, 4)
    assert bench.launched == 12


@pytest.mark.parametrize(("reason", "seconds"), [("Priority", 600), ("PartitionTimeLimit", 10)])
def test_waiting_ends_with_the_queues_reason(bench, reason, seconds):
    bench.state = JobState(True, reason)
    with pytest.raises(RunError, match=reason):
        bench.tend(1000, 2)
    assert seconds < bench.now < seconds + 10
    assert f"Worker jobs: 2 waiting ({reason})." in bench.said


def test_a_scheduler_that_stops_answering_costs_no_worker(bench):
    bench.tend(5, 2)
    bench.refusal = RunError("Socket timed out.")
    bench.tend(200, 3)
    bench.refusal = None
    bench.tend(40, 3)
    assert bench.launched == len(bench.jobs) == 3
