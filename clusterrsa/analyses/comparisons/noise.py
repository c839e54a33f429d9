"""Whether groups differ in noise, which alone would make their scores differ.

A correlation with a model shrinks with noise: at most in proportion to trials / variance. So a
difference that holds both as it is, and with scores scaled by variance / trials, is not due to it.
"""

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.labelled.between import Between
from clusterrsa.labelled.trials import PIECE_BYTES, View, read_patterns

CAUSES = {"noise_level": "noise", "trial_count": "trial counts"}
_MOST_PAIRS, _FEWEST_REPEATS = 1000, 20
# Groups count as unequal if they differ by this ratio, at this p.
_RATIO, _ALPHA = 1.03, 0.05


def noise_level(trials: xr.Dataset, view: View) -> xr.Dataset:
    """A trial's standard deviation, from the differences between trials of one word.

    Where too few words repeat, successive trials stand in for those.
    """
    view, codes = view.own(trials), pd.factorize(trials["word"].values)[0]
    order = np.argsort(codes, kind="stable")
    alike = np.flatnonzero(np.diff(codes[order]) == 0)
    if len(alike) < _FEWEST_REPEATS:
        order, alike = np.arange(len(codes)), np.arange(len(codes) - 1)
    if not len(alike):
        return xr.Dataset({"noise_level": np.nan})
    most = int(np.clip(PIECE_BYTES // (4 * view.size), 1, _MOST_PAIRS))
    alike = alike[np.unique(np.linspace(0, len(alike) - 1, most).astype(int))]
    differences = read_patterns(trials, order[alike], view)
    differences -= read_patterns(trials, order[alike + 1], view)
    return xr.Dataset({"noise_level": np.sqrt(np.mean(differences**2, dtype=float) / 2)})


def confounds(between: Between, quality: xr.Dataset) -> list[str]:
    """The variables among `CAUSES` that follow what subjects are compared by."""
    from scipy.special import stdtrit

    reach = 1 if between.groups else 2 * between.values.std()
    found = []
    for name in CAUSES:
        values = quality[name].sel(subject=between.values.index.to_numpy(object)).values
        usable = values > 0
        regression = between.regression(usable)
        if regression is None:
            continue
        estimate, error, freedom = regression.estimates(np.log(values[usable])[:, None])
        critical = stdtrit(np.nan_to_num(freedom, nan=1), 1 - _ALPHA / 2 / len(estimate))
        size = np.abs(estimate)
        if ((size > critical * error) & (size * reach > np.log(_RATIO))).any():
            found.append(name)
    return found


def rescaled(score: xr.DataArray, quality: xr.Dataset, causes: list[str]) -> xr.DataArray:
    """The scores with the most that each cause could do undone, along the dimension `scaling`."""
    undoing = {
        "noise_level": quality["noise_level"] ** 2,
        "trial_count": 1 / quality["trial_count"],
    }
    factors = [undoing[cause] for cause in causes]
    if len(factors) == 2:
        factors.append(factors[0] * factors[1])
    return (xr.concat(factors, "scaling") * score).transpose("subject", "scaling", ...)
