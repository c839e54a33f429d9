"""Equal trial counts in all conditions.

More trials mean less noise, and so a higher correlation with any model that fits. Conditions can
therefore be compared only on counts that match.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from clusterrsa.kernels.draws import generator
from clusterrsa.text import fold

# Words are matched with themselves if that keeps this share of the trials that can be matched.
_ENOUGH = 0.5


def matched(trials: pd.DataFrame, analysed: Collection[str], seed: int) -> tuple[np.ndarray, bool]:
    """Which trials to keep, and whether the conditions then have the same words.

    `trials` has `subject`, `word` and `condition`. In each subject, a word keeps as many trials in
    each condition as it has in its poorest. Where conditions have mostly different words, the
    `analysed` words are instead paired by how common they are.
    """
    trials = trials[["subject", "word", "condition"]].reset_index(drop=True)
    luck = np.empty(len(trials))
    for subject, rows in trials.groupby("subject").indices.items():
        luck[rows] = generator(seed, f"matched trials of {subject}").random(len(rows))
    trials = trials.assign(luck=luck, condition=trials["condition"].cat.codes)
    used = trials["word"].isin(analysed).to_numpy()
    by_word = _thinned(trials, "word")
    by_rank = np.zeros(len(trials), bool)
    by_rank[used] = _thinned(_ranked(trials[used]), "rank")
    if by_word[used].sum() >= _ENOUGH * by_rank.sum():
        return by_word, True
    return by_rank, False


def matched_stretches(trials: pd.DataFrame) -> np.ndarray:
    """Which trials to keep: each condition's earliest, as many as the subject's poorest has."""
    cells = trials.groupby(["subject", "condition"], observed=True)["word"]
    fewest = cells.transform("size").groupby(trials["subject"]).transform("min")
    return (cells.cumcount() < fewest).to_numpy()


def _thinned(trials: pd.DataFrame, unit: str) -> np.ndarray:
    """A random choice of trials, as many of each `unit` in each of a subject's conditions."""
    cells = trials.groupby(["subject", unit, "condition"])["luck"]
    trials = trials.assign(count=cells.transform("size"))
    units = trials.groupby(["subject", unit])
    conditions = trials.groupby("subject")["condition"].transform("nunique")
    everywhere = units["condition"].transform("nunique") == conditions
    return (everywhere & (cells.rank(method="first") <= units["count"].transform("min"))).to_numpy()


def _ranked(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials with the `rank` of their word's count, within their subject and condition."""
    keys = ["subject", "condition", "word"]
    trials = trials.assign(word=trials["word"].map(fold))
    counts = trials.groupby(keys).size()
    ranks = counts.groupby(keys[:2]).rank(method="first", ascending=False)
    return trials.join(ranks.rename("rank"), on=keys)
