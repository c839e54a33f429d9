import json

import pytest

import clusterrsa
from clusterrsa.analyses import KINDS, PRESENTATIONS
from clusterrsa.analyses.rsa import presentation
from clusterrsa.eeg.settings import PreprocessSettings
from clusterrsa.kernels.comparators import COMPARATORS
from clusterrsa.kernels.metrics import METRICS
from clusterrsa.report import reading
from clusterrsa.report.methods import study_methods
from tests.report.helpers import finished, result, story


def test_every_choice_has_its_words():
    assert set(PRESENTATIONS) == set(KINDS)
    assert set(presentation.METRICS) == set(METRICS)
    assert set(presentation.COMPARATORS) == set(COMPARATORS)


@pytest.mark.parametrize(
    ("kind", "phrases"),
    [
        ("waveform", ["10 blocks", "permuted 499 times", "(99 resamples)", "Wilcoxon"]),
        ("time", ["at each sample", "false discovery rate"]),
        ("searchlight", ["every 200 ms", "cluster mass"]),
        ("trial_rsa", ["less than 10 s apart or of the same word"]),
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


def test_preprocessing_is_told_step_by_step():
    quality = clusterrsa.open_quality(finished() / "out")
    assert "filtered" not in study_methods(quality, None)[0]
    steps = {"lowpass": {"hz": 20}, "reject": {"microvolts": 200, "window": 0.2}, "ica": True}
    preprocess = PreprocessSettings(**steps).model_dump(mode="json")
    quality.attrs["settings"] = json.dumps(reading.settings(quality) | {"preprocess": preprocess})
    text = study_methods(quality, None)[0]
    assert "low-pass filtered at 20 Hz (12 dB per octave)" in text
    assert "200 µV peak to peak within 200 ms (in steps of 100 ms)" in text
    assert "at least 0.6 with an eye channel" in text
