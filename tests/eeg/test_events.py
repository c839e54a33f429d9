import mne
import numpy as np
import pytest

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
    save,
    survey,
    write_rows,
)


@pytest.fixture
def recording(tmp_path):
    return save(make_raw(words=False), tmp_path / "a.fif")


def annotated(tmp_path, codes, onsets=ONSETS, ending="fif"):
    raw = make_raw().set_annotations(mne.Annotations(onsets, 0, codes))
    return save(raw, tmp_path / f"a.{ending}")


def test_a_table_is_put_in_time_order_and_keeps_its_columns(tmp_path, recording):
    table = write_rows(
        tmp_path / "e.csv",
        Onset=[5, 2, 2, 8, 9, 19.9, 10],
        Item=["None", "did", "n't", "a", "", "end", "<unk>"],
        duration=[0.3, 0.1, 0.2, 0.05, 1, 1, 1],
        sentence=[2, 1, 1, 2, 2, 3, 2],
        position=[1, 1, 2, 2, 3, 1, 4],
        skip=[False] * 6 + [True],
        FAS=np.arange(7) / 10,
    )
    given = recording, {"table": table, "min_duration": 0.1}, CUT
    trials = ingest(*given, columns={"word": "item"}, spelling={"did": "Did"})
    assert listed(trials, "word") == ["Did", "n't", "None"]
    assert listed(trials, "token") == ["1:1", "1:2", "2:1"]
    assert listed(trials, "FAS") == [0.1, 0.2, 0]
    np.testing.assert_allclose(trials["eeg"][1:], cut(make_raw(), [2, 5]), atol=1e-4)
    np.testing.assert_array_equal(trials["eeg"][0], trials["eeg"][1])
    assert drops(trials) == {
        3: "shorter than 0.1 s",
        4: "no word",
        5: "marked skip",
        6: "epoch crosses a break or an end of the recording",
    }


def test_onsets_count_from_the_start_of_a_cropped_file(tmp_path):
    raw = make_raw().crop(1.0)
    table = write_rows(tmp_path / "e.csv", onset=np.array(ONSETS) - 1.05, word=WORDS)
    for events in ({}, {"table": table, "delay": 0.05}):
        trials = ingest(save(raw, tmp_path / "a.fif"), events, CUT)
        np.testing.assert_allclose(trials["eeg"], cut(make_raw(), ONSETS), atol=1e-4)


@pytest.mark.parametrize(
    ("onsets", "message"),
    [
        ([2000, 14500], "look like milliseconds;"),
        ([400, 2900], "look like milliseconds or samples"),
        ([2, 25], r"e\.csv, line 3: the onset 25 lies outside .*a\.fif, which lasts 20 s"),
        ([-1, 2], "line 2: the onset -1 lies outside"),
        ([1, None], "line 3: the onset is missing"),
    ],
)
def test_bad_onsets_are_explained(tmp_path, recording, onsets, message):
    table = write_rows(tmp_path / "e.csv", onset=onsets, word=["a", "b"])
    with pytest.raises(InputError, match=message):
        survey(recording, {"table": table}, CUT)


def test_one_table_serves_subjects_and_runs_whose_zeros_were_lost(tmp_path):
    for run in (1, 2):
        save(make_raw(seed=run), tmp_path / f"s01_r0{run}.fif")
    files = tmp_path / "s{subject}_r{run}.fif"
    rows = {"subject": [1, 1, 2, 1], "onset": [3, 5, 4, 2], "word": list("abcd")}
    trials = ingest(files, {"table": write_rows(tmp_path / "e.csv", **rows, run=[2, 1, 1, 2])}, CUT)
    assert listed(trials, "word") == ["b", "d", "a"]
    assert listed(trials, "run") == ["01", "02", "02"]
    np.testing.assert_allclose(trials["eeg"][1:], cut(make_raw(seed=2), [2, 3]), atol=1e-4)
    with pytest.raises(InputError, match="does not say which run"):
        survey(files, {"table": write_rows(tmp_path / "e.csv", **rows)}, CUT)
    rows["subject"] = [2] * 4
    with pytest.raises(InputError, match="no rows for subject '01'"):
        survey(files, {"table": write_rows(tmp_path / "e.csv", **rows, run=[1] * 4)}, CUT)


@pytest.mark.parametrize("ending", ["fif", "vhdr", "set"])
def test_codes_give_triggers_their_words(tmp_path, ending):
    codes = [f"Stimulus/S{code:3d}" for code in (1, 12, 99, 1, 12, 99)]
    path = annotated(tmp_path, codes, ending=ending)
    table = write_rows(
        tmp_path / "c.csv", Code=[12, 1], word=["dog", "cat"], role=["Target", "prime"]
    )
    trials = ingest(path, {"codes": table}, CUT)
    assert listed(trials, "word") == ["cat", "dog"] * 2
    assert listed(trials, "role") == ["prime", "target"] * 2
    assert listed(trials, "onset") == [2, 3.5, 8, 11]
    with pytest.raises(InputError, match="no words were found"):
        survey(path, None, CUT)


def test_mistakes_in_codes_are_explained(tmp_path):
    path = annotated(tmp_path, ["1"] * 6)
    for codes, message in (([1, 1], "line 3: the code '1'"), ([2, 3], "none of its codes occurs")):
        table = write_rows(tmp_path / "c.csv", code=codes, word=["dog", "cat"])
        with pytest.raises(InputError, match=message):
            survey(path, {"codes": table}, CUT)


def test_a_log_follows_the_pulses_of_a_trigger_channel(tmp_path):
    raw = make_raw(channels=[*CHANNELS, "STI 014"], words=False)
    raw.set_channel_types({"STI 014": "stim"}, on_unit_change="ignore")
    raw[-1, :] = 0
    for sample, code in ((400, 5), (600, 9), (1000, 6)):
        raw[-1, sample : sample + 3] = code
    path = save(raw, tmp_path / "a.fif")
    log = write_rows(tmp_path / "log.csv", word=["cat", "dog"], rt=[None, 0.5], onset=[7, 7])
    trials = ingest(path, {"table": log, "triggers": [5, 6]}, CUT)
    assert listed(trials, "onset") == [2, 5]
    assert listed(trials, "channel") == CHANNELS
    with pytest.raises(InputError, match=r"has 2 rows, but .* has 3 triggers"):
        survey(path, {"table": log, "triggers": [5, 6, 9]}, CUT)


def test_annotations_are_words_or_are_chosen_by_prefix(tmp_path):
    words = ["bad", "edge", "1984", *"abcdefghij"]
    path = annotated(tmp_path, [*words, "Response/R  1"], np.arange(14) + 1)
    assert listed(ingest(path, None, CUT), "word") == words
    path = annotated(tmp_path, ["start", "w/cat", "w/dog", "bad"], [1, 2, 3, 3.1])
    trials = ingest(path, {"prefix": "w/"}, CUT)
    assert listed(trials, "word") == ["cat"]
    assert drops(trials) == {0: "no word", 2: "marked bad in the recording", 3: "marks a bad span"}


@pytest.mark.parametrize(
    ("samples", "column", "expected"),
    [
        (None, None, [np.nan] * 6),
        (np.arange(1, 7), None, [np.nan] * 6),
        (None, ONSETS, ONSETS),
        (np.arange(6) * 150, None, np.arange(6) * 1.5),
        (np.arange(6) * 150, [0, 1, 2, 0, 1, 2], np.arange(6) * 1.5),
        (np.arange(6) * 150, np.arange(6) * 1500, np.arange(6) * 1.5),
    ],
)
def test_onsets_of_epochs(tmp_path, samples, column, expected):
    metadata = {"word": WORDS} | ({} if column is None else {"onset": column})
    block = survey(save(make_epochs(metadata, samples), tmp_path / "a-epo.fif"))
    assert listed(block, "word") == WORDS
    np.testing.assert_allclose(block["onset"], expected)


def test_onsets_of_epochs_survive_resampling_and_are_not_made_up(tmp_path):
    epochs = make_epochs(samples=np.arange(6) * 150).resample(50, verbose="error")
    assert listed(survey(save(epochs, tmp_path / "a-epo.fif")), "onset")[1] == 1.5
    few = make_epochs({"word": WORDS * 10})[::10]
    assert np.isnan(survey(save(few, tmp_path / "a-epo.fif"))["onset"]).all()
    epochs = make_epochs({"word": WORDS, "onset": np.array(ONSETS) * 1000})
    with pytest.raises(InputError, match="look like milliseconds"):
        survey(save(epochs, tmp_path / "a-epo.fif"))


@pytest.mark.parametrize("timed", [False, True])
def test_a_table_finds_its_epochs_after_some_were_dropped(tmp_path, timed):
    epochs = make_epochs(samples=(np.array(ONSETS) * 100).astype(int) if timed else None)
    epochs.metadata = None
    path = save(epochs.drop([1, 4], verbose="error"), tmp_path / "a-epo.fif")
    rows = {"word": ["x", *WORDS], "onset": [1, *ONSETS]} if timed else {"word": WORDS}
    trials = ingest(path, {"table": write_rows(tmp_path / "e.csv", **rows)})
    assert listed(trials, "word") == ["the", "was", "null", "门"]
    assert set(drops(trials).values()) == {"not among the file's epochs"}
    np.testing.assert_allclose(trials["eeg"], epochs.get_data() * 1e6, atol=1e-4)
    with pytest.raises(InputError, match=r"has 5 rows, but .* has 4 epochs"):
        survey(path, {"table": write_rows(tmp_path / "e.csv", word=WORDS[:5])})


def test_epochs_without_words_say_what_they_have(tmp_path):
    path = save(make_epochs({"cue": WORDS, "association": WORDS[::-1]}), tmp_path / "a-epo.fif")
    with pytest.raises(InputError, match="whose columns are 'cue', 'association'"):
        survey(path)
    with pytest.raises(InputError, match="Did you mean 'association'"):
        survey(path, columns={"word": "asociation"})
    trials = ingest(path, columns={"word": "Association", "prime": "cue"}, spelling={"NA": "na"})
    assert listed(trials, "word")[:2] == ["门", "na"]
    assert listed(trials, "prime")[-2:] == ["na", "门"]


@pytest.mark.parametrize("ending", ["fif", "set", "vhdr"])
def test_a_recording_without_markers_says_so(tmp_path, ending):
    path = save(make_raw(words=False), tmp_path / f"a.{ending}")
    codes = write_rows(tmp_path / "c.csv", code=[1], word=["cat"])
    for events in ({}, {"prefix": "w/"}, {"triggers": 1}, {"codes": codes}):
        with pytest.raises(InputError, match="codes are none"):
            survey(path, events, CUT)


def test_triggers_among_words_are_no_words(tmp_path):
    raw = make_raw(channels=[*CHANNELS, "STI 014"])
    raw.set_channel_types({"STI 014": "stim"}, on_unit_change="ignore")
    raw[-1, :] = np.arange(raw.n_times) % 100 == 50
    raw.annotations.append([1, 9], 0, "11")
    assert listed(ingest(save(raw, tmp_path / "a.fif"), None, CUT), "word") == WORDS


def test_any_column_of_a_table_can_have_another_name(tmp_path, recording):
    rows = {"Start": [2, 3], "item": ["007", "b"], "part": ["x", "y"], "len": [0.05, 1]}
    names = {"onset": "start", "word": "item", "run": "part", "duration": "len"}
    events = {"table": write_rows(tmp_path / "e.csv", **rows), "min_duration": 0.1}
    block = survey(recording, events, CUT, columns=names)
    assert listed(block, "word") == ["007", "b"]
    assert listed(block, "run") == ["x", "y"]
    assert listed(block, "skipped") == ["shorter than 0.1 s", ""]


def test_durations_matter_only_when_they_are_asked_for(tmp_path, recording):
    table = write_rows(tmp_path / "e.csv", onset=[2], word=["a"], duration=["long"])
    assert listed(ingest(recording, {"table": table}, CUT), "user_duration") == ["long"]
    with pytest.raises(InputError, match="have no durations"):
        survey(recording, {"table": table, "min_duration": 0.1}, CUT)


def test_the_runs_of_a_table_are_not_piled_on_one_file(tmp_path, recording):
    table = write_rows(tmp_path / "e.csv", onset=[2, 5, 3, 6], word=list("abcd"), run=[1, 1, 2, 2])
    with pytest.raises(InputError, match="runs that overlap in time"):
        survey(recording, {"table": table}, CUT)


def test_codes_go_by_trial_type_before_value(tmp_path, recording):
    table = write_rows(tmp_path / "e.csv", onset=[2, 5], trial_type=["S 2", "S 1"], value=[1, 2])
    codes = write_rows(tmp_path / "c.csv", code=[1, 2], word=["one", "two"])
    assert listed(survey(recording, {"table": table, "codes": codes}, CUT), "word") == [
        "two",
        "one",
    ]
