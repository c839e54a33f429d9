"""The cores and memory that this process may use."""

import math
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

INTERPRETER = 300e6  # Bytes that Python and its libraries take in a worker, before any data.


@cache
def cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [math.ceil(quota / period) for quota, period in _limits("cpu.max")]
    return min([allowed or 1, *quotas])


@cache
def memory() -> float:
    import psutil

    limits = [*_limits("memory.max"), *_limits("memory.limit_in_bytes", "memory")]
    if granted := os.environ.get("SLURM_MEM_PER_NODE", "").lstrip("0"):
        limits.append([int(granted) * 2**20])
    if hasattr(psutil, "RLIMIT_AS") and (cap := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append([cap])
    return min([psutil.virtual_memory().total, *(limit for (limit,) in limits)])


def _limits(name: str, controller: str = "") -> Iterator[list[int]]:
    """What containers and batch jobs allow, through this control group and those above it."""
    membership = Path("/proc/self/cgroup")
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controllers == controller:
            for group in [Path(path), *Path(path).parents]:
                file = Path(f"/sys/fs/cgroup/{controller}{group}", name)
                if os.access(file, os.R_OK) and "max" not in (text := file.read_text()):
                    yield [int(number) for number in text.split()]
