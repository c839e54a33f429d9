"""MEG sensors, bad channels that nobody marked, and subjects with other sampling rates."""

import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest

import clusterrsa
from clusterrsa.eeg.bad_channels import find_bad_channels
from clusterrsa.eeg.formats.objects import from_raw
from clusterrsa.errors import InputError
from clusterrsa.labelled.channels import adjacency
from clusterrsa.starter import start_study
from tests.eeg.helpers import CHANNELS, drops, ingest, listed, make_epochs, make_raw, save, survey
from tests.eeg.writers import SHORT, STORY, TIMES

UNITS = {"mag": "fT", "grad": "fT/cm", "eeg": "uV"}
NOISE = {"mag": 1e-13, "grad": 3e-12, "eeg": 1e-5, "eog": 1e-5, "ref_meg": 1e-12}


def meg_raw(sites=12):
    """Sites of a Neuromag helmet, EEG, an eye channel and a reference sensor, with words."""
    helmet = mne.channels.read_meg_canonical_info("neuromag", verbose="error")
    chosen = (np.arange(sites)[:, None] * (102 // sites) * 3 + np.arange(3)).ravel()
    sensors = [helmet["chs"][at] for at in chosen]
    names = [sensor["ch_name"] for sensor in sensors] + [*CHANNELS[:4], "VEOG", "REF1"]
    kinds = helmet.get_channel_types(chosen) + ["eeg"] * 4 + ["eog", "ref_meg"]
    info = mne.create_info(names, 100, kinds)
    for channel, sensor in zip(info["chs"], sensors, strict=False):
        channel["loc"], channel["coil_type"] = sensor["loc"], sensor["coil_type"]
    info["dev_head_t"] = mne.Transform("meg", "head", mne.transforms.translation(0, 0, 0.04))
    noise = np.random.default_rng(0).normal(size=(len(names), 4000))
    raw = mne.io.RawArray(noise * [[NOISE[kind]] for kind in kinds], info, verbose="error")
    return raw.set_annotations(mne.Annotations(TIMES, 0, STORY))


def cut(raw, picks):
    epochs = mne.Epochs(raw, tmin=-0.1, tmax=0.4, baseline=None, verbose="error")
    return epochs.get_data(picks, units=UNITS, verbose="error")


@pytest.mark.parametrize(
    ("sensors", "picks", "unused"),
    [
        ("eeg", ["eeg"], ["mag", "grad"]),
        ("meg", ["mag", "grad"], ["eeg"]),
        ("grad", ["grad"], ["eeg", "mag"]),
        ("all", ["mag", "grad", "eeg"], []),
    ],
)
def test_chosen_sensors_come_in_their_units_with_projectors(tmp_path, sensors, picks, unused):
    raw = meg_raw()
    raw.add_proj(mne.compute_proj_raw(raw, n_grad=1, n_mag=1, verbose="error"), verbose="error")
    path = save(raw, tmp_path / "a.fif")
    trials = ingest(path, None, SHORT, sensors=sensors)
    np.testing.assert_allclose(trials["eeg"], cut(raw, picks), atol=1e-3)
    assert listed(trials, "channel_type") == raw.get_channel_types(picks)
    assert survey(path, None, SHORT, sensors=sensors).attrs["unused_sensors"] == unused
    if sensors == "meg":
        in_head = np.add(raw.info["chs"][0]["loc"][:3], [0, 0, 0.04])
        np.testing.assert_allclose(trials["channel_position"][0], in_head, atol=1e-6)


def test_each_type_is_cleaned_in_its_own_way(tmp_path):
    raw = meg_raw()
    raw.info["bads"] = raw.ch_names[3:6:2]
    grad = mne.pick_types(raw.info, "grad")[0]
    raw[grad, 510] = 1e-9
    steps = SHORT | {"reference": "average", "reject": {"femtotesla_per_cm": 4000}}
    trials = ingest(save(raw, tmp_path / "a.fif"), None, steps, sensors="all")
    assert drops(trials) == {1: f"over 4000 fT/cm on {raw.ch_names[grad]}"}
    raw.interpolate_bads(origin=(0, 0, 0.04), verbose="error").set_eeg_reference(verbose="error")
    expected = np.delete(cut(raw, ["mag", "grad", "eeg"]), 1, 0)
    np.testing.assert_allclose(trials["eeg"], expected, atol=0.01)


def test_blinks_leave_sensors_of_every_scale(tmp_path):
    raw = meg_raw(4)
    blinks = np.convolve(np.arange(4000) % 300 == 210, np.hanning(30), "same")
    sizes = np.array([NOISE[kind] for kind in raw.get_channel_types()])[:, None]
    raw[:] = raw.get_data() + 20 * sizes * blinks
    trials = ingest(save(raw, tmp_path / "a.fif"), None, SHORT | {"ica": True}, sensors="all")
    before = np.abs(cut(raw, ["mag", "grad", "eeg"]).mean(0)).max(1)
    assert (np.abs(trials["eeg"].mean("trial")).max("time") < before / 8).all()


def test_settings_that_do_not_suit_the_sensors_are_explained(tmp_path):
    path = save(meg_raw().pick(["mag", "grad"]), tmp_path / "a.fif")
    with pytest.raises(InputError, match=r'no EEG channel.* sensors = "meg"'):
        survey(path, None, SHORT)
    with pytest.raises(InputError, match="reference applies to EEG"):
        survey(path, None, SHORT | {"reference": "average"}, sensors="meg")
    with pytest.raises(InputError, match="femtotesla for mag"):
        survey(path, None, SHORT | {"reject": {"microvolts": 100}}, sensors="meg")


def test_a_bids_set_of_meg_is_found_without_its_empty_room(tmp_path):
    raw = meg_raw()
    for subject, task in (("01", "read"), ("01", "noise")):
        where = mne_bids.BIDSPath(subject, task=task, root=tmp_path, datatype="meg")
        mne_bids.write_raw_bids(raw, where, format="FIF", allow_preload=True, verbose="error")
    trials = ingest(tmp_path, None, SHORT, sensors="mag")
    np.testing.assert_allclose(trials["eeg"], cut(raw, ["mag"]), atol=1e-3)
    assert 'sensors = "meg"' in start_study(tmp_path)[0].read_text()


def test_sensors_at_one_site_share_their_neighbours():
    sensors = meg_raw().pick(["mag", "grad"]).info["chs"]
    names, places = [s["ch_name"] for s in sensors], np.array([s["loc"][:3] for s in sensors])
    sites = adjacency(names[::3], places[::3])
    assert 3 < sites.sum(1).mean() < 8
    np.testing.assert_array_equal(adjacency(names, places), np.kron(sites, np.ones((3, 3))))


def test_python_finds_an_effect_in_meg_and_says_which_sensors_it_used():
    raw, draw = meg_raw(4), np.random.default_rng(1)
    vectors, kinds = draw.normal(size=(12, 3)), raw.get_channel_types()
    patterns = vectors @ draw.normal(size=(3, len(kinds))) * np.equal(kinds, "grad")
    signal = draw.normal(size=(48, len(kinds), 20))
    signal[:, :, 10:] += np.tile(patterns, (4, 1))[:, :, None]
    signal *= [[NOISE[kind]] for kind in kinds]
    words = pd.DataFrame({"word": STORY * 4})
    epochs = mne.EpochsArray(signal, raw.info, tmin=-0.1, metadata=words, verbose="error")
    eeg, meg = (
        clusterrsa.rsa(epochs, (STORY, vectors), sensors=sensors, permutations=0)
        for sensors in (None, "meg")
    )
    assert abs(eeg["score"].item()) < 0.3 and meg["score"].item() > 0.6
    assert "The EEG channels were used, and not the MEG" in " ".join(eeg.attrs["notes"])
    average = clusterrsa.erp(epochs.pick("grad"), permutations=0)
    evoked = clusterrsa.to_evoked(average["overall_erp"], average)
    assert evoked.get_channel_types() == ["grad"] * 8
    np.testing.assert_allclose(evoked.data, epochs.average().data, rtol=1e-4, atol=1e-17)


def test_flat_and_noisy_channels_are_found(tmp_path):
    raw = make_raw()
    steps = {"epoch": [-0.2, 0.6], "find_bad_channels": True}
    assert ingest(save(raw, tmp_path / "a.fif"), None, steps).attrs["interpolated"] == []
    raw["C3"], raw["P4"] = 1e-3, raw.get_data("P4") * 8
    found = ingest(save(raw, tmp_path / "a.fif"), None, steps)
    assert found.attrs["interpolated"] == ["C3", "P4"]
    named = {"epoch": [-0.2, 0.6], "bad_channels": {"a": ["C3", "P4"]}}
    np.testing.assert_array_equal(found["eeg"], ingest(tmp_path / "a.fif", None, named)["eeg"])


def test_only_spoiled_channels_of_real_eeg_are_found(real_data):
    raw = mne.io.read_raw(real_data / "recordings/eeglab/test_raw.set", verbose="error")
    raw.load_data(verbose="error")
    raw[12, :] = raw.get_data(12) + np.random.default_rng(0).normal(0, 5e-5, raw.n_times)
    found = find_bad_channels([from_raw(raw, "raw")], raw.ch_names, ["eeg"] * 32)
    assert found == [raw.ch_names[12]]


def test_subjects_with_other_rates_share_their_samples_once_resampled(tmp_path):
    for rate in (128, 250, 500):
        times = np.arange(round(-0.2 * rate), round(0.8 * rate)) / rate
        volts = np.broadcast_to(1e-5 * np.sin(2 * np.pi * 3 * times), (12, 4, len(times)))
        info, words = mne.create_info(CHANNELS[:4], rate, "eeg"), pd.DataFrame({"word": STORY})
        epochs = mne.EpochsArray(volts, info, tmin=times[0], metadata=words, verbose="error")
        save(epochs, tmp_path / f"{rate}-epo.fif")
    (tmp_path / "study.toml").write_text(
        'eeg.files = "{subject}-epo.fif"\npreprocess.resample = 100\n'
        'analyses.a = { kind = "erp", permutations = 0 }'
    )
    clusterrsa.run(tmp_path / "study.toml", tmp_path / "out", workers=1, report=False)
    erps = clusterrsa.open_results(tmp_path / "out")["a"]["subject_erp"].squeeze().load()
    np.testing.assert_allclose(erps["time"], np.arange(-20, 79) / 100)
    assert abs(erps - 10 * np.sin(2 * np.pi * 3 * erps["time"]))[..., 5:-5].max() < 0.1


def test_a_channel_that_no_analysis_names_blocks_none(tmp_path):
    epochs = {"1": make_epochs(), "2": make_epochs(seed=1, channels=["T7", *CHANNELS[:0:-1]])}
    for subject, own in epochs.items():
        save(own, tmp_path / f"{subject}-epo.fif")
    study = 'eeg.files = "{subject}-epo.fif"\n[analyses.a]\nkind = "erp"\npermutations = 0\n'
    (tmp_path / "study.toml").write_text(study + 'channels = ["C3", "pz"]')
    clusterrsa.run(tmp_path / "study.toml", tmp_path / "out", workers=1, report=False)
    expected = [own.get_data(["C3", "Pz"], units="uV").mean(0) for own in epochs.values()]
    for result in (
        clusterrsa.open_results(tmp_path / "out")["a"],
        clusterrsa.erp(epochs, channels=["C3", "pz"], permutations=0),
    ):
        np.testing.assert_allclose(result["subject_erp"].squeeze(), expected, atol=1e-4)


def test_stored_averages_say_their_units():
    averages = clusterrsa.average(mne.Epochs(meg_raw(4).pick("mag"), verbose="error"))
    assert averages["erp"].attrs["units"] == "fT"
    assert listed(averages, "channel_type") == ["mag"] * 4


@pytest.mark.parametrize(("proj", "preload"), [(False, True), (False, False), ("delayed", True)])
def test_projectors_that_epochs_and_averages_still_await_are_applied(proj, preload):
    raw = meg_raw(4).pick("mag")
    raw.add_proj(mne.compute_proj_raw(raw, n_grad=0, n_mag=1, verbose="error"), verbose="error")
    cutting = {"tmin": -0.1, "tmax": 0.4, "baseline": None, "preload": preload, "verbose": "error"}
    epochs = mne.Epochs(raw, proj=proj, **cutting)
    for data in (epochs, epochs.average(by_event_type=True)):
        average = clusterrsa.erp(data)["erp"].squeeze()
        np.testing.assert_allclose(average, cut(raw, ["mag"]).mean(0), atol=1e-3)
    assert not epochs.proj


def test_a_bad_channel_without_a_position_blocks_no_analysis():
    data = [make_epochs(seed=seed, channels=list("abcdef")) for seed in range(3)]
    data[1].info["bads"] = ["b"]
    result = clusterrsa.erp(data, permutations=0)
    assert result["channel_subjects"].values.tolist() == [3, 2, 3, 3, 3, 3]
    assert "Subject '2' goes without 'b'" in result.attrs["notes"][0]
