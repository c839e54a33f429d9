"""Null distributions of maps, gathered shard by shard without keeping the null maps.

A map has the shape (row, time), where rows are channels, or the other times of a plane of times. A
time course has one row, and a single score is a map of one point. Every permutation test feeds its
null maps to a `Tally`, whatever it resamples, and `verdict.Verdict` turns the tallies into
p-values.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
import xarray as xr

from clusterrsa.kernels.correction import TIE, count_exceedances
from clusterrsa.labelled.channels import adjacency
from clusterrsa.labelled.correction import NEEDS_NEIGHBOURS, NEEDS_NULL, Correction, Method

MAP_DIMS = ("channel", "other_time", "time")
_NULL_POINTS_AT_ONCE = 16_000_000
_TILE = 1024
# Gives the value of the statistic that has this one-tailed p.
Critical = Callable[[float], float]


@dataclass(frozen=True)
class MapTest:
    """The settings that a null distribution depends on.

    Attributes
    ----------
    method
        The correction within a map.
    tails
        1 if only positive statistics count, and 2 if both signs do.
    cluster_alpha
        The pointwise p under which points join a cluster.
    channels, positions
        The maps' rows. Positions are given only where the correction needs neighbours.
    links
        Those neighbours themselves, in the place of positions. See `montages`.
    plane
        Whether the rows are times too, so that each touches the next.
    """

    method: Method = "fdr"
    tails: int = 1
    cluster_alpha: float = 0.05
    permutations: int = 10_000
    seed: int = 0
    channels: tuple[str, ...] = ()
    positions: np.ndarray | None = None
    links: np.ndarray | None = None
    plane: bool = False

    @property
    def needs_null(self) -> bool:
        """Whether the correction needs null maps, where FDR needs only pointwise p-values."""
        return self.method in NEEDS_NULL

    def correction(self, height: float, rows: int) -> Correction:
        """The correction for maps with this many rows, whose clusters form above `height`."""
        neighbours = self._adjacency if rows > 1 else None
        if self.plane:
            neighbours = np.abs(np.arange(rows) - np.arange(rows)[:, None]) <= 1
        return Correction(self.method, self.tails == 2, height, neighbours)

    @cached_property
    def _adjacency(self) -> np.ndarray | None:
        if self.links is not None:
            from scipy.sparse import coo_array

            shape = len(self.channels), len(self.channels)
            return coo_array((np.ones(self.links.shape[1], bool), tuple(self.links)), shape)
        if self.positions is None:
            return None
        return adjacency(self.channels, self.positions)


def critical_z(p: float) -> float:
    """The critical value of a standard normal statistic."""
    return -NormalDist().inv_cdf(p)


def critical_t(freedom: float) -> Critical:
    """Critical values of Student's t."""
    from scipy.special import stdtrit

    return lambda p: -stdtrit(freedom, p)


def critical_correlation(freedom: int) -> Critical:
    """Critical values of r √(freedom + 1), from t = r √(freedom / (1 - r²))."""
    t = critical_t(freedom)
    return lambda p: np.sqrt((freedom + 1) / (1 + freedom / t(p) ** 2))


def batch_size(points: int) -> int:
    """How many null maps to make at once. Shards hold whole batches, so that they round alike."""
    return int(np.clip(_NULL_POINTS_AT_ONCE // points, 1, 500))


def batches(span: range, points: int) -> Iterator[range]:
    """A shard's permutation numbers, a batch at a time."""
    size = batch_size(points)
    return (span[start : start + size] for start in range(0, len(span), size))


def in_order(values: xr.DataArray) -> xr.DataArray:
    """The values as (subject, labels such as model, channel, time), for the dimensions present."""
    return values.transpose("subject", ..., *MAP_DIMS, missing_dims="ignore")


def as_maps(values: xr.DataArray) -> np.ndarray:
    """Subjects' labelled values as an array (subject, map, row, time)."""
    channels, other_times, times = (values.sizes.get(dim, 1) for dim in MAP_DIMS)
    rows = channels * other_times
    return in_order(values).values.reshape(values.sizes["subject"], -1, rows, times)


class Tally:
    """What a shard keeps of one map's null: a count at each point, and each null map's extreme.

    Parameters
    ----------
    observed
        The statistic (row, time), NaN where undefined. Unless only uncorrected p-values are
        wanted, it must have one scale at all points, such as z.
    critical
        The statistic's critical values, which set the height at which clusters form.
    tolerance
        How far below the observed value a null value still counts as a tie. Default: rounding.
    alpha
        Null values are also counted at this p's critical value, for `verdict.thresholds`.

    Examples
    --------
    >>> tally = Tally(np.array([[0.0, 3.0]]), MapTest("max"))
    >>> tally.add(np.array([[1.0, 2.0], [-1.0, 4.0]]))
    >>> tally.dataset()["map_extremes"].values.tolist()
    [[2.0, 4.0]]
    """

    def __init__(
        self,
        observed: np.ndarray,
        test: MapTest,
        critical: Critical = critical_z,
        *,
        tolerance: np.ndarray | float | None = None,
        alpha: float = 0.05,
    ) -> None:
        self._observed = observed
        self._two_sided = test.tails == 2
        heights = np.abs(observed) if self._two_sided else observed
        if tolerance is None:
            tolerance = TIE * np.abs(observed)
        self._bars = np.nan_to_num(heights - tolerance).astype(np.float32).ravel()
        self._level = float(critical(alpha / test.tails))
        cluster_height = float(critical(test.cluster_alpha / test.tails))
        self._correction = test.correction(cluster_height, len(observed))
        self._counts = np.zeros((2, observed.size), np.int32)
        self._extremes: list[np.ndarray] = []

    def add(self, null: np.ndarray) -> None:
        """Take in null maps (permutation, ...). They are finite, with 0 at undefined points."""
        null = np.ascontiguousarray(null, np.float32)
        extremes = self._count(null.reshape(len(null), -1), slice(None))
        if self._correction.method in NEEDS_NEIGHBOURS:
            extremes = self._correction.extremes(null.reshape(-1, *self._observed.shape))
        self._extremes.append(extremes.astype(float))

    def add_mixes(self, weights: np.ndarray, maps: np.ndarray) -> None:
        """Take in the null maps `weights @ maps`, from float32 (permutation, k) and (k, point)."""
        if self._correction.method in NEEDS_NEIGHBOURS:
            self.add(weights @ maps)
            return
        # Points that need no neighbours can go in tiles, which stay in the cache.
        tiles = [slice(start, start + _TILE) for start in range(0, maps.shape[1], _TILE)]
        peaks = [self._count(weights @ maps[:, tile], tile) for tile in tiles]
        self._extremes.append(np.max(peaks, 0).astype(float))

    def dataset(self, name: str = "map") -> xr.Dataset:
        """The shard's output. The engine adds up `{name}_counts`, and joins the extremes."""
        dims = f"{name}_row", f"{name}_time"
        counts = self._counts.reshape(1, 2, *self._observed.shape)
        return xr.Dataset(
            {
                f"{name}_observed": (("tally", *dims), self._observed[None]),
                f"{name}_counts": (("tally", "bar", *dims), counts),
                f"{name}_extremes": (("tally", "permutation"), [np.concatenate(self._extremes)]),
                f"{name}_height": ("tally", [self._correction.threshold]),
                f"{name}_level": ("tally", [self._level]),
            }
        )

    def _count(self, null: np.ndarray, points: slice) -> np.ndarray:
        bars, counts = self._bars[points], self._counts[:, points]
        return count_exceedances(null, self._two_sided, bars, self._level, *counts)


def joined(tallies: Sequence[xr.Dataset], name: str = "map") -> xr.Dataset:
    """The `Tally.dataset` of several maps as one, in order."""
    variables = {}
    for part in ("observed", "counts", "extremes", "height", "level"):
        pieces = [tally.variables[f"{name}_{part}"] for tally in tallies]
        values = np.concatenate([piece.values for piece in pieces])
        variables[f"{name}_{part}"] = pieces[0].dims, values
    return xr.Dataset(variables)
