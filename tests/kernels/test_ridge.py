import numpy as np
import pytest

from clusterrsa.kernels.fold_products import apart_products
from clusterrsa.kernels.ridge import BandedRidge, Fit, Grid

CANDIDATES = np.array([10, 1, 0.1, 0.01])
OUT = np.inf


def problem(seed, held, features, targets=5, trials=240):
    rng = np.random.default_rng(seed)
    predictors = rng.standard_normal((trials, held + features))
    predictors[:, held:] += predictors[:, :held].sum(1, keepdims=True)
    predictors /= np.linalg.norm(predictors, axis=0)
    signal = predictors @ rng.standard_normal((held + features, targets))
    noisy = signal + rng.standard_normal((trials, targets)) * 0.3
    bands = np.split(predictors.astype(np.float32), [held], axis=1)
    return bands, noisy.astype(np.float32), *rng.integers(4, size=(2, trials))


def slow_prediction(bands, penalties, targets, train, test):
    """Least squares, with a further row for each penalty."""
    used = [band.astype(float) for band, own in zip(bands, penalties, strict=True) if own < OUT]
    roots = [np.full(b.shape[1], p**0.5) for b, p in zip(bands, penalties, strict=True) if p < OUT]
    predictors, prior = np.hstack(used), np.diag(np.concatenate(roots))
    padded = np.vstack([targets[train], np.zeros((len(prior), targets.shape[1]))])
    return predictors[test] @ np.linalg.lstsq(np.vstack([predictors[train], prior]), padded)[0]


def cosines(first, second):
    return (first * second).sum(0) / np.linalg.norm(first, axis=0) / np.linalg.norm(second, axis=0)


@pytest.mark.parametrize(("held", "features"), [(0, 6), (2, 6), (3, 150)])
def test_inner_errors_match_least_squares_whatever_the_other_bands_penalty(held, features):
    bands, targets, rows, columns = problem(0, held, features)
    penalties = np.column_stack([np.resize([0, 0.5, 0.5], 16), np.full(16, OUT)])
    ridge = BandedRidge(bands, Grid(rows, columns, 4))
    found = ridge.inner_errors(1, penalties, CANDIDATES, targets)
    for fold in (0, 5, 7):
        row, column = divmod(fold, 4)
        expected = np.zeros(len(CANDIDATES))
        for step in (1, 2, 3):
            inner_row, inner_column = (row + step) % 4, (column + step) % 4
            train = ~np.isin(rows, [row, inner_row]) & ~np.isin(columns, [column, inner_column])
            test = (rows == inner_row) & (columns == inner_column)
            for number, penalty in enumerate(CANDIDATES):
                guess = slow_prediction(bands, [penalties[fold, 0], penalty], targets, train, test)
                expected[number] += ((guess - targets[test]) ** 2).sum()
        np.testing.assert_allclose(np.diff(found[fold]), np.diff(expected), rtol=1e-3, atol=1e-3)


def test_correlations_match_least_squares():
    bands, targets, rows, columns = problem(0, 2, 6, targets=1030)
    training = targets + targets[::-1] / 2
    full = np.column_stack([np.resize([0, 0.5], 16), np.resize(CANDIDATES, 16)])
    base = full * [1, OUT]
    groups = np.arange(len(targets)) % 3
    found, influence = BandedRidge(bands, Grid(rows, columns, 4)).correlations(
        [Fit(full), Fit(base), Fit(full, base)], training, targets, groups, 3
    )
    expected = np.zeros_like(found)
    for fold, (row, column) in enumerate(np.ndindex(4, 4)):
        train, test = (rows != row) & (columns != column), (rows == row) & (columns == column)
        both, alone = (slow_prediction(bands, p[fold], training, train, test) for p in (full, base))
        seen = targets[test]
        own = [cosines(both, seen), cosines(alone, seen), cosines(both - alone, seen - alone)]
        expected += test.mean() * np.array(own)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    np.testing.assert_allclose(influence.sum(0), 0, atol=1e-5)
    assert 0.02 < influence.std() < 0.05


def test_a_folds_errors_ignore_its_row_and_its_column():
    bands, targets, rows, columns = problem(1, 0, 6)
    changed = np.where(((rows == 0) | (columns == 0))[:, None], 50 * targets[::-1], targets)
    ridge, penalties = BandedRidge(bands, Grid(rows, columns, 4)), np.full((16, 2), OUT)
    before, after = (ridge.inner_errors(1, penalties, CANDIDATES, y) for y in (targets, changed))
    np.testing.assert_allclose(before[0], after[0], rtol=1e-5)
    assert not np.allclose(before[1], after[1])


def test_a_band_that_others_explain_is_known():
    (held, own), _, rows, columns = problem(2, 2, 1)
    ridge = BandedRidge([held, own, held.sum(1, keepdims=True), 0 * own], Grid(rows, columns, 4))
    assert [ridge.is_explained(band, [0]) for band in (1, 2, 3)] == [False, True, True]


def test_apart_products_sum_over_trials_that_share_no_fold():
    (_, predictors), targets, rows, columns = problem(3, 0, 130, targets=260, trials=60)
    apart = (rows[:, None] != rows) & (columns[:, None] != columns)
    products = predictors[:, :, None] * targets[:, None].astype(float)
    expected = (np.tensordot(apart, products, 1) * products).sum(0)
    found = apart_products(predictors, targets, Grid(rows, columns, 4))
    np.testing.assert_allclose(found, expected, atol=1e-4)
