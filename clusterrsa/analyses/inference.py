"""The parameters of corrections, and of inference across subjects who each have a score."""

from typing import Literal

import numpy as np
from pydantic import Field

from clusterrsa.analyses.base import Analysis, Significance
from clusterrsa.analyses.materials import Materials
from clusterrsa.errors import InputError
from clusterrsa.labelled.channels import known_positions, locate
from clusterrsa.labelled.correction import NEEDS_NEIGHBOURS, Method
from clusterrsa.labelled.group import GroupTests

MOST_DRAWS = 10_000_000


class CorrectionChoice(Significance):
    """How the many tests in a time course or a map are corrected."""

    correction: Method | None = Field(
        default=None,
        description="Correction within each model's map. Default: `fdr` over time, and `cluster` "
        "over channels and time, or `max` if a channel has no position.",
    )
    cluster_alpha: float = Field(
        default=0.05, gt=0, lt=0.5, description="The pointwise p under which points join a cluster."
    )
    min_duration: float = Field(
        default=0, ge=0, description="Seconds that a significant interval must last to be listed."
    )

    def settle_correction(
        self, usual: Method, channels: tuple[str, ...], stored: np.ndarray
    ) -> tuple[Method, np.ndarray | None]:
        """The method, and the channels' positions if it needs them."""
        method, tuned = self.correction or usual, "cluster_alpha" in self.model_fields_set
        if tuned and method != "cluster":
            raise InputError('cluster_alpha applies only with correction = "cluster".')
        if method not in NEEDS_NEIGHBOURS or not channels:
            return method, None
        asked = tuned or (self.correction and "correction" in self.model_fields_set)
        if not asked and len(channels) > 1 and np.isnan(known_positions(channels, stored)).any():
            return "max", None
        return method, locate(channels, stored)

    def correction_notes(self, settled: Method) -> list[str]:
        if settled == "max" and self.correction != "max":
            return ['Some channels have no position, so the correction is "max".']
        return []


class GroupTesting(CorrectionChoice):
    """How subjects' scores are tested."""

    test: Literal["wilcoxon", "sign"] = Field(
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
        self, seed: int, over_time: bool, channels: tuple[str, ...], stored: np.ndarray
    ) -> GroupTests:
        """The tests for scores that run over time or not, and over channels at these positions."""
        self._refuse_idle_settings(over_time)
        method, positions = self.settle_correction(
            "cluster" if channels and self.permutations else "fdr", channels, stored
        )
        usual = 10_000 if over_time else 100_000
        return GroupTests(
            test=self.test,
            method=method if over_time else "none",
            cluster_alpha=self.cluster_alpha,
            permutations=self.permutations,
            bootstrap=usual if self.bootstrap is None else self.bootstrap,
            alpha=self.alpha,
            min_duration=self.min_duration,
            seed=seed,
            channels=channels,
            positions=positions,
        )

    def _refuse_idle_settings(self, over_time: bool) -> None:
        if not over_time and (self.correction not in (None, "none") or self.min_duration):
            raise InputError(
                "correction and min_duration apply to results over time, and this analysis gives "
                "one score for each model. Remove them."
            )
        if self.correction not in (None, "none", "fdr") and not self.permutations:
            raise InputError(f'correction = "{self.correction}" needs permutations above 0.')


class GroupInference(GroupTesting, Analysis):
    """An analysis whose last stage summarises scores with `GroupTests`."""

    def group_tests(
        self, materials: Materials, *, over_time: bool, channels: tuple[str, ...] = ()
    ) -> GroupTests:
        return self.tests(materials.seed, over_time, channels, materials.positions_of(channels))
