"""How a subject's trials are pooled, and what noise then adds to the products between words.

The methods page derives each estimator.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clusterrsa.kernels.metrics import Metric

_TINY = 1e-9
_SIMILAR_COUNTS = 1.2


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
    folds
        Only products between different folds count, and block k belongs to fold k % folds.
    """

    estimator: str
    groups: np.ndarray
    weights: np.ndarray
    shares: np.ndarray
    counts: np.ndarray
    folds: int

    def folded(self, by_block: np.ndarray) -> np.ndarray:
        """Sums over each fold's blocks, which run along the last axis but one."""
        if self.folds == len(self.shares):
            return by_block
        sums = [by_block[..., fold :: self.folds, :].sum(-2) for fold in range(self.folds)]
        return np.stack(sums, -2)

    @property
    def places(self) -> np.ndarray:
        """(word): its mean place among the used trials."""
        used = self.groups >= 0
        words = self.groups[used] % len(self.counts)
        return np.bincount(words, self.weights[used] * np.arange(len(words)))

    @cached_property
    def sharing(self) -> np.ndarray:
        """For each pair of words, the share of their products that lie within one fold."""
        return self.folded(self.shares).T @ self.folded(self.shares)

    def usable(self, distance: bool) -> np.ndarray:
        """The pairs (word, word) that have an estimate. A distance needs each word in two folds."""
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
        """(word, word): 1 / (1 - sharing), which scales products between folds up to all."""
        if self.estimator != "crossblock":
            return np.ones((len(self.counts),) * 2, np.float32)
        crossing = 1 - self.sharing
        return np.where(crossing > _TINY, 1 / np.maximum(crossing, _TINY), 0).astype(np.float32)

    @cached_property
    def artefact(self) -> np.ndarray:
        """The Gram matrix (word, word) that centring gives to words with unrelated patterns.

        Under `crossblock` those patterns are the responses, and otherwise the averages' noise.
        """
        if self.estimator == "crossblock":
            return _centring_between_folds(self.shares, self.folds).astype(np.float32)
        noise = 1 / self.counts
        shared = (noise.mean() - noise - noise[:, None]) / len(noise)
        return (np.diag(noise) + shared).astype(np.float32)

    @cached_property
    def gauge(self) -> np.ndarray:
        """Weights w (word) such that `w @ diag(Gram)` estimates the multiple of the `artefact`.

        Under `crossblock` that is the ratio of the traces. Under `count_corrected` it is the slope
        of the Gram matrix's diagonal on the artefact's, by weighted least squares.
        """
        if self.estimator == "plain":
            return np.zeros(len(self.counts))
        own = np.diag(self.artefact).astype(float)
        if self.estimator == "crossblock" and own.sum() > 1e-6:
            return np.full(len(own), 1 / own.sum())
        if self.estimator == "count_corrected" and np.ptp(self.counts):
            centred = own - len(own) / (1 / own).sum()
            return centred / own / (centred**2 / own).sum()
        return np.zeros(len(own))


def cut_into_blocks(used: np.ndarray, blocks: int) -> np.ndarray:
    """Each trial's block, or -1: the `used` (trial) are cut into runs of equal length."""
    count = int(used.sum())
    blocks = min(blocks, count)
    lengths = count // blocks + (np.arange(blocks) < count % blocks)
    numbers = np.full(len(used), -1)
    numbers[used] = np.repeat(np.arange(blocks), lengths)
    return numbers


def pool_trials(
    estimator: str, codes: np.ndarray, sizes: np.ndarray, blocks: np.ndarray, metric: Metric
) -> Pooling:
    """From each trial's word (or -1), the number of trials that it stands for, and its block."""
    used = np.flatnonzero(codes >= 0)
    words = codes.max() + 1
    # A draw of trials can leave a block empty.
    present, numbers = np.unique(blocks[used], return_inverse=True)
    groups = np.full(len(codes), -1)
    groups[used] = numbers * words + codes[used]
    counts = np.bincount(codes[used], sizes[used], words)
    weights = sizes / counts[codes]
    shares = np.bincount(groups[used], weights[used], len(present) * words).reshape(-1, words)
    folds = len(present)
    # Products between many folds are skewed, so a rare word's noisier distances would rank low.
    # One product between two halves is symmetric. A user's function has no products to add up.
    if metric.function or (metric.distance and differ_widely(counts)):
        folds = min(2, folds)
    return Pooling(estimator, groups, weights, shares, counts, folds)


def has_unequal_counts(counts: np.ndarray, ratio: float = 1) -> bool:
    """Whether any row has over `ratio` times the trials of one word as of another that it has."""
    return bool(((counts > 0) & (ratio * counts < counts.max(-1, keepdims=True))).any())


def differ_widely(counts: np.ndarray) -> bool:
    """Whether the counts differ enough to bias distances."""
    return has_unequal_counts(counts, _SIMILAR_COUNTS)


def _centring_between_folds(shares: np.ndarray, folds: int) -> np.ndarray:
    """The sum of E_j E_k' over blocks j and k of different folds, for shares f (block, word).

    E_k = diag(f_k) - f_k f_k' / sum(f_k) centres block k. No two full matrices are multiplied.
    """
    fold = np.arange(len(shares)) % folds
    apart = fold != fold[:, None]
    means = shares / shares.sum(1, keepdims=True)
    own_by_others = shares * (apart @ shares)
    # Half of the product of the means' parts, since the transpose is added.
    half = means.T @ ((shares @ shares.T * apart) @ means / 2 - own_by_others)
    return np.diag(own_by_others.sum(0)) + half + half.T
