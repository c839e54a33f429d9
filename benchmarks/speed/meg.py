"""A time course of word RSA on MEG with both types of sensor, beside mne-rsa."""

import json
import os
import tempfile
from functools import partial
from pathlib import Path

import mne
import mne_rsa
import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from threadpoolctl import threadpool_limits

import clusterrsa
from benchmarks.harness import Row
from benchmarks.scale.costs import command
from clusterrsa.simulate.files import write_vectors

RATE, FIRST, SAMPLES = 100, -10, 100
NOISE = {"mag": 2e-13, "grad": 5e-12}
# mne-rsa takes as long for each subject, and is timed on these alone.
PEER_SUBJECTS = 2
SETTINGS = {"features": "time", "estimator": "plain", "permutations": 0, "bootstrap": 0}
SETTINGS |= {"noise_ceiling": False, "controls": False}
STUDY = """
eeg = { files = "sub-{subject}-epo.fif", sensors = "meg" }
models.vectors.path = "vectors.txt"

[analyses.main]
kind = "rsa"
"""


def subject_epochs(number, vectors):
    """One trial of each word at the 306 sensors of a Neuromag helmet, with an effect at 400 ms."""
    helmet = mne.channels.read_meg_canonical_info("neuromag")
    info = mne.create_info(helmet.ch_names, RATE, helmet.get_channel_types())
    rng = np.random.default_rng(number)
    signal = rng.standard_normal((len(vectors), 306, SAMPLES), np.float32)
    signal[:, :, 40:60] += (vectors.to_numpy() @ rng.normal(0, 0.02, (300, 306)))[:, :, None]
    sizes = np.array([NOISE[kind] for kind in info.get_channel_types()])[:, None]
    table = pd.DataFrame({"word": vectors.index})
    return mne.EpochsArray(signal * sizes, info, tmin=FIRST / RATE, metadata=table)


def with_mne_rsa(epochs, vectors):
    """What a user's script does: scale each type by its noise, centre, and score."""
    signal, kinds = epochs.get_data(), np.array(epochs.get_channel_types())
    for kind in NOISE:
        signal[:, kinds == kind] /= np.sqrt(signal[:, kinds == kind, :-FIRST].var(2).mean())
    signal -= signal.mean(0)
    patches = mne_rsa.searchlight(signal.shape, temporal_radius=0)
    return mne_rsa.rsa_array(signal, pdist(vectors, "cosine"), patches)


def cpu_timed(work):
    """Seconds of CPU, the part of them outside the operating system, and the result."""
    start = os.times()
    result = work()
    user, system = np.subtract(os.times(), start)[:2]
    return user + system, user, result


def whole_command(subjects, vectors):
    """The cost of `run` on files, the memory that `check` promises, and the scores."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for number in range(subjects):
            subject_epochs(number, vectors).save(folder / f"sub-{number:02}-epo.fif")
        write_vectors(folder / "vectors.txt", vectors)
        table = "\n".join(f"{key} = {json.dumps(value)}" for key, value in SETTINGS.items())
        (folder / "study.toml").write_text(STUDY + table)
        estimate = clusterrsa.check(folder / "study.toml", signal=False).forecast.memory
        cost = command(folder, "run", "study.toml", "--out", "out", "--workers", 1, "--no-report")
        return cost, estimate, clusterrsa.open_results(folder / "out")["main"]["score"].values


def run(quick):
    """Seconds of CPU on one thread. In Python, the peer's subjects stand for all the others."""
    mne.set_log_level("error")
    subjects, words = (4, 200) if quick else (20, 1000)
    labels = [f"w{number:04}" for number in range(words)]
    vectors = pd.DataFrame(np.random.default_rng(99).normal(size=(words, 300)).round(4), labels)
    few = [subject_epochs(number, vectors) for number in range(PEER_SUBJECTS)]
    ours = partial(clusterrsa.rsa, few * (subjects // len(few)), vectors, workers=1, **SETTINGS)
    with threadpool_limits(1):
        peers = [cpu_timed(partial(with_mne_rsa, own, vectors)) for own in few]
        # Compiled code is loaded first.
        clusterrsa.rsa(few, vectors, window=[0, 0.02], workers=1, **SETTINGS)
        seconds, user, result = cpu_timed(ours)
    peer_seconds, peer_user = subjects * np.min([peer[:2] for peer in peers], 0)

    def agrees(score):
        return np.allclose(score[:PEER_SUBJECTS, 0], [peer[2] for peer in peers], atol=1e-5, rtol=0)

    # A virtual machine can take a second to hand over each new gigabyte.
    note = (
        f"{subjects} subjects, {words:,} words, {SAMPLES} samples; mne-rsa from the faster of "
        f"{PEER_SUBJECTS}; {peer_user / user:.1f} times without system time"
    )
    work = "MEG time course, 306 sensors"
    yield Row(work, "mne-rsa", peer_seconds, seconds, 10, agrees(result["score"].values), note)
    cost, estimate, score = whole_command(subjects, vectors)
    note = (
        f"Reads and stores all; peak {cost.peak / 1e6:,.0f} MB of {estimate / 1e6:,.0f} estimated"
    )
    is_right = agrees(score) and cost.peak <= estimate
    yield Row("The same as a command", "mne-rsa", peer_seconds, cost.seconds, None, is_right, note)
