"""Small priming studies in memory."""

import numpy as np
import xarray as xr

from clusterrsa.simulate.priming import EPOCH, PrimingDesign, design_experiment, take_part


def study(**changes):
    """Each subject's epochs, the models as (words, vectors), and the experiment."""
    small = {"subjects": 3, "pairs": 30, "fillers": 10, "channels": 5, "rate": 20}
    design = PrimingDesign(**small | changes)
    experiment = design_experiment(design)
    data = {f"s{k}": take_part(experiment, design, k).epochs(EPOCH) for k in range(design.subjects)}
    models = {name: (list(v.index), v.to_numpy()) for name, v in experiment.vectors.items()}
    return data, models, experiment


def slow_effects(epochs, result, difference=True):
    """One subject's effect for each item of a result, by plain look-up; NaN where they lack it."""
    effects = np.full((result.sizes["item"], *epochs.shape[1:]), np.nan)
    word, role, prime, real = (
        epochs[name].values for name in ("word", "role", "prime", "wordness")
    )
    for item, (first, second) in enumerate(zip(*pairs_of(result), strict=True)):
        as_target = epochs.values[(word == second) & (prime == first)]
        as_prime = epochs.values[(word == second) & (role == "prime") & real]
        if len(as_target) and (len(as_prime) or not difference):
            effects[item] = as_target.mean(0) - (as_prime.mean(0) if difference else 0)
    return effects


def pairs_of(result):
    return result["item_prime"].values, result["item_target"].values


def targets(eeg, words=None, **columns):
    """Target epochs (trial, channel, time) with a prime each, and further columns."""
    count, channels, times = eeg.shape
    words = [f"t{k:03}" for k in range(count)] if words is None else words
    columns |= {"word": words, "prime": [f"p{k:03}" for k in range(count)]}
    labels = {"channel": ["Cz", "Pz", "Fz", "C3"][:channels], "time": np.arange(times) / 100}
    labels |= {name: ("trial", values) for name, values in columns.items()}
    return xr.DataArray(eeg, labels, ("trial", "channel", "time"))
