"""For every kind, capitals, the order of words and channels, and the format change no result."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import clusterrsa
from clusterrsa.analyses import KINDS
from clusterrsa.simulate.files import write_vectors
from clusterrsa.simulate.priming import PrimingDesign, design_experiment, take_part
from clusterrsa.simulate.recordings import SUFFIXES, write_recording
from tests.studies import run

DESIGN = PrimingDesign(subjects=3, pairs=16, fillers=0, channels=5, rate=20)
SETTINGS = {
    "rsa": {"permutations": 99, "bootstrap": 20},
    "trial_rsa": {"permutations": 99},
    "priming": {"permutations": 99, "pairs": "pairs.csv", "correction": "cluster"},
    "erp": {"by": ["role", "class"], "pairs": "pairs.csv"},
    "behavior": {"by": "class"},
    "encoding": {"permutations": 99, "min_gap": 1},
    "regression": {"permutations": 99, "models": ["length"], "by": "role"},
    "trf": {"permutations": 19, "models": ["glove"]},
}
STUDY = """
eeg.files = "sub-{subject}SUFFIX"
events.table = "sub-{subject}.csv"
preprocess.epoch = [0, 0.4]
words.table = "words.csv"
models.glove.path = "glove.txt"
models.length.property = "length"
"""
# These tables list channels in the order of the recording.
TABLES = ("interval", "cluster")


def write_study(folder, *, capitals=None, shuffle=False, kind="fif"):
    rng, experiment = np.random.default_rng(1), design_experiment(DESIGN)
    names = {
        word: f"{'abcd'[n % 4]}w{n}" for n, word in enumerate(experiment.vectors["glove"].index)
    }

    def spelled(words):
        written = [names.get(word, word) for word in words]
        return [capitals(word, rng) for word in written] if capitals else written

    def ordered(table):
        return table.sample(frac=1, random_state=rng) if shuffle else table

    folder.mkdir()
    for subject in range(DESIGN.subjects):
        halves = [take_part(experiment, DESIGN, subject + half) for half in (0, 10)]
        later = halves[1].events.assign(onset=lambda e: e["onset"] + 50)
        signal = np.hstack([half.signal[:, :1000] for half in halves])
        events = pd.concat([halves[0].events, later])
        events = events.assign(word=spelled(events["word"]), prime=spelled(events["prime"]))
        ordered(events).to_csv(folder / f"sub-{subject}.csv", index=False)
        rows = ordered(pd.Series(range(DESIGN.channels))).to_numpy()
        channels = [halves[0].channels[row] for row in rows]
        channels = [name.upper() if capitals and subject else name for name in channels]
        # Whole microvolts are the same in every format.
        session = replace(halves[0], signal=signal[rows].round(), channels=tuple(channels))
        write_recording(folder / f"sub-{subject}{SUFFIXES[kind]}", session, pd.Series([], [], int))
    pairs = experiment.pairs
    pairs = pd.DataFrame({role: spelled(pairs[role]) for role in ("prime", "target")})
    ordered(pairs).to_csv(folder / "pairs.csv", index=False)
    classes = pd.DataFrame({"word": spelled(names), "class": ["noun", "verb"] * (len(names) // 2)})
    ordered(classes).to_csv(folder / "words.csv", index=False)
    write_vectors(folder / "glove.txt", ordered(experiment.vectors["glove"].rename(names)))
    text = STUDY.replace("SUFFIX", SUFFIXES[kind])
    for name in KINDS:
        settings = {"kind": name, **SETTINGS.get(name, {})}
        text += "".join(f"analyses.{name}.{key} = {value!r}\n" for key, value in settings.items())
    (folder / "study.toml").write_text(text)
    outcome = run(folder)
    assert outcome.status == 0, outcome.err
    return folder


def at_random(word, rng):
    """Some words are mostly capitalised, so that their labels are too."""
    share = 0.8 if word[:1] in ("b", "d") else 0.2
    return word.capitalize() if rng.random() < share else word


def comparable(result):
    """The result with lower-case labels, and with its channels in alphabetical order."""
    text = [name for name, variable in result.variables.items() if variable.dtype == object]
    lowered = {
        name: (result[name].dims, result[name].astype(str).str.lower().values) for name in text
    }
    result = result.drop_vars(text).assign_coords(lowered)
    result = result.drop_dims([dim for dim in result.dims if dim.endswith(TABLES)])
    return result.sortby("channel") if "channel" in result.dims else result


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("invariance") / "clean")


@pytest.mark.parametrize(
    "change",
    [
        {"capitals": at_random},
        {"capitals": lambda word, rng: word.upper(), "kind": "eeglab"},
        {"shuffle": True, "kind": "brainvision"},
    ],
    ids=["some capitals", "all capitals, EEGLAB", "shuffled, BrainVision"],
)
def test_a_study_file_gives_the_same_results(clean, tmp_path, change):
    changed = write_study(tmp_path / "changed", **change)
    expected, found = (clusterrsa.open_results(folder / "out") for folder in (clean, changed))
    for name in KINDS:
        pair = (comparable(results[name].to_dataset()) for results in (found, expected))
        xr.testing.assert_allclose(*pair, atol=1e-4)


@pytest.mark.parametrize("kind", [kind for kind in SETTINGS if kind != "trf"])  # It needs a Raw.
def test_a_python_call_gives_the_same_results(clean, kind):
    rng = np.random.default_rng(0)

    def changed(trials):
        written = {
            name: (
                "trial",
                np.array([at_random(word, rng) for word in trials[name].values], object),
            )
            for name in ("word", "prime")
        }
        return trials.assign_coords(written).isel(channel=rng.permutation(DESIGN.channels))

    data = {subject: clusterrsa.open_trials(clean / "out", subject) for subject in "012"}
    settings = {**SETTINGS[kind], "words": clean / "words.csv"}
    models = None if kind in ("erp", "behavior") else clean / "glove.txt"
    if settings.pop("models", None):
        models = {"property": "length"}
    if "pairs" in settings:
        settings["pairs"] = clean / "pairs.csv"
    expected = clusterrsa.analyse(kind, data, models, **settings)
    found = clusterrsa.analyse(kind, {s: changed(t) for s, t in data.items()}, models, **settings)
    xr.testing.assert_allclose(comparable(found), comparable(expected), atol=1e-4)
