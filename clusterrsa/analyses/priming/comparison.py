"""Which of two models has the larger absolute correlation, in each channel and over all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import xarray as xr

from clusterrsa.analyses.priming.maps import Patterns, predictor_values
from clusterrsa.kernels import group
from clusterrsa.labelled.group import GroupTests
from clusterrsa.labelled.intervals import interval_table
from clusterrsa.labelled.nulls import MapTest, Tally, batches
from clusterrsa.labelled.verdict import Verdict

Null = Literal["swap", "shuffle"]
TALLIES = "map", "course"
_PILOT_DRAWS, _PILOT_SAMPLES = 200, 25


def compare_pair(
    standardised: xr.Dataset, pair: Sequence[xr.Dataset], null: Null, test: MapTest, span: range
) -> xr.Dataset:
    """The null of the difference in absolute r, as a map and as a mean over channels."""
    patterns = Patterns.of(standardised)
    values = predictor_values(pair, standardised).T
    first, second = patterns.correlations(values)
    observed = np.abs(first) - np.abs(second)
    models = patterns.weights(values)
    # Only sizes are compared, so a distance may stand in for a similarity. Models can be swapped
    # only if their effects have one sign, and the strongest points decide that.
    models[1] *= np.copysign(1, np.nansum((first * second) ** 3))
    if np.linalg.norm(models[0] - models[1]) < 1e-4:
        observed[:] = np.nan
    draw = _NULLS[null]
    map_scale, course_scale = _scales(patterns, models, draw, test.seed)
    by_channel = Tally(map_scale * observed, test)
    overall = Tally(course_scale * channel_mean(observed)[None], test)
    channels = np.maximum(patterns.defined.sum(0), 1).astype(np.float32)
    for numbers in batches(span, observed.size):
        maps = draw(patterns, models, test.seed, numbers)
        overall.add(maps.reshape(-1, *observed.shape).sum(1) * (course_scale / channels))
        maps *= map_scale
        by_channel.add(maps)
    return xr.Dataset({**by_channel.dataset("map"), **overall.dataset("course")})


def channel_mean(maps: np.ndarray) -> np.ndarray:
    """The mean over the channels that have a value."""
    return group.mean(np.moveaxis(maps, -2, 0))


def comparison_results(
    score: xr.DataArray,
    compared: Sequence[str],
    nulls: Mapping[tuple[str, str], xr.Dataset],
    tests: GroupTests,
) -> xr.Dataset:
    """Differences between models, their tests, and the intervals in which one beats all others."""
    size = abs(score.reset_coords(drop=True))
    others = size.sel(model=list(compared)).rename(model="other_model")
    by_channel = (size - others).transpose("model", "other_model", ...)
    overall = by_channel.isel(channel=0, drop=True).copy(data=channel_mean(by_channel.values))
    result = xr.Dataset({"difference": overall, "channel_difference": by_channel})
    if not nulls:
        return result
    for tally, prefix in ("map", "channel_"), ("course", ""):
        difference = result[f"{prefix}difference"]
        result.update(_p_values(difference, nulls, tally, tests))
        better = (result[f"p_{difference.name}"] < tests.alpha) & (difference > 0)
        best = better.sum("other_model") == len(compared) - 1
        lead = difference.where(better, np.inf).min("other_model")
        result.update(interval_table(difference, better, tests.min_duration, f"{prefix}better"))
        result.update(interval_table(lead, best, tests.min_duration, f"{prefix}best"))
    return result


def _p_values(
    difference: xr.DataArray,
    nulls: Mapping[tuple[str, str], xr.Dataset],
    tally: str,
    tests: GroupTests,
) -> dict[str, xr.DataArray]:
    """The corrected and uncorrected p-values of (model, other_model, ...), NaN where untested."""
    verdict = Verdict.of(list(nulls.values()), tests, name=tally)
    like = xr.DataArray(np.empty((len(nulls), *difference.shape[2:])))
    tested = str(difference.name)
    by_pair = verdict.variables(f"p_{tested}", like, tested, "pairs", tests.alpha)
    tables = {}
    for name, p in by_pair.items():
        table = xr.full_like(difference, np.nan, float).assign_attrs(p.attrs)
        for pair, values in zip(nulls, p.values, strict=True):
            table.loc[pair] = table.loc[pair[::-1]] = values
        tables[str(name)] = table
    return tables


def _swapped(patterns: Patterns, models: np.ndarray, seed: int, numbers: range) -> np.ndarray:
    """The two models change places for random items, which keeps what they share."""
    shared = (models[0] + models[1]) / 2
    apart = patterns.pairings.flipped((models[0] - models[1]) / 2, seed, numbers)
    return _size_difference(patterns, shared + apart, shared - apart)


def _shuffled(patterns: Patterns, models: np.ndarray, seed: int, numbers: range) -> np.ndarray:
    """The paper's null, under which neither model has anything to do with the EEG."""
    first, second = (patterns.pairings.shuffled(model, seed, numbers) for model in models)
    return _size_difference(patterns, first, second)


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
    return [_unit_scale(maps), _unit_scale(channel_mean(maps))]


def _unit_scale(values: np.ndarray) -> float:
    """The factor that gives the finite values a mean square of 1."""
    power = np.nansum(values**2) / max(1, np.isfinite(values).sum())
    return float(power**-0.5) if power > 0 else 1.0
