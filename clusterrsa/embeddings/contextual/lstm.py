"""One LSTM layer with a projection, over many sentences at once."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from clusterrsa.kernels.jit import jit, jit_sums

_ROWS_AT_ONCE = 1024


def run_lstm(
    inputs: np.ndarray,
    active: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    projection: np.ndarray,
    cell_clip: float,
    state_clip: float,
) -> np.ndarray:
    """The state after each input.

    `inputs` holds every sentence's first word, then their second words, and so on, with the
    longest sentence first. `active` counts the sentences at each of those steps.
    """
    from_input, from_state = np.split(weights, 2)
    cells = np.zeros((active[0], len(projection)), np.float32)
    emitted, recurrent = np.empty_like(cells), np.zeros((active[0], len(bias)), np.float32)
    states: list[np.ndarray] = []
    for driven in _driven(inputs, from_input, active):
        count = len(driven)
        if states:
            np.matmul(states[-1][:count], from_state, out=recurrent[:count])
        _advance(cells, emitted, driven, recurrent, bias, np.float32(cell_clip))
        states.append(np.clip(emitted[:count] @ projection, -state_clip, state_clip))
    return np.concatenate(states)


def _driven(inputs: np.ndarray, weights: np.ndarray, active: np.ndarray) -> Iterator[np.ndarray]:
    """Each step's input to the gates. It needs no state, so many steps share one product."""
    edges = np.append(0, np.cumsum(active))
    products = np.empty((_ROWS_AT_ONCE + active[0], weights.shape[1]), np.float32)
    first = last = 0
    for start, stop in pairwise(edges):
        if stop > last:
            first, last = start, edges[np.searchsorted(edges, start + len(products), "right") - 1]
            np.matmul(inputs[first:last], weights, out=products[: last - first])
        yield products[start - first : stop - first]


@partial(jit, inline="always")
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, which is exact in single precision and can be vectorised."""
    x = min(max(x, np.float32(-9)), np.float32(9))
    upper, lower = np.float32(29), np.float32(1)
    for term in range(14):
        upper, lower = np.float32(27 - 2 * term) * upper + x * x * lower, upper
    return x * lower / upper


@jit_sums
def _advance(
    cells: np.ndarray,
    emitted: np.ndarray,
    driven: np.ndarray,
    recurrent: np.ndarray,
    bias: np.ndarray,
    clip: np.float32,
) -> None:
    """Update the cells, and set what they emit. The gates are in TensorFlow's order."""
    half, one, size = np.float32(0.5), np.float32(1), cells.shape[1]
    gates = np.empty(4 * size, np.float32)
    admit, candidate = gates[:size], gates[size : 2 * size]
    keep, emit = gates[2 * size : 3 * size], gates[3 * size :]
    for row in range(len(driven)):
        for k in range(len(gates)):
            gates[k] = driven[row, k] + recurrent[row, k] + bias[k]
        for k in range(size):
            # The logistic function is a shifted tanh. TensorFlow adds 1 to the forget gate.
            kept = cells[row, k] * (half + half * _tanh(half * (keep[k] + one)))
            admitted = _tanh(candidate[k]) * (half + half * _tanh(half * admit[k]))
            cells[row, k] = min(max(kept + admitted, -clip), clip)
        for k in range(size):
            emitted[row, k] = _tanh(cells[row, k]) * (half + half * _tanh(half * emit[k]))
