"""The searchlight of a subject who lacks some channels.

Their geometry holds their own sites alone, and `recorded(site)` marks those among the study's.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import xarray as xr

from clusterrsa.analyses.rsa.scope import Subjects
from clusterrsa.labelled.montages import alike_columns


def recorded_sites(geometry: xr.Dataset) -> np.ndarray:
    """Which of the study's sites a geometry holds."""
    if "recorded" in geometry.variables:
        return geometry.variables["recorded"].values
    return np.ones(geometry.sizes["channel"], bool)


def alike_sites(geometry: Subjects) -> Iterator[Subjects]:
    """For each group of sites that the same two or more subjects have, their geometries there."""
    recorded = np.array([recorded_sites(own) for own in geometry.values()])
    if recorded.all():
        yield geometry
        return
    names = np.array(list(geometry), object)
    for subjects, sites in alike_columns(recorded):
        if subjects.sum() > 1:
            yield _AtSites(geometry, tuple(names[subjects]), sites)


@dataclass(frozen=True)
class _AtSites(Mapping[str, xr.Dataset]):
    """Each subject is read when asked for, so that memory stays flat."""

    geometry: Subjects
    subjects: tuple[str, ...]
    sites: np.ndarray

    def __getitem__(self, subject: str) -> xr.Dataset:
        own = self.geometry[subject]
        cut = own.isel(channel=self.sites[recorded_sites(own)])
        return cut.assign(recorded=("site", self.sites))

    def __iter__(self) -> Iterator[str]:
        return iter(self.subjects)

    def __len__(self) -> int:
        return len(self.subjects)
