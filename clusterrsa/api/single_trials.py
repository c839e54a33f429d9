"""All subjects' single trials as one table, such as a mixed model takes."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.materials import names_model
from clusterrsa.api.models import model_places
from clusterrsa.api.results import trial_places
from clusterrsa.api.selection import Labels, NoSuchLabel, select
from clusterrsa.api.tidy import averaged, check_rows, named, tidy_table
from clusterrsa.engine.records import require_output
from clusterrsa.engine.zarrstore import read_output
from clusterrsa.errors import InputError, suggestion
from clusterrsa.labelled.lexicon import token_keys
from clusterrsa.schema import columns
from clusterrsa.text import fold

MOST_CELLS = 400_000_000
_FIRST_COLUMNS = ("subject", "trial", "event", "word")


def single_trials(
    out: Path, variable: str, sel: Mapping[str, Labels], mean: list[str], models: Sequence[str]
) -> pd.DataFrame:
    """A variable of the trials, for all the subjects whom the analyses use.

    Unless trials are averaged, each row also has its trial's columns and the models' values.
    """
    within = [dim for dim in mean if fold(dim) != "subject"]
    by_trial = "trial" not in map(fold, mean)
    if by_trial and within != mean:
        raise InputError("Subjects have different trials. To average subjects, average trial too.")
    if models and not by_trial:
        raise InputError("Models have a value for each trial. Do not average over trial.")
    stored_models = _models(out, models) if by_trial else []
    properties = _word_properties(out) if by_trial else pd.DataFrame()
    tables, rows, averaged_dims = [], 0, set(map(fold, within))
    # A first pass reads no signal, so that too large a table is refused at once.
    for _, trials, name in _selections(out, variable, sel):
        dims = trials[name].dims
        sizes = [trials.sizes[dim] for dim in dims if dim not in averaged_dims]
        rows += prod(sizes)
    check_rows(rows, name, dims)
    for subject, trials, name in _selections(out, variable, sel):
        table = tidy_table(averaged(trials[name], within), name)
        if "trial" in table:
            described = _trial_columns(trials, properties, stored_models)
            _check_cells(rows, described)
            table = described if name in described else described.merge(table, on="trial")
        tables.append(table.assign(subject=subject))
    table = pd.concat(tables, ignore_index=True)
    first = [column for column in _FIRST_COLUMNS if column in table]
    middle = [column for column in table if column not in (*first, name)]
    table = table[list(dict.fromkeys([*first, *middle, name]))]
    return table if within == mean else _over_subjects(table, name)


def _selections(
    out: Path, variable: str, sel: Mapping[str, Labels]
) -> Iterator[tuple[str, xr.Dataset, str]]:
    """Each subject, their selected trials, and the variable's own spelling."""
    places = trial_places(out)
    subjects = xr.Dataset(coords={"subject": np.array(list(places), object)})
    by_subject = {key: wanted for key, wanted in sel.items() if fold(str(key)) == "subject"}
    others = {key: wanted for key, wanted in sel.items() if key not in by_subject}
    # A subject may lack a word that others have. A label that nobody has is a mistake.
    lacking: dict[tuple[str, str], list[NoSuchLabel]] = {}
    count = 0
    for subject in select(subjects, ["subject"], by_subject)["subject"].values:
        require_output(out, places[subject])
        trials = read_output(out, places[subject])
        if trials.attrs.get("excluded") and not by_subject:
            continue
        trials = trials.assign_coords(trial=np.arange(trials.sizes["trial"]))
        name = named(variable, trials.variables, "The trials have no variable")
        missed: list[NoSuchLabel] = []
        yield subject, select(trials, trials[name].dims, others, missed), name
        count += 1
        for error in {error.asked: error for error in missed}.values():
            lacking.setdefault(error.asked, []).append(error)
    for errors in lacking.values():
        if len(errors) == count:
            raise errors[0]


def _models(out: Path, names: Sequence[str]) -> list[xr.Dataset]:
    """Each layer of the models that give one value for a trial, and of those that are named."""
    layers, labels = [], []
    for place in model_places(out).values():
        require_output(out, place)
        stored = read_output(out, place)
        for label in stored["model"].values:
            labels.append(label)
            is_named = names_model(names, label)
            if is_named and "similarity" in stored:
                raise InputError(f"The model {label!r} has values for pairs, and none for a trial.")
            if is_named or ("value" in stored and stored.attrs["measure"] != "spelling"):
                layers.append(stored.sel(model=label))
    for name in names:
        if not any(names_model([name], label) for label in labels):
            raise InputError(f"{out} has no model {name!r}. {suggestion(name, labels)}")
    return layers


def _word_properties(out: Path) -> pd.DataFrame:
    require_output(out, "quality.zarr")
    quality = read_output(out, "quality.zarr")
    words = columns(quality, "word").set_index("word").filter(regex="^word_")
    if "unchosen_word" not in quality.dims:
        return words
    others = columns(quality, "unchosen_word").set_index("unchosen_word")
    return pd.concat([words, others.rename(columns=lambda name: name.removeprefix("unchosen_"))])


def _trial_columns(
    trials: xr.Dataset, properties: pd.DataFrame, models: list[xr.Dataset]
) -> pd.DataFrame:
    """All that is known of each trial."""
    table = columns(trials, "trial")
    # A trial column with one value for each word is among the properties too.
    repeated = [*table.columns, *table.add_prefix("word_").columns]
    table = table.join(properties.drop(columns=repeated, errors="ignore"), on="word")
    values = [_model_values(layer, table) for layer in models]
    taken = {*table.columns, *trials.variables}
    values = [own.add_prefix("model_") if taken & set(own) else own for own in values]
    return pd.concat([table, *values], axis=1)


def _model_values(layer: xr.Dataset, table: pd.DataFrame) -> pd.DataFrame:
    """A row for each trial, which is empty where the model lacks the word."""
    name = "value" if "value" in layer else "vector"
    if f"token_{name}" in layer:
        stored, keys = layer[f"token_{name}"], token_keys(table, layer.attrs["keys"])
    else:
        stored, keys = layer[name], table["word"]
    label = layer["model"].item()
    headers = [label]
    if name == "vector":
        headers = [f"{label}_{feature}" for feature in range(stored.sizes["feature"])]
    known = pd.DataFrame(stored.values, stored.indexes[stored.dims[0]], headers)
    return known.reindex(keys).set_axis(table.index)


def _check_cells(rows: int, described: pd.DataFrame) -> None:
    if rows * len(described.columns) > MOST_CELLS:
        raise InputError(
            f"The table would have {rows:,} rows of {len(described.columns):,} columns, and it "
            f"takes at most {MOST_CELLS:,} values. Select or average more, or name fewer models."
        )


def _over_subjects(table: pd.DataFrame, name: str) -> pd.DataFrame:
    dims = [column for column in table if column not in ("subject", name)]
    if not dims:
        return pd.DataFrame({name: [table[name].mean()]})
    return table.groupby(dims, sort=False, as_index=False)[[name]].mean()
