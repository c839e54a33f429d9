"""Several frequency bands as one result, and one family of tests."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from clusterrsa.labelled.stacking import stacked
from clusterrsa.schema import Variable

VARIABLES = {
    "band": Variable("Frequency band. Each table has a column for it too"),
    "low_hz": Variable("Lower edge of the band", "Hz"),
    "high_hz": Variable("Upper edge of the band", "Hz"),
}


def band_label(band: Sequence[float]) -> str:
    return f"{band[0]:g}-{band[1]:g}Hz"


def stack_bands(results: Sequence[xr.Dataset], bands: Sequence[tuple[float, float]]) -> xr.Dataset:
    """The bands' results along `band`, with Bonferroni's correction over them.

    Each must have been made with alpha divided by the number of bands, so that its table of
    significant intervals agrees with the corrected p-values.
    """
    named = dict(zip(map(band_label, bands), results, strict=True))
    whole = stacked(named, "band")
    for name in filter(_is_corrected_p, list(map(str, whole.data_vars))):
        variable = whole.variables[name]
        whole[name] = variable.copy(data=np.minimum(variable.values * len(bands), 1))
    low, high = np.transpose(bands)
    whole = whole.assign_coords(low_hz=("band", low), high_hz=("band", high))
    for name, meaning in VARIABLES.items():
        whole[name].attrs.update(meaning._asdict())
    for name in _band_columns(whole):
        whole[name].attrs.update(Variable("Frequency band of the row")._asdict())
    used = json.loads(results[0].attrs.get("used", "{}")) | {"bands": len(bands)}
    attrs = {"notes": _notes(named), "used": json.dumps(used, ensure_ascii=False)}
    return whole.assign_attrs(results[0].attrs | attrs)


def one_band(result: xr.Dataset) -> xr.Dataset:
    """`result.sel(band=...)` in the form of an analysis of that band alone."""
    label, columns = result["band"].item(), _band_columns(result)
    edges = [result["low_hz"].item(), result["high_hz"].item()]
    used = json.loads(result.attrs.get("used", "{}")) | {"band": edges}
    rows = {result[name].dims[0]: result[name].values == label for name in columns}
    own = result.isel(rows).drop_vars([*columns, *VARIABLES])
    return own.assign_attrs(used=json.dumps(used, ensure_ascii=False))


def _band_columns(result: xr.Dataset) -> list[str]:
    return [f"{dim}_band" for dim in result.dims if f"{dim}_band" in result]


def _is_corrected_p(name: str) -> bool:
    """A table has its p-values in the column that ends in `_p`."""
    return (name.startswith("p_") and not name.endswith("_uncorrected")) or name.endswith("_p")


def _notes(results: Mapping[str, xr.Dataset]) -> list[str]:
    """Each note once, with its band unless all have it."""
    notes = []
    for label, result in results.items():
        for note in result.attrs.get("notes", []):
            shared = all(note in other.attrs.get("notes", []) for other in results.values())
            notes.append(note if shared else f"{label}: {note}")
    return list(dict.fromkeys(notes))
