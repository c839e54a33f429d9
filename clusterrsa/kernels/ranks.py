"""Average ranks of many rows, at close to the speed of NumPy's vectorised sort.

Each value is coarsened and packed with its position into one integer. Sorting those integers
orders the row, but for the few values that became equal, which are then put right exactly.
"""

from typing import Any

import numpy as np

from clusterrsa.kernels.jit import jit

_CACHED_VALUES = 60_000
# Up to here, a 32-bit key leaves many more levels than there are values.
_SHORT_KEY_BITS = 14


def rank_dtype(count: int) -> type[np.number[Any]]:
    """The smallest type that holds the centred ranks of `count` values."""
    return np.int16 if count <= np.iinfo(np.int16).max else np.int32


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """`2 * rank - (n + 1)` along the last axis: whole numbers that sum to zero.

    Ties share their average rank. The values must be finite.
    """
    count = values.shape[-1]
    rows = np.ascontiguousarray(values, np.result_type(values, np.float32)).reshape(-1, count)
    ranks = np.empty(rows.shape, rank_dtype(count))
    position_bits = max(1, (count - 1).bit_length())
    short = position_bits <= _SHORT_KEY_BITS
    levels = 2.0 ** ((32 if short else 62) - position_bits) - 1
    batch = max(1, _CACHED_VALUES // count)
    keys = np.empty((min(batch, len(rows)), count), np.uint32 if short else np.uint64)
    for start in range(0, len(rows), batch):
        some = rows[start : start + batch]
        packed = keys[: len(some)]
        _pack(
            some, some.min(1), some.max(1), levels, position_bits, packed.view(f"i{keys.itemsize}")
        )
        packed.sort()
        _scatter(packed, some, position_bits, ranks[start : start + batch])
    return ranks.reshape(values.shape)


@jit
def _pack(
    rows: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    levels: float,
    bits: int,
    keys: np.ndarray,
) -> None:
    whole = keys.dtype.type
    for number in range(len(rows)):
        row, packed, low = rows[number], keys[number], np.float64(lows[number])
        scale = levels / max(highs[number] - low, 1e-280)
        for position in range(len(row)):
            packed[position] = (whole((row[position] - low) * scale) << bits) | position


@jit
def _scatter(keys: np.ndarray, rows: np.ndarray, bits: int, ranks: np.ndarray) -> None:
    count, mask = keys.shape[1], np.uint64((1 << bits) - 1)
    # Flags for keys at the same level as the next. Read eight at a time, they are mostly zero.
    eights = np.zeros(count // 8 + 1, np.uint64)
    level_with_next = eights.view(np.uint8)
    for number in range(len(keys)):
        packed, following, row, ranked = keys[number], keys[number, 1:], rows[number], ranks[number]
        for place in range(count):
            ranked[packed[place] & mask] = 2 * place + 1 - count
        for place in range(count - 1):
            level_with_next[place] = packed[place] ^ following[place] <= mask
        stop = 0
        for eight in range(len(eights)):
            while eights[eight] and stop < 8 * eight + 8:
                start = stop = max(stop, 8 * eight)
                while level_with_next[stop]:
                    stop += 1
                stop += 1
                if stop == start + 2:
                    first, second = packed[start] & mask, packed[start + 1] & mask
                    order = np.int64(row[first] > row[second]) - np.int64(row[first] < row[second])
                    ranked[first] = 2 * start + 2 - count + order
                    ranked[second] = 2 * start + 2 - count - order
                elif stop > start + 2:
                    _rank_run(packed, start, stop, mask, row, ranked)


@jit
def _rank_run(
    keys: np.ndarray, start: int, stop: int, mask: np.uint64, row: np.ndarray, ranks: np.ndarray
) -> None:
    """Order keys of one level by their exact values (Shell's sort), and rank them."""
    gap = stop - start
    while gap > 1:
        gap = max(1, gap * 5 // 11)
        for moving in range(start + gap, stop):
            key, place = keys[moving], moving
            while place >= start + gap and row[keys[place - gap] & mask] > row[key & mask]:
                keys[place] = keys[place - gap]
                place -= gap
            keys[place] = key
    while start < stop:
        end = start + 1
        while end < stop and row[keys[end] & mask] == row[keys[start] & mask]:
            end += 1
        for tied in range(start, end):
            ranks[keys[tied] & mask] = start + end - len(row)
        start = end
