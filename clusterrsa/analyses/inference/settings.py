"""The settings of tests and corrections, and the `GroupTests` that they come to."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from clusterrsa.analyses.base import Analysis, SignalChoice, Significance
from clusterrsa.analyses.conditions import described_trials
from clusterrsa.analyses.inference.maps import check_shared, map_links
from clusterrsa.analyses.materials import Materials
from clusterrsa.errors import InputError
from clusterrsa.labelled.channels import known_positions, locate
from clusterrsa.labelled.correction import NEEDS_NEIGHBOURS, Method
from clusterrsa.labelled.flips import FEW_SUBJECTS, Statistic
from clusterrsa.labelled.group import GroupTests
from clusterrsa.labelled.trials import View
from clusterrsa.labelled.verdict import SMALL_EFFECT
from clusterrsa.settings import OneOrMore

MOST_DRAWS = 10_000_000


class CorrectionChoice(Significance):
    """How the many tests in a time course or a map are corrected."""

    correction: Method | None = Field(
        default=None,
        description="Correction within each model's map. Default: `fdr` over time, or `cluster` "
        "with 5 to 7 subjects; `cluster` over channels, or `max` if a channel has no position.",
    )
    cluster_alpha: float = Field(
        default=0.05, gt=0, lt=0.5, description="The pointwise p under which points join a cluster."
    )
    min_duration: float = Field(
        default=0, ge=0, description="Seconds that a significant interval must last to be listed."
    )

    def settle_correction(
        self, usual: Method, channels: tuple[str, ...], stored: np.ndarray, links: np.ndarray | None
    ) -> dict[str, Any]:
        """The `method` and, if that needs neighbours, their `links` or else the `positions`."""
        method = self.correction or usual
        tuned = "cluster_alpha" in self.model_fields_set
        if tuned and method != "cluster":
            raise InputError('cluster_alpha applies only with correction = "cluster".')
        if method not in NEEDS_NEIGHBOURS or not channels:
            return {"method": method}
        if links is not None:
            return {"method": method, "links": links}
        asked = tuned or (self.correction and "correction" in self.model_fields_set)
        if not asked and len(channels) > 1 and np.isnan(known_positions(channels, stored)).any():
            return {"method": "max"}
        return {"method": method, "positions": locate(channels, stored)}

    def correction_notes(self, settled: Method) -> list[str]:
        """What the user should know of the method that `settle_correction` gave."""
        if settled == "max" and self.correction != "max":
            return ['Some channels have no position, so the correction is "max".']
        return []


class GroupTesting(CorrectionChoice):
    """How subjects' scores are tested."""

    test: Statistic = Field(
        default="wilcoxon", description="The test behind `p_group` and the tests between models."
    )
    permutations: int = Field(
        default=10_000,
        ge=0,
        le=MOST_DRAWS,
        description="Draws for permutation tests. 0 turns them off, and makes `fdr` the default.",
    )
    bootstrap: int | None = Field(
        default=None,
        ge=0,
        le=MOST_DRAWS // 10,
        description="Resamples of subjects for intervals. 0 turns them off. Default: 100,000, "
        "or 10,000 for results over time.",
    )

    def tests(
        self,
        seed: int,
        over_time: bool,
        channels: tuple[str, ...],
        stored: np.ndarray,
        *,
        subjects: int = 0,
        tails: int = 1,
        links: np.ndarray | None = None,
        one_point: bool = False,
    ) -> GroupTests:
        """The tests for scores that run over time or not, and over channels at these positions."""
        is_map = over_time or bool(channels)
        self._refuse_idle_settings(over_time, is_map)
        # The smallest p of few subjects is too large to survive FDR.
        by_clusters = self.permutations and (channels or subjects in FEW_SUBJECTS)
        usual: Method = "cluster" if by_clusters and is_map else "fdr"
        if one_point and "cluster_alpha" not in self.model_fields_set:
            usual = "none"
        correction = self.settle_correction(usual, channels, stored, links)
        usual_bootstrap = 10_000 if is_map else 100_000
        return GroupTests(
            **(correction if is_map else {"method": "none"}),
            tails=tails,
            cluster_alpha=self.cluster_alpha,
            permutations=self.permutations,
            seed=seed,
            channels=channels,
            test=self.test,
            bootstrap=usual_bootstrap if self.bootstrap is None else self.bootstrap,
            alpha=self.alpha,
            min_duration=self.min_duration,
            joint=self.correction != "none",
        )

    def _refuse_idle_settings(self, over_time: bool, is_map: bool) -> None:
        idle_correction = not is_map and self.correction not in (None, "none")
        if idle_correction or (self.min_duration and not over_time):
            raise InputError(
                "correction and min_duration apply to results over time, and this analysis gives "
                "one score for each model. Remove them."
            )
        if self.correction not in (None, "none", "fdr") and not self.permutations:
            raise InputError(f'correction = "{self.correction}" needs permutations above 0.')


class BetweenChoice(Analysis):
    """An analysis whose subjects can be compared."""

    between: str | None = Field(
        default=None,
        description="A column of the subjects' table: groups to compare, or a number such as age. "
        "A trial column with one value in each subject serves too.",
    )
    subject_covariates: OneOrMore[str] = Field(
        default=(), description="Other such columns, whose share `between` removes."
    )

    @model_validator(mode="after")
    def _covariates_need_between(self) -> Self:
        if self.subject_covariates and self.between is None:
            raise ValueError("subject_covariates applies only with between; remove it")
        return self

    def comparison_tests(self, tests: GroupTests, smallest_p: float) -> GroupTests:
        """The two-tailed tests for a comparison whose pointwise p cannot be below `smallest_p`."""
        by_default = getattr(self, "correction", None) is None and tests.permutations
        if by_default and tests.method == "fdr" and smallest_p >= SMALL_EFFECT * self.alpha:
            tests = replace(tests, method="cluster")
        return replace(tests, tails=2)


class ConditionChoice(BetweenChoice):
    """An analysis whose trials can be sorted into conditions."""

    # False for a kind that handles `by` itself, in one pass over the trials.
    runs_each_condition: ClassVar[bool] = True
    # True for a kind that fits overlapping words together. Trials that were left out from among
    # them would be noise, so conditions are then matched by whole stretches.
    fits_neighbours: ClassVar[bool] = False

    by: OneOrMore[str] | None = Field(
        default=None,
        description="Trial columns whose values make conditions. Each gets its own result, and "
        "they are compared within subjects.",
    )

    def sortable_trials(self, materials: Materials) -> pd.DataFrame:
        """The trials that `subset` and `by` choose from, with `subject`, `event` and `word`."""
        return described_trials(materials)

    def reference_trials(self, materials: Materials, chosen: pd.DataFrame) -> pd.DataFrame:
        """Further trials that the `chosen` ones cannot be analysed without."""
        return chosen[:0]


class GroupInference(GroupTesting, ConditionChoice):
    """An analysis in which each subject has a score for each model."""

    def group_tests(
        self,
        materials: Materials,
        *,
        over_time: bool,
        channels: tuple[str, ...] = (),
        tails: int = 1,
    ) -> GroupTests:
        """The tests for this study's scores, which may run over time and over `channels`."""
        check_shared(materials, channels)
        stored, subjects = materials.positions_of(channels), len(materials.subjects)
        links = map_links(materials, channels)
        samples = len(self.view(materials).samples) if isinstance(self, SignalChoice) else 0
        one_point = len(channels) < 2 and (samples == 1 or not over_time)
        return self.tests(
            materials.seed,
            over_time,
            channels,
            stored,
            subjects=subjects,
            tails=tails,
            links=links,
            one_point=one_point,
        )


class MapInference(CorrectionChoice, ConditionChoice):
    """An analysis whose maps have a sign, and are tested by permutation with two tails."""

    permutations: int = Field(
        1000, ge=0, le=MOST_DRAWS, description="Draws for permutation tests. 0 turns them off."
    )
    correction: Method = Field(
        "cluster",
        description="Correction within each map. The default gives way to `max` if a channel has "
        "no position.",
    )

    def map_tests(self, materials: Materials, view: View, *, needed: bool = True) -> GroupTests:
        """The tests for maps of this view. Positions matter only if they are `needed`."""
        idle = sorted({"correction", "cluster_alpha", "min_duration"} & self.model_fields_set)
        if idle and not self.permutations:
            raise InputError(f"{idle[0]} needs permutations above 0. Remove one of them.")
        tested = view.channels if needed and self.permutations else ()
        stored = materials.positions_of(tested)
        check_shared(materials, view.channels)
        correction = self.settle_correction("cluster", tested, stored, map_links(materials, tested))
        joint = correction["method"] != "none"
        if view.size == 1 and not {"correction", "cluster_alpha"} & self.model_fields_set:
            correction = {"method": "none"}
        return GroupTests(
            **correction,
            tails=2,
            cluster_alpha=self.cluster_alpha,
            permutations=self.permutations,
            seed=materials.seed,
            channels=view.channels,
            test="t",
            bootstrap=0,
            alpha=self.alpha,
            min_duration=self.min_duration,
            joint=joint,
        )
