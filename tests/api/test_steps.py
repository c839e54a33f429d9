import json

import mne
import numpy as np
import pytest
import xarray as xr
from gensim.models import KeyedVectors

import clusterrsa
from clusterrsa import InputError
from tests.analyses.rsa.reference import QUICK, make_study, without


def test_the_steps_add_up_to_rsa():
    data, models = make_study(0)
    data["s1"] = without(data["s1"], "w03")
    whole = clusterrsa.rsa(
        data, models, features="time", estimator="count_corrected", permutations=0
    )
    neural = clusterrsa.similarity(clusterrsa.average(data), features="time")
    shuffled = np.random.default_rng(0).permutation(neural["word"].values)
    score = clusterrsa.compare(neural, clusterrsa.model_similarity(models, shuffled))
    steps = clusterrsa.group_test(score)
    for name in ("score", "p_group", "score_interval"):
        xr.testing.assert_allclose(steps[name], whole[name], atol=1e-6)


def matrix(first, second, third):
    values = [[1, first, second], [first, 1, third], [second, third, 1]]
    return xr.DataArray(values, {"word": list("abc"), "other_word": list("abc")})


def test_supplement_s2_averaging_matrices_can_mislead():
    subjects = xr.concat([matrix(0.25, 0.25, 0.3), matrix(0.4, 0.4, 0.3)], "subject")
    model = matrix(0.5, 0.2, 0.15)
    # The supplement's text gives these two signs the other way round.
    assert clusterrsa.compare(subjects, model, "pearson").round(2).values.tolist() == [-0.61, 0.61]
    assert clusterrsa.compare(subjects.mean("subject"), model, "pearson").round(2) == 0.61


def test_a_matrix_without_a_word_is_refused():
    with pytest.raises(InputError, match="lacks the words 'c'"):
        clusterrsa.compare(matrix(1, 2, 3), matrix(1, 2, 3)[:2, :2])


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
