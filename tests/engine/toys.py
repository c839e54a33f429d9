"""A small study of plain numbers, whose stages have every shape that the engine knows."""

import os
import signal
import socket
import sys
import time
from pathlib import Path

import numpy as np
import xarray as xr

from clusterrsa.engine.folder import open_run
from clusterrsa.engine.site import read_site
from clusterrsa.errors import ClusterRsaError, InputError
from clusterrsa.stage import Span, Stage, Stream, each

ROOT = Path(__file__).parents[2]
SIZE = 12


def trace(name):
    """Log a call. The environment, which no fingerprint covers, says where and how slowly."""
    if log := os.environ.get("TOY_LOG"):
        with Path(log).open("a") as file:
            file.write(f"{name} {os.getpid()}\n")
    time.sleep(float(os.environ.get("TOY_PAUSE", 0)))


def ingest(file):
    trace("ingest")
    text = file.read_text()
    if not text.isdigit():
        raise InputError(f"{text!r} is no number.")
    values = np.random.default_rng(int(text)).integers(100, size=(5, SIZE)).astype("f4")
    words = np.array(["null", "NA", "猫", "", "no"], object)
    rest = xr.Dataset(coords={"word": ("row", words), "time": np.arange(SIZE) / 10})
    return Stream("signal", ("row", "time"), [values[:2], values[2:]], lambda: rest)


def scale(rows, factor, span):
    trace("scale")
    piece = rows.signal[:, span.start : span.stop].load()
    return xr.Dataset({"scaled": piece.sum("row") * factor, "total": piece.sum()})


def pool(scaled, span):
    trace("pool")
    assert all(block.sizes["time"] == len(span) for block in scaled.values())
    return xr.Dataset({"pooled": sum(block.scaled + block.total for block in scaled.values())})


def conclude(pooled):
    trace("conclude")
    return pooled.assign_attrs(notes=["done"])


def die():
    print("the last words of a worker", flush=True)
    os._exit(1)


def freeze_once(mark):
    if not Path(mark).exists():
        Path(mark).write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGSTOP)
    return xr.Dataset()


def interval(tag):
    start = time.time()
    time.sleep(0.3)
    return xr.Dataset({"times": ("edge", [start, time.time()])})


def whereabouts(tag):
    from distributed import get_worker

    return xr.Dataset(attrs={"worker": get_worker().name, "host": socket.gethostname()})


def write_inputs(folder, subjects=("a", "b", "c")):
    folder.mkdir(exist_ok=True)
    for number, subject in enumerate(subjects):
        (folder / f"{subject}.txt").write_text(str(number))


def study(folder, factor=2, subjects=("a", "b", "c"), name="main"):
    files = {subject: {"file": folder / f"{subject}.txt"} for subject in subjects}
    rows = Stage("rows", ingest, subjects=files, publish="rows/{subject}.zarr")
    span = Span("time", SIZE, memory=10, seconds=1e-3, summed=("total",))
    scaled = Stage("scaled", scale, {"rows": rows}, {"factor": factor}, each(subjects), span)
    pooled = Stage("pooled", pool, {"scaled": scaled}, span=Span("time", SIZE, seconds=7e-4))
    return Stage(name, conclude, {"pooled": pooled}, publish=f"results.zarr/{name}")


def expected(factor=2, seeds=(0, 1, 2)):
    arrays = [np.random.default_rng(seed).integers(100, size=(5, SIZE)) for seed in seeds]
    return sum(values.sum(0) * factor + values.sum() for values in arrays)


def run(out, *stages, **options):
    """Run the stages to the end, on one worker unless the options say otherwise."""
    with open_run(out, base=out.parent, **(options or {"workers": 1})) as runner:
        runner.promise(stages)
        runner.compute(stages)
        runner.finish()


def result(out, name="main"):
    return xr.open_zarr(out / "results.zarr", group=name, consolidated=False).pooled.values


def command(out, site):
    """The command that runs the study beside `out` in a process of its own."""
    program = "from tests.engine.toys import main; main()"
    return [sys.executable, "-c", program, str(out), str(site)]


def main():
    out, site = map(Path, sys.argv[1:])
    try:
        run(out, study(out.parent), site=read_site(site))
    except ClusterRsaError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


def callers(log):
    """The process of each call so far."""
    return [int(line.split()[1]) for line in log.read_text().splitlines()] if log.exists() else []
