"""What a piece of work costs, and whether that is too much."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import show

SIZES = {"A tenth": 0.1, "Usual": 1, "Ten times": 10}
# A process starts with its parent's peak, so a small one stands between this one and the command.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * 1024)
"""
# Smaller steps are lost in the noise, or hidden under what the libraries take.
_LEAST = {"seconds": 0.15, "peak": 5e7}


class Cost(NamedTuple):
    """Seconds of CPU, peak bytes, and how that peak passes its estimate, if it does."""

    seconds: float
    peak: float
    excess: str = ""

    def __str__(self) -> str:
        return (
            f"{self.seconds:.{(self.seconds < 1) + (self.seconds < 10)}f} ({self.peak / 1e6:,.0f})"
        )


def command(folder, *arguments):
    """The cost of `clusterrsa` as a whole process."""
    line = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "clusterrsa", *arguments]
    done = subprocess.run(list(map(str, line)), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return Cost(*map(float, done.stdout.split()))


def run_study(folder):
    """The cost of `run` in one process, held against the memory and time that `check` prints."""
    from clusterrsa import check

    cost = command(folder, "run", "study.toml", "--out", "out", "--workers", 1, "--no-report")
    forecast = check(folder / "study.toml", signal=False).forecast
    excess = [mistimed(cost.seconds, forecast.seconds)]
    if cost.peak > forecast.memory:
        excess.append(f"{cost.peak / 1e6:.0f} MB, where `check` says {forecast.memory / 1e6:.0f}")
    return cost._replace(excess="; ".join(filter(None, excess)))


def mistimed(seconds, estimate):
    """What is wrong with an estimate that is out by over a factor of 2, and by over 2 seconds."""
    shorter, longer = sorted([seconds, estimate])
    if longer > max(2 * shorter, shorter + 2):
        return f"{seconds:.1f} s, where the estimate is {estimate:.1f}"
    return ""


def heading(caption, *columns):
    print(f"\n{caption}\n")
    show(*columns)
    show(*["---"] * len(columns))


def faults(name, costs, ladder):
    """What is wrong with costs by size. The sizes in `ladder` rise tenfold at each step."""
    yield from (f"{name}, {size}: {cost.excess}" for size, cost in costs.items() if cost.excess)
    for measure, least in _LEAST.items() if costs.keys() >= set(ladder) else ():
        small, usual, large = (getattr(costs[size], measure) for size in ladder)
        # Steps leave the start-up out. In proportion, the second is ten times the first.
        if (growth := (large - usual) / max(usual - small, least, small / 4)) > 20:
            yield f"{name}: {measure} grew {growth:.0f} times for ten times the job"


def by_size(caption, cases):
    """Show each case at a tenth of its usual size, at that size and at ten times it.

    A case is its usual size, what that counts, and a function of a folder and a size to a cost.
    """
    heading(f"{caption}: seconds of CPU (peak MB).", "", "Usual size", *SIZES)
    for name, (usual, unit, measure) in cases.items():
        costs = {}
        for size, factor in SIZES.items():
            with tempfile.TemporaryDirectory() as scratch:
                costs[size] = measure(Path(scratch), round(factor * usual))
        show(name, f"{usual:,} {unit}", *costs.values())
        yield from faults(name, costs, SIZES)
