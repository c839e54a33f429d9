"""Times each kind at a tenth of the usual size, the usual size, ten times that, and odd shapes.

    python -m benchmarks.scale [ANALYSIS or SHAPE ...]

Each shard's allocations are traced. The exit status is 1 if any passes its stage's estimate.
"""

import sys
import tracemalloc
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
import xarray as xr

import clusterrsa
from benchmarks.harness import show, timed
from clusterrsa.engine.memory import MemoryRunner

USUAL = {"subjects": 10, "words": 100, "repeats": 4, "channels": 32, "samples": 50, "models": 2}
SHAPES = {
    "1 subject": {"subjects": 1},
    "usual": {},
    "100 subjects": {"subjects": 100},
    "300 subjects": {"subjects": 300, "samples": 5},
    "17 words": {"words": 17},
    "1,000 words": {"words": 1000, "subjects": 2, "samples": 5},
    "256 channels": {"channels": 256},
    "40 models": {"models": 40},
    "words missing": {"missing": 0.1},
}
DRAWS = {"permutations": 1000}
ANALYSES = {
    "waveform": partial(clusterrsa.rsa, **DRAWS),
    "time": partial(clusterrsa.rsa, features="time", **DRAWS),
    "searchlight": partial(clusterrsa.rsa, features="searchlight", step=0.1, **DRAWS),
    "crossnobis": partial(clusterrsa.rsa, metric="crossnobis", **DRAWS),
    "trial_rsa": clusterrsa.trial_rsa,
    "encoding": partial(clusterrsa.encoding, **DRAWS),
    "priming": partial(clusterrsa.priming, **DRAWS),
    "erp": lambda data, models: clusterrsa.erp(data, **DRAWS),
    "behavior": lambda data, models: clusterrsa.behavior(data, by="role"),
}
# What Python and xarray allocate around any shard. Workers set aside far more for the interpreter.
SLACK = 2e6


def study(subjects, words, repeats, channels, samples, models, missing=0):
    """Noise in which each word is a prime and then a target, so that every kind can use it."""
    rng = np.random.default_rng(0)
    labels = np.array([f"w{number}" for number in range(words)], object)
    places = rng.normal(size=(channels, 3))
    places[:, 2] = np.abs(places[:, 2])
    axes = {
        "channel": [f"E{number}" for number in range(channels)],
        "time": np.arange(samples) / 100,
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
        table = table.assign(role=["prime", "target"] * len(targets), onset=2.0 * table.index)
        table["prime"] = table["word"].shift().where(table["role"] == "target", "")
        table["rt"] = rng.uniform(0.3, 0.9, len(table))
        table = table[~table["word"].isin(labels[rng.random(words) < missing])]
        eeg = rng.standard_normal((len(table), channels, samples), np.float32)
        columns = {name: ("trial", column.to_numpy()) for name, column in table.items()}
        data[subject] = xr.Dataset({"eeg": (("trial", "channel", "time"), eeg)}, axes | columns)
    return data, {
        f"m{n}": pd.DataFrame(rng.normal(size=(words, 50)), labels) for n in range(models)
    }


def tightest_shard(work):
    """The largest share of its estimate that a shard allocates, its stage, and the top peak."""
    found, run = [], MemoryRunner._run

    def traced(runner, shard):
        tracemalloc.start()
        try:
            return run(runner, shard)
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            found.append((peak / (shard.memory + SLACK), shard.part.stage.name, peak))

    with patch.object(MemoryRunner, "_run", traced):
        timed(work)
    return *max(found)[:2], max(peak for *_, peak in found)


def main(names):
    analyses, shapes = (
        {k: v for k, v in table.items() if k in names} or table for table in (ANALYSES, SHAPES)
    )
    for analysis in analyses.values():
        analysis(*study(**USUAL))  # Compiles the kernels.
    show("Seconds (peak MB of a shard)", *analyses)
    show(*["---"] * (1 + len(analyses)))
    under = []
    for shape, changes in shapes.items():
        data, cells = study(**USUAL | changes), []
        for name, analysis in analyses.items():
            seconds, _ = timed(partial(analysis, *data))
            share, stage, peak = tightest_shard(partial(analysis, *data))
            cells.append(f"{seconds:.2g} ({peak / 1e6:.0f}{', over the estimate' * (share > 1)})")
            under += [f"{name}, {shape}: {stage} took {share:.1f} times its estimate"] * (share > 1)
        show(shape, *cells)
    return "\n".join(under) or 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
