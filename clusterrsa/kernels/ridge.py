"""Cross-validated banded ridge regression for many targets, from sums of products.

Trials lie in the cells of a square grid. Each cell is a fold, which is predicted from the cells
that share neither its row nor its column. Predictors come in bands, and each band has its own
penalty in each fold: weights = (X'X + diag(penalties))⁻¹ X'y. A penalty of infinity leaves its
band out. Predictors and targets arrive centred, as float32, so there is no intercept.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from clusterrsa.kernels.jit import jit_sums
from clusterrsa.kernels.regression import COLLINEAR, whitener

TARGETS_AT_ONCE = 256


class Grid:
    """The trials of each cell. A cell's number is `row * size + column`."""

    def __init__(self, rows: np.ndarray, columns: np.ndarray, size: int) -> None:
        self.size = size
        self.trials = [np.flatnonzero(rows * size + columns == cell) for cell in range(size**2)]
        row, column = np.divmod(np.arange(size**2), size)
        # (cell, cell): whether the two share no row and no column.
        self.apart = (row[:, None] != row) & (column[:, None] != column)

    def diagonal(self, shift: int) -> list[int]:
        """Cells of which no two share a row or a column."""
        return [row * self.size + (row + shift) % self.size for row in range(self.size)]


class Fit(NamedTuple):
    """The penalties (fold, band) of one fit.

    With `beyond`, those of a smaller fit, the score is a partial correlation: of what this fit
    adds to the smaller one's prediction, with what that prediction leaves of the target.
    """

    penalties: np.ndarray
    beyond: np.ndarray | None = None


class BandedRidge:
    """The bands (trial, feature) of one subject. No band's sum of squares should be far from 1."""

    def __init__(self, bands: Sequence[np.ndarray], grid: Grid) -> None:
        self._grid = grid
        self._band_of_column = np.repeat(np.arange(len(bands)), [band.shape[1] for band in bands])
        self._cells = [np.hstack([band[trials] for band in bands]) for trials in grid.trials]
        # X'X is symmetric, so each cell keeps only one triangle of it.
        self._triangle = np.tri(len(self._band_of_column), dtype=bool)
        self._grams = np.empty((len(self._cells), self._triangle.sum()))
        for gram, cell in zip(self._grams, self._cells, strict=True):
            precise = cell.astype(float)
            gram[:] = (precise.T @ precise)[self._triangle]

    def is_explained(self, band: int, others: Sequence[int]) -> bool:
        """Whether the other bands leave nothing of this one. A constant band counts too."""
        gram = self._gram(np.ones(len(self._cells), bool))
        own = self._band_of_column == band
        held = np.isin(self._band_of_column, others)
        shared = whitener(gram[np.ix_(held, held)]).T @ gram[np.ix_(held, own)]
        power = gram.diagonal()[own]
        return bool((power - (shared**2).sum(0)).max() <= COLLINEAR * power.mean())

    def inner_errors(
        self, band: int, penalties: np.ndarray, candidates: np.ndarray, targets: np.ndarray
    ) -> np.ndarray:
        """Squared errors (fold, candidate) for this band's penalty, less a term for each fold.

        The other bands keep their `penalties` (fold, band). Each fold is cross-validated within its
        training cells: the other cells of its diagonal are predicted in turn.
        """
        grid = self._grid
        others = penalties.copy()
        others[:, band] = np.inf
        sums = self._products(targets)
        errors = np.zeros((len(self._cells), len(candidates)))
        for shift in range(grid.size):
            for first, second in combinations(grid.diagonal(shift), 2):
                training = grid.apart[first] & grid.apart[second]
                path = None
                for fold, tested in ((first, second), (second, first)):
                    # A fit that has seen neither cell serves both, if their other penalties agree.
                    if path is None or (others[first] != others[second]).any():
                        path = self._path(band, others[fold], training, sums)
                    seen = targets[grid.trials[tested]]
                    errors[fold] += path.errors(self._cells[tested], seen, candidates)
        return errors

    def correlations(
        self,
        fits: Sequence[Fit],
        training_targets: np.ndarray,
        targets: np.ndarray,
        groups: np.ndarray,
        group_count: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Correlations of `targets` with their held-out predictions, averaged over folds by size.

        Parameters
        ----------
        training_targets, targets
            (trial, target): what the weights are fitted to, and what is predicted.
        groups
            (trial): numbers below `group_count`.

        Returns
        -------
        correlations
            (fit, target), NaN where no fold's prediction varies.
        influence
            (group, target): each group's share in the first fit's correlation, which sums to 0.
        """
        readouts = [self._readouts(fits, fold) for fold in range(len(self._cells))]
        totals = np.zeros((len(fits), targets.shape[1]))
        counts = np.zeros_like(totals)
        influence = np.zeros((group_count, targets.shape[1]), np.float32)
        for start in range(0, targets.shape[1], TARGETS_AT_ONCE):
            some = slice(start, start + TARGETS_AT_ONCE)
            trained = _total(self._products(training_targets[:, some]), self._grid.apart)
            shares = np.zeros_like(influence[:, some])
            for fold, trials in enumerate(self._grid.trials):
                seen = targets[trials, some]
                for number, (added, base) in enumerate(readouts[fold]):
                    predicted = added(trained[fold])
                    left = seen if base is None else seen - base(trained[fold])
                    r, scales = _correlate(predicted, left)
                    totals[number, some] += len(trials) * r
                    counts[number, some] += len(trials) * (scales[0] > 0)
                    if number == 0:
                        _add_influence(predicted, left, r, scales, groups[trials], shares)
            influence[:, some] = shares / np.maximum(counts[0, some], 1)
        return totals / np.where(counts > 0, counts, np.nan), influence

    def _gram(self, cells: np.ndarray) -> np.ndarray:
        """X'X of the cells that are marked in `cells` (cell)."""
        gram = np.empty(self._triangle.shape)
        gram[self._triangle] = gram.T[self._triangle] = _total(self._grams, cells)
        return gram

    def _products(self, targets: np.ndarray) -> np.ndarray:
        """X'y of each cell: (cell, predictor, target)."""
        sums = np.empty((len(self._cells), len(self._band_of_column), targets.shape[1]), np.float32)
        for cell, trials in enumerate(self._grid.trials):
            np.matmul(self._cells[cell].T, targets[trials], out=sums[cell])
        return sums

    def _path(
        self, band: int, others: np.ndarray, training: np.ndarray, sums: np.ndarray
    ) -> "_RidgePath":
        return _RidgePath(
            [self._cells[cell] for cell in np.flatnonzero(training)],
            self._gram(training),
            _total(sums, training),
            self._band_of_column == band,
            others[self._band_of_column],
        )

    def _readouts(
        self, fits: Sequence[Fit], fold: int
    ) -> list[tuple["_Readout", "_Readout | None"]]:
        """For each fit, what gives its (added) prediction and that of the fit it goes beyond."""
        gram = self._gram(self._grid.apart[fold])

        def solve(penalties: np.ndarray) -> np.ndarray:
            """X_test (X'X + diag(penalties))⁻¹, with zeros in the columns that are left out."""
            diagonal = penalties[fold, self._band_of_column]
            used = np.isfinite(diagonal)
            # The floor settles unpenalised predictors that are collinear.
            penalised = gram[np.ix_(used, used)] + np.diag(np.maximum(diagonal[used], 1e-7))
            matrix = np.zeros(self._cells[fold].shape)
            matrix[:, used] = np.linalg.solve(penalised, self._cells[fold][:, used].T).T
            return matrix

        readouts: list[tuple[_Readout, _Readout | None]] = []
        for fit in fits:
            if fit.beyond is None:
                readouts.append((_Readout(solve(fit.penalties)), None))
            else:
                base = solve(fit.beyond)
                readouts.append((_Readout(solve(fit.penalties) - base), _Readout(base)))
        return readouts


class _Readout:
    """A matrix (test trial, predictor) that turns the training cells' X'y into predictions."""

    def __init__(self, matrix: np.ndarray) -> None:
        used = np.flatnonzero(matrix.any(0))
        self._columns = slice(used.min(initial=matrix.shape[1]), used.max(initial=0) + 1)
        self._matrix = matrix[:, self._columns].astype(np.float32)

    def __call__(self, sums: np.ndarray) -> np.ndarray:
        return self._matrix @ sums[self._columns]


class _RidgePath:
    """One training set's fits at every penalty of one band, from one eigendecomposition.

    The other bands are eliminated first. What remains is plain ridge regression on the band's
    residuals, whose Gram matrix is the Schur complement.

    Parameters
    ----------
    cells, gram, sums
        The training cells' predictors, with their X'X and X'y.
    own, penalties
        (predictor): the band's columns, and the other columns' penalties.
    """

    def __init__(
        self,
        cells: Sequence[np.ndarray],
        gram: np.ndarray,
        sums: np.ndarray,
        own: np.ndarray,
        penalties: np.ndarray,
    ) -> None:
        self._own = own
        self._held = held = np.isfinite(penalties)
        whitening = whitener(gram[np.ix_(held, held)] + np.diag(penalties[held]))
        shared = whitening.T @ gram[np.ix_(held, own)]
        self._whitening = whitening.astype(np.float32)
        self._shared = shared.astype(np.float32)

        least = COLLINEAR * gram.diagonal()[own].mean()
        if sum(map(len, cells)) + held.sum() < own.sum():
            # A penalty acts like one more trial for each predictor.
            priors = np.diag(np.sqrt(np.where(held, penalties, 0)))[held]
            residuals = self._split(np.vstack([*cells, priors]))[1]
            self._eigenvalues, vectors = _eigen(residuals @ residuals.T, least)
            vectors = residuals.T @ vectors / np.sqrt(self._eigenvalues)
        else:
            self._eigenvalues, vectors = _eigen(gram[np.ix_(own, own)] - shared.T @ shared, least)
        self._eigenvectors = vectors.astype(np.float32)

        self._held_sums, own_sums = self._split(sums.T)
        self._rotated_sums = own_sums @ self._eigenvectors
        self._rotated_gram = self._rotated_sums.T @ self._rotated_sums

    def errors(
        self, predictors: np.ndarray, targets: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        """|y - ŷ|² at each candidate penalty, less that of the other bands' prediction alone."""
        held, residuals = self._split(predictors)
        rotated = residuals @ self._eigenvectors
        if held.size:
            targets = targets - held @ self._held_sums.T
        shrinkage = 1 / (self._eigenvalues + candidates[:, None])
        agreement = (rotated * (targets @ self._rotated_sums)).sum(0, dtype=float)
        power = (shrinkage @ (rotated.T @ rotated * self._rotated_gram) * shrinkage).sum(1)
        return power - 2 * shrinkage @ agreement

    def _split(self, predictors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows (row, predictor) as the whitened other bands, and the band's residuals on those."""
        held = predictors[:, self._held] @ self._whitening
        own = predictors.compress(self._own, axis=1)
        if held.size:
            own = own - held @ self._shared
        return held, own


def _eigen(gram: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    useful = eigenvalues > least
    return eigenvalues[useful], eigenvectors[:, useful]


def _total(sums: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The sum of `sums` (cell, ...) over the cells that are marked in `cells` (..., cell)."""
    flat = cells.astype(sums.dtype) @ sums.reshape(len(sums), -1)
    return flat.reshape(cells.shape[:-1] + sums.shape[1:])


@jit_sums
def _correlate(predicted: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's cosine, and both sides' inverse lengths (2, target). All 0 if one is flat."""
    targets = seen.shape[1]
    products, predicted_power, seen_power = np.zeros((3, targets))
    for trial in range(len(seen)):
        for target in range(targets):
            guess, value = np.float64(predicted[trial, target]), np.float64(seen[trial, target])
            products[target] += guess * value
            predicted_power[target] += guess * guess
            seen_power[target] += value * value
    scales = np.zeros((2, targets))
    for target in range(targets):
        if predicted_power[target] * seen_power[target] > 0:
            scales[0, target] = predicted_power[target] ** -0.5
            scales[1, target] = seen_power[target] ** -0.5
    return products * scales[0] * scales[1], scales


@jit_sums
def _add_influence(
    predicted: np.ndarray,
    seen: np.ndarray,
    r: np.ndarray,
    scales: np.ndarray,
    groups: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Add each trial's x y - r (x² + y²) / 2, weighted by the fold's size, to its group."""
    for trial in range(len(seen)):
        own = shares[groups[trial]]
        for target in range(len(r)):
            x = predicted[trial, target] * scales[0, target]
            y = seen[trial, target] * scales[1, target]
            own[target] += len(seen) * (x * y - r[target] * (x * x + y * y) / 2)
