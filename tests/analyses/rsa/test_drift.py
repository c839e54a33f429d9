"""Words that are shown once, in an order that follows their meaning."""

import numpy as np
import pytest
import xarray as xr

import clusterrsa

WORDS = np.array([f"w{k:02}" for k in range(80)], object)
QUICK = {"permutations": 199, "bootstrap": 0, "controls": False, "workers": 1}


def p_words(drift, effect, **settings):
    rng, places = np.random.default_rng(0), np.linspace(0, 1, len(WORDS))
    vectors = rng.normal(size=(len(WORDS), 6))
    vectors = vectors[np.argsort(vectors[:, 0])]
    shared = drift * np.outer(np.exp(-3 * places), rng.normal(size=24))
    shared += effect * vectors @ rng.normal(size=(6, 24))
    labels = {"word": ("trial", WORDS), "onset": ("trial", 2.0 * np.arange(len(WORDS)))}
    labels |= {"channel": ["Cz", "Pz", "Fz", "C3"], "time": np.arange(6) / 10}
    eeg = (shared + rng.normal(size=(6, *shared.shape))).reshape(6, -1, 4, 6)
    data = [xr.DataArray(own, labels, ("trial", "channel", "time")) for own in eeg]
    return clusterrsa.rsa(data, (list(WORDS), vectors), **QUICK, **settings)["p_words"].item()


@pytest.mark.parametrize("settings", [{}, {"whiten": False}, {"metric": "euclidean"}])
def test_drift_is_no_finding_and_hides_no_effect(settings):
    assert p_words(3, 0, estimator="plain", **settings) < 0.01
    assert p_words(3, 0, **settings) > 0.05 > p_words(3, 0.1, **settings)
