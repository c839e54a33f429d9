from collections import Counter

import mne
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clusterrsa.eeg.trigger_line import SETTLING, decode
from clusterrsa.errors import InputError
from tests.eeg.helpers import CHANNELS, drops, ingest, listed, save, write_rows
from tests.eeg.writers import (
    SHORT,
    SIGNAL,
    STORY,
    TIMES,
    eeg_signals,
    write_edf,
    write_set,
    write_vhdr,
)

CODES = [5, 2, 9, 1, 12, 3, 7, 4, 11, 6, 10, 8]
STARTS = TIMES * 100


def pulses(length=3):
    line = np.zeros(4000, int)
    for start, code in zip(STARTS, CODES, strict=True):
        line[start : start + length] = code
    return line


def fif_with(path, **lines):
    info = mne.create_info([*CHANNELS[:4], *lines], 100, ["eeg"] * 4 + ["stim"] * len(lines))
    data = np.vstack([SIGNAL * 1e-6, *lines.values()])
    return save(mne.io.RawArray(data, info, verbose="error"), path)


@pytest.fixture
def codes(tmp_path):
    return write_rows(tmp_path / "codes.csv", code=CODES, word=STORY)


@pytest.fixture(params=["bdf", "edf", "fif", "set"])
def read(request, tmp_path, codes):
    def read(line, **events):
        path = tmp_path / f"a.{request.param}"
        if request.param == "bdf":
            write_edf(path, [*eeg_signals(), ("Status", "Boolean", line | 1 << 20, None)])
        elif request.param == "edf":
            write_edf(path, [*eeg_signals(), ("Trigger", "", line, 1100)])
        elif request.param == "fif":
            fif_with(path, STI101=line)
        else:
            names = {"labels": [*CHANNELS[:4], "TRIG"]}
            write_set(path, np.vstack([SIGNAL, line]), {"type": [], "latency": []}, chanlocs=names)
        return ingest(path, {"codes": codes, **events}, SHORT)

    return read


def assert_story(trials, dropped=()):
    assert listed(trials, "word") == STORY
    assert listed(trials, "onset") == TIMES.tolist()
    assert Counter(drops(trials).values()) == dict(dropped)


def test_held_codes_are_all_words(read):
    assert_story(read(pulses(300)))


def test_lines_that_settle_make_one_word(read):
    line = pulses()
    line[STARTS[[0, 2, 5]]] = 1
    line[STARTS[6] + 3] = 6
    line[3900:3903] = 100
    assert_story(read(line), {SETTLING: 4, "code not in events.codes": 1})


def test_an_input_that_is_always_high_hides_nothing(read):
    assert_story(read(pulses() | 0x300))


@pytest.mark.parametrize(
    ("length", "press"), [(3, (450, 900)), (30, (510, 520)), (300, (600, 620))]
)
def test_a_button_on_the_port_needs_a_mask(read, length, press):
    line = pulses(length)
    line[slice(*press)] |= 256
    with pytest.raises(InputError, match=r"another input .* Set mask = 255 "):
        read(line)
    assert_story(read(line, mask=255))


def test_an_input_that_changes_no_word_needs_no_mask(read):
    line = pulses(10)
    for start in STARTS:
        line[start + 4 : start + 30] |= 256
    assert_story(read(line), {"code not in events.codes": 24})


def test_a_code_that_is_interrupted_is_one_word(read):
    line = pulses(5)
    line[STARTS[3] + 1] = 0
    assert_story(read(line), {SETTLING: 1})


def test_brief_codes_that_another_follows_are_words(read):
    line = pulses(1)
    line[STARTS + 1] = 127
    assert_story(read(line), {"code not in events.codes": 12})


def test_a_held_code_that_a_word_replaces_is_no_other_input():
    line = np.repeat([0, *[2, 1, 2, 3] * 5, 0], 20)
    changes = decode(line, 100, np.array([1]), None, "the line")
    assert changes.values.tolist() == [2, 1, 2, 3] * 5


def test_a_channel_that_is_named_for_its_triggers_is_no_feature(tmp_path, codes):
    path = write_edf(tmp_path / "a.edf", [*eeg_signals(), ("DIN", "uV", pulses(), 1100)])
    with pytest.raises(InputError, match="name it with channel under"):
        ingest(path, {"codes": codes}, SHORT)
    trials = ingest(path, {"codes": codes, "channel": "DIN"}, SHORT)
    assert_story(trials)
    assert listed(trials, "channel") == CHANNELS[:4]


def test_codes_of_their_own_are_no_other_input(read):
    line = pulses()
    line[STARTS + 100], line[STARTS[3] + 150] = 256, 261
    assert_story(read(line), {"code not in events.codes": 13})


def test_the_trigger_channel_is_found_or_asked_for(tmp_path, codes):
    path = fif_with(tmp_path / "a.fif", UPPT001=np.roll(pulses(), 50) * 64, UPPT002=pulses())
    assert_story(ingest(path, {"codes": codes}, SHORT))
    path = fif_with(path, UPPT001=np.roll(pulses(), 50), UPPT002=pulses())
    with pytest.raises(InputError, match="has the trigger channels 'UPPT001', 'UPPT002'"):
        ingest(path, {"codes": codes}, SHORT)
    assert_story(ingest(path, {"codes": codes, "channel": "uppt002"}, SHORT))


def test_a_filtered_trigger_channel_is_refused(tmp_path, codes):
    path = fif_with(tmp_path / "a.fif", STI101=np.convolve(pulses(), [0.3, 0.4, 0.3], "same"))
    with pytest.raises(InputError, match="holds fractions"):
        ingest(path, {"codes": codes}, SHORT)


def test_markers_settle_and_take_a_mask_too(tmp_path, codes):
    markers = [("Stimulus", f"S{c + 128:3d}", at, 1) for c, at in zip(CODES, STARTS, strict=True)]
    markers += [("Stimulus", "S  1", STARTS[0] - 1, 1), ("Stimulus", "S128", 3900, 1)]
    trials = ingest(write_vhdr(tmp_path / "a.vhdr", markers), {"codes": codes, "mask": 15}, SHORT)
    assert_story(trials, {SETTLING: 1, "outside events.mask": 1})


def test_a_pause_of_biosemi_is_a_break(tmp_path, codes):
    status = pulses()
    status[:100] |= 1 << 16
    status[STARTS[4] + 20 : STARTS[4] + 120] |= 1 << 16
    path = write_edf(tmp_path / "a.bdf", [*eeg_signals(), ("Status", "Boolean", status, None)])
    trials = ingest(path, {"codes": codes}, SHORT)
    assert drops(trials) == {4: "epoch crosses a break or an end of the recording"}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 255), st.integers(0, 255)), min_size=1, max_size=20))
def test_any_codes_survive_lines_that_switch_a_sample_apart(steps):
    line, sent = [0] * 5, []
    for code, early in steps:
        if code and code != line[-1]:
            sent.append(code)
        line += [(code & early) | (line[-1] & ~early), *[code] * 5]
    changes = decode(np.array(line), 100, np.empty(0, int), 255, "the line")
    assert changes.values[changes.reasons == ""].tolist() == sent
    assert len(changes.values) == np.count_nonzero(np.diff(line) * line[1:])
