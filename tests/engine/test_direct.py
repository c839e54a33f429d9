import threading
import weakref

import numpy as np
import pytest
import xarray as xr
from threadpoolctl import threadpool_info, threadpool_limits

from clusterrsa.engine.direct import DirectRunner
from clusterrsa.errors import InputError
from clusterrsa.stage import Span, Stage, Stream, each
from tests.engine import toys


def computed(stage, **options):
    runner = DirectRunner(**options)
    runner.compute([stage])
    return runner.read(stage)


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("seconds", [None, 1e-9, 0.0035])
def test_cutting_changes_nothing(home, workers, seconds):
    found = computed(toys.study(home), workers=workers, shard_seconds=seconds)
    np.testing.assert_array_equal(found.pooled, toys.expected())
    np.testing.assert_array_equal(found.time, np.arange(toys.SIZE) / 10)


def test_fewer_subjects_are_not_computed_again(home, calls):
    rows = toys.study(home).inputs["pooled"].inputs["scaled"].inputs["rows"]
    runner = DirectRunner(1)
    runner.compute([rows])
    runner.compute([fewer := rows.only(["b"])])
    assert calls() == {"ingest": 3}
    assert runner.read(fewer, "b") is runner.read(rows, "b")


def test_one_subject_is_freed_before_the_next_is_made():
    alive, most = weakref.WeakValueDictionary(), []

    def large():
        alive[len(most)] = values = np.ones(9)
        most.append(len(alive))
        return xr.Dataset({"x": ("a", values)})

    first = Stage("large", large, subjects=each("abcde"))
    small = Stage("small", lambda block: block.sum(), {"block": first}, subjects=each("abcde"))
    DirectRunner(1).compute([small])
    assert most == [1] * 5


def test_every_bad_subject_is_reported_at_once(home, calls):
    for subject, text in {"a": "x", "b": "y", "c": "x"}.items():
        (home / f"{subject}.txt").write_text(text)
    with pytest.raises(InputError) as caught:
        computed(toys.study(home), workers=1)
    assert str(caught.value).splitlines() == [
        "rows, subjects 'a', 'c': 'x' is no number.",
        "rows, subject 'b': 'y' is no number.",
    ]


def test_later_stages_do_not_start_after_bad_input(home, calls):
    (home / "a.txt").write_text("x")
    with pytest.raises(InputError):
        computed(toys.study(home), workers=1)
    assert calls() == {"ingest": 3}


def test_a_fault_is_raised_as_it_is():
    with pytest.raises(ZeroDivisionError):
        DirectRunner(2).compute([Stage("bad", lambda: 1 / 0, subjects=each("abc"))])


def test_a_limit_on_blas_is_a_limit_on_threads_and_is_restored():
    threads = set()

    def work(span):
        threads.add(threading.current_thread())
        return xr.Dataset({"n": len(span)})

    stage = Stage("work", work, span=Span("x", 8, seconds=1, summed=("n",)))
    with threadpool_limits(1):
        before = threadpool_info()
        assert computed(stage, shard_seconds=1).n == 8
        assert threads == {threading.current_thread()}
        computed(stage, workers=2, shard_seconds=99)
        assert threadpool_info() == before


def test_a_stream_may_reuse_its_buffer():
    def pieces():
        buffer = np.empty(2)
        for number in range(3):
            buffer[:] = number
            yield buffer

    stage = Stage("stream", lambda: Stream("x", ("a",), pieces(), xr.Dataset))
    assert computed(stage).x.values.tolist() == [0, 0, 1, 1, 2, 2]
