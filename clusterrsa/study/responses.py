"""Each subject's average response to each word."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from clusterrsa.analyses.materials import Materials
from clusterrsa.labelled.montages import widened
from clusterrsa.labelled.trials import READING_MEMORY, View, group_means, word_codes
from clusterrsa.schema import Variable, describe
from clusterrsa.stage import Stage, Stream, each
from clusterrsa.text import alphabetical

VARIABLES = {
    "erp": Variable(
        "Average response to the word; NaN if the subject lacks it or the channel", "µV"
    ),
    "n_trials": Variable("Trials in the average"),
}


def averages_stage(materials: Materials) -> Stage:
    """The stage of `word_averages`, for the chosen words."""
    words = alphabetical(materials.chosen)
    view = View(materials.channels, range(len(materials.times)))
    size = 4 * len(words) * view.size
    return Stage(
        "averages",
        word_averages,
        {"trials": materials.trials},
        {"words": words, "view": view},
        each(materials.subjects),
        memory=READING_MEMORY + 3 * size,
        seconds=4e-9 * materials.trial_count * view.size,
        disk=size * len(materials.subjects),
        version=2,
    )


def responses_stage(materials: Materials) -> Stage:
    """The stage that publishes `responses.zarr`."""
    averages = materials.averages or averages_stage(materials)
    words, subjects = averages.parameters["words"], len(materials.subjects)
    labels = {"word": words, "channel": materials.channels}
    sensors = {}
    if set(materials.channel_units) != {VARIABLES["erp"].units}:
        sensors = {"channel_type": materials.channel_types, "channel_unit": materials.channel_units}
    return Stage(
        "responses",
        _stacked,
        {"averages": averages},
        {
            "labels": labels,
            "times": materials.times,
            "positions": materials.positions,
            "sensors": sensors,
        },
        memory=4 * averages.disk / subjects + 8 * len(words) * subjects,
        seconds=3e-9 * averages.disk,
        disk=averages.disk,
        publish="responses.zarr",
    )


def word_averages(trials: xr.Dataset, words: list[str], view: View) -> xr.Dataset:
    """Trials with a row for each word. One that the subject lacks is NaN, and unnamed."""
    view = view.own(trials)
    means, counts = group_means(trials, word_codes(trials, words), len(words), view)
    labels = {
        "word": ("trial", np.where(counts > 0, np.array(words, object), "")),
        "n_trials": ("trial", counts),
        "channel": ("channel", np.array(view.channels, object)),
    }
    return xr.Dataset({"eeg": (("trial", "channel", "time"), means)}, labels)


def _stacked(
    averages: dict[str, xr.Dataset],
    labels: dict,
    times: np.ndarray,
    positions: np.ndarray,
    sensors: dict[str, tuple[str, ...]],
) -> Stream:
    counts = []

    def pieces() -> Iterator[np.ndarray]:
        for dataset in averages.values():
            counts.append(dataset.variables["n_trials"].values.copy())
            recorded = View(labels["channel"], range(len(times))).recorded(dataset)
            yield widened(dataset.variables["eeg"].values, recorded, 1)[None]

    def rest() -> xr.Dataset:
        names = {"subject": list(averages), **labels}
        coordinates = {dim: np.array(names[dim], object) for dim in names}
        places = {"time": times, "channel_position": (("channel", "axis"), positions)}
        places |= {name: ("channel", np.array(own, object)) for name, own in sensors.items()}
        dataset = xr.Dataset({"n_trials": (("subject", "word"), counts)}, coordinates | places)
        return describe(dataset, VARIABLES)

    dims = ("subject", "word", "channel", "time")
    described = VARIABLES["erp"]._asdict()
    if sensors:
        described["units"] = " or ".join(dict.fromkeys(sensors["channel_unit"]))
    return Stream("erp", dims, pieces(), rest, described, most_rows=len(averages))
