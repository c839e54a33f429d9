"""The cores and memory that this process may use."""

import math
import os
import shutil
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
    granted_megabytes = int(os.environ.get("SLURM_MEM_PER_NODE") or 0)
    if granted_megabytes:
        limits.append([granted_megabytes * 2**20])
    if hasattr(psutil, "RLIMIT_AS"):
        address_space, _ = psutil.Process().rlimit(psutil.RLIMIT_AS)
        if address_space > 0:
            limits.append([address_space])
    return min([psutil.virtual_memory().total, *(limit for (limit,) in limits)])


@cache
def has_gpu() -> bool:
    """Whether NVIDIA's driver is installed. Asking torch would take seconds."""
    return shutil.which("nvidia-smi") is not None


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
