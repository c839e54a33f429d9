"""The test that permutes word labels. One permutation serves all subjects, channels and times."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import xarray as xr

from clusterrsa.analyses.rsa.scope import MAP, PASS, PRODUCT, Scope, Subjects
from clusterrsa.analyses.rsa.scoring import compared, each_subject, on_map, rows_of
from clusterrsa.kernels import draws
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.relabelling import Chance, filled, relabel, square, word_count
from clusterrsa.labelled.group import GroupTests
from clusterrsa.stage import Span, Stage, Stream

# Scores that are equal in theory differ by this much in single precision, and count as ties.
_TIE = 1e-6
_VALUES_AT_ONCE = 10_000_000
# BLAS repacks the patterns for each batch of orders, which fewer would not repay.
_BATCH = 3 * draws.BATCH


def permutation_stages(scope: Scope, tests: GroupTests, apart: bool, groups: int) -> list[Stage]:
    """A stage for each model. The subjects fall into at most `groups` groups."""
    recipe = scope.recipe
    values = recipe.per_time * recipe.grid[0]
    size = 4 * groups * values / recipe.repeats
    directions = scope.across_subjects(
        "pooled subjects",
        summed_directions,
        {"apart": apart},
        with_models=False,
        memory=32 * values + 3 * scope.subjects * recipe.pairs + 2 * size,
        seconds=2 * PASS * values * scope.subjects,
        disk=size,
    )
    seconds = PASS * recipe.pairs + PRODUCT * directions.disk / 4
    counts = ("reached", "subject_reached")
    span = Span("permutation", tests.permutations, 8, seconds, _BATCH, counts)
    # A change to these settings of the other tests should not repeat the permutations.
    tests = replace(tests, test="wilcoxon", bootstrap=0, alpha=0, min_duration=0)
    return [
        Stage(
            f"{scope.name}: permutations of {label}",
            permute,
            {"directions": directions, "model": model, "covariates": scope.covariates},
            {"comparator": scope.comparator, "apart": apart, "tests": tests},
            span=span,
            memory=40 * _VALUES_AT_ONCE + 200 * recipe.pairs + directions.disk,
            version=2,
        )
        for label, model in scope.models.items()
    ]


def summed_directions(
    geometry: Subjects, covariates: list[xr.Dataset], comparator: Comparator, apart: bool
) -> Stream:
    """The subjects' standardised similarities, summed within each group that has the same pairs.

    A score is linear in these, so a group costs no more than one subject. With `apart`, each
    subject is a group.
    """
    groups: dict[object, list[str]] = {}
    masks = []
    for subject, block in geometry.items():
        kept = block.variables["kept"].values
        key = subject if apart else np.packbits(kept).tobytes()
        masks += [] if key in groups else [kept]
        groups.setdefault(key, []).append(subject)

    def pieces() -> Iterator[np.ndarray]:
        blocks = (geometry[subject] for subjects in groups.values() for subject in subjects)
        in_turn = each_subject(blocks, comparator, [], covariates)
        for subjects, kept in zip(groups.values(), masks, strict=True):
            members = islice(in_turn, len(subjects))
            total = sum(on_map(own.directions(rows_of(block)), block) for block, _, own in members)
            yield filled(np.asarray(total), kept)[None]

    rest = xr.Dataset(
        {"kept": (("group", "pair"), np.array(masks))}, attrs={"subjects": len(geometry)}
    )
    return Stream("pattern", ("group", *MAP, "pair"), pieces(), lambda: rest)


def permute(
    directions: xr.Dataset,
    model: xr.Dataset,
    covariates: list[xr.Dataset],
    comparator: Comparator,
    tests: GroupTests,
    apart: bool,
    span: range,
) -> xr.Dataset:
    """How often the permuted scores reach the observed ones, and each null map's extreme."""
    patterns, kept = directions["pattern"].values, directions["kept"].values
    comparison = compared(comparator, [model], covariates, np.ones(kept.shape[1], bool))
    direction = comparison.directions(comparison.models)
    null = _Null(patterns, kept, square(direction[0]), directions.attrs["subjects"], apart)
    observed, own = null.scores(np.arange(null.words, dtype=np.int32)[None])
    reached, own_reached = np.zeros(observed.shape[1:], int), np.zeros(own.shape[1:], int)
    spread = null.spread(direction) if tests.correction.needs_null else np.ones(reached.shape)
    extremes = []
    for start in range(span.start, span.stop, _BATCH):
        numbers = range(start, min(start + _BATCH, span.stop))
        orders = draws.permutations(tests.seed, "word labels", numbers, null.words)
        for first in range(0, len(orders), null.batch):
            means, each = null.scores(orders[first : first + null.batch])
            reached += (means >= observed - _TIE).sum(0)
            own_reached += (each >= own - _TIE).sum(0)
            if tests.correction.needs_null:
                extremes.append(tests.correction.extremes((means / spread).transpose(0, 2, 1)))
    return xr.Dataset(
        {
            "z": (MAP, observed[0] / spread),
            "reached": (MAP, reached),
            "subject_reached": (("subject", *MAP), own_reached),
            "extreme": (
                "permutation",
                np.concatenate(extremes) if extremes else np.zeros(len(span)),
            ),
        }
    )


class _Null:
    """Scores under orders of the model's words, standardising it within each group's pairs."""

    def __init__(
        self, patterns: np.ndarray, kept: np.ndarray, model: np.ndarray, subjects: int, apart: bool
    ) -> None:
        self._patterns, self._model, self._subjects, self._apart = patterns, model, subjects, apart
        groups, times, channels, pairs = patterns.shape
        self.words = word_count(pairs)
        largest = max(pairs, times * channels * (groups if apart else 1))
        self.batch = min(_BATCH, max(1, _VALUES_AT_ONCE // largest))
        self._groups_at_once = max(1, _VALUES_AT_ONCE // max(pairs, times * channels * self.batch))
        self._kept = kept
        self._relabelled = np.empty((self.batch, pairs), np.float32)

    def scores(self, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The group's means (order, time, channel), and subjects' own if they are apart."""
        models = self._relabelled[: len(orders)]
        relabel(self._model, orders, models)
        grid = self._patterns.shape[1:3]
        total, each = (
            np.zeros((len(orders), *grid)),
            [np.empty((len(orders), 0, *grid), np.float32)],
        )
        for start in range(0, len(self._patterns), self._groups_at_once):
            some = slice(start, start + self._groups_at_once)
            products = models @ self._patterns[some].reshape(-1, models.shape[1]).T
            products = products.reshape(len(orders), -1, *grid)
            if not self._kept[some].all():
                products *= _rescaling(models, self._kept[some])[:, :, None, None]
            total += products.sum(1)
            each += [products] if self._apart else []
        return total / self._subjects, np.concatenate(each, 1)

    def spread(self, direction: np.ndarray) -> np.ndarray:
        """The mean score's standard deviation over all orders, which puts maps on one scale."""
        spreads, chance = [], Chance(direction)
        for time in range(self._patterns.shape[1]):
            mean = self._patterns[:, time].sum(0) / self._subjects
            variance = chance.variance(mean) * (mean**2).sum(1)
            spreads.append(np.sqrt(np.where(variance > 0, variance, np.nan)))
        return np.array(spreads)


def _rescaling(models: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """(order, group): what gives each model length 1 again within each group's pairs."""
    masks = kept.astype(np.float32).T
    power = (models * models) @ masks - (models @ masks) ** 2 / masks.sum(0)
    return np.where(power > _TIE, 1 / np.sqrt(np.maximum(power, _TIE)), 0)
