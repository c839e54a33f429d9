"""What subjects' scores say as a group."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Literal

import numpy as np
import xarray as xr

from clusterrsa.kernels import draws, group
from clusterrsa.kernels.correction import fdr
from clusterrsa.labelled import intervals
from clusterrsa.labelled.channels import adjacency
from clusterrsa.labelled.correction import NEEDS_NEIGHBOURS, Correction, Method
from clusterrsa.schema import Variable

BOUNDS = np.array(["lower", "upper"], object)
# Variables as xarray takes them: the dimensions, the values and perhaps attributes.
Arrays = dict[str, tuple]
_NULL_POINTS_AT_ONCE = 2_000_000

VARIABLES = {
    "score_mean": Variable("Mean score over subjects"),
    "score_interval": Variable("Bootstrap interval of the mean score, over subjects"),
    "p_group": Variable("One-tailed p across subjects, corrected within each model"),
    "p_group_uncorrected": Variable("One-tailed p across subjects, uncorrected"),
    "p_wilcoxon_uncorrected": Variable("One-tailed p of the signed-rank test, uncorrected"),
    "p_sign_uncorrected": Variable("One-tailed exact p of the sign test, uncorrected"),
    "sign_z": Variable("The sign test's z: (2k - n) / sqrt(n) for k of n subjects above chance"),
    "difference": Variable("Mean score of the model less that of the other model"),
    "difference_interval": Variable("Bootstrap interval of the difference, over subjects"),
    "p_difference": Variable("Two-tailed paired p, corrected by FDR over all pairs and points"),
    "p_difference_uncorrected": Variable("Two-tailed paired p, uncorrected"),
    "onset_time": Variable("Start of the first significant interval", "s"),
    "peak_time": Variable("Time of the highest mean score, averaged over any channels", "s"),
    "peak_time_interval": Variable("Bootstrap interval of the peak time, over subjects", "s"),
    **intervals.VARIABLES,
}


def brief_variables(name: str, description: str) -> dict[str, Variable]:
    """Descriptions for `GroupTests.brief`."""
    return {
        name: Variable(description),
        f"{name}_mean": Variable(f"Mean of `{name}` over subjects"),
        f"{name}_interval": Variable(f"Bootstrap interval of the mean of `{name}`"),
        f"p_{name}": Variable(f"One-tailed p of `{name}` across subjects, corrected"),
        f"p_{name}_uncorrected": Variable(f"One-tailed p of `{name}` across subjects, uncorrected"),
    }


@dataclass(frozen=True)
class GroupTests:
    """Tests and intervals for labelled scores (subject, model, and perhaps channel and time).

    Examples
    --------
    >>> score = xr.DataArray([[0.1], [0.2], [0.3]], {"subject": list("abc"), "model": ["m"]})
    >>> GroupTests(bootstrap=0).summary(score)["p_group"].item()
    0.125
    """

    test: Literal["wilcoxon", "sign"] = "wilcoxon"
    method: Method = "fdr"
    cluster_alpha: float = 0.05
    permutations: int = 10_000
    bootstrap: int = 10_000
    alpha: float = 0.05
    min_duration: float = 0
    seed: int = 0
    channels: tuple[str, ...] = ()
    positions: np.ndarray | None = None

    @cached_property
    def correction(self) -> Correction:
        linked = None
        if self.positions is not None and self.method in NEEDS_NEIGHBOURS:
            linked = adjacency(self.channels, self.positions)
        return Correction(self.method, False, NormalDist().inv_cdf(1 - self.cluster_alpha), linked)

    def memory(self, subjects: int, models: int, points: int) -> float:
        """Peak bytes of `summary`."""
        paired = 40 * models**2 * points + 100 * subjects * models * points
        return group.BOOTSTRAP_MEMORY + 8 * subjects * self.bootstrap + paired + 5e7

    def summary(
        self,
        score: xr.DataArray,
        chance: xr.DataArray | float = 0,
        second_p: xr.DataArray | None = None,
    ) -> xr.Dataset:
        """The scores with all of `VARIABLES` that apply.

        The tests are of `score - chance`. A significant interval needs `second_p` too.
        """
        score = _ordered(score)
        above, dims = (score - chance).values, score.dims[1:]
        p_sign, z = group.sign_test(above)
        p_wilcoxon = group.wilcoxon(above)
        uncorrected = p_sign if self.test == "sign" else p_wilcoxon
        p, extremes = self._corrected(above, uncorrected, dims)
        maps = {
            "p_group": p,
            "p_group_uncorrected": uncorrected,
            "p_wilcoxon_uncorrected": p_wilcoxon,
            "p_sign_uncorrected": p_sign,
            "sign_z": z,
        }
        variables = self._estimates("score", score) | {k: (dims, v) for k, v in maps.items()}
        result = xr.Dataset(variables | self._differences(above, dims), self._coordinates(score))
        if "time" in dims:
            significant = result["p_group"] < self.alpha
            if second_p is not None:
                significant &= second_p < self.alpha
            result.update(self._timing(score, result["score_mean"], significant))
            if self.method == "cluster":
                result.update(self._clusters(above, result["score_mean"], extremes))
        return result

    def brief(self, name: str, values: xr.DataArray) -> xr.Dataset:
        """Further values of each subject, with their mean, interval and test against zero."""
        values = _ordered(values)
        dims, uncorrected = values.dims[1:], self._p(values.values)
        p, _ = self._corrected(values.values, uncorrected, dims)
        tests = {f"p_{name}": (dims, p), f"p_{name}_uncorrected": (dims, uncorrected)}
        return xr.Dataset(self._estimates(name, values) | tests, {**values.coords, "bound": BOUNDS})

    def estimates(self, name: str, values: xr.DataArray) -> xr.Dataset:
        """Like `brief`, with no test."""
        values = _ordered(values)
        return xr.Dataset(self._estimates(name, values), {**values.coords, "bound": BOUNDS})

    def _coordinates(self, score: xr.DataArray) -> dict:
        others = {"other_model": score["model"].values} if score.sizes["model"] > 1 else {}
        return {**score.coords, **others, "bound": BOUNDS}

    def _p(self, values: np.ndarray, two_sided: bool = False) -> np.ndarray:
        if self.test == "sign":
            return group.sign_test(values, two_sided)[0]
        return group.wilcoxon(values, two_sided)

    def _weights(self, subjects: int) -> np.ndarray:
        return group.resample_weights(subjects, self.bootstrap, self.seed)

    def _interval(self, values: np.ndarray) -> np.ndarray:
        return group.bootstrap_interval(values, self._weights(len(values)), self.alpha)

    def _estimates(self, name: str, values: xr.DataArray) -> dict:
        dims = values.dims[1:]
        estimates: dict = {name: values.variable, f"{name}_mean": (dims, group.mean(values.values))}
        if self.bootstrap:
            bounds, drawn = self._interval(values.values), {"resamples": self.bootstrap}
            estimates[f"{name}_interval"] = (("bound", *dims), bounds, drawn)
        return estimates

    def _differences(self, above: np.ndarray, dims: tuple) -> Arrays:
        count = above.shape[1]
        if count < 2:
            return {}
        first, second = np.triu_indices(count, 1)
        means, p = np.empty((2, len(first), *above.shape[2:]))
        for model in range(count - 1):
            paired = above[:, model, None] - above[:, model + 1 :]
            means[first == model], p[first == model] = group.mean(paired), self._p(paired, True)
        corrected, paired_dims = fdr(p), ("model", "other_model", *dims[1:])
        differences: Arrays = {
            "difference": (paired_dims, _square(means, -means, count)),
            "p_difference": (paired_dims, _square(corrected, corrected, count)),
            "p_difference_uncorrected": (paired_dims, _square(p, p, count)),
        }
        if self.bootstrap and above.ndim == 2:
            bounds = self._interval(above[:, first] - above[:, second]).T
            square = _square(bounds, -bounds[:, ::-1], count)
            differences["difference_interval"] = (
                ("bound", *paired_dims),
                square.transpose(2, 0, 1),
            )
        return differences

    def _signed(self, values: np.ndarray) -> np.ndarray:
        """Each subject's share of the test's z, so that the z is their sum."""
        signed = (
            np.sign(np.nan_to_num(values)) if self.test == "sign" else group.signed_ranks(values)
        )
        shares = signed / np.maximum(np.sqrt((signed**2).sum(0)), 1)
        return shares.reshape(len(values), -1, values.shape[-1])

    def _corrected(
        self, values: np.ndarray, uncorrected: np.ndarray, dims: tuple
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        if "time" not in dims or self.method == "none":
            return uncorrected, []
        if not self.correction.needs_null:
            return np.stack([fdr(p) for p in uncorrected]), []
        corrected, extremes = np.empty_like(uncorrected), []
        for model, p in enumerate(uncorrected):
            shares = self._signed(values[:, model])
            extremes.append(self._flipped_extremes(shares))
            z = np.where(np.isnan(p), np.nan, shares.sum(0))
            corrected[model] = self.correction.p_values(z, None, extremes[-1]).reshape(p.shape)
        return corrected, extremes

    def _flipped_extremes(self, shares: np.ndarray) -> np.ndarray:
        flat = shares.reshape(len(shares), -1)
        batch, extremes = max(1, _NULL_POINTS_AT_ONCE // flat.shape[1]), []
        for start in range(0, self.permutations, batch):
            numbers = range(start, min(start + batch, self.permutations))
            null = draws.signs(self.seed, "subject signs", numbers, len(shares)) @ flat
            extremes.append(self.correction.extremes(null.reshape(-1, *shares.shape[1:])))
        return np.concatenate(extremes)

    def _clusters(
        self, above: np.ndarray, mean: xr.DataArray, extremes: list[np.ndarray]
    ) -> xr.Dataset:
        clusters = {
            label: self.correction.clusters(self._signed(above[:, model]).sum(0), extremes[model])
            for model, label in enumerate(mean["model"].values)
        }
        return intervals.cluster_table(mean, clusters)

    def _timing(
        self, score: xr.DataArray, mean: xr.DataArray, significant: xr.DataArray
    ) -> xr.Dataset:
        table = intervals.interval_table(mean, significant, self.min_duration)
        times, starts = score["time"].values, table["interval_start"].values
        labels = table["interval_model"].values
        onsets = [min(starts[labels == label], default=np.nan) for label in score["model"].values]
        courses = score.mean("channel").values if "channel" in score.dims else score.values
        defined = np.isfinite(courses).any((0, 2))
        peaks = times[np.nansum(courses, 0).argmax(1)]
        timing = {
            "onset_time": ("model", onsets),
            "peak_time": ("model", np.where(defined, peaks, np.nan)),
        }
        if self.bootstrap:
            weights = self._weights(len(courses))
            resampled = [times[group.bootstrap_peaks(c, weights)] for c in courses.swapaxes(0, 1)]
            bounds = group.percentile_interval(np.array(resampled), self.alpha)
            bounds[:, ~defined | (len(courses) < 2)] = np.nan
            return table.assign(timing | {"peak_time_interval": (("bound", "model"), bounds)})
        return table.assign(timing)


def _ordered(values: xr.DataArray) -> xr.DataArray:
    return values.transpose("subject", "model", "channel", "time", missing_dims="ignore")


def _square(upper: np.ndarray, lower: np.ndarray, count: int) -> np.ndarray:
    first, second = np.triu_indices(count, 1)
    square = np.full((count, count, *upper.shape[1:]), np.nan)
    square[first, second], square[second, first] = upper, lower
    return square
