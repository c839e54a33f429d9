"""Publishing a result with the record of what made it."""

import json
import platform
from collections.abc import Mapping
from typing import Any

import xarray as xr

from clusterrsa.stage import Stage
from clusterrsa.version import __version__

_PACKAGES = ("numpy", "scipy", "numba", "pandas", "xarray", "zarr", "dask", "mne", "gensim")


def published(result: Stage, place: str, kind: str, records: Mapping[str, Any]) -> Stage:
    """The stage that stores a result at `place`, with each record as JSON in its attributes."""
    attrs = {"kind": kind} | {k: json.dumps(v, ensure_ascii=False) for k, v in records.items()}
    return Stage(
        f"{result.name} (stored)",
        _stamped,
        {"result": result},
        {"attrs": attrs},
        memory=max(result.memory, result.disk),
        seconds=0.2 + 3e-9 * result.disk,
        disk=result.disk,
        publish=place,
    )


def _stamped(result: xr.Dataset, attrs: Mapping[str, str]) -> xr.Dataset:
    from importlib.metadata import version

    software = {"clusterrsa": __version__, "python": platform.python_version()}
    software |= {package: version(package) for package in _PACKAGES}
    return result.assign_attrs(attrs, software=json.dumps(software))
