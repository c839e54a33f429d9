"""Runs a whole study at a paper's size, and prints its time, peak memory and disk.

`he` and `modern` share their recordings, which take 9 GB. Each needs about 25 GB more.
"""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import soundfile

from benchmarks.harness import show
from clusterrsa.errors import byte_size
from clusterrsa.recipes import CONFIGS
from clusterrsa.simulate.files import write_vectors
from clusterrsa.simulate.studies import write_study
from clusterrsa.tables import read_table

SIZES = {
    "he": {
        "subjects": 34,
        "scale": 1,
        "rare_tokens": 14_804 - 8_125,
        "channels": 29,
        "rate": 500,
        "effect": 1,
    },
    "zhang": {"subjects": 25, "pairs": 240, "fillers": 120, "channels": 32, "rate": 1000},
}
AUDIO_RATE = 16_000
# This follows the recordings, cleaning and words of He's recipe.
MODERN = """
[models]
gpt2 = {{ huggingface = "openai-community/gpt2", layers = {layers} }}
surprisal = {{ huggingface = "openai-community/gpt2", output = "surprisal" }}
envelope = {{ audio = "audio/{{file}}.wav" }}
{static}

[analyses]
time_course = {{ kind = "rsa", features = "time", models = ["gpt2", {added}] }}
prediction = {{ kind = "encoding", all_words = true, models = ["gpt2", {added}] }}
response = {{ kind = "trf", all_words = true, models = ["surprisal", {added}] }}
"""
STATIC = {"static": 'static = { path = "models/static.vec" }', "added": '"static"'}


def resident(process):
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            total += member.memory_info().rss
    return total


def size(folder):
    return byte_size(sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()))


def write_sound_and_vectors(folder):
    """Noise that swells with each word of the story, and a static model of the usual width."""
    rng = np.random.default_rng(0)
    events = read_table(min((folder / "events").glob("sub-*.tsv")))
    (folder / "audio").mkdir(exist_ok=True)
    for name, words in events.groupby("file"):
        starts = np.rint(words["audio_onset"] * AUDIO_RATE).astype(int)
        lengths = np.rint(words["duration"] * AUDIO_RATE).astype(int)
        loudness = np.zeros((starts + lengths).max() + AUDIO_RATE // 10)
        for start, length in zip(starts, lengths, strict=True):
            loudness[start : start + length] = rng.uniform(0.2, 0.9) * np.hanning(length)
        sound = loudness * rng.uniform(-1, 1, len(loudness))
        soundfile.write(folder / f"audio/{name}.wav", sound, AUDIO_RATE)
    words = events["word"].unique()
    vectors = pd.DataFrame(rng.normal(size=(len(words), 300)), words)
    write_vectors(folder / "models/static.vec", vectors)


def modern_study(added, layers=13):
    """The text of the study file, with or without the `added` static model."""
    recipe = (CONFIGS / "he.toml").read_text(encoding="utf-8")
    recordings = re.split(r"(?m)^\[models", recipe)[0]
    return recordings + MODERN.format(
        layers=list(range(layers)), **(STATIC if added else dict.fromkeys(STATIC, ""))
    )


def measure(name, study, out):
    """Run the study and show its row. True if it succeeded."""
    start, before, peak = time.perf_counter(), os.times(), 0
    command = [sys.executable, "-m", "clusterrsa", "run", study, "--out", out]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, resident(psutil.Process(process.pid)))
            time.sleep(0.2)
    after = os.times()
    cpu = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    minutes = [f"{seconds / 60:.1f} min" for seconds in (time.perf_counter() - start, cpu)]
    show(name, size(study.parent / "eeg"), *minutes, byte_size(peak), size(out))
    return process.returncode == 0


def run(design, folder, subjects=None):
    simulated = "he" if design == "modern" else design
    subjects = subjects or SIZES[simulated]["subjects"]
    if not (folder / "study.toml").exists():
        write_study(folder, simulated, **SIZES[simulated] | {"subjects": subjects})
    found = len(list((folder / "events").glob("sub-*.tsv")))
    if found != subjects:
        sys.exit(f"{folder} holds {found} subjects. Give --subjects {found}, or another folder.")
    show("Study", "Recordings", "Wall time", "CPU", "Peak memory, all processes", "Run folder")
    show(*["---"] * 6)
    if design != "modern":
        return measure(design, folder / "study.toml", folder / "out")

    if not (folder / "models/static.vec").exists():
        write_sound_and_vectors(folder)
    study, out = folder / "modern.toml", folder / "modern"
    for name, added in (("modern", False), ("modern, adding a static model", True)):
        study.write_text(modern_study(added), encoding="utf-8")
        if not measure(name, study, out):
            return False
    return True
