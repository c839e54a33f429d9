import numpy as np
import pandas as pd
import pytest

from benchmarks.calibration.sentences import beyond_controls
from clusterrsa.kernels.projection import beyond_basis
from clusterrsa.labelled.controls import control_basis, neighbour_sums


@pytest.mark.parametrize("seed", range(3))
def test_the_projection_is_least_squares_on_the_pairs(seed):
    rng = np.random.default_rng(seed)
    basis, half = rng.normal(size=(20, 3)), rng.normal(size=(20, 20))
    matrix, upper = half + half.T, np.triu_indices(20, 1)
    terms = [np.outer(b, u) for b in (np.ones(20), *basis.T) for u in np.eye(20)]
    design = np.array([(term + term.T)[upper] for term in terms]).T
    expected = matrix[upper] - design @ np.linalg.lstsq(design, matrix[upper])[0]
    np.testing.assert_allclose(beyond_basis(matrix, basis)[upper], expected, atol=1e-4)


def test_neighbours_count_at_their_lags_and_within_their_run():
    events = pd.DataFrame(
        {"word": ["a", "", "b", "c"], "onset": [1, 1.1, 1.375, 1.5], "run": ["1", "1", "1", "2"]}
    )
    sums = neighbour_sums(events, pd.DataFrame({"length": [2.0, -4, 2]}, ["a", "b", "c"]))
    expected = np.zeros((4, 9, 2))
    expected[0, 5:7], expected[2, 2:4] = [0.5, -2], [0.5, 1]
    np.testing.assert_allclose(sums, expected.reshape(4, -1))


def test_the_basis_holds_curves_where_there_is_room():
    own = np.random.default_rng(0).normal(size=(200, 2))
    basis = np.column_stack([np.ones(200), control_basis(own)])
    for response in np.tanh(2 * own[:, 0]), own[:, 0] * own[:, 1], np.abs(own[:, 1]):
        residuals = response - basis @ np.linalg.lstsq(basis, response)[0]
        assert residuals.var() < 0.02 * response.var()
    np.testing.assert_array_equal(control_basis(own[:12]), own[:12])


@pytest.mark.parametrize("kind", ["rsa", "trial_rsa"])
def test_a_strong_response_to_frequency_in_speech_does_not_hold_beyond_it(kind):
    assert sum(held for seed in range(3) for _, held in beyond_controls(kind, False, seed)) <= 1
    assert all(held for _, held in beyond_controls(kind, True, 0))
