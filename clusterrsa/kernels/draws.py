"""Random draws that depend on the seed, their purpose and their number, never on sharding."""

import zlib
from collections.abc import Callable

import numpy as np

from clusterrsa.kernels.jit import jit

BATCH = 100


def generator(seed: int, purpose: str, number: int = 0) -> np.random.Generator:
    """The generator for one numbered use."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), number])


def numbered(
    seed: int, purpose: str, numbers: range, draw: Callable[[np.random.Generator], np.ndarray]
) -> np.ndarray:
    """Rows `numbers` of an endless series, of which `draw` makes `BATCH` rows at a time."""
    first, last = numbers.start // BATCH, (numbers.stop - 1) // BATCH
    rows = np.concatenate([draw(generator(seed, purpose, k)) for k in range(first, last + 1)])
    return rows[numbers.start - first * BATCH :][: len(numbers)]


def permutations(seed: int, purpose: str, numbers: range, size: int) -> np.ndarray:
    """Orders of `size` items, one in each row."""
    return numbered(seed, purpose, numbers, lambda rng: _shuffled(rng.random((BATCH, size))))


def signs(seed: int, purpose: str, numbers: range, size: int) -> np.ndarray:
    """Rows of `size` values that are -1 or 1."""
    return numbered(seed, purpose, numbers, lambda rng: rng.integers(2, size=(BATCH, size)) * 2 - 1)


def normals(seed: int, purpose: str, numbers: range, size: int) -> np.ndarray:
    """Rows of `size` standard normal values."""
    return numbered(seed, purpose, numbers, lambda rng: rng.standard_normal((BATCH, size)))


def resamples(seed: int, purpose: str, numbers: range, size: int) -> np.ndarray:
    """Rows of `size` item numbers drawn with replacement."""
    return numbered(seed, purpose, numbers, lambda rng: rng.integers(size, size=(BATCH, size)))


@jit
def _shuffled(luck: np.ndarray) -> np.ndarray:
    """Fisher and Yates's shuffle for each row of uniform numbers. NumPy's is far slower on rows."""
    orders = np.zeros(luck.shape, np.int32)
    for row in range(len(luck)):
        for item in range(luck.shape[1]):
            place = int(luck[row, item] * (item + 1))
            orders[row, item] = orders[row, place]
            orders[row, place] = item
    return orders
