"""From an aligner's output, triggers and audio files to the response to the sound."""

import mne
import numpy as np
import pytest
import soundfile
from scipy.ndimage import gaussian_filter1d

import clusterrsa
from tests.eeg.alignments.helpers import spoken, write_grid
from tests.studies import command

STUDY = """
eeg.files = "sub-{subject}_raw.fif"
events.table = "events/sub-{subject}.tsv"
preprocess.epoch = [-0.1, 0.4]
models.envelope.audio = "audio/{file}.wav"
analyses.sound = { kind = "trf", permutations = 0, bootstrap = 0 }
"""
RATE, AUDIO_RATE, SECONDS, LAG = 100, 8000, 20, 0.12
# The subjects hear the files in different orders.
STARTS = {"1": {"007": 2.0, "b": 25.37}, "2": {"b": 1.5, "007": 24.11}}


def write_listening(folder):
    rng = np.random.default_rng(0)
    (folder / "audio").mkdir()
    envelopes = {}
    for file in ("007", "b"):
        words = " ".join(rng.choice(["we", "saw", "old", "red", "mill", "hill", "ran"], 60))
        write_grid(folder / f"grids/{file}.TextGrid", words=spoken(words, each=0.31))
        envelopes[file] = gaussian_filter1d(rng.uniform(size=SECONDS * RATE) ** 4, 1.5)
        times = np.arange(SECONDS * AUDIO_RATE) / AUDIO_RATE
        loudness = np.interp(times, np.arange(SECONDS * RATE) / RATE, envelopes[file])
        soundfile.write(folder / f"audio/{file}.wav", loudness * np.sin(6000 * times), AUDIO_RATE)
    rows = ["subject,file,onset"]
    for subject, starts in STARTS.items():
        signal = rng.normal(0, 1, (2, 48 * RATE))
        for file, start in starts.items():
            signal[:, round((start + LAG) * RATE) :][:, : SECONDS * RATE] += 50 * envelopes[file]
            rows.append(f"{subject},{file},{start}")
        info = mne.create_info(["Cz", "Pz"], RATE, "eeg")
        raw = mne.io.RawArray(signal * 1e-6, info, verbose="error")
        raw.save(folder / f"sub-{subject}_raw.fif", verbose="error")
    (folder / "triggers.csv").write_text("\n".join(rows))
    aligning = ["--triggers", folder / "triggers.csv", "--out", folder / "events"]
    assert command("align", folder / "grids", *aligning).status == 0


def test_the_response_to_the_envelope_has_its_own_latency(tmp_path):
    write_listening(tmp_path)
    (tmp_path / "study.toml").write_text(STUDY)
    clusterrsa.run(tmp_path / "study.toml", tmp_path / "out", workers=1, report=False)
    result = clusterrsa.open_results(tmp_path / "out")["sound"]
    assert result["kernel"].idxmax("time").values == pytest.approx(LAG)
    assert result["score"].min() > 0.9
