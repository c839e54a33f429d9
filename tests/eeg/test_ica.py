import numpy as np
import pytest

from clusterrsa.errors import InputError
from tests.eeg.helpers import CHANNELS, CUT, ingest, make_raw, save

STEPS = {**CUT, "baseline": [-0.2, 0], "reference": "average", "online_reference": "Cz"}


def with_blinks(raw):
    blinks = np.zeros(raw.n_times)
    for start in range(380, raw.n_times - 60, 590):
        blinks[start : start + 60] = 300e-6 * np.hanning(60)
    spread = np.append(np.geomspace(0.6, 0.02, len(CHANNELS)), 1)
    raw[:, :] = raw.get_data() + np.outer(spread, blinks)
    return raw


def test_blinks_go_and_the_rest_stays(tmp_path):
    clean = ingest(save(make_raw(120), tmp_path / "a.fif"), None, STEPS)["eeg"]
    path = save(with_blinks(make_raw(120)), tmp_path / "a.fif")
    spoiled, cleaned = (ingest(path, None, {**STEPS, "ica": ica}) for ica in (False, True))
    assert len(cleaned.attrs["ica_removed"]) == 1
    assert abs(spoiled["eeg"] - clean).max() > 100
    # One of twelve dimensions of the signal goes with the blinks.
    assert (cleaned["eeg"] - clean).std() < 0.35 * clean.std()
    np.testing.assert_array_equal(cleaned["eeg"], ingest(path, None, {**STEPS, "ica": True})["eeg"])


def test_a_clean_recording_is_left_as_it_is(tmp_path):
    path = save(make_raw(60), tmp_path / "a.fif")
    before, after = (ingest(path, None, {**STEPS, "ica": ica}) for ica in (False, True))
    assert after.attrs["ica_removed"] == []
    np.testing.assert_allclose(after["eeg"], before["eeg"], atol=1e-4)


def test_one_channel_cannot_be_decomposed(tmp_path):
    path = save(make_raw(channels=["Cz", "VEOG"]), tmp_path / "a.fif")
    with pytest.raises(InputError, match="too little signal"):
        ingest(path, None, {**CUT, "ica": True})
