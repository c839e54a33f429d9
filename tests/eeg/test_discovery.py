import shutil
import subprocess
import sys

import mne_bids
import pytest

from clusterrsa.eeg import NoRecordings, Recording
from clusterrsa.errors import InputError
from tests.eeg.helpers import (
    CHANNELS,
    CUT,
    WORDS,
    drops,
    ingest,
    listed,
    make_epochs,
    make_raw,
    plan,
    save,
    write_rows,
)


def touch(folder, *names):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).touch()


def test_subjects_and_runs_come_in_natural_order(tmp_path):
    folder = tmp_path / "my [data] (1)"
    touch(folder, "s10_1.edf", "s2_10.edf", "s2_9.edf", "._s2_9.edf", "s2_9.txt")
    recordings = plan(folder / "s{subject}_{run}.edf")[0]
    assert list(recordings) == ["2", "10"]
    assert [run.label for run in recordings["2"].runs] == ["9", "10"]
    assert Recording.model_validate_json(recordings["2"].model_dump_json()) == recordings["2"]
    assert list(plan(folder / "s{subject}_{run}.edf", exclude=2)[0]) == ["10"]
    assert list(plan(folder / "s{subject}_{run}.edf", subjects=[2])[0]) == ["2"]


def test_one_file_is_one_subject(tmp_path):
    touch(tmp_path, "pilot-epo.fif")
    assert list(plan(tmp_path / "pilot-epo.fif")[0]) == ["pilot"]


def test_mistakes_in_patterns_are_explained(tmp_path):
    touch(tmp_path, "s1_a.edf", "s1_b.edf", "s2_a.edf", "s1.xyz")
    with pytest.raises(NoRecordings, match="no recording matches"):
        plan(tmp_path / "sub-{subject}.edf")
    with pytest.raises(InputError, match=r"matches both .*s1_a\.edf and .*s1_b\.edf"):
        plan(tmp_path / "s{subject}_*.edf")
    with pytest.raises(InputError, match="is in no format that MNE reads"):
        ingest(tmp_path / "s{subject}.xyz")
    with pytest.raises(InputError, match=r"bad_channels: there is no subject '3'"):
        plan(tmp_path / "s{subject}_a.edf", preprocess={"bad_channels": {"3": "Cz"}})
    with pytest.raises(InputError, match=r"(?s)all 2 subjects.*no file .*1\.tsv"):
        plan(tmp_path / "s{subject}_a.edf", {"table": str(tmp_path / "{subject}.tsv")})


def test_bids_runs_with_bad_spans_and_several_tasks(tmp_path):
    raw = make_raw()
    raw.annotations.append(3.6, 0.1, "BAD_cough")
    for task, run in (("story", 1), ("story", 2), ("rest", 1)):
        place = mne_bids.BIDSPath("01", task=task, run=run, root=tmp_path, datatype="eeg")
        mne_bids.write_raw_bids(
            raw, place, format="BrainVision", allow_preload=True, verbose="error"
        )
    with pytest.raises(InputError, match="the tasks 'rest', 'story'"):
        plan(tmp_path)
    trials = ingest(tmp_path, preprocess=CUT, task="story")
    assert listed(trials, "word") == [word for word in WORDS if word != "door"] * 2
    assert set(drops(trials).values()) == {"marked bad in the recording", "marks a bad span"}
    names = [path.name for path in plan(tmp_path, task="story")[0]["01"].runs[1].companions]
    assert "sub-01_task-story_run-2_channels.tsv" in names
    assert not any("run-1" in name for name in names)


def test_finding_recordings_imports_no_heavy_library(tmp_path):
    save(make_raw(), tmp_path / "1.vhdr")
    shutil.copy(tmp_path / "1.vhdr", tmp_path / "2.vhdr")
    code = (
        "import sys; from clusterrsa.eeg import *\n"
        "given = EegSettings(files=sys.argv[1]), EventSettings(), PreprocessSettings()\n"
        "survey_stage(find_recordings(*given), *given)\n"
        "print({'mne', 'numba', 'scipy.signal', 'scipy.io'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, str(tmp_path / "{subject}.vhdr")]
    assert subprocess.check_output(command, text=True).strip() == "set()"


def test_bids_epochs_take_their_channels_from_the_sidecar(tmp_path):
    folder = tmp_path / "sub-01" / "eeg"
    save(make_epochs(), folder / "sub-01_task-a_eeg.fif")
    (tmp_path / "dataset_description.json").write_text("{}")
    write_rows(
        folder / "sub-01_task-a_channels.tsv",
        name=CHANNELS,
        type=["VEOG"] + ["EEG"] * 11,
        status=["good"] * 11 + ["bad"],
    )
    trials = ingest(tmp_path)
    assert listed(trials, "channel") == CHANNELS[1:]
    assert trials.attrs["interpolated"] == ["Pz"]
