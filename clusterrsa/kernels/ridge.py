"""Cross-validated ridge regression for many targets, from sums of products.

Trials lie in the cells of a square grid. Each cell is predicted from the cells that share neither
its row nor its column. Predictors and targets arrive centred, so there is no intercept. The first
`held` predictors are covariates, which are never penalised.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, compress

import numpy as np

from clusterrsa.kernels.jit import jit_sums
from clusterrsa.kernels.regression import COLLINEAR, whitener

TARGETS_AT_ONCE = 1024


class Grid:
    """The trials of each cell. Cell `row * size + column` is tested in fold of that number."""

    def __init__(self, rows: np.ndarray, columns: np.ndarray, size: int) -> None:
        self.size = size
        self.trials = [np.flatnonzero(rows * size + columns == cell) for cell in range(size**2)]
        places = np.divmod(np.arange(size**2), size)
        # Which two cells share no row and no column.
        self.apart = np.logical_and(*(place[:, None] != place for place in places))

    def diagonal(self, shift: int) -> list[int]:
        """Cells of which no two share a row or a column."""
        return [row * self.size + (row + shift) % self.size for row in range(self.size)]

    def products(self, predictors: Sequence[np.ndarray], targets: np.ndarray) -> np.ndarray:
        """Sums of products (cell, predictor, target), given each cell's predictors."""
        sums = np.empty((len(predictors), predictors[0].shape[1], targets.shape[1]), targets.dtype)
        for cell, trials in enumerate(self.trials):
            np.matmul(predictors[cell].T, targets[trials], out=sums[cell])
        return sums


class _Fit:
    """The training predictors' sums of products, with the covariates removed from the features.

    The columns of `covariates` mix the predictors into orthogonal ones of length 1, and `shared`
    is what each feature has of those.
    """

    def __init__(self, gram: np.ndarray, held: int) -> None:
        self._held, self._least = held, COLLINEAR * gram.diagonal()[held:].mean()
        covariates = whitener(gram[:held, :held]) if held else np.zeros((0, 0))
        shared = covariates.T @ gram[:held, held:]
        self._gram = gram[held:, held:] - shared.T @ shared if held else gram
        self._covariates, self._shared = covariates.astype(np.float32), shared.astype(np.float32)

    @property
    def informative(self) -> bool:
        return self._gram.diagonal().max() > self._least

    def errors(
        self,
        training: Sequence[np.ndarray],
        sums: np.ndarray,
        tests: Iterable[tuple[np.ndarray, np.ndarray]],
        penalties: np.ndarray,
    ) -> Iterator[np.ndarray]:
        """Each penalty's squared error on other predictors and targets, less a shared term."""
        strengths, directions = self._components(training)
        plain_sums, own_sums = self._split(sums.T)
        weights = directions.T @ own_sums.T
        among, shrunk = weights @ weights.T, 1 / (strengths + penalties[:, None])
        for predictors, targets in tests:
            plain, own = self._split(predictors)
            turned, left = (
                own @ directions,
                targets - plain @ plain_sums.T if self._held else targets,
            )
            gained = (turned * (left @ weights.T)).sum(0, dtype=float)
            yield (shrunk @ (turned.T @ turned * among) * shrunk).sum(1) - 2 * shrunk @ gained

    def readouts(self, predictors: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """What turns training sums into predictions, and the covariates' sums into theirs."""
        plain, own = self._split(predictors)
        penalised = self._gram + penalty * np.eye(len(self._gram))
        shrunk = np.linalg.solve(penalised, own.T).T.astype(np.float32)
        beside = (plain - shrunk @ self._shared.T) @ self._covariates.T
        return np.hstack([beside, shrunk]), plain @ self._covariates.T

    def _split(self, predictors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mixed covariates, and what they leave of the features."""
        plain, features = (
            predictors[:, : self._held] @ self._covariates,
            predictors[:, self._held :],
        )
        return plain, features - plain @ self._shared if self._held else features

    def _components(self, training: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Eigenvalues and eigenvectors, found among the trials if those are the fewer."""
        few = sum(map(len, training)) < len(self._gram)
        own = self._split(np.vstack(training))[1].astype(float) if few else None
        strengths, vectors = np.linalg.eigh(self._gram if own is None else own @ own.T)
        useful = strengths > self._least
        strengths, vectors = strengths[useful], vectors[:, useful]
        if own is not None:
            vectors = own.T @ vectors / np.sqrt(strengths)
        return strengths, vectors.astype(np.float32)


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
        fit = _Fit(_total(grams, grid.apart[cell]), held)
        readouts.append(fit.readouts(own, penalties[chosen[cell]]))
        informative |= fit.informative
    del grams, gram
    correlations = np.empty((2, targets.shape[1]))
    for start in range(0, targets.shape[1], TARGETS_AT_ONCE):
        some = slice(start, start + TARGETS_AT_ONCE)
        correlations[:, some] = _correlations(cells, readouts, held, targets[:, some], grid)
    if not informative:
        correlations[0] = np.nan
    return correlations, chosen


def _total(sums: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return (cells.astype(sums.dtype) @ sums.reshape(len(sums), -1)).reshape(
        cells.shape[:-1] + sums.shape[1:]
    )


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
        for first, second in combinations(grid.diagonal(shift), 2):
            used = grid.apart[first] & grid.apart[second]
            fit, training = _Fit(_total(grams, used), held), list(compress(cells, used))
            tests = ((cells[cell], targets[grid.trials[cell]]) for cell in (second, first))
            errors[[first, second]] += list(
                fit.errors(training, _total(sums, used), tests, penalties)
            )
    return errors


def _correlations(
    cells: Sequence[np.ndarray],
    readouts: Sequence[tuple[np.ndarray, np.ndarray]],
    held: int,
    targets: np.ndarray,
    grid: Grid,
) -> np.ndarray:
    sums = grid.products(cells, targets)
    trained = _total(sums, grid.apart)
    totals, counts = np.zeros((2, 2, targets.shape[1]))
    for cell, (full, plain) in enumerate(readouts):
        seen = targets[grid.trials[cell]]
        _add_correlations(full @ trained[cell], seen, totals[0], counts[0])
        if held:
            _add_correlations(plain @ trained[cell, :held], seen, totals[1], counts[1])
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
