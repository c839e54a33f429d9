"""A quicker start for processes that are wholly ours: commands and workers."""

import atexit
import gc
import sys
from contextlib import suppress


def import_xarray_quickly() -> None:
    """Import xarray, and spare it the import of dask, which takes longer than its own.

    xarray looks for dask once, to recognise dask arrays, and these processes make none.
    """
    # Or Python would spend a good part of a second on numba's objects as it exits.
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
