"""The labelled blocks that pass between packages, and the descriptions that results carry.

Text is held in arrays of dtype object, with "" for no value. Numbers use NaN.

Survey: what one subject's files hold, before any signal is read
    Coordinates `channel` and `time`, as the trials will have them, and
    `channel_position(channel, axis)` in metres in the head frame, NaN where unknown.
    Every event, in time order, is a row along `event`, with the coordinates `word`, `onset`
    (seconds within its run, NaN if unknown), `run`, `skipped` (why it is no trial, or "") and the
    user's other columns. Where known: `text` (as written in the story), `sentence`, `position`,
    `token`, `role` and `prime`. Where the files hold averages, `n_trials` counts their trials.
    The attribute `baselined` is true if the files had a baseline removed already.

Trials: one subject's kept trials, in time order
    `eeg(trial, channel, time)` in microvolts as float32, with the survey's channel and time
    coordinates. Its columns, less `skipped`, run along `trial`, beside `subject` and `event`, the
    row in the survey. `baseline(trial, channel)` is what baseline correction took away, if it
    ran. `dropped_event(dropped)` and `dropped_reason(dropped)` record all other events. The
    attribute `excluded` says why the subject is left out, or is "".

Model: one entry of the study file, with a label along `model` for each of its layers
    `word` holds the words that it covers, spelled as the study spells them. It has one of
    `vector(model, word, feature)`, with `token_vector(model, token, feature)` if contextual;
    `similarity(model, word, other_word)`;
    `value(model, word)`, with the attribute `measure`: "difference", "same" or "spelling".
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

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
    "axis": Variable("Direction: right, front or up"),
    "time": Variable("Time from word onset", "s"),
    "bound": Variable("End of a range"),
}


def assemble(
    data: Mapping[Any, tuple],
    coords: Mapping[Any, tuple] = MappingProxyType({}),
    attrs: Mapping[Any, Any] = MappingProxyType({}),
) -> xr.Dataset:
    """`xr.Dataset` of arrays, each given as the arguments of `xr.Variable`, made quickly.

    The constructor guesses types, aligns and copies, which takes ten times as long and is paid
    for every subject at every stage.
    """
    import xarray as xr

    variables, indexes = {}, {}
    for name, given in {**data, **coords}.items():
        variable = variables[name] = xr.Variable(*given, fastpath=True)  # type: ignore[misc]
        if variable.dims == (name,):
            labels = variable.values
            content = tuple(labels.tolist()) if labels.dtype == object else labels.tobytes()
            indexes[name], indexed = _index(name, labels.dtype, content)
            variables[name] = indexed.copy(deep=False)
            variables[name].attrs = variable.attrs
    named: set[Any] = {*coords, *indexes}
    return xr.Dataset._construct_direct(variables, named, attrs=dict(attrs), indexes=indexes)


@lru_cache(16)
def _index(dim: str, dtype: Any, content: tuple | bytes) -> tuple[xr.Index, xr.Variable]:
    import numpy as np
    import xarray as xr

    labels = (
        np.frombuffer(content, dtype) if isinstance(content, bytes) else np.array(content, dtype)
    )
    axis = xr.Coordinates({dim: labels})
    # Threads will share it, and pandas takes no lock when it first builds the look-up table.
    axis.indexes[dim].get_indexer_for(labels[:1])
    return axis.xindexes[dim], axis.variables[dim]


def describe(block: xr.Dataset, variables: Mapping[str, Variable]) -> xr.Dataset:
    """Give each variable its description and units. An undeclared data variable is a KeyError."""
    declared = {**COORDINATES, **variables}
    block = block.copy()
    for name, variable in block.variables.items():
        if name in block.data_vars or name in declared:
            variable.attrs.update(declared[str(name)]._asdict())
    return block


def columns(block: xr.Dataset, dim: str) -> pd.DataFrame:
    """The variables that run along `dim` alone, as a table with rows numbered from 0."""
    import pandas as pd

    along = {name: v.values for name, v in block.variables.items() if v.dims == (dim,)}
    return pd.DataFrame(along)
