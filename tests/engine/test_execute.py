"""Handing out shards, against a dask cluster whose workers and clock the test controls."""

from concurrent.futures import Future
from types import SimpleNamespace

import pytest
from distributed import KilledWorker

from clusterrsa.engine import cluster, execute
from clusterrsa.engine.capacity import Capacity
from clusterrsa.engine.plan import Graph, Shard, identity
from clusterrsa.engine.schedule import execute as run_all
from clusterrsa.engine.site import Site
from clusterrsa.errors import InputError, RunError
from clusterrsa.stage import Stage, each


class Done(Future):
    def __init__(self, error):
        super().__init__()
        self.status = "error" if error else "finished"
        self.set_exception(error) if error else self.set_result(None)

    def release(self):
        pass


class Bench:
    """One worker without a GPU, which joined at 0 seconds. Each shard meets the next outcome."""

    status = "running"

    def __init__(self, monkeypatch, outcomes, now=0):
        self.outcomes, self.asked, self.now = iter(outcomes), [], 0
        for module in (cluster, execute):
            monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now))
        scheduler = SimpleNamespace(workers={"a": SimpleNamespace(name="w", processing=[])})
        scheduler.add_plugin = lambda plugin: plugin.add_worker(scheduler, "a")
        watch = SimpleNamespace(note_progress=list, log_end=str)
        watches = {
            gpu: SimpleNamespace(live=set() if gpu else {"w"}, **vars(watch))
            for gpu in (False, True)
        }
        capacity = Capacity.of(Site(scheduler="slurm", jobs=1, gpus=1), None)
        own = cluster.OwnCluster(self, SimpleNamespace(scheduler=scheduler), capacity, watches)
        monkeypatch.setattr(own, "tend", list)
        self.execution, self.now = execute.Execution(own, lambda shard: shard), now

    def submit(self, shard, key, resources):
        self.asked.append((shard.part.stage.name, resources))
        return Done(next(self.outcomes))

    def run(self, *stages):
        shards = [Shard(part, part.extent) for part in Graph(identity).parts(stages)]
        return list(run_all(shards, self.execution))


DEATH = KilledWorker("key", SimpleNamespace(name="w"), 0)


def test_jobs_that_expire_are_not_held_against_a_shard(monkeypatch):
    outcomes = [DEATH] * 6 + [None]
    assert len(Bench(monkeypatch, outcomes, now=3590).run(Stage("short", print))) == 1
    with pytest.raises(RunError, match="4 workers died"):
        Bench(monkeypatch, outcomes, now=60).run(Stage("short", print))


def test_waiting_for_a_gpu_holds_up_neither_other_work_nor_its_errors(monkeypatch):
    bench = Bench(monkeypatch, [None, InputError("unreadable")])
    extraction = Stage("extraction", repr, subjects=each("xyz"), gpu=True)
    with pytest.raises(InputError, match="trials, subject 'b': unreadable"):
        bench.run(extraction, Stage("trials", print, subjects=each("ab"), memory=5e8))
    assert bench.asked == [("trials", {"memory": 500_000_000})] * 2


@pytest.mark.parametrize("has_gpu", [False, True])
def test_local_workers_take_turns_with_a_gpu(monkeypatch, has_gpu):
    monkeypatch.setattr(cluster.machine, "has_gpu", lambda: has_gpu)
    scheduler = SimpleNamespace(add_plugin=id)
    own = cluster.OwnCluster(None, SimpleNamespace(scheduler=scheduler), Capacity.of(None, 2), {})
    stages = [Stage("network", repr, subjects=each("ab"), gpu=True), Stage("other", print)]
    first, second, other = (Shard(part, part.extent) for part in Graph(identity).parts(stages))
    assert own.has_room([first], second) != has_gpu
    assert own.has_room([first], other)
