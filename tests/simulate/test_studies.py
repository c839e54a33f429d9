import tracemalloc

import mne
import numpy as np
import pandas as pd
import pytest

import clusterrsa
from clusterrsa.cli import main
from clusterrsa.errors import InputError
from clusterrsa.simulate.priming import PrimingDesign, design_experiment, take_part
from clusterrsa.simulate.recordings import SUFFIXES
from clusterrsa.simulate.story import StoryDesign, listen, tell_story
from clusterrsa.simulate.studies import write_study
from clusterrsa.tables import read_table

STORY = {"subjects": 1, "scale": 0.02, "channels": 4, "rate": 128}


@pytest.mark.parametrize("format", SUFFIXES)
def test_triggers_and_textgrids_give_back_the_storys_events(tmp_path, format):
    study = write_study(tmp_path, "he", format, **STORY)
    told = tell_story(StoryDesign(**STORY)).events.drop(columns="token")
    aligned = read_table(tmp_path / "events/sub-01.tsv").reset_index()[told.columns]
    pd.testing.assert_frame_equal(aligned, told, check_dtype=False, rtol=0, atol=1e-4)
    assert f'files = "eeg/sub-{{subject}}{SUFFIXES[format]}"' in study.read_text()


def test_a_priming_recording_is_against_cz_and_has_blinks(tmp_path):
    options = {"subjects": 1, "pairs": 20, "fillers": 4, "channels": 18}
    write_study(tmp_path, "zhang", **options)
    raw = mne.io.read_raw(tmp_path / "eeg/sub-01.vhdr", verbose="error")
    design = PrimingDesign(**options)
    clean = take_part(design_experiment(design), design, 0)
    assert raw.ch_names == [*clean.channels[1:], "VEOG", "HEOG"]
    np.testing.assert_allclose(raw.annotations.onset, clean.events.onset, atol=1e-6)
    added = 1e6 * raw.get_data("Fp1")[0] - (clean.signal[16] - clean.signal[0])
    assert np.median(np.abs(added)) < 1e-3
    assert added.max() > 100
    assert np.corrcoef(added, raw.get_data("VEOG")[0])[0, 1] > 0.9


def test_bad_options_and_used_folders_are_refused_before_any_writing(tmp_path):
    with pytest.raises(InputError, match="unknown key 'pairs'"):
        write_study(tmp_path, "he", pairs=10)
    with pytest.raises(InputError, match="past the limit"):
        write_study(tmp_path, "zhang", pairs=10_000, rate=2000)
    assert not any(tmp_path.iterdir())
    (tmp_path / "mine.txt").touch()
    with pytest.raises(InputError, match="in use"):
        write_study(tmp_path, "he", **STORY)


def run_recipe(folder, *options):
    assert main(["simulate", str(folder), *options]) == 0
    run = ["run", str(folder / "study.toml"), "--out", str(folder / "out")]
    assert main([*run, "--workers", "1", "--no-report"]) == 0
    return clusterrsa.open_results(folder / "out")


def test_the_he_recipe_removes_blinks_and_keeps_the_planted_effect(tmp_path):
    small = ["--subjects", "3", "--scale", "0.2", "--rate", "125", "--effect", "8"]
    results = run_recipe(tmp_path, *small)
    trials = clusterrsa.open_trials(tmp_path / "out", "01")
    # Left in, blinks would take about a quarter of the trials past the rejection limit.
    assert trials.sizes["dropped"] < 0.01 * trials.sizes["trial"]
    assert len(trials.attrs["ica_removed"]) == 1
    course = results["time_course"]["score"].sel(model="fasttext").mean("subject").load()
    assert course.idxmax().item() == pytest.approx(0.35, abs=0.08)
    assert course.max() > 0.2 + course.sel(time=slice(0.7, 1)).mean()


def test_the_zhang_recipe_rejects_blinks_and_finds_the_planted_effect(tmp_path):
    small = ["--subjects", "4", "--pairs", "60", "--fillers", "10", "--channels", "8"]
    results = run_recipe(tmp_path, "--design", "zhang", *small, "--effect", "8")
    trials = clusterrsa.open_trials(tmp_path / "out", "01")
    assert "Cz" in trials["channel"]
    assert 0 < trials.sizes["dropped"] < 0.15 * trials.sizes["trial"]
    at_pz = results["main"].to_dataset().sel(model="glove", channel="Pz").load()
    peak = at_pz["score"].idxmax().item()
    assert peak == pytest.approx(0.35, abs=0.08)
    assert at_pz["p_group"].sel(time=peak) < 0.01


def test_overlapping_responses_take_no_more_memory_than_the_noise():
    design = StoryDesign(scale=0.1)
    story = tell_story(design)
    listen(story, design, 0)  # Compiles the kernels.
    tracemalloc.start()
    signal = listen(story, design, 0).signal
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * signal.nbytes
