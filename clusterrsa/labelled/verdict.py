"""Corrected p-values, and the result variables that state them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from clusterrsa.kernels.correction import fdr, p_against
from clusterrsa.labelled.correction import Clusters, Correction
from clusterrsa.labelled.intervals import cluster_table
from clusterrsa.labelled.nulls import MapTest, joined

# FDR counts as able to find an effect if it can find one that fills this share of a map.
SMALL_EFFECT = 0.1


@dataclass(frozen=True)
class Verdict:
    """One test of several maps, such as one for each model.

    Attributes
    ----------
    uncorrected
        Pointwise p-values (map, row, time).
    null
        The maps' joined tallies. FDR needs none.
    families
        A number for each map. The correction spans all maps of one number. Default: each alone.
    smallest_p
        The least uncorrected p that the number of subjects or permutations allows.
    second_null
        The tallies of another null for the same statistic, which a finding must pass too.
    """

    test: MapTest
    uncorrected: np.ndarray
    null: xr.Dataset | None = None
    families: np.ndarray | None = None
    smallest_p: float = 0
    second_null: xr.Dataset | None = None

    @classmethod
    def of(
        cls,
        tallies: Sequence[xr.Dataset],
        test: MapTest,
        families: np.ndarray | None = None,
        name: str = "map",
    ) -> "Verdict":
        """The permutation test: p = (b + 1) / (B + 1), where b of B null values are as large."""
        null = joined(tallies, name)
        null = null.rename({key: str(key).replace(name, "map", 1) for key in null})
        draws = null.sizes["permutation"] + 1
        p = (null["map_counts"].values[:, 0] + 1) / draws
        p[np.isnan(null["map_observed"].values)] = np.nan
        return cls(test, p, null, families, 1 / draws)

    @property
    def method(self) -> str:
        """The correction that runs. A family of single scores is corrected by its maximum."""
        if self.test.method != "none" or len(self._members()) == len(self.uncorrected):
            return self.test.method
        return "fdr" if self.null is None else "max"

    def corrected(self) -> np.ndarray:
        """Corrected p-values (map, row, time)."""
        p = self.uncorrected.astype(float)
        for members in self._members():
            if self.method == "fdr":
                p[members] = fdr(p[members])
            elif self.test.needs_null:
                extremes = self._extremes(members)
                for member in members:
                    observed = self._observed(member)
                    p[member] = self._correction(member).p_values(observed, None, extremes)
            elif len(members) > 1:
                p[members] = np.maximum(p[members], self._p_of_maximum(members))
        return p

    def clusters(self) -> list[Clusters]:
        """Each map's clusters, for the method "cluster"."""
        found = {}
        for members in self._members():
            extremes = self._extremes(members)
            for member in members:
                found[member] = self._correction(member).clusters(self._observed(member), extremes)
        return [found[member] for member in sorted(found)]

    def thresholds(self, alpha: float) -> np.ndarray:
        """The absolute statistic that is significant at each point, uncorrected and two-tailed.

        The tallies counted the null at one level near it. A normal tail bridges the small gap.
        """
        from scipy.special import ndtri

        assert self.null is not None
        past_level = (self.null["map_counts"].values[:, 1] + 1) * self.smallest_p
        level = self.null["map_level"].values[:, None, None]
        estimate = level * ndtri(alpha / 2) / ndtri(past_level.clip(0, 0.9) / 2)
        size = np.abs(self.null["map_observed"].values)
        passed = self.uncorrected < alpha
        return np.where(passed, np.minimum(estimate, size), np.maximum(estimate, size))

    def variables(
        self, name: str, effect: xr.DataArray, tested: str, resampled: str, alpha: float
    ) -> xr.Dataset:
        """The p-values `name` and `name_uncorrected`, with the labels of `effect`."""
        lowest = self.smallest_p
        if self.method == "fdr":
            family = max(map(len, self._members())) * self.uncorrected[0].size
            lowest *= np.clip(family, 1, 1 / SMALL_EFFECT)
        about = p_attributes(tested, resampled, self.test.tails, self.method, lowest < alpha)
        if len(self._members()) < len(self.uncorrected):
            about["family"] = "joint"
        plain = p_attributes(tested, resampled, self.test.tails, "none", self.smallest_p < alpha)
        variables = {
            name: (effect.dims, self.corrected().reshape(effect.shape), about),
            f"{name}_uncorrected": (effect.dims, self.uncorrected.reshape(effect.shape), plain),
        }
        return xr.Dataset(variables, effect.coords)

    def cluster_table(self, name: str, effect: xr.DataArray) -> xr.Dataset:
        """The table `name` of clusters. It has no variables under other corrections."""
        if self.method != "cluster":
            return xr.Dataset()
        return cluster_table(effect, self.clusters(), name)

    def with_uncorrected(self, p: np.ndarray, smallest_p: float) -> "Verdict":
        """The same null for the correction, beside pointwise p-values from a formula."""
        if self.test.needs_null:
            smallest_p = max(smallest_p, self.smallest_p)
        return replace(self, uncorrected=p, smallest_p=smallest_p)

    def or_worse(self, other: "Verdict") -> "Verdict":
        """The test whose p-values are the larger of this one's and the other's."""
        p = np.maximum(self.uncorrected, other.uncorrected)
        return replace(self, uncorrected=p, second_null=other.null)

    def _members(self) -> list[np.ndarray]:
        families = np.arange(len(self.uncorrected)) if self.families is None else self.families
        return [np.flatnonzero(families == family) for family in np.unique(families)]

    def _observed(self, member: int) -> np.ndarray:
        assert self.null is not None
        observed = self.null["map_observed"].values[member]
        return np.where(np.isnan(self.uncorrected[member]), np.nan, observed)

    def _extremes(self, members: np.ndarray) -> np.ndarray:
        """Maps share their permutations, so the maximum over them reflects their dependence."""
        nulls = [null for null in (self.null, self.second_null) if null is not None]
        return np.max([np.sort(null["map_extremes"].values[members].max(0)) for null in nulls], 0)

    def _correction(self, member: int) -> Correction:
        assert self.null is not None
        height = self.null["map_height"].values[member]
        return self.test.correction(float(height), self.uncorrected.shape[1])

    def _p_of_maximum(self, members: np.ndarray) -> np.ndarray:
        observed = np.array([self._observed(member) for member in members])
        if self.test.tails == 2:
            observed = np.abs(observed)
        return p_against(observed, self._extremes(members))


def p_attributes(
    tested: str, resampled: str, tails: int, correction: str, testable: bool = True
) -> dict[str, Any]:
    """The attributes by which a p-value describes itself.

    Parameters
    ----------
    tested
        The name of the variable that it tests.
    resampled
        What it generalises over, such as "subjects" or "words".
    testable
        False if even a large effect could fail, for want of subjects or permutations. A large p
        is then no evidence of absence.
    """
    return {
        "tested": tested,
        "resampled": resampled,
        "tails": tails,
        "correction": correction,
        "testable": int(testable),
    }
