import json
import re

import numpy as np
import pytest

import clusterrsa
from clusterrsa.analyses.rsa import presentation
from clusterrsa.eeg.settings import PreprocessSettings
from clusterrsa.kernels.comparators import COMPARATORS
from clusterrsa.kernels.metrics import METRICS
from clusterrsa.report import quality, reading
from clusterrsa.report.methods import study_methods
from tests.analyses.priming.helpers import targets
from tests.report.helpers import finished, result, story


def test_every_choice_has_its_words():
    assert set(presentation.METRICS) == set(METRICS)
    assert set(presentation.COMPARATORS) == set(COMPARATORS)


@pytest.mark.parametrize(
    ("kind", "phrases"),
    [
        ("waveform", ["10 blocks", "permuted 499 times", "(99 resamples)", "Wilcoxon"]),
        ("time", ["at each sample", "false discovery rate"]),
        ("searchlight", ["every 200 ms", "cluster mass"]),
        ("trial_rsa", ["less than 10 s apart, of the same word or within one of"]),
        ("encoding", ["200 to 500 ms", "3 parts"]),
        ("priming", ["same word as prime", "199 times", "swapping"]),
        ("erp", ["“prime” and “target”", "t-test"]),
        ("behavior", ["3 standard deviations"]),
    ],
)
def test_defaults_are_told_as_they_ran(kind, phrases):
    text = result(kind).attrs["methods"]
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_what_was_turned_off_is_not_told():
    off = {"permutations": 0, "bootstrap": 0, "noise_ceiling": False}
    text = clusterrsa.rsa(*story(), test="sign", estimator="plain", **off).attrs["methods"]
    assert "sign test" in text
    assert not any(word in text for word in ("permuted", "bootstrap", "ceiling", "blocks"))


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"metric": "euclidean"}, "minus the squared Euclidean distance"),
        ({"features": "searchlight", "step": 0.13, "window": [0, 0.4]}, "every 120 ms"),
        ({"window": [0.305, 0.495]}, "waveforms from 320 to 480 ms"),
        ({"remove_shared": False}, "whitened at each frequency"),
    ],
)
def test_the_values_that_ran_are_told_and_not_the_settings(settings, phrase):
    found = clusterrsa.rsa(*story(subjects=1), permutations=0, controls=False, **settings)
    assert phrase in found.attrs["methods"]
    assert ("all words share" in found.attrs["methods"]) == ("remove_shared" not in settings)


def test_every_loss_of_words_is_accounted_for():
    data, models = story(subjects=1)
    common = data["01"]["word"].to_series().value_counts().index
    choice = {"exclude": list(common[:2]), "top": 20, "missing": "drop", "controls": False}
    found = clusterrsa.rsa(data, models["planted"].drop(common[2:5]), permutations=0, **choice)
    assert re.findall(r"(\d+) (?:commonest )?words", found.attrs["methods"]) == [
        "28",
        "20",
        "17",
        "17",
    ]


def test_a_priming_column_is_not_called_a_similarity():
    eeg = np.random.default_rng(0).normal(size=(12, 2, 3))
    found = clusterrsa.priming(targets(eeg, FAS=np.arange(12)), "FAS", permutations=0)
    assert "column “FAS”" in found.attrs["methods"] and "similarity" not in found.attrs["methods"]
    assert clusterrsa.figures.item_scatter(found).axes[0].get_xlabel() == "FAS"


def test_subjects_that_the_study_file_excludes_are_counted():
    record = clusterrsa.open_quality(finished() / "out")
    settings = reading.settings(record)
    settings["eeg"]["exclude"] = ["07", "08"]
    record.attrs["settings"] = json.dumps(settings)
    assert "6 of 8 subjects" in study_methods(record, None)[0]
    assert "6 of 8 subjects" in quality.summary(record)[0]
    assert [row["Subject"] for row in quality.tables(record)[0].rows][-2:] == ["07", "08"]


def test_preprocessing_is_told_step_by_step():
    record = clusterrsa.open_quality(finished() / "out")
    assert "filtered" not in study_methods(record, None)[0]
    steps = {"lowpass": {"hz": 20}, "reject": {"microvolts": 200, "window": 0.2}, "ica": True}
    preprocess = PreprocessSettings(**steps).model_dump(mode="json")
    record.attrs["settings"] = json.dumps(reading.settings(record) | {"preprocess": preprocess})
    text = study_methods(record, None)[0]
    assert "low-pass filtered at 20 Hz (12 dB per octave)" in text
    assert "200 µV peak to peak within 200 ms (in steps of 100 ms)" in text
    assert "at least 0.6 with an eye channel" in text
