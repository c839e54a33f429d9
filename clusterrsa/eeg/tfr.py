"""MNE's single-trial time-frequency data as xarray data."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from clusterrsa.eeg.columns import from_frame
from clusterrsa.eeg.formats.objects import channels_of
from clusterrsa.eeg.layout import plan_layout, settings_for_object
from clusterrsa.eeg.settings import PreprocessSettings
from clusterrsa.eeg.source import Source
from clusterrsa.eeg.units import from_si
from clusterrsa.errors import InputError
from clusterrsa.labelled.channels import DECIBELS

# A trial column that tells which of the epochs a trial is, once they are put in order.
ROW = "tfr_row"


def power_of(tfr: Any, sensors: str | None, origin: str) -> tuple[xr.Dataset, np.ndarray]:
    """An `EpochsTFR`'s log power over all frequencies, and its power (trial, channel, freq, time).

    Channels that are marked bad are left out.
    """
    if tfr.metadata is None:
        raise InputError(f"{origin} has no metadata. Give its epochs a `word` column there.")
    channels = channels_of(tfr.info)
    nothing = np.empty(0)
    source = Source(
        name=origin,
        channels=replace(channels, bad=()),
        rate=tfr.sfreq,
        codes=nothing,
        onsets=nothing,
    )
    layout = plan_layout([source], settings_for_object(source, sensors), PreprocessSettings())
    picks = [channels.names.index(name) for name in layout.names if name not in channels.bad]
    power = tfr.data[:, picks]
    if np.iscomplexobj(power):
        power = np.abs(power) ** 2
    if power.ndim != 4 or not (power > 0).all():
        raise InputError(
            f"{origin} must hold power above 0, with tapers averaged and no baseline applied. "
            "Give the baseline to the analysis instead."
        )
    kinds = [channels.kinds[pick] for pick in picks]
    power = (power * from_si(kinds)[:, None, None].astype(float) ** 2).astype(np.float32)
    columns = from_frame(tfr.metadata) | {ROW: np.arange(len(power))}
    labels = {
        **{name: ("trial", column) for name, column in columns.items()},
        "channel": [channels.names[pick] for pick in picks],
        "channel_type": ("channel", kinds),
        "channel_unit": ("channel", [DECIBELS] * len(picks)),
        "channel_position": (("channel", "axis"), channels.positions[picks]),
        "time": tfr.times,
    }
    return xr.Dataset(
        {"eeg": (("trial", "channel", "time"), 10 * np.log10(power.mean(2)))}, labels
    ), power
