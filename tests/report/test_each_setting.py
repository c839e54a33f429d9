"""Every setting of every kind, changed in turn, changes the methods text of a real run."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clusterrsa
from clusterrsa.analyses import KINDS, analysis_class
from tests.analyses import listening
from tests.analyses.priming.helpers import study as priming_study
from tests.report.helpers import temporary

WORDS = [f"{'word'[: 1 + k % 4]}{k}" for k in range(14)]
PEOPLE = pd.DataFrame({"age": [20, 31, 25, 40], "years": [3, 1, 4, 1]}, ["s0", "s1", "s2", "s3"])
OVER_TIME = {"features": "time"}
UNTESTED = {"permutations": 0}  # Quicker, where a setting has nothing to do with the tests.
SEARCHLIGHT = {"features": "searchlight"}
PAIRS = temporary() / "pairs.csv"

# Each setting's new value, and the other settings that it needs.
CHANGES = {
    "alpha": (0.1, {}),
    "all_words": (True, UNTESTED),
    "band": ([3, 8], UNTESTED),
    "baseline": ([0, 0.1], UNTESTED),
    "between": ("age", {}),
    "bootstrap": (19, {}),
    "by": ("task", UNTESTED),
    "channels": (["Cz", "Fz"], UNTESTED),
    "cluster_alpha": (0.1, {"correction": "cluster"}),
    "controls": (True, {}),
    "correction": ("max", {}),
    "covariates": (["b"], {"models": ["a"]}),
    "exclude": ([WORDS[1]], UNTESTED),
    "min_duration": (0.2, {}),
    "models": (["b"], {}),
    "noise_ceiling": (False, {}),
    "partition": (True, {}),
    "penalties": ([1, 2], {}),
    "permutations": (11, {"correction": "max"}),
    "remove_shared": (True, {}),
    "subject_covariates": (["years"], {"between": "age"}),
    "subset": ({"task": "x"}, UNTESTED),
    "test": ("sign", {}),
    "top": (12, UNTESTED),
    "whiten": (True, {}),
    "window": ([0.1, 0.3], UNTESTED),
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
        "mixture": (True, {}),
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
        "correction": ("none", {"models": ["net:0", "net:1"]}),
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
        "envelope": (False, {"models": ["a"], "audio": True}),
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
# These change no number: they allow code to run, or keep matrices.
IDLE = {"rsa": {"trusted", "matrices"}}
# These have nothing to act on, and are refused.
REFUSED = {"trial_rsa": {"cluster_alpha", "min_duration"}, "trf": {"baseline", "min_duration"}}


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
        static = {name: (WORDS, rng.normal(size=(14, 2))) for name in ("b", "net:0", "net:1")}
        return data, {"a": in_context} | static, {"models": ["a", "b"]}
    events = listening.story(count=120, vocabulary=14)
    events["word"] = [WORDS[int(word[1:])] for word in events["word"]]
    events["sort"] = [["even", "odd"][WORDS.index(word) % 2] for word in events["word"]]
    events["task"] = np.repeat(["x", "y"], 60)
    events["audio_onset"] = events["onset"]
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
    if options.pop("audio", False):
        sound = np.random.default_rng(0).normal(size=50_000)
        models = models | {"sound": {"audio": (sound, 1000)}}
    result = clusterrsa.analyse(kind, data, models, subjects=PEOPLE, workers=1, **options)
    return result.attrs["methods"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_setting_of_an_analysis_changes_its_methods(kind):
    changes, unchanged = CHANGES | OWN[kind], []
    for key in sorted(analysis_class(kind).model_fields.keys() - IDLE.get(kind, set())):
        value, needs = changes[key]
        if key in REFUSED.get(kind, ()):
            with pytest.raises(clusterrsa.InputError):
                methods(kind, needs | {key: value})
        elif methods(kind, needs | {key: value}) == methods(kind, needs):
            unchanged.append(key)
    assert unchanged == []
