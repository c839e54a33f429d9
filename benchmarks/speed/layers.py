"""Default `trial_rsa` with the 13 layers of a contextual model, beside one of them."""

from functools import partial

import numpy as np

import clusterrsa
from benchmarks.harness import Row, timed
from benchmarks.speed.single_trials import listener

LAYERS, WIDTH, REJECTED = 13, 768, 0.05


def story(subjects, trials):
    """Subjects who keep different trials, and layers whose variance falls as real ones' does."""
    rng = np.random.default_rng(0)
    eeg, models = listener(trials)
    data = {f"s{n}": eeg[rng.random(trials) > REJECTED] for n in range(subjects)}
    shared, sizes = models["contextual"][:, :WIDTH], np.arange(1, WIDTH + 1, dtype="f4") ** -0.5
    noises = rng.standard_normal((LAYERS, *shared.shape), np.float32)
    return data, {f"layer{n}": (shared + noise) * sizes for n, noise in enumerate(noises)}


def run(quick):
    subjects, trials = (3, 1000) if quick else (6, 3000)
    clusterrsa.trial_rsa(*story(2, 200))  # Compiles the kernels.
    data, layers = story(subjects, trials)
    one_seconds, one = timed(partial(clusterrsa.trial_rsa, data, {"layer0": layers["layer0"]}))
    seconds, result = timed(partial(clusterrsa.trial_rsa, data, layers))
    same = np.allclose(result["adjusted_score"].sel(model=["layer0"]), one["adjusted_score"])
    note = f"{subjects} subjects of {trials:,} trials"
    yield Row(f"`trial_rsa`, {LAYERS} layers", "one layer", one_seconds, seconds, 1 / 4, same, note)
