"""Lists whose order or whose pairs could pass for an effect."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clusterrsa
from clusterrsa.analyses.priming import influence, maps
from clusterrsa.analyses.priming.effects import MAP, item_labels
from clusterrsa.labelled.items import word_groups
from tests.analyses.priming.helpers import targets

PAIRS = 80
QUICK = {"permutations": 199, "controls": False, "correction": "max", "workers": 1}


def test_drift_is_no_finding_in_a_list_that_begins_with_its_related_pairs():
    rng = np.random.default_rng(0)
    strength = (np.arange(PAIRS) < 30) + 0.5 * rng.normal(size=PAIRS)
    noise = rng.normal(size=(PAIRS, 1, 2))
    habituation = 5 * np.exp(-np.arange(PAIRS) / 40)

    def p(response, **columns):
        trials = targets(noise + response[:, None, None], strength=strength, **columns)
        return clusterrsa.priming(trials, ["strength"], **QUICK)["p_group"].min()

    onsets = 2.0 * np.arange(PAIRS)
    assert p(habituation) < 0.05 < p(habituation, onset=onsets)
    assert p(habituation + 1.5 * strength, onset=onsets) < 0.05


@pytest.mark.parametrize("slopes", [(1, 1), (0, 2)])
def test_conditions_with_other_pairs_differ_only_if_their_slopes_do(slopes):
    rng = np.random.default_rng(1)
    strength, own = rng.normal(size=(2, PAIRS))
    response = strength * np.tile(slopes, PAIRS // 2) + own
    columns = {"strength": strength, "task": np.tile(["a", "b"], PAIRS // 2)}
    data = [
        targets(response[:, None, None] + 0.3 * rng.normal(size=(PAIRS, 1, 2)), **columns)
        for _ in range(12)
    ]
    result = clusterrsa.priming(data, ["strength"], by="task", **QUICK)
    assert result["p_condition_difference"].min() < 0.05
    assert (result["p_condition_difference_words"].min() < 0.05) == (slopes[0] != slopes[1])


def test_the_influence_of_pairs_is_what_leaving_them_out_takes_away():
    rng = np.random.default_rng(2)
    items = pd.DataFrame({role: [f"{role}{k}" for k in range(400)] for role in ("prime", "word")})
    similarity = rng.normal(size=len(items))
    effect = 0.5 * similarity + rng.normal(size=len(items))
    effects = xr.Dataset({"effect": (("item", *MAP), effect[:, None, None])}, item_labels(items))
    found = influence.pair_influence({"s": effects}, [maps.predictor(similarity, "m", items)], [])

    def z(kept):
        return np.arctanh(np.corrcoef(similarity[kept], effect[kept])[0, 1])

    groups = word_groups(items["word"], influence.WORD_GROUPS)
    slow = [z(groups >= 0) - z(groups != group) for group in range(influence.WORD_GROUPS)]
    np.testing.assert_allclose(found["influence"].values.ravel(), slow, atol=0.002)
