"""Tests of whether subjects' maps differ between groups, or follow a number such as age.

There are two nulls, both on the residuals that the covariates leave (Freedman and Lane). Shuffling
the subjects is exact if all are alike, but errs if a small group is noisier. Flipping their signs
allows for that, but errs if values are skewed. A p-value is the larger of the two.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import factorial, prod

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.kernels import draws
from clusterrsa.kernels.between import Regression
from clusterrsa.labelled.group import BOUNDS, GroupTests
from clusterrsa.labelled.nulls import MapTest, Tally, as_maps, batches, critical_z, in_order, joined
from clusterrsa.labelled.verdict import Verdict

NULLS = ("map", "flipped")
# The subjects along a number are cut into at most 3 strata of variance, of at least this many.
_STRATUM = 5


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
        for number, (estimate, error, freedom) in self._estimates(values):
            reach = stdtrit(freedom, 1 - alpha / 2 / len(estimate)) * error
            if len(estimate) > 1:
                estimate = np.abs(estimate)
            found[:, number] = estimate.max(0), (estimate - reach).max(0), (estimate + reach).max(0)
        found = found.reshape(3, *like.shape)
        interval = ("bound", *like.dims), found[1:], {"method": "Welch's t intervals over subjects"}
        variables = {name: (like.dims, found[0]), f"{name}_interval": interval}
        return xr.Dataset(variables, {**like.coords, "bound": BOUNDS})

    def same_direction(self, values: xr.DataArray, others: xr.DataArray) -> np.ndarray:
        """Where the largest effect on `values` (subject, ...) has the same sign on the `others`."""
        same = np.ones(self._maps(values)[:, 0].shape, bool)
        theirs = dict(self._estimates(others))
        for number, (estimate, _, _) in self._estimates(values):
            if number in theirs:
                largest = np.abs(estimate).argmax(0)[None]
                same[number] = ~(np.take_along_axis(estimate * theirs[number][0], largest, 0) < 0)
        return same.reshape(in_order(values).shape[1:])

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

    def _estimates(self, values: xr.DataArray) -> Iterator[tuple[int, tuple]]:
        """The number of each map that can be fitted, and its `Regression.estimates`."""
        for number, own in enumerate(self._maps(values)):
            present = np.isfinite(own).any(1)
            regression = self.regression(present)
            if regression is not None:
                yield number, regression.estimates(own[present].astype(float))

    def _tally(self, values: np.ndarray, shape: tuple, test: MapTest, span: range) -> list[Tally]:
        present = np.isfinite(values).any(1)
        regression = self.regression(present)
        if regression is None:
            tallies = [Tally(np.full(shape, np.nan), test) for _ in NULLS]
            for tally in tallies:
                for numbers in batches(span, values.shape[1]):
                    tally.add(np.zeros((len(numbers), values.shape[1])))
            return tallies
        residuals, count = regression.null_residuals(values[present]), int(present.sum())
        in_place = np.arange(count)[None]
        observed = regression.z(residuals, in_place, np.ones((1, count)))[0]
        observed = np.where(residuals.any(0), observed, np.nan).reshape(shape)
        contrasts = len(regression.weights)
        shuffled, flipped = (
            Tally(observed, test, lambda p: critical_z(p / contrasts)) for _ in NULLS
        )
        for numbers in batches(span, observed.size):
            # Maps that lack some subjects keep the others' draws, and so their dependence.
            keys = draws.permutations(test.seed, "subject order", numbers, len(present))
            signs = draws.signs(test.seed, "residual signs", numbers, len(present))[:, present]
            orders = keys[:, present].argsort(1)
            shuffled.add(regression.z(residuals, orders, np.ones(orders.shape)))
            flipped.add(regression.z(residuals, np.broadcast_to(in_place, signs.shape), signs))
        return [shuffled, flipped]
