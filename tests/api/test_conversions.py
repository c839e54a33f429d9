import sys

import numpy as np
import pytest

import clusterrsa
from clusterrsa import InputError
from tests.report.helpers import QUICK, result, story


def test_an_erp_becomes_volts_at_its_own_times_and_places():
    erps = result("erp")
    moved = erps.assign_coords(channel_position=erps["channel_position"] * 0.9)
    values = moved["erp"].sel(condition="target").isel(channel=[3, 0])
    evoked = clusterrsa.to_evoked(values.T, moved)
    np.testing.assert_allclose(evoked.get_data(units="uV"), values, rtol=1e-6)
    np.testing.assert_allclose(evoked.times, values["time"], atol=1e-9)
    assert (evoked.ch_names, evoked.comment) == (list(values["channel"].values), "erp target")
    np.testing.assert_allclose(evoked.info["chs"][0]["loc"][:3], moved["channel_position"][3])


def test_scores_keep_their_values_and_times_between_samples():
    values = result("searchlight")["score_mean"].sel(model=["planted"])
    values = values.assign_coords(time=values["time"] + 0.013)
    evoked = clusterrsa.to_evoked(values)
    np.testing.assert_array_equal(evoked.data, values[0])
    np.testing.assert_allclose(evoked.times, values["time"], atol=1e-9)


def test_what_is_not_one_even_map_is_refused():
    erp = result("erp")["erp"]
    for values, message in [
        (erp, "along 'condition'"),
        (erp[0, 0], "'channel', 'time'"),
        (result("erp"), "one variable"),
        (erp[0].isel(time=[0, 1, 5]), "evenly spaced"),
    ]:
        with pytest.raises(InputError, match=message):
            clusterrsa.to_evoked(values)


@pytest.mark.parametrize("metric", ["correlation", "euclidean"])
def test_rsatoolbox_gives_the_same_scores(metric):
    rdm = pytest.importorskip("rsatoolbox.rdm")
    found = clusterrsa.rsa(*story(), metric=metric, estimator="plain", word_bootstrap=0, **QUICK)
    eeg, models = (clusterrsa.to_rdms(found[name]) for name in ("similarity", "model_similarity"))
    np.testing.assert_allclose(rdm.compare(eeg, models, "spearman"), found["score"], atol=1e-3)
    identical = 1 if metric == "correlation" else 0
    assert eeg.get_matrices()[2, 0, 1] == pytest.approx(identical - found["similarity"][2, 0, 1])
    assert list(eeg.rdm_descriptors["subject"]) == list(found["subject"].values)


def test_words_are_matched_by_label_and_keep_their_properties():
    pytest.importorskip("rsatoolbox")
    matrix = result("waveform")["grand_similarity"]
    rdms = clusterrsa.to_rdms(matrix.isel(word=[4, 1, 2]))
    assert list(rdms.pattern_descriptors["class"]) == list(matrix["word_class"].values[[4, 1, 2]])
    assert rdms.dissimilarities[0, 0] == pytest.approx(1 - matrix[4, 1])


def test_a_missing_rsatoolbox_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rsatoolbox.rdm", None)
    with pytest.raises(InputError, match="pip install rsatoolbox"):
        clusterrsa.to_rdms(result("waveform")["similarity"])
