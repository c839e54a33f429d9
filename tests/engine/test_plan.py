import pytest
from hypothesis import given
from hypothesis import strategies as st

from clusterrsa.engine.capacity import Capacity
from clusterrsa.engine.forecast import forecast
from clusterrsa.engine.plan import Budget, Part
from clusterrsa.engine.site import Site
from clusterrsa.errors import InputError
from clusterrsa.stage import Span, Stage, each
from tests.engine import toys


def part(span, **costs):
    return Part(Stage("work", toys.pool, span=span, **costs), None, {})


@given(
    size=st.integers(0, 500),
    step=st.integers(1, 9),
    workers=st.integers(1, 40),
    memory=st.integers(200, 9000),
    seconds=st.floats(0.001, 100),
    forced=st.booleans(),
)
def test_shards_cover_the_span_once_and_fit(size, step, workers, memory, seconds, forced):
    budget = Budget(workers, memory, memory / workers, seconds, forced=forced)
    shards = budget.cut(part(Span("x", size, 10, 0.1, step), memory=100))
    assert [position for shard in shards for position in shard.piece] == list(range(size))
    assert all(shard.piece.start % step == 0 and shard.memory <= memory for shard in shards)
    assert len(shards) == 1 or all(shard.piece for shard in shards)


def test_work_is_shared_evenly_unless_it_is_tiny():
    assert len(Budget(4, 1e9, 1e9, 30).cut(part(Span("x", 150, seconds=1)))) == 8
    assert len(Budget(4, 1e9, 1e9, 30).cut(part(Span("x", 150, seconds=1e-6)))) == 1


def test_shards_are_short_beside_the_walltime():
    budget = Capacity.of(Site(scheduler="slurm", jobs=1, walltime="00:02:00"), None).budget
    assert max(s.seconds for s in budget.cut(part(Span("x", 900, seconds=1), seconds=10))) <= 30


def test_a_forecast_follows_the_site_and_touches_no_file(tmp_path):
    first = Stage("a", toys.ingest, {}, {"file": tmp_path / "none"}, each("xy"), disk=5e6)
    last = Stage("b", toys.pool, {"scaled": first}, span=Span("x", 100, memory=1e8))
    found = forecast([last], Site(scheduler="slurm", memory="1GB"), None)
    assert (found.shards, found.disk, found.files) == (2 + 15, 5e6, 17)
    assert 0.9e9 < found.memory <= 1e9


def test_a_shard_that_cannot_fit_is_refused_with_its_need():
    with pytest.raises(InputError, match=r"big needs 5\.0 GB.*`memory` in the site file"):
        forecast([Stage("big", toys.pool, memory=5e9)], Site(scheduler="pbs", memory="4GB"), None)


def test_blas_gets_the_cores_that_memory_leaves_idle():
    capacity = Capacity.of(Site(scheduler="slurm", cores=8, memory="8.3GB"), None)
    shards = [capacity.budget.cut(part(None, memory=memory))[0] for memory in (1e6, 4e9, 8e9)]
    assert [capacity.threads(shard) for shard in shards] == [1, 4, 8]
