"""How often the report states a finding in MEG, unequal montages, sources and several bands.

    python -m benchmarks.calibration.signals [STUDIES] [DESIGN...]

In a null study, each word has an arbitrary response that all subjects share, and another of each
subject's own. In a planted one, the shared response follows the vectors. Noise is smooth over
neighbouring channels and over time, and differs in size between subjects.
"""

import sys
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse
from scipy.ndimage import gaussian_filter

import clusterrsa
from benchmarks.harness import Rate, show
from clusterrsa.analyses.describing import described
from clusterrsa.kernels.draws import generator
from clusterrsa.planning.findings import analysed, is_finding
from clusterrsa.report import views

SUBJECTS, FEATURES, REPEATS, RATE = 8, 3, 2, 32
WORDS = np.array([f"w{number:02}" for number in range(24)], object)
ELECTRODES = np.array(["Fz", "FC1", "FC2", "Cz", "CP1", "CP2", "Pz", "Oz"], object)
DIMS = "trial", "channel", "time"
# In standard deviations of the noise.
NUISANCE, EFFECT = 0.6, 0.35


class Study:
    """Each subject's trials (trial, channel, time), in which the later half holds the responses."""

    def __init__(self, seed: int, planted: bool, channels: int, samples: int, features: int):
        rng = generator(seed, "signals")
        self.seed, self.rng = seed, rng
        self.times = (np.arange(samples) - 2) / RATE
        self.vectors = pd.DataFrame(rng.normal(size=(len(WORDS), features)), WORDS)
        causes = self.vectors.to_numpy() if planted else rng.normal(size=self.vectors.shape)
        size = EFFECT if planted else NUISANCE
        shared = size * causes @ self._smooth(features, channels, 1)[..., 0] / np.sqrt(features)
        self.codes, self.responses, self.noise = [], [], []
        for _ in range(SUBJECTS):
            codes = np.concatenate([rng.permutation(len(WORDS)) for _ in range(REPEATS)])
            own = shared + NUISANCE / 2 * self._smooth(len(WORDS), channels, 1)[..., 0]
            self.codes.append(codes)
            self.responses.append(own[codes, :, None] * (np.arange(samples) >= samples // 2))
            self.noise.append(rng.lognormal(0, 0.2) * self._smooth(len(codes), channels, samples))

    def trials(self, channels, signals=None, **labels) -> list[xr.DataArray]:
        if signals is None:
            signals = np.add(self.responses, self.noise)
        axes = {"channel": channels, "time": self.times, **labels}
        return [
            xr.DataArray(signal, {"word": ("trial", WORDS[codes]), **axes}, DIMS)
            for signal, codes in zip(signals, self.codes, strict=True)
        ]

    def _smooth(self, *shape: int) -> np.ndarray:
        values = gaussian_filter(self.rng.normal(size=shape), (0, 0.8, 0.5), mode="wrap")
        return values / values.std()


def mixed_sensors(seed: int, planted: bool) -> bool:
    """A time course of word RSA. The signal has a lower rank than its 12 sensors."""
    study = Study(seed, planted, 6, 6, FEATURES)
    types = np.resize(["mag", "grad", "grad"], 12)
    mixing = study.rng.normal(size=(12, 6)) * np.where(types == "mag", 200, 5)[:, None]
    signals = mixing @ np.add(study.responses, study.noise)
    trials = study.trials(np.arange(12), signals, channel_type=("channel", types))
    return is_finding(analysed(trials, study.vectors, features="time", seed=seed))


def _unequal(study: Study) -> list[xr.DataArray]:
    """Half of the subjects lack the last two channels, and each lacks another at random."""
    trials = []
    for subject, own in enumerate(study.trials(ELECTRODES)):
        lacking = {*ELECTRODES[6:][: 2 * (subject % 2)], study.rng.choice(ELECTRODES)}
        trials.append(own.drop_sel(channel=sorted(lacking)))
    return trials


def unequal_montages(seed: int, planted: bool) -> bool:
    """A searchlight of word RSA, corrected by cluster mass."""
    study = Study(seed, planted, len(ELECTRODES), 8, FEATURES)
    settings = {"features": "searchlight", "width": 2 / RATE, "step": 2 / RATE, "seed": seed}
    return is_finding(analysed(_unequal(study), study.vectors, **settings))


def groups_with_unequal_montages(seed: int, planted: bool) -> bool:
    """Two groups' ERP maps. Where planted, one group's responses are all higher."""
    study = Study(seed, False, len(ELECTRODES), 8, FEATURES)
    groups = pd.DataFrame({"subject": range(1, SUBJECTS + 1), "group": list("xyyxyxxy")})
    trials = [
        own + planted * (group == "y") * (own["time"] > 0)
        for own, group in zip(_unequal(study), groups["group"], strict=True)
    ]
    result = analysed(trials, None, "erp", between="group", subjects=groups, seed=seed)
    return any(is_finding(views.seen(result, view)) for view in views.between(result))


def sources(seed: int, planted: bool) -> bool:
    """A regression at 40 sources that lie in a ring, corrected by cluster mass."""
    study = Study(seed, planted, 40, 6, 1)
    ring = sparse.eye(40, k=1) + sparse.eye(40, k=39)
    names = [f"source {number}" for number in range(40)]
    trials = [
        clusterrsa.source_trials(
            own.values, own["word"].to_dataframe(), labels=names, times=study.times
        )
        for own in study.trials(names)
    ]
    return is_finding(analysed(trials, study.vectors, "regression", adjacency=ring, seed=seed))


def bands(seed: int, planted: bool) -> bool:
    """Word RSA on the power in two bands. Responses scale the amplitude at all frequencies."""
    study = Study(seed, planted, 4, 20, FEATURES)
    trials = study.trials(ELECTRODES[:4], np.exp(study.responses) * study.noise)
    result = analysed(trials, study.vectors, band=[[4, 8], [9, 14]], seed=seed)
    return any(is_finding(described(result.sel(band=band))) for band in result["band"].values)


DESIGNS: dict[str, tuple[str, Callable[[int, bool], bool]]] = {
    "meg": ("rsa over time, magnetometers and gradiometers", mixed_sensors),
    "montages": ("searchlight, unequal montages", unequal_montages),
    "groups": ("groups' ERP maps, unequal montages", groups_with_unequal_montages),
    "sources": ("regression at sources", sources),
    "bands": ("rsa, power in two bands", bands),
}


def run(studies: int, names=tuple(DESIGNS)) -> Iterator[Rate]:
    for name in names:
        title, study = DESIGNS[name]
        for planted, count in (False, studies), (True, max(1, studies // 10)):
            found = sum(study(seed, planted) for seed in range(count))
            design = "planted effect" if planted else "arbitrary word responses"
            yield Rate(title, design, count, found, planted=planted)


if __name__ == "__main__":
    for rate in run(int(sys.argv[1]) if sys.argv[1:] else 400, sys.argv[2:] or tuple(DESIGNS)):
        show(rate.test, rate.design, rate.studies, f"{rate.rejected / rate.studies:.1%}")
