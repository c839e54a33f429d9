"""Breaks, bad spans and comments, and the words that look like them."""

import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest

from clusterrsa.eeg.alignments import read_alignment
from clusterrsa.eeg.breaks import signal_marks
from clusterrsa.eeg.labels import as_words, remarks
from clusterrsa.errors import InputError
from tests.eeg.helpers import CHANNELS, drops, ingest, listed, save, survey, write_rows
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

CROSSES = "epoch crosses a break or an end of the recording"


def raw_with(markers):
    raw = mne.io.RawArray(SIGNAL * 1e-6, mne.create_info(CHANNELS[:4], 100, "eeg"), verbose="error")
    return raw.set_annotations(mne.Annotations(*zip(*markers, strict=True)))


def bids_with(root, rows):
    where = mne_bids.BIDSPath(subject="01", task="read", root=root)
    options = {"format": "BrainVision", "allow_preload": True, "verbose": "error"}
    mne_bids.write_raw_bids(raw_with([(1, 0, "x")]), where, **options)
    rows.to_csv(next(root.rglob("*events.tsv")), sep="\t", index=False, na_rep="n/a")
    return root


@pytest.fixture(params=["fif", "set", "vhdr", "edf", "bids"])
def read(request, tmp_path):
    """Trials from markers as (onset, duration, text). Every marker must be accounted for."""

    def read(markers):
        if request.param == "bids":
            rows = pd.DataFrame(markers, columns=["onset", "duration", "trial_type"])
            path = bids_with(tmp_path, rows)
        else:
            path = save(raw_with(markers), tmp_path / f"a.{request.param}")
        trials = ingest(path, None, SHORT)
        assert trials.sizes["trial"] + trials.sizes["dropped"] == len(markers)
        return trials

    return read


def test_whatever_starts_with_bad_rejects_trials(read):
    labels = ["BADblink", "bad-segment", "BAD/eye", "Bad", "badly done", "badge"]
    spans = [(TIMES[2 * at] - 0.2, 0.3, text) for at, text in enumerate(labels)]
    assert listed(read(story() + spans), "word") == STORY[1::2]


def test_no_word_is_taken_for_a_marker(read):
    words = ["bad", "cat", "badge", "dog", "boundary", "Badly,", "hen", "edge", "ice cream"]
    words += ["bad-tempered", "start", "1984"]
    trials = read(story(words))
    assert listed(trials, "word") == words
    np.testing.assert_allclose(trials["eeg"], expected(), atol=0.01)


@pytest.mark.parametrize(
    "words",
    [
        ["cat", "BADGE", "dog", "EDGE", "hen", "BOUNDARY", "fox", "BAD", "owl", "OX", "pig", "ELK"],
        ["bad luck", "edge case", *(f"big {word}" for word in STORY[2:])],
    ],
)
def test_words_in_capitals_and_phrases_are_no_markers(read, words):
    assert listed(read(story(words)), "word") == words


@pytest.mark.parametrize("text", ["boundary", "bad", "edge", "32766", "-99.0"])
@pytest.mark.parametrize("words_in", ["table", "codes", "prefix"])
def test_no_marker_is_a_word_where_the_words_are_elsewhere(tmp_path, text, words_in):
    steps = {-1: "fixation", -0.5: "prime", 1: "question", 1.5: "response"}
    markers = [(at + lag, 0, name) for at in TIMES for lag, name in steps.items()]
    own = {"table": ["target"] * 12, "codes": map(str, TIMES), "prefix": [f"w/{w}" for w in STORY]}
    markers += [*story(list(own[words_in])), (TIMES[0] + 0.5, 0, text)]
    given = {
        "table": write_rows(tmp_path / "e.csv", onset=TIMES, word=STORY),
        "codes": write_rows(tmp_path / "c.csv", code=TIMES, word=STORY),
        "prefix": "w/",
    }
    path = save(raw_with(markers), tmp_path / "a.fif")
    trials = ingest(path, {words_in: given[words_in]}, {"epoch": [-0.1, 0.8]})
    assert listed(trials, "word") == STORY[1:]


def test_markers_that_repeat_a_tables_words_stay_words(tmp_path):
    path = save(raw_with(story([*STORY[:10], "edge", "badge"])), tmp_path / "a.fif")
    table = write_rows(tmp_path / "e.csv", onset=TIMES[:10], word=STORY[:10])
    assert ingest(path, {"table": table}, {"epoch": [-0.1, 3.5]}).sizes["trial"] == 10


def test_a_comment_that_reads_like_a_code_is_no_word(tmp_path):
    markers = [("Stimulus", f"S{at:3d}", at * 100, 1) for at in TIMES] + [("Comment", "5", 3700, 1)]
    codes = write_rows(tmp_path / "c.csv", code=TIMES, word=STORY)
    trials = ingest(write_vhdr(tmp_path / "a.vhdr", markers), {"codes": codes}, SHORT)
    assert drops(trials) == {12: "a comment in the recording"}


def test_a_condition_may_be_called_bad(tmp_path):
    log = {"table": write_rows(tmp_path / "log.csv", word=STORY), "triggers": ["good", "bad"]}
    path = save(raw_with(story(["good", "bad"] * 6)), tmp_path / "a.fif")
    assert listed(ingest(path, log, SHORT), "word") == STORY
    events = {"type": ["good", "bad"] * 6, "word": STORY}
    whole = write_set(tmp_path / "a.set", SIGNAL, events | {"latency": TIMES * 100 + 1})
    assert listed(ingest(whole, None, SHORT), "word") == STORY
    events |= {"latency": np.arange(12) * 50 + 11, "epoch": np.arange(12) + 1}
    cut = write_set(tmp_path / "b.set", SIGNAL[:, :600].reshape(4, 50, 12), events, xmin=-0.1)
    assert listed(ingest(cut), "word") == STORY
    del events["word"]
    cut = write_set(cut, SIGNAL[:, :600].reshape(4, 50, 12), events, xmin=-0.1)
    assert listed(ingest(cut), "word") == events["type"]


@pytest.mark.parametrize(
    ("text", "kind"), [("boundary", ""), ("UserDefined", "Bad Interval"), ("x", "DC Correction")]
)
def test_an_epoch_that_holds_a_mark_is_rejected(tmp_path, text, kind):
    events = {
        "type": [*STORY, text],
        "code": ["Stimulus"] * 12 + [kind],
        "latency": [*(np.arange(12) * 50 + 11.0), 80.5],
        "epoch": [*range(1, 13), 2],
    }
    path = write_set(tmp_path / "a.set", SIGNAL[:, :600].reshape(4, 50, 12), events, xmin=-0.1)
    assert drops(ingest(path)) == {1: "marked bad in the recording"}


def test_erplabs_flags_count_in_a_continuous_set(tmp_path):
    flags = {"enable": 1 - np.eye(12)[1], "flag": np.eye(12)[2]}
    path = write_set(tmp_path / "a.set", SIGNAL, {"type": STORY, "latency": TIMES * 100} | flags)
    assert drops(ingest(path, None, SHORT)) == {1: "marked skip", 2: "marked skip"}


@pytest.mark.parametrize("column", ["value", "event_type"])
def test_marks_in_the_column_of_words_are_no_words(tmp_path, column):
    markers = [*story(), (5.2, 9, "boundary"), (7.9, 0.3, "BAD_blink")]
    root = bids_with(tmp_path, pd.DataFrame(markers, columns=["onset", "duration", column]))
    trials = ingest(root, None, SHORT, columns={"word": column})
    assert listed(trials, "word") == [STORY[0], *STORY[3:]]
    assert {"a break in the recording", "marks a bad span"} < set(drops(trials).values())


def test_a_break_loses_only_the_trial_that_crosses_it(read):
    labels = ["boundary", "-99", "EDGE boundary", "BAD boundary", "Recording paused"]
    breaks = [(TIMES[2 * at] + 0.2, 4, text) for at, text in enumerate(labels)]
    trials = read([*story(), *breaks, (TIMES[10] + 0.2, 0, "boundary")])
    assert listed(trials, "word") == STORY[1::2]
    assert set(drops(trials).values()) == {CROSSES, "a break in the recording"}


def test_comments_are_no_words(read):
    comments = ["Recording begins now", "impedance check", "she scratched her nose", "Pause"]
    comments += ["block_start", "EndOfBlock"]
    trials = read(story() + [(TIMES[at] + 0.7, 0, text) for at, text in enumerate(comments)])
    assert listed(trials, "word") == STORY
    assert set(drops(trials).values()) == {"a comment in the recording"}


@pytest.mark.parametrize("onset", np.array([-0.16, -0.15, -0.14, 0.4, 0.41, 0.42]) + 5)
def test_a_bad_span_meets_the_epochs_that_it_does_in_mne(tmp_path, onset):
    raw = raw_with([(onset + 0.002, 0.05, "BAD")])
    events = np.column_stack([TIMES * 100, 0 * TIMES, 0 * TIMES + 1])
    theirs = mne.Epochs(raw, events, None, -0.1, 0.4, None, preload=True, verbose="error")
    table = write_rows(tmp_path / "e.csv", onset=TIMES, word=STORY)
    trials = ingest(save(raw, tmp_path / "a.fif"), {"table": table}, SHORT)
    assert listed(trials, "event") == theirs.selection.tolist()


def test_brainvision_markers_go_by_their_type(tmp_path):
    markers = [("Stimulus", word, at * 100, 1) for at, word in zip(TIMES, STORY, strict=True)]
    markers += [("New Segment", "", 220, 1), ("DC Correction", "", 520, 1), ("Comment", "ok", 9, 1)]
    markers += [("Bad Interval", "UserDefined", 700, 95), ("Response", "R  1", 4020, 1)]
    trials = ingest(write_vhdr(tmp_path / "a.vhdr", markers[::-1]), None, SHORT)
    assert listed(trials, "word") == STORY[3:]
    assert trials.sizes["dropped"] == 8


@pytest.mark.parametrize("marked", [True, False])
def test_an_epoch_may_fill_its_segment_and_no_more(tmp_path, marked):
    markers = [("Stimulus", STORY[n % 12], n * 100 + 20, 1) for n in range(40)]
    markers += [("New Segment", "", n * 100, 1) for n in range(40)] * marked
    more = "SegmentationType=MARKERBASED\nSegmentDataPoints=100\n"
    path = write_vhdr(tmp_path / "a.vhdr", markers, more)
    assert ingest(path, None, {"epoch": [-0.2, 0.79]}).sizes["trial"] == 40
    with pytest.raises(InputError, match="gives no trial"):
        survey(path, None, {"epoch": [-0.2, 0.8]})


@pytest.mark.parametrize("ending", ["edf", "bdf"])
def test_a_discontinuous_edf_keeps_its_clock(tmp_path, ending):
    starts = np.arange(40) + np.where(np.arange(40) >= 20, 100, 0)
    onsets = np.where(TIMES >= 20, TIMES + 100, TIMES)
    markers = [*story(STORY, onsets), (60, 0, "unheard"), (500, 0, "late")]
    trials = ingest(
        write_edf(tmp_path / f"a.{ending}", eeg_signals(), markers, starts), None, SHORT
    )
    kept = TIMES != 20
    assert listed(trials, "onset") == onsets[kept].tolist()
    np.testing.assert_allclose(trials["eeg"], expected()[kept], atol=0.01)
    assert list(drops(trials).values()) == [CROSSES] * 3


def test_a_set_keeps_the_kinds_of_brainvisions_markers(tmp_path):
    events = {
        "type": [*STORY, "ok", "UserDefined"],
        "code": ["Stimulus"] * 12 + ["Comment", "Bad Interval"],
        "latency": [*(TIMES * 100 + 1), 300, 100],
        "duration": [1] * 13 + [150],
    }
    trials = ingest(write_set(tmp_path / "a.set", SIGNAL, events), None, SHORT)
    assert listed(trials, "word") == STORY[1:]


def test_eeglab_tells_a_boundary_from_the_word(tmp_path):
    events = {
        "type": [*STORY[:5], "boundary", *STORY[6:], "boundary"],
        "latency": [*(TIMES * 100 + 1.0), 3800.5],
        "duration": [0.0] * 12 + [np.nan],
    }
    trials = ingest(write_set(tmp_path / "a.set", SIGNAL, events), None, SHORT)
    assert listed(trials, "word") == events["type"][:12]
    assert drops(trials) == {12: "a break in the recording"}


@pytest.mark.parametrize(
    ("flags", "fields"),
    [
        ({"rejkurt": np.eye(12)[3]}, {}),
        ({"icarejjp": np.eye(12)[3], "rejmanual": np.zeros(12)}, {}),
        ({"rejfreqE": np.outer([0, 1, 0, 0], np.eye(12)[3])}, {}),
        ({"gcompreject": np.ones(12)}, {"flag": np.eye(12)[3] * 5 + 256, "enable": [1] * 12}),
        ({"rejmanual": []}, {"flag": [0] * 12, "enable": 1 - 2 * np.eye(12)[3]}),
    ],
)
def test_every_rejection_flag_counts(tmp_path, flags, fields):
    events = {"type": STORY, "latency": np.arange(12) * 50 + 11, "epoch": np.arange(12) + 1}
    data = SIGNAL[:, :600].reshape(4, 50, 12)
    path = write_set(tmp_path / "a.set", data, events | fields, xmin=-0.1, reject=flags)
    assert drops(ingest(path)) == {3: "marked bad in the recording"}


def test_bids_allows_what_its_specification_does(tmp_path):
    rows = pd.DataFrame({"onset": TIMES, "duration": 0.3, "trial_type": "bad", "item": STORY})
    rows.loc[0, "onset"], rows.loc[1, "onset"], rows.loc[2, "item"] = np.nan, -4, '"Oh'
    others = pd.DataFrame({"onset": [np.nan, -1.5, 99], "trial_type": "instructions"})
    root = bids_with(tmp_path, pd.concat([others, rows]))
    events = next(root.rglob("*events.tsv"))
    (root / "task-read_events.tsv").write_text(events.read_text().replace('"""Oh"', '"Oh'))
    events.unlink()
    types = ["EEG", "EYEGAZE", "PUPIL", "EEG"]
    channels = {"name": CHANNELS[3::-1], "type": types, "units": "n/a", "status": "n/a"}
    pd.DataFrame(channels).to_csv(next(root.rglob("*channels.tsv")), sep="\t", index=False)
    trials = ingest(root, None, SHORT, columns={"word": "item"})
    assert listed(trials, "word") == ['"Oh', *STORY[3:]]
    assert listed(trials, "channel") == ["Fp1", "F4"]
    assert sorted(drops(trials).values()) == [CROSSES, *["no word"] * 3, "onset unknown"]


def test_markers_do_not_shift_the_numbers_of_bad_trials(tmp_path):
    path = save(raw_with([*story(), (1, 0, "R 1"), (3, 0, "R 2")]), tmp_path / "a.fif")
    bad = write_rows(tmp_path / "bad_a.csv", trial=[2]).replace("_a", "_{subject}")
    assert listed(ingest(path, None, SHORT | {"bad_trials": bad}), "word") == [STORY[0], *STORY[2:]]


def test_triggers_that_are_not_chosen_are_recorded(tmp_path):
    codes = [(at, 0, "11") for at in TIMES] + [(at + 1, 0, "99") for at in TIMES]
    rows = {"word": STORY, "related": [True, False] * 6}
    log = {"table": write_rows(tmp_path / "log.csv", **rows), "triggers": 11}
    raw = raw_with(codes)
    epochs = mne.Epochs(raw, tmin=-0.1, tmax=0.4, baseline=None, verbose="error")
    for path in (save(raw, tmp_path / "a.fif"), save(epochs, tmp_path / "a-epo.fif")):
        trials = ingest(path, log, SHORT)
        assert listed(trials, "word") == STORY
        assert trials["related"].dtype == bool
        np.testing.assert_allclose(trials["eeg"], expected(), atol=1e-3)
        assert drops(trials) == dict.fromkeys(range(1, 24, 2), "code not in events.triggers")


@pytest.mark.parametrize("timed", [True, False])
def test_every_word_of_a_real_story_is_a_word(real_data, timed):
    tokens = read_alignment(next((real_data / "alignments/alice").glob("*.TextGrid")))
    onsets, durations, words = map(np.array, list(zip(*tokens, strict=True))[:3])
    words, durations = words.astype(object), durations * timed
    words[5:1000:100] = ["bad", "badge", "start", "end", "subject"] * 2
    assert not signal_marks(words, onsets, durations, 500).any()
    assert not remarks(words, onsets, durations).any()
    assert as_words(words, durations).tolist() == words.tolist()
