"""Correction for the many tests in a map (channel, time). A time course has one channel."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from clusterrsa.kernels.clusters import label_clusters, largest_masses, largest_tfce, tfce
from clusterrsa.kernels.correction import fdr, p_against

Method = Literal["none", "fdr", "max", "cluster", "tfce"]
NEEDS_NEIGHBOURS = ("cluster", "tfce")
NEEDS_NULL = ("max", *NEEDS_NEIGHBOURS)


class Clusters(NamedTuple):
    """Each point's cluster (-1 for none), and each cluster's signed sum and p, heaviest first."""

    labels: np.ndarray
    masses: np.ndarray
    p: np.ndarray


@dataclass(frozen=True)
class Correction:
    """One way to correct a map of statistics on a z-like scale. NaN points are left out.

    Shards reduce their null maps with `extremes`, and the joined extremes give the p-values, so
    the correction spans the whole map however the permutations are split.

    Attributes
    ----------
    two_sided
        Whether negative values count too. Otherwise only large positive ones do.
    threshold
        The height that points must pass to form clusters. Only "cluster" uses it.
    adjacency
        Which channels are neighbours. With None, points join along time alone.

    Examples
    --------
    >>> correction = Correction("cluster", two_sided=True, threshold=1.96)
    >>> null = correction.extremes(np.random.default_rng(0).normal(size=(99, 1, 4)))
    >>> correction.p_values(np.array([[0.0, 5, 5, 0]]), None, null).tolist()
    [[1.0, 0.01, 0.01, 1.0]]
    """

    method: Method
    two_sided: bool
    threshold: float
    adjacency: np.ndarray | None = None

    def extremes(self, maps: np.ndarray) -> np.ndarray:
        """The largest corrected statistic of each of the maps (map, channel, time)."""
        linked = self._linked(maps.shape[1])
        if self.method == "cluster":
            return largest_masses(maps, self.threshold, self.two_sided, linked)
        if self.method == "tfce":
            return largest_tfce(maps, self.two_sided, linked)
        highest = np.fmax.reduce(maps, axis=(1, 2), initial=-np.inf).astype(float)
        if self.two_sided:
            return np.maximum(highest, -np.fmin.reduce(maps, axis=(1, 2), initial=np.inf))
        return highest

    def p_values(
        self, observed: np.ndarray, uncorrected: np.ndarray | None, extremes: np.ndarray | None
    ) -> np.ndarray:
        """Corrected p at each point. A cluster's points share its p, and other points have 1."""
        if self.method not in NEEDS_NULL:
            assert uncorrected is not None
            p = np.where(np.isnan(observed), np.nan, uncorrected)
            return fdr(p) if self.method == "fdr" else p
        assert extremes is not None
        if self.method == "cluster":
            clusters = self.clusters(observed, extremes)
            p = np.append(clusters.p, 1.0)[clusters.labels]
        elif self.method == "tfce":
            scores = tfce(observed, self.two_sided, self._linked(len(observed)))
            p = p_against(scores, extremes)
        else:
            p = p_against(np.abs(observed) if self.two_sided else observed, extremes)
        return np.where(np.isnan(observed), np.nan, p)

    def clusters(self, observed: np.ndarray, extremes: np.ndarray) -> Clusters:
        """The clusters of a map, tested against the extremes of the method "cluster"."""
        labels, masses = label_clusters(
            observed, self.threshold, self.two_sided, self._linked(len(observed))
        )
        return Clusters(labels, masses, p_against(np.abs(masses), extremes))

    def _linked(self, channels: int) -> np.ndarray:
        linked = np.eye(channels, dtype=bool) if self.adjacency is None else self.adjacency
        assert linked.shape == (channels, channels), "compiled code does not check its indices"
        return linked
