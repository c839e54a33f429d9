"""Predicting one subject's single trials from word vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterrsa.kernels import draws
from clusterrsa.kernels.ridge import Grid, held_out_correlations
from clusterrsa.labelled.trials import session_clock
from clusterrsa.text import alphabetical

# Centring groups of this size costs little of their variance, and follows slow changes closely.
STRETCH = 16
TUNING_TIMES = 8


@dataclass(frozen=True)
class Folds:
    """Cuts trials `count` ways by word and `count` ways by time.

    The gap between time folds grows from `min_gap` to `wanted_gap`, as far as they can spare it.
    """

    count: int
    min_gap: float
    seed: int
    wanted_gap: float = 0

    @property
    def needs(self) -> str:
        return f"{2 * self.count**2} trials of {2 * self.count} words, spread over the session"

    def assign(self, table: pd.DataFrame) -> pd.DataFrame:
        """The trials that take part, with their `word_fold` and `time_fold`. Too few give none.

        Each time fold loses the trials that follow the one before by less than the gap.
        """
        if table["word"].nunique() < 2 * self.count:
            return table[:0]
        onsets = session_clock(table)
        time_fold = np.arange(len(table)) * self.count // len(table)
        before = np.searchsorted(time_fold, time_fold) - 1
        spare = np.nan_to_num(np.ptp(onsets)) / self.count / 3
        gap = max(self.min_gap, min(self.wanted_gap, spare))
        near = (before >= 0) & (onsets - onsets[before] < gap)
        table = table.assign(word_fold=self._deal(table["word"]), time_fold=time_fold)[~near]
        return table if len(table) >= 2 * self.count**2 else table[:0]

    def _deal(self, labels: pd.Series) -> np.ndarray:
        """Deal the words like cards, commonest first, with the folds shuffled in each round."""
        words = pd.Index(alphabetical(labels.unique())).get_indexer(labels)
        counts = np.bincount(words)
        rng = draws.generator(self.seed, "word folds")
        order = np.lexsort((rng.random(len(counts)), -counts))
        rounds = np.tile(np.arange(self.count), (len(counts) // self.count + 1, 1))
        return rng.permuted(rounds, axis=1).ravel()[np.argsort(order)][words]


def encode(
    patterns: np.ndarray,
    features: np.ndarray,
    covariates: Sequence[np.ndarray],
    folds: pd.DataFrame,
    size: int,
    penalties: Sequence[float],
) -> tuple[np.ndarray, np.ndarray]:
    """Held-out correlations (2, channel, time), with and without the model, and the penalties.

    Arrays are float32. Everything is centred within short stretches of each fold, which removes
    slow changes and passes nothing between folds; `patterns` (trial, channel, time) is changed in
    place. A penalty is a multiple of the features' total sum of squares, and comes back for each
    (word fold, time fold). Features that add nothing to the covariates give NaN.
    """
    grid = Grid(folds["word_fold"].to_numpy(), folds["time_fold"].to_numpy(), size)
    stretches = [
        stretch
        for cell in grid.trials
        if len(cell)
        for stretch in np.array_split(cell, max(1, len(cell) // STRETCH))
    ]
    held = sum(covariate.shape[1] for covariate in covariates)
    predictors = _centre(np.hstack([*covariates, features]), stretches)
    lengths = np.linalg.norm(predictors[:, :held], axis=0)
    predictors[:, :held] /= np.where(lengths > 0, lengths, 1)
    predictors[:, held:] /= np.linalg.norm(predictors[:, held:]) or 1
    targets = _centre(patterns.reshape(len(patterns), -1), stretches)
    # A tie goes to the largest penalty.
    ordered = np.sort(penalties)[::-1]
    correlations, chosen = held_out_correlations(
        predictors, held, targets, _coarse(patterns), grid, ordered
    )
    return correlations.reshape(2, *patterns.shape[1:]), ordered[chosen].reshape(size, size)


def narrowed(vectors: np.ndarray) -> np.ndarray:
    """Vectors moved and turned into no more columns than rows. Ridge regression cannot tell."""
    if len(vectors) >= vectors.shape[1]:
        return vectors
    return np.transpose(np.linalg.qr((vectors - vectors[0]).T.astype(float), mode="r"))


def _centre(values: np.ndarray, stretches: Sequence[np.ndarray]) -> np.ndarray:
    for trials in stretches:
        # Starting from one of the trials makes a constant exactly zero.
        shifted = values[trials] - values[trials[0]]
        values[trials] = shifted - shifted.mean(0)
    return values


def _coarse(patterns: np.ndarray) -> np.ndarray:
    """Each channel's sums over a few stretches of the epoch."""
    length = -(-patterns.shape[2] // TUNING_TIMES)
    stretch = np.arange(patterns.shape[2]) // length
    members = (stretch[:, None] == np.unique(stretch)).astype(np.float32)
    return (patterns.reshape(-1, len(members)) @ members).reshape(len(patterns), -1)
