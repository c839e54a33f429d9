"""Ridge regression from 300 features to every channel and sample of one subject's trials."""

import numpy as np
import xarray as xr

from benchmarks.harness import Row, timed
from benchmarks.speed.single_trials import CHANNELS, SAMPLES, listener, measured, trial_vectors

# The peer has none of the further tests and steps.
SETTINGS = {"correction": "none", "bootstrap": 0, "permutations": 0, "controls": False}
SETTINGS |= {"noise_ceiling": False, "remove_shared": False, "remove_neighbours": False}


def with_scikit_learn(eeg: xr.DataArray, model: xr.DataArray) -> np.ndarray:
    """The usual recipe, with 5 folds by word where the product fits 25 by word and time."""
    from sklearn.linear_model import RidgeCV
    from sklearn.model_selection import GroupKFold

    features, targets = trial_vectors(eeg, model), eeg.values.reshape(len(eeg), -1)
    penalties = np.multiply(10.0 ** np.arange(-5, 2), len(features) * features.var(0).sum())
    scores = np.zeros(targets.shape[1])
    for train, test in GroupKFold(5).split(features, groups=eeg["word"].values):
        predicted = RidgeCV(penalties).fit(features[train], targets[train]).predict(features[test])
        predicted, seen = predicted - predicted.mean(0), targets[test] - targets[test].mean(0)
        lengths = np.linalg.norm(predicted, axis=0) * np.linalg.norm(seen, axis=0)
        scores += (predicted * seen).sum(0) / lengths / 5
    return scores


def run(quick: bool) -> list[Row]:
    trials = 3000 if quick else 14_000
    eeg, models = listener(trials)
    note, fits, seconds, result = measured("encoding", trials, ["first"], SETTINGS)
    peer_seconds, expected = timed(lambda: with_scikit_learn(eeg, models["first"]))
    # The folds differ, so the two maps can only be alike.
    agrees = np.corrcoef(result["score"].values.ravel(), expected)[0, 1] > 0.95
    name = f"Encoding: {trials:,} trials, 300 features, {CHANNELS * SAMPLES:,} targets"
    return [Row(name, "scikit-learn's RidgeCV", peer_seconds, seconds, 2, agrees and fits, note)]
