"""Opening what a run has stored. Each function refuses what is unfinished or damaged."""

from pathlib import Path
from urllib.parse import unquote

import xarray as xr

from clusterrsa.engine.records import read_promise, verified_outputs
from clusterrsa.engine.zarrstore import read_output
from clusterrsa.errors import InputError, suggestion
from clusterrsa.settings import as_path
from clusterrsa.text import file_name


def open_results(out: str | Path) -> xr.DataTree:
    """The results of a finished run.

    Parameters
    ----------
    out
        The run's folder.

    Returns
    -------
    xarray.DataTree
        A node for each analysis. Large variables are read when they are used.

    Examples
    --------
    >>> import clusterrsa
    >>> clusterrsa.open_results("out")["main"]["score"].dims
    ('subject', 'model')
    """
    out = as_path(out, "out")
    places = [place for place in verified_outputs(out) if place.startswith("results.zarr/")]
    return xr.DataTree.from_dict({place.split("/")[1]: read_output(out, place) for place in places})


def open_trials(out: str | Path, subject: str) -> xr.Dataset:
    """One subject's kept trials.

    Parameters
    ----------
    out
        The run's folder.
    subject
        The subject's name.

    Returns
    -------
    xarray.Dataset
        `eeg(trial, channel, time)`, read when it is used, with the trials' columns. EEG is in
        microvolts.

    Examples
    --------
    >>> import clusterrsa
    >>> clusterrsa.open_trials("out", "01")["eeg"].dims
    ('trial', 'channel', 'time')
    """
    out = as_path(out, "out")
    place = f"trials/{file_name(str(subject))}.zarr"
    if place not in verified_outputs(out, only=place):
        hint = suggestion(subject, trial_places(out))
        raise InputError(f"{out} has no trials of {subject!r}. {hint}")
    return read_output(out, place)


def open_responses(out: str | Path) -> xr.Dataset:
    """Each subject's average response to each word.

    Parameters
    ----------
    out
        The run's folder.

    Returns
    -------
    xarray.Dataset
        `erp(subject, word, channel, time)`, with `n_trials`. EEG is in microvolts.

    Examples
    --------
    >>> import clusterrsa
    >>> clusterrsa.open_responses("out")["erp"].dims
    ('subject', 'word', 'channel', 'time')
    """
    # As a coordinate, the counts stay with `erp`, and an analysis of it allows for them.
    return _open_verified(out, "responses.zarr").set_coords("n_trials")


def open_quality(out: str | Path) -> xr.Dataset:
    """The record of what was kept and what was dropped.

    Parameters
    ----------
    out
        The run's folder.

    Returns
    -------
    xarray.Dataset
        Counts before and after rejection, each dropped event and subject, and models' coverage.

    Examples
    --------
    >>> import clusterrsa
    >>> clusterrsa.open_quality("out")["n_kept"].dims
    ('subject',)
    """
    return _open_verified(out, "quality.zarr")


def trial_places(out: Path) -> dict[str, str]:
    """Where in a run's folder each subject's trials lie."""
    places = [place for place in read_promise(out)[0] if place.startswith("trials/")]
    return {unquote(p.removeprefix("trials/").removesuffix(".zarr")): p for p in places}


def _open_verified(out: str | Path, place: str) -> xr.Dataset:
    out = as_path(out, "out")
    verified_outputs(out, only=place)
    return read_output(out, place)
