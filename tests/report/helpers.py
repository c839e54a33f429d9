"""Small results of every kind, and a finished run with awkward names."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import clusterrsa
from clusterrsa.simulate import example
from tests.analyses.priming.helpers import study as priming_study
from tests.studies import run, write_study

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
    }
    return made[name]()


@cache
def finished():
    """A study folder whose run is in `out`, with no report. Copy it to change it."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    data, models = story(subjects=6, words=12, channels=4)
    renamed = dict(zip(np.unique(data["01"]["word"]), WORDS, strict=False))
    data = {
        subject: trials.assign_coords(word=("trial", [renamed.get(w, w) for w in trials.word.data]))
        for subject, trials in data.items()
    }
    models = {name: vectors.rename(renamed) for name, vectors in models.items()}
    outcome = run(write_study(folder, data, models, STUDY + COURSE))
    assert outcome.status == 0, outcome.err
    return folder


def copied(folder):
    return shutil.copytree(finished(), folder / "study")
