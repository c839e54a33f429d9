"""Clusters and threshold-free cluster enhancement (TFCE) of maps (channel, time).

Points touch if they are successive samples of a channel, or the same sample of neighbouring
channels. Points of opposite sign never join, and NaN joins nothing.
"""

import numpy as np

from clusterrsa.kernels.jit import jit

TFCE_STEP = 0.2
# Heights past 200 count as 200, so that an infinite t costs no more than a large one.
_TFCE_WEIGHTS = np.cumsum(TFCE_STEP * (TFCE_STEP * np.arange(1001)) ** 2)


def label_clusters(
    values: np.ndarray, threshold: float, two_sided: bool, adjacency: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cluster (-1 for none) and each cluster's sum, the heaviest first."""
    values = np.ascontiguousarray(values, np.float32)
    roots = _roots(values, threshold, two_sided, *_neighbours(adjacency))
    inside = roots >= 0
    labels = np.unique(roots[inside], return_inverse=True)[1]
    masses = np.bincount(labels, values[inside]).astype(float)
    order = np.argsort(-np.abs(masses), kind="stable")
    roots[inside] = np.argsort(order)[labels]
    return roots, masses[order]


def largest_masses(
    maps: np.ndarray, threshold: float, two_sided: bool, adjacency: np.ndarray
) -> np.ndarray:
    """The absolute sum of each map's heaviest cluster, or 0."""
    maps = np.ascontiguousarray(maps, np.float32)
    return _largest_masses(maps, threshold, two_sided, *_neighbours(adjacency))


def tfce(values: np.ndarray, two_sided: bool, adjacency: np.ndarray) -> np.ndarray:
    """For each point, the sum of height² √extent dh over the heights below its absolute value."""
    values = np.ascontiguousarray(values, np.float32)
    return _enhance(values, two_sided, _TFCE_WEIGHTS, *_neighbours(adjacency))


def largest_tfce(maps: np.ndarray, two_sided: bool, adjacency: np.ndarray) -> np.ndarray:
    """The highest TFCE score of each map."""
    return np.array([tfce(values, two_sided, adjacency).max() for values in maps])


def _neighbours(adjacency: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Channel c's other neighbours are `others[starts[c] : starts[c + 1]]`, ascending."""
    channels, others = np.nonzero(adjacency & ~np.eye(len(adjacency), dtype=bool))
    return np.searchsorted(channels, np.arange(len(adjacency) + 1)), np.ascontiguousarray(others)


@jit
def _find(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@jit
def _roots(
    values: np.ndarray, threshold: float, two_sided: bool, starts: np.ndarray, others: np.ndarray
) -> np.ndarray:
    channels, times = values.shape
    flat = values.ravel()
    parent = np.full(channels * times, -1, np.int32)
    for channel in range(channels):
        for time in range(times):
            point = channel * times + time
            if not (abs(flat[point]) if two_sided else flat[point]) > threshold:
                continue
            joined = time > 0 and parent[point - 1] >= 0 and flat[point] * flat[point - 1] > 0
            parent[point] = parent[point - 1] if joined else point
            for other in others[starts[channel] : starts[channel + 1]]:
                near = other * times + time
                if parent[near] >= 0 and flat[point] * flat[near] > 0:
                    parent[_find(parent, point)] = _find(parent, near)
    for point in range(len(parent)):
        if parent[point] >= 0:
            parent[point] = _find(parent, point)
    return parent.reshape(channels, times)


@jit
def _largest_masses(
    maps: np.ndarray, threshold: float, two_sided: bool, starts: np.ndarray, others: np.ndarray
) -> np.ndarray:
    largest = np.zeros(len(maps))
    for number, values in enumerate(maps):
        roots = _roots(values, threshold, two_sided, starts, others).ravel()
        flat, masses = values.ravel(), np.zeros(values.size)
        for point, root in enumerate(roots):
            if root >= 0:
                masses[root] += abs(flat[point])
                largest[number] = max(largest[number], masses[root])
    return largest


@jit
def _enhance(
    values: np.ndarray, two_sided: bool, weights: np.ndarray, starts: np.ndarray, others: np.ndarray
) -> np.ndarray:
    channels, times = values.shape
    flat = values.ravel()
    level = np.zeros(flat.size, np.int32)
    for point, value in enumerate(flat):
        height = abs(value) if two_sided else value
        if height > 0:
            level[point] = np.ceil(min(height / TFCE_STEP, len(weights))) - 1
    parent = np.full(flat.size, -1, np.int32)
    size, since, score = np.ones(flat.size), level.copy(), np.zeros(flat.size)
    merges = [(0, 0)][:0]
    for point in np.argsort(-level):
        if not level[point]:
            break
        parent[point] = point
        channel, time = divmod(point, times)
        for k in range(starts[channel] - 2, starts[channel + 1]):
            if k < starts[channel]:
                step = 1 if k == starts[channel] - 1 else -1
                near = point + step if 0 <= time + step < times else point
            else:
                near = others[k] * times + time
            if parent[near] < 0 or flat[near] * flat[point] < 0:
                continue
            small, large = _find(parent, point), _find(parent, near)
            if small == large:
                continue
            if size[small] > size[large]:
                small, large = large, small
            for root in (small, large):
                score[root] += np.sqrt(size[root]) * (weights[since[root]] - weights[level[point]])
                since[root] = level[point]
            parent[small] = large
            size[large] += size[small]
            score[small] -= score[large]
            merges.append((small, large))
    for point in range(flat.size):
        if parent[point] == point:
            score[point] += np.sqrt(size[point]) * weights[since[point]]
    for small, large in merges[::-1]:
        score[small] += score[large]
    return score.reshape(channels, times)
