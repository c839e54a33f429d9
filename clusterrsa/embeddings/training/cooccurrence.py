"""GloVe's co-occurrence counts, within a memory budget.

Each thread counts into a hash table, and empties it into files on disk when it fills. A pair
always goes to the same file, so each file can then be summed alone. Hash order is a shuffle too.
"""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from clusterrsa.embeddings.training.corpus import BREAK, shares
from clusterrsa.kernels.jit import jit

# `first` is at most `second`. A slot whose count is 0 is free.
PAIR = np.dtype([("first", np.int32), ("second", np.int32), ("count", np.float64)])
# A slot, and the copies made while its table is emptied.
_BYTES_PER_SLOT = 56
_FULL = 0.6


def count_pairs(
    text: np.ndarray, words: int, window: int, memory: float, workers: int, folder: Path
) -> list[Path]:
    """Files of `PAIR` records, in which words at distance d add 1/d, and each pair stands once."""
    most = min(len(text) * window, words * (words + 1) // 2)
    slots = max(8 * window, min(int(memory / workers / _BYTES_PER_SLOT), 4 * most))
    # Half a table leaves room for a file that gets more than its share.
    files = [folder / f"pairs-{n}" for n in range(math.ceil(most / (slots * _FULL / 2)))]
    writing = threading.Lock()

    def count(share: tuple[int, int]) -> None:
        table, (start, stop) = np.zeros(slots, PAIR), share
        while start < stop:
            start = _count(table, int(slots * _FULL) - window, text, start, stop, window)
            with writing:
                _spill(table, files)

    def merge(file: Path) -> None:
        count = file.stat().st_size // PAIR.itemsize
        table = np.zeros(min(slots, 2 * count), PAIR)
        with file.open("rb") as stream:
            for _ in range(0, count, slots):
                _add_all(table, np.fromfile(stream, PAIR, slots))
        table[table["count"] > 0].tofile(file)

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(count, shares(len(text), workers)))
        files = [file for file in files if file.exists()]
        list(pool.map(merge, files))
    return files


def _spill(table: np.ndarray, files: list[Path]) -> None:
    pairs = table[table["count"] > 0]
    table["count"] = 0
    numbers = _file_numbers(pairs, len(files))
    groups = np.split(pairs[np.argsort(numbers)], np.cumsum(np.bincount(numbers))[:-1])
    for file, group in zip(files, groups, strict=False):
        if len(group):
            with file.open("ab") as stream:
                group.tofile(stream)


@jit
def _hash(first: int, second: int) -> np.uint64:
    value = np.uint64(first) << np.uint64(32) | np.uint64(second)
    for _ in range(2):
        value = (value ^ value >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)
    return value ^ value >> np.uint64(29)


@jit
def _file_numbers(pairs: np.ndarray, files: int) -> np.ndarray:
    numbers = np.empty(len(pairs), np.int32)
    for row, pair in enumerate(pairs):
        # Other bits than those that choose the slot, or a file's pairs would crowd together.
        numbers[row] = _hash(pair.second + 1, pair.first) % np.uint64(files)
    return numbers


@jit
def _add(table: np.ndarray, first: int, second: int, count: float) -> bool:
    """Add to a pair's count, and tell whether the pair is new."""
    slot = np.int64(_hash(first, second) % np.uint64(len(table)))
    while table[slot].count and (table[slot].first != first or table[slot].second != second):
        slot = slot + 1 if slot + 1 < len(table) else slot * 0
    entry = table[slot]
    new = entry.count == 0
    entry.first, entry.second = first, second
    entry.count += count
    return new


@jit
def _add_all(table: np.ndarray, pairs: np.ndarray) -> None:
    for pair in pairs:
        _add(table, pair.first, pair.second, pair.count)


@jit
def _count(
    table: np.ndarray, room: int, text: np.ndarray, start: int, stop: int, window: int
) -> int:
    """Count from `start` until the table has no more room, and give the position reached."""
    for position in range(start, stop):
        if room <= 0:
            return position
        word = text[position]
        for distance in range(1, min(window, position) + 1):
            other = text[position - distance]
            if word == BREAK or other == BREAK:
                break
            # A word beside itself is each one's context, and both land in the same cell.
            weight = (2 if word == other else 1) / distance
            room -= _add(table, min(word, other), max(word, other), weight)
    return stop
