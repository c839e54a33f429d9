"""What the stages of one analysis share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import xarray as xr

from clusterrsa.analyses.rsa.recipe import Recipe
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.stage import Span, Stage

MAP = ("time", "channel")
Subjects = Mapping[str, xr.Dataset]
# Seconds on one core to rank a value, to pass over a value, and to multiply and add.
RANK, PASS, PRODUCT = 8e-9, 1.5e-9, 5e-11


@dataclass(frozen=True)
class Scope:
    """The stages that give the subjects' geometry, and each model's pairs by its label."""

    name: str
    recipe: Recipe
    comparator: Comparator
    geometry: Stage
    models: dict[str, Stage]
    covariates: list[Stage]

    @property
    def subjects(self) -> int:
        return len(self.geometry.subjects or ())

    def comparing(self, pairs: int) -> float:
        """Bytes that a comparison with all the models holds."""
        return 64 * pairs * (len(self.models) + len(self.covariates) + 1)

    def across_subjects(
        self,
        task: str,
        function: Callable[..., Any],
        parameters: Mapping[str, Any],
        *,
        with_models: bool,
        memory: float = 0,
        seconds: float = 0,
        span: Span | None = None,
        disk: float = 0,
    ) -> Stage:
        """A stage that goes through the subjects one by one."""
        inputs: dict[str, Any] = {"geometry": self.geometry, "covariates": self.covariates}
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
