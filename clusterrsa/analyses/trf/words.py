"""The test of a gain over words.

A model can predict held-out signal merely because it tells words apart, and the same words come
again. So this asks whether different words agree about the kernel. Each group of words gives its
own estimate in each fold: the products of its features with the signal that the covariates leave.
The statistic adds up the inner products of estimates from different groups and different folds.
If the words' responses are arbitrary, a group's estimates are as likely with their sign reversed,
and the null flips those signs.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from clusterrsa.kernels import draws
from clusterrsa.labelled.nulls import MapTest, Tally, batches, joined

# Lags are added up in at most this many bins.
BINS = 32
_EVENTS_AT_ONCE = 2000
# Rounding in a statistic whose null has a standard deviation of 1.
_TIE = 1e-4


def bin_edges(lags: int) -> np.ndarray:
    return np.linspace(0, lags, min(lags, BINS) + 1).round().astype(int)


def agreement(
    residuals: np.ndarray,
    samples: np.ndarray,
    features: np.ndarray,
    groups: np.ndarray,
    folds: np.ndarray,
    lags: int,
    count: int,
) -> np.ndarray:
    """Inner products (channel, group, group) of `count` groups, each channel's of length 1.

    `residuals` (channel, sample) are overwritten. Each event has its place in `samples`, a row of
    `features`, a group and a fold.
    """
    running = np.ascontiguousarray(np.cumsum(residuals, 1, out=residuals).T)
    edges = bin_edges(lags)
    shape = (count, features.shape[1], len(edges) - 1, len(residuals))
    total, products = np.zeros(shape, np.float32), np.zeros((len(residuals), count, count))
    features = features / (np.abs(features).max() or 1)
    for fold in np.unique(folds):
        estimates, inside = np.zeros(shape, np.float32), np.flatnonzero(folds == fold)
        for group in range(count):
            members = inside[groups[inside] == group]
            for start in range(0, len(members), _EVENTS_AT_ONCE):
                events = members[start : start + _EVENTS_AT_ONCE]
                binned = np.diff(running[samples[events, None] + edges - 1], axis=1)
                estimates[group] += np.tensordot(features[events].T, binned, 1)
        products -= _inner_products(estimates)
        total += estimates
    products += _inner_products(total)
    products[:, np.arange(count), np.arange(count)] = 0
    return _of_length_one(products).astype(np.float32)


def _inner_products(estimates: np.ndarray) -> np.ndarray:
    rows = np.moveaxis(estimates, -1, 0).reshape(estimates.shape[-1], len(estimates), -1)
    rows = np.ascontiguousarray(rows)
    return rows @ rows.swapaxes(1, 2)


def _of_length_one(matrices: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(matrices, axis=(1, 2), keepdims=True)
    return matrices / np.where(lengths > 0, lengths, 1)


def pool_agreement(fits: Sequence[Mapping[str, xr.Dataset]]) -> xr.Dataset:
    """The sum over subjects for each model, scaled so that the statistic's null has variance 1."""
    sums = [sum(fit.variables["agreement"] for fit in own.values()) for own in fits]
    scaled = np.array([_of_length_one(np.asarray(own)) / np.sqrt(2) for own in sums], np.float32)
    return xr.Dataset({"agreement": (("model", "channel", "word_group", "other_group"), scaled)})


def flip_words(pooled: xr.Dataset, test: MapTest, span: range) -> xr.Dataset:
    """One shard of the null, with a tally for each model."""
    tallies = []
    for matrices in pooled["agreement"].values:
        observed = np.where(matrices.any((1, 2)), matrices.sum((1, 2), float), np.nan)
        tally = Tally(observed[:, None], test, tolerance=_TIE)
        for numbers in batches(span, len(matrices)):
            signs = draws.signs(test.seed, "word signs", numbers, matrices.shape[1])
            signs = signs.astype(np.float32)
            tally.add(np.einsum("cpg,pg->pc", signs @ matrices, signs))
        tallies.append(tally.dataset())
    return joined(tallies)
