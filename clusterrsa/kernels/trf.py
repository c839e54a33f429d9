"""Temporal response functions: banded ridge on lagged predictors, from sums over folds alone.

A fold is summed up once, as X'X, X'y and y'y. Any training set is then a sum of folds, and a
held-out correlation follows from the test fold's sums, with no prediction made:

    r = w'X'y / sqrt(w'X'Xw · y'y)

A band is a set of predictors that share a penalty. Bands choose their penalties one after
another, each with the earlier ones fixed. They choose by squared error: a correlation is blind to
the size of a prediction, and would leave the size of the kernels to chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from clusterrsa.kernels.deconvolution import centred_gram, column_sums, normal_equations

USUAL_PENALTIES = (1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3)
_PENALTY_LIMITS = 1e-6, 1e6
# Single precision is twice as quick, and good enough to choose among penalties from this one up.
_LEAST_IN_SINGLE = 1e-3
# The range of penalties grows only while that explains this further share of the variance.
_WORTHWHILE = 1e-6

Penalties = tuple[float, ...]


@dataclass(frozen=True)
class Fold:
    """A fold's sums about its own means, and those means. Columns are predictor × lag."""

    gram: np.ndarray
    products: np.ndarray
    squares: np.ndarray
    count: int
    column_means: np.ndarray
    signal_means: np.ndarray

    def without_first(self, columns: int) -> "Fold":
        """The sums of the other columns. They share this fold's memory."""
        return replace(
            self,
            gram=self.gram[columns:, columns:],
            products=self.products[columns:],
            column_means=self.column_means[columns:],
        )


def reach(stretches: np.ndarray, lags: int) -> tuple[slice, np.ndarray, np.ndarray]:
    """The samples whose predictors can reach a fold, and within those its stretches and mask."""
    start, stop = max(0, stretches[0, 0] - lags), stretches[-1, 1]
    observed = np.zeros(stop - start, bool)
    for first, last in stretches - start:
        observed[first:last] = True
    return slice(start, stop), stretches - start, observed


def sum_fold(
    predictors: np.ndarray,
    signal: np.ndarray,
    stretches: np.ndarray,
    lags: int,
    levelled: bool,
) -> Fold:
    """The sums over these stretches (stretch, 2) of samples.

    If `levelled`, each stretch has a constant of its own, and the signal is centred within each.
    """
    samples, stretches, observed = reach(stretches, lags)
    predictors, signal = predictors[:, samples], signal[:, samples] * observed
    counts = np.ptp(stretches, axis=1)
    signal_means = signal.sum(1) / counts.sum()
    signal -= signal_means[:, None] * observed
    gram, products = normal_equations(predictors, signal, observed, lags)
    sums = column_sums(predictors, stretches, lags)
    if not levelled:
        sums, counts = sums.sum(0, keepdims=True), counts.sum(keepdims=True)
    column_means = np.zeros(len(gram)) if levelled else sums[0] / counts[0]
    squares = np.einsum("cs,cs->c", signal, signal)
    gram = centred_gram(gram, sums, counts)
    return Fold(gram, products, squares, int(counts.sum()), column_means, signal_means)


class NestedRidge:
    """Nested cross-validation over folds whose columns are bands of these `widths`.

    A penalty is a multiple of its band's mean sum of squares over all folds. With no `penalties`,
    the usual ones are tried, and further powers of 10 while the best lies at an end.
    """

    def __init__(
        self, folds: Sequence[Fold], widths: Sequence[int], penalties: Sequence[float] | None
    ) -> None:
        self._folds, self._widths, self._penalties = folds, list(widths), penalties
        self._gram = np.sum([fold.gram for fold in folds], 0)
        self._products = np.sum([fold.products for fold in folds], 0)
        # What the folds' own means took out of X: (fold, column), and of y: (fold, channel).
        counts = np.array([fold.count for fold in folds])
        means = np.array([fold.column_means for fold in folds])
        self._column_levels = np.sqrt(counts)[:, None] * (means - np.average(means, 0, counts))
        self._signal_levels = np.sqrt(counts)[:, None] * [fold.signal_means for fold in folds]
        squares = self._gram.diagonal() + (self._column_levels**2).sum(0)
        bands = np.split(squares, np.cumsum(widths)[:-1])
        self._scales = np.array([max(band.mean(), 0) or 1 for band in bands])

    def choose(self) -> list[Penalties]:
        """For each fold, the bands' penalties, chosen by leaving out each other fold in turn."""
        chosen: list[Penalties] = [()] * len(self._folds)
        for _ in self._widths:
            chosen = self._choose_next(chosen)
        return chosen

    def held_out_weights(self, chosen: Sequence[Penalties]) -> list[np.ndarray]:
        """Each fold's weights from the other folds, for as many bands as there are penalties."""
        weights = []
        for fold, penalties in zip(self._folds, chosen, strict=True):
            gram, products = self._without([fold], len(penalties))
            weights.append(self._solve(gram, products, penalties) if penalties else products)
        return weights

    def score(self, weights: Sequence[np.ndarray]) -> np.ndarray:
        """Each channel's mean correlation with the predictions of these `held_out_weights`."""
        pairs = zip(self._folds, weights, strict=True)
        scores = [_correlations(fold, own) for fold, own in pairs]
        return np.average(scores, 0, [fold.count for fold in self._folds])

    def weights(self, penalties: Penalties) -> np.ndarray:
        """The weights (column, channel) of the leading bands, from all folds and one intercept."""
        gram, products = self._without([], len(penalties))
        levels = self._column_levels[:, : len(gram)]
        gram += levels.T @ levels
        products += levels.T @ self._signal_levels
        return self._solve(gram, products, penalties)

    def _choose_next(self, earlier: list[Penalties]) -> list[Penalties]:
        """Each outer fold's penalties, with that of one more band."""
        given = sorted(set(self._penalties or USUAL_PENALTIES))
        if self._penalties and len(given) == 1:
            return [(*own, given[0]) for own in earlier]
        tried: list[dict[float, float]] = [{} for _ in earlier]
        wanted = [given] * len(earlier)
        while any(wanted):
            self._try(earlier, wanted, tried)
            wanted = [[] if self._penalties else _beyond(own) for own in tried]
        best = [max(own, key=own.__getitem__) for own in tried]
        return [(*own, penalty) for own, penalty in zip(earlier, best, strict=True)]

    def _try(
        self, earlier: list[Penalties], wanted: list[list[float]], tried: list[dict[float, float]]
    ) -> None:
        """Add the inner score of each outer fold's `wanted` penalties to `tried`.

        The fit that leaves out two folds serves each of them as the other's inner fold.
        """
        share = 1 / (len(self._folds) - 1)
        for pair in combinations(range(len(self._folds)), 2):
            if not (wanted[pair[0]] or wanted[pair[1]]):
                continue
            gram, products = self._without([self._folds[n] for n in pair], len(earlier[0]) + 1)
            rough = self._scaled(gram)
            fits: dict[Penalties, np.ndarray] = {}
            for outer, inner in (pair, pair[::-1]):
                candidates = [(*earlier[outer], penalty) for penalty in wanted[outer]]
                for penalties in candidates:
                    if penalties not in fits:
                        fits[penalties] = self._solve_roughly(gram, rough, products, penalties)
                if not candidates:
                    continue
                scores = _explained(self._folds[inner], [fits[own] for own in candidates])
                for penalty, score in zip(wanted[outer], scores, strict=True):
                    tried[outer][penalty] = tried[outer].get(penalty, 0) + share * score

    def _without(self, left_out: Sequence[Fold], bands: int) -> tuple[np.ndarray, np.ndarray]:
        """New sums of the leading bands over all other folds."""
        size = sum(self._widths[:bands])
        gram, products = self._gram[:size, :size].copy(), self._products[:size].copy()
        for fold in left_out:
            gram -= fold.gram[:size, :size]
            products -= fold.products[:size]
        return gram, products

    def _ridge(self, penalties: Penalties) -> np.ndarray:
        bands = len(penalties)
        return np.repeat(np.array(penalties) * self._scales[:bands], self._widths[:bands])

    def _solve(self, gram: np.ndarray, products: np.ndarray, penalties: Penalties) -> np.ndarray:
        return ridge_solution(gram, products, self._ridge(penalties))

    def _lengths(self, size: int) -> np.ndarray:
        return np.sqrt(np.repeat(self._scales, self._widths)[:size])

    def _scaled(self, gram: np.ndarray) -> np.ndarray:
        """X'X in single precision, with every band on one scale."""
        lengths = self._lengths(len(gram))
        scaled = np.multiply(gram, 1 / lengths, out=np.empty(gram.shape, np.float32))
        scaled *= (1 / lengths[:, None]).astype(np.float32)
        return scaled

    def _solve_roughly(
        self, gram: np.ndarray, scaled: np.ndarray, products: np.ndarray, penalties: Penalties
    ) -> np.ndarray:
        if min(penalties) < _LEAST_IN_SINGLE:
            return self._solve(gram, products, penalties)
        lengths = self._lengths(len(gram))[:, None]
        ridge = np.repeat(penalties, self._widths[: len(penalties)])
        return ridge_solution(scaled, (products / lengths).astype(np.float32), ridge) / lengths


def ridge_solution(gram: np.ndarray, products: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """(X'X + diag(ridge))⁻¹ X'y."""
    from scipy.linalg import cho_factor, cho_solve

    penalised = gram.copy()
    penalised[np.diag_indices_from(penalised)] += ridge
    # The transpose is the same matrix in LAPACK's order, which spares a copy.
    factor = cho_factor(penalised.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, products, check_finite=False)


def _explained(fold: Fold, fits: Sequence[np.ndarray]) -> list[float]:
    """For each fit of the leading columns, the channels' mean 1 - |y - Xw|² / |y|²."""
    size = len(fits[0])
    # One product for all fits reads X'X once.
    predicted = np.hsplit(fold.gram[:size, :size] @ np.hstack(fits), len(fits))
    return [
        ratio(dots(weights, 2 * fold.products[:size] - own), fold.squares).mean()
        for weights, own in zip(fits, predicted, strict=True)
    ]


def _correlations(fold: Fold, weights: np.ndarray) -> np.ndarray:
    """For each channel: 0 if the prediction is constant, and NaN if the signal is."""
    size = len(weights)
    covariances = dots(weights, fold.products[:size])
    variances = dots(weights, fold.gram[:size, :size] @ weights)
    scores = ratio(covariances, np.sqrt(np.maximum(variances, 0) * fold.squares))
    return np.where(fold.squares > 0, scores, np.nan)


def dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each channel's inner product of two arrays (column, channel)."""
    return np.einsum("kc,kc->c", first, second)


def ratio(above: np.ndarray | float, below: np.ndarray) -> np.ndarray:
    """The ratio, or 0 where there is nothing to divide by."""
    return np.divide(above, below, out=np.zeros(len(below)), where=below > 0)


def _beyond(tried: dict[float, float]) -> list[float]:
    """The next penalty to try, if the best so far lies at an end of the range."""
    order = sorted(tried)
    best = max(tried, key=tried.__getitem__)
    for end, neighbour, factor in ((order[0], order[1], 0.1), (order[-1], order[-2], 10)):
        further = float(f"{end * factor:.0e}")
        rising = best == end and tried[end] - tried[neighbour] > _WORTHWHILE
        if rising and _PENALTY_LIMITS[0] <= further <= _PENALTY_LIMITS[1]:
            return [further]
    return []
