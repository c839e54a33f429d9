"""The step between the stored trials and an analysis.

A transform takes `Materials` and gives others, whose `trials` and `continuous` hold another signal
on the same trials, channels and times. So it serves every kind of analysis.
"""

import json
from typing import cast

import numpy as np
import xarray as xr

from clusterrsa.analyses.base import Analysis, Band, SignalChoice
from clusterrsa.analyses.comparisons import compared, selected
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.model_facts import with_model_facts
from clusterrsa.analyses.transforms import montages
from clusterrsa.analyses.transforms.power import as_band_power
from clusterrsa.analyses.transforms.scaling import SCALED, on_one_scale
from clusterrsa.errors import InputError
from clusterrsa.labelled.bands import band_label, stack_bands
from clusterrsa.labelled.channels import DECIBELS, SOURCES, UNITS
from clusterrsa.schema import COORDINATES
from clusterrsa.stage import Stage


def planned(analysis: Analysis, name: str, materials: Materials) -> list[Stage]:
    """The stages of an analysis, on the signal that it asks for. The last gives the result."""
    if isinstance(analysis, SignalChoice) and analysis.bands:
        return _each_band(analysis, name, materials, analysis.bands)
    given_power = DECIBELS in materials.channel_units
    analysis, materials = montages.within_whitening_limit(analysis, materials)
    materials = transformed(analysis, materials)
    stages = compared(analysis, name, materials)
    result = montages.with_channel_counts(stages[-1], analysis, materials)
    stages = [*stages[:-1], with_model_facts(result, materials.models)]
    unit = signal_unit(analysis, materials)
    if unit == UNITS["eeg"] and not set(materials.channel_types) & set(SOURCES):
        return stages
    result = stages[-1]
    labelled = Stage(
        f"{name}: units",
        in_unit,
        {"result": result},
        {
            "unit": unit,
            "given_power": given_power,
            "types": dict(zip(materials.channels, materials.channel_types, strict=True)),
        },
        memory=result.memory + 2 * result.disk,
        disk=result.disk,
    )
    return [*stages, labelled]


def _each_band(
    analysis: Analysis, name: str, materials: Materials, bands: list[Band]
) -> list[Stage]:
    """The stages of each band's own analysis, and last the stage that joins their results."""
    stages, results = [], []
    for band in bands:
        own = analysis.model_copy(update={"band": band, "alpha": analysis.alpha / len(bands)})
        stages += planned(own, f"{name} at {band_label(band)}", materials)
        results.append(stages[-1])
    size = sum(result.disk for result in results)
    memory = max(result.memory for result in results) + 3 * size
    joined = Stage(
        f"{name}: bands",
        stack_bands,
        {"results": results},
        {"bands": bands},
        memory=memory,
        disk=size,
    )
    return [*stages, joined]


def transformed(analysis: Analysis, materials: Materials) -> Materials:
    """The materials with the signal and the trials that the analysis asks for."""
    if not isinstance(analysis, SignalChoice):
        return materials
    if analysis.bands:
        raise InputError("band: give one band here, such as [8, 12].")
    montages.check_neighbours(analysis, materials)
    materials = montages.with_recorded_subjects(analysis, materials)
    if analysis.band:
        materials = as_band_power(materials, cast(Band, analysis.band))
    elif len(_units(analysis, materials)) > 1:
        materials = on_one_scale(materials, analysis.view(materials).channels)
    return selected(analysis, materials)


def signal_unit(analysis: Analysis, materials: Materials) -> str:
    """The unit of the transformed channels that the analysis uses."""
    if not isinstance(analysis, SignalChoice):
        return UNITS["eeg"]
    (unit,) = _units(analysis, materials)
    return unit


def in_unit(result: xr.Dataset, unit: str, types: dict[str, str], given_power: bool) -> xr.Dataset:
    """A result whose signal had this unit. Kinds declare their variables as for EEG."""
    result = result.copy()
    for variable in result.variables.values():
        if "units" in variable.attrs:
            variable.attrs["units"] = variable.attrs["units"].replace(UNITS["eeg"], unit)
    if "channel" in result.dims:
        # A result that pools its channels has one label for them all.
        kinds = np.array([types.get(name, "") for name in result["channel"].values], object)
        described = COORDINATES["channel_type"]._asdict()
        result = result.assign_coords(channel_type=("channel", kinds, described))
    used = json.loads(result.attrs.get("used", "{}")) | {"given_power": given_power}
    if unit == SCALED:
        used["scaled"] = True
    return result.assign_attrs(signal_unit=unit, used=json.dumps(used, ensure_ascii=False))


def _units(analysis: SignalChoice, materials: Materials) -> set[str]:
    units = dict(zip(materials.channels, materials.channel_units, strict=True))
    return {units[channel] for channel in analysis.view(materials).channels}
