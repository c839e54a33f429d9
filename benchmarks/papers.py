"""Runs a paper's whole recipe at the paper's size, and prints its time, peak memory and disk.

The story study needs about 45 GB in FOLDER.
"""

import subprocess
import sys
import time
from contextlib import suppress

import psutil

from benchmarks.harness import show
from clusterrsa.errors import byte_size
from clusterrsa.simulate.studies import write_study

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


def resident(process):
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            total += member.memory_info().rss
    return total


def size(folder):
    return byte_size(sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()))


def run(design, folder):
    if not (folder / "study.toml").exists():
        write_study(folder, design, **SIZES[design])
    start, peak = time.perf_counter(), 0
    command = [
        sys.executable,
        "-m",
        "clusterrsa",
        "run",
        folder / "study.toml",
        "--out",
        folder / "out",
    ]
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            peak = max(peak, resident(psutil.Process(process.pid)))
            time.sleep(0.2)
    minutes = f"{(time.perf_counter() - start) / 60:.1f} min"
    show("Study", "Recordings", "Wall time", "Peak memory, all processes", "Run folder")
    show(*["---"] * 5)
    show(design, size(folder / "eeg"), minutes, byte_size(peak), size(folder / "out"))
    return process.returncode == 0
