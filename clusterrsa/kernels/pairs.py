"""Ranks of every pair of trials, by counting where others sort.

A triangle is a flat array that holds the pair (i, j <= i) at i (i + 1) / 2 + j. Similarities are
held as levels: integers from 0 up, in the order of the similarities, equal where those tie.
"""

import numpy as np

from clusterrsa.kernels.jit import jit, jit_sums

# Cosines are counted in the steps that single precision has near 1.
_STEPS = 2**24
LEVELS = 2 * _STEPS + 1
# Cosines are computed for this many rows at a time.
STRIP = 1024
# With fewer pairs than this, a sort is quicker than a pass over every possible level.
FEW_PAIRS = 2**20
# Rows that each lose this share of their power keep their cosines to within as much.
_LOST_POWER = 1e-7
# Principal components are found from about so many rows, where there are enough to repay it.
_EXAMPLES, _ROWS_PER_SAMPLE = 256, 8


def triangle_size(count: int) -> int:
    """The length of a triangle over so many items, its diagonal included."""
    return count * (count + 1) // 2


@jit_sums
def standardise(rows: np.ndarray, usable: np.ndarray) -> int:
    """Centre the usable rows, scale them to length 1, move them to the top, and count them.

    A row that turns out to be constant is marked as not usable.
    """
    count = 0
    for number in np.flatnonzero(usable):
        row = rows[number]
        total = power = 0.0
        for column in range(len(row)):
            total += row[column]
        mean = total / len(row)
        for column in range(len(row)):
            power += (row[column] - mean) ** 2
        usable[number] = power > 0
        if usable[number]:
            row -= np.float32(mean)
            row *= np.float32(power**-0.5)
            if count < number:
                rows[count] = row
            count += 1
    return count


def without_empty_components(units: np.ndarray, samples: int) -> np.ndarray:
    """Float32 rows of length 1 in fewer columns, with the same cosines up to rounding.

    A row is waveforms of so many `samples`, end to end. A low-pass filter leaves most of their
    principal components empty, and those are dropped. The rows may be overwritten.
    """
    if len(units) < _ROWS_PER_SAMPLE * samples:
        return units
    waveforms = units.reshape(len(units), -1, samples)
    examples = waveforms[:: 1 + len(units) // _EXAMPLES].reshape(-1, samples).astype(float)
    variances, axes = np.linalg.eigh(examples.T @ examples)
    if variances[: 1 + samples // 4].sum() > _LOST_POWER * variances.sum():
        return units
    # The examples choose the components, and every row has a say in how many are empty.
    empty = samples
    for first in range(0, len(units), _EXAMPLES):
        some = waveforms[first : first + _EXAMPLES]
        some[:] = (some.reshape(-1, samples) @ axes.astype(np.float32)).reshape(some.shape)
        lost = np.cumsum(np.einsum("rwc,rwc->rc", some, some), axis=1).max(0)
        empty = min(empty, int((lost <= _LOST_POWER).sum()))
    return waveforms[:, :, empty:].reshape(len(units), -1)


def cosine_levels(units: np.ndarray) -> np.ndarray:
    """The triangle of cosines between float32 rows of length 1."""
    levels = np.empty(triangle_size(len(units)), np.int32)
    products = np.empty((min(STRIP, len(units)), len(units)), np.float32)
    for first in range(0, len(units), STRIP):
        strip = units[first : first + STRIP]
        last = first + len(strip)
        np.matmul(strip, units[:first].T, out=products[: len(strip), :first])
        products[: len(strip), first:last] = strip @ strip.T
        _store_levels(products, first, last, levels)
    return levels


def difference_levels(values: np.ndarray) -> np.ndarray:
    """The triangle of numbers, which are the more similar the less they differ."""
    scaled = (values - values.min()) * (2 * _STEPS / (np.ptp(values) or 1))
    levels = np.empty(triangle_size(len(values)), np.int32)
    for row, value in enumerate(scaled):
        start = triangle_size(row)
        levels[start : start + row + 1] = 2 * _STEPS - np.rint(np.abs(scaled[: row + 1] - value))
    return levels


def table_levels(similarity: np.ndarray) -> np.ndarray:
    """The triangle of a symmetric matrix on any scale."""
    return _dense(similarity[np.tri(len(similarity), dtype=bool)])


def pair_ranks(
    levels: np.ndarray, kept: np.ndarray, items: np.ndarray | None = None, overwrite: bool = False
) -> np.ndarray:
    """Average ranks among the kept pairs of trials, less their mean. Other pairs get 0.

    Parameters
    ----------
    levels
        A triangle over trials or, if `items` is given, over items such as words.
    kept
        A boolean triangle over trials.
    items
        Each trial's item. Pairs of trials with the same two items tie exactly.
    overwrite
        The ranks may take the place of levels over trials.

    Examples
    --------
    >>> kept = np.array([0, 1, 0, 1, 1, 0], bool)
    >>> pair_ranks(np.array([9, 4, 9], np.int32), kept, np.array([0, 1, 1]))[kept]
    array([-0.5, -0.5,  1. ], dtype=float32)
    """
    if len(levels) < FEW_PAIRS:
        levels = _dense(levels)
    counts = np.zeros(levels.max() + 1, np.uint32)
    if overwrite and items is None:
        ranks = levels.view(np.float32)
    else:
        ranks = np.empty(len(kept), np.float32)
    if items is None:
        _count(levels, kept, counts)
        _look_up(levels, kept, _middle_ranks(counts), ranks)
    else:
        trials = np.argsort(items, kind="stable")
        starts = np.searchsorted(items[trials], np.arange(items.max() + 2))
        items = items.astype(np.uint32)
        _count_items(levels, kept, items, trials, starts, counts)
        _look_up_items(levels, kept, items, trials, starts, _middle_ranks(counts), ranks)
    return ranks


@jit
def triangle_row(triangle: np.ndarray, row: int) -> np.ndarray:
    """A view of the pairs (row, 0) to (row, row)."""
    start = row * (row + 1) // 2
    return triangle[start : start + row + 1]


def _dense(values: np.ndarray) -> np.ndarray:
    """Levels with no gaps between them."""
    return np.unique(values, return_inverse=True)[1].astype(np.int32)


@jit
def _store_levels(cosines: np.ndarray, first: int, last: int, levels: np.ndarray) -> None:
    for row in range(first, last):
        source, target = cosines[row - first], triangle_row(levels, row)
        for column in range(row):
            steps = np.rint(source[column] * np.float32(_STEPS))
            target[column] = np.minimum(np.maximum(np.int32(steps), -_STEPS), _STEPS) + _STEPS
        target[row] = 2 * _STEPS


@jit
def _middle_ranks(counts: np.ndarray) -> np.ndarray:
    """Replace each level's count by its average rank, less the mean rank.

    Most levels are empty. They are skipped, so that their pages of memory are never allocated.
    """
    ranks = counts.view(np.float32)
    twice_below = -np.int64(counts.sum())
    for level in range(len(counts)):
        count = np.int64(counts[level])
        if count:
            ranks[level] = (twice_below + count) / 2
            twice_below += 2 * count
    return ranks


@jit
def _count(levels: np.ndarray, kept: np.ndarray, counts: np.ndarray) -> None:
    for pair in range(len(levels)):
        counts[np.uint32(levels[pair])] += kept[pair]


@jit
def _look_up(levels: np.ndarray, kept: np.ndarray, table: np.ndarray, ranks: np.ndarray) -> None:
    for pair in range(len(levels)):
        ranks[pair] = table[np.uint32(levels[pair])] * kept[pair]


@jit
def _level(levels: np.ndarray, item: int, other: int) -> int:
    """The entry of a pair of items, given in either order."""
    larger = max(item, other)
    return levels[larger * (larger + 1) // 2 + min(item, other)]


# These two take one item's trials together, so the large tables are read once for each item.
@jit
def _count_items(
    levels: np.ndarray,
    kept: np.ndarray,
    items: np.ndarray,
    trials: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Count the kept pairs of trials by level. `trials` are sorted by item, and cut at `starts`."""
    for item in range(len(starts) - 1):
        partners = np.zeros(len(starts) - 1, np.uint32)
        for trial in trials[starts[item] : starts[item + 1]]:
            keep = triangle_row(kept, trial)
            for other in range(trial):
                partners[items[other]] += keep[other]
        for partner in np.flatnonzero(partners):
            counts[_level(levels, item, partner)] += partners[partner]


@jit
def _look_up_items(
    levels: np.ndarray,
    kept: np.ndarray,
    items: np.ndarray,
    trials: np.ndarray,
    starts: np.ndarray,
    table: np.ndarray,
    ranks: np.ndarray,
) -> None:
    """Give each kept pair of trials the rank that `table` has for the level of their items."""
    partners = np.empty(len(starts) - 1, np.float32)
    for item in range(len(partners)):
        for other in range(len(partners)):
            partners[other] = table[_level(levels, item, other)]
        for trial in trials[starts[item] : starts[item + 1]]:
            keep, row = triangle_row(kept, trial), triangle_row(ranks, trial)
            for other in range(trial + 1):
                row[other] = partners[items[other]] * keep[other]
