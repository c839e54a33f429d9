"""What the engine costs: sharing work between workers, scheduling, planning and starting up."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import xarray as xr

from benchmarks.harness import Row, isolated, timed
from clusterrsa import open_results
from clusterrsa.engine.folder import open_run
from clusterrsa.engine.site import Site
from clusterrsa.simulate.files import write_story_epochs, write_vectors
from clusterrsa.simulate.story import StoryDesign, tell_story
from clusterrsa.stage import Span, Stage, each

STUDY = """
eeg.files = "eeg/sub-{subject}-epo.fif"
models = { planted.path = "planted.txt", unrelated.path = "unrelated.txt" }
analyses.main = { kind = "rsa", features = "time", permutations = %d }
"""


def run(quick: bool) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        design = StoryDesign(subjects=8 if quick else 34, scale=0.1)
        story = tell_story(design)
        write_story_epochs(folder / "eeg", story, design)
        for name, vectors in story.vectors.items():
            write_vectors(folder / f"{name}.txt", vectors)
        (folder / "study.toml").write_text(STUDY % (10_000 if quick else 1_000_000))
        return [*_workers(folder, design), *_start_up(folder), _planning(folder)]


def _python(*arguments: object, repeats: int = 1) -> tuple[float, str]:
    command = [sys.executable, *map(str, arguments)]
    seconds, done = timed(lambda: subprocess.run(command, capture_output=True, check=True), repeats)
    return seconds, done.stderr.decode()


def _study(folder: Path, out: str, workers: int, repeats: int = 1) -> tuple[float, str]:
    options = ["--out", folder / out, "--workers", workers, "--no-report"]
    return _python("-m", "clusterrsa", "run", folder / "study.toml", *options, repeats=repeats)


def _workers(folder: Path, design: StoryDesign) -> list[Row]:
    (two, log), (one, _) = _study(folder, "two", 2), _study(folder, "one", 1)
    found, wanted = (open_results(folder / out)["main"].to_dataset() for out in ("two", "one"))
    agrees = all(
        np.allclose(found[n], wanted[n], atol=1e-5, equal_nan=True) for n in ("score", "p_words")
    )
    shards = int(re.findall(r"(\d+) computed", log)[-1])
    start, scheduling = _empty_shards(folder, shards)
    work = f"Time course of {design.subjects} subjects"
    note = f"{shards} empty shards; the cluster's start takes {start:.1f} s more"
    return [
        Row(f"{work}, two workers", "one worker", one, two, 1.7, agrees),
        Row(f"{work}, scheduling", "the whole run", two, scheduling, 10, True, note),
    ]


def _nothing(**_: object) -> xr.Dataset:
    return xr.Dataset()


def _empty_shards(folder: Path, count: int) -> list[float]:
    """The seconds to start two workers, and then to run and commit that many shards."""
    seconds = []
    # Workers find the function by its module's name, even when that module is the program.
    from benchmarks.speed.engine import _nothing

    with open_run(folder / "empty", base=folder, workers=2, site=Site(shard_seconds=1)) as runner:
        for size in (2, count):
            start = time.perf_counter()
            runner.compute([Stage("empty", _nothing, span=Span("x", size, seconds=1))])
            seconds.append(time.perf_counter() - start)
    return seconds


def _start_up(folder: Path) -> list[Row]:
    def command(*arguments: object) -> float:
        return _python("-m", "clusterrsa", *arguments, repeats=5)[0]

    peer, out = _python("-c", "import xarray", repeats=5)[0], folder / "one"
    rerun, log = _study(folder, "one", 1, repeats=5)
    query = command("query", out, "main", "p_group", "--sel", "model=planted")
    return [
        Row("--help", "import xarray", peer, command("--help"), 1, True),
        Row("status", "import xarray", peer, command("status", out), 1, True),
        Row("query", "import xarray", peer, query, 0.5, True),
        Row("A run with nothing to do", "import xarray", peer, rerun, 0.5, ": 0 computed" in log),
    ]


def _plan(folder: Path, subjects: int) -> float:
    first = Stage(
        "trials", _nothing, subjects=each(map(str, range(subjects))), publish="{subject}.zarr"
    )
    last = first
    for step in range(4):
        last = Stage("step", _nothing, {"x": last}, {"step": step}, first.subjects)
    null = Stage("null", _nothing, {"x": last}, span=Span("permutation", 100_000, 1e5, 0.1))
    result = Stage("result", _nothing, {"null": null}, publish="result.zarr")
    with open_run(folder / f"plan-{subjects}", base=folder) as runner:
        return timed(lambda: runner.promise([result]))[0]


def _planning(folder: Path) -> Row:
    (low, few), (high, many) = (isolated(_plan, folder, subjects) for subjects in (100, 1000))
    note = f"100,000 permutations; the driver peaks at {high / 1e6:.0f} MB, against {low / 1e6:.0f}"
    return Row(
        "Planning 1,000 subjects", "100 subjects, ten times", 10 * few, many, None, True, note
    )
