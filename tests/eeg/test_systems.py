"""The units, channel types, encodings and layouts that each system's files may have."""

import json
import struct
from datetime import UTC, datetime

import mne
import numpy as np
import pytest
from scipy.io import loadmat, savemat

from clusterrsa.eeg.formats import open_recording
from clusterrsa.errors import InputError
from clusterrsa.starter import start_study
from tests.eeg.helpers import (
    CHANNELS,
    drops,
    ingest,
    listed,
    make_raw,
    plan,
    save,
    survey,
    write_rows,
)
from tests.eeg.writers import (
    SHORT,
    SIGNAL,
    STORY,
    TIMES,
    eeg_signals,
    expected,
    story,
    write_edf,
    write_set,
    write_vhdr,
)

EVENTS = {"type": STORY, "latency": TIMES * 100 + 1}
MARKERS = [("Stimulus", word, at * 100, 1) for at, word in zip(TIMES, STORY, strict=True)]


def assert_signal(trials):
    assert listed(trials, "word") == STORY
    np.testing.assert_allclose(trials["eeg"], expected(), atol=0.01)


@pytest.mark.parametrize(
    ("unit", "size"),
    [("uv", 1), ("microV", 1), ("Âµv", 1), ("", 1), ("", 1e6), ("mv", 1e3), ("nV", 1e-3)],
)
def test_units_are_read_in_any_spelling(tmp_path, unit, size):
    path = write_edf(tmp_path / "a.edf", eeg_signals(unit, size), story())
    assert_signal(ingest(path, None, SHORT))
    if size == 1:
        assert_signal(ingest(write_vhdr(tmp_path / "a.vhdr", MARKERS, unit=unit), None, SHORT))


@pytest.mark.parametrize(
    ("ending", "message", "scale"),
    [
        ("edf", r"the unit 'mV'.* scale = 0\.001", 1e-3),
        ("vhdr", "the unit 'counts', which is no known voltage", 1),
        ("set", r"the unit 'µV'.* scale = 1e\+06", 1e6),
        ("fif", "the unit 'V'.* scale = 1e-06", 1e-6),
    ],
)
def test_a_wrong_unit_is_refused_until_it_is_put_right(tmp_path, ending, message, scale):
    path = tmp_path / f"a.{ending}"
    if ending == "edf":
        write_edf(path, eeg_signals("mV"), story())
    elif ending == "vhdr":
        write_vhdr(path, MARKERS, unit="counts")
    elif ending == "set":
        write_set(path, SIGNAL * 1e-6, EVENTS)
    else:
        raw = mne.io.RawArray(SIGNAL, mne.create_info(CHANNELS[:4], 100, "eeg"), verbose="error")
        save(raw.set_annotations(mne.Annotations(TIMES, 0, STORY)), path)
    with pytest.raises(InputError, match=message):
        survey(path, None, SHORT)
    assert_signal(ingest(path, None, SHORT, scale=scale))


@pytest.mark.parametrize("ending", ["edf", "bdf"])
def test_channels_of_other_rates_and_types_leave_the_eeg_alone(tmp_path, ending):
    slow = 50 * np.sin(np.arange(1000) / 25 * 2 * np.pi)
    others = [
        ("Sound L", "mV", np.ones(20_000), 2),
        ("X1", "uV", slow, 100, "EOG electrode"),
        ("X2", "uV", SIGNAL[0], 100, "microphone"),
        ("X3", "degC", np.ones(40), 40),
    ]
    path = write_edf(tmp_path / f"a.{ending}", [others[0], *eeg_signals(), *others[1:]], story())
    assert_signal(ingest(path, None, SHORT))
    source = open_recording(path)
    assert source.channels.kinds[5] == "eog"
    wave = 50 * np.sin(np.arange(300, 400) / 100 * 2 * np.pi)
    np.testing.assert_allclose(
        source.read(300, 400, [5, 1]).T, [wave, SIGNAL[0, 300:400]], atol=0.1
    )


def test_slow_signals_do_not_set_the_rate(tmp_path):
    slow = [(f"Quality{n}", "", np.ones(40), 10) for n in range(5)]
    assert_signal(ingest(write_edf(tmp_path / "a.edf", eeg_signals() + slow, story()), None, SHORT))


def test_a_channel_with_no_unit_has_that_of_its_like(tmp_path):
    signals = [*eeg_signals("mV", 1e3)[:3], eeg_signals("", 1e3)[3]]
    assert_signal(ingest(write_edf(tmp_path / "a.edf", signals, story()), None, SHORT))


def test_an_event_list_gives_epochs_their_words(tmp_path):
    events = {"type": ["B1(7)"] * 12, "latency": np.arange(12) * 50 + 11, "epoch": range(1, 13)}
    path = write_set(tmp_path / "a.set", SIGNAL[:, :600].reshape(4, 50, 12), events, xmin=-0.1)
    line = "1 {} 7 {} {} 0 0 00000000 00000000 1 []\n"
    rows = [line.format(n + 1, word, TIMES[n]) for n, word in enumerate(STORY)]
    rows.insert(3, line.format(0, '""', 9))
    (tmp_path / "list.txt").write_text("".join(rows))
    trials = ingest(path, {"table": str(tmp_path / "list.txt")})
    assert listed(trials, "word") == STORY
    np.testing.assert_allclose(trials["eeg"][5], SIGNAL[:, :600].reshape(4, 50, 12)[..., 5], 1e-6)


def test_eeglab_types_say_which_channels_are_features(tmp_path):
    for types, count in ((["EEG", "VEOG", "EKG", "tongue"], 1), (["", "x", "Audio", "eye"], 2)):
        path = write_set(tmp_path / "a.set", SIGNAL, EVENTS, chanlocs={"type": types})
        assert listed(survey(path, None, SHORT), "channel") == CHANNELS[:count]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_text_is_read_in_either_encoding(tmp_path, encoding):
    words = ["brücke", "œuf", *STORY[2:]]
    markers = [("Stimulus", word, at * 100, 1) for at, word in zip(TIMES, words, strict=True)]
    for path in (
        write_edf(tmp_path / "a.edf", eeg_signals(), story(words), encoding=encoding),
        write_vhdr(tmp_path / "a.vhdr", markers, encoding=encoding, data="müller.eeg"),
    ):
        assert listed(ingest(path, None, SHORT), "word") == words


def test_renamed_brainvision_files_still_belong_together(tmp_path):
    path = write_vhdr(tmp_path / "a.vhdr", MARKERS, data="old.eeg")
    (tmp_path / "old.eeg").rename(tmp_path / "a.eeg")
    assert_signal(ingest(path, None, SHORT))
    with pytest.raises(InputError, match=r"Name its header, a\.vhdr"):
        survey(tmp_path / "a.eeg", None, SHORT)


@pytest.mark.parametrize("line", ["DataType=FREQUENCYDOMAIN", "UseBigEndianOrder=YES"])
def test_brainvision_data_that_mne_would_misread_is_refused(tmp_path, line):
    with pytest.raises(InputError, match="Export it as plain binary"):
        open_recording(write_vhdr(tmp_path / "a.vhdr", MARKERS, line + "\n"))


def test_an_old_dat_file_holds_one_channel_after_another(tmp_path):
    path = write_set(tmp_path / "a.set", SIGNAL, EVENTS)
    (tmp_path / "a.fdt").unlink()
    fields = {k: v for k, v in loadmat(path).items() if k[0] != "_"}
    savemat(path, fields | {"data": "a.dat"}, appendmat=False)
    SIGNAL.astype("<f4").tofile(tmp_path / "a.dat")
    assert_signal(ingest(tmp_path / "{subject}.*", None, SHORT))


@pytest.mark.parametrize(
    ("nose", "x", "y"), [("+X", 2, -1), ("-X", -2, 1), ("+Y", 1, 2), ("-Y", -1, -2)]
)
def test_positions_follow_the_direction_of_the_nose(tmp_path, nose, x, y):
    where = {"X": [x * 30] * 4, "Y": [y * 30] * 4, "Z": [60] * 4}
    path = write_set(tmp_path / "a.set", SIGNAL, EVENTS, chanlocs=where, chaninfo={"nosedir": nose})
    np.testing.assert_allclose(open_recording(path).channels.positions[0], [0.03, 0.06, 0.06])


@pytest.mark.parametrize(
    ("frame", "point"),
    [
        ({"EEGCoordinateSystem": "CapTrak"}, [30, 60, 60]),
        ({"EEGCoordinateSystem": "EEGLAB"}, [60, -30, 60]),
        (
            {
                "AnatomicalLandmarkCoordinates": {
                    "NAS": [0, -9, 0],
                    "LPA": [8, 0, 0],
                    "RPA": [-8, 0, 0],
                }
            },
            [-3, -6, 6],
        ),
    ],
)
def test_bids_positions_come_in_the_head_frame(tmp_path, frame, point):
    folder = tmp_path / "sub-01/eeg"
    path = save(make_raw(), folder / "sub-01_task-a_eeg.edf")
    (folder / "sub-01_coordsystem.json").write_text(json.dumps(frame))
    row = "\t".join(map(str, point))
    (folder / "sub-01_electrodes.tsv").write_text(f"name\tx\ty\tz\nFp2\t{row}\nF3\tn/a\tn/a\tn/a\n")
    positions = open_recording(path, in_bids=True).channels.positions
    np.testing.assert_allclose(positions[1], [0.03, 0.06, 0.06], atol=1e-9)
    assert np.isnan(positions[2]).all()


def test_erplab_spectra_are_refused(tmp_path):
    savemat(tmp_path / "a.erp", {"ERP": {"datatype": "TFFT", "nchan": 1}}, appendmat=False)
    with pytest.raises(InputError, match="holds spectra"):
        open_recording(tmp_path / "a.erp")


def test_erplab_bin_labels_hold_codes_or_words(tmp_path):
    events = {"latency": np.arange(12) * 50 + 11, "epoch": np.arange(12) + 1}
    data = SIGNAL[:, :600].reshape(4, 50, 12)
    codes = {"codes": write_rows(tmp_path / "c.csv", code=range(12), word=STORY)}
    for types, given in (
        ([f"B1,{n + 2}({n})" for n in range(12)], codes),
        ([f"B1({word},230)" for word in STORY], None),
    ):
        path = write_set(tmp_path / "a.set", data, events | {"type": types}, xmin=-0.1)
        assert listed(ingest(path, given), "word") == STORY


def test_an_erplab_event_list_gives_words_breaks_and_flags(tmp_path):
    rows = [
        (n + 1, f"{word},230", at, 0) for n, (word, at) in enumerate(zip(STORY, TIMES, strict=True))
    ]
    rows[2:2] = [(-99, "boundary", 5.2, 0), (77, '""', 6, 0)]
    rows[-1] = (*rows[-1][:3], 1)
    lines = ["#  Non-editable header begin", "bin 1,\t# 12,\tall words", "# item\t bepoch", ""]
    for item, (code, label, onset, flag) in enumerate(rows, 1):
        flags = f"00000000     0000000{flag}"
        lines.append(
            f"{item}\t0\t{code:6d}\t{label:>16}\t{onset:9.4f}\t0.00\t0.0\t{flags}\t1\t[  1 ]"
        )
    (tmp_path / "list.txt").write_text("\n".join(lines))
    path = write_set(tmp_path / "a.set", SIGNAL, {"type": [1], "latency": [1]})
    trials = ingest(path, {"table": str(tmp_path / "list.txt")}, SHORT)
    assert listed(trials, "word") == [STORY[0], *STORY[2:-1]]
    assert list(drops(trials).values())[1:] == ["no word", "no word", "marked skip"]


def write_cnt(path):
    """Neuroscan's continuous format, with the codes 1 to 12."""
    header, data = bytearray(900), np.rint(SIGNAL.T * 100).astype("<i2").tobytes()
    start = 900 + 75 * 4
    header[:11], header[225:243] = b"Version 3.0", b"01/02/03\0\x0010:00:00"
    for form, at, value in (("H", 370, 4), ("H", 376, 100), ("i", 864, 4000), ("i", 894, 1)):
        struct.pack_into(f"<{form}", header, at, value)
    struct.pack_into("<i", header, 886, start + len(data))
    for number, name in enumerate(CHANNELS[:4]):
        electrode = bytearray(name.encode().ljust(75, b"\0"))
        for at, value in ((19, number + 1), (23, number**2), (59, 204.8), (71, 0.01)):
            struct.pack_into("<f", electrode, at, value)
        header += electrode
    events = [struct.pack("<HBBi", n, 0, 0, start + 800 * at + 8) for n, at in enumerate(TIMES, 1)]
    path.write_bytes(header + data + struct.pack("<Bii", 1, 96, 0) + b"".join(events))


def write_mff(path):
    """EGI's folder, of 32 electrodes and their reference, with the words as its markers."""
    import mffpy

    writer, start = mffpy.Writer(str(path)), datetime(2020, 1, 2, tzinfo=UTC)
    writer.addxml("fileInfo", recordTime=start)
    writer.add_coordinates_and_sensor_layout("HydroCel GSN 32 1.0")
    signal = mffpy.bin_writer.BinWriter(sampling_rate=100)
    signal.add_block(np.resize(SIGNAL, (33, 4000)).astype("f4"))
    writer.addbin(signal)
    events = [
        {"beginTime": start.replace(second=at), "duration": 10_000, "code": str(n)}
        for n, at in enumerate(TIMES, 1)
    ]
    writer.addxml(
        "eventTrack", filename="Events_ECI.xml", name="ECI", trackType="STIM", events=events
    )
    writer.write()


@pytest.mark.parametrize(("ending", "write"), [("cnt", write_cnt), ("mff", write_mff)])
def test_other_systems_are_read_and_found(tmp_path, ending, write):
    write(tmp_path / f"sub-01.{ending}")
    codes = write_rows(tmp_path / "codes.csv", code=range(1, 13), word=STORY)
    trials = ingest(tmp_path / f"sub-{{subject}}.{ending}", {"codes": codes}, SHORT)
    assert_signal(trials.isel(channel=slice(4)))
    assert not trials.sizes["dropped"]
    study = start_study(tmp_path)[0].read_text()
    assert f'files = "sub-{{subject}}.{ending}"' in study and 'codes = "codes.csv"' in study


@pytest.mark.parametrize("name", ["a.cnt", "a.xyz", "a.gdf"])
def test_a_file_that_cannot_be_read_gets_a_way_on(tmp_path, name):
    (tmp_path / name).write_bytes(b"Version 3.0" + bytes(900))
    with pytest.raises(InputError, match="convert it to FIF") as refusal:
        open_recording(tmp_path / name)
    assert "damaged" not in str(refusal.value)


def test_a_recording_of_several_files_has_the_others_as_companions(tmp_path):
    names = ["1.cdt", "1.cdt.dpa", "1.cdt.ceo", "2.dat", "2.dap", "2.rs3"]
    for name in names:
        (tmp_path / name).touch()
    found = {
        subject: [path.name for path in (own.runs[0].file, *own.runs[0].companions)]
        for subject, own in plan(tmp_path / "{subject}.*")[0].items()
    }
    assert found == {"1": names[:3], "2": names[3:]}
