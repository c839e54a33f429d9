import numpy as np
import pytest
from scipy import stats

from clusterrsa.kernels import draws, group
from clusterrsa.kernels.covariance import shrunk_covariance


@pytest.mark.parametrize("subjects", [2, 7, 34, 50, 51, 300])
@pytest.mark.parametrize("two_sided", [False, True])
def test_wilcoxon_and_sign_test_match_scipy(subjects, two_sided):
    values = np.random.default_rng(subjects).normal(0.2, size=(subjects, 6))
    side = "two-sided" if two_sided else "greater"
    expected = stats.wilcoxon(values, alternative=side).pvalue
    np.testing.assert_allclose(group.wilcoxon(values, two_sided), expected, rtol=1e-9)
    signs = [stats.binomtest(k, subjects, alternative=side).pvalue for k in (values > 0).sum(0)]
    np.testing.assert_allclose(group.sign_test(values, two_sided)[0], signs, rtol=1e-9)


def test_wilcoxon_is_exact_with_ties_zeros_and_gaps():
    values = np.array([1, 1, -1, 2, 0, 3, 3, -2, np.nan, 4])
    expected = stats.wilcoxon(values, alternative="greater", nan_policy="omit").pvalue
    assert group.wilcoxon(values[:, None]) == pytest.approx(expected)


@pytest.mark.parametrize(("above", "z"), [(33, 5.49), (21, 1.37), (31, 4.80), (34, 5.83)])
def test_the_papers_sign_test_z(above, z):
    values = np.where(np.arange(34) < above, 1.0, -1.0)[:, None]
    assert group.sign_test(values)[1].round(2) == z


def test_bootstrap_matches_scipy():
    values = np.random.default_rng(0).exponential(size=(20, 2))
    values[0, 1] = np.nan
    ours = group.bootstrap_interval(values, group.resample_weights(20, 40_000, 1), 0.05)
    theirs = stats.bootstrap([values], np.nanmean, n_resamples=40_000, method="percentile", rng=0)
    np.testing.assert_allclose(ours, theirs.confidence_interval, atol=0.015)


def test_draws_depend_on_their_number_alone():
    whole = draws.permutations(1, "test", range(350), 9)
    np.testing.assert_array_equal(draws.permutations(1, "test", range(73, 312), 9), whole[73:312])
    assert not np.array_equal(draws.permutations(1, "other", range(350), 9), whole)


def test_every_order_is_equally_likely():
    drawn = draws.permutations(0, "test", range(24_000), 4)
    orders, counts = np.unique(drawn, axis=0, return_counts=True)
    assert (np.sort(orders) == np.arange(4)).all() and len(orders) == 24
    assert stats.chisquare(counts).pvalue > 0.01


def test_shrinkage_is_schafer_and_strimmers():
    rng = np.random.default_rng(0)
    residuals = rng.normal(size=(40, 5)) @ rng.normal(size=(5, 5))
    residuals -= residuals.mean(0)
    standard = residuals / residuals.std(0, ddof=1)
    products, apart = standard[:, :, None] * standard[:, None], ~np.eye(5, dtype=bool)
    shrinkage = (40**2 / 39**3 * products.var(0))[apart].sum() / (
        np.corrcoef(residuals.T)[apart] ** 2
    ).sum()
    expected = np.cov(residuals.T) * (1 - shrinkage * apart)
    batches = np.array_split(residuals[:, :, None], 3)
    np.testing.assert_allclose(shrunk_covariance(batches, 39), expected)
