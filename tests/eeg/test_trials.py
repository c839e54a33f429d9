import mne
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from clusterrsa import eeg
from clusterrsa.eeg import pieces
from clusterrsa.eeg.rejection import exceeds
from clusterrsa.eeg.settings import Rejection
from clusterrsa.errors import InputError
from tests.eeg.helpers import (
    CHANNELS,
    CUT,
    ONSETS,
    WORDS,
    cut,
    drops,
    ingest,
    listed,
    make_epochs,
    make_raw,
    plan,
    save,
    survey,
    write_rows,
)

BAND = {"highpass": {"hz": 0.1}, "lowpass": {"hz": 20, "db_per_octave": 48}}


@pytest.mark.parametrize("piece_values", [1000, 1_000_000])
def test_the_chain_equals_scipy_and_mne_in_pieces_of_any_size(tmp_path, monkeypatch, piece_values):
    monkeypatch.setattr(pieces, "PIECE_VALUES", piece_values)
    raw = make_raw()
    steps = {"resample": 100, **BAND, **CUT, "baseline": [-0.2, 0], "reference": "average"}
    trials = ingest(save(raw, tmp_path / "a.fif"), None, steps)
    volts = signal.resample_poly(raw.get_data(CHANNELS), 1, 2, axis=1, padtype="edge")
    for order, hz, kind in ((1, 0.1, "high"), (4, 20, "low")):
        volts = signal.sosfiltfilt(signal.butter(order, hz, kind, fs=100, output="sos"), volts)
    slow = mne.io.RawArray(volts - volts.mean(0), mne.create_info(CHANNELS, 100, "eeg"))
    np.testing.assert_allclose(trials["eeg"], cut(slow, ONSETS, baseline=(-0.2, 0)), atol=1e-3)
    np.testing.assert_allclose(trials["eeg"] + trials["baseline"], cut(slow, ONSETS), atol=1e-3)
    assert trials["eeg"].dtype == np.float32


@pytest.mark.parametrize("label", ["boundary", "EDGE boundary", "BAD_NAN"])
def test_nothing_leaks_across_a_break(tmp_path, label):
    results = []
    for jump in (0, 5000e-6):
        raw = make_raw()
        raw[:, 1400:] = raw.get_data()[:, 1400:] + jump
        if label == "BAD_NAN":
            raw[:, 1400:1420] = np.nan
        raw.annotations.append(7, 0.1 * (label == "BAD_NAN"), label)
        results.append(ingest(save(raw, tmp_path / "a.fif"), None, {"resample": 80, **BAND, **CUT}))
    np.testing.assert_allclose(results[0]["eeg"], results[1]["eeg"], atol=0.01)


def test_the_online_reference_is_restored_before_averaging(tmp_path):
    raw = make_raw()
    steps = {**CUT, "online_reference": "Cz", "reference": "average"}
    trials = ingest(save(raw, tmp_path / "a.fif"), None, steps)
    raw.pick(CHANNELS).add_reference_channels("Cz").set_eeg_reference(verbose="error")
    assert listed(trials, "channel") == raw.ch_names
    np.testing.assert_allclose(trials["eeg"], cut(raw, ONSETS, picks="all"), atol=1e-4)


def test_an_ignored_mastoid_still_serves_as_reference(tmp_path):
    raw = make_raw(channels=[*CHANNELS, "M1"])
    steps = {**CUT, "online_reference": "M2", "reference": ["m1", "M2"]}
    trials = ingest(save(raw, tmp_path / "a.fif"), None, steps, ignore=["M1", "M2"])
    assert listed(trials, "channel") == CHANNELS
    expected = cut(raw, ONSETS) - cut(raw, ONSETS, picks=["M1"]) / 2
    np.testing.assert_allclose(trials["eeg"], expected, atol=1e-4)


@pytest.mark.parametrize("in_file", [False, True])
def test_bad_channels_are_interpolated_as_mne_does(tmp_path, in_file):
    raw = make_raw(channels=CHANNELS)
    raw["C3", :] = np.nan
    raw.info["bads"] = ["C3"] * in_file
    steps = {**CUT, "reference": "average", "bad_channels": {} if in_file else {"a": "c3"}}
    trials = ingest(save(raw, tmp_path / "a.fif"), None, steps)
    raw.info["bads"] = ["C3"]
    raw.set_montage("standard_1005", verbose="error").interpolate_bads(verbose="error")
    raw.set_eeg_reference(verbose="error")
    np.testing.assert_allclose(trials["eeg"], cut(raw, ONSETS), atol=0.01)
    assert trials.attrs["interpolated"] == ["C3"]


def test_a_bad_channel_without_a_position_is_left_out(tmp_path):
    epochs = make_epochs(channels=list("abcdef"))
    epochs.info["bads"] = ["b"]
    path = save(epochs, tmp_path / "a-epo.fif")
    assert "without 'b', bad and impossible to interpolate" in survey(path).attrs["left_out"][0]
    trials = ingest(path, None, {"reference": "average"})
    assert listed(trials, "channel") == list("acdef")
    expected = epochs.set_eeg_reference(verbose="error").get_data(list("acdef"), units="uV")
    np.testing.assert_allclose(trials["eeg"], expected, atol=1e-3)


def test_channels_are_matched_by_name_across_runs_and_to_the_study(tmp_path):
    first, second = make_epochs(), make_epochs(seed=1)
    save(first, tmp_path / "a_1.fif")
    save(second.copy().reorder_channels(CHANNELS[::-1]), tmp_path / "a_2.fif")
    order = [name.upper() for name in np.roll(CHANNELS, 1)]
    trials = ingest(tmp_path / "{subject}_{run}.fif", channels=order)
    expected = np.roll(np.concatenate([first.get_data(), second.get_data()]), 1, 1) * 1e6
    assert listed(trials, "channel") == order
    np.testing.assert_allclose(trials["eeg"], expected, atol=1e-4)
    save(second.drop_channels("Pz"), tmp_path / "a_2.fif")
    fewer = ingest(tmp_path / "{subject}_{run}.fif", channels=order)
    np.testing.assert_array_equal(fewer["eeg"], trials["eeg"].drop_sel(channel="PZ"))
    (sentence,) = survey(tmp_path / "{subject}_{run}.fif").attrs["left_out"]
    assert sentence == "goes without 'Pz', which some runs lack."
    save(make_epochs(channels=list("abcdef")), tmp_path / "a_2.fif")
    with pytest.raises(InputError, match="differ in the channels 'a', 'b'"):
        survey(tmp_path / "{subject}_{run}.fif")
    save(make_epochs(rate=50), tmp_path / "a_2.fif")
    with pytest.raises(InputError, match="differ in sampling rate"):
        survey(tmp_path / "{subject}_{run}.fif")


@given(st.integers(2, 40), st.integers(1, 40), st.floats(2, 12))
def test_moving_windows_equal_a_plain_loop(width, step, limit):
    step = min(step, width)
    piece = np.random.default_rng(width).normal(size=(6, 3, 40)).cumsum(2)
    starts = [*range(0, 41 - width, step), 40 - width]
    expected = [
        [any(np.ptp(row[s : s + width]) > limit for s in starts) for row in t] for t in piece
    ]
    rule = Rejection(microvolts=limit, window=width / 100, step=step / 100)
    assert exceeds(piece, rule, 100).tolist() == expected


def test_every_rejection_is_recorded_and_counts_toward_exclusion(tmp_path):
    raw = make_raw()
    raw["C3", 400:402] = 300e-6
    raw["C4", 660:821] = np.linspace(0, 300e-6, 161)
    raw["VEOG", 1020:1030] = -150e-6
    path = save(raw, tmp_path / "s01.fif").with_name("s{subject}.fif")
    steps = {
        **CUT,
        "reject": {"microvolts": 200, "window": 0.2, "step": 0.1},
        "reject_eog": {"microvolts": 100, "measure": "absolute"},
        "bad_trials": write_rows(tmp_path / "bad.csv", subject=[1, 2], trial=[6, 4]),
    }
    trials = ingest(path, None, {**steps, "max_rejected": 0.5})
    assert drops(trials) == {0: "over 200 µV on C3", 2: "over 100 µV on VEOG", 5: "listed as bad"}
    assert listed(trials, "event") == [1, 3, 4]
    assert trials.attrs["excluded"] == ""
    assert "50.0% of 6" in ingest(path, None, {**steps, "max_rejected": 0.49}).attrs["excluded"]
    nothing = ingest(path, None, {**CUT, "baseline": [-0.2, 0], "reject": {"microvolts": 1}})
    assert nothing.sizes["trial"] == 0
    assert nothing.attrs["excluded"] == "all 6 trials were rejected"


def test_bad_trials_go_by_onset_and_must_exist(tmp_path):
    path = save(make_raw(), tmp_path / "a.fif")
    steps = {**CUT, "bad_trials": str(tmp_path / "{subject}.csv")}
    write_rows(tmp_path / "a.csv", onset=[3.5])
    assert drops(ingest(path, None, steps)) == {1: "listed as bad"}
    write_rows(tmp_path / "a.csv", trial=[])
    assert drops(ingest(path, None, steps)) == {}
    write_rows(tmp_path / "a.csv", trial=[2, 0])
    with pytest.raises(InputError, match=r"a\.csv, line 3: .* no trial 0"):
        survey(path, None, steps)


def test_epochs_files_take_the_steps_that_suit_them(tmp_path):
    epochs = make_epochs()
    steps = {"resample": 50, "lowpass": {"hz": 10}, "epoch": [-0.06, 0.3], "baseline": [-0.06, 0]}
    trials = ingest(save(epochs, tmp_path / "a-epo.fif"), None, steps)
    slow = signal.resample_poly(epochs.get_data() * 1e6, 1, 2, axis=2, padtype="edge")
    slow = signal.sosfiltfilt(signal.butter(1, 10, fs=50, output="sos"), slow)[:, :, 2:21]
    np.testing.assert_allclose(trials["time"], np.arange(-3, 16) / 50)
    np.testing.assert_allclose(trials["eeg"], slow - slow[:, :, :4].mean(2)[..., None], atol=1e-3)


@pytest.mark.parametrize(
    ("make", "steps", "message"),
    [
        (make_raw, {}, "is continuous. Say how to cut it"),
        (make_raw, {"epoch": [-200, 800]}, "Give it in seconds"),
        (make_raw, {**CUT, "resample": 50, "lowpass": {"hz": 30}}, "half the sampling rate"),
        (make_raw, {**CUT, "baseline": [-0.5, 0]}, "do not cover -0.5 to 0 s"),
        (make_raw, {**CUT, "reject": {"microvolts": 1, "window": 200}}, "fit in the epoch"),
        (make_raw, {**CUT, "reference": "Fzz"}, "no channel 'Fzz'. Did you mean 'Fz'"),
        (make_raw, {**CUT, "online_reference": "Cz"}, "needs a new reference"),
        (make_raw, {"highpass": {"hz": 30}, "lowpass": {"hz": 1}}, "swap them"),
        (make_epochs, {"highpass": {"hz": 0.1}}, "highpass needs more signal"),
        (make_epochs, {"ica": True}, "ica needs more signal"),
        (make_epochs, {"reject_eog": {"microvolts": 70}}, "no usable eye channel"),
        (make_epochs, CUT, "do not cover"),
    ],
)
def test_impossible_steps_are_refused_by_the_survey(tmp_path, make, steps, message):
    with pytest.raises(InputError, match=message):
        survey(save(make(), tmp_path / "a.fif"), None, steps)


def scan(path, steps):
    recordings, source, _, preprocess = plan(path, None, steps)
    eeg.scan(survey(path, None, steps), recordings["a"], source, preprocess)


@pytest.mark.parametrize("read", [scan, lambda path, steps: ingest(path, None, steps)])
def test_values_that_are_no_signal_are_named(tmp_path, read):
    epochs, raw = make_epochs(), make_raw()
    epochs.get_data(copy=False)[2, 4, 7] = np.inf
    with pytest.raises(InputError, match=r"a\.fif: trial 3 \(the word 'was'\) .* channel 'C3'"):
        read(save(epochs, tmp_path / "a.fif"), {})
    epochs.metadata = epochs.metadata.replace("was", "")
    read(save(epochs, tmp_path / "a.fif"), {})
    raw["P4", 300:301] = np.nan
    with pytest.raises(InputError, match=r"channel 'P4' is NaN or infinite at 1\.5 s"):
        read(save(raw, tmp_path / "a.fif"), CUT)
    raw[:, :] = 0
    with pytest.raises(InputError, match="flat on every channel"):
        read(save(raw, tmp_path / "a.fif"), CUT)


def test_any_columns_can_be_stored(tmp_path):
    names = ["time", "Channel", "subject", "eeg", "a/b", "..", "__x", "zarr.json", "x", "X", "μ V"]
    metadata = {"WORD": WORDS} | {name: np.arange(6) for name in names}
    metadata |= {"mixed": [1, "a", None, 2.5, [1], True], "Accuracy": [True, None] * 3}
    trials = ingest(save(make_epochs(metadata), tmp_path / "a-epo.fif"))
    trials.to_zarr(tmp_path / "t.zarr", consolidated=False)
    stored = xr.open_zarr(tmp_path / "t.zarr", consolidated=False)
    assert listed(stored, "mixed") == ["1", "a", "", "2.5", "[1]", "True"]
    assert listed(stored, "subject") == ["a"] * 6
    assert listed(stored, "user_time") == list(range(6))
    np.testing.assert_array_equal(stored["accuracy"], [1, np.nan] * 3)
    assert (
        sum(listed(stored, name) == list(range(6)) for name in stored.variables) == len(names) + 1
    )


def test_a_subjects_stage_knows_nothing_of_places_or_of_other_subjects(tmp_path):
    def parameters(folder, bad):
        for subject in "12":
            save(make_epochs(), folder / f"{subject}.fif")
        stage = eeg.survey_stage(*plan(folder / "{subject}.fif", None, {"bad_channels": bad}))
        return stage.parameters, stage.subjects["1"]["recording"].bad_channels

    assert parameters(tmp_path / "here", {}) == parameters(tmp_path / "there", {"2": "C3"})


def test_names_tell_which_channels_are_no_eeg(tmp_path):
    scalp = ["Cz", "temporal_left", "auditory", "EEG 001"]
    others = ["hEOG", "VEO", "ECG", "Status", "EXG1", "Temp", "STI 014", "lower"]
    path = save(make_epochs(channels=scalp + others), tmp_path / "a-epo.fif")
    assert listed(ingest(path, eog="Lower"), "channel") == scalp
    with pytest.raises(InputError, match=r"no recording has a channel 'Czz'\. Did you mean 'Cz'"):
        ingest(path, ignore="Czz")


def test_bad_trials_count_within_a_run_or_follow_the_events_own_numbers(tmp_path):
    def dropped(metadata, **rows):
        for run in (1, 2):
            save(make_epochs(metadata), tmp_path / f"01_{run}.fif")
        steps = {"bad_trials": write_rows(tmp_path / "bad.csv", **rows)}
        return list(drops(ingest(tmp_path / "{subject}_{run}.fif", None, steps)))

    assert dropped(None, subject=[1, 1], trial=[8, None]) == [7]
    assert dropped(None, subject=[1], run=[2], trial=[1]) == [6]
    pairs = {"word": WORDS, "Trial": [0, 0, 1, 1, 2, 2]}
    assert dropped(pairs, subject=["sub-01"], run=[1], trial=[1]) == [2, 3]
    with pytest.raises(InputError, match="names the subjects 'P1'"):
        dropped(None, subject=["P1"], trial=[1])
