"""Spearman over every pair of one subject's trials, with two static models and a contextual one."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import psutil
import xarray as xr

import clusterrsa
from benchmarks.harness import Row, isolated, timed
from clusterrsa.analyses import analysis_class
from clusterrsa.api.notebook import given_materials, subject_trials
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.errors import byte_size
from clusterrsa.study.words import WordSettings

CHANNELS, SAMPLES = 29, 250
EVERY_PAIR = {"min_gap": 0, "same_word": True}
MOST_BYTES = 4e9


def listener(trials: int) -> tuple[xr.DataArray, dict[str, xr.DataArray]]:
    """Trials whose words follow Zipf's law, and models of the usual widths."""
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(3, 3 + trials // 5)
    drawn = rng.choice(len(shares), trials, p=shares / shares.sum())
    words = np.array([f"w{number}" for number in range(len(shares))], object)
    tokens = np.arange(trials).astype(str).astype(object)
    static = rng.standard_normal((2, len(words), 300), np.float32)
    contextual = rng.standard_normal((trials, 1024), np.float32)
    contextual[:, :300] += static[0, drawn]
    eeg = rng.standard_normal((trials, CHANNELS, SAMPLES), np.float32)
    eeg[:, :, 100:110] += static[0, drawn, :290].reshape(trials, CHANNELS, 10)
    columns = {"word": words[drawn], "token": tokens, "onset": 0.3 * np.arange(trials)}
    labels = {"channel": [f"E{n}" for n in range(CHANNELS)], "time": np.arange(SAMPLES) / 250}
    labels |= {name: ("trial", values) for name, values in columns.items()}
    return xr.DataArray(eeg, labels, ("trial", "channel", "time")), {
        "first": xr.DataArray(static[0], {"word": words}, ("word", "feature")),
        "second": xr.DataArray(static[1], {"word": words}, ("word", "feature")),
        "contextual": xr.DataArray(contextual, {"token": tokens}, ("token", "feature")),
    }


def trial_vectors(eeg: xr.DataArray, model: xr.DataArray) -> np.ndarray:
    return model.loc[eeg[model.dims[0]].values].values


def measured(
    kind: str, trials: int, models: list[str], settings: dict[str, Any]
) -> tuple[str, bool, float, xr.Dataset]:
    """A note on memory, whether that kept to the estimate and the limit, seconds and the result."""
    peak, (before, estimate, seconds, result) = isolated(_analyse, kind, trials, models, settings)
    note = (
        f"peak {byte_size(peak)}; {byte_size(peak - before)} above the input, "
        f"estimated as at most {byte_size(estimate)}"
    )
    return note, peak - before <= estimate and peak <= MOST_BYTES, seconds, result


def _analyse(
    kind: str, trials: int, names: list[str], settings: dict[str, Any]
) -> tuple[float, float, float, xr.Dataset]:
    def work(trials: int) -> tuple[Callable[[], xr.Dataset], float]:
        eeg, models = listener(trials)
        models = {name: models[name] for name in names}
        analysis, blocks = analysis_class(kind)(**settings), subject_trials(eeg, {})
        materials = given_materials(
            analysis, blocks, models, WordSettings(), None, 0, DirectRunner()
        )
        estimate = max(stage.memory for stage in analysis.stages(kind, materials))
        return lambda: clusterrsa.analyse(kind, eeg, models, workers=1, **settings), estimate

    # A small run pays for imports and compilation.
    work(200)[0]()
    call, estimate = work(trials)
    return psutil.Process().memory_info().rss, estimate, *timed(call)


def with_mne_rsa(eeg: xr.DataArray, models: dict[str, xr.DataArray]) -> np.ndarray:
    import mne_rsa

    neural = mne_rsa.compute_rdm(eeg.values - eeg.values.mean(0), "correlation")
    rdms = [mne_rsa.compute_rdm(trial_vectors(eeg, model), "cosine") for model in models.values()]
    return mne_rsa.rsa(neural, rdms, "spearman")


def with_numpy(eeg: xr.DataArray, models: dict[str, xr.DataArray]) -> np.ndarray:
    from scipy.stats import spearmanr

    patterns, upper = eeg.values.reshape(len(eeg), -1), ~np.tri(len(eeg), dtype=bool)
    neural, scores = np.corrcoef(patterns - patterns.mean(0))[upper], []
    for model in models.values():
        vectors = trial_vectors(eeg, model)
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        scores.append(spearmanr(neural, (units @ units.T)[upper]).statistic)
    return np.array(scores)


def run(quick: bool) -> Iterator[Row]:
    trials = 2000 if quick else 14_000
    eeg, models = listener(trials)
    note, fits, seconds, result = measured("trial_rsa", trials, list(models), EVERY_PAIR)
    name = f"Single trials: {trials:,} by {CHANNELS * SAMPLES:,}, 3 models"
    peers = ("mne-rsa", with_mne_rsa, 30), ("np.corrcoef with spearmanr", with_numpy, 4)
    for peer, work, target in peers:
        work(*listener(50))
        peer_seconds, expected = timed(partial(work, eeg, models))
        # The peers' rounding breaks the ties between pairs of one word.
        agrees = np.allclose(result["score"].values[0], expected, atol=1e-4)
        yield Row(name, peer, peer_seconds, seconds, target, agrees and fits, note)
