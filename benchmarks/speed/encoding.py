"""Ridge regression from word vectors to every channel and sample of one subject's trials."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

import clusterrsa
from benchmarks.harness import Row, isolated, timed
from benchmarks.speed.single_trials import CHANNELS, SAMPLES, listener, measured, trial_vectors
from clusterrsa.errors import byte_size

# The peer has none of the further tests and steps.
SETTINGS = {"correction": "none", "bootstrap": 0, "permutations": 0, "controls": False}
SETTINGS |= {"noise_ceiling": False, "remove_shared": False, "remove_neighbours": False}
# The bands' weights for himalaya: equal ones, and about the best that its search could find.
DRAWS = np.array([[1 / 3, 1 / 3, 1 / 3], [0.998, 0.001, 0.001]], np.float32)
# A modest search. Its default is 100 draws.
USUAL_DRAWS = 20
MOST_BYTES = 2e9
GPT, STORY = "openai-community/gpt2", "stimuli/the-adventure-of-the-beryl-coronet.txt"


def correlations(predicted: np.ndarray, seen: np.ndarray) -> np.ndarray:
    predicted, seen = predicted - predicted.mean(0), seen - seen.mean(0)
    lengths = np.linalg.norm(predicted, axis=0) * np.linalg.norm(seen, axis=0)
    return (predicted * seen).sum(0) / lengths


def with_scikit_learn(eeg: xr.DataArray, model: xr.DataArray) -> np.ndarray:
    """The usual recipe, with 5 folds by word where the product fits 25 by word and time."""
    from sklearn.linear_model import RidgeCV
    from sklearn.model_selection import GroupKFold

    features, targets = trial_vectors(eeg, model), eeg.values.reshape(len(eeg), -1)
    penalties = np.multiply(10.0 ** np.arange(-5, 2), len(features) * features.var(0).sum())
    scores = np.zeros(targets.shape[1])
    for train, test in GroupKFold(5).split(features, groups=eeg["word"].values):
        predicted = RidgeCV(penalties).fit(features[train], targets[train]).predict(features[test])
        scores += correlations(predicted, targets[test]) / 5
    return scores


def with_himalaya(eeg: xr.DataArray, bands: list[np.ndarray]) -> np.ndarray:
    """Banded ridge by himalaya's random search, with `DRAWS`, on one of five folds by word."""
    from himalaya.ridge import GroupRidgeCV
    from sklearn.model_selection import GroupKFold

    targets = eeg.values.reshape(len(eeg), -1)
    train, test = next(GroupKFold(5).split(targets, groups=eeg["word"].values))
    search = {"n_iter": DRAWS, "alphas": np.logspace(1, 7, 7), "progress_bar": False}
    ridge = GroupRidgeCV("input", solver_params=search, fit_intercept=True, random_state=0)
    ridge.fit([band[train] for band in bands], targets[train])
    predicted = ridge.predict([band[test] for band in bands])
    return correlations(predicted, targets[test])


def banded(trials: int, width: int = 300) -> Row:
    """Three bands. Every fold and every draw of the peer's search is the same work again."""
    eeg, models = listener(trials)
    models = {name: model[:, :width] for name, model in models.items()}
    settings = SETTINGS | {"covariates": ["second", "contextual"], "workers": 1}
    seconds, result = timed(partial(clusterrsa.encoding, eeg, models, **settings))
    bands = [trial_vectors(eeg, model) for model in models.values()]
    peer_seconds, expected = timed(partial(with_himalaya, eeg, bands))
    own, driven = result["score"].values.ravel(), expected > 0.2
    note = (
        f"r = {own[driven].mean():.3f} against {expected[driven].mean():.3f}; the peer took "
        f"{peer_seconds:.0f} s for {len(DRAWS)} of {USUAL_DRAWS} draws on 1 of 5 folds"
    )
    name = f"Banded ridge: {trials:,} trials, 3 bands of {width}, {len(own):,} targets"
    # The peer has a penalty for each target. Ours serves all, and 96% of them are noise.
    agrees = own[driven].mean() > 0.95 * expected[driven].mean()
    whole = 5 * USUAL_DRAWS / len(DRAWS) * peer_seconds
    return Row(name, "himalaya", whole, seconds, 20, agrees, note)


def timed_width(trials: int, width: int) -> tuple[float, xr.DataArray]:
    """The fit of 768 features that are spread over this many."""
    eeg, models = listener(trials)
    model = models.pop("contextual")[:, :768]
    if width > 768:
        turn = np.linalg.qr(np.random.default_rng(0).standard_normal((width, 768), np.float32))[0]
        model = xr.DataArray(model.values @ turn.T, model.coords, model.dims)
    seconds, result = timed(partial(clusterrsa.encoding, eeg, model, workers=1, **SETTINGS))
    return seconds, result["score"]


def wide(trials: int) -> Row:
    """4,096 features beside 768, which hold the same information."""
    _, (usual, expected) = isolated(timed_width, trials, 768)
    peak, (seconds, score) = isolated(timed_width, trials, 4096)
    agrees = np.allclose(score, expected, atol=0.01) and peak < MOST_BYTES
    name = f"Encoding: {trials:,} trials, 4,096 features"
    return Row(name, "itself at 768", usual, seconds, 1 / 4, agrees, f"peak {byte_size(peak)}")


def hidden_states(story: Path, count: int) -> tuple[list[str], np.ndarray]:
    """The first tokens of a text, and GPT-2's states (layer, token, feature) for them."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokens = AutoTokenizer.from_pretrained(GPT)(story.read_text("utf-8-sig"))["input_ids"][:count]
    network, windows = AutoModel.from_pretrained(GPT), torch.tensor(tokens).split(250)
    with torch.no_grad():
        states = [network(own[None], output_hidden_states=True).hidden_states for own in windows]
    # A window's first token has a state of its own kind, which dwarfs the others.
    kept = np.arange(len(tokens)) % 250 > 0
    stacked = np.concatenate([torch.cat(own).numpy() for own in states], axis=1)
    return [f"w{token}" for token in np.array(tokens)[kept]], stacked[:, kept]


def real_vectors(story: Path, count: int = 6000) -> Iterator[Row]:
    """How much of the exact fit's r the leading components keep: of one layer, and of four."""
    words, states = hidden_states(story, count)
    tokens, rng = np.arange(len(words)).astype(str).astype(object), np.random.default_rng(0)
    columns = {"word": words, "token": tokens, "onset": 0.3 * np.arange(len(words))}
    labels = {name: ("trial", values) for name, values in columns.items()}
    # So many targets make the session a long one.
    labels |= {"channel": [f"E{n}" for n in range(14)], "time": np.arange(SAMPLES) / 250}
    for layers, size in ([8], 0.1), ([8], 0.5), ([3, 6, 9, 12], 0.5):
        vectors = np.hstack(states[layers])
        # Every feature drives the EEG alike, also those of little variance.
        signal = vectors / vectors.std(0) @ rng.standard_normal((vectors.shape[1], 14), np.float32)
        eeg = rng.standard_normal((len(words), 14, SAMPLES), np.float32)
        eeg[:, :, 100:125] += size * (signal / signal.std(0))[:, :, None]
        trials = xr.DataArray(eeg, labels, ("trial", "channel", "time"))
        model = xr.DataArray(vectors, {"token": tokens}, ("token", "feature"))
        fit = partial(clusterrsa.encoding, trials, model, folds=3, workers=1, **SETTINGS)
        seconds, quick = timed(fit)
        exact_seconds, exact = timed(partial(fit, components=vectors.shape[1]))
        own, best = (result["score"][..., 100:125].mean().item() for result in (quick, exact))
        note = f"r = {own:.4f} against {best:.4f}, with {quick['n_features'].item()} components"
        name = f"Encoding: GPT-2, {vectors.shape[1]:,} features, {len(words):,} tokens"
        yield Row(name, "itself with all", exact_seconds, seconds, None, own > 0.95 * best, note)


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
    if "CLUSTERRSA_TEST_DATA" in os.environ:
        yield from real_vectors(Path(os.environ["CLUSTERRSA_TEST_DATA"], STORY))
