"""Training on other subjects' responses too, where one subject has too few trials to fit a model.

A subject's training targets are mixed with their partners' mean responses to the same items. What
is predicted stays the subject's own EEG, of words that no training trial has. Subjects sit in a
circle, and each borrows from the half that follows. No two then borrow from each other, which
keeps their scores uncorrelated where there is no effect, as the test across subjects needs.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.encoding.signal import Signal
from clusterrsa.analyses.trial_tests import Rows
from clusterrsa.kernels.fold_products import add_rows
from clusterrsa.kernels.ridge import Grid
from clusterrsa.labelled.encoding import centre, standardise
from clusterrsa.labelled.items import items_of
from clusterrsa.schema import columns

FEWEST_SUBJECTS = 4
# Agreement is measured between this many groups of words, on at most this many components.
WORD_GROUPS, COMPONENTS = 5, 64


def lend(
    trials: Mapping[str, xr.Dataset],
    items: xr.Dataset,
    signal: Signal,
    rows: Rows,
    timeline: Mapping[str, xr.Dataset] | None = None,
) -> xr.Dataset:
    """`response(subject, item, target)`, the partners' mean, and its `weight(subject)`."""
    subjects = sorted(rows)
    sums = np.zeros((len(subjects), items.sizes["item"], signal.view.size), np.float32)
    counts = np.zeros(sums.shape[:2], np.float32)
    recorded = np.zeros((len(subjects), len(signal.view.channels)), np.float32)
    for number, subject in enumerate(subjects):
        own = trials[subject]
        recorded[number] = signal.view.recorded(own)
        table = signal.folds.assign(columns(own, "trial").iloc[rows[subject]])
        if len(table):
            fit = timeline[subject] if timeline else None
            patterns = signal.read(own, fit, table, signal.folds.grid(table))
            numbers = items_of(items, subject, table.index.to_numpy())
            add_rows(sums[number], numbers, standardise(patterns.reshape(len(table), -1)))
            counts[number] = np.bincount(numbers, minlength=counts.shape[1])

    partners = _partners(len(subjects))
    lent_counts = partners @ counts
    weights = _weights(sums, counts, lent_counts, items)
    response = np.tensordot(partners, sums, 1)
    by_channel = response.reshape(*response.shape[:2], *signal.view.shape)
    for own_partners, own_response in zip(partners, by_channel, strict=True):
        own_response /= np.maximum((counts.T * own_partners) @ recorded, 1)[:, :, None]
    variables = {
        "response": (("borrower", "item", "target"), response),
        "weight": ("borrower", weights),
    }
    numbering = items[["item_of", "row", "stop"]]
    return numbering.assign(variables).assign_coords(borrower=np.array(subjects, object))


def with_borrowed(
    patterns: np.ndarray, lent: xr.Dataset, subject: str, table: pd.DataFrame, grid: Grid
) -> np.ndarray:
    """A subject's centred EEG (trial, channel, time), mixed with what `lend` gives them."""
    own = lent.sel(borrower=subject)
    responses = own["response"].values[items_of(lent, subject, table.index.to_numpy())]
    responses = centre(responses, grid).reshape(patterns.shape) * patterns.std(0)
    weight = np.float32(own["weight"].item())
    return (1 - weight) * patterns + weight * responses


def _partners(count: int) -> np.ndarray:
    """(borrower, lender): 1 for exactly one of the two orders of every pair."""
    borrower, lender = np.indices((count, count))
    ahead = (lender - borrower) % count
    opposite = (2 * ahead == count) & (borrower < lender)
    return ((ahead > 0) & (2 * ahead < count) | opposite).astype(np.float32)


def _weights(
    sums: np.ndarray, counts: np.ndarray, lent_counts: np.ndarray, items: xr.Dataset
) -> np.ndarray:
    """The partners' weight in the best linear predictor of each subject's regression weights.

    A subject's estimate is a common part, a part of their own, and noise. The three variances are
    estimated without that subject, from products between different groups of words.
    """
    features = (items["components"] * np.sqrt(items["weights"])).values[:, :COMPONENTS]
    groups = items["word"].values % WORD_GROUPS
    scale = 1 / np.maximum(counts.sum(1), 1)[:, None]
    total = np.zeros((len(sums), features.shape[1] * sums.shape[2]))
    within_groups = np.zeros((len(sums), len(sums)))
    for group in range(WORD_GROUPS):
        weighted = (features * (groups == group)[:, None]).T.astype(np.float32)
        estimates = (weighted @ sums).reshape(len(sums), -1) * scale
        total += estimates
        within_groups += estimates @ estimates.T
    products = total @ total.T
    agreement = (products - within_groups) * WORD_GROUPS / (WORD_GROUPS - 1)

    weights = np.zeros(len(sums))
    for subject in range(len(sums)):
        others = counts.any(1) & (np.arange(len(sums)) != subject)
        lent = (counts[subject] > 0) & (lent_counts[subject] > 0)
        if others.sum() < 2 or not lent.any():
            continue
        among = agreement[np.ix_(others, others)]
        common = among[~np.eye(len(among), dtype=bool)].mean()
        own = max(among.diagonal().mean() - common, 0)
        noise = products.diagonal()[others].mean() - common - own
        if common > 0 and noise > 0:
            partners = 1 / (counts[subject, lent] / lent_counts[subject, lent]).mean()
            for_own = common * own + (common + own) * (own + noise) / partners
            weights[subject] = common * noise / (common * noise + for_own)
    return weights
