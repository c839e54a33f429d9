"""The stages that reduce the EEG to one effect for each pair. No model touches them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.priming.design import PAIR
from clusterrsa.labelled.shared_response import SharedResponse
from clusterrsa.labelled.trials import View, group_means, group_sums

MAP = "channel", "time"


def subject_effects(
    trials: xr.Dataset,
    targets: pd.DataFrame,
    primes: pd.DataFrame | None,
    view: View,
    timeline: xr.Dataset | None = None,
) -> xr.Dataset:
    """One subject's response to each pair's target, less that to the same word as a prime.

    With a `timeline`, effects lose the part of the shared response in which they differ. They keep
    its mean, so that they are still the voltages of an average pair.
    """
    pairs = targets[PAIR].drop_duplicates().sort_values(PAIR[::-1])
    groups = np.full(trials.sizes["trial"], -1)
    groups[targets["trial"]] = item_rows(pairs, targets)
    count = len(pairs)
    if primes is not None:
        word_of_pair, words = pd.factorize(pairs["word"])
        word = words.get_indexer(primes["word"])
        groups[primes["trial"]] = np.where(word < 0, -1, word + len(pairs))
        count += len(words)

    def contrasted(means: np.ndarray) -> np.ndarray:
        return means if primes is None else means[: len(pairs)] - means[len(pairs) + word_of_pair]

    means, sizes = group_means(trials, groups, count, view)
    effects = contrasted(means)
    shared = None if timeline is None else SharedResponse.from_dataset(timeline)
    if shared is not None:
        weights = 1 / np.maximum(sizes, 1)[groups]
        mean = effects.mean(0)
        effects = contrasted(group_sums(trials, groups, weights, count, view, shared=shared))
        effects += mean - effects.mean(0)
    return xr.Dataset({"effect": (("item", *MAP), effects)}, item_labels(pairs))


def item_effects(subjects: Mapping[str, xr.Dataset], items: pd.DataFrame, view: View) -> xr.Dataset:
    """Each item's effect, averaged over the subjects who have it and the channel, or else NaN."""
    sums, counts = np.zeros((len(items), *view.shape), np.float32), np.zeros(len(items), np.int64)
    holders = np.zeros(sums.shape[:2], np.float32)
    for subject in sorted(subjects):
        own = subjects[subject]
        for row, effect in zip(item_rows(items, own), own["effect"].values, strict=True):
            if row >= 0:
                recorded = np.isfinite(effect[:, 0])
                np.add(sums[row], effect, out=sums[row], where=recorded[:, None])
                holders[row] += recorded
                counts[row] += 1
    sums /= np.where(holders > 0, holders, np.nan)[:, :, None]
    variables = {"effect": (("item", *MAP), sums), "n_subjects": ("item", counts)}
    return xr.Dataset(variables, item_labels(items))


def item_labels(pairs: pd.DataFrame) -> dict[str, tuple]:
    return {name: ("item", pairs[name].to_numpy(object)) for name in PAIR}


def item_rows(items: pd.DataFrame | xr.Dataset, wanted: pd.DataFrame | xr.Dataset) -> np.ndarray:
    """The position among `items` of each wanted pair, or -1."""
    have, want = (
        zip(*(np.asarray(t[name]) for name in PAIR), strict=True) for t in (items, wanted)
    )
    rows = {pair: row for row, pair in enumerate(have)}
    return np.array([rows.get(pair, -1) for pair in want], int)
