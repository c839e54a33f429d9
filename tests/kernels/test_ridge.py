import numpy as np
import pytest
from sklearn.linear_model import Ridge

from clusterrsa.kernels.ridge import Grid, held_out_correlations

PENALTIES = np.array([10, 1, 0.1, 0.01])


def problem(seed, held, features, targets=5, trials=240):
    rng = np.random.default_rng(seed)
    predictors = rng.standard_normal((trials, held + features))
    predictors[:, held:] += predictors[:, :held].sum(1, keepdims=True)
    predictors /= np.linalg.norm(predictors, axis=0)
    signal = predictors @ rng.standard_normal((held + features, targets))
    noisy = signal + rng.standard_normal((trials, targets)) * 0.3
    return (
        predictors.astype(np.float32),
        noisy.astype(np.float32),
        rng.integers(4, size=(2, trials)),
    )


def slow_prediction(predictors, held, targets, train, test, penalty):
    # Covariates on a huge scale are in effect not penalised.
    scaled = predictors * np.where(np.arange(predictors.shape[1]) < held, 1e5, 1)
    ridge = Ridge(penalty, fit_intercept=False, solver="svd").fit(scaled[train], targets[train])
    return ridge.predict(scaled[test])


def slow_penalty(predictors, held, targets, rows, columns, row, column):
    errors = np.zeros(len(PENALTIES))
    for step in (1, 2, 3):
        inner_row, inner_column = (row + step) % 4, (column + step) % 4
        train = ~np.isin(rows, [row, inner_row]) & ~np.isin(columns, [column, inner_column])
        test = (rows == inner_row) & (columns == inner_column)
        for number, penalty in enumerate(PENALTIES):
            predicted = slow_prediction(predictors, held, targets, train, test, penalty)
            errors[number] += ((predicted - targets[test]) ** 2).sum()
    return errors.argmin()


@pytest.mark.parametrize(("held", "features", "size"), [(0, 6, 1030), (2, 6, 5), (1, 150, 5)])
def test_nested_folds_match_scikit_learn(held, features, size):
    predictors, targets, (rows, columns) = problem(0, held, features, size)
    found, chosen = held_out_correlations(
        predictors, held, targets, targets[:, :3], Grid(rows, columns, 4), PENALTIES
    )
    expected = np.zeros((2, size))
    for cell, (row, column) in enumerate(np.ndindex(4, 4)):
        best = slow_penalty(predictors, held, targets[:, :3], rows, columns, row, column)
        assert chosen[cell] == best
        train, test = (rows != row) & (columns != column), (rows == row) & (columns == column)
        for which, used in enumerate([held + features, held] if held else [features]):
            guess = slow_prediction(
                predictors[:, :used], held, targets, train, test, PENALTIES[best]
            )
            lengths = np.linalg.norm(guess, axis=0) * np.linalg.norm(targets[test], axis=0)
            expected[which] += test.mean() * (guess * targets[test]).sum(0) / lengths
    np.testing.assert_allclose(found[: 1 + bool(held)], expected[: 1 + bool(held)], atol=1e-4)


def test_a_folds_penalty_ignores_its_row_and_its_column():
    predictors, targets, (rows, columns) = problem(1, 0, 6)
    changed = np.where(((rows == 0) | (columns == 0))[:, None], 50 * targets[::-1], targets)
    before, after = (
        held_out_correlations(predictors, 0, tuning, tuning, Grid(rows, columns, 4), PENALTIES)[1]
        for tuning in (targets, changed)
    )
    assert before[0] == after[0]
    assert (before != after).any()


def test_features_that_the_covariates_explain_give_nan():
    predictors, targets, (rows, columns) = problem(2, 2, 0)
    doubled = np.hstack([predictors, predictors.sum(1, keepdims=True)])
    found, _ = held_out_correlations(
        doubled, 2, targets, targets, Grid(rows, columns, 4), PENALTIES
    )
    assert np.isnan(found[0]).all()
    assert np.isfinite(found[1]).all()
