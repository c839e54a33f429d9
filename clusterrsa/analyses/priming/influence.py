"""How much each group of pairs adds to the mean score, for comparing conditions over pairs."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.priming.design import PAIR
from clusterrsa.analyses.priming.effects import MAP, item_rows
from clusterrsa.analyses.priming.maps import Patterns, predictor_values, standardise
from clusterrsa.labelled.items import word_groups

WORD_GROUPS = 50
# Keeps the slope of Fisher's z finite at a perfect correlation.
_LEAST_UNEXPLAINED = 1e-3
# A group that decides the fit alone would have a leverage of 1.
_LEAST_LEFT = 0.1


def pair_influence(
    subjects: Mapping[str, xr.Dataset],
    similarities: Sequence[xr.Dataset],
    covariates: Sequence[xr.Dataset],
) -> xr.Dataset:
    """`influence` (word_group, model, channel, time) on the subjects' mean Fisher z.

    For unit vectors x and y over pairs, that of one pair is (x y - r (x² + y²) / 2) / (1 - r²).
    Pairs that share a word are not independent, so they are grouped by the role that recurs more.
    A group pulls the fit toward itself, which dividing by 1 - its leverage undoes.
    """
    items = similarities[0]
    role = min(PAIR[::-1], key=lambda name: len(set(items[name].values)))
    shape = next(iter(subjects.values()))["effect"].shape[1:]
    total = np.zeros((WORD_GROUPS, len(similarities), np.prod(shape)), np.float32)
    scored = np.zeros(total.shape[1:], np.float32)
    for subject in sorted(subjects):
        effects = subjects[subject]
        own = effects.isel(item=item_rows(items, effects) >= 0)
        if not own.sizes["item"]:
            continue
        patterns = Patterns.of(standardise(own, covariates))
        groups = word_groups(pd.Series(own[role].values), WORD_GROUPS)
        members = (groups == np.arange(WORD_GROUPS)[:, None]).astype(np.float32)
        squares = patterns.unit**2
        for model, x in enumerate(patterns.weights(predictor_values(similarities, own).T)):
            r = x @ patterns.unit
            leverage = members @ (x**2 + (patterns.basis**2).sum(1) + 1 / len(x))
            terms = (members * x) @ patterns.unit
            terms -= r * (members @ squares + (members @ x**2)[:, None]) / 2
            terms /= np.maximum(1 - leverage, _LEAST_LEFT)[:, None]
            total[:, model] += terms / np.maximum(1 - r**2, _LEAST_UNEXPLAINED)
            scored[model] += patterns.defined.ravel() & x.any()
    mean = (total / np.maximum(scored, 1)).reshape(*total.shape[:2], *shape)
    return xr.Dataset({"influence": (("word_group", "model", *MAP), mean)})
