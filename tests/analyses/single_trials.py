"""Small studies of single trials."""

import numpy as np
import xarray as xr

CHANNELS = ["Fz", "Cz", "Pz"]
TIMES = np.arange(-2, 10) / 10


def study(seed=0, subjects=2, trials=120, words=12, spacing=1.5, effect=0.0):
    """Trials, and two static models and a contextual one. The effect follows "a" at Cz."""
    rng = np.random.default_rng(seed)
    labels = np.array([f"{'w' * (1 + n % 4)}{n}" for n in range(words)], object)
    drawn = rng.permutation(np.arange(trials) % words)
    tokens = np.array([f"t{n}" for n in range(trials)], object)
    a, b = rng.standard_normal((2, words, 4))
    columns = {"word": labels[drawn], "token": tokens, "onset": spacing * np.arange(trials)}
    coords = {"channel": CHANNELS, "time": TIMES} | {k: ("trial", v) for k, v in columns.items()}
    data = {}
    for subject in range(subjects):
        eeg = rng.standard_normal((trials, len(CHANNELS), len(TIMES)))
        eeg[:, 1, 5:9] += effect * a[drawn] @ np.linalg.qr(rng.standard_normal((4, 4)))[0]
        data[f"s{subject}"] = xr.DataArray(eeg, coords, ("trial", "channel", "time"))
    contextual = a[drawn] + rng.standard_normal((trials, 4))
    return data, {
        "a": xr.DataArray(a, {"word": labels}, ("word", "feature")),
        "b": xr.DataArray(b, {"word": labels}, ("word", "feature")),
        "context": xr.DataArray(contextual, {"token": tokens}, ("token", "feature")),
    }


def stages(kind, data, models, **settings):
    from clusterrsa.analyses import analysis_class
    from clusterrsa.api.notebook import given_materials, subject_trials
    from clusterrsa.engine.direct import DirectRunner
    from clusterrsa.study.words import WordSettings

    analysis, blocks = analysis_class(kind)(**settings), subject_trials(data, {})
    materials = given_materials(analysis, blocks, models, WordSettings(), None, 0, DirectRunner())
    return analysis.stages(kind, materials)
