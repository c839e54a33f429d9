"""Which trials each subject's estimate uses, and which pairs of words it gives. It needs no EEG."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.rsa.recipe import FEWEST_WORDS, Recipe
from clusterrsa.errors import InputError
from clusterrsa.kernels.draws import generator
from clusterrsa.kernels.estimators import Pooling, cut_into_blocks, pool_trials
from clusterrsa.labelled.trials import trial_weights, word_codes


@dataclass(frozen=True)
class Coverage:
    """One subject's words, and their pairs that have an estimate in every repeat.

    `own` marks pairs among the pairs of the subject's words, and `kept` among all pairs.
    """

    words: list[str]
    poolings: list[Pooling]
    own: np.ndarray
    kept: np.ndarray


def cover(trials: xr.Dataset, recipe: Recipe, subject: str) -> Coverage:
    """Pool a subject's trials, from their coordinates alone."""
    codes = word_codes(trials, recipe.words)
    coverage = cover_codes(codes, trial_weights(trials), recipe, subject)
    pairs = coverage.own.sum()
    if pairs < FEWEST_WORDS:
        fewer = " Raise equal_counts, or lower repeats." if recipe.drawn else ""
        instead = 'features = "time"' if recipe.plane else 'estimator = "plain"'
        raise InputError(
            f"too few pairs of words ({pairs}) can be compared between blocks of the session. "
            "The trials are very few, or ordered by word. If their order is not their order in "
            f"time, add an onset column; otherwise lower blocks or set {instead}.{fewer}"
        )
    return coverage


def cover_codes(codes: np.ndarray, sizes: np.ndarray, recipe: Recipe, subject: str) -> Coverage:
    """From each trial's place among the recipe's words (or -1), and the trials it stands for."""
    present = np.bincount(codes[codes >= 0], minlength=len(recipe.words)) > 0
    session = cut_into_blocks(codes >= 0, recipe.blocks)
    if recipe.halves:
        present = _in_both_halves(codes, session, recipe)
    words = [word for word, there in zip(recipe.words, present, strict=True) if there]
    # Renumber among the subject's own words. -1 picks the last entry, and so stays -1.
    renumbered = np.append(np.where(present, np.cumsum(present) - 1, -1), -1)[codes]
    poolings = []
    for drawn in _draws(renumbered, session, recipe, subject):
        blocks = session
        # The shared response is fitted once for all draws, and they must keep to its blocks.
        if recipe.drawn and not recipe.remove_shared:
            blocks = cut_into_blocks(drawn >= 0, recipe.blocks)
        poolings.append(pool_trials(recipe.estimator, drawn, sizes, blocks, recipe.metric))
    usable = np.logical_and.reduce([pooling.usable(recipe.metric.distance) for pooling in poolings])
    upper = ~np.tri(len(present), dtype=bool)
    own = usable[upper[: len(words), : len(words)]]
    kept = np.outer(present, present)[upper]
    kept[kept] = own
    return Coverage(words, poolings, own, kept)


def count_pair_sets(materials: Materials, recipe: Recipe) -> int:
    """The most different sets of kept pairs that the subjects can have."""
    if recipe.estimator != "crossblock":
        return len({(row > 0).tobytes() for row in materials.counts[list(recipe.words)].to_numpy()})
    if recipe.repeats > 1:
        return len(materials.subjects)
    words, sets = pd.Index(recipe.words), set()
    for subject in materials.subjects:
        codes = words.get_indexer(materials.trial_table(subject)["word"])
        kept = cover_codes(codes, np.ones(len(codes)), recipe, subject).kept
        sets.add(np.packbits(kept).tobytes())
    return len(sets)


def _in_both_halves(codes: np.ndarray, blocks: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Which words have a trial in an even block and one in an odd block."""
    even, odd = (np.isin(np.arange(len(recipe.words)), codes[blocks % 2 == k]) for k in (0, 1))
    both = even & odd
    if both.sum() < FEWEST_WORDS:
        raise InputError(
            f"recurrence compares two halves of the session, and only {both.sum()} words occur in "
            "both. It needs words that repeat, spread over the session. Without those, score a "
            "model instead."
        )
    return both


def _draws(
    codes: np.ndarray, blocks: np.ndarray, recipe: Recipe, subject: str
) -> Iterator[np.ndarray]:
    """The codes of each repeat, with -1 for the trials that are not drawn."""
    if recipe.halves:
        for half in range(2):
            yield np.where(blocks % 2 == half, codes, -1)
        return
    if recipe.drawn is None:
        yield codes
        return
    for repeat in range(recipe.repeats):
        luck = generator(recipe.seed, f"equal counts of {subject}", repeat).random(len(codes))
        # Sorted by word, and at random within each word.
        order = np.argsort(codes + luck)
        turn = np.empty(len(codes), int)
        turn[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
        yield np.where(turn < recipe.drawn, codes, -1)
