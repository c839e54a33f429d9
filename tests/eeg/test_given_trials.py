import mne
import numpy as np
import pytest
import xarray as xr

from clusterrsa.eeg import given_trials, split_subjects
from clusterrsa.errors import InputError
from tests.eeg.helpers import (
    CHANNELS,
    ONSETS,
    WORDS,
    drops,
    ingest,
    listed,
    make_epochs,
    make_raw,
    save,
)


def array(dim="trial", **coords):
    values = np.random.default_rng(0).normal(size=(6, 2, 3)).astype(np.float32)
    coords = {name: (dim, column) for name, column in {"word": WORDS, **coords}.items()}
    coords |= {"channel": ["Cz", "Pz"], "time": [0, 0.1, 0.2]}
    return xr.DataArray(values, coords, (dim, "channel", "time"))


def test_epochs_give_what_their_file_gives(tmp_path):
    epochs = make_epochs({"Word": WORDS, "onset": ONSETS[::-1]}, channels=[*CHANNELS, "HEOG"])
    epochs.info["bads"] = ["Pz"]
    before = epochs.get_data()
    trials = given_trials(epochs, subject="a")
    xr.testing.assert_allclose(trials, ingest(save(epochs, tmp_path / "a-epo.fif")), atol=1e-4)
    assert listed(trials, "word") == WORDS[::-1]
    np.testing.assert_array_equal(epochs.get_data(), before)


def test_epochs_that_are_not_yet_loaded_lose_their_bad_trials():
    raw = make_raw()
    raw["C3", 400:402] = 1e-3
    events, names = mne.events_from_annotations(raw, verbose="error")
    epochs = mne.Epochs(raw, events, names, reject={"eeg": 5e-4}, verbose="error")
    trials = given_trials(epochs)
    assert listed(trials, "word") == WORDS[1:]
    assert trials.attrs["baselined"]
    np.testing.assert_allclose(trials["eeg"], epochs.get_data(CHANNELS) * 1e6, atol=1e-4)


def test_evokeds_carry_their_counts():
    epochs = make_epochs({"word": ["a", "b", "a"]})
    evokeds = [epochs[f"word == '{word}'"].average() for word in "ab"]
    evokeds[0].comment, evokeds[1].comment = "ab"
    trials = given_trials(evokeds)
    assert (listed(trials, "word"), listed(trials, "n_trials")) == (["a", "b"], [2, 1])


def test_ordered_float32_is_not_copied_and_any_other_order_agrees():
    data = array(onset=ONSETS)
    trials = given_trials(data)
    assert np.shares_memory(trials["eeg"].values, data.values)
    other = (data.astype(float) * 1e-6).assign_attrs(units="V")[[3, 1, 5, 0, 2, 4]].transpose()
    xr.testing.assert_allclose(given_trials(other.to_dataset(name="signal")), trials)
    xr.testing.assert_identical(given_trials(trials), trials)


def test_a_word_that_is_all_nan_is_missing_and_any_other_nan_is_named():
    data = array("word", n_trials=[3, 4, 0, 5, 6, 7])
    data[1:3] = np.nan
    trials = given_trials(data)
    assert listed(trials, "n_trials") == [3, 5, 6, 7]
    assert set(drops(trials)) == {1, 2}
    data[4, 1, 2] = np.nan
    with pytest.raises(InputError, match=r"subject 's1'.*the word 'NA'.*channel 'Pz'"):
        given_trials(data, subject="s1")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.zeros((2, 2, 2)), "is a ndarray"),
        ([], "holds no averages"),
        (array().drop_vars("word"), "no column 'word'"),
        (array().drop_vars("time"), "no coordinate 'time'"),
        (array().isel(time=0), "over trial"),
        (array().isel(time=[1, 0]), "rising order"),
        (array().isel(channel=[0, 0]), "same name"),
        (array(onset=list("abcdef")), "must hold numbers"),
        (array(word=[""] * 6), "gives no trial"),
    ],
)
def test_unusable_objects_are_explained(data, message):
    with pytest.raises(InputError, match=message):
        given_trials(data)


def test_an_eye_channel_in_an_array_is_no_feature():
    data = array().assign_coords(channel=["VEOG", "Pz"])
    np.testing.assert_array_equal(given_trials(data)["eeg"], data.sel(channel=["Pz"]))


def test_subjects_split_together_are_as_they_would_be_alone():
    rng = np.random.default_rng(0)
    data = xr.Dataset(
        {
            "erp": (("time", "subject", "word", "channel"), rng.normal(size=(4, 2, 3, 3))),
            "n_trials": (("word", "subject"), [[1, 2], [3, 0], [5, 6]]),
            "baseline": (("subject", "word", "channel"), rng.normal(size=(2, 3, 3))),
            "channel_position": (("axis", "subject", "channel"), rng.normal(size=(3, 2, 3))),
            "age": ("subject", [20, 30]),
        },
        {
            "subject": ["a", "b"],
            "word": [*"xyz"],
            "channel": ["Cz", "VEOG", "Pz"],
            "time": range(4),
        },
    )
    split = dict(split_subjects(data))
    assert list(split) == ["a", "b"]
    for subject, own in split.items():
        xr.testing.assert_identical(given_trials(own), given_trials(data.sel(subject=subject)))
    second = given_trials(split["b"])
    assert second["n_trials"].values.tolist() == [2, 6]
    kept = data.sel(subject="b", word=["x", "z"], channel=["Cz", "Pz"])
    np.testing.assert_allclose(second["eeg"], kept["erp"].transpose(..., "time"), 1e-6)
    np.testing.assert_array_equal(second["baseline"], kept["baseline"])
    np.testing.assert_array_equal(second["channel_position"], kept["channel_position"].T)
