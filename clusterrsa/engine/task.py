"""What dask carries to a worker: the place of the saved plan, and a shard's number in it."""

from __future__ import annotations

import hashlib
import os
import pickle
import socket
import sys
import threading
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from clusterrsa.engine.nfs import await_files
from clusterrsa.errors import RunError
from clusterrsa.version import __version__

if TYPE_CHECKING:
    from clusterrsa.engine.plan import Shard
    from clusterrsa.engine.store import Store

OWN_WORKER = "CLUSTERRSA_WORKER"  # Set in workers that exist for one run alone.
_loading = threading.Lock()


class Plan:
    """The shards of one pass. With `one_node`, all who run them see files at once."""

    def __init__(self, store: Store, shards: list[Shard], one_node: bool) -> None:
        self._store, self._shards = store, shards
        # By each part's key: the files that another node may have just written.
        self._unseen: dict[str, list[Path]] = defaultdict(list)
        if not one_node:
            for shard in shards:
                self._unseen[shard.part.key] += store.files(shard)

    def run(self, number: int) -> None:
        shard = self._shards[number]
        keys = {part.key for part in shard.part.upstream()}
        await_files(self._store.out, [file for key in keys for file in self._unseen.get(key, [])])
        for key in keys:
            self._unseen.pop(key, None)
        self._store.run(shard)


def save_plan(file: Path, plan: Plan) -> str:
    """Write the plan for the workers, and give the digest that they must find."""
    content = pickle.dumps(plan, pickle.HIGHEST_PROTOCOL)
    file.write_bytes(content)
    return hashlib.sha256(content).hexdigest()


def run_shard(version: str, plan: str, digest: str, number: int, threads: int) -> None:
    if version != __version__:
        raise RunError(
            f"A worker on {socket.gethostname()} has clusterrsa {__version__} ({sys.executable}), "
            f"and the driver has {version}. Give both the same environment."
        )
    with _loading:
        loaded = _load_plan(plan, digest)
        if OWN_WORKER in os.environ:
            _limit_threads(threads)
    loaded.run(number)


@lru_cache(1)
def _load_plan(plan: str, digest: str) -> Plan:
    file = Path(plan)
    if file.parent.exists():
        await_files(file.parent, [file])
    try:
        content = file.read_bytes()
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
