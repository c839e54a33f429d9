"""Tests of whether subjects' maps differ between groups, or follow a number such as age.

There are two nulls, both on the residuals that the covariates leave (Freedman and Lane). Shuffling
the subjects is exact if all are alike, but errs if a small group is noisier. Flipping their signs
allows for that, but errs if values are skewed. A p-value is the larger of the two.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb, factorial, prod
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.kernels import draws
from clusterrsa.kernels.between import Regression
from clusterrsa.labelled.group import BOUNDS, GroupTests
from clusterrsa.labelled.montages import alike_columns
from clusterrsa.labelled.nulls import MapTest, Tally, as_maps, batches, critical_z, in_order, joined
from clusterrsa.labelled.verdict import Verdict

NULLS = ("map", "flipped")
# The subjects along a number are cut into at most 3 strata of variance, of at least this many.
_STRATUM = 5


class _Part(NamedTuple):
    """The points of a map that the same subjects have, and the design for those subjects."""

    present: np.ndarray
    points: np.ndarray | slice
    regression: Regression


@dataclass(frozen=True)
class Between:
    """What subjects are compared by.

    Attributes
    ----------
    values
        By subject: a categorical of groups, or numbers.
    covariates
        Numbers (subject, covariate), for the same subjects.
    """

    values: pd.Series
    covariates: pd.DataFrame

    @property
    def groups(self) -> list[str]:
        """The groups' names. A number has none."""
        return list(self.values.cat.categories) if self.values.dtype == "category" else []

    @property
    def smallest_p(self) -> float:
        """The share of all shuffles of the subjects that cannot be told from the real one."""
        sizes = self.values.value_counts().tolist()
        mirrors = 2 if not self.groups or len(set(sizes)) < len(sizes) else 1
        shuffled = mirrors * prod(map(factorial, sizes)) / factorial(sum(sizes))
        return max(shuffled, 2 * 0.5 ** sum(sizes))

    def regression(self, present: np.ndarray) -> Regression | None:
        """The design for the subjects who are `present`, or None if it cannot be fitted."""
        if present.sum() < 3:
            return None
        values, covariates = self.values[present], self.covariates[present].to_numpy(float)
        if not self.groups:
            count = np.clip(len(values) // _STRATUM, 1, 3)
            ranks = values.rank(method="first").to_numpy(int) - 1
            tested = values.to_numpy(float)[:, None]
            return Regression.of(tested, covariates, np.ones((1, 1)), ranks * count // len(values))
        codes = values.cat.codes.to_numpy()
        dummies = np.eye(len(self.groups))[:, 1:]
        contrasts = np.array([second - first for first, second in combinations(dummies, 2)])
        return Regression.of(dummies[codes], covariates, contrasts, codes)

    def effect(self, values: xr.DataArray, name: str, alpha: float) -> xr.Dataset:
        """The effect `name`, and its pointwise interval, from values (subject, ...).

        It is the second group less the first, or the slope. With more groups it is the largest
        difference between two of them, and its interval allows for that choice (Bonferroni).
        """
        from scipy.special import stdtrit

        like = in_order(values).isel(subject=0, drop=True)
        found = np.full((3, *self._maps(values)[:, 0].shape), np.nan)
        for (number, points), (estimate, error, freedom) in self._estimates(values):
            reach = stdtrit(freedom, 1 - alpha / 2 / len(estimate)) * error
            if len(estimate) > 1:
                estimate = np.abs(estimate)
            found[:, number, points] = np.max([estimate, estimate - reach, estimate + reach], 1)
        found = found.reshape(3, *like.shape)
        interval = ("bound", *like.dims), found[1:], {"method": "Welch's t intervals over subjects"}
        variables = {name: (like.dims, found[0]), f"{name}_interval": interval}
        return xr.Dataset(variables, {**like.coords, "bound": BOUNDS})

    def same_direction(self, values: xr.DataArray, others: xr.DataArray) -> np.ndarray:
        """Where the largest effect on `values` (subject, ...) has the same sign on the `others`."""
        ours, theirs = self._contrasts(values), self._contrasts(others)
        largest = np.abs(ours).argmax(0)[None]
        opposite = np.take_along_axis(ours * theirs, largest, 0) < 0
        return ~opposite.reshape(in_order(values).shape[1:])

    def tallies(self, values: xr.DataArray, test: MapTest, span: range) -> xr.Dataset:
        """Both nulls of each map of values (subject, ...), for the draws numbered `span`."""
        shape = as_maps(values).shape[2:]
        pairs = [self._tally(own, shape, test, span) for own in self._maps(values)]
        datasets = [
            joined([pair[side].dataset(name) for pair in pairs], name)
            for side, name in enumerate(NULLS)
        ]
        return datasets[0].assign(datasets[1].variables)

    def verdict(
        self, tallies: xr.Dataset, like: xr.DataArray, tests: GroupTests, joint: Sequence[str] = ()
    ) -> Verdict:
        """The test of maps that are labelled as `like` is."""
        shuffled = tests.permuted([tallies], like, joint)
        verdict = shuffled.or_worse(Verdict.of([tallies], tests, name="flipped"))
        return replace(verdict, smallest_p=max(verdict.smallest_p, self.smallest_p))

    def _maps(self, values: xr.DataArray) -> np.ndarray:
        """(map, subject, point), with NaN for the design's subjects who have no values."""
        maps = as_maps(values.reindex(subject=self.values.index.to_numpy(object)))
        return maps.reshape(*maps.shape[:2], -1).swapaxes(0, 1)

    def _parts(self, values: np.ndarray, rows: int) -> Iterator[_Part]:
        """The parts of one map (subject, point) that can be fitted. Its `rows` are channels."""
        recorded = np.isfinite(values).reshape(len(values), rows, -1).any(2)
        for present, channels in alike_columns(recorded):
            regression = self.regression(present)
            if regression is not None:
                points = np.repeat(channels, values.shape[1] // rows)
                yield _Part(present, slice(None) if points.all() else points, regression)

    def _estimates(self, values: xr.DataArray) -> Iterator[tuple[tuple, tuple]]:
        """The map's number and the points of each part, and its `Regression.estimates`."""
        for number, own in enumerate(self._maps(values)):
            for present, points, regression in self._parts(own, values.sizes.get("channel", 1)):
                yield (number, points), regression.estimates(own[present][:, points].astype(float))

    def _contrasts(self, values: xr.DataArray) -> np.ndarray:
        """The estimates (contrast, map, point), which are 0 where there are none."""
        found = np.zeros((max(1, comb(len(self.groups), 2)), *self._maps(values)[:, 0].shape))
        for (number, points), (estimate, _, _) in self._estimates(values):
            found[:, number, points] = estimate
        return found

    def _tally(self, values: np.ndarray, shape: tuple, test: MapTest, span: range) -> list[Tally]:
        parts = list(self._parts(values, shape[0]))
        residuals = [
            fit.null_residuals(values[present][:, points]) for present, points, fit in parts
        ]
        in_map = np.isfinite(values).any(1)

        def z(orders: np.ndarray, signs: np.ndarray) -> np.ndarray:
            """(draw, point), from draws for the subjects who are in the map."""
            null = np.zeros((len(orders), values.shape[1]), np.float32)
            for (present, points, fit), own in zip(parts, residuals, strict=True):
                kept = present[in_map]
                null[:, points] = fit.z(own, _among(orders, kept), signs[:, kept])
            return null

        varies = np.zeros(values.shape[1], bool)
        for part, own in zip(parts, residuals, strict=True):
            varies[part.points] = own.any(0)
        in_place = np.arange(in_map.sum())[None]
        observed = np.where(varies, z(in_place, np.ones(in_place.shape))[0], np.nan).reshape(shape)
        contrasts = max(1, comb(len(self.groups), 2))
        shuffled, flipped = (
            Tally(observed, test, lambda p: critical_z(p / contrasts)) for _ in NULLS
        )
        for numbers in batches(span, observed.size):
            # Maps that lack some subjects keep the others' draws, and so their dependence.
            keys = draws.permutations(test.seed, "subject order", numbers, len(in_map))
            signs = draws.signs(test.seed, "residual signs", numbers, len(in_map))[:, in_map]
            orders = keys[:, in_map].argsort(1)
            shuffled.add(z(orders, np.ones(orders.shape)))
            flipped.add(z(np.broadcast_to(in_place, signs.shape), signs))
        return [shuffled, flipped]


def _among(orders: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Shuffles (draw, subject) of the kept subjects alone, as like those of all as they can be.

    A place that drew a missing subject takes whom that subject's place drew. Nearly everyone thus
    has the same place at every channel, and the null's clusters stay as large as the data's.

    Examples
    --------
    >>> _among(np.array([[1, 2, 0]]), np.array([True, False, True])).tolist()
    [[1, 0]]
    """
    drawn = orders[:, kept]
    while not kept[drawn].all():
        drawn = np.where(kept[drawn], drawn, np.take_along_axis(orders, drawn, 1))
    return (np.cumsum(kept) - 1)[drawn]
