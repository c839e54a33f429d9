"""Which of two models has the larger absolute correlation, in each channel and over all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import Literal

import numpy as np
import xarray as xr

from clusterrsa.analyses.priming.maps import Patterns, predictor_values
from clusterrsa.kernels import draws, group
from clusterrsa.kernels.correlation_maps import shuffles
from clusterrsa.labelled.intervals import interval_table
from clusterrsa.labelled.map_test import MapTest, Tally, Verdict, batches

Null = Literal["swap", "shuffle"]
TALLIES = "map", "course"
_PILOT_DRAWS, _PILOT_SAMPLES = 200, 25


def compare_pair(
    standardised: xr.Dataset, pair: Sequence[xr.Dataset], null: Null, test: MapTest, span: range
) -> xr.Dataset:
    """The null of the difference in absolute r, as a map and as a mean over channels."""
    patterns = Patterns.of(standardised)
    values = predictor_values(pair, standardised).T
    observed = np.subtract(*np.abs(patterns.correlations(values)))
    models = patterns.weights(values)
    # Only sizes are compared, so a distance may stand in for a similarity.
    models[1] *= np.copysign(1, models[0] @ models[1])
    if np.linalg.norm(models[0] - models[1]) < 1e-4:
        observed[:] = np.nan
    draw = _NULLS[null]
    map_scale, course_scale = _scales(patterns, models, draw, test.seed)
    by_channel = Tally(map_scale * observed, test, _normal)
    overall = Tally(course_scale * channel_mean(observed)[None], test, _normal)
    channels = np.maximum(patterns.defined.sum(0), 1).astype(np.float32)
    for numbers in batches(span, observed.size):
        maps = draw(patterns, models, test.seed, numbers)
        overall.add(maps.reshape(-1, *observed.shape).sum(1) * (course_scale / channels))
        maps *= map_scale
        by_channel.add(maps)
    return xr.Dataset({**by_channel.block("map"), **overall.block("course")})


def channel_mean(maps: np.ndarray) -> np.ndarray:
    """The mean over the channels that have a value."""
    return group.mean(np.moveaxis(maps, -2, 0))


def comparison_results(
    score: xr.DataArray,
    compared: Sequence[str],
    nulls: Mapping[tuple[str, str], xr.Dataset],
    test: MapTest,
    min_duration: float,
) -> xr.Dataset:
    """Differences between models, their tests, and the intervals in which one beats all others."""
    size = abs(score.reset_coords(drop=True))
    others = size.sel(model=list(compared)).rename(model="other_model")
    by_channel = (size - others).transpose("model", "other_model", ...)
    overall = by_channel.isel(channel=0, drop=True).copy(data=channel_mean(by_channel.values))
    result = xr.Dataset({"difference": overall, "channel_difference": by_channel})
    for tally, prefix in (("map", "channel_"), ("course", "")) if nulls else ():
        difference = result[f"{prefix}difference"]
        p, uncorrected = (xr.full_like(difference, np.nan, float) for _ in range(2))
        for pair, block in nulls.items():
            verdict = Verdict(block, test, tally)
            for table, values in ((p, verdict.corrected()), (uncorrected, verdict.uncorrected)):
                table.loc[pair] = table.loc[pair[::-1]] = values.reshape(table.shape[2:])
        better = (p < test.alpha) & (difference > 0)
        best = better.sum("other_model") == len(compared) - 1
        lead = difference.where(better, np.inf).min("other_model")
        result[f"p_{difference.name}"], result[f"p_{difference.name}_uncorrected"] = p, uncorrected
        result.update(interval_table(difference, better, min_duration, f"{prefix}better"))
        result.update(interval_table(lead, best, min_duration, f"{prefix}best"))
    return result


def _swapped(patterns: Patterns, models: np.ndarray, seed: int, numbers: range) -> np.ndarray:
    """The two models change places for random targets, which keeps what they share."""
    signs = draws.signs(seed, "swaps", numbers, patterns.targets.max() + 1)[:, patterns.targets]
    swapped = np.where(signs > 0, models[0], models[1]), np.where(signs > 0, models[1], models[0])
    return _size_difference(patterns, *swapped)


def _shuffled(patterns: Patterns, models: np.ndarray, seed: int, numbers: range) -> np.ndarray:
    """The paper's null, under which neither model has anything to do with the EEG."""
    return _size_difference(patterns, *models[:, shuffles(seed, numbers, patterns.targets)])


def _size_difference(patterns: Patterns, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    ahead, behind = (patterns.weights(model) @ patterns.unit for model in (first, second))
    return np.subtract(np.abs(ahead, out=ahead), np.abs(behind, out=behind), out=ahead)


_NULLS = {"swap": _swapped, "shuffle": _shuffled}


def _scales(patterns: Patterns, models: np.ndarray, draw: Callable, seed: int) -> list[float]:
    """Factors that put the map and the course on the scale of z, from a few draws and samples."""
    channels, times = patterns.defined.shape
    some = slice(None, None, -(-times // _PILOT_SAMPLES))
    unit = patterns.unit.reshape(-1, channels, times)[:, :, some].reshape(len(patterns.unit), -1)
    maps = draw(replace(patterns, unit=unit), models, seed, range(_PILOT_DRAWS))
    maps = np.where(patterns.defined[:, some], maps.reshape(_PILOT_DRAWS, channels, -1), np.nan)
    powers = [
        np.nan_to_num(x**2).sum() / max(1, np.isfinite(x).sum()) for x in (maps, channel_mean(maps))
    ]
    return [float(power**-0.5) if power > 0 else 1.0 for power in powers]


def _normal(p: float) -> float:
    return -NormalDist().inv_cdf(p / 2)
