"""Every setting of the study and of its models, changed in turn, changes the methods text."""

import json

import pytest

import clusterrsa
from clusterrsa.embeddings import SOURCES
from clusterrsa.report import reading
from clusterrsa.report.methods import study_methods
from clusterrsa.report.model_methods import model_sentence
from clusterrsa.study.file import TABLES
from tests.report.helpers import finished

STUDY_CHANGES = {
    "eeg": {
        "subjects": ["01", "02"],
        "exclude": ["07"],
        "task": "listen",
        "session": "2",
        "sensors": "mag",
        "eog": ["E1"],
        "ignore": ["T7"],
        "scale": 1000,
        "columns": {"word": "association"},
    },
    "subjects": {"table": "people.csv"},
    "events": {
        "table": "events.tsv",
        "codes": "codes.csv",
        "triggers": ["7"],
        "mask": 255,
        "channel": "STI",
        "prefix": "word/",
        "delay": -0.02,
        "min_duration": 0.1,
    },
    "preprocess": {
        "resample": 100,
        "highpass": {"hz": 0.1, "db_per_octave": 12},
        "lowpass": {"hz": 20, "db_per_octave": 48},
        "ica": {"components": 20, "correlation": 0.6},
        "online_reference": "Cz",
        "bad_channels": {"01": ["Fz"]},
        "find_bad_channels": True,
        "reference": ["average"],
        "epoch": [-0.1, 0.5],
        "baseline": [-0.1, 0],
        "reject": {"microvolts": 200, "measure": "peak_to_peak", "window": 0.2, "step": 0.05},
        "reject_eog": {"microvolts": 90, "measure": "absolute", "window": None, "step": None},
        "bad_trials": "bad.csv",
        "max_rejected": 0.25,
    },
    "words": {
        "top": 12,
        "table": "other.csv",
        "listed_only": True,
        "missing": "drop",
        "case": "keep",
        "language": "de",
    },
}
# This says only where the recordings are, which the page's provenance lists.
PLACES = {"eeg": {"files"}}


def test_each_setting_of_the_study_changes_its_methods():
    quality = clusterrsa.open_quality(finished() / "out").load()
    usual = reading.settings(quality)
    usual["words"]["table"] = "words.csv"

    def text(table, changes):
        settings = usual | {table: usual[table] | changes}
        return study_methods(quality.assign_attrs(settings=json.dumps(settings)), None)

    for table, settings in TABLES.items():
        for key in settings.model_fields.keys() - PLACES.get(table, set()):
            value = STUDY_CHANGES[table][key]
            assert text(table, {key: value}) != text(table, {}), key
            for inner, number in value.items() if isinstance(value, dict) else ():
                if isinstance(number, int | float):
                    doubled = {key: value | {inner: 2 * number}}
                    assert text(table, doubled) != text(table, {key: value}), inner


# Each setting's new value, and the other settings that it needs.
MODEL_CHANGES = {
    "audio": ("other.wav", {}),
    "bands": (16, {"output": "spectrogram"}),
    "channel": (2, {}),
    "characters": ("characters.txt", {}),
    "column": ("gloss", {}),
    "compression": (0.6, {}),
    "context": (8, {}),
    "dissimilarity": ("other", {}),
    "distances": (True, {}),
    "elmo": ("other.hdf5", {}),
    "huggingface": ("other", {}),
    "layers": ([3], {}),
    "leading_space_correction": (True, {"output": "surprisal"}),
    "log": (True, {}),
    "matrix": ("other.csv", {}),
    "measure": ("same", {}),
    "options": ("other.json", {}),
    "output": ("entropy", {}),
    "path": ("other.txt", {}),
    "pooling": ("last", {}),
    "precision": ("half", {}),
    "property": ("other", {}),
    "random": (7, {}),
    "revision": ("v2", {}),
    "seed": (0, {}),
    "start_token": (False, {}),
    "transcript": ("story.txt", {}),
    "untrained": (True, {}),
    "window": (64, {}),
}
OWN_CHANGES = {
    ("audio",): {"output": ("onsets", {})},
    ("huggingface", "audio"): {"context": ("none", {})},
}


@pytest.mark.parametrize("keys", SOURCES, ids="+".join)
def test_each_setting_of_a_model_changes_its_methods(keys):
    fields, changes = SOURCES[keys].model_fields, MODEL_CHANGES | OWN_CHANGES.get(keys, {})
    usual = SOURCES[keys].model_construct(**dict.fromkeys(keys, "given"))
    usual = usual.model_dump(mode="json", warnings=False)
    # `trusted` only allows a file to be read.
    for key in fields.keys() - {"trusted"}:
        value, needs = changes[key]
        before, after = (model_sentence("m", usual | needs | own) for own in ({}, {key: value}))
        assert after != before, key
