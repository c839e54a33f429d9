"""Exact average ranks of many rows, in about the time that sorting them would take.

This is a bucket sort that stops early. Values are dealt into as many equal buckets as there are
values, which leaves each within a few places of its sorted one. Comparing it with those few
neighbours then gives its rank. A bucket that is too crowded for that is ranked as a row of its own.
A long row is first dealt into a few large buckets, each of which fits in the processor's cache.
"""

from typing import Any

import numpy as np

from clusterrsa.kernels.jit import jit, jit_extremes

# Each value is compared with this many neighbours on either side.
_REACH = 9
# Rows of this many values outgrow the cache. Their large buckets hold this many on average.
_LONG_ROW, _LARGE_BUCKET = 2**17, 2**11
# The cache can serve only so many buckets that are being filled at once.
_MOST_LARGE_BUCKETS = 2**10


def rank_dtype(count: int) -> type[np.number[Any]]:
    """The smallest type that holds the centred ranks of `count` values."""
    return np.int16 if count < 2**15 else np.int32


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """`2 * rank - (n + 1)` along the last axis: whole numbers that sum to zero.

    Ties share their average rank. The values must be finite.

    Examples
    --------
    >>> centred_ranks(np.array([0.3, 0.1, 0.3, 0.7])).tolist()
    [0, -3, 0, 3]
    """
    count = values.shape[-1]
    rows = np.ascontiguousarray(values, np.result_type(values, np.float32)).reshape(-1, count)
    ranks = np.empty(rows.shape, rank_dtype(count))
    if count < _LONG_ROW:
        _rank_end_to_end(rows.reshape(-1), np.full(len(rows), count), ranks.reshape(-1))
    else:
        _rank_long_rows(rows, ranks)
    return ranks.reshape(values.shape)


def _rank_long_rows(rows: np.ndarray, ranks: np.ndarray) -> None:
    """Fill `ranks` (row, value), one large bucket after another."""
    count = rows.shape[1]
    ends = np.empty(min(count // _LARGE_BUCKET, _MOST_LARGE_BUCKETS), np.uint32)
    dealt = np.empty(count, rows.dtype)
    rank_of_place = np.empty(count, ranks.dtype)
    for row, row_ranks in zip(rows, ranks, strict=True):
        places = row_ranks.view(np.uint32)  # Each place is replaced by its rank at the end.
        if not _choose_buckets(row, len(ends), places):
            row_ranks[:] = 0
            continue
        _choose_places(places, ends)
        _put(row, places, dealt)
        sizes = np.diff(ends, prepend=0)
        _rank_end_to_end(dealt, sizes[sizes > 0], rank_of_place)
        _add_middle_ranks(ends, rank_of_place)
        _take(rank_of_place, places, row_ranks)


def _rank_end_to_end(values: np.ndarray, sizes: np.ndarray, ranks: np.ndarray) -> None:
    """Fill `ranks` for rows of these `sizes` that lie end to end."""
    integer = f"i{values.itemsize}"
    crowded, sizes = _rank_rows(values, values.view(integer), sizes, ranks)
    while len(sizes):
        # A centred rank is the bucket's middle rank plus the centred rank within the bucket.
        members = values[crowded]
        within = np.empty(len(crowded), ranks.dtype)
        still_crowded, sizes = _rank_rows(members, members.view(integer), sizes, within)
        ranks[crowded] += within
        crowded = crowded[still_crowded]


@jit
def _rank_rows(
    values: np.ndarray, bits: np.ndarray, sizes: np.ndarray, ranks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill `ranks` for rows of these `sizes` that lie end to end. `bits` views them as integers.

    The members of a crowded bucket all get its middle rank. Returns their positions, bucket by
    bucket, and those buckets' sizes.
    """
    longest = sizes.max() if len(sizes) else 0
    all_places = np.empty(longest, np.uint32)
    all_ends = np.empty(longest, np.uint32)
    dealt = np.empty(longest + 2 * _REACH, bits.dtype)
    rank_of_place = np.empty(longest, ranks.dtype)
    crowded = np.empty(len(values), np.int64)
    crowd_sizes = np.empty(len(values) // _REACH, np.int64)
    first = members = crowds = 0
    for count in sizes:
        row = slice(first, first + count)
        places, ends, row_ranks = all_places[:count], all_ends[:count], ranks[row]
        varies = _choose_buckets(values[row], count, places)
        if varies:
            fullest = _choose_places(places, ends)
            _deal(bits[row], places, dealt)
            _compare_neighbours(dealt[: count + 2 * _REACH], rank_of_place)
            if fullest > _REACH + 1:
                position_of_place = dealt  # reused, since the comparisons are done
                for position in range(count):
                    position_of_place[places[position]] = position
                new_members, new_crowds = _list_crowds(
                    ends,
                    position_of_place,
                    first,
                    rank_of_place,
                    crowded[members:],
                    crowd_sizes[crowds:],
                )
                members += new_members
                crowds += new_crowds
            _take(rank_of_place, places, row_ranks)
        else:
            row_ranks[:] = 0
        first += count
    return crowded[:members], crowd_sizes[:crowds]


@jit
def _list_crowds(
    ends: np.ndarray,
    position_of_place: np.ndarray,
    first: int,
    rank_of_place: np.ndarray,
    crowded: np.ndarray,
    crowd_sizes: np.ndarray,
) -> tuple[int, int]:
    """Give crowded buckets their middle rank, and fill `crowded` and `crowd_sizes`.

    Returns how many entries each of the two has gained.
    """
    start = members = crowds = 0
    for stop in ends:
        if stop - start > _REACH + 1:
            crowd_sizes[crowds] = stop - start
            crowds += 1
            for place in range(start, stop):
                rank_of_place[place] = start + stop - len(ends)
                crowded[members] = first + position_of_place[place]
                members += 1
        start = stop
    return members, crowds


@jit_extremes
def _choose_buckets(row: np.ndarray, parts: int, buckets: np.ndarray) -> bool:
    """Fill `buckets` by cutting the row's range into equal parts. False if the row is constant."""
    low = high = row[0]
    for position in range(len(row)):
        low = min(low, row[position])
        high = max(high, row[position])
    # A range can overflow, and so can the inverse of a tiny one.
    width = min(high - low, np.finfo(row.dtype).max)
    if not width > 0:
        return False
    last = parts - 1
    scale = row.dtype.type(last)
    for position in range(len(row)):
        bucket = np.int32(min(row[position] - low, width) / width * scale)
        buckets[position] = min(np.uint32(bucket), np.uint32(last))
    return True


@jit
def _choose_places(buckets: np.ndarray, ends: np.ndarray) -> np.uint32:
    """A counting sort: replace each value's bucket by its place, and fill the buckets' `ends`.

    Returns the size of the fullest bucket.
    """
    ends[:] = 0
    for position in range(len(buckets)):
        ends[buckets[position]] += 1
    fullest = np.uint32(0)
    for bucket in range(len(ends)):
        fullest = max(fullest, ends[bucket])
    start = 0
    for bucket in range(len(ends)):
        size = ends[bucket]
        ends[bucket] = start
        start += size
    for position in range(len(buckets)):
        bucket = buckets[position]
        place = ends[bucket]
        ends[bucket] = place + 1
        buckets[position] = place
    return fullest


@jit
def _put(values: np.ndarray, places: np.ndarray, dealt: np.ndarray) -> None:
    for position in range(len(values)):
        dealt[places[position]] = values[position]


@jit
def _take(dealt: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    for position in range(len(values)):
        values[position] = dealt[places[position]]


@jit
def _add_middle_ranks(ends: np.ndarray, ranks: np.ndarray) -> None:
    """Turn centred ranks within the buckets that stop at `ends` into those of the whole row."""
    start = 0
    for stop in ends:
        within = ranks[start:stop]
        middle = ranks.dtype.type(start + stop - len(ranks))
        for place in range(len(within)):
            within[place] += middle
        start = stop


@jit
def _deal(bits: np.ndarray, places: np.ndarray, dealt: np.ndarray) -> None:
    """Put the floats in their places, as integers of the same order, between two margins."""
    integer = bits.dtype.type
    largest = np.iinfo(bits.dtype).max
    inner = dealt[_REACH:]
    _put(bits, places, inner)
    # A float's bits are a sign and a magnitude.
    for place in range(len(bits)):
        magnitude = integer(inner[place] & largest)
        inner[place] = integer(-magnitude) if inner[place] < 0 else magnitude
    dealt[:_REACH] = -largest
    inner[len(bits) : len(bits) + _REACH] = largest


@jit
def _compare_neighbours(dealt: np.ndarray, ranks: np.ndarray) -> None:
    """Fill `ranks` with the number of lower values less that of higher ones, by place.

    Values out of reach already lie on their proper side. Clipping a neighbour to within 1 of the
    value gives the sign of their difference with no branch, so the loop is vectorised.
    """
    integer = dealt.dtype.type
    count = len(dealt) - 2 * _REACH
    for place in range(count):
        own = dealt[np.uint64(place + _REACH)]
        below, above = integer(own - 1), integer(own + 1)
        total = integer(2 * place + 1 - count)
        for other in range(2 * _REACH + 1):
            neighbour = min(max(dealt[np.uint64(place + other)], below), above)
            total = integer(total + own - neighbour)
        ranks[place] = total
