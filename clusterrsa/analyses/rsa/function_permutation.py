"""The test over words under a user's comparator, which is called for every relabelling."""

import numpy as np
import xarray as xr

from clusterrsa.analyses.rsa import scoring_costs
from clusterrsa.analyses.rsa.permutation import COUNTS
from clusterrsa.analyses.rsa.scope import MAP, Scope, Subjects, as_map
from clusterrsa.analyses.rsa.scoring import model_values, on_map, rows_of
from clusterrsa.kernels import draws, group
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.relabelling import word_count
from clusterrsa.kernels.user_functions import relabelled_scores
from clusterrsa.labelled.group import GroupTests
from clusterrsa.labelled.nulls import MapTest, Tally
from clusterrsa.stage import Span, Stage

# Scores that are equal in theory differ by this share of their size, and count as ties.
_TIE = 1e-9


def function_permutation_stages(scope: Scope, tests: GroupTests, apart: bool) -> list[Stage]:
    """A stage for each model, like `permutation.permutation_stages`."""
    cost = scoring_costs.function_permutation(scope, draws.BATCH)
    span = Span("permutation", tests.permutations, 8, cost.seconds, draws.BATCH, COUNTS)
    return [
        Stage(
            f"{scope.name}: permutations of {label}",
            permute_with_function,
            {"geometry": scope.geometry, "model": model},
            {"comparator": scope.comparator, "apart": apart, "test": tests.map_test},
            span=span,
            memory=cost.memory,
        )
        for label, model in scope.models.items()
    ]


def permute_with_function(
    geometry: Subjects,
    model: xr.Dataset,
    comparator: Comparator,
    test: MapTest,
    apart: bool,
    span: range,
) -> xr.Dataset:
    """The tally of one model's null, and how often it reaches each subject's own score."""
    values = model_values(model, comparator)
    words = word_count(len(values))

    def scores(orders: np.ndarray) -> np.ndarray:
        """(subject, order, time, channel)."""
        assert comparator.function
        found = []
        for own in geometry.values():
            kept = own.variables["kept"].values
            flat = relabelled_scores(comparator.function, rows_of(own), kept, values, orders)
            found.append(np.moveaxis(on_map(flat.T, own), -1, 0))
        return np.array(found)

    own_observed = scores(np.arange(words, dtype=np.int32)[None])
    observed = group.mean(own_observed)
    centre, spread = np.zeros(observed.shape), np.ones(observed.shape)
    if test.method != "fdr":
        # Separate draws put all points on one scale, which is the same in every shard.
        sample = draws.permutations(test.seed, "null scale", range(draws.BATCH), words)
        null = group.mean(scores(sample))
        centre, spread = null.mean(0), null.std(0)
        spread[spread == 0] = np.nan

    def as_z(means: np.ndarray) -> np.ndarray:
        return as_map((means - centre) / spread, test)

    (z,) = as_z(observed)
    tally = Tally(z, test)
    own_reached = np.zeros((len(geometry), *observed.shape[1:]), int)
    for start in range(0, len(span), draws.BATCH):
        numbers = span[start : start + draws.BATCH]
        own_null = scores(draws.permutations(test.seed, "word labels", numbers, words))
        null = as_z(group.mean(own_null))
        # An undefined null score counts against the finding.
        tally.add(np.where(np.isnan(null), np.nan_to_num(z), null))
        own_reached += _reaches(own_null, own_observed).sum(1)
    if not apart:
        own_reached = own_reached[:0]
    return tally.dataset().assign(subject_reached=(("subject", *MAP), own_reached))


def _reaches(null: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """An undefined null score counts against the finding."""
    return ~(null < observed - _TIE * np.abs(observed))
