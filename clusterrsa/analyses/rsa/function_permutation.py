"""The test over words under a user's comparator, which is called for every relabelling."""

from dataclasses import replace

import numpy as np
import xarray as xr

from clusterrsa.analyses.rsa import scoring_costs
from clusterrsa.analyses.rsa.scope import MAP, Scope, Subjects
from clusterrsa.analyses.rsa.scoring import model_values, on_map, rows_of
from clusterrsa.kernels import draws, group
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.relabelling import word_count
from clusterrsa.kernels.user_functions import relabelled_scores
from clusterrsa.labelled.group import GroupTests
from clusterrsa.stage import Span, Stage

# Scores that are equal in theory differ by this share of their size, and count as ties.
_TIE = 1e-9


def function_permutation_stages(scope: Scope, tests: GroupTests, apart: bool) -> list[Stage]:
    """A stage for each model, with the variables of `permutation.permute`."""
    cost = scoring_costs.function_permutation(scope, draws.BATCH)
    counts = ("reached", "subject_reached")
    span = Span("permutation", tests.permutations, 8, cost.seconds, draws.BATCH, counts)
    # A change to these settings of the other tests should not repeat the permutations.
    tests = replace(tests, test="wilcoxon", bootstrap=0, alpha=0, min_duration=0)
    return [
        Stage(
            f"{scope.name}: permutations of {label}",
            permute_with_function,
            {"geometry": scope.geometry, "model": model},
            {"comparator": scope.comparator, "apart": apart, "tests": tests},
            span=span,
            memory=cost.memory,
        )
        for label, model in scope.models.items()
    ]


def permute_with_function(
    geometry: Subjects,
    model: xr.Dataset,
    comparator: Comparator,
    tests: GroupTests,
    apart: bool,
    span: range,
) -> xr.Dataset:
    """How often the relabelled scores reach the observed ones, and each null map's extreme."""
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
    if tests.correction.needs_null:
        # Separate draws put all points on one scale, which is the same in every shard.
        sample = draws.permutations(tests.seed, "null scale", range(draws.BATCH), words)
        null = group.mean(scores(sample))
        centre, spread = null.mean(0), null.std(0)
        spread[spread == 0] = np.nan

    reached = np.zeros(observed.shape[1:], int)
    own_reached = np.zeros((len(geometry), *reached.shape), int)
    extremes = np.zeros(len(span))
    for start in range(0, len(span), draws.BATCH):
        batch = slice(start, start + draws.BATCH)
        own_null = scores(draws.permutations(tests.seed, "word labels", span[batch], words))
        null = group.mean(own_null)
        reached += _reaches(null, observed).sum(0)
        own_reached += _reaches(own_null, own_observed).sum(1)
        if tests.correction.needs_null:
            z = (null - centre) / spread
            extremes[batch] = tests.correction.extremes(z.transpose(0, 2, 1))
    return xr.Dataset(
        {
            "z": (MAP, ((observed - centre) / spread)[0]),
            "reached": (MAP, reached),
            "subject_reached": (("subject", *MAP), own_reached if apart else own_reached[:0]),
            "extreme": ("permutation", extremes),
        }
    )


def _reaches(null: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """An undefined null score counts against the finding."""
    return ~(null < observed - _TIE * np.abs(observed))
