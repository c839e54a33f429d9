"""Publishing a result with the record of what made it."""

import json
import platform
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import xarray as xr

from clusterrsa.stage import Stage, Stream
from clusterrsa.version import __version__

_PACKAGES = ("numpy", "scipy", "numba", "pandas", "xarray", "zarr", "dask", "mne", "gensim")


def published(result: Stage, place: str, kind: str, records: Mapping[str, Any]) -> Stage:
    """The same stage, stored at `place` with each record as JSON in its attributes."""
    attrs = {"kind": kind} | {k: json.dumps(v, ensure_ascii=False) for k, v in records.items()}
    return replace(
        result,
        function=_stamped,
        parameters={"compute": result.function, "given": result.parameters, "stamp": attrs},
        seconds=result.seconds + 0.2 + 3e-9 * result.disk,
        publish=place,
    )


def _stamped(
    compute: Callable[..., xr.Dataset | Stream],
    given: Mapping[str, Any],
    stamp: Mapping[str, str],
    **inputs: Any,
) -> xr.Dataset | Stream:
    from importlib.metadata import version

    software = {"clusterrsa": __version__, "python": platform.python_version()}
    software |= {package: version(package) for package in _PACKAGES}
    attrs = {**stamp, "software": json.dumps(software)}
    result = compute(**inputs, **given)
    if isinstance(result, Stream):
        return replace(result, rest=lambda: result.rest().assign_attrs(attrs))
    return result.assign_attrs(attrs)
