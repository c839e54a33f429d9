"""Family-wise false positives and power of the priming map and of its model comparison."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import xarray as xr

import clusterrsa
from benchmarks.harness import Rate
from clusterrsa.simulate.noise import MONTAGE, scalp_mixing, smoothed
from clusterrsa.simulate.priming import EPOCH, PrimingDesign, design_experiment, take_part

PERMUTATIONS = 199
PAPER = ("uncorrected, in one channel", "comparison by shuffling")
Outcomes = Iterator[tuple[str, bool]]


def simulated(seed: int, models: list[str], **changes: float) -> Callable[..., xr.Dataset]:
    """A function that analyses one simulated study with the settings that it is given."""
    small = {"subjects": 1, "pairs": 60, "fillers": 0, "channels": 6, "rate": 50, "seed": seed}
    design = PrimingDesign(**small | changes)
    experiment = design_experiment(design)
    data = [take_part(experiment, design, k).epochs(EPOCH) for k in range(design.subjects)]
    vectors = {m: (list(experiment.vectors[m].index), experiment.vectors[m].values) for m in models}
    return lambda **settings: clusterrsa.priming(
        data, vectors, permutations=PERMUTATIONS, seed=seed, **settings
    )


def found(p: xr.DataArray) -> bool:
    return bool((p < 0.05).any())


def no_effect(seed: int) -> Outcomes:
    result = simulated(seed, ["glove"], subjects=8, pairs=30, effect=0)()
    yield "p_group, cluster", found(result["p_group"])
    yield "p_subjects, cluster", found(result["p_subjects"])
    yield PAPER[0], found(result["p_group_uncorrected"].sel(channel="Cz"))


def other_corrections(seed: int) -> Outcomes:
    analyse = simulated(seed, ["glove"], effect=0)
    for method in ("tfce", "max"):
        yield f"p_group, {method}", found(analyse(correction=method)["p_group"])


def equal_models(seed: int) -> Outcomes:
    analyse = simulated(seed, ["cbow", "cwe"], pairs=120, effect=4, noise=2, width=0.3)
    result = analyse()
    yield "p_difference, cluster", found(result["p_difference"])
    yield "p_channel_difference, cluster", found(result["p_channel_difference"])
    yield PAPER[1], found(analyse(comparison_null="shuffle")["p_difference"])


def confounded(seed: int) -> Outcomes:
    """Targets recur with four primes and have responses of their own; length drives both sides."""
    rng, channels = np.random.default_rng(seed), MONTAGE[:6]
    target = np.repeat(np.arange(20), 4)
    noise = scalp_mixing(channels) @ smoothed(rng.normal(size=(600, 40)), 2.0).reshape(100, 6, 40)
    length = rng.normal(size=80)
    similarity = length + rng.normal(size=20)[target] + rng.normal(size=80) / 2
    columns = {"word": [f"t{k}" for k in target], "prime": [f"p{k}" for k in range(80)]}
    columns |= {"similarity": similarity, "length": length}
    labels = {name: ("trial", values) for name, values in columns.items()}
    labels |= {"channel": list(channels), "time": np.arange(40) / 50}
    eeg = noise[:80] + noise[80 + target] + length[:, None, None]
    data = xr.DataArray(eeg, labels, ("trial", "channel", "time"))
    settings = {"covariates": "length", "permutations": PERMUTATIONS, "seed": seed}
    yield "p_group, cluster", found(clusterrsa.priming(data, ["similarity"], **settings)["p_group"])


def planted(seed: int) -> Outcomes:
    result = simulated(seed, ["glove", "cwe"], subjects=8, effect=5)().sel(model="glove")
    yield "p_group, cluster", found(result["p_group"].sel(channel="Pz", time=slice(0.3, 0.4)))
    yield "p_difference, cluster", found(result["p_difference"].sel(time=slice(0.3, 0.4)))


DESIGNS = {
    "no effect, 8 subjects": no_effect,
    "no effect, 1 subject": other_corrections,
    "two equally good models": equal_models,
    "a covariate and recurring targets": confounded,
}


def rates(design: str, study: Callable[[int], Outcomes], studies: int) -> list[Rate]:
    rejected: Counter[str] = Counter()
    for seed in range(studies):
        rejected.update(dict(study(seed)))
    return [
        Rate(f"priming: {test}", design, studies, int(count), test not in PAPER, study is planted)
        for test, count in rejected.items()
    ]


def run(studies: int) -> list[Rate]:
    nulls = [rate for design, study in DESIGNS.items() for rate in rates(design, study, studies)]
    return nulls + rates("planted effect", planted, max(1, studies // 10))
