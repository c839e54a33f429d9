"""All that decides the neural side of an analysis. No model has a part in it."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from clusterrsa.kernels.metrics import Metric
from clusterrsa.labelled.montages import links_among
from clusterrsa.labelled.trials import View

FEWEST_WORDS, MOST_WORDS = 3, 10_000


@dataclass(frozen=True)
class Patches:
    """Windows of `width` samples from each of `starts`, on all channels or around each one.

    `starts` count from the view's first sample, and `times` are the windows' centres. `dims` are
    the dimensions that results keep. `rate` is the signal's, in samples per second. `links`
    are the neighbours that the user gave, in the place of those by `positions`.

    With `cells` (2, cell), each window is averaged, and each list of similarities compares the two
    windows of a cell. Those lists then take the place of times in all stages but the last.
    """

    dims: tuple[str, ...]
    starts: range
    width: int
    times: np.ndarray
    rate: float
    positions: np.ndarray | None = None
    radius: float | None = None
    links: np.ndarray | None = None
    cells: np.ndarray | None = None

    @property
    def sites(self) -> int:
        return 1 if self.positions is None else len(self.positions)


@dataclass(frozen=True)
class Recipe:
    """The words, the signal and the estimate.

    Attributes
    ----------
    drawn
        The trials of each word that make each of the `repeats`, or None for all.
    remove_shared, remove_overlap, whiten
        The steps of the same settings.
    remove_drift
        Whether the similarity that the words' order gives is fitted and removed. `crossblock`
        leaves none.
    emphasis
        (time): how much each sample of a whitened waveform counts, or None if all count alike.
    halves
        Whether the two `repeats` are the even and the odd blocks of the session.
    """

    words: tuple[str, ...]
    view: View
    patches: Patches
    metric: Metric
    estimator: str
    blocks: int
    drawn: int | None
    repeats: int
    seed: int
    remove_shared: bool = False
    remove_overlap: bool = False
    remove_drift: bool = False
    whiten: bool = False
    emphasis: np.ndarray | None = None
    halves: bool = False

    def own(self, trials: xr.Dataset) -> "Recipe":
        """The recipe on the channels that one subject has."""
        recorded, patches = self.view.recorded(trials), self.patches
        if patches.positions is not None:
            patches = replace(patches, positions=patches.positions[recorded])
        if patches.links is not None:
            patches = replace(patches, links=links_among(patches.links, recorded))
        return replace(self, view=self.view.own(trials), patches=patches)

    @property
    def waveform(self) -> bool:
        return not self.patches.dims

    @property
    def whitens_samples(self) -> bool:
        """Over time only the channels are whitened, so that effects keep their timing."""
        return self.whiten and self.waveform and self.patches.width > 1

    @property
    def pairs(self) -> int:
        return len(self.words) * (len(self.words) - 1) // 2

    @property
    def grid(self) -> tuple[int, int, int]:
        """The number of similarity matrices by time, channel and repeat."""
        cells = self.patches.cells
        times = len(self.patches.starts) if cells is None else cells.shape[1]
        return times, self.patches.sites, self.repeats

    @property
    def plane(self) -> bool:
        return "other_time" in self.patches.dims

    @property
    def points(self) -> int:
        """The size of one model's map in the result."""
        if self.plane:
            return len(self.patches.times) ** 2
        return len(self.patches.times) * self.patches.sites

    @property
    def per_time(self) -> int:
        """The number of a subject's similarities at one time."""
        return self.patches.sites * self.repeats * self.pairs
