"""Predicting one subject's single trials from word vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterrsa.kernels import draws
from clusterrsa.kernels.ridge import BandedRidge, Fit, Grid
from clusterrsa.labelled.trials import session_clock
from clusterrsa.text import alphabetical

# Centring groups of this size costs little of their variance, and follows slow changes closely.
STRETCH = 16
TUNING_TIMES = 8
# Covariates with so few features are not penalised, so a model gains nothing by repeating them.
FEW_FEATURES = 8
USUAL_RANGE = (1e-5, 10)
# The usual range grows along this ladder as far as that lowers the error by this share of it.
_LADDER = 10.0 ** np.arange(6, -8, -1)
_WORTH_A_STEP = 1e-7
# The penalty that settles collinear predictors, over the largest one's sum of squares.
_JITTER = 1e-7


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

    def gap(self, table: pd.DataFrame) -> float:
        """The seconds between these trials' time folds. It takes at most a third of a fold."""
        spare = np.nan_to_num(np.ptp(session_clock(table))) / self.count / 3
        return float(max(self.min_gap, min(self.wanted_gap, spare)))

    def assign(self, table: pd.DataFrame) -> pd.DataFrame:
        """The trials that take part, with their `word_fold` and `time_fold`. Too few give none.

        Each time fold loses the trials that follow the one before by less than the gap.
        """
        if table["word"].nunique() < 2 * self.count:
            return table[:0]
        onsets = session_clock(table)
        time_fold = np.arange(len(table)) * self.count // len(table)
        last_before = np.searchsorted(time_fold, time_fold) - 1
        near = (last_before >= 0) & (onsets - onsets[last_before] < self.gap(table))
        table = table.assign(word_fold=self._deal(table["word"]), time_fold=time_fold)[~near]
        if len(table) < 2 * self.count**2 or table["time_fold"].nunique() < self.count:
            return table[:0]
        return table

    def grid(self, assigned: pd.DataFrame) -> Grid:
        return Grid(assigned["word_fold"].to_numpy(), assigned["time_fold"].to_numpy(), self.count)

    def _deal(self, labels: pd.Series) -> np.ndarray:
        """Deal the words like cards, commonest first, with the folds shuffled in each round."""
        words = pd.Index(alphabetical(labels.unique().tolist())).get_indexer(labels)
        counts = np.bincount(words)
        rng = draws.generator(self.seed, "word folds")
        order = np.lexsort((rng.random(len(counts)), -counts))
        rounds = np.tile(np.arange(self.count), (len(counts) // self.count + 1, 1))
        dealt = rng.permuted(rounds, axis=1).ravel()
        return dealt[np.argsort(order)][words]


def centre(values: np.ndarray, grid: Grid) -> np.ndarray:
    """Centre (trial, ...) in place, within short stretches of each fold, and return it.

    That removes slow changes, and passes nothing between folds.
    """
    for cell in filter(len, grid.trials):
        for trials in np.array_split(cell, max(1, len(cell) // STRETCH)):
            # Starting from one of the trials makes a constant exactly zero.
            shifted = values[trials] - values[trials[0]]
            values[trials] = shifted - shifted.mean(0)
    return values


def standardise(targets: np.ndarray) -> np.ndarray:
    """Scale centred targets (trial, target) in place to a variance of 1, and return them."""
    spread = np.sqrt(np.einsum("nt,nt->t", targets, targets) / len(targets))
    targets /= np.where(spread > 0, spread, 1)
    return targets


def remove_fit(targets: np.ndarray, predictors: np.ndarray) -> None:
    """Replace the targets (trial, target) by their least-squares residuals."""
    from scipy.linalg import cho_factor, cho_solve

    precise = predictors.astype(float)
    gram = precise.T @ precise
    del precise
    gram[np.diag_indices_from(gram)] += _JITTER * (gram.diagonal().max() or 1)
    weights = cho_solve(cho_factor(gram), predictors.T @ targets).astype(np.float32)
    for start in range(0, len(targets), 1000):
        targets[start : start + 1000] -= predictors[start : start + 1000] @ weights


def narrowed(vectors: np.ndarray) -> np.ndarray:
    """Vectors moved and turned into no more columns than rows. Ridge regression cannot tell."""
    if len(vectors) >= vectors.shape[1]:
        return vectors
    return np.transpose(np.linalg.qr((vectors - vectors[0]).T.astype(float), mode="r"))


class Encoder:
    """One subject's bands of predictors, and the choice of their penalties.

    A penalty is a multiple of its band's total sum of squares.

    Parameters
    ----------
    covariates, models
        Bands (trial, feature), float32, changed in place. They are numbered in this order.
    patterns
        The centred EEG (trial, channel, time) that the weights are fitted to.
    candidates
        The penalties to choose from. Default: powers of ten in `USUAL_RANGE`, and beyond if better.
    """

    def __init__(
        self,
        covariates: Sequence[np.ndarray],
        models: Sequence[np.ndarray],
        patterns: np.ndarray,
        grid: Grid,
        candidates: Sequence[float] | None,
    ) -> None:
        bands = [*covariates, *models]
        self._free = [n for n, band in enumerate(covariates) if band.shape[1] <= FEW_FEATURES]
        for number, band in enumerate(bands):
            centre(band, grid)
            lengths = np.linalg.norm(band, axis=0 if number in self._free else None)
            band /= np.where(lengths > 0, lengths, 1)
        self._ridge = BandedRidge(bands, grid)
        self._shape = len(grid.trials), len(bands)
        self._patterns = patterns
        self._coarse = _coarse(patterns)
        self._candidates = candidates

    def adds_nothing(self, band: int, covariates: Sequence[int]) -> bool:
        """Whether a band is constant, or is explained by those covariates that are unpenalised."""
        return self._ridge.is_explained(band, [own for own in covariates if own in self._free])

    def tuned(self, bands: Sequence[int], start: np.ndarray | None = None) -> np.ndarray:
        """Penalties (fold, band) with these bands added to those of `start`.

        The new bands are tuned in turn, each given the others. All but the last are then tuned
        once more, since they first had to stand in for the later ones.
        """
        penalties = np.full(self._shape, np.inf) if start is None else start.copy()
        penalties[:, [band for band in bands if band in self._free]] = 0
        new = [band for band in bands if band not in self._free]
        if new:
            earlier = np.flatnonzero((penalties[0] > 0) & (penalties[0] < np.inf)).tolist()
            for band in [*new, *earlier, *new[:-1]]:
                penalties[:, band] = self._best(band, penalties)
        return penalties

    def correlations(
        self, fits: Sequence[Fit], seen: np.ndarray, groups: np.ndarray, group_count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """`BandedRidge.correlations` with the centred EEG `seen`, as maps (..., channel, time)."""
        flat = (len(seen), -1)
        training, targets = self._patterns.reshape(flat), seen.reshape(flat)
        scores, influence = self._ridge.correlations(fits, training, targets, groups, group_count)
        return scores.reshape(-1, *seen.shape[1:]), influence.reshape(-1, *seen.shape[1:])

    def _best(self, band: int, penalties: np.ndarray) -> np.ndarray:
        """Each fold's penalty for one band. A tie goes to the largest."""
        if self._candidates is not None and len(self._candidates) == 1:
            return np.array(self._candidates)
        ladder = _LADDER if self._candidates is None else np.sort(self._candidates)[::-1]
        errors = self._ridge.inner_errors(band, penalties, ladder, self._coarse)
        if self._candidates is not None:
            return ladder[errors.argmin(1)]
        tolerance = _WORTH_A_STEP * np.sum(self._coarse**2, dtype=float) / np.sqrt(len(errors))
        return ladder[[_extended_minimum(own, tolerance) for own in errors]]


def _extended_minimum(errors: np.ndarray, tolerance: float) -> int:
    """The place of the best usual penalty, unless one beyond them is clearly better."""
    steps_out = np.abs(np.log10(_LADDER / _LADDER.clip(*USUAL_RANGE))).round()
    good = np.flatnonzero(errors <= errors.min() + tolerance)
    return good[np.lexsort((errors[good], steps_out[good]))[0]]


def _coarse(patterns: np.ndarray) -> np.ndarray:
    """Each channel's sums over a few parts of the epoch: (trial, channel and part)."""
    samples = patterns.shape[2]
    part = np.arange(samples) // -(-samples // TUNING_TIMES)
    members = (part[:, None] == np.unique(part)).astype(np.float32)
    return (patterns.reshape(-1, samples) @ members).reshape(len(patterns), -1)
