import shutil
from dataclasses import asdict, replace

import mne
import numpy as np
import pytest
import xarray as xr
from scipy.io import loadmat, savemat

from clusterrsa.eeg.formats import open_recording
from clusterrsa.eeg.formats.objects import from_epochs, from_evokeds
from clusterrsa.eeg.markers import read_markers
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
)
from tests.eeg.writers import write_set

CONTINUOUS = [
    "brainvision/Analyzer_nV_Export.vhdr",
    "brainvision/test.vhdr",
    "brainvision/test_old_layout_latin1_software_filter.vhdr",
    "edf_bdf/test.bdf",
    "edf_bdf/test.edf",
    "edf_bdf/test_edf_overlapping_annotations.edf",
    "eeglab/test_raw.set",
    "eeglab/test_raw_h5.set",
    "eeglab/test_raw_hdf5.set",
    "fif/test_bin_raw.fif",
]


def everything(source):
    return source.read(np.arange(len(source.codes)), list(range(len(source.channels.names))))


@pytest.mark.parametrize("name", CONTINUOUS)
def test_real_recordings_equal_mne(real_data, name):
    path = real_data / "recordings" / name
    source, raw = open_recording(path), mne.io.read_raw(path, preload=True, verbose="error")
    picks = [at for at, kind in enumerate(source.channels.kinds) if kind == "eeg"]
    assert source.channels.names == raw.ch_names
    assert source.rate == raw.info["sfreq"]
    np.testing.assert_allclose(
        source.read(0, source.length, picks).T, raw.get_data(picks) * 1e6, rtol=1e-6, atol=1e-6
    )
    markers = raw.annotations.onset[raw.annotations.description != "New Segment/"]
    ours = source.onsets[source.codes != "New Segment/"]
    np.testing.assert_allclose(ours, markers - raw.first_time, atol=1e-6)


def test_real_triggers_come_from_the_trigger_channel(real_data):
    fif = read_markers(open_recording(real_data / "recordings/fif/test_bin_raw.fif")).usable()
    twin = read_markers(open_recording(real_data / "recordings/brainvision/test.vhdr")).usable()
    assert list(fif["code"][:2]) == ["253", "255"]
    np.testing.assert_allclose(fif["onset"][:5], twin["onset"][:5])


@pytest.mark.parametrize("name", ["test_epochs.set", "test_epochs_onefile.set"])
def test_real_overlapping_epochs_take_the_time_locking_event(real_data, name):
    path = real_data / "recordings/eeglab" / name
    source, epochs = open_recording(path), mne.read_epochs_eeglab(path, verbose="error")
    np.testing.assert_allclose(everything(source), epochs.get_data() * 1e6, rtol=1e-6)
    np.testing.assert_allclose(source.times, epochs.times, atol=1e-9)
    assert list(source.codes) == ["S255", "S  8", "S255", "S  9"]
    np.testing.assert_allclose(np.diff(source.onsets)[[0, 2]], [0.079, 0.024], atol=1e-6)


@pytest.mark.parametrize("ending", ["fif", "fif.gz"])
@pytest.mark.parametrize("projected", [False, True])
def test_averages_equal_mne(tmp_path, ending, projected):
    epochs, path = make_epochs(), tmp_path / f"a-ave.{ending}"
    for number, channel in enumerate(epochs.info["chs"]):
        channel["cal"] = 2.0**-number
    if projected:
        epochs.set_eeg_reference(projection=True, verbose="error")
    evokeds = [epochs.standard_error(), *(epochs[:n].average() for n in range(1, 5))]
    for evoked, word in zip(evokeds, ["error", "é", "猫", "", "a;b"], strict=True):
        evoked.comment = word
    evokeds[2].apply_baseline((None, None), verbose="error")
    evokeds *= 5  # More than are read at once.
    mne.write_evokeds(path, evokeds, verbose="error")
    theirs = from_evokeds(mne.read_evokeds(path, verbose="error"), str(path))
    ours = open_recording(path)
    assert list(ours.codes) == list(theirs.codes) == ["é", "猫", "No comment", "a;b"] * 5
    assert list(ours.columns["n_trials"]) == [1, 2, 3, 4] * 5 and ours.baselined
    np.testing.assert_array_equal(ours.times, theirs.times)
    np.testing.assert_allclose(everything(ours), everything(theirs), atol=1e-5)


def test_averages_with_other_times_are_refused(tmp_path):
    first = make_epochs().average()
    mne.write_evokeds(tmp_path / "a-ave.fif", [first, first.copy().shift_time(0.1)])
    with pytest.raises(InputError, match="differ in their channels or times"):
        open_recording(tmp_path / "a-ave.fif")


def test_real_averages_come_with_their_counts(real_data):
    path = real_data / "recordings/fif/test-ave.fif.gz"
    trials = ingest(path)
    evokeds = [e for e in mne.read_evokeds(path, verbose="error") if e.kind == "average"]
    assert listed(trials, "n_trials") == [evoked.nave for evoked in evokeds]
    expected = [evoked.get_data("eeg") * 1e6 for evoked in evokeds]
    np.testing.assert_allclose(trials["eeg"], expected, rtol=1e-6)

    trials = ingest(real_data / "recordings/erplab/S{subject}_ERPs.erp")
    erp = loadmat(real_data / "recordings/erplab/S1_ERPs.erp", simplify_cells=True)["ERP"]
    assert listed(trials, "n_trials") == [692, 165]
    assert not any("EOG" in name for name in listed(trials, "channel"))
    np.testing.assert_allclose(trials["time"], erp["times"] / 1000)
    np.testing.assert_allclose(trials["eeg"].sel(channel="F4"), erp["bindata"][1].T, rtol=1e-6)


def test_real_bids_set_takes_its_sidecars(real_data):
    root = real_data / "recordings/tiny_bids"
    trials = ingest(root, preprocess={"epoch": [0, 0.1]})
    raw = mne.io.read_raw(next(root.rglob("*.vhdr")), verbose="error")
    assert listed(trials, "word") == ["start_experiment", "show_stimulus"]
    assert trials.attrs["interpolated"] == ["PO10"]
    assert not {"ECG", "HEOG", "GSR"} & set(listed(trials, "channel"))
    expected = cut(raw, [0, 0.2], 0, 0.1, picks=["Cz"])
    np.testing.assert_allclose(trials["eeg"].sel(channel=["Cz"]), expected, rtol=1e-6)


@pytest.mark.parametrize("ending", ["fif", "fif.gz", "set", "vhdr", "edf", "bdf"])
def test_every_continuous_format_gives_the_same_trials(tmp_path, ending):
    raw = make_raw()
    path = save(raw, tmp_path / f"a.{ending}")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    trials = ingest(path, preprocess=CUT)
    assert listed(trials, "word") == WORDS
    assert listed(trials, "channel") == CHANNELS
    np.testing.assert_allclose(trials["eeg"], cut(raw, ONSETS), atol=2e-3)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize("ending", ["fif", "set", "vhdr", "edf", "bdf", "epo.fif"])
@pytest.mark.parametrize("share", [0, 0.5, 0.9])
def test_a_truncated_file_is_named(tmp_path, ending, share):
    path = save(make_epochs() if "epo" in ending else make_raw(), tmp_path / f"a.{ending}")
    data = path.with_suffix(".eeg") if ending == "vhdr" else path
    data.write_bytes(data.read_bytes()[: int(data.stat().st_size * share) | 1])
    with pytest.raises(InputError, match=r"a\.\w+.* truncated"):
        survey(path, preprocess=None if "epo" in ending else CUT)


def test_brainvision_cut_between_samples_is_noticed_by_its_markers(tmp_path):
    data = save(make_raw(), tmp_path / "a.vhdr").with_suffix(".eeg")
    data.write_bytes(data.read_bytes()[: data.stat().st_size // 2])
    with pytest.raises(InputError, match=r"a\.eeg is truncated"):
        survey(tmp_path / "a.vhdr", preprocess=CUT)
    data.unlink()
    with pytest.raises(InputError, match=r"needs .*a\.eeg, which is missing"):
        plan(tmp_path / "a.vhdr")


def test_eeglab_event_fields_are_columns_and_boundaries_are_breaks(tmp_path):
    events = {
        "type": ["w", "boundary", "w", 7, "w"],
        "latency": [101, 300.5, 291, 401, 501],
        "duration": [30, 9000, 12, 0, 25],
        "Word": ["the", "", "door", "", "was"],
    }
    data = np.arange(2000.0).reshape(2, 1000)
    trials = ingest(write_set(tmp_path / "a.set", data, events), preprocess=CUT)
    assert listed(trials, "word") == ["the", "was"]
    assert listed(trials, "duration") == [0.3, 0.25]
    assert listed(trials.sel(time=0, channel="Fp2"), "eeg") == [1100, 1500]
    assert "crosses a break" in drops(trials)[1]


def test_eeglab_data_file_is_followed_and_checked(tmp_path):
    events = {"type": ["the"], "latency": [101]}
    path = write_set(tmp_path / "a.set", np.arange(2000.0).reshape(2, 1000), events)
    renamed = shutil.copy(path, tmp_path / "b.set")
    assert plan(renamed)[0]["b"].runs[0].companions == (tmp_path / "a.fdt",)
    assert listed(ingest(renamed, preprocess=CUT), "word") == ["the"]
    (tmp_path / "a.fdt").write_bytes(bytes(400))
    with pytest.raises(InputError, match=r"a\.fdt has 400 bytes .* truncated"):
        survey(path, preprocess=CUT)
    (tmp_path / "a.fdt").unlink()
    with pytest.raises(InputError, match=r"a\.fdt, which is missing"):
        survey(path, preprocess=CUT)


@pytest.mark.parametrize("shape", [(2, 1000), (2, 60, 4)])
@pytest.mark.parametrize(
    ("dtype", "packed", "nested", "held"),
    [
        ("f4", False, False, False),
        ("f8", False, False, False),
        ("i2", False, False, True),
        ("f4", True, False, True),
        ("f4", False, True, True),
    ],
)
def test_eeglab_one_file_reads_as_two_do(tmp_path, shape, dtype, packed, nested, held):
    data = np.random.default_rng(0).integers(-99, 99, shape).astype(dtype)
    events = {"type": WORDS[:4], "latency": [31, 91, 151, 211], "epoch": [1, 2, 3, 4]}
    two, one = write_set(tmp_path / "a.set", data, events, xmin=-0.3), tmp_path / "one/a.set"
    fields = {k: v for k, v in loadmat(two).items() if not k.startswith("__")} | {"data": data}
    one.parent.mkdir()
    savemat(one, {"EEG": fields} if nested else fields, appendmat=False, do_compression=packed)
    steps = CUT if len(shape) == 2 else {}
    xr.testing.assert_identical(ingest(one, None, steps), ingest(two, None, steps))
    assert bool(open_recording(one).held) == held


def test_eeglab_one_file_that_ends_within_its_signal_is_refused(tmp_path):
    data = np.ones((2, 1000), "f4")
    path = write_set(tmp_path / "a.set", data, {"type": ["the"], "latency": [101]})
    fields = {k: v for k, v in loadmat(path).items() if k[0] != "_" and k != "data"}
    savemat(path, fields | {"data": data}, appendmat=False)
    path.write_bytes(path.read_bytes()[:-80])
    with pytest.raises(InputError, match="truncated"):
        open_recording(path)


def test_eeglab_words_on_one_sample_each_get_their_epoch(tmp_path):
    session = {"type": ["11", "the", "did", "n't", "go"], "latency": [501, 501, 521, 521, 546]}
    events = {"type": [], "latency": [], "epoch": [], "urevent": []}
    for epoch, zero in enumerate(session["latency"][1:]):
        for number, (kind, latency) in enumerate(zip(*session.values(), strict=True)):
            if -30 <= latency - zero < 30:
                row = kind, epoch * 60 + 31 + latency - zero, epoch + 1, number + 1
                for column, value in zip(events.values(), row, strict=True):
                    column.append(value)
    data = np.random.default_rng(0).normal(size=(2, 60, 4))
    data -= data[:, :30].mean(1, keepdims=True)
    flags = {"rejmanual": [0, 0, 0, 1]}
    path = write_set(tmp_path / "a.set", data, events, xmin=-0.3, urevent=session, reject=flags)
    trials = ingest(path)
    assert listed(trials, "word") == ["the", "did", "n't"]
    assert listed(trials, "onset") == [5.0, 5.2, 5.2]
    assert drops(trials) == {3: "marked bad in the recording"}
    assert trials.attrs["baselined"]


def test_epochs_exported_to_eeglab_keep_their_words(tmp_path):
    epochs = make_epochs()
    epochs.events[:, 2] = np.arange(1, 7)
    epochs.event_id = dict(zip(WORDS, range(1, 7), strict=True))
    trials = ingest(save(epochs, tmp_path / "a.set"))
    assert listed(trials, "word") == WORDS
    np.testing.assert_allclose(trials["eeg"], epochs.get_data() * 1e6, atol=1e-4)


@pytest.mark.parametrize("options", [{}, {"fmt": "double"}, {"split_size": "2MB"}])
@pytest.mark.parametrize("projector", [False, True])
def test_fif_epochs_equal_mne(tmp_path, options, projector):
    epochs = make_epochs({"word": WORDS * 100})
    epochs.info["chs"][1]["cal"] = 1e-3
    if projector:
        epochs.set_eeg_reference(projection=True, verbose="error")
    path = save(epochs, tmp_path / "1-epo.fif", **options)
    (recording,) = plan(tmp_path / "{subject}.fif")[0].values()
    assert {path, *recording.runs[0].companions} == set(tmp_path.iterdir())
    expected = mne.read_epochs(path, verbose="error").get_data() * 1e6
    np.testing.assert_allclose(ingest(path)["eeg"], expected, atol=1e-4)


def test_a_missing_part_of_a_split_file_is_named(tmp_path):
    path = save(make_epochs({"word": WORDS * 100}), tmp_path / "a-epo.fif", split_size="2MB")
    (tmp_path / "a-epo-1.fif").unlink()
    with pytest.raises(InputError, match=r"a-epo-1\.fif, which is missing"):
        plan(path)


@pytest.mark.parametrize("last", ["ref", "a name of over 15 letters"])
def test_fif_epochs_have_the_header_that_mne_reads(tmp_path, last):
    epochs = make_epochs(
        {"word": WORDS, "rt": [0.5, None] * 3},
        np.arange(6) * 70,
        channels=["a:b", "Cz", "eye", last],
    )
    epochs.set_channel_types({"eye": "eog", last: "misc"}, on_unit_change="ignore")
    epochs.set_montage("standard_1005", on_missing="ignore", verbose="error")
    epochs.info["bads"], epochs.event_id = ["a:b"], {"x: y/é": 1}
    epochs.apply_baseline(verbose="error").drop([2], verbose="error").resample(50, verbose="error")
    path = save(epochs, tmp_path / "a-epo.fif")
    ours, theirs = (
        open_recording(path),
        from_epochs(mne.read_epochs(path, verbose="error"), str(path)),
    )
    np.testing.assert_allclose(everything(ours), everything(theirs), rtol=1e-6)
    np.testing.assert_equal(*(asdict(replace(source, read=None)) for source in (ours, theirs)))


def test_fif_event_names_in_any_script_are_words(tmp_path):
    epochs = make_epochs()
    epochs.metadata, epochs.events[:, 2] = None, np.arange(1, 7)
    epochs.event_id = dict(zip(WORDS, range(1, 7), strict=True))
    assert listed(ingest(save(epochs, tmp_path / "a-epo.fif")), "word") == WORDS


def test_a_split_recording_is_one_run(tmp_path):
    raw = make_raw(seconds=210)
    save(raw, tmp_path / "1.fif", split_size="2MB")
    (recording,) = plan(tmp_path / "{subject}.fif")[0].values()
    assert len(recording.runs[0].companions) == 2
    assert open_recording(tmp_path / "1.fif").length == raw.n_times
