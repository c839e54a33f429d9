"""What dask carries to a worker: the place of the saved plan, and a shard's number in it."""

from __future__ import annotations

import hashlib
import os
import pickle
import socket
import sys
import threading
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from clusterrsa.errors import RunError
from clusterrsa.version import __version__

if TYPE_CHECKING:
    from clusterrsa.engine.plan import Shard
    from clusterrsa.engine.store import Store

OWN_WORKER = "CLUSTERRSA_WORKER"  # Set in workers that exist for one run alone.
_loading = threading.Lock()


def save_plan(file: Path, store: Store, shards: list[Shard]) -> str:
    """Write the plan for the workers, and give the digest that they must find."""
    content = pickle.dumps((store, shards), pickle.HIGHEST_PROTOCOL)
    file.write_bytes(content)
    return hashlib.sha256(content).hexdigest()


def run_shard(version: str, plan: str, digest: str, number: int, threads: int) -> None:
    if version != __version__:
        raise RunError(
            f"A worker on {socket.gethostname()} has clusterrsa {__version__} ({sys.executable}), "
            f"and the driver has {version}. Give both the same environment."
        )
    with _loading:
        store, shards = _load_plan(plan, digest)
        if OWN_WORKER in os.environ:
            _limit_threads(threads)
    store.run(shards[number])


@lru_cache(1)
def _load_plan(plan: str, digest: str) -> tuple[Store, list[Shard]]:
    try:
        content = Path(plan).read_bytes()
    except OSError as error:
        raise RunError(
            f"A worker on {socket.gethostname()} cannot read {plan}: {error.strerror}. "
            "Put the results on a file system that all nodes share."
        ) from None
    # Unpickling runs code, so only the very bytes that the driver wrote will do.
    if hashlib.sha256(content).hexdigest() != digest:
        raise RunError(f"{plan} changed during the run. Run the study again.")
    return pickle.loads(content)


@lru_cache(1)
def _limit_threads(count: int) -> None:
    # The variables reach the libraries that are not loaded yet.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = str(count)
    threadpool_limits(count)
