"""How a result's values are named and rounded."""

import numpy as np
import xarray as xr

from clusterrsa.analyses import sentences
from clusterrsa.analyses.presentation import used
from clusterrsa.labelled.channels import SOURCES
from clusterrsa.report import reading


def channel_noun(result: xr.Dataset) -> str:
    """What the result's channels are: "channel", "source" or "region"."""
    types = used(result).get("channel_types", [])
    if len(types) == 1 and types[0] in SOURCES:
        return types[0]
    return "channel"


def unit(values: xr.DataArray) -> str:
    """A variable's unit, or "" for a pure number."""
    units = values.attrs.get("units", "1")
    return "" if units == "1" else units


def axis_label(name: str, values: xr.DataArray) -> str:
    """A name with its variable's unit, such as "Voltage (µV)"."""
    if unit(values):
        return f"{name} ({unit(values)})"
    return name


def window(result: xr.Dataset) -> str:
    """The chosen window that an estimate without time stands for, or ""."""
    own = used(result)
    if own.get("window") and reading.has_estimate(result) and "time" not in reading.axes_of(result):
        return sentences.window(own)
    return ""


def band(result: xr.Dataset) -> str:
    """The band whose power was analysed, as in "power at 8 to 12 Hz", or ""."""
    edges = used(result).get("band")
    if not edges:
        return ""
    return "power at {:g} to {:g} Hz".format(*edges)


def decimals(result: xr.Dataset) -> int:
    """How many the estimate is printed with."""
    values = reading.estimate(result)
    if reading.presentation(result).shared_scale:
        return decimals_of(values)
    return max(decimals_of(values.sel(model=model)) for model in values["model"].values)


def decimals_of(values: xr.DataArray) -> int:
    """Two with a unit and else three, or more if the largest value would not have two digits."""
    largest = np.abs(np.nan_to_num(values.values)).max()
    fewest = 2 if unit(values) else 3
    return int(np.clip(1 - np.floor(np.log10(largest or 1)), fewest, 6))
