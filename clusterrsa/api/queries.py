"""Picking numbers out of a run folder by name and label, as tidy tables."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.materials import names_model
from clusterrsa.api.models import model_places, open_model
from clusterrsa.api.results import trial_places
from clusterrsa.api.selection import Labels, select
from clusterrsa.api.single_trials import single_trials
from clusterrsa.api.tidy import averaged, named, table_along, tidy_table
from clusterrsa.engine.records import read_promise, require_output, verified_outputs
from clusterrsa.engine.zarrstore import read_output
from clusterrsa.errors import InputError
from clusterrsa.settings import as_path
from clusterrsa.text import fold, match

log = logging.getLogger("clusterrsa")


def query(
    out: str | Path,
    analysis: str | None = None,
    variable: str | None = None,
    *,
    sel: Mapping[str, Labels] | None = None,
    mean: str | Sequence[str] | None = None,
    models: str | Sequence[str] = (),
) -> pd.DataFrame:
    """A stored variable as a tidy table. Only the chunks that hold the selection are read.

    Parameters
    ----------
    out
        The run's folder.
    analysis
        An analysis's name, "responses", "quality", "trials/SUBJECT" or "models/NAME". "trials"
        covers all subjects, with the trial's columns in each row. The default lists them.
    variable
        A variable, or a dimension such as "interval" or "word" for the table that runs along it.
        The default lists the variables.
    sel
        For each dimension, or property such as `word_class`, a value or a list of them. A time
        picks the nearest sample, and "0.3:0.5" or a slice picks a range with both its ends.
    mean
        Dimensions to average over, after selecting. Missing values are left out.
    models
        With "trials", the models whose vectors each row gets. Those of one value come unasked.

    Returns
    -------
    pandas.DataFrame
        A column for each dimension that is left, and last the variable.

    Examples
    --------
    >>> import clusterrsa
    >>> table = clusterrsa.query("out", "time_course", "score", sel={"time": 0.4}, mean="subject")
    >>> list(table)
    ['model', 'time', 'score']
    >>> window = {"time": "0.3:0.5"}
    >>> table = clusterrsa.query("out", "trials", "eeg", sel=window, mean=["time", "channel"])
    >>> list(table)[:4]
    ['subject', 'trial', 'event', 'word']
    """
    mean, models = _names(mean), _names(models)
    if not isinstance(sel, Mapping | None):
        raise InputError(f'sel must be a dict, such as {{"time": 0.3}}, not {sel!r}.')
    if variable is None and (sel or mean):
        raise InputError("To select or average, name an analysis and one of its variables.")
    out, sel = as_path(out, "out"), sel or {}
    if variable is not None and _is_all_trials(out, analysis):
        return single_trials(out, variable, sel, mean, models)
    if models:
        raise InputError(
            "Models' values go with all subjects' trials: query `trials eeg`, or `trials/ eeg` if "
            "an analysis has that name."
        )
    if analysis is None:
        places = _by_name(_finished(out))
        return pd.DataFrame([_summary(name, read_output(out, at)) for name, at in places.items()])
    stored = _open(out, analysis)
    if variable is None:
        return _variables(stored)
    name = named(variable, [*stored.variables, *stored.dims], f"{analysis!r} has no variable")
    if name in stored.dims:
        if mean:
            raise InputError(f"{name!r} is a table. To average, name one of its variables.")
        return table_along(stored, name, sel)
    chosen = averaged(select(stored, stored[name].dims, sel)[name], mean)
    table = tidy_table(chosen, name)
    if "token" in chosen.dims and "word" in chosen.coords and name != "word":
        table.insert(len(table.columns) - 1, "word", table["token"].map(chosen["word"].to_series()))
    return table


def _names(given: str | Sequence[str] | None) -> list[str]:
    if given is None:
        return []
    return [str(name) for name in np.array(given, object, ndmin=1)]


def _is_all_trials(out: Path, analysis: str | None) -> bool:
    """An analysis that is named "trials" leaves "trials/" to the trials."""
    if fold(str(analysis)) not in ("trials", "trials/") or not trial_places(out):
        return False
    return match([str(analysis)], _by_name(read_promise(out)[0])) == [-1]


def _finished(out: Path) -> list[str]:
    """The outputs that can be opened. During a run, those that are done."""
    _, finished = read_promise(out)
    done = verified_outputs(out, partial=not finished)
    if done and not finished:
        log.warning("The run in %s is not finished. These parts of it are.", out)
    return done or verified_outputs(out)


def _by_name(places: Iterable[str]) -> dict[str, str]:
    """Analyses come first, and one that is named "quality" leaves "quality.zarr" to the record."""
    names: dict[str, str] = {}
    for place in sorted(places, key=lambda place: (not place.startswith("results"), "/" in place)):
        name = unquote(place.removeprefix("results.zarr/").removesuffix(".zarr"))
        names[place if name in names else name] = place
    return names


def _open(out: Path, analysis: str) -> xr.Dataset:
    places = _by_name(read_promise(out)[0] or verified_outputs(out))
    if _is_all_trials(out, analysis):
        analysis = f"trials/{next(iter(trial_places(out)))}"  # Its variables stand for everyone's.
    model = str(analysis).removeprefix("models/")
    is_model = any(names_model([model], label) for label in model_places(out))
    if model != analysis or (is_model and match([model], places) == [-1]):
        return open_model(out, model)
    place = places[named(analysis, places, f"{out} has no analysis")]
    require_output(out, place)
    return read_output(out, place)


def _summary(name: str, stored: xr.Dataset) -> dict[str, str]:
    largest = max(stored.variables.values(), key=lambda variable: variable.size)
    main = stored.variables.get("score", largest)
    return {"name": name, "kind": stored.attrs.get("kind", "EEG"), "dimensions": _sizes(main)}


def _variables(stored: xr.Dataset) -> pd.DataFrame:
    rows = [
        [name, _sizes(own), own.attrs.get("units", "1"), own.attrs.get("description", "")]
        for name, own in stored.variables.items()
    ]
    return pd.DataFrame(rows, columns=["variable", "dimensions", "units", "description"])


def _sizes(variable: xr.Variable) -> str:
    return ", ".join(f"{dim} {size}" for dim, size in variable.sizes.items())
