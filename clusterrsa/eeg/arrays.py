"""A notebook's xarray data, checked and taken apart once for all its subjects."""

from collections.abc import Mapping
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr

from clusterrsa.eeg.channel_types import named_like_eeg
from clusterrsa.eeg.columns import as_text
from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.channels import SOURCES, UNITS

_BY_CHANNEL = ("baseline", "channel_position", "channel_type", "channel_unit")


class Arrays(NamedTuple):
    """A signal over `rows` (trials or words), EEG channels and time, and what stands beside it."""

    signal: xr.Variable
    rows: str
    channels: list[str]
    times: np.ndarray
    beside: dict[Any, tuple[tuple, np.ndarray]]
    baselined: bool

    @classmethod
    def of(cls, data: xr.DataArray | xr.Dataset, origin: str, across: str | None = None) -> Self:
        """`across` names a further dimension that the data may have."""
        if "channel" in data.dims and "channel" in data.coords and not _holds_sources(data):
            scalp = [named_like_eeg(str(name)) for name in data.coords.variables["channel"].values]
            data = data if all(scalp) else data.isel(channel=scalp)
        signal = _signal(data, origin, across)
        (rows,) = set(signal.dims) - {"channel", "time", across}
        variables = data.coords.variables if isinstance(data, xr.DataArray) else data.variables
        beside = {
            name: (variable.dims, variable.values)
            for name, variable in variables.items()
            if name in _BY_CHANNEL or {*variable.dims} <= {rows, across}
        }
        baselined = bool(data.attrs.get("baselined", False))
        return cls(signal, str(rows), *_axes(variables, origin), beside, baselined)

    def at(self, dim: str, position: int) -> Self:
        beside = {
            name: (tuple(d for d in dims if d != dim), values.take(position, dims.index(dim)))
            for name, (dims, values) in self.beside.items()
            if dim in dims
        }
        signal = self.signal.isel({dim: position}, missing_dims="ignore")
        return self._replace(signal=signal, beside=self.beside | beside)

    def recorded(self) -> Self:
        """Without the channels that are all NaN, as joining subjects' unequal montages leaves."""
        eeg = self.eeg()
        absent = np.isnan(eeg[:, :, 0]).all(0)
        absent[absent] = np.isnan(eeg[:, absent]).all((0, 2))
        if absent.all() or not absent.any():
            return self
        beside = {
            name: (dims, values.compress(~absent, dims.index("channel")))
            for name, (dims, values) in self.beside.items()
            if "channel" in dims
        }
        return self._replace(
            signal=self.signal.isel(channel=~absent),
            channels=list(compress(self.channels, ~absent)),
            beside=self.beside | beside,
        )

    def eeg(self) -> np.ndarray:
        order = self.signal.get_axis_num((self.rows, "channel", "time"))
        return self.signal.values.transpose(order)

    def types_and_units(self, origin: str) -> tuple[list[str], list[str]]:
        """What `channel_type` and `channel_unit` say. Without them, channels are EEG in µV."""
        count = len(self.channels)
        given = {name: values for name, (_, values) in self.beside.items()}
        types = np.broadcast_to(given.get("channel_type", "eeg"), count).tolist()
        if "channel_unit" in given:
            return types, np.broadcast_to(given["channel_unit"], count).tolist()
        if unknown := sorted(set(types) - UNITS.keys()):
            raise InputError(
                f"{origin}: the unit of the channel type {listing(unknown)} is unknown. Add a "
                "coordinate channel_unit."
            )
        return types, [UNITS[kind] for kind in types]

    def positions(self) -> np.ndarray:
        if "channel_position" not in self.beside:
            return np.full((len(self.channels), 3), np.nan)
        dims, positions = self.beside["channel_position"]
        return np.moveaxis(positions, dims.index("channel"), 0)


def split_subjects(data: xr.DataArray | xr.Dataset) -> list[tuple[Any, Arrays]]:
    """Each subject's label and data, from data with a `subject` dimension."""
    arrays = Arrays.of(data, "the data", across="subject")
    return [(label, arrays.at("subject", n)) for n, label in enumerate(data["subject"].values)]


def _holds_sources(data: xr.DataArray | xr.Dataset) -> bool:
    """A region may be called "speech" or "eye field", and is no microphone or eye channel."""
    types = data.coords.variables.get("channel_type")
    return types is not None and set(types.values.ravel()) <= set(SOURCES)


def _signal(data: xr.DataArray | xr.Dataset, origin: str, across: str | None) -> xr.Variable:
    """The one variable over channel, time and a third dimension."""
    candidates = [data.variable] if isinstance(data, xr.DataArray) else data.variables.values()
    signals = [
        v for v in candidates if len({*v.dims} - {across}) == 3 and {"channel", "time"} < {*v.dims}
    ]
    if len(signals) != 1 or not signals[0].size or signals[0].dtype.kind not in "fiu":
        raise InputError(
            f"{origin} must be one array of numbers over trial (or word), channel and time, none "
            f"of them empty. Its dimensions are {dict(data.sizes)}."
        )
    return signals[0]


def _axes(variables: Mapping[Any, xr.Variable], origin: str) -> tuple[list[str], np.ndarray]:
    if lacking := [name for name in ("channel", "time") if name not in variables]:
        raise InputError(f"{origin} has no coordinate {listing(lacking)}. Use assign_coords.")
    names, times = list(as_text(variables["channel"].values)), variables["time"].values
    if times.dtype.kind == "m":
        times = times / np.timedelta64(1, "s")
    if len(set(names)) < len(names):
        raise InputError(f"{origin}: two channels have the same name. Rename one.")
    if times.dtype.kind not in "fiu" or not np.isfinite(times).all() or (np.diff(times) <= 0).any():
        raise InputError(f"{origin}: time must be seconds in rising order. Use sortby('time').")
    return names, times.astype(float)
