import numpy as np
import pytest
import xarray as xr

import clusterrsa
from clusterrsa import InputError
from tests.analyses import single_trials
from tests.analyses.priming import helpers


def unplaced(data):
    return [
        trials.assign_coords(channel=[f"E{n}" for n in range(trials.sizes["channel"])])
        for trials in data.values()
    ]


@pytest.mark.parametrize("kind", ["priming", "erp", "encoding"])
def test_the_default_correction_does_without_a_montage(kind):
    data, models, *_ = single_trials.study() if kind == "encoding" else helpers.study()
    models = None if kind == "erp" else models
    placed = clusterrsa.analyse(kind, data, models, permutations=20)
    assert placed.attrs["correction"] == "cluster"
    result = clusterrsa.analyse(kind, unplaced(data), models, permutations=20)
    asked = clusterrsa.analyse(kind, unplaced(data), models, permutations=20, correction="max")
    assert result.attrs["correction"] == "max" and result["p_group"].equals(asked["p_group"])
    (note,) = set(result.attrs["notes"]) - set(asked.attrs["notes"])
    assert 'the correction is "max"' in note
    for settings in ({"correction": "cluster"}, {"cluster_alpha": 0.01}):
        with pytest.raises(InputError, match="no stored position"):
            clusterrsa.analyse(kind, unplaced(data), models, **settings)


def test_a_searchlight_without_a_montage_is_offered_what_can_work():
    data, models = single_trials.study()
    with pytest.raises(InputError, match='or use features = "time"'):
        clusterrsa.rsa(unplaced(data), models["a"], features="searchlight")


@pytest.mark.parametrize("kind", ["rsa", "trial_rsa", "encoding", "priming", "erp", "behavior"])
def test_every_p_value_describes_itself(kind):
    paired = kind in ("priming", "erp", "behavior")
    data, models, *_ = helpers.study() if paired else single_trials.study()
    settings = {} if kind == "behavior" else {"permutations": 20}
    result = clusterrsa.analyse(
        kind, data, None if kind in ("erp", "behavior") else models, **settings
    )
    p_values = [result[name].attrs for name in result if name.startswith("p_")]
    assert len(p_values) > 1
    for attrs in p_values:
        assert attrs["tested"] in result and attrs["tails"] in (1, 2)
        assert attrs["resampled"] in ("subjects", "words", "subjects and words", "pairs")
        assert attrs["correction"] in ("none", "fdr", "cluster")


def test_a_map_of_one_point_has_the_p_of_that_point():
    rng, x = np.random.default_rng(0), np.linspace(-1, 1, 20)
    columns = {"word": [f"w{number}" for number in range(20)], "x": x, "side": x > 0}
    labels = {name: ("trial", column) for name, column in columns.items()}
    labels |= {"channel": ["Cz"], "time": [0.4]}
    dims = "trial", "channel", "time"
    data = [xr.DataArray(rng.normal(size=(20, 1, 1)), labels, dims) for _ in range(9)]
    for result in (
        clusterrsa.regression(data, {"property": "x"}, permutations=99, bootstrap=0),
        clusterrsa.erp(data, by="side", permutations=99),
    ):
        assert result["p_group"].item() == result["p_group_uncorrected"].item() < 1


def test_the_maximum_statistic_finds_a_large_effect_in_eight_subjects():
    values = np.random.default_rng(0).normal(size=(8, 100))
    values[:, 50] += 6
    score = xr.DataArray(values, {"subject": range(8), "time": np.arange(100) / 100})
    result = clusterrsa.group_test(score, correction="max", permutations=999, bootstrap=0)
    assert np.flatnonzero(result["p_group"].squeeze() < 0.05).tolist() == [50]
    assert '"flip_statistic": "t"' in result.attrs["used"]
