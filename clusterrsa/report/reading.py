"""What a result of any kind says: which values were tested, where they peak, and what passed."""

import json
from collections.abc import Iterable
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.schema import columns

_COMPARATORS = {
    "spearman": ("Spearman", "ρ"),
    "partial": ("Spearman", "ρ"),
    "pearson": ("Pearson", "r"),
    "rho_a": ("Spearman", "ρa"),
    "tau_a": ("Kendall", "τa"),
    "cosine": ("Cosine", "similarity"),
}
_TWO_TAILED = ("priming", "erp")
# The name, the unit and the scale in which each behavioural measure is shown.
MEASURES = {"accuracy": ("Accuracy", "%", 100), "reaction_time": ("Reaction time", "ms", 1000)}


def settings(result: xr.Dataset) -> dict[str, Any]:
    return json.loads(result.attrs.get("settings", "{}"))


def kind(result: xr.Dataset) -> str:
    return result.attrs.get("kind", "")


def alpha(result: xr.Dataset) -> float:
    return settings(result).get("alpha", 0.05)


def coverage(result: xr.Dataset) -> str:
    """The name of the result's intervals, such as "95% CI"."""
    return f"{100 * (1 - alpha(result)):g}% CI"


def correction(result: xr.Dataset) -> str:
    """The correction that ran on a result over time."""
    # The default depends on the data, so the settings may name none, or another.
    ran = result.attrs.get("correction") or settings(result).get("correction")
    return ran or ("cluster" if "cluster_p" in result else "fdr")


def subject_count(result: xr.Dataset) -> int:
    if "included" in result:
        return int(result["included"].sum())
    return result.sizes.get("subject") or int(result["n_subjects"].max())


def statistic(result: xr.Dataset) -> tuple[str, str]:
    """The name and the symbol of the score, such as ("Spearman", "ρ")."""
    if kind(result) == "encoding":
        return "Held-out", "Δr" if "gain" in result else "r"
    own = settings(result)
    name, symbol = _COMPARATORS[own.get("comparator", "spearman")]
    name, symbol = ("Pearson", "r") if kind(result) == "priming" else (name, symbol)
    return f"Partial {name}" if own.get("covariates") else name, symbol


def tested(result: xr.Dataset) -> str:
    """The variable of subjects' values that `p_group` tests."""
    return next(name for name in ("gain", "adjusted_score", "score") if name in result)


def estimate(result: xr.Dataset) -> xr.DataArray:
    """The group's values that `p_group` is about. Models, or contrasts, come first."""
    if kind(result) in _TWO_TAILED:
        return result["difference" if kind(result) == "erp" else "score"]
    return result[f"{tested(result)}_mean"]


def decimals(result: xr.Dataset) -> int:
    """How many to print: three, or more if the largest estimate would not have two digits."""
    if kind(result) == "erp":
        return 2
    largest = np.abs(np.nan_to_num(estimate(result).values)).max()
    return int(np.clip(1 - np.floor(np.log10(largest or 1)), 3, 6))


def table(result: xr.Dataset, name: str) -> pd.DataFrame:
    """A table such as "interval", with its columns' short names. It is empty if there is none."""
    return columns(result, name).rename(columns=lambda column: column.removeprefix(f"{name}_"))


def significant(result: xr.Dataset) -> xr.DataArray:
    """Where `estimate` passes every test that ran."""
    values = estimate(result)
    if "time" in values.dims:
        return listed(result, "interval", values)
    passed = result["p_group"] < alpha(result)
    return passed & (result["p_words"] < alpha(result)) if "p_words" in result else passed


def listed(result: xr.Dataset, name: str, like: xr.DataArray) -> xr.DataArray:
    """The points of `like` that lie in a table of intervals."""
    mask, rows = np.zeros(like.shape, bool), table(result, name)
    if len(rows):
        places = np.array([like.indexes[dim].get_indexer(rows[dim]) for dim in like.dims[:-1]])
        times = like["time"].values
        starts, stops = times.searchsorted(rows["start"]), times.searchsorted(rows["stop"], "right")
        for place, start, stop in zip(places.T, starts, stops, strict=True):
            if place.min() >= 0:
                mask[(*place, slice(start, stop))] = True
    return xr.DataArray(mask, like.coords, like.dims)


def peaks(result: xr.Dataset) -> pd.DataFrame:
    """Each model's strongest point, a significant one if there is any. The best model is first.

    The columns are `value`, `found`, and `channel` and `time` where the result has them.
    """
    values, passed = estimate(result), significant(result).values
    strength = np.abs(values.values) if kind(result) in _TWO_TAILED else values.values
    rows = []
    for own, signed, found in zip(strength, values.values, passed, strict=True):
        eligible = np.isfinite(own) & (found | ~found.any())
        place = np.unravel_index(np.where(eligible, own, -np.inf).argmax(), own.shape)
        where = {
            dim: values[dim].values[at] for dim, at in zip(values.dims[1:], place, strict=True)
        }
        rows.append({"value": signed[place], "size": own[place], "found": found.any(), **where})
    ranking = pd.DataFrame(rows, pd.Index(values[values.dims[0]].values, object))
    return ranking.sort_values("size", ascending=False, kind="stable").drop(columns="size")


def leading_models(results: Iterable[xr.Dataset]) -> list[str]:
    """Each result's best model, then each one's second best, and so on."""
    rankings = [peaks(result).index for result in results if "model" in result.dims]
    return list(dict.fromkeys(filter(None, chain(*zip_longest(*rankings)))))


def at_peak(values: xr.DataArray, peak: pd.Series) -> np.ndarray:
    """A variable's values at one row of `peaks`."""
    place = {"model": peak.name, "contrast": peak.name, **peak}
    return values.sel({dim: place[dim] for dim in values.dims if dim in place}).values


def chance_level(result: xr.Dataset) -> xr.DataArray | None:
    """The mean score that chance gives, where that is not zero."""
    return result["score_chance"].mean("subject") if "score_chance" in result else None


def main_components(result: xr.Dataset) -> pd.DataFrame:
    """The components after word onset that reach half the highest power. The rest are ripples."""
    after = table(result, "component").sort_values("gfp", ascending=False)
    after = after[after["peak_time"] > 0]
    strong = after[after["gfp"] >= after["gfp"].max() / 2]
    return strong.drop_duplicates(["start", "stop"]).sort_values("peak_time")


def word_classes(result: xr.Dataset) -> np.ndarray:
    """Each word's `class`, or else its first property that makes a few groups. Else all are ""."""
    words = result.sizes["word"]
    for name in sorted(map(str, result.coords), key=lambda name: name != "word_class"):
        values = result[name].values
        is_property = name.startswith("word_") and values.dtype == object
        if is_property and 1 < len(set(values)) <= min(12, words // 2):
            return values
    return np.full(words, "", object)


def word_counts(result: xr.Dataset) -> np.ndarray:
    return result["n_trials"].sum("subject").values


def is_single_score(result: xr.Dataset) -> bool:
    """Whether each subject has one score for each model."""
    return "score_mean" in result and "time" not in result.dims


def on_scalp(result: xr.Dataset) -> np.ndarray:
    """Which channels a scalp map can show: those of known position, if there are four or more."""
    known = np.isfinite(result["channel_position"].values).all(1)
    return known & (known.sum() >= 4)
