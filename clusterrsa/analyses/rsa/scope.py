"""What the stages of one analysis share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from clusterrsa.analyses.rsa.recipe import Recipe
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.cross_time import unfolded
from clusterrsa.labelled.nulls import MapTest
from clusterrsa.stage import Span, Stage

MAP = ("time", "channel")
# The label of the fitted mixture, which comes after the models'.
MIXTURE = "mixture"
Subjects = Mapping[str, xr.Dataset]
# Seconds on one core to rank a value, to pass over a value, and to multiply and add.
RANK, PASS, PRODUCT = 8e-9, 1.5e-9, 5e-11
# Whitening pairs of which some are missing takes an eigendecomposition (word, word): its seconds
# for each word cubed, and its bytes for each pair.
_DECOMPOSING, _DECOMPOSED_PAIR = 2e-10, 96


def as_map(values: np.ndarray, test: MapTest) -> np.ndarray:
    """A stage's values (..., time, channel) as the maps (..., row, time) that a `Tally` takes."""
    if test.plane:
        return unfolded(values[..., 0], -1)
    return values.swapaxes(-1, -2)


@dataclass(frozen=True)
class Scope:
    """The stages that give the subjects' geometry, and each model's pairs by its label.

    `mixture` is the stage that fits a mixture of the models, if there is one to score.
    """

    name: str
    recipe: Recipe
    comparator: Comparator
    geometry: Stage
    models: dict[str, Stage]
    covariates: list[Stage]
    mixture: Stage | None = None

    @property
    def subjects(self) -> int:
        return len(self.geometry.subjects or ())

    @property
    def labels(self) -> list[str]:
        """All that is scored."""
        return [*self.models, *[MIXTURE] * bool(self.mixture)]

    def comparing(self, pairs: int) -> float:
        """Bytes that a comparison with all the models holds."""
        whitening = _DECOMPOSED_PAIR * (self.comparator.statistic == "whitened")
        return pairs * (64 * (len(self.labels) + len(self.covariates) + 1) + whitening)

    def across_subjects(
        self,
        task: str,
        function: Callable[..., Any],
        parameters: Mapping[str, Any],
        *,
        with_models: bool,
        with_mixture: bool = False,
        memory: float = 0,
        seconds: float = 0,
        span: Span | None = None,
        disk: float = 0,
    ) -> Stage:
        """A stage that goes through the subjects one by one."""
        inputs: dict[str, Any] = {"geometry": self.geometry, "covariates": self.covariates}
        if with_mixture and self.mixture:
            assert span and self.mixture.span
            inputs["mixture"] = self.mixture
            # Its predictions take about what its fit did.
            fit = self.mixture.span
            span = replace(
                span, memory=span.memory + fit.memory, seconds=span.seconds + fit.seconds
            )
        if self.comparator.statistic == "whitened" and self.recipe.estimator == "crossblock":
            seconds += self.subjects * _DECOMPOSING * len(self.recipe.words) ** 3
        return Stage(
            f"{self.name}: {task}",
            function,
            inputs | ({"models": list(self.models.values())} if with_models else {}),
            {"comparator": self.comparator, **parameters},
            span=span,
            memory=memory + self.comparing(self.recipe.pairs),
            seconds=seconds + 0.002 * self.subjects,
            disk=disk,
        )

    def over_time(self, memory: float, seconds: float) -> Span:
        """The span of times, given bytes for each time, and seconds for each time and subject."""
        return Span("time", self.recipe.grid[0], memory, seconds * self.subjects)
