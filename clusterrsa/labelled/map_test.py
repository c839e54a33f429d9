"""Two-tailed permutation tests of a map (channel, time) that never keep the null maps."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from clusterrsa.kernels.correction import TIE
from clusterrsa.kernels.correlation_maps import tally
from clusterrsa.labelled.channels import adjacency
from clusterrsa.labelled.correction import NEEDS_NEIGHBOURS, Clusters, Correction, Method

_NULL_POINTS_AT_ONCE = 16_000_000
_TILE = 1024
# The heights that a point must pass at a two-tailed p, in a map on the scale of z.
Critical = Callable[[float], float]


@dataclass(frozen=True)
class MapTest:
    """How the maps of one analysis are tested. `positions` are given where clusters need them."""

    method: Method
    alpha: float
    cluster_alpha: float
    permutations: int
    seed: int
    channels: tuple[str, ...]
    positions: np.ndarray | None

    def correction(self, height: float, channels: int) -> Correction:
        return Correction(self.method, True, height, self._adjacency if channels > 1 else None)

    @cached_property
    def _adjacency(self) -> np.ndarray | None:
        return None if self.positions is None else adjacency(self.channels, self.positions)


def batch_size(points: int) -> int:
    """Null maps to make at once. Shards hold whole batches, so that they round alike."""
    return int(np.clip(_NULL_POINTS_AT_ONCE // points, 1, 500))


def batches(span: range, points: int) -> Iterator[range]:
    size = batch_size(points)
    return (span[start : start + size] for start in range(0, len(span), size))


def critical_cosine(freedom: int) -> Critical:
    """Heights for a cosine times sqrt(freedom + 1), such as a correlation, from Student's t."""
    from scipy.special import stdtrit

    return lambda p: np.sqrt((freedom + 1) / (1 + freedom / stdtrit(freedom, p / 2) ** 2))


def cosine_p(cosine: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """The two-tailed p of Student's t for a cosine."""
    from scipy.special import betaincc

    return betaincc(0.5, freedom / 2, np.minimum(cosine.astype(float) ** 2, 1))


class Tally:
    """What a shard keeps of its null maps: counts at each point, and one extreme for each map."""

    def __init__(self, observed: np.ndarray, test: MapTest, critical: Critical) -> None:
        self._observed = observed
        self._bars = (np.abs(np.nan_to_num(observed)) * (1 - TIE)).astype(np.float32).ravel()
        self._level = float(critical(test.alpha))
        self._correction = test.correction(float(critical(test.cluster_alpha)), len(observed))
        self._counts = np.zeros((2, observed.size), np.int32)
        self._extremes: list[np.ndarray] = []

    def add(self, null: np.ndarray) -> None:
        """Take in float32 null maps, one in each row, with 0 at the points that are undefined."""
        extremes = self._count(null.reshape(len(null), -1), slice(None))
        if self._correction.method in NEEDS_NEIGHBOURS:
            extremes = self._correction.extremes(null.reshape(-1, *self._observed.shape))
        self._extremes.append(extremes.astype(float))

    def add_mixes(self, weights: np.ndarray, maps: np.ndarray) -> None:
        """Take in the null maps `weights @ maps`, in pieces that stay in the cache if possible."""
        if self._correction.method in NEEDS_NEIGHBOURS:
            self.add(weights @ maps)
            return
        tiles = [slice(start, start + _TILE) for start in range(0, maps.shape[1], _TILE)]
        peaks = [self._count(weights @ maps[:, tile], tile) for tile in tiles]
        self._extremes.append(np.max(peaks, 0).astype(float))

    def _count(self, null: np.ndarray, points: slice) -> np.ndarray:
        return tally(null, self._bars[points], self._level, *self._counts[:, points])

    def block(self, name: str = "map") -> xr.Dataset:
        dims = f"{name}_row", "time"
        return xr.Dataset(
            {
                f"{name}_observed": (dims, self._observed),
                f"{name}_counts": (("bar", *dims), self._counts.reshape(2, *self._observed.shape)),
                f"{name}_extremes": ("permutation", np.concatenate(self._extremes)),
                f"{name}_heights": ("bar", [self._correction.threshold, self._level]),
            }
        )


class Verdict:
    """The p-values that follow from the joined tallies of all shards.

    A block may bring its own uncorrected p-values, as `{name}_p`.
    """

    def __init__(self, block: xr.Dataset, test: MapTest, name: str = "map") -> None:
        self.observed = block[f"{name}_observed"].values
        self._extremes = block[f"{name}_extremes"].values
        height, self._level = block[f"{name}_heights"].values
        self._correction, self._alpha = test.correction(height, len(self.observed)), test.alpha
        shares = (block[f"{name}_counts"].values + 1) / (test.permutations + 1)
        self.uncorrected, self._past_level = np.where(np.isnan(self.observed), np.nan, shares)
        if f"{name}_p" in block:
            self.uncorrected = block[f"{name}_p"].values

    def corrected(self) -> np.ndarray:
        return self._correction.p_values(self.observed, self.uncorrected, self._extremes)

    def clusters(self) -> Clusters:
        return self._correction.clusters(self.observed, self._extremes)

    def threshold(self) -> np.ndarray:
        """The size that is significant at each point, uncorrected.

        The null's share past one level near it is known. A normal tail bridges the small gap.
        """
        from scipy.special import ndtri

        estimate = self._level * ndtri(self._alpha / 2) / ndtri(self._past_level.clip(0, 0.9) / 2)
        size = np.abs(self.observed)
        passed = self.uncorrected < self._alpha
        return np.where(passed, np.minimum(estimate, size), np.maximum(estimate, size))
