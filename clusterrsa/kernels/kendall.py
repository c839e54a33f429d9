"""Kendall's tau-a in n log n steps."""

import numpy as np

from clusterrsa.kernels.jit import jit


def tau_a(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Tau-a of rows of `centred_ranks`, pair by pair. One side may be a single row."""
    count = first.shape[1]
    first, second = np.broadcast_arrays(
        *((r.astype(np.int64) + count - 1) // 2 for r in (first, second))
    )
    balances = [_concordance(*rows) for rows in zip(first.copy(), second.copy(), strict=True)]
    return np.array(balances) / (count * (count - 1) / 2)


@jit
def _concordance(first: np.ndarray, second: np.ndarray) -> int:
    """Concordant less discordant pairs, for levels in [0, n), with a Fenwick tree of the second."""
    count = len(first)
    ends = np.zeros(count + 1, np.int64)
    for level in first:
        ends[level + 1] += 1
    ends, ordered = np.cumsum(ends), np.empty(count, np.int64)
    for item in range(count):
        ordered[ends[first[item]]] = second[item]
        ends[first[item]] += 1
    tree, equal = np.zeros(count + 1, np.int32), np.zeros(count, np.int32)
    balance = seen = 0
    for end in ends[:count]:
        # Items that tie in the first are all scored before any of them is added.
        for level in ordered[seen:end]:
            below, node = 0, level
            while node:
                below += int(tree[node])
                node &= node - 1
            balance += 2 * below + int(equal[level]) - seen
        for level in ordered[seen:end]:
            equal[level] += 1
            node = level + 1
            while node <= count:
                tree[node] += 1
                node += node & -node
        seen = end
    return balance
