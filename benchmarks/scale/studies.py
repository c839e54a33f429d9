"""Studies of noise in many shapes, in which every kind of analysis finds what it needs."""

import numpy as np
import pandas as pd
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

RATE = 100
USUAL = {"subjects": 10, "words": 100, "repeats": 4, "channels": 32, "samples": 50, "models": 2}
USUAL_IN_WORDS = (
    "The usual shape is {subjects} subjects, {words} words of {repeats} trials, {channels} "
    "channels, {samples} samples and {models} models."
).format(**USUAL)
SHAPES = {
    "1 subject": {"subjects": 1},
    "Usual": {},
    "100 subjects": {"subjects": 100},
    "300 subjects, 5 samples": {"subjects": 300, "samples": 5},
    "17 words": {"words": 17},
    "1,000 words, 2 subjects, 5 samples": {"words": 1000, "subjects": 2, "samples": 5},
    "256 channels": {"channels": 256},
    "40 models": {"models": 40},
    "A tenth of the words missing": {"missing": 0.1},
    "Speech": {"pace": 0.3},
    "Speech, 4,000 trials, 4 subjects": {"pace": 0.3, "repeats": 40, "subjects": 4},
}
TENFOLD = ("1 subject", "Usual", "100 subjects")


def study(subjects, words, repeats, channels, samples, models, missing=0, pace=2.0):
    """Each subject's trials, and the models. Each word is a prime and then a target.

    Trials are cut from one signal, about `pace` seconds apart.
    """
    rng = np.random.default_rng(0)
    labels = np.array([f"w{number}" for number in range(words)], object)
    places = rng.normal(size=(channels, 3))
    places[:, 2] = np.abs(places[:, 2])
    axes = {
        "channel": [f"E{number}" for number in range(channels)],
        "time": np.arange(samples) / RATE,
        "channel_position": (
            ("channel", "axis"),
            0.09 * places / np.linalg.norm(places, axis=1)[:, None],
        ),
    }
    data = {}
    for subject in range(subjects):
        targets = rng.permutation(np.tile(np.arange(words), repeats // 2))
        table = pd.DataFrame(
            {"word": np.column_stack([labels[targets - 1], labels[targets]]).ravel()}
        )
        lengths = np.rint(RATE * pace * rng.uniform(0.5, 1.5, len(table))).astype(int)
        table["role"] = ["prime", "target"] * len(targets)
        table["task"] = np.array(["listen", "judge"], object)[table.index // 20 % 2]
        table["onset"], table["duration"] = (np.cumsum(lengths) - lengths) / RATE, lengths / RATE
        table["token"] = table["word"] + ":" + table.groupby("word").cumcount().astype(str)
        table["prime"] = table["word"].shift().where(table["role"] == "target", "")
        table["rt"] = rng.uniform(0.3, 0.9, len(table))
        table = table[~table["word"].isin(labels[rng.random(words) < missing])]
        # The signal between epochs is never seen, so it is not drawn.
        starts = np.cumsum(np.append(0, np.minimum(lengths, samples)))
        signal = rng.standard_normal((channels, starts[-1] + samples), np.float32)
        eeg = sliding_window_view(signal, samples, axis=1).swapaxes(0, 1)[starts[table.index]]
        columns = {name: ("trial", column.to_numpy()) for name, column in table.items()}
        data[subject] = xr.Dataset({"eeg": (("trial", "channel", "time"), eeg)}, axes | columns)
    return data, {
        f"m{n}": pd.DataFrame(rng.normal(size=(words, 50)), labels) for n in range(models)
    }


def in_context(data, models):
    """The same models with a vector for each token."""
    rng = np.random.default_rng(0)
    tokens = np.unique(np.concatenate([own["token"].values for own in data.values()]))
    labels = {"token": tokens, "feature": range(50)}
    return {name: xr.DataArray(rng.normal(size=(len(tokens), 50)), labels) for name in models}


def as_numbers(models):
    """The same models with one number for each word."""
    return {name: vectors[0] for name, vectors in models.items()}


def groups(data):
    """A table of the subjects, who fall into two groups."""
    return pd.DataFrame({"group": np.resize(["young", "old"], len(data))}, list(data))
