import mne
import numpy as np
import pytest

from clusterrsa.eeg.alignments import AlignSettings, align
from clusterrsa.errors import InputError
from clusterrsa.settings import parse
from clusterrsa.tables import read_table, write_table
from tests.eeg.alignments.helpers import spoken, write_grid


@pytest.fixture
def run(tmp_path):
    write_grid(tmp_path / "grids/s2.TextGrid", words=spoken("he didn't"))
    write_grid(tmp_path / "grids/s10.TextGrid", words=spoken("no no", 0.5, 1))

    def run(files=(), **options):
        for name, content in dict(files).items():
            (tmp_path / name).write_text(content)
        return align(parse(AlignSettings, {"alignments": "grids", **options}, folder=tmp_path))

    return run


def save_recording(path, onsets, codes):
    raw = mne.io.RawArray(np.zeros((1, 3000)), mne.create_info(["Cz"], 100, "eeg"), 700, verbose=0)
    raw.set_annotations(mne.Annotations(onsets, 0, codes)).save(path, verbose=0)


def test_words_are_placed_after_the_triggers_in_the_order_of_the_names(run, tmp_path):
    aligned = run({"t.csv": "Onset\n20\n10\n"}, triggers="t.csv", min_duration=0.15)
    events = read_table(aligned.write(tmp_path / "events"))
    assert events.to_dict("list") == {
        "audio_onset": [0.25, 0.5, 0.65, 0.5, 1.5],
        "onset": [10.25, 10.5, 10.65, 20.5, 21.5],
        "duration": [0.25, 0.15, 0.1, 1, 1],
        "word": ["he", "did", "n't", "no", "no"],
        "text": ["he", "did", "n't", "no", "no"],
        "sentence": [1, 1, 1, 2, 2],
        "position": [1, 2, 3, 1, 2],
        "file": ["s2"] * 3 + ["s10"] * 2,
        "skip": [False, False, True, False, False],
    }


def test_subjects_may_hear_other_orders_and_keep_the_same_sentence_numbers(run):
    table = "subject,onset,file\n01,1,audio/S10.wav\n01,9,s2\n02,1,s2.wav\n"
    aligned = run({"t.csv": table}, triggers="t.csv")
    assert aligned.events["01"].sentence.tolist() == [2, 2, 1, 1, 1]
    assert aligned.events["02"].sentence.tolist() == [1, 1, 1]
    assert "No trigger for subject 02 names 's10'" in str(aligned)


def test_triggers_come_from_the_markers_of_every_run(run, tmp_path):
    save_recording(tmp_path / "a-9_raw.fif", [1, 15], ["response", "Stimulus/S  1"])
    save_recording(tmp_path / "a-10_raw.fif", [3], ["Stimulus/S  1"])
    for marker in ("S 1", "stimulus/*"):
        events = run(recordings="{subject}-{run}_raw.fif", marker=marker).events["a"]
        assert events.onset.tolist() == [15.25, 15.5, 15.65, 3.5, 4.5]
        assert events.run.tolist() == ["9"] * 3 + ["10"] * 2
    with pytest.raises(InputError, match=r"--marker. It has 'Stimulus/S  1' \(2 times\)"):
        run(recordings="{subject}-{run}_raw.fif")


def test_every_subject_with_a_wrong_count_is_reported(run):
    files = {"a.csv": "onset\n1\n", "b.csv": "onset\n1\n9\n", "c.csv": "onset\n1\n9\n19\n"}
    with pytest.raises(InputError, match=r"a.csv has 1 triggers for 2 .*\n.*c.csv has 3 triggers"):
        run(files, triggers="{subject}.csv")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("onset\n1000\n4000\n", "look like milliseconds or samples"),
        ("onset,file\n1,s10\n2,s2\n", "speech in 's10' lasts 2.50 s"),
        ("onset,file\n1,s2\n9,s100\n", "line 3: no alignment is named 's100'. Did you mean 's10'"),
        ("onset,file\n1,s2\n,s10\n", "line 3: onset is empty"),
        ("onset\n", "no rows"),
    ],
)
def test_bad_triggers_are_explained(run, table, message):
    with pytest.raises(InputError, match=rf"t\.csv.*{message}"):
        run({"t.csv": table}, triggers="t.csv")


def test_an_aligners_input_is_refused(run, tmp_path):
    write_grid(tmp_path / "grids/s2.TextGrid", ann=[(0, 2, "he did not go")])
    with pytest.raises(InputError, match="times whole utterances"):
        run({"t.csv": "onset\n1\n9\n"}, triggers="t.csv")


def test_nothing_is_overwritten_unasked_and_inputs_never(run, tmp_path):
    aligned = run({"sub-1.tsv": "onset\n1\n9\n"}, triggers="sub-{subject}.tsv")
    with pytest.raises(InputError, match="one of the inputs"):
        aligned.write(tmp_path, overwrite=True)
    aligned.write(tmp_path / "events")
    with pytest.raises(InputError, match="--overwrite"):
        aligned.write(tmp_path / "events")
    assert aligned.write(tmp_path / "events", overwrite=True).name == "sub-{subject}.tsv"


def test_a_sparse_reference_gives_bias_and_mean_absolute_error(run):
    reference = "file,word,onset\ns2,Didn't,0.46\ns10,no,1.52\ns10,yes,2\n"
    aligned = run(
        {"t.csv": "onset\n1\n9\n", "r.csv": reference}, triggers="t.csv", reference="r.csv"
    )
    np.testing.assert_allclose(
        aligned.events[""].onset_error, [np.nan, 0.04, np.nan, np.nan, -0.02]
    )
    found = aligned.comparison
    assert (found.bias, found.mean_absolute_error, found.unmatched) == pytest.approx(
        (0.01, 0.03, 1)
    )
    assert [label for label, n in found.histogram().items() if n] == [
        "-30 to -10 ms",
        "30 to 50 ms",
    ]
    assert "Mean absolute error: 30.0 ms" in str(aligned)


def test_the_reference_may_be_corrected_alignments(run, tmp_path):
    write_grid(tmp_path / "corrected/s10.TextGrid", words=spoken("no no", 0.53, 1))
    aligned = run({"t.csv": "onset\n1\n9\n"}, triggers="t.csv", reference="corrected")
    assert aligned.comparison.errors == pytest.approx([-0.03, -0.03])


def test_a_reference_on_another_clock_is_refused(run):
    files = {"t.csv": "onset\n1\n9\n", "r.csv": "file,word,onset\ns2,he,250\n"}
    with pytest.raises(InputError, match="only 0 of 1 words"):
        run(files, triggers="t.csv", reference="r.csv")


def test_a_real_story_agrees_with_its_published_onsets(run, real_data, tmp_path):
    folder = real_data / "alignments/alice"
    published = read_table(folder / "AliceChapterOne-EEG.csv").query("Segment == 1")
    # The audio of the TextGrid starts with 20 s of silence.
    write_table(published.assign(onset=published.onset + 20), tmp_path / "r.csv")
    aligned = run(
        {"t.csv": "onset\n0\n"}, alignments=str(folder), triggers="t.csv", reference="r.csv"
    )
    assert aligned.comparison.errors.size > 0.95 * len(published)
    assert np.median(np.abs(aligned.comparison.errors)) < 0.07
