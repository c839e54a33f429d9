"""Puts sensors of different types on one scale: that of their noise before the word."""

from dataclasses import replace

import numpy as np
import xarray as xr

from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.transforms import costs
from clusterrsa.analyses.transforms.pieces import batches
from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.trials import View, pieces, read_patterns
from clusterrsa.stage import Stage, Stream, each

SCALED = "noise SD"


def on_one_scale(materials: Materials, chosen: tuple[str, ...]) -> Materials:
    """The materials with each chosen type of channel divided by its noise, subject by subject."""
    types = dict(zip(materials.channels, materials.channel_types, strict=True))
    wanted = list(dict.fromkeys(types[channel] for channel in chosen))
    before = int((materials.times < 0).sum())
    if before < 2:
        raise InputError(
            f"the channels are of the types {listing(wanted)}, "
            "and the epochs hold no noise before the word to put them on one scale. Start the "
            "epochs earlier, or use one type."
        )
    subjects, cost = each(materials.subjects), costs.of_trials(materials)
    noise = Stage(
        "sensor noise",
        sensor_noise,
        {"trials": materials.trials},
        {"types": types, "wanted": sorted(wanted), "samples": range(before)},
        subjects,
        memory=cost["memory"],
        seconds=cost["seconds"],
    )
    inputs = {"trials": materials.trials, "noise": noise}
    trials = Stage("scaled trials", scaled_trials, inputs, {}, subjects, **cost)
    continuous = None
    if materials.continuous:
        inputs = {"continuous": materials.continuous, "noise": noise}
        cost = costs.of_continuous(materials.continuous)
        continuous = Stage("scaled signal", scaled_continuous, inputs, {}, subjects, **cost)
    units = (SCALED,) * len(types)
    return replace(
        materials, trials=trials, continuous=continuous, averages=None, channel_units=units
    )


def sensor_noise(
    trials: xr.Dataset, types: dict[str, str], wanted: list[str], samples: range
) -> xr.Dataset:
    """For each channel, the standard deviation within epochs of all channels of its type.

    It is 1 for a type that is not `wanted`.
    """
    channels = trials["channel"].values
    variances = np.zeros(len(channels))
    for rows in batches(trials):
        variances += read_patterns(trials, rows, View(tuple(channels), samples)).var(2).sum(0)
    kinds = np.array([types[channel] for channel in channels])
    noise = np.ones(len(channels), np.float32)
    for kind in np.intersect1d(kinds, wanted):
        noise[kinds == kind] = np.sqrt(variances[kinds == kind].mean() / trials.sizes["trial"])
    if not noise.all():
        raise InputError(
            f"the {kinds[noise == 0][0]} channels hold no noise before the word to scale them by. "
            "Use one type of channel."
        )
    return xr.Dataset({"noise": ("channel", noise)})


def scaled_trials(trials: xr.Dataset, noise: xr.Dataset) -> Stream:
    scale, count = noise["noise"].values, trials.sizes["trial"]
    scaled = (eeg / scale[:, None] for _, eeg in pieces(trials, np.arange(count)))

    def rest() -> xr.Dataset:
        table = trials.drop_vars("eeg").compute()
        if "baseline" in table:
            table["baseline"] = table["baseline"] / scale
        return table

    return Stream("eeg", ("trial", "channel", "time"), scaled, rest, most_rows=count)


def scaled_continuous(continuous: xr.Dataset, noise: xr.Dataset) -> xr.Dataset:
    return continuous.assign(eeg=continuous["eeg"] / noise["noise"].values)
