"""The Datasets that pass between packages, and the descriptions that results carry.

Text is held in arrays of dtype object, with "" for no value. Numbers use NaN.

Survey: what one subject's files hold, before any signal is read
    Coordinates `channel` and `time`, as the trials will have them, `channel_type`, `channel_unit`,
    and `channel_position(channel, axis)` in metres in the head frame, NaN where unknown.
    Every event, in time order, is a row along `event`, with the coordinates `word`, `onset`
    (seconds within its run, NaN if unknown), `run`, `skipped` (why it is no trial, or "") and the
    user's other columns. Where known: `text` (as written in the story), `sentence`, `position`,
    `token`, `role` and `prime`. Where the files hold averages, `n_trials` counts their trials.
    The attribute `baselined` is true if the files had a baseline removed already.

Trials: one subject's kept trials, in time order
    `eeg(trial, channel, time)` in `channel_unit` as float32, with the survey's channel and time
    coordinates. Its columns, less `skipped`, run along `trial`, beside `subject` and `event`, the
    row in the survey. `baseline(trial, channel)` is what baseline correction took away, if it
    ran. `dropped_event(dropped)` and `dropped_reason(dropped)` record all other events. The
    attribute `excluded` says why the subject is left out, or is "".

Continuous signal: one subject's cleaned runs end to end, with a margin of zeros around each
    `eeg(sample, channel)`, with no baseline removed. `recorded(sample)` is false in margins and
    breaks, and `clean(sample)` also where the signal was rejected. `time` is that of an epoch.
    `word_event(word)` is the survey's row of each word, trial or not, and `word_sample(word)` the
    first sample of its epoch. A run has the samples from `run_first` to `run_stop`, the label
    `run_label`, and starts at `run_start` seconds. The attribute `rate` is in Hz, `offsets` is true
    if each stretch has an arbitrary level, and `notes` lists what a user should know.

Model: an entry of the study file or one of its layers
    `word` holds the words that it covers, spelled as the study spells them. `labelled/models.py`
    describes its values, and `labelled/sound.py` the continuous signal of an audio model.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


class Variable(NamedTuple):
    """What a result variable means. The units "1" mark a pure number, a flag or a label."""

    description: str
    units: str = "1"


COORDINATES = {
    "subject": Variable("Subject"),
    "word": Variable("Word"),
    "other_word": Variable("Second word of a pair"),
    "model": Variable("Model"),
    "other_model": Variable("Second model of a pair"),
    "channel": Variable("EEG channel"),
    "channel_position": Variable("Channel position in the head frame", "m"),
    "channel_type": Variable("Type of the channel, as MNE names it"),
    "channel_unit": Variable("Unit of the channel's signal"),
    "axis": Variable("Direction: right, front or up"),
    "time": Variable("Time from word onset", "s"),
    "other_time": Variable("Second time of a pair of times", "s"),
    "bound": Variable("End of a range"),
}


def describe(dataset: xr.Dataset, variables: Mapping[str, Variable]) -> xr.Dataset:
    """Give each variable its description and units. An undeclared data variable is a KeyError."""
    declared = {**COORDINATES, **variables}
    dataset = dataset.copy()
    for name, variable in dataset.variables.items():
        if name in dataset.data_vars or name in declared:
            variable.attrs.update(declared[str(name)]._asdict())
    return dataset


def columns(dataset: xr.Dataset, dim: str) -> pd.DataFrame:
    """The variables that run along `dim` alone, as a table with rows numbered from 0."""
    import pandas as pd

    along = {name: v.values for name, v in dataset.variables.items() if v.dims == (dim,)}
    # Left to choose, pandas would convert all text, which takes longer than most uses of a table.
    return pd.DataFrame({name: pd.Series(v, dtype=v.dtype) for name, v in along.items()})
