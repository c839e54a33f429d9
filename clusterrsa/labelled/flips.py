"""The null of a test across subjects, made by flipping the signs of whole subjects' maps."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import xarray as xr

from clusterrsa.kernels import draws, group
from clusterrsa.labelled.nulls import (
    MapTest,
    Tally,
    batches,
    critical_correlation,
    critical_t,
    joined,
)

Statistic = Literal["wilcoxon", "sign", "t"]
# With these few subjects, an effect is significant only if it beats nearly every flip. So all
# flips are tried, and the statistic is t, which unlike ranks keeps growing with the effect.
FEW_SUBJECTS = range(5, 8)
_HIGHEST_T = 1000
# With fewer subjects, some point of a null map often has the largest signed-rank sum that there is,
# and no effect could then beat the map's maximum.
_ENOUGH_FOR_LARGEST_RANK = 20


def flip_count(subjects: int, permutations: int) -> int:
    """How many flips are tried, besides the data as they are."""
    if subjects == 1 or subjects in FEW_SUBJECTS:
        return min(2**subjects - 1, permutations)
    return permutations


def flip_statistic(statistic: Statistic, subjects: int, method: str) -> Statistic:
    """The statistic that is flipped: t wherever signed ranks would run out of room."""
    saturates = method == "max" and subjects < _ENOUGH_FOR_LARGEST_RANK
    if statistic == "wilcoxon" and (subjects in FEW_SUBJECTS or method == "none" or saturates):
        return "t"
    return statistic


def pointwise_p(values: np.ndarray, statistic: Statistic, tails: int) -> np.ndarray:
    """Uncorrected p-values that the values (subject, ...) centre on zero."""
    if statistic == "sign":
        return group.sign_test(values, tails == 2)[0]
    if statistic == "t":
        return group.t_test(values, tails == 2)
    return group.wilcoxon(values, tails == 2)


def smallest_p(values: np.ndarray, statistic: Statistic, tails: int) -> float:
    """The least `pointwise_p` that is possible with this many subjects."""
    subjects = int(np.isfinite(values).sum(0).max())
    if subjects < 2:
        return 1
    return 0 if statistic == "t" else tails * 0.5**subjects


def flip_subjects(maps: np.ndarray, statistic: Statistic, test: MapTest, span: range) -> xr.Dataset:
    """The joined tallies of maps (subject, map, row, time), for the flips numbered `span`."""
    tallies = [_tally(values, statistic, test, span) for values in maps.swapaxes(0, 1)]
    return joined([tally.dataset() for tally in tallies])


def _tally(values: np.ndarray, statistic: Statistic, test: MapTest, span: range) -> Tally:
    present = np.isfinite(values).sum(0)
    freedom = max(1, int(present.max()) - 1)
    # A family of single scores needs t for the same reason as few subjects do.
    as_t = len(values) in FEW_SUBJECTS or test.method == "none"
    statistic = flip_statistic(statistic, len(values), test.method)
    shares = _shares(values, statistic)
    shares[:, present < 2] = 0
    observed = np.where(present < 2, np.nan, shares.sum(0))
    flat = shares.reshape(len(shares), -1)
    if statistic == "t" and (as_t or test.plane):
        return _tally_of_t(flat, present, test, span)
    if statistic == "t":
        tally = Tally(observed, test, critical_correlation(freedom))
    else:
        tally = Tally(observed, test)
    for signs in _signs(len(values), test, span, observed.size):
        tally.add_mixes(signs, flat)
    return tally


def _tally_of_t(shares: np.ndarray, present: np.ndarray, test: MapTest, span: range) -> Tally:
    from scipy.special import stdtr, stdtrit

    # t magnifies rounding where it is large, and the mirror image of the data must still tie.
    shares, count = shares.astype(float), np.maximum(present, 2).ravel()
    fewer = np.flatnonzero((present > 1) & (present < present.max()))

    def t_of(sums: np.ndarray) -> np.ndarray:
        spread = np.maximum(count - sums**2, count**2 / _HIGHEST_T**2)
        t = sums * np.sqrt((count - 1) / spread)
        if len(fewer):
            # The t of two or three subjects is often huge, and would swamp all other channels.
            tail = stdtr(count[fewer] - 1, -np.abs(t[..., fewer]))
            t[..., fewer] = -np.sign(t[..., fewer]) * stdtrit(count.max() - 1, tail)
        return t

    observed = t_of(shares.sum(0)).reshape(present.shape)
    tally = Tally(np.where(present < 2, np.nan, observed), test, critical_t(count.max() - 1))
    for signs in _signs(len(shares), test, span, present.size):
        tally.add(t_of(signs @ shares))
    return tally


def _shares(values: np.ndarray, statistic: Statistic) -> np.ndarray:
    """Subjects' terms, whose sum has variance 1 under flips. That of "t" rises with t."""
    terms = np.nan_to_num(values)
    if statistic == "sign":
        terms = np.sign(terms)
    elif statistic == "wilcoxon":
        terms = group.signed_ranks(terms)
    length = np.sqrt(np.einsum("s...,s...->...", terms, terms, dtype=float))
    return (terms / np.where(length > 0, length, 1)).astype(np.float32)


def _signs(subjects: int, test: MapTest, span: range, points: int) -> Iterator[np.ndarray]:
    """Batches (flip, subject) of -1 and 1."""
    every_flip = subjects in FEW_SUBJECTS and test.permutations >= 2**subjects - 1
    for numbers in batches(span, points):
        if every_flip:
            bits = (np.array(numbers)[:, None] + 1) >> np.arange(subjects) & 1
            signs = 1 - 2 * bits
        else:
            signs = draws.signs(test.seed, "subject signs", numbers, subjects)
        yield signs.astype(np.float32)
