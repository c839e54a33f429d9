"""Cross-validated ridge regression for many targets, from sums of products.

Trials lie in the cells of a square grid. Each cell is predicted from the cells that share neither
its row nor its column. Predictors and targets arrive centred, so there is no intercept. The first
`held` predictors are covariates, which are never penalised.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from clusterrsa.kernels.jit import jit_sums
from clusterrsa.kernels.regression import COLLINEAR, whitener

TARGETS_AT_ONCE = 1024


class Grid:
    """The trials of each cell. Cell `row * size + column` is tested in fold of that number."""

    def __init__(self, rows: np.ndarray, columns: np.ndarray, size: int) -> None:
        self.size = size
        self.trials = [np.flatnonzero(rows * size + columns == cell) for cell in range(size**2)]

    def apart(self, *cells: int) -> np.ndarray:
        """Which cells share no row and no column with the given ones."""
        rows, columns = np.divmod(np.arange(self.size**2), self.size)
        shared = (rows[:, None] == rows[[*cells]]) | (columns[:, None] == columns[[*cells]])
        return ~shared.any(1)

    def diagonal(self, shift: int) -> list[int]:
        """Cells of which no two share a row or a column."""
        return [row * self.size + (row + shift) % self.size for row in range(self.size)]

    def products(self, predictors: Sequence[np.ndarray], targets: np.ndarray) -> np.ndarray:
        """Sums of products (cell, predictor, target), given each cell's predictors."""
        sums = np.empty((len(predictors), predictors[0].shape[1], targets.shape[1]), targets.dtype)
        for cell, trials in enumerate(self.trials):
            np.matmul(predictors[cell].T, targets[trials], out=sums[cell])
        return sums


@dataclass(frozen=True)
class _Fit:
    """One decomposition of the training predictors, which serves every penalty and target.

    The columns of `covariates` and `directions` mix the predictors into ones that are orthogonal
    in training. The former have length 1, and the latter have the squared lengths `strengths`.
    """

    covariates: np.ndarray
    directions: np.ndarray
    strengths: np.ndarray

    @classmethod
    def of(cls, gram: np.ndarray, held: int) -> "_Fit":
        covariates = np.zeros((len(gram), 0))
        if held:
            covariates = np.pad(whitener(gram[:held, :held]), ((0, len(gram) - held), (0, 0)))
        shared = covariates.T @ gram[:, held:]
        strengths, own = np.linalg.eigh(gram[held:, held:] - shared.T @ shared)
        useful = strengths > COLLINEAR * np.diag(gram)[held:].mean()
        directions = np.vstack([np.zeros((held, len(own))), own]) - covariates @ (shared @ own)
        return cls(
            covariates.astype(np.float32),
            directions[:, useful].astype(np.float32),
            strengths[useful].astype(np.float32),
        )

    def errors(
        self, sums: np.ndarray, predictors: np.ndarray, targets: np.ndarray, penalties: np.ndarray
    ) -> np.ndarray:
        """The squared error of each penalty on other trials, less a term that all share."""
        left = targets - predictors @ self.covariates @ (self.covariates.T @ sums)
        turned, weights = predictors @ self.directions, self.directions.T @ sums
        shrunk = 1 / (self.strengths + penalties[:, None])
        gained = ((turned.T @ left) * weights).sum(1, dtype=float)
        spent = (turned.T @ turned) * (weights @ weights.T)
        return (shrunk @ spent * shrunk).sum(1) - 2 * shrunk @ gained

    def readouts(self, predictors: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """What turns training sums into predictions, with and without the model."""
        plain = predictors @ self.covariates @ self.covariates.T
        shrunk = predictors @ self.directions / (self.strengths + np.float32(penalty))
        return plain + shrunk @ self.directions.T, plain


def held_out_correlations(
    predictors: np.ndarray,
    held: int,
    targets: np.ndarray,
    tuning_targets: np.ndarray,
    grid: Grid,
    penalties: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Correlations between targets and held-out predictions, averaged over the folds by size.

    Each fold takes the penalty that best predicts `tuning_targets` in its training cells, which
    are cross-validated in the same way. Arrays are float32 with a row for each trial, and
    covariates have length 1.

    Returns
    -------
    correlations
        (2, target): from all predictors, and from the covariates alone. NaN where no fold's
        prediction varies, and in the first row if the covariates leave nothing of the others.
    chosen
        Each fold's position in `penalties`.
    """
    cells = [predictors[trials] for trials in grid.trials]
    grams = np.empty((len(cells), predictors.shape[1], predictors.shape[1]))
    for gram, own in zip(grams, (cell.astype(float) for cell in cells), strict=True):
        np.matmul(own.T, own, out=gram)
    chosen = np.zeros(len(cells), int)
    if len(penalties) > 1:
        chosen = _inner_errors(cells, grams, held, tuning_targets, grid, penalties).argmin(1)
    readouts, informative = [], False
    for cell, own in enumerate(cells):
        fit = _Fit.of(_total(grams, grid.apart(cell)), held)
        readouts.append(fit.readouts(own, penalties[chosen[cell]]))
        informative |= len(fit.strengths) > 0
    del grams, gram
    correlations = np.empty((2, targets.shape[1]))
    for start in range(0, targets.shape[1], TARGETS_AT_ONCE):
        some = slice(start, start + TARGETS_AT_ONCE)
        correlations[:, some] = _correlations(cells, readouts, held, targets[:, some], grid)
    if not informative:
        correlations[0] = np.nan
    return correlations, chosen


def _total(sums: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return (cells.astype(sums.dtype) @ sums.reshape(len(sums), -1)).reshape(sums.shape[1:])


def _inner_errors(
    cells: Sequence[np.ndarray],
    grams: np.ndarray,
    held: int,
    targets: np.ndarray,
    grid: Grid,
    penalties: np.ndarray,
) -> np.ndarray:
    """Errors (fold, penalty) on the other cells of each fold's diagonal."""
    sums = grid.products(cells, targets)
    errors = np.zeros((len(cells), len(penalties)))
    for shift in range(grid.size):
        # One fit that has seen neither of two cells is an inner fold for both.
        for pair in combinations(grid.diagonal(shift), 2):
            training = grid.apart(*pair)
            fit, trained = _Fit.of(_total(grams, training), held), _total(sums, training)
            for fold, cell in (pair, pair[::-1]):
                seen = targets[grid.trials[cell]]
                errors[fold] += fit.errors(trained, cells[cell], seen, penalties)
    return errors


def _correlations(
    cells: Sequence[np.ndarray],
    readouts: Sequence[tuple[np.ndarray, np.ndarray]],
    held: int,
    targets: np.ndarray,
    grid: Grid,
) -> np.ndarray:
    sums = grid.products(cells, targets)
    apart = np.array([grid.apart(cell) for cell in range(len(cells))], np.float32)
    trained = (apart @ sums.reshape(len(sums), -1)).reshape(sums.shape)
    totals, counts = np.zeros((2, 2, targets.shape[1]))
    for cell, (full, plain) in enumerate(readouts):
        seen = targets[grid.trials[cell]]
        _add_correlations(full @ trained[cell], seen, totals[0], counts[0])
        if held:
            _add_correlations(plain[:, :held] @ trained[cell, :held], seen, totals[1], counts[1])
    return totals / np.where(counts > 0, counts, np.nan)


@jit_sums
def _add_correlations(
    predicted: np.ndarray, seen: np.ndarray, totals: np.ndarray, counts: np.ndarray
) -> None:
    shared = np.zeros(len(totals))
    predicted_power, seen_power = np.zeros_like(shared), np.zeros_like(shared)
    for trial in range(len(seen)):
        for target in range(len(totals)):
            guess, value = np.float64(predicted[trial, target]), np.float64(seen[trial, target])
            shared[target] += guess * value
            predicted_power[target] += guess * guess
            seen_power[target] += value * value
    for target in range(len(totals)):
        power = predicted_power[target] * seen_power[target]
        if power > 0:
            totals[target] += len(seen) * shared[target] / np.sqrt(power)
            counts[target] += len(seen)
