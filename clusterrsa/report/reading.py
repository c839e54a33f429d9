"""What a result of any kind says: which values were tested, where they peak, and what passed."""

import json
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.describing import described
from clusterrsa.analyses.presentation import FAINT, Presentation, used
from clusterrsa.schema import columns

_LABEL_DIMS = ("condition", "model", "contrast")
_WORD_TESTS_OF_DIFFERENCE = ("p_difference_words", "p_two_factor_difference")

_parsed = lru_cache(64)(Presentation.from_json)


def presentation(result: xr.Dataset) -> Presentation:
    """How the result describes itself."""
    return _parsed(described(result).attrs["presentation"])


def readable(result: xr.Dataset) -> xr.Dataset:
    """The result with its presentation. One sample, such as a mean amplitude, is no time course."""
    result = described(result)
    if "presentation" not in result.attrs or result.sizes.get("time") != 1:
        return result
    if has_estimate(result) and axes_of(result) not in (["time"], ["channel", "time"]):
        return result
    lone = [dim for dim in ("channel", "time") if result.sizes.get(dim) == 1]
    return result.isel(dict.fromkeys(lone, 0))


def settings(stored: xr.Dataset) -> dict[str, Any]:
    """The settings as they were given, with their defaults."""
    return json.loads(stored.attrs.get("settings", "{}"))


def alpha(result: xr.Dataset) -> float:
    return used(result).get("alpha", 0.05)


def coverage(result: xr.Dataset) -> str:
    """The name of the result's intervals, such as "95% CI"."""
    return f"{100 * (1 - alpha(result)):g}% CI"


def about_test(result: xr.Dataset, attribute: str, test: str = "") -> Any:
    """What a p-value says of itself, such as its `tails`. The default is the estimate's first."""
    return described(result)[test or presentation(result).tests[0]].attrs[attribute]


def is_tested(result: xr.Dataset) -> bool:
    return presentation(result).tests[0] in result


def correction(result: xr.Dataset) -> str:
    """The correction over time and channels that ran."""
    if not is_tested(result):
        return "none"
    return about_test(result, "correction")


def is_two_tailed(result: xr.Dataset) -> bool:
    """Whether a negative value can be a finding. Without a test, maps of either sign count."""
    if not is_tested(result):
        return presentation(result).subjects != "score"
    return about_test(result, "tails") == 2


def has_estimate(result: xr.Dataset) -> bool:
    """Whether the result scores models or contrasts."""
    shown = presentation(result)
    return bool(shown.claim) and shown.estimate in result


def estimate(result: xr.Dataset) -> xr.DataArray:
    """The group's values that `p_group` is about. Models, or contrasts, come first."""
    return result[presentation(result).estimate]


def axes_of(result: xr.Dataset) -> list[str]:
    """The estimate's dimensions besides its labels: `channel`, `time`, both or neither."""
    if not has_estimate(result):
        return []
    return [str(dim) for dim in estimate(result).dims if dim not in _LABEL_DIMS]


def has_conditions(result: xr.Dataset) -> bool:
    """Whether `by` gave each condition scores of its own. Most readings need one of them."""
    return has_estimate(result) and "condition" in estimate(result).dims


def is_single_score(result: xr.Dataset) -> bool:
    """Whether each model has one score."""
    return has_estimate(result) and not axes_of(result) and "model" in result.dims


def is_signed_map(result: xr.Dataset) -> bool:
    """Whether channels may have opposite signs, so that their mean would hide an effect."""
    return estimate(result).sizes.get("channel", 1) > 1 and is_two_tailed(result)


def interval(result: xr.Dataset) -> xr.DataArray | None:
    """The estimate's interval along `bound`, if there is one."""
    ends = result.get(presentation(result).interval)
    if ends is None or ends.isnull().all():
        return None
    return ends.transpose("bound", ...)


def table(result: xr.Dataset, name: str) -> pd.DataFrame:
    """A table such as "interval", with its columns' short names. It is empty if there is none.

    If one condition or contrast was selected from the result, only its rows remain.
    """
    rows = columns(result, name).rename(columns=lambda column: column.removeprefix(f"{name}_"))
    for dim in ("condition", "contrast"):
        if dim in rows and dim in result.coords and result[dim].ndim == 0:
            rows = rows[rows[dim] == result[dim].item()].drop(columns=dim)
    return rows


def needed_tests(result: xr.Dataset) -> list[str]:
    """The p-values that a finding needs, less a first test that could not pass."""
    shown = presentation(result)
    tests = shown.tests if shown.testable else shown.tests[1:]
    return [name for name in tests if name in result]


def weak_tests(result: xr.Dataset) -> list[str]:
    """The needed tests that could miss even a large effect, for want of subjects or draws."""
    return [test for test in needed_tests(result) if not about_test(result, "testable", test)]


def word_tests_of_difference(result: xr.Dataset) -> list[str]:
    """The tests of whether one model's lead over another holds for new words."""
    return [name for name in _WORD_TESTS_OF_DIFFERENCE if name in result]


def passes_any_test(result: xr.Dataset) -> xr.DataArray:
    """Where `estimate` passes at least one of the tests that it needs."""
    passed = xr.zeros_like(estimate(result), bool)
    for test in needed_tests(result):
        passed |= result[test].variable < alpha(result)
    return passed


def passes_tests(result: xr.Dataset) -> xr.DataArray:
    """Where `estimate` passes every test that it needs, for as long as `min_duration` asks."""
    shown, values = presentation(result), estimate(result)
    passed = xr.full_like(values, shown.testable, bool)
    if "time" in values.dims and shown.testable:
        passed = listed(result, shown.table, values)
    for test in needed_tests(result):
        passed &= result[test].variable < alpha(result)
    return passed


def significant(result: xr.Dataset) -> xr.DataArray:
    """The points that count, in sentences, figures and tables alike."""
    passed = passes_tests(result) & clear_of_counts(result)
    if "countable" in result:  # A view counts only where the scores do that it was made of.
        passed &= result["countable"]
    is_course = passed.dims[1:] in (("time",), ("channel", "time"))
    if is_course and correction(result) == "fdr":
        passed = _without_faint_stretches(passed, estimate(result))
    return passed


def _without_faint_stretches(passed: xr.DataArray, values: xr.DataArray) -> xr.DataArray:
    """The mask (model, [channel], time) without the stretches that are `FAINT` beside the peak.

    FDR allows a few false points beside a true effect, and in speech an effect has faint echoes at
    the times of the neighbouring words.
    """
    masks = passed.values.reshape(len(passed), -1, passed.sizes["time"]).copy()
    sizes = np.where(masks, np.abs(values.values).reshape(masks.shape), 0).max(1)
    for mask, size in zip(masks, sizes, strict=True):
        for first, last in stretches(size > 0):
            if size[first : last + 1].max() < FAINT * size.max():
                mask[:, first : last + 1] = False
    return passed.copy(data=masks.reshape(passed.shape))


def listed(result: xr.Dataset, name: str, like: xr.DataArray) -> xr.DataArray:
    """The points of `like` (..., time) that lie in a table of intervals."""
    mask = np.zeros(like.shape, bool)
    rows = table(result, name)
    if len(rows):
        places = np.array([like.indexes[dim].get_indexer(rows[dim]) for dim in like.dims[:-1]])
        times = like["time"].values
        starts = times.searchsorted(rows["start"])
        stops = times.searchsorted(rows["stop"], "right")
        for place, start, stop in zip(places.T, starts, stops, strict=True):
            if place.min() >= 0:
                mask[(*place, slice(start, stop))] = True
    return xr.DataArray(mask, like.coords, like.dims)


def stretches(mask: np.ndarray) -> list[tuple[int, int]]:
    """The first and the last position of each run of true values."""
    edges = np.diff(mask.astype(int), prepend=0, append=0)
    return list(zip(np.flatnonzero(edges > 0), np.flatnonzero(edges < 0) - 1, strict=True))


def chance_level(result: xr.Dataset) -> xr.DataArray | None:
    """The mean score that chance gives, where that is not zero."""
    if "score_chance" not in result:
        return None
    return result["score_chance"].mean("subject")


def count_chance(result: xr.Dataset) -> xr.DataArray | None:
    """The mean score that unequal trial counts alone give, where they do and it is known."""
    if not presentation(result).count_bias:
        return None
    return chance_level(result)


def clear_of_counts(result: xr.Dataset) -> xr.DataArray:
    """Where that is below the score's interval or, with no interval, below half the score."""
    values, chance, ends = estimate(result), count_chance(result), interval(result)
    if chance is None:
        return xr.ones_like(values, bool)
    if ends is None:
        return values / 2 > chance
    return ends.sel(bound="lower", drop=True) > chance


def sparse(result: xr.Dataset) -> xr.DataArray:
    """The channels that under half the subjects have, and whose means are therefore noisy."""
    if "channel_subjects" not in result or "channel" not in axes_of(result):
        return xr.DataArray(False)
    counts = result["channel_subjects"]
    return counts < counts.max() / 2


def peaks(result: xr.Dataset) -> pd.DataFrame:
    """Each model's strongest point among those that pass the most. The best model is first.

    Of those points, the ones in `sparse` channels are the last choice.
    The columns are `value`, `found`, and `channel` and `time` where the estimate has them.
    """
    values = estimate(result)
    labels = values[values.dims[0]].values
    signed = values.values.reshape(len(labels), -1)
    passed = significant(result).values.reshape(signed.shape)
    found = np.asarray(passed.any(1))
    strength = np.abs(signed) if is_two_tailed(result) else signed
    standing = passed.astype(int) + passes_tests(result).values.reshape(signed.shape)
    standing += passes_any_test(result).values.reshape(signed.shape)
    standing = 2 * standing + ~sparse(result).broadcast_like(values).values.reshape(signed.shape)
    eligible = np.isfinite(strength) & (standing == standing.max(1, keepdims=True))
    best = np.where(eligible, strength, -np.inf).argmax(1)
    rows = np.arange(len(labels))
    ranking = pd.DataFrame({"value": signed[rows, best], "found": found}, pd.Index(labels, object))
    if values.ndim > 1:
        places = np.unravel_index(best, values.shape[1:])
        for dim, place in zip(values.dims[1:], places, strict=True):
            ranking[dim] = values[dim].values[place]
    size = strength[rows, best]
    if not presentation(result).shared_scale:
        size = _in_errors(result, ranking)
    return ranking.iloc[np.argsort(-size, kind="stable")]


def _in_errors(result: xr.Dataset, ranking: pd.DataFrame) -> np.ndarray:
    """Peaks of unlike units, in widths of their intervals. Without those, they keep their order."""
    ends = interval(result)
    if ends is None:
        return ranking["found"].to_numpy(float)
    widths = np.ptp(at_peaks(ends, ranking), axis=1)
    return np.abs(ranking["value"].to_numpy()) / np.where(widths > 0, widths, np.nan)


def at_peak(values: xr.DataArray, peak: pd.Series) -> np.ndarray:
    """A variable's values at one row of `peaks`."""
    place = {"model": peak.name, "contrast": peak.name, **peak}
    return values.sel({dim: place[dim] for dim in values.dims if dim in place}).values


def at_peaks(values: xr.DataArray, ranking: pd.DataFrame) -> np.ndarray:
    """A variable's values (row, ...) at every row of `peaks`."""
    places = {"model": ranking.index, "contrast": ranking.index, **ranking}
    positions = {
        dim: xr.Variable("row", values.indexes[dim].get_indexer(places[dim]))
        for dim in values.dims
        if dim in places
    }
    return values.variable.isel(positions).transpose("row", ...).values
