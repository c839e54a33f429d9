"""Each command as a whole process."""

import tempfile
from functools import partial
from pathlib import Path

import mne
import numpy as np

from benchmarks.harness import show
from benchmarks.scale.costs import by_size, command, faults, heading, run_study
from benchmarks.scale.studies import RATE, SHAPES, TENFOLD, USUAL, USUAL_IN_WORDS, study
from clusterrsa.embeddings.training import METHODS
from clusterrsa.schema import columns
from clusterrsa.simulate.files import write_vectors
from tests.eeg.helpers import save
from tests.slurm.helpers import is_up, write_site

STUDY = """
eeg.files = "eeg/sub-{subject}-epo.fif"
analyses.main = { kind = "rsa", permutations = 1000 }
analyses.time = { kind = "rsa", permutations = 1000, features = "time" }
analyses.single = { kind = "trial_rsa" }
analyses.prediction = { kind = "encoding", permutations = 1000 }
"""


def write_study(folder, data, models):
    for subject, trials in data.items():
        names, table = list(trials["channel"].values), columns(trials, "trial")
        places = dict(zip(names, trials["channel_position"].values, strict=True))
        info = mne.create_info(names, RATE, "eeg")
        info.set_montage(mne.channels.make_dig_montage(places, coord_frame="head"))
        events = np.outer(np.rint(RATE * table["onset"]).astype(int), [1, 0, 0]) + np.array(
            [0, 0, 1]
        )
        volts = trials["eeg"].values * 1e-6
        epochs = mne.EpochsArray(volts, info, events, metadata=table, verbose="error")
        save(epochs, folder / f"eeg/sub-{subject}-epo.fif")
    for name, vectors in models.items():
        write_vectors(folder / f"{name}.txt", vectors)
    paths = (f'models.{name}.path = "{name}.txt"\n' for name in models)
    (folder / "study.toml").write_text("".join([STUDY, *paths]))


def init(folder):
    ours = (folder / "study.toml").rename(folder / ".study.toml")
    cost = command(folder, "init")
    ours.replace(folder / "study.toml")
    return cost


def submit(folder):
    site = write_site(folder, jobs=1)
    return command(folder, "submit", "study.toml", "--out", "queued", "--site", site)


def typed(line):
    return partial(lambda words, folder: command(folder, *words), line.split())


# In the order in which they need each other.
COMMANDS = {
    "`init`": init,
    "`check`": typed("check study.toml"),
    "`run`": run_study,
    "`status`": typed("status out"),
    "`query`": typed("query out time score --csv"),
    "Export": typed("query out trials eeg --sel time=0:0.04 --mean time --mean channel --csv"),
    "`report`": typed("report out"),
    "`clean`": typed("clean out --yes"),
}
QUEUED = {"`submit`": submit, "`cancel`": typed("cancel queued")}


def train(method, folder, tokens):
    ranks = np.random.default_rng(0).zipf(1.2, (tokens // 20, 20)) % 2000
    np.savetxt(folder / "corpus.txt", ranks, "w%d")
    options = "--method", method, "--size", 50, "--epochs", 1, "--workers", 1
    return command(folder, "train", "corpus.txt", "--out", "vectors.vec", *options)


def simulate(design, option, folder, size):
    return command(folder, "simulate", "study", "--design", design, "--subjects", 1, option, size)


SIZED = {
    "`simulate`, story": (2000, "rare words", partial(simulate, "he", "--rare-tokens")),
    "`simulate`, priming": (120, "pairs", partial(simulate, "zhang", "--pairs")),
    **{f"`train`, {name}": (200_000, "tokens", partial(train, name)) for name in METHODS},
}


def run(chosen):
    if shapes := chosen(SHAPES):
        yield from on_studies(shapes)
    if cases := chosen(SIZED):
        yield from by_size("Commands that make data, for one subject or one pass", cases)
    if chosen({"`demo`": None}):
        with tempfile.TemporaryDirectory() as scratch:
            cost = command(scratch, "demo", "demo", "--workers", 1)
        print(f"\n`demo` takes {cost.seconds:.1f} s of CPU and {cost.peak / 1e6:.0f} MB.")


def on_studies(shapes):
    commands, costs = COMMANDS | (QUEUED if is_up() else {}), {}
    heading(
        "Commands on a study of a waveform, a time course, single trials and encoding: seconds of "
        "CPU (peak MB). `run` has one worker and no report, `query` prints every score, and the "
        f"export every trial. {USUAL_IN_WORDS}",
        *("Shape", *commands),
    )
    for shape, changes in shapes.items():
        with tempfile.TemporaryDirectory() as scratch:
            write_study(folder := Path(scratch), *study(**USUAL | changes))
            costs[shape] = {name: measure(folder) for name, measure in commands.items()}
        show(shape, *costs[shape].values())
    for name in commands:
        yield from faults(name, {shape: row[name] for shape, row in costs.items()}, TENFOLD)
