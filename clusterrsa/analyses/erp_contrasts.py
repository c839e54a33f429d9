"""Differences between ERPs: within subjects, or between the groups that the conditions make."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.comparisons.people import between_stages
from clusterrsa.analyses.comparisons.subjects import check_groups
from clusterrsa.analyses.inference import Scores
from clusterrsa.kernels import group
from clusterrsa.labelled.between import Between
from clusterrsa.labelled.group import BOUNDS, GroupTests, Tallies
from clusterrsa.labelled.stacking import concatenated
from clusterrsa.stage import Stage

MAP = "channel", "time"
# The positions of two conditions, by the name of the first less the second.
Pairs = Mapping[str, tuple[int, int]]
Subjects = Mapping[str, xr.Dataset]


@dataclass(frozen=True)
class Contrasts:
    """All contrasts, and the two groups of each one whose conditions no subject has both of."""

    pairs: Pairs
    groups: Mapping[str, Between]

    @classmethod
    def of(cls, pairs: Pairs, trials: pd.DataFrame) -> Self:
        """`trials` has `subject`, and the condition as the categorical `group`."""
        has = pd.crosstab(trials["subject"], trials["group"]) > 0
        groups = {}
        for name, pair in pairs.items():
            first, second = trials["group"].cat.categories[list(pair)]
            if not (has[first] & has[second]).any():
                members = has[first][has[first] | has[second]]
                values = pd.Categorical.from_codes(members.astype(int), [second, first])
                own = pd.Series(values, members.index, name=name)
                check_groups(own, "by")
                groups[name] = Between(own, pd.DataFrame(index=own.index))
        return cls(pairs, groups)

    @property
    def paired(self) -> Pairs:
        return {name: pair for name, pair in self.pairs.items() if name not in self.groups}

    def shuffle_stages(
        self, name: str, scores: Scores, coordinates: Mapping[str, tuple]
    ) -> list[Stage]:
        """The null of each contrast between groups."""
        size, stages = scores.size._replace(maps=1), []
        for contrast, between in self.groups.items():
            pair = self.pairs[contrast]
            read = partial(own_condition, coordinates=coordinates, name=contrast, pair=pair)
            title = f"{name}, {contrast}"
            stages += between_stages(title, scores.source, read, between, scores.tests, size)
        return stages

    def tested(
        self,
        subjects: Subjects,
        coordinates: Mapping[str, tuple],
        flips: Tallies,
        shuffles: Tallies,
        tests: GroupTests,
    ) -> xr.Dataset:
        """Each contrast's `difference`, with its interval, p-values and tables."""
        parts = []
        if self.paired:
            parts.append(_within(subject_maps(subjects, coordinates, self.paired), flips, tests))
        for number, (name, between) in enumerate(self.groups.items()):
            values = own_condition(subjects, coordinates, name, self.pairs[name])
            part = between.effect(values, "difference", tests.alpha)
            if shuffles:
                verdict = between.verdict(shuffles[number], values, tests)
                effect = part["difference"]
                part.update(tests.stated("p_group", verdict, effect, "difference", "subjects"))
            parts.append(part)
        return concatenated(parts, "contrast").sel(contrast=list(self.pairs))


def subject_maps(
    subjects: Subjects, coordinates: Mapping[str, tuple], pairs: Pairs | None = None
) -> xr.DataArray:
    """Subjects' ERPs, or their differences if `pairs` are given.

    Subjects are sorted by name, so that their order changes no flip.
    """
    names = np.array(sorted(subjects), object)
    maps = np.stack([subjects[name]["erp"].values for name in names])
    dim, labels = "condition", coordinates["condition"][1]
    if pairs is not None:
        first, second = np.array(list(pairs.values())).T
        maps = maps[:, first] - maps[:, second]
        dim, labels = "contrast", np.array(list(pairs), object)
    places = {"subject": names, dim: labels} | {along: coordinates[along] for along in MAP}
    return xr.DataArray(maps, places, ("subject", dim, *MAP))


def own_condition(
    subjects: Subjects, coordinates: Mapping[str, tuple], name: str, pair: tuple[int, int]
) -> xr.DataArray:
    """Each subject's ERP in whichever of the two conditions they have, as one `contrast`."""
    erps = subject_maps(subjects, coordinates)
    first, second = (erps.isel(condition=position, drop=True) for position in pair)
    return first.fillna(second).expand_dims(contrast=np.array([name], object), axis=1)


def _within(differences: xr.DataArray, flips: Tallies, tests: GroupTests) -> xr.Dataset:
    mean = differences.isel(subject=0, drop=True).copy(data=group.mean(differences.values))
    result = mean.to_dataset(name="difference")
    if len(differences) < 2:
        return result
    bounds = group.t_interval(differences.values, tests.alpha)
    about = {"method": "t intervals over subjects"}
    result["difference_interval"] = ("bound", *mean.dims), bounds, about
    result.coords["bound"] = BOUNDS
    if tests.permutations:
        verdict = tests.across_subjects(differences, flips)
        result.update(tests.stated("p_group", verdict, mean, "difference", "subjects"))
    return result
