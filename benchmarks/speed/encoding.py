"""Ridge regression from word vectors to every channel and sample of one subject's trials."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import xarray as xr

import clusterrsa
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


def with_himalaya(eeg: xr.DataArray, bands: list[np.ndarray], draws: int) -> np.ndarray:
    """Banded ridge by himalaya's random search, on one of five folds by word."""
    from himalaya.ridge import GroupRidgeCV
    from sklearn.model_selection import GroupKFold

    targets = eeg.values.reshape(len(eeg), -1)
    train, test = next(GroupKFold(5).split(targets, groups=eeg["word"].values))
    search = {"n_iter": draws, "alphas": np.logspace(1, 7, 7), "progress_bar": False}
    ridge = GroupRidgeCV("input", solver_params=search, fit_intercept=True, random_state=0)
    ridge.fit([band[train] for band in bands], targets[train])
    predicted = ridge.predict([band[test] for band in bands])
    predicted, seen = predicted - predicted.mean(0), targets[test] - targets[test].mean(0)
    lengths = np.linalg.norm(predicted, axis=0) * np.linalg.norm(seen, axis=0)
    return (predicted * seen).sum(0) / lengths


def banded(trials: int, samples: int = SAMPLES, width: int = 300) -> Row:
    """Three bands. The peer's time is scaled from 2 draws on one fold to 20 on each of five."""
    eeg, models = listener(trials)
    eeg = eeg[:, :, max(0, 110 - samples) :][:, :, :samples]
    models = {name: model[:, :width] for name, model in models.items()}
    settings = SETTINGS | {"covariates": ["second", "contextual"], "workers": 1}
    seconds, result = timed(partial(clusterrsa.encoding, eeg, models, **settings))
    bands = [trial_vectors(eeg, model) for model in models.values()]
    peer_seconds, expected = timed(partial(with_himalaya, eeg, bands, 2))
    own, driven = result["score"].values.ravel(), expected > 0.2
    note = f"r = {own[driven].mean():.3f} against {expected[driven].mean():.3f}; time extrapolated"
    name = f"Banded ridge: {trials:,} trials, 3 bands of {width}, {len(own):,} targets"
    agrees = own[driven].mean() > 0.95 * expected[driven].mean()
    return Row(name, "himalaya", 50 * peer_seconds, seconds, 20, agrees, note)


def wide(trials: int) -> Row:
    """4,096 features beside 768, which hold the same information."""
    eeg, models = listener(trials)
    narrow = models["contextual"][:, :768]
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((4096, 768), np.float32))[0]
    widened = xr.DataArray(narrow.values @ turn.T, narrow.coords, narrow.dims)
    (usual, expected), (seconds, result) = (
        timed(partial(clusterrsa.encoding, eeg, model, workers=1, **SETTINGS))
        for model in (narrow, widened)
    )
    agrees = np.allclose(result["score"], expected["score"], atol=0.01)
    name = f"Encoding: {trials:,} trials, 4,096 features"
    return Row(name, "itself at 768", usual, seconds, 1 / 4, agrees)


def run(quick: bool) -> Iterator[Row]:
    trials = 3000 if quick else 14_000
    eeg, models = listener(trials)
    note, fits, seconds, result = measured("encoding", trials, ["first"], SETTINGS)
    peer_seconds, expected = timed(lambda: with_scikit_learn(eeg, models["first"]))
    # The folds differ, so the two maps can only be alike.
    agrees = np.corrcoef(result["score"].values.ravel(), expected)[0, 1] > 0.95
    name = f"Encoding: {trials:,} trials, 300 features, {CHANNELS * SAMPLES:,} targets"
    yield Row(name, "scikit-learn's RidgeCV", peer_seconds, seconds, 2, agrees and fits, note)
    yield banded(trials)
    yield wide(trials)
