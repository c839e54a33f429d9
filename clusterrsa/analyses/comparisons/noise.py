"""Whether groups or conditions differ in noise, which alone would make their scores differ.

A correlation with a model shrinks with noise: at most in proportion to trials / variance. So a
difference that holds both as it is, and with scores scaled by variance / trials, is not due to it.

The total variance can hide the noise that counts. Blinks may be most of it, while a whitened score
depends on what is left beside them, and a channel's score on that channel alone. So each score
also has its `effective_noise`.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.base import SignalChoice
from clusterrsa.analyses.comparisons import costs
from clusterrsa.analyses.materials import Materials
from clusterrsa.kernels import group
from clusterrsa.kernels.whitening import channel_covariance, channel_whitener, cosine_amplitudes
from clusterrsa.labelled.between import Between
from clusterrsa.labelled.trials import PIECE_BYTES, View, read_patterns
from clusterrsa.stage import Stage, each

LEVELS = ("noise_level", "effective_noise")
CAUSES = {**dict.fromkeys(LEVELS, "noise"), "trial_count": "trial counts"}
# Each level alone and with the trial counts, and those alone.
MOST_SCALINGS = 2 * len(LEVELS) + 1
_MOST_PAIRS, _FEWEST_REPEATS = 1000, 20
# Levels count as unequal if they differ by this ratio, at this p.
_RATIO, _ALPHA = 1.03, 0.05
# The upper edges of the bands that hold a word's response, in Hz.
_BANDS = (2, 4, 8, 16)

Subjects = Mapping[str, xr.Dataset]


def noise_stage(name: str, analysis: SignalChoice, materials: Materials) -> Stage:
    return Stage(
        f"{name}: noise level",
        noise_levels,
        {"trials": materials.trials},
        {"view": analysis.view(materials), "rate": materials.rate},
        each(materials.subjects),
        **costs.noise(materials),
    )


def noise_levels(trials: xr.Dataset, view: View, rate: float) -> xr.Dataset:
    """A trial's standard deviation: in all, in each channel, and as whitening weights it."""
    view = view.own(trials)
    noise = _noise(trials, view)
    channels = {"channel": np.array(view.channels, object)}
    if noise.any():
        by_channel = np.sqrt(np.mean(noise**2, (1, 2), dtype=float))
        pattern, waveform = _whitened_level(noise), _waveform_level(noise, rate)
    else:
        by_channel = np.full(len(view.channels), np.nan)
        pattern = waveform = np.nan
    levels = {
        "total": np.sqrt(np.mean(by_channel**2)),
        "by_channel": ("channel", by_channel),
        "pattern": pattern,
        "waveform": waveform,
    }
    return xr.Dataset(levels, channels)


def levels_for(score: xr.DataArray, levels: Subjects) -> xr.Dataset:
    """`noise_level` (subject), and the `effective_noise` (subject, [channel]) of such a score."""
    subjects = {"subject": np.array(list(levels), object)}

    def stacked(name: str) -> xr.DataArray:
        return xr.DataArray([own[name].item() for own in levels.values()], subjects)

    total = stacked("total")
    if "channel" in score.dims:
        channels = {"channel": score["channel"].values}
        rows = [own["by_channel"].reindex(channels).values for own in levels.values()]
        effective = xr.DataArray(rows, subjects | channels)
        # A flat or lacking channel has no score, so any level serves.
        effective = effective.where(effective > 0, total)
    elif "time" in score.dims:
        effective = stacked("pattern")
    else:
        effective = stacked("waveform")
    return xr.Dataset({"noise_level": total, "effective_noise": effective})


def confounds(between: Between, quality: xr.Dataset) -> list[str]:
    """The variables among `CAUSES` that follow what subjects are compared by."""
    from scipy.special import stdtrit

    reach = 1 if between.groups else 2 * between.values.std()
    found = []
    for name in CAUSES:
        values = quality[name].sel(subject=between.values.index.to_numpy(object)).values
        values = values.reshape(len(values), -1)
        usable = np.asarray((values > 0).all(1))
        regression = between.regression(usable)
        if regression is None:
            continue
        estimate, error, freedom = regression.estimates(np.log(values[usable]))
        critical = stdtrit(np.nan_to_num(freedom, nan=1), 1 - _ALPHA / 2 / estimate.size)
        size = np.abs(estimate)
        if ((size > critical * error) & (size * reach > np.log(_RATIO))).any():
            found.append(name)
    return found


def is_unequal(ratios: xr.DataArray, least: float = _RATIO) -> bool:
    """Whether any of the subjects' ratios (subject, ...) is reliably beyond the `least`."""
    logs = np.log(ratios.values)
    p = group.t_test(logs, True)
    return bool(((p < _ALPHA / p.size) & (np.abs(group.mean(logs)) > np.log(least))).any())


def named(causes: Sequence[str]) -> list[str]:
    """The causes in words, each once."""
    return list(dict.fromkeys(CAUSES[cause] for cause in causes))


def rescaled(score: xr.DataArray, quality: xr.Dataset, causes: list[str]) -> xr.DataArray:
    """The scores with the most that each cause could do undone, along the dimension `scaling`."""
    scaled = [score * quality[level] ** 2 for level in LEVELS if level in causes]
    if "trial_count" in causes:
        scaled += [own / quality["trial_count"] for own in (score, *scaled)]
    return xr.concat(scaled, "scaling").transpose("subject", "scaling", ...)


def _noise(trials: xr.Dataset, view: View) -> np.ndarray:
    """Examples (channel, time, row) of a trial's noise, from differences within a word's trials.

    Where too few words repeat, successive trials stand in for those.
    """
    codes = pd.factorize(trials["word"].values)[0]
    order = np.argsort(codes, kind="stable")
    alike = np.flatnonzero(np.diff(codes[order]) == 0)
    if len(alike) < _FEWEST_REPEATS:
        order, alike = np.arange(len(codes)), np.arange(len(codes) - 1)
    if not len(alike):
        return np.empty((*view.shape, 0), np.float32)
    most = int(np.clip(PIECE_BYTES // (4 * view.size), 1, _MOST_PAIRS))
    alike = alike[np.unique(np.linspace(0, len(alike) - 1, most).astype(int))]
    differences = read_patterns(trials, order[alike], view)
    differences -= read_patterns(trials, order[alike + 1], view)
    differences /= np.sqrt(2)
    return np.ascontiguousarray(differences.transpose(1, 2, 0))


def _whitened_level(noise: np.ndarray) -> float:
    """The factor by which whitening the channels shrinks a response with an arbitrary map."""
    whitener = channel_whitener(channel_covariance(noise))
    return float(np.sqrt(len(whitener) / (whitener**2).sum()))


def _waveform_level(noise: np.ndarray, rate: float) -> float:
    """The geometric mean of `_whitened_level` over the `_BANDS`."""
    if noise.shape[1] == 1:
        return _whitened_level(noise)
    amplitudes = cosine_amplitudes(noise, rate)
    hertz = np.arange(amplitudes.shape[1]) * rate / 2 / noise.shape[1]
    bands = np.searchsorted(_BANDS, hertz)
    held = np.unique(bands[bands < len(_BANDS)])
    levels = [_whitened_level(amplitudes[:, bands == band]) for band in held]
    return float(np.exp(np.log(levels).mean()))
