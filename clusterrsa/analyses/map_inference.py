"""The parameters and shared stages of kinds that test maps over channels and time, two-tailed."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr
from pydantic import Field

from clusterrsa.analyses.base import Analysis
from clusterrsa.analyses.inference import MOST_DRAWS, CorrectionChoice
from clusterrsa.analyses.materials import Materials
from clusterrsa.errors import InputError
from clusterrsa.kernels import draws
from clusterrsa.labelled.correction import Method
from clusterrsa.labelled.intervals import cluster_table, interval_table
from clusterrsa.labelled.map_test import (
    MapTest,
    Tally,
    Verdict,
    batch_size,
    batches,
    cosine_p,
    critical_cosine,
)
from clusterrsa.labelled.trials import View
from clusterrsa.stage import Span, Stage

_SECONDS_PER_PRODUCT = 2.5e-11
_SECONDS_PER_POINT = {"cluster": 3e-9, "tfce": 4e-8}


class MapInference(CorrectionChoice, Analysis):
    """An analysis whose maps are tested by permutation."""

    permutations: int = Field(
        1000, ge=0, le=MOST_DRAWS, description="Draws for permutation tests. 0 turns them off."
    )
    correction: Method = Field(
        "cluster",
        description="Correction within each map. The default gives way to `max` if a channel has "
        "no position.",
    )

    def map_test(self, materials: Materials, view: View, *, needed: bool = True) -> MapTest:
        """The test for maps of this view. Positions matter only if it is `needed`."""
        idle = sorted({"correction", "cluster_alpha", "min_duration"} & self.model_fields_set)
        if idle and not self.permutations:
            raise InputError(f"{idle[0]} needs permutations above 0. Remove one of them.")
        tested = view.channels if needed and self.permutations else ()
        method, positions = self.settle_correction(
            "cluster", tested, materials.positions_of(tested)
        )
        return MapTest(
            method,
            self.alpha,
            self.cluster_alpha,
            self.permutations,
            materials.seed,
            view.channels,
            positions,
        )


def map_coordinates(materials: Materials, view: View) -> dict[str, tuple]:
    """The coordinates of a result's maps."""
    return {
        "channel": ("channel", np.array(view.channels, object)),
        "time": ("time", materials.times[view.samples.start : view.samples.stop]),
        "channel_position": (("channel", "axis"), materials.positions_of(view.channels)),
    }


def null_span(test: MapTest, view: View, rows: int, tallies: Sequence[str] = ("map",)) -> Span:
    """The permutations of a stage whose null maps are each a mix of `rows` maps."""
    per_point = rows * _SECONDS_PER_PRODUCT + _SECONDS_PER_POINT.get(test.method, 5e-10)
    return Span(
        "permutation",
        test.permutations,
        memory=32 * len(tallies),
        seconds=view.size * per_point + rows * 5e-8,
        step=batch_size(view.size),
        summed=tuple(f"{name}_counts" for name in tallies),
    )


def null_memory(view: View, rows: int, buffers: int = 1) -> float:
    """Peak bytes of such a stage, apart from the maps that it mixes."""
    batch = batch_size(view.size)
    return 4 * buffers * batch * view.size + 200 * view.size + 64 * (batch + 200) * rows + 2e7


def flip_stages(
    name: str, by_subject: Stage, variable: str, labels: Sequence[str], test: MapTest, view: View
) -> list[Stage]:
    """A test across subjects for each of the maps (label, channel, time) in their `variable`."""
    count = len(by_subject.subjects or ())
    return [
        Stage(
            f"{name}: flip subjects for {label}",
            flip_subjects,
            {"subjects": by_subject},
            {"variable": variable, "position": position, "test": test},
            span=null_span(test, view, count),
            memory=null_memory(view, count) + 16 * view.size * (count + 2 * len(labels)),
            seconds=0.005 * count,
            disk=12 * view.size,
        )
        for position, label in enumerate(labels)
        if test.permutations and count > 1
    ]


def flip_subjects(
    subjects: Mapping[str, xr.Dataset], variable: str, position: int, test: MapTest, span: range
) -> xr.Dataset:
    """The null of a one-sample t-test on one of each subject's maps, by flipping their signs.

    Flips leave the sum of squares as it is, so the sum over its root orders maps as t does.
    """
    maps = np.stack([subjects[name][variable].values[position].copy() for name in sorted(subjects)])
    present = np.isfinite(maps).sum(0)
    maps = np.nan_to_num(maps.astype(np.float32, copy=False), copy=False)
    root = np.sqrt(np.einsum("sct,sct->ct", maps, maps))
    defined = (present > 1) & (root > 0)
    maps /= np.where(defined, root, np.inf)
    observed = np.where(defined, maps.sum(0), np.nan)
    tally = Tally(observed, test, critical_cosine(max(1, present.max() - 1)))
    for numbers in batches(span, root.size):
        signs = draws.signs(test.seed, "subject signs", numbers, len(maps))
        tally.add_mixes(signs.astype(np.float32), maps.reshape(len(maps), -1))
    # A few subjects have too few flips for the small p-values that FDR needs, so these are t's.
    p = cosine_p(observed / np.sqrt(np.maximum(present, 1)), present - 1)
    return tally.block().assign(map_p=(("map_row", "time"), p))


def significance(
    name: str,
    effect: xr.DataArray,
    verdicts: Sequence[Verdict],
    test: MapTest,
    min_duration: float,
    prefix: str = "",
) -> xr.Dataset:
    """The p-values `name` of maps (label, channel, time), with their intervals and clusters."""
    p = effect.copy(data=np.stack([verdict.corrected() for verdict in verdicts]))
    uncorrected = effect.copy(data=np.stack([verdict.uncorrected for verdict in verdicts]))
    result = interval_table(effect, p < test.alpha, min_duration, f"{prefix}interval")
    if test.method == "cluster":
        labels = effect[effect.dims[0]].values
        clusters = {label: v.clusters() for label, v in zip(labels, verdicts, strict=True)}
        result.update(cluster_table(effect, clusters, f"{prefix}cluster", str(effect.dims[0])))
    return result.assign({name: p.variable, f"{name}_uncorrected": uncorrected.variable})
