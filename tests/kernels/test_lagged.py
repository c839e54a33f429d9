import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clusterrsa.kernels.lagged import lagged_gram, lagged_products, predict


@given(seed=st.integers(0, 10**6), lags=st.sampled_from([1, 7, 60]))
def test_sums_equal_those_of_the_design_matrix(seed, lags):
    rng, samples = np.random.default_rng(seed), 200
    predictors = rng.normal(size=(3, samples)) * (rng.random((3, samples)) < [[0.05], [1], [0]])
    observed = np.repeat(rng.random(20) < 0.7, 10)
    signal, kernels = rng.normal(size=(2, samples)), rng.normal(size=(2, 3, lags))
    design = np.array(
        [np.r_[np.zeros(lag), row[: samples - lag]] for row in predictors for lag in range(lags)]
    )
    gram = lagged_gram(predictors, observed, lags).reshape(len(design), -1)
    np.testing.assert_allclose(gram, (design * observed) @ design.T, atol=1e-9)
    products = lagged_products(predictors, signal, lags).reshape(2, -1)
    np.testing.assert_allclose(products, signal @ design.T, atol=1e-9)
    predicted = predict(predictors, kernels)
    np.testing.assert_allclose(predicted, kernels.reshape(2, -1) @ design, atol=1e-9)
