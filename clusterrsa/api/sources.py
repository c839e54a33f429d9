"""Source estimates as the data of an analysis, and neighbours that the user gives."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from clusterrsa.analyses.materials import Materials
from clusterrsa.api.recordings import by_subject
from clusterrsa.eeg.estimates import is_estimate, source_trials
from clusterrsa.errors import InputError, Problems


def holds_estimates(data: Any) -> bool:
    """Whether the data are source estimates, or lists or mappings of those."""
    if isinstance(data, list | tuple | dict) and data:
        return holds_estimates(next(iter(data.values() if isinstance(data, dict) else data)))
    return is_estimate(data)


def estimated_trials(data: Any, events: Any, columns: Mapping[str, str]) -> dict[str, xr.DataArray]:
    """Each subject's `source_trials`. A flat list of estimates is one subject."""
    if isinstance(data, list | tuple) and is_estimate(data[0]):
        data = {1: data}
    found, problems = {}, Problems()
    for subject, (estimates, own_events) in by_subject(data, events).items():
        with problems.at(f"subject {subject!r}"):
            found[subject] = source_trials(estimates, own_events, columns=columns)
    problems.raise_any()
    return found


def numbered_if_unaligned(
    datasets: Mapping[str, xr.Dataset],
) -> tuple[Mapping[str, xr.Dataset], bool]:
    """The subjects' trials, and whether a channel is the same place in all of them.

    A vertex's number means nothing in another brain, so there sources are merely counted.
    """
    anatomies = {own.attrs.get("anatomy") for own in datasets.values()} - {None, ""}
    if len(anatomies) < 2:
        return datasets, True
    most = max(own.sizes["channel"] for own in datasets.values())
    names = np.array([f"source {number + 1}" for number in range(most)], object)
    return {
        subject: own.assign_coords(channel=names[: own.sizes["channel"]])
        for subject, own in datasets.items()
    }, False


def with_adjacency(materials: Materials, adjacency: Any) -> Materials:
    """The materials with the neighbours in a matrix whose rows are the first subject's channels."""
    links = given_links(adjacency, len(materials.channels))
    first = next(iter(materials.surveys.subjects or ()))
    if links is not None and first in materials.lacking and materials.aligned:
        raise InputError(
            f"adjacency follows the channels of the first subject, {first!r}, who lacks some. Put "
            "a subject who has them all first."
        )
    return replace(materials, links=links)


def given_links(adjacency: Any, count: int) -> np.ndarray | None:
    """The links (2, link) in a user's matrix for `count` channels, if they gave one."""
    if adjacency is None:
        return None
    from scipy.sparse import coo_array, issparse

    is_matrix = issparse(adjacency) or (
        isinstance(adjacency, np.ndarray) and adjacency.dtype.kind in "bfiu"
    )
    if not is_matrix or adjacency.shape != (count, count):
        given = f"has the shape {adjacency.shape}" if is_matrix else "is no matrix of numbers"
        raise InputError(
            f"adjacency {given}, and the data have {count} channels or sources. Give a matrix with "
            "a row and a column for each, as mne.spatial_src_adjacency does."
        )
    links = np.array(coo_array(adjacency).nonzero(), np.int64)
    return np.unique(np.hstack([links, links[::-1]]), axis=1)
