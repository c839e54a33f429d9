"""Clusters and threshold-free cluster enhancement (TFCE) of maps (channel, time).

Points touch if they are successive samples of a channel, or the same sample of neighbouring
channels. Points of opposite sign never join, and NaN joins nothing.

Both methods let points emerge from the highest level down, and join each to those it touches.
Clusters have a single level. TFCE credits a cluster only when it grows, so a map costs one pass
however many levels it has.

`adjacency` (channel, channel) is symmetric, and may be a sparse matrix.
"""

from functools import partial
from typing import Any

import numpy as np

from clusterrsa.kernels.jit import jit

# Multiplying this by a power of two puts a different pattern in the top six bits for each power.
_DE_BRUIJN = 0x03F79D71B4CB0A89
_BIT_NUMBERS = np.argsort([_DE_BRUIJN << bit >> 58 & 63 for bit in range(64)])
TFCE_STEP = 0.2
# The sum of height² dh up to each level. The last stands for all above it, infinity included.
_CREDIT = np.cumsum(TFCE_STEP * (TFCE_STEP * np.arange(1001)) ** 2)
# The state of a cluster, kept at its root. Other points keep their score less their `joined`'s.
_NODE = np.dtype(
    [("score", "f8"), ("size", "f8"), ("parent", "u4"), ("joined", "u4"), ("level", "u4")],
    align=True,
)
_inlined = partial(jit, forceinline=True)
# Each channel's neighbours as a set of bits (channel, word), in words of 64. Few of a source's
# words hold any, so those are listed too: where each channel's list starts, and all lists.
_Neighbours = tuple[np.ndarray, np.ndarray, np.ndarray]


def label_clusters(
    values: np.ndarray, threshold: float, two_sided: bool, adjacency: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cluster (-1 for none) and each cluster's sum, the heaviest first."""
    values, nodes = np.ascontiguousarray(values, np.float32), np.empty(values.size, _NODE)
    points = _cluster(values, threshold, two_sided, _as_bits(adjacency), nodes)
    found = np.unique(_roots(nodes, points), return_inverse=True)[1]
    masses = np.bincount(found, values.flat[points]).astype(float)
    order, labels = np.argsort(-np.abs(masses), kind="stable"), np.full(values.shape, -1)
    labels.flat[points] = np.argsort(order)[found]
    return labels, masses[order]


def largest_masses(
    maps: np.ndarray, threshold: float, two_sided: bool, adjacency: np.ndarray
) -> np.ndarray:
    """The absolute sum of each map's heaviest cluster, or 0."""
    maps, nodes = np.ascontiguousarray(maps, np.float32), np.empty(maps[0].size, _NODE)
    return _largest_masses(maps, threshold, two_sided, _as_bits(adjacency), nodes)


def tfce(values: np.ndarray, two_sided: bool, adjacency: np.ndarray) -> np.ndarray:
    """For each point, the sum of height² √extent dh over the heights below its absolute value."""
    values, nodes = np.ascontiguousarray(values, np.float32), np.zeros(values.size, _NODE)
    _enhance(values, two_sided, _as_bits(adjacency), nodes)
    return nodes["score"].reshape(values.shape).copy()


def largest_tfce(maps: np.ndarray, two_sided: bool, adjacency: np.ndarray) -> np.ndarray:
    """The highest TFCE score of each map."""
    maps, nodes = np.ascontiguousarray(maps, np.float32), np.empty(maps[0].size, _NODE)
    neighbours = _as_bits(adjacency)
    return np.array([_enhance(values, two_sided, neighbours, nodes) for values in maps])


def _as_bits(adjacency: np.ndarray) -> _Neighbours:
    count = adjacency.shape[0]
    channels, others = adjacency.nonzero()
    bits = np.zeros((count, -(-count // 64)), np.int64)
    np.bitwise_or.at(bits, (channels, others // 64), 1 << (others % 64).astype(np.int64))
    cells = np.unique(channels.astype(np.int64) * bits.shape[1] + others // 64)
    owners, words = np.divmod(cells, bits.shape[1])
    starts = np.searchsorted(owners, np.arange(count + 1))
    return bits, starts.astype(np.uint32), words.astype(np.uint32)


@jit
def _cluster(
    values: np.ndarray,
    threshold: float,
    two_sided: bool,
    neighbours: _Neighbours,
    nodes: np.ndarray,
) -> np.ndarray:
    """The points past the threshold. Their roots' sizes are the clusters' masses."""
    flat, points, count = values.ravel(), np.empty(values.size, np.uint32), 0
    for point in range(len(flat)):
        height = abs(flat[point]) if two_sided else flat[point]
        if height > threshold:
            nodes[point].size, nodes[point].level = height, 0
            points[count] = point
            count += 1
    _join_in_order(values, points[:count], neighbours, nodes)
    return points[:count]


@jit
def _largest_masses(
    maps: np.ndarray, threshold: float, two_sided: bool, neighbours: _Neighbours, nodes: np.ndarray
) -> np.ndarray:
    largest = np.zeros(len(maps))
    for number in range(len(maps)):
        for point in _cluster(maps[number], threshold, two_sided, neighbours, nodes):
            largest[number] = max(largest[number], nodes[point].size)
    return largest


@jit
def _enhance(
    values: np.ndarray, two_sided: bool, neighbours: _Neighbours, nodes: np.ndarray
) -> float:
    """Leave the scores in the nodes, and give the highest."""
    points = _by_level(values.ravel(), two_sided, nodes)
    absorbed = _join_in_order(values, points, neighbours, nodes)
    highest = 0.0
    for point in points:
        if nodes[point].parent == point:
            _credit(nodes[point], 0)
            highest = max(highest, nodes[point].score)
    for point in absorbed[::-1]:
        nodes[point].score += nodes[nodes[point].joined].score
        highest = max(highest, nodes[point].score)
    return highest


@jit
def _by_level(flat: np.ndarray, two_sided: bool, nodes: np.ndarray) -> np.ndarray:
    """The points above the first level, highest first, by a counting sort."""
    levels, starts = np.empty(len(flat), np.uint32), np.zeros(len(_CREDIT), np.uint32)
    for point in range(len(flat)):
        steps = (abs(flat[point]) if two_sided else flat[point]) / TFCE_STEP
        levels[point] = np.int32(np.ceil(min(steps, len(_CREDIT))) if steps > 1 else 1) - 1
    for level in levels:
        starts[level] += 1
    above = 0
    for rung in range(len(starts) - 1, -1, -1):
        starts[rung], above = above, above + starts[rung]
    points, count = np.empty(len(flat), np.uint32), starts[0]
    for point, level in enumerate(levels):
        nodes[point].size, nodes[point].level = 1, level
        points[starts[level]] = point
        starts[level] += 1
    return points[:count]


@jit
def _join_in_order(
    values: np.ndarray, points: np.ndarray, neighbours: _Neighbours, nodes: np.ndarray
) -> np.ndarray:
    """Join each point to those before it. Gives the roots that were absorbed, in order."""
    bits, starts, listed = neighbours
    flat, times, words = values.ravel(), np.uint32(values.shape[1]), bits.shape[1]
    # The channels that have emerged, by sign and time, with an empty sample at each end.
    emerged = np.zeros((2, times + 2, words), np.int64)
    absorbed, count = np.empty(len(points), np.uint32), 0
    for point in points:
        channel = np.uint32(point // times)
        time, side = np.uint32(point - channel * times), np.uint8(flat[point] < 0)
        word, bit, level = channel >> 6, channel & 63, nodes[point].level
        # All bits are set if this channel has emerged at that sample, and none otherwise.
        before = -(emerged[side, time, word] >> bit & 1)
        after = -(emerged[side, time + 2, word] >> bit & 1)
        nodes[point].parent, nodes[point].score = point, 0
        root = point
        if before | after:
            root, count = _join(
                nodes, root, point - 1 if before else point + 1, level, absorbed, count
            )
        if before & after:
            root, count = _join(nodes, root, point + 1, level, absorbed, count)
        for entry in range(starts[channel], starts[channel + 1]):
            k = np.int64(listed[entry])
            # Most neighbours are joined already, by way of the sample before or after.
            joined = emerged[side, time, k] & before | emerged[side, time + 2, k] & after
            waiting = bits[channel, k] & emerged[side, time + 1, k] & ~joined
            while waiting:
                other = 64 * k + _BIT_NUMBERS[(waiting & -waiting) * _DE_BRUIJN >> 58 & 63]
                root, count = _join(nodes, root, other * times + time, level, absorbed, count)
                waiting &= (waiting - 1) & ~bits[other, k]
        emerged[side, time + 1, word] |= 1 << bit
    return absorbed[:count]


@_inlined
def _join(
    nodes: np.ndarray, root: int, other: int, level: int, absorbed: np.ndarray, count: int
) -> tuple[int, int]:
    small, large = np.uint32(root), _root(nodes, np.uint32(other))
    if small == large:
        return large, count
    if nodes[small].size > nodes[large].size:
        small, large = large, small
    _credit(nodes[small], level)
    _credit(nodes[large], level)
    nodes[small].parent = nodes[small].joined = large
    nodes[small].score -= nodes[large].score
    nodes[large].size += nodes[small].size
    absorbed[count] = small
    return large, count + 1


@_inlined
def _credit(node: Any, level: int) -> None:
    """Add what a cluster has earned at its present size, down to this level."""
    if node.level != level:
        node.score += np.sqrt(node.size) * (_CREDIT[node.level] - _CREDIT[level])
        node.level = level


@_inlined
def _root(nodes: np.ndarray, point: int) -> int:
    root = nodes[point].parent
    while nodes[root].parent != root:
        root = nodes[root].parent
    nodes[point].parent = root
    return root


@jit
def _roots(nodes: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.array([_root(nodes, point) for point in points], np.int64)
