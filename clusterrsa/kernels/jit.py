"""Compilation, paid once per machine and user."""

import os
import stat
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Any

from clusterrsa.version import __version__

# Lets sums be vectorised, while NaN and infinity keep their meaning.
_REORDER = {"reassoc", "contract", "nsz", "arcp"}
_DECORATING = threading.Lock()


class jit:
    """Decorates a function that is compiled, and numba imported, when it is first used.

    It releases the GIL, and other such functions may call it.
    """

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        self._function, self._options = function, options

    def __call__(self, *arguments: Any) -> Any:
        return self._compiled(*arguments)

    @property
    def _numba_type_(self) -> Any:
        return self._compiled._numba_type_

    @cached_property
    def _compiled(self) -> Any:
        import numba

        with _DECORATING:
            folder = _private_folder()
            # numba reads this when it decorates, so other packages' functions keep their own cache.
            usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
            try:
                options = {"cache": bool(folder), "nogil": True, "error_model": "numpy"}
                return numba.njit(**options, **self._options)(self._function)
            finally:
                numba.config.CACHE_DIR = usual


def jit_sums(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `jit`, for loops whose floating-point sums may be reordered."""
    return jit(function, fastmath=_REORDER)


def jit_extremes(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `jit`, for loops that never meet NaN, which lets `min` and `max` be vectorised."""
    return jit(function, fastmath={"nnan", "nsz"})


@cache
def _private_folder() -> Path | None:
    """A folder on the node's own disk. numba runs what it finds there, so it must be ours."""
    user = os.getuid() if hasattr(os, "getuid") else None
    folder = Path(tempfile.gettempdir(), f"clusterrsa-{__version__}-compiled-{user}")
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    status = folder.lstat()
    shared = user is not None and (status.st_uid != user or status.st_mode & 0o077)
    if shared or not stat.S_ISDIR(status.st_mode):
        return None
    # A crash or a full disk can leave an empty file, which numba fails on.
    for file in folder.glob("*/*.nb[ic]"):
        if not file.stat().st_size:
            file.unlink(missing_ok=True)
    return folder
