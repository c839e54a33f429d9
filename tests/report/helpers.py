"""Small results of every kind, and a finished run with awkward names."""

import atexit
import json
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import clusterrsa
from clusterrsa.simulate import example
from tests.analyses import listening
from tests.analyses.priming.helpers import study as priming_study
from tests.analyses.test_comparisons import MODELS, listeners, table
from tests.studies import command, run, write_study

MODEL = "<script>$x^$&_"
WORDS = ["=1+1", "<b>$y^$", "星星"]
QUICK = {"permutations": 499, "bootstrap": 99}
STUDY = f"""
[eeg]
files = "sub-{{subject}}-epo.fif"

[models."{MODEL}"]
path = "planted.txt"

[models.unrelated]
path = "unrelated.txt"

[analyses.main]
kind = "rsa"
permutations = 199
bootstrap = 99
word_bootstrap = 50
"""
FURTHER = """
[preprocess]
bad_trials = "bad.csv"

[analyses.late]
kind = "rsa"
window = [0.3, 0.5]
permutations = 0
bootstrap = 0
controls = false
matrices = false
"""
COURSE = """
[analyses.course]
kind = "rsa"
features = "time"
models = ["unrelated"]
permutations = 0
bootstrap = 99
"""


@cache
def story(**design):
    return example(**design)


@cache
def result(name):
    data, models = story()
    classes = pd.DataFrame({"class": ["noun", "verb", "noun"] * 10}, models["planted"].index[:30])
    pairs, vectors, _ = priming_study(subjects=8, pairs=60, channels=8, effect=8)
    made = {
        "waveform": lambda: clusterrsa.rsa(data, models, words=classes, **QUICK),
        "time": lambda: clusterrsa.rsa(data, models, features="time", **QUICK),
        "searchlight": lambda: clusterrsa.rsa(
            data, models, features="searchlight", step=0.2, matrices=True, **QUICK
        ),
        "trial_rsa": lambda: clusterrsa.trial_rsa(data, models, bootstrap=99),
        "encoding": lambda: clusterrsa.encoding(data, models, folds=3, window=[0.2, 0.5], **QUICK),
        "priming": lambda: clusterrsa.priming(pairs, vectors, permutations=199),
        "erp": lambda: clusterrsa.erp(pairs, permutations=199),
        "behavior": lambda: clusterrsa.behavior(pairs),
        "conditions": lambda: compared(listeners(9, gains=(0, 2)), by="task"),
        "conditions over time": lambda: compared(
            listeners(9, gains=(0, 2)), by="task", features="time"
        ),
        "groups": lambda: compared(two_groups(), between="group"),
        "groups over time": lambda: compared(two_groups(), between="group", features="time"),
        "age over time": lambda: compared(two_groups(), between="age", features="time"),
        "regression": lambda: listened("regression"),
        "trf": lambda: listened("trf", folds=3, partition=True),
        "layers": lambda: sweep(),
        "layers over time": lambda: sweep(features="time", window=[0.2, 0.6]),
    }
    return made[name]()


def two_groups():
    return listeners(7, gains=(0, 0)) | listeners(7, first=7, gains=(2, 2))


def compared(data, **settings):
    people = table(["L2"] * 7 + ["L1"] * 7, age=np.arange(20, 34))
    return clusterrsa.rsa(data, MODELS, subjects=people, **(QUICK | settings))


def listened(kind, **settings):
    """A response to each of two predictors, of which "b" has the far larger unit."""
    events = listening.story(count=150)
    responses = listening.times(events["a"], listening.bump(0.4))
    responses += listening.times(events["b"], listening.bump(0.2))
    events["b"] *= 1000
    data = [
        listening.as_epochs(listening.overlaid(events, responses, seed=k), events) for k in range(7)
    ]
    return clusterrsa.analyse(kind, data, listening.properties("a", "b"), **(QUICK | settings))


def sweep(**settings):
    """Layer 2 of "net" is the planted model, and the others hold less. "bare" is a control."""
    data, models = story()
    rng, planted = np.random.default_rng(0), models["planted"]
    layers, facts = {}, {}
    for layer in (3, 0, 2, 1):
        for entry, noise in (("net", abs(layer - 2)), ("bare", 100)):
            label = f"{entry}:{layer}"
            layers[label] = planted + noise * planted.to_numpy().std() * rng.normal(
                size=planted.shape
            )
            facts[label] = {"entry": entry, "layer": layer, "network": "bert"}
            facts[label] |= {"bidirectional": True, "control": "untrained" * (entry == "bare")}
    return clusterrsa.rsa(data, layers, **(QUICK | settings)).assign_attrs(models=json.dumps(facts))


def temporary():
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    return folder


@cache
def finished():
    """A study folder whose run is in `out`, with no report. Copy it to change it."""
    folder = temporary()
    data, models = story(subjects=6, words=12, channels=4, effect=20)
    renamed = dict(zip(np.unique(data["01"]["word"]), WORDS, strict=False))
    data = {
        subject: trials.assign_coords(word=("trial", [renamed.get(w, w) for w in trials.word.data]))
        for subject, trials in data.items()
    }
    # The files hold no durations, without which overlap would leave every finding open.
    data = {subject: own.assign_coords(onset=30 * own["onset"]) for subject, own in data.items()}
    models = {name: vectors.rename(renamed) for name, vectors in models.items()}
    outcome = run(write_study(folder, data, models, STUDY + COURSE))
    assert outcome.status == 0, outcome.err
    return folder


def copied(folder):
    return shutil.copytree(finished(), folder / "study")


def run_with_report(folder):
    return command("run", folder / "study.toml", "--out", folder / "out", "--workers", 1)


@cache
def reported_run():
    """Like `finished`, with rejected trials, one more analysis, and its report."""
    folder = copied(temporary())
    (folder / "study.toml").write_text(STUDY + FURTHER + COURSE, encoding="utf-8")
    bad = [f"0{subject},{trial}" for subject in range(1, 7) for trial in range(3, 66, 3)]
    (folder / "bad.csv").write_text("\n".join(["subject,trial", *bad]))
    outcome = run_with_report(folder)
    assert outcome.status == 0, outcome.err
    assert f"resemble “{MODEL}”" in outcome.out
    assert outcome.out.endswith(f"{folder / 'out' / 'report.html'}\n")
    return folder
