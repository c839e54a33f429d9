"""How a subject's trials are pooled, and what noise then adds to the products between words.

The methods page derives each estimator.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

_TINY = 1e-9


@dataclass(frozen=True)
class Pooling:
    """Trials as weighted members of groups, one for each block of the session and each word.

    Attributes
    ----------
    groups, weights
        For each trial: `block * words + word`, or -1 if it is unused; and its share of its word.
    shares
        (block, word): the share of each word's trials in each block.
    counts
        Each word's number of trials.
    """

    estimator: str
    groups: np.ndarray
    weights: np.ndarray
    shares: np.ndarray
    counts: np.ndarray

    @cached_property
    def sharing(self) -> np.ndarray:
        """For each pair of words, the share of their products that lie within one block."""
        return self.shares.T @ self.shares

    def usable(self, distance: bool) -> np.ndarray:
        """The pairs (word, word) that have an estimate."""
        if self.estimator != "crossblock":
            return np.ones((len(self.counts),) * 2, bool)
        # Centring wipes out a word that is alone in all of its blocks.
        words = (self.shares**2 / self.shares.sum(1, keepdims=True)).sum(0) < 1 - _TINY
        crossing = self.sharing < 1 - _TINY
        if distance:
            words &= np.diag(crossing)
        return crossing & words & words[:, None]

    @cached_property
    def gain(self) -> np.ndarray:
        """What makes up for the products that are left out."""
        if self.estimator != "crossblock":
            return np.ones((len(self.counts),) * 2, np.float32)
        crossing = 1 - self.sharing
        return np.where(crossing > _TINY, 1 / np.maximum(crossing, _TINY), 0).astype(np.float32)

    @cached_property
    def artefact(self) -> np.ndarray:
        """The pattern that centring leaves in the products when words are unrelated."""
        if self.estimator == "crossblock":
            return _block_artefact(self.shares).astype(np.float32)
        noise = 1 / self.counts
        shared = (noise.mean() - noise - noise[:, None]) / len(noise)
        return (np.diag(noise) + shared).astype(np.float32)

    @cached_property
    def gauge(self) -> np.ndarray:
        """Weights on the products' diagonal that give the amount of the artefact."""
        own = np.diag(self.artefact).astype(float)
        if self.estimator == "crossblock" and own.sum() > 1e-6:
            return np.full(len(own), 1 / own.sum())
        if self.estimator == "count_corrected" and np.ptp(self.counts):
            centred = own - len(own) / (1 / own).sum()
            return centred / own / (centred**2 / own).sum()
        return np.zeros(len(own))


def pool_trials(
    estimator: str, codes: np.ndarray, sizes: np.ndarray, words: int, blocks: int
) -> Pooling:
    """Pool trials in time order, given each one's word (or -1) and the trials it stands for."""
    used = np.flatnonzero(codes >= 0)
    blocks = min(blocks, len(used)) if estimator == "crossblock" else 1
    lengths = len(used) // blocks + (np.arange(blocks) < len(used) % blocks)
    groups = np.full(len(codes), -1)
    groups[used] = np.repeat(np.arange(blocks), lengths) * words + codes[used]
    counts = np.bincount(codes[used], sizes[used], words)
    weights = sizes / counts[codes]
    shares = np.bincount(groups[used], weights[used], blocks * words).reshape(blocks, words)
    return Pooling(estimator, groups, weights, shares, counts)


def _block_artefact(shares: np.ndarray) -> np.ndarray:
    """E E' - sum E_k E_k' for E_k = diag(f_k) - f_k f_k' / sum(f_k), without a product of cubes."""
    means = shares / shares.sum(1, keepdims=True)
    whole = means.T @ (shares @ shares.T) @ means - 2 * means.T @ shares
    mixed = means.T @ shares**2
    within = means.T * (shares**2).sum(1) @ means - mixed - mixed.T
    return whole - within + np.diag(1 - (shares**2).sum(0))
