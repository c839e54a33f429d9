"""Compilation, paid once per machine and user."""

import os
import stat
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, update_wrapper
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_hexdigest

from clusterrsa.version import __version__

# Lets sums be vectorised, while NaN and infinity keep their meaning.
_REORDER = {"reassoc", "contract", "nsz", "arcp"}
_CACHE_FILES = "*.nb[ic]"
_DECORATING = threading.Lock()
_CACHE_FAILED = threading.Event()


class jit:
    """Decorates a function that is compiled, and numba imported, when it is first used.

    It releases the GIL, and other such functions may call it. A cache that is full, damaged or
    out of reach costs the time to compile again, and nothing else.
    """

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        self._function = function
        self._options = {"nogil": True, "error_model": "numpy", **options}
        self._dispatchers: dict[Path | None, Any] = {}

    def __call__(self, *arguments: Any) -> Any:
        folder = _cache_folder()
        try:
            return self._call(folder, arguments)
        except Exception as error:
            if folder is None or isinstance(error, MemoryError):
                raise
        # numba passes on whatever error its cache meets. Any other error will come again.
        _CACHE_FAILED.set()
        return self._call(None, arguments)

    def _call(self, folder: Path | None, arguments: tuple[Any, ...]) -> Any:
        dispatcher = self.dispatcher(folder)
        known = len(dispatcher.overloads)
        result = dispatcher(*arguments)
        if folder and len(dispatcher.overloads) > known and dispatcher.stats.cache_misses:
            _record_checksums(Path(dispatcher.stats.cache_path))
        return result

    def dispatcher(self, folder: Path | None) -> Any:
        """numba's function, with its cache in `folder` or with none."""
        if folder not in self._dispatchers:
            with _DECORATING:
                self._dispatchers.setdefault(folder, self._decorate(folder))
        return self._dispatchers[folder]

    def _decorate(self, folder: Path | None) -> Any:
        numba = _numba()
        if folder is None:
            return numba.njit(**self._options)(self._function)
        # numba reads this when it decorates, so other packages' functions keep their own cache.
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher = numba.njit(cache=True, **self._options)(self._function)
        finally:
            numba.config.CACHE_DIR = usual
        _remove_damaged(Path(dispatcher.stats.cache_path))
        return dispatcher


def jit_sums(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `jit`, for loops whose floating-point sums may be reordered."""
    return jit(function, fastmath=_REORDER)


def jit_extremes(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `jit`, for loops that never meet NaN, which lets `min` and `max` be vectorised."""
    return jit(function, fastmath={"nnan", "nsz"})


@cache
def _numba() -> Any:
    """numba, once it knows how one kernel calls another."""
    import numba
    from numba.extending import typeof_impl

    typeof_impl.register(jit, lambda kernel, _: numba.typeof(kernel.dispatcher(_cache_folder())))
    return numba


def _cache_folder() -> Path | None:
    return None if _CACHE_FAILED.is_set() else _private_folder()


@cache
def _private_folder() -> Path | None:
    """A folder on the node's own disk. numba runs what it finds there, so it must be ours."""
    user = os.getuid() if hasattr(os, "getuid") else None
    try:
        folder = Path(tempfile.gettempdir(), f"clusterrsa-{__version__}-compiled-{user}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return None
    shared = user is not None and (status.st_uid != user or status.st_mode & 0o077)
    if shared or not stat.S_ISDIR(status.st_mode):
        return None
    return folder


def _checksum_file(file: Path) -> Path:
    """An empty file whose name vouches for the content of `file`."""
    return file.with_name(f"{xxh3_64_hexdigest(file.read_bytes())}.checksum")


def _record_checksums(folder: Path) -> None:
    for file in folder.glob(_CACHE_FILES):
        with suppress(OSError):
            _checksum_file(file).touch()


@cache
def _remove_damaged(folder: Path) -> None:
    """numba checks nothing that it loads, and damaged machine code can crash or compute wrongly."""
    for file in folder.glob(_CACHE_FILES):
        with suppress(FileNotFoundError):
            if not _checksum_file(file).exists():
                file.unlink()
