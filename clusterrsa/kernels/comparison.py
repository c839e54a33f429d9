"""Scoring rows of similarities against models, over one set of pairs."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from clusterrsa.kernels import regression
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.jit import jit_sums
from clusterrsa.kernels.kendall import tau_a
from clusterrsa.kernels.pair_whitening import PairWhitening
from clusterrsa.kernels.ranks import centred_ranks, rank_dtype
from clusterrsa.kernels.user_functions import call_comparator

# Rows are converted to floats in batches of this many values, which stay in the CPU's cache.
_CACHED_VALUES = 150_000
# BLAS repacks both sides of a matrix product, which so few columns do not repay.
_FEW_PREDICTORS = 6


def in_form(comparator: Comparator, rows: np.ndarray, identical: float = 0) -> np.ndarray:
    """Similarities (row, pair) in the comparator's form.

    Deviations and distances are scaled to a mean square of 1, and a constant row becomes zeros.
    `identical` is the similarity of an item to itself.
    """
    if comparator.form == "ranks":
        return centred_ranks(rows)
    if comparator.form == "values":
        return rows
    if rows.dtype != np.float32:
        rows = rows.astype(float, copy=False)
    return _scaled(np.ascontiguousarray(rows), comparator.form == "deviations", float(identical))


def form_dtype(comparator: Comparator, pairs: int) -> type[np.number]:
    """The type in which rows of so many pairs are stored."""
    return rank_dtype(pairs) if comparator.form == "ranks" else np.float32


def in_batches(rows: np.ndarray) -> list[np.ndarray]:
    """The rows (row, pair), in batches whose copies stay in the CPU's cache."""
    batch = max(1, _CACHED_VALUES // rows.shape[1])
    return [rows[start : start + batch] for start in range(0, len(rows), batch)]


class Comparison:
    """Scores neural similarities against fixed models, with covariates partialled out.

    `models` and `covariates` are similarities (row, pair). For the form "distances" they count
    from the similarity of identical words. The rows that the methods take are already `in_form`.
    A score that is undefined, such as that of a constant model, is NaN. `kept` marks these pairs
    among all pairs of the words, which a whitened comparator has to know. Default: all.
    """

    def __init__(
        self,
        comparator: Comparator,
        models: np.ndarray,
        covariates: np.ndarray,
        kept: np.ndarray | None = None,
    ) -> None:
        self.comparator = comparator
        self._whitening = None
        if comparator.statistic == "whitened":
            everything = np.ones(models.shape[1], bool)
            self._whitening = PairWhitening(everything if kept is None else kept)
        self.models = in_form(comparator, models)
        self.covariates = in_form(comparator, covariates[np.ptp(covariates, axis=1) > 0])
        self._varying = np.ptp(models, axis=1) > 0
        self._predictors = self.models
        if len(self.covariates) or not self._varying.all():
            self._predictors = np.vstack([self.models[self._varying], self.covariates])
        self._predictors = self._whitened(self._predictors)
        self._uses_products = comparator.statistic in ("cosine", "whitened", "untied")

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """Scores (row, model). With covariates these are partial correlations."""
        plain = self._against_predictors(rows)
        scores = np.full((len(rows), len(self.models)), np.nan)
        if len(self.covariates):
            scores[:, self._varying], _ = self._partial(plain)
        else:
            scores[:, self._varying] = plain
        return scores

    @cached_property
    def among(self) -> np.ndarray:
        """The models' scores against each other (model, model)."""
        defined = self._among_predictors
        if len(self.covariates):
            _, defined = self._partial(defined)
        among = np.full((len(self.models), len(self.models)), np.nan)
        among[np.ix_(self._varying, self._varying)] = defined
        return among

    def paired(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Each row's score with the matching row of `others` as its model."""
        if not self._uses_products:
            return self._row_by_row(rows, others)
        if len(self.covariates):
            rows = self.directions(rows)
            others = self.directions(others)
        else:
            rows = self._whitened(rows)
            others = self._whitened(others)
        products, squares, other_squares = _paired_products(rows, others)
        return self._from_products(products, squares, other_squares)

    def chance(self, rows: np.ndarray) -> np.ndarray:
        """The mean cosine (row, model) over all relabellings. It is 0 for centred forms."""
        return np.outer(self._flatness(rows), self._flatness(self.models))

    def directions(self, rows: np.ndarray) -> np.ndarray:
        """The rows' residuals on the covariates, centred and of length 1, or else zeros.

        The dot product of two directions is the rows' partial correlation.
        """
        units = standardised(self._whitened(rows))
        if not len(self.covariates):
            return units
        units -= units @ self._covariate_basis.T @ self._covariate_basis
        explained = (units**2).sum(1) < regression.COLLINEAR
        units[explained] = 0
        return standardised(units)

    @cached_property
    def model_directions(self) -> np.ndarray:
        return self.directions(self.models)

    @cached_property
    def span(self) -> np.ndarray:
        """Orthonormal rows that span the models' `directions`."""
        return _orthonormal(self.model_directions)

    @cached_property
    def _covariate_basis(self) -> np.ndarray:
        return _orthonormal(standardised(self._whitened(self.covariates)))

    def _whitened(self, rows: np.ndarray) -> np.ndarray:
        if self._whitening is None:
            return rows
        return self._whitening(rows)

    def _flatness(self, rows: np.ndarray) -> np.ndarray:
        """Each row's cosine with a constant list, the only part that relabelling leaves alone."""
        if self._whitening is None:
            return rows.mean(1, dtype=float)
        (flat,) = self._whitening(np.ones((1, rows.shape[1])))
        sums = [(own @ flat, np.vecdot(own, own)) for own in map(self._whitening, in_batches(rows))]
        products, squares = np.hstack(sums)
        return self._from_products(products, squares, flat @ flat)

    @cached_property
    def _among_predictors(self) -> np.ndarray:
        if not self._uses_products:
            return self._against_predictors(self._predictors)
        gram = _precise_gram(self._predictors)
        squares = np.diag(gram)
        return self._from_products(gram, squares[:, None], squares)

    def _partial(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return regression.partial(scores, self._among_predictors, len(self.covariates))

    @cached_property
    def _float_predictors(self) -> tuple[np.ndarray, np.ndarray]:
        floats = np.empty(self._predictors.shape, np.float32)
        squares = _as_floats(self._predictors, floats)
        return floats, squares

    def _against_predictors(self, rows: np.ndarray) -> np.ndarray:
        """Plain scores (row, predictor) against the varying models and then the covariates."""
        if not self._uses_products:
            return np.array([self._row_by_row(row[None], self._predictors) for row in rows])
        predictors, predictor_squares = self._float_predictors
        products = np.empty((len(rows), len(predictors)))
        squares = np.empty(len(rows))
        batch = max(1, _CACHED_VALUES // rows.shape[1], len(predictors))
        buffer = np.empty((min(batch, len(rows)), rows.shape[1]), np.float32)
        for start in range(0, len(rows), batch):
            some = slice(start, start + batch)
            squares[some] = _as_floats(self._whitened(rows[some]), buffer)
            floats = buffer[: len(squares[some])]
            if len(predictors) <= _FEW_PREDICTORS:
                products[some] = (floats @ predictors[:, :, None])[..., 0].T
            else:
                products[some] = floats @ predictors.T
        return self._from_products(products, squares[:, None], predictor_squares)

    def _row_by_row(self, rows: np.ndarray, models: np.ndarray) -> np.ndarray:
        if self.comparator.function is None:
            return tau_a(rows, models)
        return call_comparator(self.comparator.function, rows, models)

    def _from_products(
        self, products: np.ndarray, squares: np.ndarray, other_squares: np.ndarray
    ) -> np.ndarray:
        """The statistic from dot products and both sides' sums of squares."""
        if self.comparator.statistic == "untied":
            pairs = self.models.shape[1]
            untied_squares = (pairs**3 - pairs) / 3
            return products / untied_squares
        with np.errstate(invalid="ignore"):
            return np.clip(products / np.sqrt(squares * other_squares), -1, 1)


def _orthonormal(units: np.ndarray) -> np.ndarray:
    whitener = regression.whitener(_precise_gram(units))
    basis = np.empty((whitener.shape[1], units.shape[1]), np.float32)
    for some, precise in _in_double_precision(units):
        basis[:, some] = whitener.T @ precise
    return basis


def _precise_gram(rows: np.ndarray) -> np.ndarray:
    """The rows' products. Collinearity is judged from these, so they need double precision."""
    gram = np.zeros((len(rows), len(rows)))
    for _, precise in _in_double_precision(rows):
        gram += precise @ precise.T
    return gram


def _in_double_precision(rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """A few columns at a time, since a copy of long rows costs more than their products."""
    step = 1 + _CACHED_VALUES // max(1, len(rows))
    for start in range(0, rows.shape[1], step):
        some = slice(start, start + step)
        yield some, rows[:, some].astype(float)


@jit_sums
def _scaled(rows: np.ndarray, centre: bool, origin: float) -> np.ndarray:
    """The rows less their means, or else less the origin, scaled to a mean square of 1."""
    scaled = np.empty(rows.shape, np.float32)
    for number in range(len(rows)):
        row, out = rows[number], scaled[number]
        # Counting from the first value makes a constant row exactly zero.
        start = np.float64(row[0]) if centre else origin
        total = squares = 0.0
        for pair in range(len(row)):
            total += row[pair] - start
            squares += (row[pair] - start) ** 2
        mean = total / len(row) if centre else 0.0
        mean_square = squares / len(row) - mean**2
        scale = 1 / np.sqrt(mean_square) if mean_square > 0 else 0.0
        for pair in range(len(row)):
            out[pair] = (row[pair] - start - mean) * scale
    return scaled


@jit_sums
def _as_floats(rows: np.ndarray, floats: np.ndarray) -> np.ndarray:
    """Copy the rows into `floats`, and return their sums of squares."""
    squares = np.empty(len(rows))
    for number in range(len(rows)):
        row, copy = rows[number], floats[number]
        total = 0.0
        for pair in range(len(row)):
            copy[pair] = row[pair]
            total += np.float64(row[pair]) ** 2
        squares[number] = total
    return squares


@jit_sums
def standardised(rows: np.ndarray) -> np.ndarray:
    """The rows, centred and scaled to length 1. A constant row becomes zeros."""
    units = np.empty(rows.shape, np.float32)
    for number in range(len(rows)):
        row, unit = rows[number], units[number]
        total = squares = 0.0
        for pair in range(len(row)):
            total += np.float64(row[pair])
            squares += np.float64(row[pair]) ** 2
        mean = np.float32(total / len(row))
        centred_squares = squares - total**2 / len(row)
        scale = np.float32(0)
        if centred_squares > 1e-12 * squares:
            scale = np.float32(1 / np.sqrt(centred_squares))
        for pair in range(len(row)):
            unit[pair] = (np.float32(row[pair]) - mean) * scale
    return units


@jit_sums
def _paired_products(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(3, row): the dot product of each row with its partner, and the sums of squares of both."""
    sums = np.empty((3, len(rows)))
    for number in range(len(rows)):
        row, other = rows[number], others[number]
        product = squares = other_squares = 0.0
        for pair in range(len(row)):
            first, second = np.float64(row[pair]), np.float64(other[pair])
            product += first * second
            squares += first**2
            other_squares += second**2
        sums[0, number] = product
        sums[1, number] = squares
        sums[2, number] = other_squares
    return sums
