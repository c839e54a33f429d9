"""One subject's pairs of single trials: their similarities, and how well those agree."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import log, sqrt

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.kernels import confounds, pairs
from clusterrsa.labelled.models import trial_features, word_similarity
from clusterrsa.labelled.trials import View, read_patterns, session_clock
from clusterrsa.text import fold

_STRETCH = 32
_FEWEST_STRETCHES = 8
# Neighbours count only so far out as should leave this share of the pairs.
_LEAST_LEFT = 0.25


def neural_similarity(trials: xr.Dataset, rows: np.ndarray, view: View) -> xr.Dataset:
    """Correlations of all pairs of trials less the mean trial, as a triangle of `level`.

    Flat trials are left out. `row` tells which remain.
    """
    patterns = read_patterns(trials, rows, view).reshape(len(rows), view.size)
    usable = np.array([(pattern != pattern[0]).any() for pattern in patterns], bool)
    if usable.any():
        patterns -= patterns.mean(0, float, where=usable[:, None]).astype(np.float32)
    units = patterns[: pairs.standardise(patterns, usable)]
    return xr.Dataset(
        {"level": ("pair", pairs.cosine_levels(units)), "row": ("trial", rows[usable])},
        attrs={"flat": len(rows) - len(units)},
    )


@dataclass(frozen=True)
class TrialPairs:
    """The pairs that a score counts, and those of them that the adjusted score counts."""

    table: pd.DataFrame
    kept: np.ndarray
    tested: np.ndarray

    @classmethod
    def choose(
        cls,
        table: pd.DataFrame,
        events: pd.DataFrame,
        min_gap: float,
        same_word: bool,
        reach: float,
    ) -> "TrialPairs":
        """Pairs of a table's trials. Events within `reach` seconds are heard in a trial's epoch."""
        words = pd.factorize(table["word"])[0]
        # The margin keeps pairs that are exactly min_gap apart, however their onsets were rounded.
        kept = confounds.kept_pairs(session_clock(table), words, min_gap - 1e-6, same_word)
        if same_word or not reach or table.empty:
            return cls(table, kept, kept)
        heard = _heard(events, table["event"].to_numpy(), reach)
        return cls(table, kept, confounds.without_shared_words(kept, heard))

    def model_ranks(self, block: xr.Dataset, model: str, per_token: bool) -> np.ndarray:
        """A model's ranks. Pairs of the same two words, or the same two vectors, tie."""
        if "vector" in block or block.attrs.get("measure") == "same":
            vectors, items = trial_features(block, model, self.table, per_token)
            levels = pairs.cosine_levels(_units(vectors))
        elif block.attrs.get("measure") == "difference":
            values, items = trial_features(block, model, self.table, per_token)
            levels = pairs.difference_levels(values[:, 0])
        else:
            items, words = pd.factorize(self.table["word"])
            levels = pairs.table_levels(word_similarity(block, model, words))
        distinct = items.max() + 1 == len(items)
        return pairs.pair_ranks(levels, self.kept, None if distinct else items, overwrite=True)

    def products(self, ranks: np.ndarray, others: list[np.ndarray], adjust: bool) -> np.ndarray:
        """Products of ranks with others: as they are and, in a second row, adjusted."""
        products = [[pairs.product(ranks, other) for other in others]]
        if adjust:
            length = min(_STRETCH, max(2, len(self.table) // _FEWEST_STRETCHES))
            products.append([*confounds.adjusted_products(ranks, others, self.tested, length)])
        return np.array(products)

    def correlations(
        self, ranked: Iterable[np.ndarray], count: int, held: int, adjust: bool
    ) -> np.ndarray:
        """Correlations (plain or adjusted, first, second) between `count` triangles of ranks.

        Only the first `held` stay in memory, so the correlations between later ones are left as
        0. So are all those of a triangle that does not vary.
        """
        products = np.zeros((1 + adjust, count, count))
        earlier: list[np.ndarray] = []
        triangles = iter(ranked)
        for number in range(count):
            earlier[held:] = []
            earlier.append(next(triangles))
            partners = [*range(len(earlier) - 1), number]
            row = self.products(earlier[-1], earlier, adjust)
            products[:, number, partners] = products[:, partners, number] = row
        power = np.diagonal(products, axis1=1, axis2=2)
        lengths = np.sqrt(np.where(power > 1e-6 * power[0], power, np.inf))
        return products / lengths[:, :, None] / lengths[:, None]


def _units(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32, copy=False)


def _heard(events: pd.DataFrame, rows: np.ndarray, reach: float) -> np.ndarray:
    """The words at and around the rows (row, place), with -1 for those out of reach."""
    # Markers that are no words must not take the places of a word's neighbours.
    is_word = (events["word"] != "").to_numpy()
    events, rows = events[is_word], np.cumsum(is_word)[rows] - 1
    onsets = session_clock(events)
    words = pd.factorize(np.array([fold(word) for word in events["word"]], object))[0]
    counts = np.bincount(words[words >= 0])
    differ = 1 - (counts * (counts - 1)).sum() / counts.sum() ** 2
    # Two epochs of p words each have none in common with a chance of about differ ** (p * p).
    places = sqrt(log(_LEAST_LEFT) / log(min(differ, 1 - 1e-3)))
    side = max(0, int((places - 1) / 2))
    around = np.clip(rows[:, None] + np.arange(-side, side + 1), 0, len(words) - 1)
    return np.where(np.abs(onsets[around] - onsets[rows, None]) < reach, words[around], -1)
