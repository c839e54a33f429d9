import json

import mne
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from gensim.models import KeyedVectors

import clusterrsa
from clusterrsa import InputError
from tests.analyses.rsa.reference import QUICK, make_study


def test_every_form_of_model_gives_one_result(tmp_path):
    data, models = make_study(1, models=1)
    table = models["m0"].astype(np.float32)
    keyed = KeyedVectors(4)
    keyed.add_vectors(list(table.index), table.to_numpy())
    keyed.save_word2vec_format(tmp_path / "vectors.txt")
    forms = [
        keyed,
        table[::-1],
        (table.index, table.to_numpy()),
        dict(zip(table.index, table.to_numpy(), strict=True)),
        {word: tuple(vector) for word, vector in table.iterrows()},
        dict(table.iterrows()),
        clusterrsa.model_similarity(table, table.index),
        tmp_path / "vectors.txt",
    ]
    scores = [clusterrsa.rsa(data, form, **QUICK)["score"] for form in forms]
    for score in scores:
        xr.testing.assert_allclose(score, scores[0])


def test_channel_order_and_letter_case_do_not_matter():
    data, models = make_study(2)
    expected = clusterrsa.rsa(data, models, **QUICK)["score"]
    odd = data["s2"].isel(channel=[3, 1, 4, 0, 2])
    data["s2"] = odd.assign_coords(channel=odd["channel"].str.upper(), word=odd["word"].str.upper())
    xr.testing.assert_allclose(clusterrsa.rsa(data, models, **QUICK)["score"], expected)


def test_the_commonest_words_of_averages_are_those_of_their_trials():
    data, models = make_study(0)
    models |= {"frequency": {"property": "frequency"}}
    of_trials, of_averages = (
        clusterrsa.rsa(given, models, top=5, estimator="plain", **QUICK)
        for given in (data, clusterrsa.average(data))
    )
    for name in ("word_count", "score"):
        xr.testing.assert_allclose(of_averages[name], of_trials[name])


def test_averages_keep_their_counts_or_are_said_to_lack_them():
    data, models = make_study(0)
    erp = clusterrsa.average(data)["erp"]
    assert clusterrsa.rsa(erp, models, **QUICK).attrs["estimator"] == "count_corrected"
    (note,) = clusterrsa.rsa(erp.drop_vars("n_trials"), models, **QUICK).attrs["notes"]
    assert "give them as `n_trials`" in note


def test_every_form_of_word_table_gives_one_result(tmp_path):
    data, models = make_study(0, subjects=1)
    numbered = data["s0"].assign_coords(word=data["s0"]["word"].str[1:].astype(int))
    vectors = (range(9), models["m0"].to_numpy())
    table = pd.DataFrame({"Word": range(9), "age": np.arange(9) + 3.0})
    table.to_csv(tmp_path / "words.csv", index=False)
    for form in (table, table.reindex(range(10)), table["age"], tmp_path / "words.csv"):
        result = clusterrsa.rsa(numbered, vectors, words=form, **QUICK)
        np.testing.assert_array_equal(result["word_age"], table["age"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"words": ["w00"]}, "To choose words, use subset"),
        ({"workers": 0}, "at least 1"),
        ({"workers": "2"}, "a whole number"),
        ({"client": 3}, "a dask Client"),
        ({"seed": -1}, "from 0 up"),
        ({"data": "file.fif"}, r"\Asubject '1': the data is a str[^\n]*\Z"),
        ({"models": {"a": [["w00"], np.ones((1, 2))]}}, "which word each vector belongs to"),
    ],
)
def test_mistaken_arguments_get_a_message(changes, message):
    data, models = make_study(0, subjects=1)
    with pytest.raises(InputError, match=message):
        clusterrsa.rsa(**{"data": data, "models": models} | changes)


def test_the_noun_study(real_data):
    files = sorted((real_data / "nouns").glob("sub-*-epo.fif"))
    epochs = {file.name[4:6]: mne.read_epochs(file, verbose="error") for file in files}
    glove = {"path": real_data / "vectors/glove.6B.50d.subset.txt", "column": "gloss"}
    expected = json.loads((real_data / "nouns/expected.json").read_text())[
        "plain_waveform_spearman_glove"
    ]
    plain = clusterrsa.rsa(epochs, glove, estimator="plain", **QUICK)["score"].squeeze()
    assert plain.to_series().to_dict() == pytest.approx(expected, abs=1e-5)
    default = clusterrsa.rsa(epochs, glove, permutations=1000, bootstrap=0)
    assert default["p_group"] < 0.05 and default["p_words"] < 0.05
