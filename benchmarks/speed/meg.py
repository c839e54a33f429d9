"""A time course of word RSA on MEG with both types of sensor, beside mne-rsa."""

import tempfile
from pathlib import Path
from time import process_time

import mne
import mne_rsa
import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

import clusterrsa
from benchmarks.harness import Row
from benchmarks.scale.costs import command
from clusterrsa.simulate.files import write_vectors

RATE, FIRST, SAMPLES = 100, -10, 100
NOISE = {"mag": 2e-13, "grad": 5e-12}
# mne-rsa takes as long for each subject, and is timed on these alone.
PEER_SUBJECTS = 2
STUDY = """
eeg = { files = "sub-{subject}-epo.fif", sensors = "meg" }
models.vectors.path = "vectors.txt"

[analyses.main]
kind = "rsa"
features = "time"
estimator = "plain"
permutations = 0
bootstrap = 0
noise_ceiling = false
controls = false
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


def with_mne_rsa(file, vectors):
    """What a user's script does: read, scale each type by its noise, centre, and score."""
    epochs = mne.read_epochs(file)
    signal, kinds = epochs.get_data(copy=False), np.array(epochs.get_channel_types())
    for kind in NOISE:
        signal[:, kinds == kind] /= np.sqrt(signal[:, kinds == kind, :-FIRST].var(2).mean())
    patches = mne_rsa.searchlight(signal.shape, temporal_radius=0)
    return mne_rsa.rsa_array(signal - signal.mean(0), pdist(vectors, "cosine"), patches)


def run(quick):
    """Seconds of CPU. Ours are those of the whole command, from the files to the stored result."""
    mne.set_log_level("error")
    subjects, words = (3, 200) if quick else (20, 1000)
    labels = [f"w{number:04}" for number in range(words)]
    vectors = pd.DataFrame(np.random.default_rng(99).normal(size=(words, 300)).round(4), labels)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        files = [folder / f"sub-{number:02}-epo.fif" for number in range(subjects)]
        for number, file in enumerate(files):
            subject_epochs(number, vectors).save(file)
        write_vectors(folder / "vectors.txt", vectors)
        (folder / "study.toml").write_text(STUDY)
        estimate = clusterrsa.check(folder / "study.toml", signal=False).forecast.memory
        cost = command(folder, "run", "study.toml", "--out", "out", "--workers", 1, "--no-report")
        score = clusterrsa.open_results(folder / "out")["main"]["score"].values[:PEER_SUBJECTS, 0]
        start = process_time()
        theirs = [with_mne_rsa(file, vectors) for file in files[:PEER_SUBJECTS]]
        peer_seconds = (process_time() - start) * subjects / PEER_SUBJECTS
    agrees = np.allclose(score, theirs, atol=1e-5, rtol=0) and cost.peak <= estimate
    note = (
        f"{subjects} subjects, {words:,} words, {SAMPLES} samples; mne-rsa timed on "
        f"{PEER_SUBJECTS}; peak {cost.peak / 1e6:,.0f} MB of {estimate / 1e6:,.0f} estimated"
    )
    yield Row(
        "MEG time course, 306 sensors", "mne-rsa", peer_seconds, cost.seconds, 10, agrees, note
    )
