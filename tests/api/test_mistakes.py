import numpy as np
import pytest
import xarray as xr

import clusterrsa
from clusterrsa import InputError
from clusterrsa.api.selection import select
from clusterrsa.eeg import given_trials

MAP = xr.DataArray(np.ones((2, 3)), {"channel": ["Cz", "Pz"], "time": [0, 0.1, 0.2]})


@pytest.mark.parametrize(
    "call",
    [
        clusterrsa.open_results,
        clusterrsa.open_responses,
        clusterrsa.open_quality,
        clusterrsa.query,
        clusterrsa.write_report,
        lambda out: clusterrsa.open_trials(out, "01"),
        lambda out: clusterrsa.train("corpus.txt", out, method="cbow"),
        lambda corpus: clusterrsa.train(corpus, "vectors.vec", method="cbow"),
    ],
)
def test_what_is_no_path_is_refused(call):
    with pytest.raises(InputError, match="must be a path, not NoneType"):
        call(None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: clusterrsa.query("out", "main", "score", sel="time=0.3"), "sel must be a dict"),
        (lambda: clusterrsa.to_evoked(MAP, "out"), "second argument"),
        (lambda: clusterrsa.train("a", "a.vec", method="cbow", workers=None), "whole number"),
        (lambda: clusterrsa.train("a", "a.vec", method="fasttext", buckets=10**11), "buckets"),
        (lambda: given_trials(MAP, "word"), "columns must be a dict"),
        (lambda: select(MAP.to_dataset(name="x"), MAP.dims, {1: 1}), "no 1 to select"),
        (lambda: select(MAP.to_dataset(name="x"), MAP.dims, {"time": slice([], 1)}), "a number"),
        (lambda: select(MAP.to_dataset(name="x"), MAP.dims, {"channel": "Cz,Pz"}), "by itself"),
    ],
)
def test_a_wrong_argument_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_channel_that_the_result_does_not_place_takes_its_standard_position():
    stored = xr.Dataset({"channel_position": (("channel", "axis"), [[0, 0, 0.1]])})
    evoked = clusterrsa.to_evoked(MAP, stored.assign_coords(channel=["Cz"]))
    assert evoked.info["chs"][0]["loc"][2] == 0.1 and evoked.info["chs"][1]["loc"][1] < 0


@pytest.mark.parametrize("rows", [[], ["glove"]])
def test_a_model_without_an_interval_selects_no_row_and_a_misspelt_one_is_refused(rows):
    column = {"interval_model": ("interval", np.array(rows, object))}
    stored = xr.Dataset(column, {"model": ["glove", "elmo"]})
    assert select(stored, ["interval"], {"model": "elmo"}).sizes["interval"] == 0
    with pytest.raises(InputError, match="Did you mean 'elmo'"):
        select(stored, ["interval"], {"model": "elm"})
