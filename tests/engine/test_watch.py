"""Supervision, against a queue and a clock that the test controls."""

from types import SimpleNamespace

import pytest

from clusterrsa.engine import watch as module
from clusterrsa.engine.capacity import Capacity
from clusterrsa.engine.queues import JobState
from clusterrsa.engine.site import Site
from clusterrsa.errors import RunError


class Bench:
    def __init__(self, out):
        self.now, self.jobs, self.said, self.launched = 0, {}, [], 0
        self.state, self.refusal, self.started = JobState(False), None, {}
        site = Site(scheduler="slurm", max_wait="00:10:00")
        self.watch = module.Watch(out, Capacity.of(site, None), self.states, self.said.append)

    def states(self):
        if self.refusal:
            raise self.refusal
        return self.jobs

    def scale(self):
        """Do as a dask cluster would."""
        self.jobs = {name: job for name, job in self.jobs.items() if name in self.watch.live}
        for name in self.watch.live - self.started.keys():
            self.started[name] = SimpleNamespace(job_id=name, error=self.refusal)
            self.launched += not self.refusal
            if self.state and not self.refusal:
                self.jobs[name] = self.state

    def tend(self, seconds, wanted, busy=()):
        for _ in range(10 * seconds):
            self.now += 0.1
            connected = {name: name in busy for name, job in self.jobs.items() if not job.pending}
            self.watch.tend(wanted, self.started, connected)
            self.scale()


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
        bench.watch.note_progress()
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


def test_a_request_that_is_refused_is_made_once(bench):
    bench.refusal = RunError("Invalid account.")
    with pytest.raises(RunError, match="Invalid account"):
        bench.tend(5, 100)
    assert len(bench.started) == 1


def test_a_group_with_no_work_never_runs_out_of_patience(bench):
    bench.tend(700, 0)
    assert bench.launched == 0
