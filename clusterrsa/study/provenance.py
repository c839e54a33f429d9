"""Publishing a result with the record of what made it."""

import json
import platform
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import xarray as xr

from clusterrsa.analyses.describing import presented
from clusterrsa.stage import Stage, Stream
from clusterrsa.version import __version__

_PACKAGES = ("numpy", "scipy", "numba", "pandas", "xarray", "zarr", "dask", "mne", "gensim")


def published(result: Stage, place: str, kind: str, records: Mapping[str, Any]) -> Stage:
    """The same stage, stored at `place` with each record as JSON in its attributes.

    An analysis has the record `planned`, from which its result gets its presentation.
    """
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

    def finished(dataset: xr.Dataset) -> xr.Dataset:
        planned = attrs.get("planned")
        dataset = dataset.assign_attrs({k: v for k, v in attrs.items() if k != "planned"})
        return dataset if planned is None else presented(dataset, json.loads(planned))

    result = compute(**inputs, **given)
    if isinstance(result, Stream):
        return replace(result, rest=lambda: finished(result.rest()))
    return finished(result)
