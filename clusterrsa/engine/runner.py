"""What the pipeline asks of the engine."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from clusterrsa.stage import Stage

if TYPE_CHECKING:
    import xarray as xr


class Runner(Protocol):
    """Computes stages, and gives back their datasets."""

    def compute(self, stages: Sequence[Stage], *, here: bool = False) -> None:
        """Compute the stages, and whatever they need that is not there yet.

        With `here`, the work is done in this process and no cluster starts.
        """

    def read(self, stage: Stage, subject: str | None = None) -> xr.Dataset:
        """The dataset of a stage that has been computed."""
