"""Scoring rows of similarities against models, over one set of pairs."""

from functools import cached_property

import numpy as np

from clusterrsa.kernels import regression
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.jit import jit_sums
from clusterrsa.kernels.kendall import tau_a
from clusterrsa.kernels.ranks import centred_ranks, rank_dtype

_CACHED_VALUES = 100_000
_FEW_PREDICTORS = 6


def in_form(comparator: Comparator, rows: np.ndarray, identical: float = 0) -> np.ndarray:
    """Rows as the comparator wants them. Other forms than ranks have a mean square of 1, or 0."""
    if comparator.form == "ranks":
        return centred_ranks(rows)
    rows = rows.astype(float)
    if comparator.form == "deviations":
        rows -= rows[:, :1]
        rows -= rows.mean(1, keepdims=True)
    else:
        rows -= identical
    return (rows / np.maximum(np.sqrt((rows**2).mean(1, keepdims=True)), 1e-300)).astype(np.float32)


def form_dtype(comparator: Comparator, pairs: int) -> type[np.number]:
    return rank_dtype(pairs) if comparator.form == "ranks" else np.float32


class Comparison:
    """Models and covariates (row, pair), counted from the similarity of identical words.

    The rows that methods take are already `in_form`. What is undefined comes out as NaN.
    """

    def __init__(self, comparator: Comparator, models: np.ndarray, covariates: np.ndarray) -> None:
        self.comparator = comparator
        self.models = in_form(comparator, models)
        self.covariates = in_form(comparator, covariates[np.ptp(covariates, axis=1) > 0])
        self._varying = np.ptp(models, axis=1) > 0
        self._predictors = np.vstack([self.models[self._varying], self.covariates])

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """(row, model). With covariates these are partial correlations."""
        scores = np.full((len(rows), len(self.models)), np.nan)
        scores[:, self._varying] = self._partial(self._against(rows, self._predictors))[0]
        return scores

    @cached_property
    def among(self) -> np.ndarray:
        """The models' scores against each other."""
        among = np.full((len(self.models),) * 2, np.nan)
        among[np.ix_(self._varying, self._varying)] = self._partial(self._all_among)[1]
        return among

    def paired(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Each row's score with the matching row of `others` as its model."""
        if self.comparator.statistic == "concordance":
            return tau_a(rows, others)
        if len(self.covariates):
            rows, others = self.directions(rows), self.directions(others)
        products, squares, other_squares = _paired_products(rows, others)
        return self._finish(products, squares, other_squares, rows.shape[1])

    def chance(self, rows: np.ndarray) -> np.ndarray:
        """(row, model): the mean score over all relabellings. It is 0 for centred forms."""
        return np.outer(rows.mean(1, dtype=float), self.models.mean(1, dtype=float))

    def directions(self, rows: np.ndarray) -> np.ndarray:
        """Centred rows of length 1 with the covariates removed, or zeros if nothing is left."""
        directions = _unit(rows)
        if len(self.covariates):
            directions -= directions @ self._basis.T @ self._basis
            directions[(directions**2).sum(1) < regression.COLLINEAR] = 0
            return _unit(directions)
        return directions

    @cached_property
    def span(self) -> np.ndarray:
        """Orthonormal rows that span the models' `directions`."""
        return _orthonormal(self.directions(self.models))

    @cached_property
    def _basis(self) -> np.ndarray:
        return _orthonormal(_unit(self.covariates))

    @cached_property
    def _all_among(self) -> np.ndarray:
        if self.comparator.statistic == "concordance":
            return self._against(self._predictors, self._predictors)
        # Collinearity is judged from these, so they need double precision.
        products = (precise := self._predictors.astype(float)) @ precise.T
        squares = np.diag(products)
        return self._finish(products, squares[:, None], squares, precise.shape[1])

    def _partial(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not len(self.covariates):
            return scores, scores
        return regression.partial(scores, self._all_among, len(self.covariates))

    @cached_property
    def _floats(self) -> tuple[np.ndarray, np.ndarray]:
        floats = np.empty(self._predictors.shape, np.float32)
        return floats, _as_floats(self._predictors, floats)

    def _against(self, rows: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        if self.comparator.statistic == "concordance":
            return np.array([tau_a(predictors, row[None]) for row in rows])
        floats, their_squares = self._floats
        products, squares = np.empty((len(rows), len(floats))), np.empty(len(rows))
        batch = max(1, _CACHED_VALUES // rows.shape[1], len(floats))
        buffer = np.empty((min(batch, len(rows)), rows.shape[1]), np.float32)
        # BLAS repacks both sides of a matrix product, which a few columns do not repay.
        few = len(floats) <= _FEW_PREDICTORS
        for start in range(0, len(rows), batch):
            some = slice(start, start + batch)
            squares[some] = _as_floats(rows[some], buffer)
            copies = buffer[: len(squares[some])]
            products[some] = (copies @ floats[:, :, None])[..., 0].T if few else copies @ floats.T
        return self._finish(products, squares[:, None], their_squares, rows.shape[1])

    def _finish(
        self, products: np.ndarray, squares: np.ndarray, other_squares: np.ndarray, pairs: int
    ) -> np.ndarray:
        if self.comparator.statistic == "untied":
            return products / ((pairs**3 - pairs) / 3)
        with np.errstate(invalid="ignore"):
            return np.clip(products / np.sqrt(squares * other_squares), -1, 1)


def _orthonormal(units: np.ndarray) -> np.ndarray:
    precise = units.astype(float)
    return (regression.whitener(precise @ precise.T).T @ precise).astype(np.float32)


@jit_sums
def _as_floats(rows: np.ndarray, floats: np.ndarray) -> np.ndarray:
    """Copy the rows, and give their sums of squares."""
    squares = np.empty(len(rows))
    for number in range(len(rows)):
        row, copy, total = rows[number], floats[number], 0.0
        for pair in range(len(row)):
            copy[pair] = row[pair]
            total += np.float64(row[pair]) ** 2
        squares[number] = total
    return squares


@jit_sums
def _unit(rows: np.ndarray) -> np.ndarray:
    units = np.empty(rows.shape, np.float32)
    for number in range(len(rows)):
        row, unit, total, squares = rows[number], units[number], 0.0, 0.0
        for pair in range(len(row)):
            total += np.float64(row[pair])
            squares += np.float64(row[pair]) ** 2
        spread = squares - total**2 / len(row)
        mean = np.float32(total / len(row))
        scale = np.float32(1 / np.sqrt(spread) if spread > 1e-12 * squares else 0)
        for pair in range(len(row)):
            unit[pair] = (np.float32(row[pair]) - mean) * scale
    return units


@jit_sums
def _paired_products(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    sums = np.empty((3, len(rows)))
    for number in range(len(rows)):
        row, other, both, own, theirs = rows[number], others[number], 0.0, 0.0, 0.0
        for pair in range(len(row)):
            first, second = np.float64(row[pair]), np.float64(other[pair])
            both, own, theirs = both + first * second, own + first**2, theirs + second**2
        sums[0, number], sums[1, number], sums[2, number] = both, own, theirs
    return sums
