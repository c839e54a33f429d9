"""Kendall's tau-a in n log n steps."""

import numpy as np

from clusterrsa.kernels.jit import jit


def tau_a(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Tau-a of matching rows (row, value) of `centred_ranks`. One side may be a single row.

    It is (concordant pairs - discordant pairs) / all pairs, so ties lower it.
    """
    count = first.shape[1]
    first, second = np.broadcast_arrays(_from_zero(first), _from_zero(second))
    balances = [_concordance(*rows) for rows in zip(first.copy(), second.copy(), strict=True)]
    return np.array(balances) / (count * (count - 1) / 2)


def _from_zero(ranks: np.ndarray) -> np.ndarray:
    """Centred ranks as whole numbers in [0, n), with the same order and ties."""
    return (ranks.astype(np.int64) + ranks.shape[1] - 1) // 2


@jit
def _concordance(first: np.ndarray, second: np.ndarray) -> int:
    """Concordant less discordant pairs of two lists of whole numbers in [0, n).

    Items are visited in the order of `first`. A Fenwick tree counts how many of those already
    seen are lower in `second`.
    """
    count = len(first)
    ordered, ends = _counting_sort(first, second)
    tree = np.zeros(count + 1, np.int32)
    equal = np.zeros(count, np.int32)
    balance = seen = 0
    for end in ends:
        # Items that tie in `first` are all scored before any of them is added.
        for level in ordered[seen:end]:
            lower = 0
            node = level
            while node:
                lower += int(tree[node])
                node &= node - 1
            higher = seen - lower - int(equal[level])
            balance += lower - higher
        for level in ordered[seen:end]:
            equal[level] += 1
            node = level + 1
            while node <= count:
                tree[node] += 1
                node += node & -node
        seen = end
    return balance


@jit
def _counting_sort(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values in the order of their keys in [0, n), and where each key's values end."""
    sizes = np.zeros(len(keys) + 1, np.int64)
    for key in keys:
        sizes[key + 1] += 1
    next_place = np.cumsum(sizes)
    ordered = np.empty(len(keys), np.int64)
    for item in range(len(keys)):
        ordered[next_place[keys[item]]] = values[item]
        next_place[keys[item]] += 1
    return ordered, next_place[:-1]
