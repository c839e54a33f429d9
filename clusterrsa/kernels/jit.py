"""Compilation, paid once per machine and user."""

import os
import stat
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

from clusterrsa.version import __version__

# Lets sums be vectorised, while NaN and infinity keep their meaning.
_REORDER = {"reassoc", "contract", "nsz", "arcp"}


def jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile on first use, releasing the GIL."""
    folder = _private_folder()
    # numba reads this when it decorates, so other packages' functions keep their own cache.
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        return numba.njit(cache=bool(folder), nogil=True, error_model="numpy", **options)(function)
    finally:
        numba.config.CACHE_DIR = usual


def jit_sums(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `jit`, for loops whose floating-point sums may be reordered."""
    return jit(function, fastmath=_REORDER)


@cache
def _private_folder() -> Path | None:
    """A folder on the node's own disk. numba runs what it finds there, so it must be ours."""
    user = os.getuid() if hasattr(os, "getuid") else None
    folder = Path(tempfile.gettempdir(), f"clusterrsa-{__version__}-compiled-{user}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if user is not None and (status.st_uid != user or status.st_mode != stat.S_IFDIR | 0o700):
        return None
    # A crash or a full disk can leave an empty file, which numba fails on.
    for file in folder.glob("*/*.nb[ic]"):
        if not file.stat().st_size:
            file.unlink(missing_ok=True)
    return folder
