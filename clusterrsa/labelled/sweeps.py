"""Sweeps: the layers or context lengths of one model, which are labelled `NAME:STEP`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.kernels import group
from clusterrsa.labelled.nulls import MAP_DIMS
from clusterrsa.schema import Variable

VARIABLES = {
    "sweep_name": Variable("Sweep: the model whose layers or context lengths were scored"),
    "sweep_best": Variable("Sweep: the label with the highest score, averaged over any map"),
    "sweep_score": Variable("Sweep: that score, which having been chosen tends to be too high"),
    "sweep_lower": Variable("Sweep: lower end of an interval that allows for the choice"),
    "sweep_upper": Variable("Sweep: upper end of that interval"),
    "sweep_candidates": Variable("Sweep: the labels that could be the best, separated by commas"),
}


def sweep_names(labels: Sequence[object]) -> list[str]:
    """The sweep that each model belongs to, or "". Word averages make a sweep of their own."""
    names = []
    for label in map(str, labels):
        suffix = ":average" if label.endswith(":average") else ""
        entry, colon, _ = label.removesuffix(suffix).partition(":")
        names.append(entry + suffix if colon else "")
    sizes = Counter(names)
    return [name if sizes[name] > 1 else "" for name in names]


def families(values: xr.DataArray, joint: Sequence[str] = ()) -> np.ndarray:
    """A number for each map of `values`. A sweep's maps share one, as do those along `joint`."""
    dims = [dim for dim in values.dims if dim not in ("subject", *MAP_DIMS)]
    numbers = np.zeros((), int)
    for dim in dims:
        codes = np.arange(values.sizes[dim])
        if dim in joint:
            codes = 0 * codes
        elif dim == "model":
            names = sweep_names(values[dim].values.tolist())
            keys = [name or code for name, code in zip(names, codes, strict=True)]
            codes = pd.factorize(np.array(keys, object))[0]
        numbers = numbers[..., None] * len(codes) + codes
    return numbers.ravel()


def sweep_table(score: xr.DataArray, alpha: float, seed: int) -> xr.Dataset:
    """Each sweep's best model, from scores (subject, model, ...) averaged over any map.

    The interval is one of a set that covers all the sweep's models at once, so it covers
    whichever was chosen.
    """
    labels = score["model"].values
    names = np.array(sweep_names(labels.tolist()))
    if (names == "").all():
        return xr.Dataset()
    maps = score.values.reshape(*score.shape[:2], -1)
    means = group.mean(np.moveaxis(maps, 2, 0))
    rows = []
    for name in dict.fromkeys(names[names != ""]):
        members = (names == name) & np.isfinite(means).any(0)
        if members.any():
            rows.append([str(name), *_best(means[:, members], labels[members], alpha, seed)])
    table = pd.DataFrame(rows, columns=list(VARIABLES))
    kinds = dict.fromkeys(["sweep_score", "sweep_lower", "sweep_upper"], float)
    return xr.Dataset(
        {key: ("sweep", table[key].to_numpy(kinds.get(key, object))) for key in table}
    )


def _best(values: np.ndarray, labels: np.ndarray, alpha: float, seed: int) -> list:
    """The best label of (subject, model), its mean and interval, and the candidates."""
    mean = group.mean(values)
    best = int(mean.argmax())
    reach = group.simultaneous_reach(values, alpha, seed)[best]
    # A model is ruled out if it lies below another by more than all differences can err at once.
    first, second = np.triu_indices(len(labels), 1)
    differences = values[:, first] - values[:, second]
    lead = group.mean(differences)
    margin = group.simultaneous_reach(differences, alpha, seed)
    beaten = np.union1d(second[lead > margin], first[-lead > margin])
    candidates = ", ".join(np.delete(labels, beaten))
    return [labels[best], mean[best], mean[best] - reach, mean[best] + reach, candidates]
