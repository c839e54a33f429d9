"""The patterns of similarity that follow from when words were presented, and from nothing else."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from clusterrsa.kernels.artefacts import Artefacts, as_angles, as_distances, count_patterns
from clusterrsa.kernels.drift import drift_products
from clusterrsa.kernels.estimators import Pooling
from clusterrsa.kernels.metrics import Metric
from clusterrsa.kernels.neighbours import Neighbours, mutual_neighbours, shared_neighbours
from clusterrsa.labelled.timeline import RESPONSE, Timeline

MOST_PATTERNS = 36
# Seconds from a trial's onset in which a neighbour's onset counts: its response can reach the
# baseline or the part of the epoch that holds the trial's own response.
_REACH = (RESPONSE[0] - RESPONSE[1], RESPONSE[1])
# The timing around a word is described in steps of this many seconds.
_CONTEXT, _CONTEXT_STEP = (-0.5, 0.75), 0.1


def known_artefacts(
    timeline: Timeline | None,
    pooling: Pooling,
    metric: Metric,
    signal: np.ndarray,
    own: np.ndarray,
    drift: bool,
) -> Artefacts | None:
    """What to remove from the similarities of the pairs marked `own`, if anything.

    `signal` (channel, time, fold, word) gives the lengths of the words' patterns. `drift` is for
    words that are shown once, and so never goes with a `timeline`.
    """
    follows_counts = metric.function is not None and pooling.estimator != "plain"
    if timeline is None and not drift and not follows_counts:
        return None
    words = len(pooling.counts)
    usable = np.zeros((words, words), bool)
    usable[~np.tri(words, dtype=bool)] = own
    usable |= usable.T | np.eye(words, dtype=bool)
    averages = signal.sum(2).reshape(-1, words)
    lengths = np.sqrt(np.einsum("fw,fw->w", averages, averages))
    lengths /= lengths.max() or 1
    lengths[lengths == 0] = 1

    def patterns() -> Iterator[np.ndarray]:
        matrices = overlap_products(timeline, pooling) if timeline else iter(())
        if drift:
            matrices = drift_products(pooling.places)
        if follows_counts:
            # The built-in metrics allow for these by formula. A function's form is unknown.
            yield from count_patterns(_counts_in_a_fold(pooling), usable)
            matrices = chain(matrices, [pooling.artefact * pooling.gain])
        for products in matrices:
            if metric.distance or metric.function:
                yield as_distances(products, usable)
            if not metric.distance:
                yield as_angles(products, lengths, usable)

    return Artefacts(patterns(), int(own.sum()), MOST_PATTERNS * (2 if metric.function else 1))


def overlap_products(timeline: Timeline, pooling: Pooling) -> Iterator[np.ndarray]:
    """Matrices (word, word), on the scale of the products between the words' averages."""
    trials = np.flatnonzero(pooling.groups >= 0)
    neighbours, shares = _neighbours(timeline, pooling, trials), pooling.folded(pooling.shares)
    for products in shared_neighbours(neighbours, shares):
        yield products * pooling.gain
    for products in mutual_neighbours(neighbours, shares):
        yield products * pooling.gain
    # Words with like timing share what is left of the response to the sound. And removing that
    # response takes some of the common words' own responses from them.
    commonness = (pooling.counts / pooling.counts.sum()).astype(np.float32)
    for context in _contexts(timeline, pooling, trials):
        products = context @ context.T
        yield products
        yield products * (commonness + commonness[:, None])


def _counts_in_a_fold(pooling: Pooling) -> np.ndarray:
    """(word): the harmonic mean of its trials in the folds that have any."""
    counts = pooling.folded(pooling.shares) * pooling.counts
    inverses = np.divide(1, counts, out=np.zeros(counts.shape), where=counts > 0)
    return (counts > 0).sum(0) / inverses.sum(0)


def _neighbours(timeline: Timeline, pooling: Pooling, trials: np.ndarray) -> Neighbours:
    count = len(pooling.counts)
    blocks, words = np.divmod(pooling.groups[trials], count)
    own = timeline.trial_words[trials]
    onsets = timeline.onsets / timeline.rate
    first, stop = (np.searchsorted(onsets, onsets[own] + lag) for lag in _REACH)
    trial = np.repeat(np.arange(len(trials)), stop - first)
    other = np.arange(len(trial)) - np.searchsorted(trial, trial) + first[trial]
    trial, other = trial[other != own[trial]], other[other != own[trial]]
    renumbered = np.arange(timeline.types.max() + 1) + count
    renumbered[timeline.types[own]] = words
    return Neighbours(
        words=words[trial],
        folds=blocks[trial] % pooling.folds,
        weights=pooling.weights[trials][trial],
        types=renumbered[timeline.types[other]],
        lags=onsets[other] - onsets[own[trial]],
    )


def _contexts(timeline: Timeline, pooling: Pooling, trials: np.ndarray) -> Iterator[np.ndarray]:
    """For each predictor, its mean (word, step) around each word, less the mean over words."""
    words = pooling.groups[trials] % len(pooling.counts)
    edges = np.rint(np.arange(*_CONTEXT, _CONTEXT_STEP) * timeline.rate).astype(int)
    samples = timeline.trial_onsets[trials, None] + edges
    for predictor in timeline.predictors(0, timeline.samples):
        amounts = np.diff(np.cumsum(predictor, dtype=float)[samples], axis=1)
        means = np.zeros((len(pooling.counts), amounts.shape[1]))
        np.add.at(means, words, amounts * pooling.weights[trials, None])
        yield (means - means.mean(0)).astype(np.float32)
