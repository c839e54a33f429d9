"""Exact average ranks of many rows, in about the time that sorting them would take.

Values are dealt into narrow buckets, which leaves each within a few places of its sorted one.
Comparing it with those few neighbours then gives its rank. A bucket that is too crowded for that
is ranked as a row of its own.
"""

from typing import Any

import numpy as np

from clusterrsa.kernels.jit import jit, jit_extremes

# Each value is compared with this many neighbours on either side.
_REACH = 9


def rank_dtype(count: int) -> type[np.number[Any]]:
    """The smallest type that holds the centred ranks of `count` values."""
    return np.int16 if count < 2**15 else np.int32


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """`2 * rank - (n + 1)` along the last axis: whole numbers that sum to zero.

    Ties share their average rank. The values must be finite.
    """
    count = values.shape[-1]
    flat = np.ascontiguousarray(values, np.result_type(values, np.float32)).reshape(-1)
    ranks, whole = np.empty(len(flat), rank_dtype(count)), f"i{flat.itemsize}"
    crowded, sizes = _rank_rows(flat, flat.view(whole), np.full(len(flat) // count, count), ranks)
    while len(sizes):
        some, within = flat[crowded], np.empty(len(crowded), ranks.dtype)
        still, sizes = _rank_rows(some, some.view(whole), sizes, within)
        ranks[crowded] += within
        crowded = crowded[still]
    return ranks.reshape(values.shape)


@jit
def _rank_rows(
    values: np.ndarray, bits: np.ndarray, sizes: np.ndarray, ranks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rank rows that lie end to end. The values of a crowded bucket all get its middle rank.

    Returns the positions of those values, bucket by bucket, and the buckets' sizes.
    """
    longest = sizes.max() if len(sizes) else 0
    places, ends = np.empty(longest, np.uint32), np.empty(longest, np.uint32)
    dealt, by_place = np.empty(longest + 2 * _REACH, bits.dtype), np.empty(longest, ranks.dtype)
    crowded, crowds = np.empty(len(values), np.int64), np.empty(len(values) // _REACH, np.int64)
    first = listed = found = 0
    for count in sizes:
        row = slice(first, first + count)
        own, ranked = places[:count], ranks[row]
        if _choose_buckets(values[row], own):
            fullest = _choose_places(own, ends[:count])
            _deal(bits[row], own, dealt)
            _compare_neighbours(dealt[: count + 2 * _REACH], by_place)
            if fullest > _REACH + 1:
                for position in range(count):
                    dealt[own[position]] = position
                more = _list_crowds(
                    ends[:count], dealt, first, by_place, crowded[listed:], crowds[found:]
                )
                listed, found = listed + more[0], found + more[1]
            for position in range(count):
                ranked[position] = by_place[own[position]]
        else:
            ranked[:] = 0
        first += count
    return crowded[:listed], crowds[:found]


@jit
def _list_crowds(
    ends: np.ndarray,
    positions: np.ndarray,
    first: int,
    ranks: np.ndarray,
    crowded: np.ndarray,
    crowds: np.ndarray,
) -> tuple[int, int]:
    """Give crowded buckets their middle rank, and list and count their members and their sizes."""
    start = listed = found = 0
    for stop in ends:
        if stop - start > _REACH + 1:
            crowds[found], found = stop - start, found + 1
            for place in range(start, stop):
                ranks[place] = start + stop - len(ends)
                crowded[listed], listed = first + positions[place], listed + 1
        start = stop
    return listed, found


@jit_extremes
def _choose_buckets(row: np.ndarray, buckets: np.ndarray) -> bool:
    """Cut the row's range, if it has one, into as many buckets as it has values."""
    low, high, last = row[0], row[0], len(row) - 1
    for position in range(len(row)):
        low, high = min(low, row[position]), max(high, row[position])
    # A range can overflow, and so can the inverse of a tiny one.
    width, scale = min(high - low, np.finfo(row.dtype).max), row.dtype.type(last)
    for position in range(len(row) if width > 0 else 0):
        bucket = np.int32(min(row[position] - low, width) / width * scale)
        buckets[position] = min(np.uint32(bucket), np.uint32(last))
    return width > 0


@jit
def _choose_places(buckets: np.ndarray, ends: np.ndarray) -> np.uint32:
    """Replace buckets by places, note where each bucket ends, and give the largest one's size."""
    ends[:] = 0
    for position in range(len(buckets)):
        ends[buckets[position]] += 1
    fullest, start = np.uint32(0), 0
    for bucket in range(len(ends)):
        fullest = max(fullest, ends[bucket])
    for bucket in range(len(ends)):
        ends[bucket], start = start, start + ends[bucket]
    for position in range(len(buckets)):
        bucket = buckets[position]
        place = ends[bucket]
        ends[bucket], buckets[position] = place + 1, place
    return fullest


@jit
def _deal(bits: np.ndarray, places: np.ndarray, dealt: np.ndarray) -> None:
    """Put floats in their places, between two margins, as integers that have the same order."""
    inner, whole, most = dealt[_REACH:], bits.dtype.type, np.iinfo(bits.dtype).max
    for position in range(len(bits)):
        inner[places[position]] = bits[position]
    for place in range(len(bits)):
        size = whole(inner[place] & most)
        inner[place] = whole(-size) if inner[place] < 0 else size
    dealt[:_REACH], inner[len(bits) : len(bits) + _REACH] = -most, most


@jit
def _compare_neighbours(dealt: np.ndarray, ranks: np.ndarray) -> None:
    """Count the lower values less the higher. Those out of reach lie on their proper side."""
    whole, count = dealt.dtype.type, len(dealt) - 2 * _REACH
    for place in range(count):
        own = dealt[np.uint64(place + _REACH)]
        below, above, total = whole(own - 1), whole(own + 1), whole(2 * place + 1 - count)
        for other in range(2 * _REACH + 1):
            total = whole(total + own - min(max(dealt[np.uint64(place + other)], below), above))
        ranks[place] = total
