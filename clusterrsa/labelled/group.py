"""Everything that is concluded from subjects' scores. All kinds of analysis share it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import xarray as xr

from clusterrsa.kernels import group
from clusterrsa.labelled import differences, intervals, sweeps, timing
from clusterrsa.labelled.flips import (
    FEW_SUBJECTS,
    Statistic,
    flip_count,
    flip_statistic,
    flip_subjects,
    pointwise_p,
    smallest_p,
)
from clusterrsa.labelled.nulls import MapTest, as_maps, in_order
from clusterrsa.labelled.verdict import Verdict, p_attributes
from clusterrsa.schema import Variable

BOUNDS = np.array(["lower", "upper"], object)
# Variables as xarray takes them: the dimensions, the values and perhaps attributes.
Arrays = dict[str, tuple]
# The outputs of a test's null stages, with a tally for each map between them.
Tallies = Sequence[xr.Dataset]
_INTERVAL_METHOD = "percentile bootstraps over subjects, widened to at least the t interval"

VARIABLES = {
    "score_mean": Variable("Mean score over subjects"),
    "score_interval": Variable("Interval of the mean score, over subjects"),
    "p_group": Variable("p across subjects, corrected within each model or sweep"),
    "p_group_uncorrected": Variable("p across subjects, uncorrected"),
    "p_wilcoxon_uncorrected": Variable("p of the signed-rank test, uncorrected"),
    "p_sign_uncorrected": Variable("Exact p of the sign test, uncorrected"),
    "sign_z": Variable("The sign test's z: (2k - n) / sqrt(n) for k of n subjects above chance"),
    "p_words": Variable("p of the mean score with word labels permuted, corrected like `p_group`"),
    "p_words_uncorrected": Variable("p with word labels permuted, uncorrected"),
    **differences.VARIABLES,
    **timing.VARIABLES,
    **sweeps.VARIABLES,
    **intervals.VARIABLES,
    **intervals.table_variables("words_cluster", "Cluster of the word permutation test"),
}


def estimate_variables(name: str, description: str, units: str = "1") -> dict[str, Variable]:
    """Descriptions for `GroupTests.estimates`."""
    return {
        name: Variable(description, units),
        f"{name}_mean": Variable(f"Mean of `{name}` over subjects", units),
        f"{name}_interval": Variable(f"Interval of the mean of `{name}`, over subjects", units),
    }


def brief_variables(name: str, description: str) -> dict[str, Variable]:
    """Descriptions for `GroupTests.brief`."""
    return {
        **estimate_variables(name, description),
        f"p_{name}": Variable(f"p of `{name}` across subjects, corrected"),
        f"p_{name}_uncorrected": Variable(f"p of `{name}` across subjects, uncorrected"),
    }


@dataclass(frozen=True)
class GroupTests(MapTest):
    """Tests and intervals for labelled scores (subject, model, and perhaps channel and time).

    Attributes
    ----------
    test
        The statistic across subjects.
    bootstrap
        Resamples of subjects for intervals. With 0 there are none.
    min_duration
        Seconds that a significant interval must last to be listed.
    joint
        Whether the correction spans a family of maps, such as the layers of a sweep.

    Examples
    --------
    >>> score = xr.DataArray([[0.1], [0.2], [0.3]], {"subject": list("abc"), "model": ["m"]})
    >>> GroupTests(bootstrap=0).summary(score)["p_group"].item()
    0.125
    """

    test: Statistic = "wilcoxon"
    bootstrap: int = 10_000
    alpha: float = 0.05
    min_duration: float = 0
    joint: bool = True

    @property
    def map_test(self) -> MapTest:
        """What a null stage takes, so that changing the other settings does not repeat it."""
        return MapTest(**{field.name: getattr(self, field.name) for field in fields(MapTest)})

    def attributes(self, subjects: int, **used: Any) -> dict[str, str]:
        """A result's record of what ran, with any further values that the analysis `used`."""
        ran: dict[str, Any] = {"correction": self.method, "permutations": self.permutations}
        ran |= {"bootstrap": self.bootstrap}
        if self.bootstrap:
            ran["interval_method"] = _INTERVAL_METHOD
        flipped = flip_statistic(self.test, subjects, self.method)
        if self.needs_null and (subjects in FEW_SUBJECTS or flipped != self.test):
            ran["flips"] = flip_count(subjects, self.permutations)
            ran["flip_statistic"] = flipped
        return {"correction": self.method, "used": json.dumps(ran | used)}

    def summary(
        self,
        score: xr.DataArray,
        chance: xr.DataArray | float = 0,
        *,
        name: str = "score",
        flips: Tallies = (),
        words: Tallies = (),
        influence: xr.DataArray | None = None,
        compare: bool = True,
    ) -> xr.Dataset:
        """The scores, under `name`, with all of `VARIABLES` that apply.

        Parameters
        ----------
        chance
            The tests are of `score - chance`.
        flips
            The null across subjects. Where it is needed and not given, it is made here.
        words
            The null with words relabelled. A significant interval must then pass both tests.
        influence
            For the comparison of models over words: see `differences.jackknife_p`.
        compare
            Whether the models' scores share a scale, so that they can be compared.
        """
        score = in_order(score)
        above = score - chance
        result = self.estimates(name, score)
        mean = result[f"{name}_mean"]
        verdict = self.across_subjects(above, flips)
        result.update(verdict.variables("p_group", mean, name, "subjects", self.alpha))
        result.update(self._rank_tests(above, name))
        significant = result["p_group"] < self.alpha
        if words:
            relabelled = self.permuted(words, score)
            result.update(relabelled.variables("p_words", mean, name, "words", self.alpha))
            result.update(relabelled.cluster_table("words_cluster", mean))
            significant &= result["p_words"] < self.alpha
        result.update(verdict.cluster_table("cluster", mean))
        if "time" in score.dims:
            result.update(self._timing(score, mean, significant))
        if compare and score.sizes["model"] > 1:
            result.update(self._differences(above, influence))
            result.update(sweeps.sweep_table(above, self.alpha, self.seed))
        return result

    def brief(self, name: str, values: xr.DataArray, flips: Tallies = ()) -> xr.Dataset:
        """Further values of each subject, with their mean, interval and test against zero."""
        result = self.estimates(name, values)
        verdict = self.across_subjects(values, flips)
        mean = result[f"{name}_mean"]
        result.update(verdict.variables(f"p_{name}", mean, name, "subjects", self.alpha))
        return result

    def estimates(self, name: str, values: xr.DataArray) -> xr.Dataset:
        """Like `brief`, with no test."""
        values = in_order(values)
        dims = values.dims[1:]
        estimates: dict = {name: values.variable, f"{name}_mean": (dims, group.mean(values.values))}
        if self.bootstrap:
            about = {"resamples": self.bootstrap, "method": _INTERVAL_METHOD}
            estimates[f"{name}_interval"] = (("bound", *dims), self._interval(values.values), about)
        return xr.Dataset(estimates, {**values.coords, "bound": BOUNDS})

    def across_subjects(
        self, values: xr.DataArray, flips: Tallies = (), joint: Sequence[str] = ()
    ) -> Verdict:
        """The test that the values centre on zero. The correction also spans the `joint` dims."""
        maps, families = as_maps(values), self._families(values, joint)
        p = np.stack([pointwise_p(own, self.test, self.tails) for own in maps.swapaxes(0, 1)])
        lowest = smallest_p(maps, self.test, self.tails)
        joins_scores = self.method == "none" and families is not None and self.permutations > 0
        if not flips and (self.needs_null or joins_scores):
            numbers = range(flip_count(len(maps), self.permutations))
            flips = [flip_subjects(maps, self.test, self.map_test, numbers)]
        if not flips:
            return Verdict(self, p, None, families, lowest)
        if self.needs_null:
            lowest = smallest_p(maps, "sign", self.tails)
        return Verdict.of(flips, self, families).with_uncorrected(p, lowest)

    def permuted(self, tallies: Tallies, like: xr.DataArray, joint: Sequence[str] = ()) -> Verdict:
        """Any other permutation test, of maps that are labelled as `like` is."""
        return Verdict.of(tallies, self, self._families(like, joint))

    def stated(
        self,
        name: str,
        verdict: Verdict,
        effect: xr.DataArray,
        tested: str,
        resampled: str,
        prefix: str = "",
    ) -> xr.Dataset:
        """The p-values `name` of an effect, and the tables `prefix` + `interval` and `cluster`."""
        result = verdict.variables(name, effect, tested, resampled, self.alpha)
        result.update(verdict.cluster_table(f"{prefix}cluster", effect))
        if "time" in effect.dims:
            significant, table = result[name] < self.alpha, f"{prefix}interval"
            result.update(intervals.interval_table(effect, significant, self.min_duration, table))
        return result

    def _families(self, values: xr.DataArray, joint: Sequence[str]) -> np.ndarray | None:
        """None where every map stands alone."""
        families = sweeps.families(in_order(values), joint)
        return families if self.joint and len(set(families)) < len(families) else None

    def _weights(self, subjects: int) -> np.ndarray:
        return group.resample_weights(subjects, self.bootstrap, self.seed)

    def _interval(self, values: np.ndarray) -> np.ndarray:
        return group.mean_interval(values, self._weights(len(values)), self.alpha)

    def _rank_tests(self, values: xr.DataArray, tested: str) -> Arrays:
        dims, two_sided = values.dims[1:], self.tails == 2
        testable = smallest_p(values.values, "sign", self.tails) < self.alpha
        about = p_attributes(tested, "subjects", self.tails, "none", testable)
        p_sign, z = group.sign_test(values.values, two_sided)
        return {
            "p_wilcoxon_uncorrected": (dims, group.wilcoxon(values.values, two_sided), about),
            "p_sign_uncorrected": (dims, p_sign, about),
            "sign_z": (dims, z),
        }

    def _timing(
        self, score: xr.DataArray, mean: xr.DataArray, significant: xr.DataArray
    ) -> xr.Dataset:
        result = intervals.interval_table(mean, significant, self.min_duration)
        if "other_time" in score.dims:
            return result
        result["onset_time"] = "model", timing.onsets(result, score["model"].values)
        result.update(timing.latencies(score, self._weights(len(score)), self.alpha, self.tails))
        return result

    def _differences(self, score: xr.DataArray, influence: xr.DataArray | None) -> xr.Dataset:
        difference = differences.mean_differences(score)
        result = differences.paired_tests(
            "p_difference", score, "difference", self.test, self.alpha
        )
        result["difference"] = difference
        if influence is not None:
            result.update(differences.word_tests(difference, influence, self.alpha))
        if self.bootstrap and score.ndim == 2:
            paired = np.concatenate(list(differences.paired_differences(score.values)), 1)
            bounds = self._interval(paired).T
            square = differences.square(bounds, -bounds[:, ::-1], score.sizes["model"])
            dims, about = ("bound", *difference.dims), {"method": _INTERVAL_METHOD}
            result["difference_interval"] = dims, square.transpose(2, 0, 1), about
        return result
