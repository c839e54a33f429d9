"""The test of a gain over words.

A model can predict held-out signal merely because it tells words apart, and the same words come
again. So this asks whether different words agree about the kernel. Each group of words gives its
own estimate in each fold: the products of its features with the signal that the covariates leave.
The statistic adds up the inner products of estimates from different groups and different folds.
If the words' responses are arbitrary, a group's estimates are as likely with their sign reversed,
and the null flips those signs.

Fitting the covariates makes the groups' residuals depend on each other, which raises the statistic
by as much as it shrinks the groups' own estimates. That amount, from their leverages, is taken off.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from clusterrsa.analyses.word_groups import MOST_LEVERAGE
from clusterrsa.kernels import draws
from clusterrsa.labelled.nulls import MapTest, Tally, batches, joined

# Lags are added up in at most this many bins.
BINS = 32
_EVENTS_AT_ONCE = 2000
# Features are measured from their mean over this many times the kernel's length.
_LOCAL_KERNELS = 16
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
    known: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Inner products (channel, group, group) of `count` groups, and of all with themselves.

    The diagonal of the first undoes the bias of the rest. The second (channel) is on its scale.
    `residuals` (channel, sample) are overwritten. Each event, in time order, has its place in
    `samples`, a row of `features`, a group, a fold, and a row of the `known` covariates.
    """
    from scipy.linalg import orth
    from scipy.ndimage import uniform_filter1d

    basis = orth(known / np.maximum(np.linalg.norm(known, axis=0), 1e-300))
    features = features - basis @ (basis.T @ features)
    # Drift is common to many words, and must not pass for their agreement.
    pace = max(1, np.median(np.diff(samples, prepend=0)))
    features -= uniform_filter1d(
        features, max(_LOCAL_KERNELS, int(_LOCAL_KERNELS * lags / pace)), 0
    )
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
    own = np.einsum("cgg->cg", products)
    with_themselves, spread = own.sum(1), _spread(products)
    own[:] = np.maximum(own, 0) * (1 - 1 / (1 - _leverages(basis, groups, count)) ** 2)
    return (products / spread[:, None, None]).astype(np.float32), with_themselves / spread


def _leverages(basis: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """How much of each group's own response the covariates, with this basis, take up."""
    sums = np.zeros((count, basis.shape[1]))
    np.add.at(sums, groups, basis)
    sizes = np.maximum(np.bincount(groups, minlength=count), 1)
    return np.minimum((sums**2).sum(1) / sizes, MOST_LEVERAGE)


def _inner_products(estimates: np.ndarray) -> np.ndarray:
    rows = np.moveaxis(estimates, -1, 0).reshape(estimates.shape[-1], len(estimates), -1)
    rows = np.ascontiguousarray(rows)
    return rows @ rows.swapaxes(1, 2)


def _between_groups(matrices: np.ndarray) -> np.ndarray:
    return np.where(np.eye(matrices.shape[1], dtype=bool), 0, matrices)


def _spread(matrices: np.ndarray) -> np.ndarray:
    """The standard deviation of each channel's null, or infinity if it has none."""
    spread = np.sqrt(2) * np.linalg.norm(_between_groups(matrices), axis=(1, 2))
    return np.where(spread > 0, spread, np.inf)


def pool_agreement(fits: Sequence[Mapping[str, xr.Dataset]]) -> xr.Dataset:
    """The sum over subjects for each model, scaled so that the statistic's null has variance 1.

    `recalled` (model, channel) is the share of all agreement that is of words with themselves.
    """
    scaled, recalled = [], []
    for own in fits:
        matrices = np.asarray(sum(fit.variables["agreement"] for fit in own.values()))
        scaled.append(matrices / _spread(matrices)[:, None, None])
        itself = np.maximum(np.asarray(sum(fit["self_agreement"] for fit in own.values())), 0)
        whole = itself + np.maximum(matrices.sum((1, 2)), 0)
        recalled.append(itself / np.where(whole > 0, whole, np.inf))
    dims = "model", "channel", "word_group", "other_group"
    pooled = np.array(scaled, np.float32)
    return xr.Dataset({"agreement": (dims, pooled), "recalled": (dims[:2], recalled)})


def flip_words(pooled: xr.Dataset, test: MapTest, span: range) -> xr.Dataset:
    """One shard of the null, with a tally for each model."""
    tallies = []
    for matrices in pooled["agreement"].values:
        observed = np.where(matrices.any((1, 2)), matrices.sum((1, 2), float), np.nan)
        tally = Tally(observed[:, None], test, tolerance=_TIE)
        between = _between_groups(matrices)
        for numbers in batches(span, len(matrices)):
            signs = draws.signs(test.seed, "word signs", numbers, matrices.shape[1])
            signs = signs.astype(np.float32)
            tally.add(np.einsum("cpg,pg->pc", signs @ between, signs))
        tallies.append(tally.dataset())
    return joined(tallies)
