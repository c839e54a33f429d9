"""One subject's recording, from its file to stored epochs and averages, in a new process."""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

import clusterrsa
from benchmarks.harness import Row, isolated
from clusterrsa.errors import byte_size

CHANNELS, EYES, RATE, TOP = 29, ["VEOG", "HEOG"], 500, 100
MOST_BYTES = 1e9
STUDY = f"""
[eeg]
files = "sub-{{subject}}.vhdr"
[events]
table = "events.tsv"
[preprocess]
resample = 250
highpass = {{ hz = 0.1, db_per_octave = 12 }}
lowpass = {{ hz = 20, db_per_octave = 48 }}
epoch = [-0.2, 1.0]
baseline = [-0.2, 0.0]
reject = {{ microvolts = 200 }}
[words]
top = {TOP}
[models.length]
property = "length"
[analyses.main]
kind = "rsa"
estimator = "plain"
permutations = 0
bootstrap = 0
"""


def write_recording(folder: Path, minutes: int, words: int) -> None:
    import mne
    import pandas as pd

    rng = np.random.default_rng(0)
    names = [f"E{number}" for number in range(CHANNELS)] + EYES
    volts = rng.normal(0, 20e-6, (len(names), minutes * 60 * RATE))
    volts[0, rng.integers(volts.shape[1], size=3 * minutes)] = 5e-3
    raw = mne.io.RawArray(volts, mne.create_info(names, RATE, "eeg"), verbose="error")
    raw.export(folder / "sub-01.vhdr", verbose="error")
    onsets = np.linspace(10, minutes * 60 - 10, words)
    said = [f"w{rank}" for rank in rng.zipf(1.2, words) % 2000]
    events = pd.DataFrame({"onset": np.round(onsets * 250) / 250, "word": said})
    events.to_csv(folder / "events.tsv", sep="\t", index=False)
    (folder / "study.toml").write_text(STUDY)


def with_clusterrsa(folder: Path) -> None:
    """This also hashes the input, checksums the output, and runs a small analysis."""
    clusterrsa.run(folder / "study.toml", folder / "out", workers=1, report=False)


def with_mne(folder: Path) -> None:
    import mne
    import pandas as pd

    mne.set_log_level("error")
    raw = mne.io.read_raw(folder / "sub-01.vhdr").drop_channels(EYES).load_data()
    raw.resample(250, method="polyphase")
    for low, high, order in ((0.1, None, 1), (None, 20, 4)):
        raw.filter(low, high, method="iir", iir_params={"order": order, "ftype": "butter"})
    table = pd.read_csv(folder / "events.tsv", sep="\t")
    events = np.ones((len(table), 3), int)
    events[:, 0] = np.rint(table["onset"] * 250)
    epochs = mne.Epochs(
        raw, events, None, -0.2, 1, reject={"eeg": 2e-4}, metadata=table, preload=True
    )
    epochs.save(folder / "sub-01-epo.fif")
    averages = []
    for word in table["word"].value_counts().index[:TOP]:
        averages.append(epochs[(epochs.metadata["word"] == word).to_numpy()].average())
        averages[-1].comment = word
    mne.write_evokeds(folder / "sub-01-ave.fif", averages)


def seconds_of(work: Callable[[Path], None], folder: Path) -> float:
    start = time.perf_counter()
    with threadpool_limits(1):
        work(folder)
    return time.perf_counter() - start


def agree(folder: Path) -> bool:
    import mne

    ours = clusterrsa.open_responses(folder / "out").isel(subject=0).compute()
    averages = mne.read_evokeds(folder / "sub-01-ave.fif", verbose="error")
    shared = [average for average in averages if average.comment in ours["word"]]
    ours = ours.sel(word=[average.comment for average in shared])
    return (
        len(shared) > TOP / 2
        and ours["n_trials"].values.tolist() == [average.nave for average in shared]
        and np.allclose(ours["erp"], [average.data * 1e6 for average in shared], atol=0.05)
    )


def run(quick: bool) -> list[Row]:
    minutes, words = (15, 3000) if quick else (73, 14_804)
    with TemporaryDirectory() as name:
        folder, warm_up = Path(name), Path(name, "warm-up")
        warm_up.mkdir()
        # Compilation is paid once for each machine.
        write_recording(warm_up, 1, 200)
        with_clusterrsa(warm_up)
        isolated(write_recording, folder, minutes, words)
        peak, seconds = isolated(seconds_of, with_clusterrsa, folder)
        peer_peak, peer_seconds = isolated(seconds_of, with_mne, folder)
        agrees = agree(folder) and peak < MOST_BYTES
    work = f"Recording to epochs and averages: {minutes} minutes, {words:,} words"
    note = f"peak memory {byte_size(peak)} against {byte_size(peer_peak)}; imports included"
    return [Row(work, "an MNE script", peer_seconds, seconds, 3, agrees, note)]
