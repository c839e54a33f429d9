"""Small studies on disk, and the command line as a function."""

import contextlib
import io
from typing import NamedTuple

import mne
import numpy as np

from clusterrsa.cli import main
from clusterrsa.simulate.files import write_vectors

STUDY = """
[eeg]
files = "sub-{subject}-epo.fif"

[models.first]
path = "m0.txt"

[analyses.main]
kind = "rsa"
permutations = 99
bootstrap = 99
"""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def command(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(argument) for argument in arguments])
    return Outcome(status, out.getvalue(), err.getvalue())


def run(folder, out="out"):
    return command(
        "run", folder / "study.toml", "--out", folder / out, "--workers", 1, "--no-report"
    )


def write_epochs(folder, subject, trials):
    rate = 1 / (trials["time"].values[1] - trials["time"].values[0])
    info = mne.create_info(list(trials["channel"].values), rate, "eeg")
    samples = np.rint(trials["onset"].values * rate).astype(int)
    events = np.column_stack([samples, 0 * samples, 0 * samples + 1])
    metadata = trials["word"].to_pandas().to_frame("word")
    with mne.use_log_level("error"):
        epochs = mne.EpochsArray(trials.values * 1e-6, info, events, metadata=metadata)
        epochs.save(folder / f"sub-{subject}-epo.fif", overwrite=True)


def write_study(folder, data, models, text=STUDY):
    folder.mkdir(exist_ok=True)
    for subject, trials in data.items():
        write_epochs(folder, subject, trials)
    for name, vectors in models.items():
        write_vectors(folder / f"{name}.txt", vectors)
    (folder / "study.toml").write_text(text, encoding="utf-8")
    return folder
