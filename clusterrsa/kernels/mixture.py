"""Mixtures of models with non-negative weights, and their cross-validation over words.

The words are dealt into folds, and a pair belongs to the cell of its two words' folds. A cell is
predicted by a mixture that is fitted on the cells that share no fold with it. Every pair thus has a
prediction that saw neither of its words.
"""

import numpy as np

from clusterrsa.kernels.jit import jit
from clusterrsa.kernels.regression import COLLINEAR
from clusterrsa.kernels.relabelling import word_count

FOLDS = 10
_CELL_FOLDS = np.transpose(np.triu_indices(FOLDS))
CELLS = len(_CELL_FOLDS)
# (cell, cell): 1 where two cells share no fold.
_APART = (_CELL_FOLDS[:, None, :, None] != _CELL_FOLDS[:, None]).all((2, 3)).astype(float)
# Products come in single precision, so a slope under this share of the largest is rounding.
_FLAT = 1e-6


class Cells:
    """The `kept` pairs by cell, with the models' values (model, kept pair) on them."""

    def __init__(self, kept: np.ndarray, models: np.ndarray) -> None:
        numbers = np.zeros((FOLDS, FOLDS), np.uint8)
        numbers[np.triu_indices(FOLDS)] = np.arange(CELLS)
        folds = np.arange(word_count(len(kept))) % FOLDS
        by_words = np.maximum(numbers, numbers.T)[np.ix_(folds, folds)]
        cells = by_words[~np.tri(len(folds), dtype=bool)][kept]
        self._order = np.argsort(cells, kind="stable")
        self._back = np.empty_like(self._order)
        self._back[self._order] = np.arange(len(cells))
        self._ends = np.cumsum(np.bincount(cells, minlength=CELLS))[:-1]
        self._models = self._split(models)

    def grams(self) -> np.ndarray:
        """(cell, model, model): the models' products with each other."""
        return np.array([own.astype(float) @ own.T for own in self._models])

    def products(self, rows: np.ndarray) -> np.ndarray:
        """(cell, row, model): the products of the rows (row, kept pair) with the models."""
        parts = zip(self._split(rows), self._models, strict=True)
        return np.array([own @ models.T for own, models in parts])

    def predictions(self, weights: np.ndarray) -> np.ndarray:
        """(row, kept pair): each cell's mixture, from the weights (cell, row, model)."""
        parts = [own @ models for own, models in zip(weights, self._models, strict=True)]
        return np.concatenate(parts, 1).take(self._back, 1)

    def _split(self, rows: np.ndarray) -> list[np.ndarray]:
        return np.split(rows.take(self._order, 1), self._ends, 1)


def held_out_weights(grams: np.ndarray, products: np.ndarray) -> np.ndarray:
    """Each cell's weights (cell, row, model), from the `Cells.grams` and `Cells.products`.

    They give mixtures of equal length over all pairs, so that the cells' predictions fit together.
    """
    training = np.tensordot(_APART, products, 1)
    weights = best_weights(np.tensordot(_APART, grams, 1), training)
    length = np.sqrt(np.vecdot(weights @ grams.sum(0), weights))[..., None]
    return np.divide(weights, length, out=np.zeros_like(weights), where=length > 0)


def best_weights(grams: np.ndarray, products: np.ndarray) -> np.ndarray:
    """Like `non_negative_weights`, but where those are all 0, the best single model has weight 1.

    That is then the mixture of the highest correlation. A row whose products are all 0 has none.
    """
    weights = non_negative_weights(grams, products)
    problems, rows = np.nonzero(~weights.any(2) & products.any(2))
    lengths = np.sqrt(np.diagonal(grams, 0, 1, 2))[problems]
    singles = np.full(lengths.shape, -np.inf)
    np.divide(products[problems, rows], lengths, out=singles, where=lengths > 0)
    weights[problems, rows, singles.argmax(1)] = 1
    return weights


def fitted_scores(gram: np.ndarray, products: np.ndarray) -> np.ndarray:
    """Each row's product with its best mixture of length 1, from the products (..., model)."""
    flat = products.reshape(-1, len(gram))
    weights = best_weights(gram[None], flat[None])[0]
    length = np.sqrt(np.vecdot(weights @ gram, weights))
    return (np.vecdot(weights, flat) / np.where(length > 0, length, 1)).reshape(products.shape[:-1])


def non_negative_weights(grams: np.ndarray, products: np.ndarray) -> np.ndarray:
    """Least-squares weights of at least 0, by Lawson and Hanson's active set.

    Each problem has the models' Gram matrix (problem, model, model), and their products with any
    number of rows (problem, row, model). A test solves millions, too many for `scipy.optimize`.
    """
    weights = np.zeros(products.shape)
    _fit_all(np.ascontiguousarray(grams, float), np.ascontiguousarray(products, float), weights)
    return weights


@jit
def _fit_all(grams: np.ndarray, products: np.ndarray, weights: np.ndarray) -> None:
    models = products.shape[2]
    factor, trial, active = np.empty((models, models)), np.empty(models), np.empty(models, np.int64)
    for problem in range(len(products)):
        gram = grams[problem]
        for row in range(products.shape[1]):
            own, fitted, count = products[problem, row], weights[problem, row], 0
            for _ in range(3 * models):
                entering = _steepest(gram, own, fitted)
                if entering < 0:
                    break
                active[count] = entering
                count += 1
                while count and _solve(gram, own, active[:count], factor, trial):
                    remaining = _advance(fitted, active[:count], trial)
                    if remaining == count:
                        break
                    count = remaining
                if fitted[entering] == 0:
                    break


@jit
def _steepest(gram: np.ndarray, products: np.ndarray, weights: np.ndarray) -> int:
    """The model without weight that would lower the error fastest, or -1 if none would."""
    steepest, best = 0.0, -1
    for product in products:
        steepest = max(steepest, _FLAT * abs(product))
    for model in range(len(weights)):
        if weights[model] == 0:
            slope = products[model]
            for other in range(len(weights)):
                slope -= gram[model, other] * weights[other]
            if slope > steepest:
                steepest, best = slope, model
    return best


@jit
def _solve(
    gram: np.ndarray, products: np.ndarray, active: np.ndarray, factor: np.ndarray, out: np.ndarray
) -> bool:
    """Write the free weights of the `active` models, by Cholesky. False if they are collinear."""
    for row, model in enumerate(active):
        for column in range(row + 1):
            rest = gram[model, active[column]]
            for earlier in range(column):
                rest -= factor[row, earlier] * factor[column, earlier]
            if column < row:
                factor[row, column] = rest / factor[column, column]
            elif rest > COLLINEAR * gram[model, model]:
                factor[row, row] = np.sqrt(rest)
            else:
                return False
        rest = products[model]
        for earlier in range(row):
            rest -= factor[row, earlier] * out[earlier]
        out[row] = rest / factor[row, row]
    for row in range(len(active) - 1, -1, -1):
        for later in range(row + 1, len(active)):
            out[row] -= factor[later, row] * out[later]
        out[row] /= factor[row, row]
    return True


@jit
def _advance(weights: np.ndarray, active: np.ndarray, trial: np.ndarray) -> int:
    """Move toward the trial until a weight is 0. Drop those from `active`, and count the rest."""
    step, blocking = 1.0, -1
    for place, model in enumerate(active):
        if trial[place] < 0 and weights[model] / (weights[model] - trial[place]) < step:
            step, blocking = weights[model] / (weights[model] - trial[place]), model
    remaining = 0
    for place, model in enumerate(active):
        weights[model] += step * (trial[place] - weights[model])
        if model == blocking or weights[model] <= 0:
            weights[model] = 0
        else:
            active[remaining] = model
            remaining += 1
    return remaining
