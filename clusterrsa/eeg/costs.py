"""Peak bytes, seconds and stored bytes of making one subject's trials or continuous signal."""

from typing import Any, NamedTuple

import xarray as xr

from clusterrsa.eeg.pieces import PIECE_VALUES
from clusterrsa.eeg.settings import PreprocessSettings

_LIBRARY_BYTES = 2e8
_BYTES_PER_PIECE_VALUE = 40
_BYTES_PER_RUN_VALUE = 8  # The filtered run and the cleaned one, in single precision.
_STORED_BYTES = 4.2  # For each value of the continuous signal, with its masks.
_BYTES_PER_LABEL = 100
_BYTES_PER_BASELINE = 16
_ICA_BYTES, _ICA_BYTES_PER_CHANNEL, _ICA_SECONDS = 1e8, 4e6, 2
_OPENING_SECONDS = 0.05
_SECONDS_PER_VALUE_READ = 1.6e-8
_SECONDS_PER_VALUE_STORED = 5e-9


class Cost(NamedTuple):
    memory: float = 0
    seconds: float = 0
    disk: float = 0


def of_trials(survey: xr.Dataset, steps: PreprocessSettings) -> Cost:
    trials = int((survey["skipped"].values == "").sum())
    return _of_ingest(survey, steps, trials * survey.sizes["channel"] * survey.sizes["time"])


def of_continuous(survey: xr.Dataset, steps: PreprocessSettings, runs: int) -> Cost:
    run_values = survey.attrs["longest_run"]
    cost = _of_ingest(survey, steps, runs * run_values)
    return Cost(cost.memory + 4 * run_values, cost.seconds, _STORED_BYTES * runs * run_values)


def of_stage(subjects: list[Cost]) -> dict[str, Any]:
    """The costs that a stage declares: those of its largest part, and the disk of all."""
    memory, seconds, disk = zip(Cost(), *subjects, strict=True)
    return {"memory": max(memory), "seconds": max(seconds), "disk": sum(disk)}


def _of_ingest(survey: xr.Dataset, steps: PreprocessSettings, values: int) -> Cost:
    channels = survey.sizes["channel"]
    per_event = _BYTES_PER_BASELINE * channels + _BYTES_PER_LABEL * len(survey.coords)
    labels = survey.sizes["event"] * per_event
    signal = _BYTES_PER_RUN_VALUE * survey.attrs["longest_run"] + 2 * survey.attrs["held_bytes"]
    memory = _LIBRARY_BYTES + _BYTES_PER_PIECE_VALUE * PIECE_VALUES + signal + 3 * labels
    seconds = _OPENING_SECONDS + _SECONDS_PER_VALUE_STORED * values
    reading = _SECONDS_PER_VALUE_READ * survey.attrs["values_read"]
    seconds += reading
    if steps.ica:
        memory += _ICA_BYTES + _ICA_BYTES_PER_CHANNEL * channels
        seconds += _ICA_SECONDS + reading
    return Cost(memory, seconds, 4 * values + labels)
