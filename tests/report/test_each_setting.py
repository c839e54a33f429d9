"""Every setting of every kind, changed in turn, changes the methods text of a real run."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clusterrsa
from clusterrsa.analyses import KINDS, analysis_class
from clusterrsa.report import reading
from clusterrsa.report.methods import study_methods
from clusterrsa.study.file import TABLES
from tests.analyses import listening
from tests.analyses.priming.helpers import study as priming_study
from tests.report.helpers import finished, temporary

WORDS = [f"{'word'[: 1 + k % 4]}{k}" for k in range(14)]
PEOPLE = pd.DataFrame({"age": [20, 31, 25, 40], "years": [3, 1, 4, 1]}, ["s0", "s1", "s2", "s3"])
OVER_TIME = {"features": "time"}
SEARCHLIGHT = {"features": "searchlight"}
PAIRS = temporary() / "pairs.csv"

# Each setting's new value, and the other settings that it needs.
CHANGES = {
    "alpha": (0.1, {}),
    "all_words": (True, {}),
    "band": ([3, 8], {}),
    "baseline": ([0, 0.1], {}),
    "between": ("age", {}),
    "bootstrap": (19, {}),
    "by": ("task", {}),
    "channels": (["Cz", "Fz"], {}),
    "cluster_alpha": (0.1, {"correction": "cluster"}),
    "controls": (True, {}),
    "correction": ("max", {}),
    "covariates": (["b"], {"models": ["a"]}),
    "exclude": ([WORDS[1]], {}),
    "min_duration": (0.2, {}),
    "models": (["b"], {}),
    "noise_ceiling": (False, {}),
    "partition": (True, {}),
    "penalties": ([1, 2], {}),
    "permutations": (11, {"correction": "max"}),
    "remove_shared": (True, {}),
    "subject_covariates": (["years"], {"between": "age"}),
    "subset": ({"task": "x"}, {}),
    "test": ("sign", {}),
    "top": (12, {}),
    "whiten": (True, {}),
    "window": ([0.1, 0.3], {}),
    "word_average": (True, {}),
    "word_permutations": (11, {"permutations": 19}),
}
PAIRED = {
    "by": ("task", {}),
    "exclude": (["first target"], {}),
    "fillers": ({"wordness": False}, {}),
    "pairs": (PAIRS, {}),
}
OWN = {
    "rsa": {
        "blocks": (3, {}),
        "cluster_alpha": (0.1, OVER_TIME | {"correction": "cluster"}),
        "comparator": ("pearson", {}),
        "correction": ("max", OVER_TIME),
        "count_chance": (False, {"estimator": "plain"}),
        "equal_counts": (3, {}),
        "estimator": ("plain", {}),
        "features": ("time", {}),
        "grand_interval": ("bootstrap", {}),
        "metric": ("euclidean", {}),
        "min_duration": (0.2, OVER_TIME),
        "permutations": (11, {}),
        "pool": ("raw", {}),
        "radius": (0.2, SEARCHLIGHT),
        "recurrence": (True, {"features": "time_by_time"}),
        "remove_overlap": (True, {}),
        "repeats": (2, {"equal_counts": 3}),
        "step": (0.2, SEARCHLIGHT),
        "subject_permutations": (False, {}),
        "vocabulary_correlation": (True, {}),
        "width": (0.2, SEARCHLIGHT),
        "word_bootstrap": (5, {}),
    },
    "trial_rsa": {
        "adjust": (False, {}),
        "permutations": (11, {}),
        "min_gap": (5, {}),
        "same_word": (True, {}),
        "semipartial": (True, {}),
    },
    "encoding": {
        "borrow": (False, {}),
        "components": (1, {}),
        "folds": (4, {}),
        "min_gap": (3, {}),
        "remove_neighbours": (True, {}),
    },
    "regression": {
        "deconvolve": (False, {}),
        "interactions": ([["a", "b"]], {}),
        "models": (["b"], {}),
        "reference": ({"sort": "odd"}, {"models": ["sort"]}),
    },
    "trf": {
        "components": (1, {"models": ["vectors"]}),
        "folds": (4, {}),
        "word_onsets": (False, {}),
    },
    "priming": PAIRED
    | {
        "compare": (["glove", "cbow"], {}),
        "comparison_null": ("shuffle", {}),
        "contrast": ("target", {}),
        "covariates": (["cbow"], {"models": ["glove"]}),
        "models": (["glove"], {}),
    },
    "erp": PAIRED | {"differences": ([["prime", "target"]], {})},
    "behavior": PAIRED
    | {
        "accuracy": ("right", {}),
        "correct_only": (False, {}),
        "exclude_below_sd": (2, {}),
        "reaction_time": ("latency", {}),
    },
}
# These change no number: they allow code to run, keep matrices, or have nothing to act on.
IDLE = {
    "rsa": {"trusted", "matrices"},
    "trial_rsa": {"correction"},
    "trf": {"envelope"},
}
# Shared functions write these, so `rsa` stands for the other kinds that score models. Those still
# show by `top`, `window` and `correction` that they call the functions.
CENTRAL = {"by", "between", "subject_covariates", "all_words", "exclude", "subset"}
CENTRAL |= {"band", "baseline", "channels", "cluster_alpha", "min_duration"}


def subject(seed):
    """Trials of words whose counts differ, far enough apart that no step for overlap runs."""
    rng = np.random.default_rng(seed)
    words = np.random.default_rng(0).permutation(WORDS * 9 + WORDS[:4])
    count = len(words)
    columns = {"word": words, "onset": 4.0 * np.arange(count), "token": np.arange(count)}
    columns["task"] = np.resize(["x", "y"], count)
    labels = {name: ("trial", values) for name, values in columns.items()}
    labels |= {"channel": ["Cz", "Pz", "Fz"], "time": np.arange(-10, 21) / 20}
    return xr.DataArray(rng.normal(size=(count, 3, 31)), labels, ("trial", "channel", "time"))


@cache
def materials(sort):
    """The data, the models and any further keywords."""
    rng = np.random.default_rng(0)
    if sort == "pairs":
        data, models, _ = priming_study(subjects=4, channels=4)
        first = data["s0"]["word"].values[(data["s0"]["role"] == "target") & data["s0"]["wordness"]]
        table = pd.DataFrame({name: data["s0"][name].values for name in ("prime", "word")})
        table[table["prime"] != ""].rename(columns={"word": "target"}).to_csv(PAIRS, index=False)
        for name, own in data.items():
            task = ("trial", np.array(["x", "y"])[np.arange(own.sizes["trial"]) // 2 % 2])
            data[name] = own.assign_coords(task=task, right=own["accuracy"], latency=own["rt"])
        return data, models, {"first target": first[0]}
    if sort == "trials":
        data = {name: subject(seed) for seed, name in enumerate(PEOPLE.index)}
        tokens = data["s0"]["token"].values
        in_context = xr.DataArray(
            rng.normal(size=(len(tokens), 2)), {"token": tokens}, ("token", "feature")
        )
        return data, {"a": in_context, "b": (WORDS, rng.normal(size=(14, 2)))}, {}
    events = listening.story(count=120, vocabulary=14)
    events["word"] = [WORDS[int(word[1:])] for word in events["word"]]
    events["sort"] = [["even", "odd"][WORDS.index(word) % 2] for word in events["word"]]
    events["task"] = np.repeat(["x", "y"], 60)
    silence = np.zeros((len(events), 3, len(listening.LAGS)))
    raws = {
        n: listening.as_raw(listening.overlaid(events, silence, seed=k))
        for k, n in enumerate(PEOPLE.index)
    }
    models = listening.properties("a", "b", "sort") | {"vectors": (WORDS, rng.normal(size=(14, 3)))}
    return raws, models, {"events": events, "epoch": listening.EPOCH, "models": ["a", "b"]}


def methods(kind, settings):
    return _methods(kind, json.dumps(settings, default=str, sort_keys=True))


@cache
def _methods(kind, text):
    settings, fields = json.loads(text), analysis_class(kind).model_fields
    quick = {"permutations": 9, "bootstrap": 9, "word_permutations": 19, "word_bootstrap": 0}
    quick |= {"controls": False, "whiten": False, "folds": 3}
    options = {key: value for key, value in quick.items() if key in fields}
    if kind in ("priming", "erp", "behavior"):
        data, models, words = materials("pairs")
        models = models if kind == "priming" else None
        if "exclude" in settings:
            settings["exclude"] = [words["first target"]]
    else:
        data, models, further = materials("raw" if kind in ("trf", "regression") else "trials")
        options |= further
    options |= settings
    if models and "models" in options:
        wanted = {*options.pop("models"), *options.get("covariates", ())}
        models = {name: model for name, model in models.items() if name in wanted}
    result = clusterrsa.analyse(kind, data, models, subjects=PEOPLE, workers=1, **options)
    return result.attrs["methods"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_setting_of_an_analysis_changes_its_methods(kind):
    changes, unchanged = CHANGES | OWN[kind], []
    keys = analysis_class(kind).model_fields.keys() - IDLE.get(kind, set())
    for key in keys if kind in ("rsa", "erp", "behavior") else keys - CENTRAL:
        value, needs = changes[key]
        if methods(kind, needs | {key: value}) == methods(kind, needs):
            unchanged.append(key)
    assert unchanged == []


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
    },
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
# These say only where things are, and what they are called.
PLACES = {"eeg": {"files", "columns"}, "subjects": {"table"}}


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
