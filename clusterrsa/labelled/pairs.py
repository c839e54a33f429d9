"""One subject's pairs of single trials: their similarities, and how well those agree."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log, sqrt

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.kernels import confounds, draws, pair_sums, pairs
from clusterrsa.kernels.whitening import (
    WaveformWhitener,
    channel_covariance,
    channel_whitener,
    cosine_amplitudes,
)
from clusterrsa.labelled.models import trial_features, word_similarity
from clusterrsa.labelled.shared_response import SharedResponse
from clusterrsa.labelled.trials import View, read_patterns, session_clock
from clusterrsa.text import fold

_STRETCH = 32
_FEWEST_STRETCHES = 8
# Neighbours count only so far out as should leave this share of the pairs.
_LEAST_LEFT = 0.25
# The noise is estimated from at most this many trials, and so many are whitened at once.
NOISE_TRIALS = 2000


def neural_similarity(
    trials: xr.Dataset,
    rows: np.ndarray,
    view: View,
    whiten: bool,
    rate: float,
    timeline: xr.Dataset | None = None,
) -> xr.Dataset:
    """Correlations of all pairs of trials less the mean trial, as a triangle of `level`.

    Flat trials are left out, and `row` tells which remain. Trials of one `block` have shared a fit
    of the response to the sound. Without such a fit, each trial is a block of its own.
    """
    shared = None if timeline is None else SharedResponse.from_dataset(timeline)
    patterns = read_patterns(trials, rows, view.own(trials), shared)
    usable = np.array([(pattern != pattern.flat[0]).any() for pattern in patterns], bool)
    if usable.any():
        patterns -= patterns.mean(0, float, where=usable[:, None, None]).astype(np.float32)
    if whiten and usable.sum() > 1:
        patterns = _whitened(patterns, np.flatnonzero(usable), rate)
    channels, samples = patterns.shape[1:]
    patterns = patterns.reshape(len(rows), channels * samples)
    count = pairs.standardise(patterns, usable)
    units = pairs.without_empty_components(patterns[:count], samples)
    del patterns
    blocks = rows if shared is None else shared.blocks[rows]
    variables = {
        "level": ("pair", pairs.cosine_levels(units)),
        "row": ("trial", rows[usable]),
        "block": ("trial", blocks[usable]),
    }
    return xr.Dataset(variables, attrs={"flat": len(rows) - count})


def _whitened(patterns: np.ndarray, usable: np.ndarray, rate: float) -> np.ndarray:
    """Centred trials (trial, channel, time), weighted by the noise of the usable ones."""
    examples = usable[:: -(-len(usable) // NOISE_TRIALS)]
    noise = np.ascontiguousarray(patterns[examples].transpose(1, 2, 0))
    if patterns.shape[2] == 1:
        return channel_whitener(channel_covariance(noise)) @ patterns
    noise = cosine_amplitudes(noise, rate)
    whitener = WaveformWhitener(noise, rate, emphasis=np.ones(patterns.shape[2]))
    white = np.empty((len(patterns), *whitener(noise[:, :, :1]).shape[:2]), np.float32)
    for start in range(0, len(patterns), NOISE_TRIALS):
        some = slice(start, start + NOISE_TRIALS)
        amplitudes = cosine_amplitudes(patterns[some].transpose(1, 2, 0), rate)
        white[some] = whitener(amplitudes).transpose(2, 0, 1)
    return white


@dataclass(frozen=True)
class TrialPairs:
    """Boolean triangles: the pairs that a score counts, and those of the adjusted score."""

    table: pd.DataFrame
    kept: np.ndarray
    tested: np.ndarray

    @classmethod
    def choose(
        cls,
        table: pd.DataFrame,
        blocks: np.ndarray,
        events: pd.DataFrame,
        min_gap: float,
        same_word: bool,
        reach: float,
    ) -> "TrialPairs":
        """Pairs of a table's trials. Events within `reach` seconds are heard in a trial's epoch."""
        words = pd.factorize(table["word"])[0]
        # The margin keeps pairs that are exactly min_gap apart, however their onsets were rounded.
        kept = confounds.kept_pairs(session_clock(table), words, blocks, min_gap - 1e-6, same_word)
        if same_word or not reach or table.empty:
            return cls(table, kept, kept)
        heard = _heard(events, table["event"].to_numpy(), reach)
        return cls(table, kept, confounds.without_shared_words(kept, heard))

    def model_ranks(self, dataset: xr.Dataset, model: str, per_token: bool) -> np.ndarray:
        """A model's ranks. Pairs of the same two words, or the same two vectors, tie."""
        if "vector" in dataset or dataset.attrs.get("measure") == "same":
            vectors, items = trial_features(dataset, model, self.table, per_token)
            units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
            levels = pairs.cosine_levels(units.astype(np.float32, copy=False))
        elif dataset.attrs.get("measure") == "difference":
            values, items = trial_features(dataset, model, self.table, per_token)
            levels = pairs.difference_levels(values[:, 0])
        else:
            items, words = pd.factorize(self.table["word"])
            levels = pairs.table_levels(word_similarity(dataset, model, words))
        if items.max() + 1 == len(items):
            return pairs.pair_ranks(levels, self.kept, overwrite=True)
        return pairs.pair_ranks(levels, self.kept, items)

    def property_fit(self, properties: pd.DataFrame) -> confounds.PropertyFit:
        """The fit of these properties, which are indexed by word, on the tested pairs."""
        values = properties.loc[self.table["word"]].to_numpy()
        return confounds.PropertyFit(values, self.tested, draws.generator(0, "sample of pairs"))

    def forms(
        self, ranks: np.ndarray, adjust: bool, controls: confounds.PropertyFit | None
    ) -> Iterator[np.ndarray]:
        """The ranks as they are, then adjusted, and then controlled. Each overwrites the last."""
        yield ranks
        length = min(_STRETCH, max(2, len(self.table) // _FEWEST_STRETCHES))
        if adjust:
            confounds.remove_stretch_means(ranks, self.tested, length)
            yield ranks
        if controls:
            controls.subtract(ranks)
            confounds.remove_stretch_means(ranks, self.tested, length)
            yield ranks


class Gram:
    """The products between triangles that arrive one by one, summed over each group's trials.

    Only the first `held` triangles stay in memory, so the products between later ones are left as
    0. `groups` (trial) may be None, for one group.
    """

    def __init__(self, count: int, held: int, groups: np.ndarray | None, group_count: int) -> None:
        self.held: list[np.ndarray] = []
        self.by_group = np.zeros((group_count, count, count))
        self._most_held = held
        self._groups = groups
        self._added = 0

    def add(self, triangle: np.ndarray, *, copy: bool) -> None:
        """Take in the next triangle. With `copy`, the caller may go on to change it."""
        number = self._added
        for partner, other in [*enumerate(self.held), (number, triangle)]:
            products = self._products(triangle, other)
            self.by_group[:, number, partner] = self.by_group[:, partner, number] = products
        if number < self._most_held:
            self.held.append(triangle.copy() if copy else triangle)
        self._added += 1

    @property
    def matrix(self) -> np.ndarray:
        """The products over all pairs."""
        return self.by_group.sum(0) / 2

    def _products(self, first: np.ndarray, second: np.ndarray) -> np.ndarray | float:
        """Each pair counts once for each of its two trials."""
        if self._groups is None:
            return 2 * pair_sums.product(first, second) / len(self.by_group)
        by_trial = pair_sums.trial_products(first, second, len(self._groups))
        return np.bincount(self._groups, by_trial, len(self.by_group))


def _heard(events: pd.DataFrame, rows: np.ndarray, reach: float) -> np.ndarray:
    """The words at and around the rows (row, place), with -1 for those out of reach."""
    # Markers that are no words must not take the places of a word's neighbours.
    is_word = (events["word"] != "").to_numpy()
    events, rows = events[is_word], np.cumsum(is_word)[rows] - 1
    onsets = session_clock(events)
    words = pd.factorize(np.array([fold(word) for word in events["word"].tolist()], object))[0]
    counts = np.bincount(words)
    differ = 1 - (counts * (counts - 1)).sum() / counts.sum() ** 2
    # Two epochs of p words each have none in common with a chance of about differ ** (p * p).
    places = sqrt(log(_LEAST_LEFT) / log(min(differ, 1 - 1e-3)))
    side = max(0, int((places - 1) / 2))
    around = np.clip(rows[:, None] + np.arange(-side, side + 1), 0, len(words) - 1)
    return np.where(np.abs(onsets[around] - onsets[rows, None]) < reach, words[around], -1)
