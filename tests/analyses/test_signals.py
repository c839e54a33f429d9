"""Every kind finds an effect that only the MEG, or only the power in a band, holds."""

import json

import mne
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

import clusterrsa
from clusterrsa.planning.findings import analysed, is_finding
from tests.eeg.test_sensors import NOISE, meg_raw

WORDS = [f"w{number:02}" for number in range(30)]
VECTORS = np.random.default_rng(0).normal(size=(len(WORDS), 2))
MODEL, NUMBER = (WORDS, VECTORS), {"x": {"property": "x"}}
TIMES = np.arange(-4, 16) / 40
KINDS = [
    ("rsa", MODEL, {}),
    ("trial_rsa", MODEL, {}),
    ("encoding", MODEL, {}),
    ("regression", NUMBER, {}),
    ("trf", NUMBER, {}),
    ("priming", "x", {"contrast": "target"}),
    ("erp", None, {"by": "high", "alpha": 0.05}),
]


@pytest.fixture(scope="module")
def subjects():
    """MEG of rank 6 that follows the vectors, and EEG whose amplitude at 12 Hz does."""
    helmet = meg_raw(4).pick(["meg", "eeg", "ref_meg"]).resample(40, verbose="error").info
    kinds = np.array(helmet.get_channel_types())
    is_meg, sizes = np.isin(kinds, ["mag", "grad"]), [[NOISE[kind]] for kind in kinds]
    shared = np.random.default_rng(1)
    mixing, weights = shared.normal(size=(12, 6)) / 2, shared.normal(size=(2, 6))
    data = []
    for seed in range(8):
        rng = np.random.default_rng([2, seed])
        codes = np.concatenate([rng.permutation(len(WORDS)) for _ in range(2)])
        signal = rng.normal(size=(len(codes), len(kinds), len(TIMES)))
        sources = rng.normal(size=(len(codes), 6, len(TIMES)))
        sources[:, :, 8:14] += (VECTORS[codes] @ weights)[:, :, None]
        signal[:, is_meg] = mixing @ sources
        waves = np.cos(24 * np.pi * TIMES + rng.uniform(0, 2 * np.pi, (len(codes), 4, 1)))
        strength = 2 * np.exp(VECTORS[codes] @ weights[:, :4] / 2)[:, :, None]
        signal[:, kinds == "eeg"] += strength * waves * (TIMES > 0.1)
        table = pd.DataFrame({"word": np.array(WORDS)[codes], "x": VECTORS[codes, 0]})
        table = table.assign(
            onset=2.0 * table.index, prime="p" + table["word"], high=table["x"] > 0
        )
        data.append(
            mne.EpochsArray(signal * sizes, helmet, tmin=-0.1, metadata=table, verbose="error")
        )
    return data


@pytest.mark.parametrize(("kind", "models", "settings"), KINDS)
def test_meg_and_power_show_what_the_voltage_misses(subjects, kind, models, settings):
    def found(**signal):
        result = analysed(subjects, models, kind, **{"alpha": 0.025} | settings | signal)
        return is_finding(result), result

    in_meg, result = found(sensors="meg")
    assert in_meg and "EEG" not in json.loads(result.attrs["presentation"])["claim"]
    assert found(band=[10, 14])[0]
    assert not found()[0]


def test_a_time_course_of_mixed_sensors_is_that_of_the_scaled_signal(subjects):
    epochs = subjects[0].copy().pick("meg")
    settings = {"features": "time", "estimator": "plain", "permutations": 0, "controls": False}
    score = clusterrsa.rsa(epochs, MODEL, **settings)["score"].squeeze()
    signal, kinds = epochs.get_data(), np.array(epochs.get_channel_types())
    for kind in ("mag", "grad"):
        signal[:, kinds == kind] /= np.sqrt(signal[:, kinds == kind, :4].var(2).mean())
    means = np.array([signal[epochs.metadata["word"] == word].mean(0) for word in WORDS])
    centred, model = np.moveaxis(means - means.mean(0), 2, 0), pdist(VECTORS, "cosine")
    expected = [spearmanr(pdist(patterns, "correlation"), model)[0] for patterns in centred]
    np.testing.assert_allclose(score, expected, atol=1e-3)
