"""Which models, channels and times a figure shows where it has no room for all."""

from collections.abc import Iterable
from itertools import chain, zip_longest

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.labelled.sweeps import sweep_names
from clusterrsa.report import reading


def one_of_each_sweep(ranked: pd.Index) -> pd.Index:
    """The ranked models, less those that a better layer or context stands for."""
    labels = list(ranked)
    families = [own or label for own, label in zip(sweep_names(labels), labels, strict=True)]
    return ranked[~pd.Index(families).duplicated()]


def strongest(result: xr.Dataset, most: int) -> pd.Index:
    """All models from the best or, if they are too many, the best of each sweep and the others.

    Significant models come first, and those without a value are left out.
    Like layers would otherwise crowd out the controls.
    """
    ranking = reading.peaks(result)
    if ranking["value"].notna().any():
        ranking = ranking.dropna(subset="value")
    ranked = ranking.sort_values("found", ascending=False, kind="stable").index
    if len(ranked) <= most:
        return ranked
    return one_of_each_sweep(ranked)[:most]


def leading_models(results: Iterable[xr.Dataset]) -> list[str]:
    """Each result's best model, then each one's second best, and so on. Further layers are last."""
    rankings = []
    for result in results:
        if reading.has_conditions(result):
            parts = [result.sel(condition=own) for own in result["condition"].values]
            rankings += [reading.peaks(part).index for part in parts]
        elif "model" in result.dims:
            rankings.append(reading.peaks(result).index)
    best = chain(*zip_longest(*map(one_of_each_sweep, rankings)))
    every = chain(*zip_longest(*rankings))
    return list(dict.fromkeys(filter(None, chain(best, every))))


def shown_places(result: xr.Dataset) -> pd.DataFrame:
    """Like `reading.peaks`. A comparison that found nothing is shown at the model's own peak.

    Its own strongest point would be the largest noise, which looks like an effect.
    """
    places = reading.peaks(result)
    for dim in reading.axes_of(result):
        if f"model_peak_{dim}" in result:
            usual = result[f"model_peak_{dim}"].loc[places.index.to_numpy(object)].values
            places[dim] = np.where(places["found"], places[dim], usual)
    return places


def timed_models(result: xr.Dataset) -> list[str]:
    """The models whose `peak_time` lies where they are significant. Noise has no latency."""
    if "peak_time" not in result or "time" not in reading.axes_of(result):
        return []
    if reading.is_signed_map(result):
        return []
    passed = reading.significant(result)
    if "channel" in passed.dims:
        passed = passed.any("channel")
    samples = result.indexes["time"].get_indexer(result["peak_time"].values, method="nearest")
    timed = result["model"].values[passed.values[np.arange(len(samples)), samples]]
    return [model for model in reading.peaks(result).index if model in timed]
