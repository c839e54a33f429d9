"""Channels that only some subjects have, and neighbours that are given as a list of links.

Links are an array (2, link) of channel numbers, which holds each two neighbours in both orders.
"""

from collections.abc import Iterator

import numpy as np


def alike_columns(present: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Groups of columns that are present in the same rows, as masks of the rows and the columns.

    Examples
    --------
    >>> present = np.array([[True, True, True], [True, False, True]])
    >>> [(rows.tolist(), columns.tolist()) for rows, columns in alike_columns(present)]
    [([True, False], [False, True, False]), ([True, True], [True, False, True])]
    """
    patterns, groups = np.unique(present, axis=1, return_inverse=True)
    for number, rows in enumerate(patterns.T):
        yield rows, groups.ravel() == number


def widened(
    values: np.ndarray, recorded: np.ndarray, axis: int, fill: float = np.nan
) -> np.ndarray:
    """Values of the `recorded` channels, with `fill` in the places of the others along `axis`."""
    if recorded.all():
        return values
    shape = (*values.shape[:axis], len(recorded), *values.shape[axis + 1 :])
    whole = np.full(shape, fill, values.dtype)
    whole.swapaxes(0, axis)[recorded] = values.swapaxes(0, axis)
    return whole


def links_among(links: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The links between the channels that a mask keeps, numbered as those channels then are."""
    numbers = np.cumsum(kept) - 1
    return numbers[links[:, kept[links].all(0)]]


def neighbourhoods(links: np.ndarray, count: int) -> list[np.ndarray]:
    """For each of `count` channels, the rising numbers of itself and its neighbours."""
    selves = np.tile(np.arange(count), (2, 1))
    channels, neighbours = np.unique(np.hstack([links, selves]), axis=1)
    return np.split(neighbours, np.flatnonzero(np.diff(channels)) + 1)
