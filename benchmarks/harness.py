"""What every benchmark shares: fair timing, peak memory and the rows of the tables."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits


@dataclass(frozen=True)
class Row:
    """The product beside one peer. `target` is the speed-up that it should reach."""

    work: str
    peer: str
    peer_seconds: float
    seconds: float
    target: float | None
    agrees: bool
    note: str = ""


@dataclass(frozen=True)
class Rate:
    """How often a test rejected at 0.05. With `planted` that is power, else false positives."""

    test: str
    design: str
    studies: int
    rejected: int
    default: bool = True
    planted: bool = False


def show(*cells: object) -> None:
    """Print a row of a Markdown table."""
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The best wall time on one thread, and the result."""
    best = float("inf")
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.perf_counter()
            result = work()
            best = min(best, time.perf_counter() - start)
    return best, result


def isolated(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """The peak resident bytes of a new process that makes one call, and the result."""
    # A process that is started from this one inherits its peak; one from the fork server does not.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_call_with_peak, function, *arguments).result()


def _call_with_peak(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    result = function(*arguments)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, result
