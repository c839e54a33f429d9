"""Opening what a run has stored. Each function refuses what is unfinished or damaged."""

from pathlib import Path

import xarray as xr

from clusterrsa.engine.records import verified_outputs
from clusterrsa.engine.zarrstore import read_output
from clusterrsa.errors import InputError, suggestion
from clusterrsa.settings import as_path
from clusterrsa.text import file_name


def open_results(out: str | Path) -> xr.DataTree:
    """The results as a lazy tree, with one node for each analysis.

    Examples
    --------
    >>> open_results("out")["main"]["score"].mean("subject")  # doctest: +SKIP
    """
    out = as_path(out, "out")
    places = [place for place in verified_outputs(out) if place.startswith("results.zarr/")]
    return xr.DataTree.from_dict({place.split("/")[1]: read_output(out, place) for place in places})


def open_trials(out: str | Path, subject: str) -> xr.Dataset:
    """One subject's kept trials: `eeg(trial, channel, time)` in microvolts, read lazily.

    Examples
    --------
    >>> open_trials("out", "01")["eeg"].sel(channel="Cz")  # doctest: +SKIP
    """
    out = as_path(out, "out")
    subjects = open_quality(out)["subject"].values
    place = f"trials/{file_name(str(subject))}.zarr"
    if place not in verified_outputs(out, only=place):
        raise InputError(f"{out} has no trials of {subject!r}. {suggestion(subject, subjects)}")
    return read_output(out, place)


def open_responses(out: str | Path) -> xr.Dataset:
    """The averages `erp(subject, word, channel, time)` in microvolts, with `n_trials`.

    Examples
    --------
    >>> open_responses("out")["erp"].sel(word="door")  # doctest: +SKIP
    """
    # As a coordinate, the counts stay with `erp`, and an analysis of it allows for them.
    return _open_verified(out, "responses.zarr").set_coords("n_trials")


def open_quality(out: str | Path) -> xr.Dataset:
    """Counts before and after rejection, each dropped trial and subject, and models' coverage.

    Examples
    --------
    >>> open_quality("out")[["count_before", "kept_mean", "kept_sd"]].to_pandas()  # doctest: +SKIP
    """
    return _open_verified(out, "quality.zarr")


def _open_verified(out: str | Path, place: str) -> xr.Dataset:
    out = as_path(out, "out")
    verified_outputs(out, only=place)
    return read_output(out, place)
