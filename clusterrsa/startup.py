"""A quicker start. Loading the libraries takes longer than a small study does."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def fewer_collections() -> Iterator[None]:
    """Collect old objects rarely, or Python goes through them all many times as libraries load."""
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, max(old, 100))
    try:
        yield
    finally:
        gc.set_threshold(young, middle, old)


def import_xarray_quickly() -> None:
    """Import xarray, and spare it the import of dask, which takes longer than its own.

    xarray looks for dask once, to recognise dask arrays. So this is only for processes that are
    wholly ours and make none: commands and workers.
    """
    # As it exits, Python would go through all of numba's objects in search of garbage.
    atexit.register(gc.freeze)
    if "xarray" in sys.modules or "dask.array" in sys.modules:
        return
    hidden = [name for name in ("dask", "dask.array") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    gc.disable()
    try:
        import xarray

        # Later releases of xarray leave dask alone, but take the placeholder for the real one.
        with suppress(ImportError):
            xarray.Variable("x", [0]).to_numpy()
    finally:
        gc.freeze()
        gc.enable()
        for name in hidden:
            del sys.modules[name]
