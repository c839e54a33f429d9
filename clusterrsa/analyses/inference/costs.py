"""The memory, time and disk that tests take."""

from collections.abc import Sequence
from typing import NamedTuple

from clusterrsa.kernels.group import MEANS_AT_ONCE
from clusterrsa.labelled.group import GroupTests
from clusterrsa.labelled.nulls import MapTest, batch_size
from clusterrsa.stage import Span, Stage

_SECONDS_PER_PRODUCT = 2.5e-11
_SECONDS_PER_DRAWN_WEIGHT = 5e-8
_SECONDS_TO_COUNT_POINT = 5e-10
_SECONDS_TO_CORRECT_POINT = {"cluster": 3e-9, "tfce": 4e-8}
_SECONDS_PER_RESAMPLED_MEAN = 1.6e-8
_SECONDS_PER_SCORE = 1e-7
_SECONDS_TO_START = 0.1

_SPARE_BYTES = 2e7
_BYTES_PER_EXTREME = 32
_BYTES_PER_CLUSTERED_POINT = 200
_BYTES_PER_DRAWN_WEIGHT = 64
# Draws come in whole batches of their own, of which up to this many rows go unused.
_UNUSED_DRAWS = 200
_BYTES_PER_RESAMPLED_MEAN = 24
_BYTES_PER_RANKED_SCORE = 100
_BYTES_PER_COMPARED_POINT = 80
_BYTES_PER_TALLIED_POINT = 16
_RESULT_MAPS = 10


class Size(NamedTuple):
    """How large a score is: each subject has `maps`, such as one for each model, of `points`."""

    subjects: int
    maps: int
    points: int

    @property
    def values(self) -> int:
        return self.subjects * self.maps * self.points


def null_span(
    test: MapTest, points: int, rows: int, tallies: Sequence[str] = ("map",), maps: int = 1
) -> Span:
    """The permutations of a stage whose null maps are each a weighted sum of `rows` maps."""
    correcting = _SECONDS_TO_CORRECT_POINT.get(test.method, _SECONDS_TO_COUNT_POINT)
    each_map = points * (rows * _SECONDS_PER_PRODUCT + correcting)
    return Span(
        "permutation",
        test.permutations,
        memory=_BYTES_PER_EXTREME * len(tallies) * maps,
        seconds=maps * (each_map + rows * _SECONDS_PER_DRAWN_WEIGHT),
        step=batch_size(points),
        summed=tuple(f"{name}_counts" for name in tallies),
    )


def null_memory(points: int, rows: int, buffers: int = 1) -> float:
    """Peak bytes of such a stage, apart from the maps that it sums."""
    batch = batch_size(points)
    null_maps = 4 * buffers * batch * points
    weights = _BYTES_PER_DRAWN_WEIGHT * (batch + _UNUSED_DRAWS) * rows
    return null_maps + weights + _BYTES_PER_CLUSTERED_POINT * points + _SPARE_BYTES


def loaded(source: Stage) -> float:
    """The bytes of a stage's output that are held at once. Subjects are loaded one at a time."""
    return source.disk / len(source.subjects or [None])


def tally_disk(size: Size) -> float:
    return _BYTES_PER_TALLIED_POINT * size.maps * size.points


def scores_memory(size: Size) -> float:
    """Peak bytes to gather the scores, and rank or standardise one map of them."""
    one_map = _BYTES_PER_RANKED_SCORE * size.subjects * size.points
    return 24 * size.values + one_map + 3 * tally_disk(size)


def scores_seconds(size: Size) -> float:
    return _SECONDS_PER_SCORE * size.values


def summary_memory(tests: GroupTests, size: Size) -> float:
    """Peak bytes of `GroupTests.summary`."""
    resampling = _BYTES_PER_RESAMPLED_MEAN * MEANS_AT_ONCE + 8 * size.subjects * tests.bootstrap
    comparing = _BYTES_PER_COMPARED_POINT * size.maps**2 * size.points
    extremes = _BYTES_PER_EXTREME * size.maps * tests.permutations
    return resampling + comparing + extremes + _BYTES_PER_RANKED_SCORE * size.values + _SPARE_BYTES


def summary_seconds(tests: GroupTests, size: Size) -> float:
    resampling = _SECONDS_PER_RESAMPLED_MEAN * size.maps * size.points * tests.bootstrap
    return _SECONDS_TO_START + resampling + size.maps * scores_seconds(size)


def summary_disk(size: Size) -> float:
    return 8 * size.maps * size.points * (_RESULT_MAPS + 5 * size.maps)
