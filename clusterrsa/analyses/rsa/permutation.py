"""The test that permutes word labels. One permutation serves all subjects, channels and times."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import xarray as xr

from clusterrsa.analyses.rsa import inference_costs
from clusterrsa.analyses.rsa.inference_costs import VALUES_AT_ONCE
from clusterrsa.analyses.rsa.scope import MAP, Scope, Subjects, as_map
from clusterrsa.analyses.rsa.scoring import compared, each_subject, on_map, rows_of
from clusterrsa.kernels import draws
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.relabelling import Chance, filled, relabel, square, word_count
from clusterrsa.labelled.group import GroupTests
from clusterrsa.labelled.nulls import MapTest, Tally
from clusterrsa.stage import Span, Stage, Stream

# Scores that are equal in theory differ by this much in single precision, and count as ties.
_TIE = 1e-6
# BLAS repacks the patterns for each batch of orders, which fewer would not repay.
_BATCH = 3 * draws.BATCH
COUNTS = ("map_counts", "subject_reached")


def permutation_stages(scope: Scope, tests: GroupTests, apart: bool, groups: int) -> list[Stage]:
    """A stage for each model. The subjects fall into at most `groups` groups."""
    pooling = inference_costs.pooling(scope, groups)
    directions = scope.across_subjects(
        "pooled subjects",
        summed_directions,
        {"apart": apart},
        with_models=False,
        memory=pooling.memory,
        seconds=pooling.seconds,
        disk=pooling.disk,
    )
    permuting = inference_costs.permuting(scope, pooling)
    return [
        Stage(
            f"{scope.name}: permutations of {label}",
            permute,
            {"directions": directions, "model": model, "covariates": scope.covariates},
            {"comparator": scope.comparator, "apart": apart, "test": tests.map_test},
            span=Span("permutation", tests.permutations, 8, permuting.seconds, _BATCH, COUNTS),
            memory=permuting.memory,
            version=3,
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
    for subject, own in geometry.items():
        kept = own.variables["kept"].values
        key = subject if apart else np.packbits(kept).tobytes()
        if key not in groups:
            masks.append(kept)
        groups.setdefault(key, []).append(subject)

    def pieces() -> Iterator[np.ndarray]:
        datasets = (geometry[subject] for subjects in groups.values() for subject in subjects)
        in_turn = each_subject(datasets, comparator, [], covariates)
        for subjects, kept in zip(groups.values(), masks, strict=True):
            members = islice(in_turn, len(subjects))
            total = sum(on_map(by.directions(rows_of(own)), own, 0) for own, _, by in members)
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
    test: MapTest,
    apart: bool,
    span: range,
) -> xr.Dataset:
    """The tally of one model's null.

    `subject_reached` (subject, time, channel) counts the permuted scores that reach each subject's
    own, if subjects are `apart`.
    """
    patterns, kept = directions["pattern"].values, directions["kept"].values
    comparison = compared(comparator, [model], covariates, np.ones(kept.shape[1], bool))
    direction = comparison.directions(comparison.models)
    null = _Null(patterns, kept, square(direction[0]), directions.attrs["subjects"], apart)
    spread = null.spread(direction)

    def as_z(means: np.ndarray) -> np.ndarray:
        return as_map(means / spread, test)

    observed, own_observed = null.scores(np.arange(null.words, dtype=np.int32)[None])
    tally = Tally(as_z(observed)[0], test, tolerance=as_map(_TIE / spread, test))
    own_reached = np.zeros(own_observed.shape[1:], int)
    for start in range(0, len(span), _BATCH):
        numbers = span[start : start + _BATCH]
        orders = draws.permutations(test.seed, "word labels", numbers, null.words)
        for first in range(0, len(orders), null.batch):
            means, own = null.scores(orders[first : first + null.batch])
            tally.add(np.nan_to_num(as_z(means), copy=False))
            own_reached += (own >= own_observed - _TIE).sum(0)
    return tally.dataset().assign(subject_reached=(("subject", *MAP), own_reached))


class _Null:
    """Scores under orders of the model's words.

    Parameters
    ----------
    patterns, kept
        From `summed_directions`: (group, time, channel, pair) and (group, pair).
    model
        Its standardised similarities (word, word). They are standardised again within the pairs
        that each group has.
    """

    def __init__(
        self, patterns: np.ndarray, kept: np.ndarray, model: np.ndarray, subjects: int, apart: bool
    ) -> None:
        self._patterns, self._kept, self._model = patterns, kept, model
        self._subjects, self._apart = subjects, apart
        groups, times, channels, pairs = patterns.shape
        self.words = word_count(pairs)
        points = times * channels
        held = groups * points if apart else points
        self.batch = min(_BATCH, max(1, VALUES_AT_ONCE // max(pairs, held)))
        self._groups_at_once = max(1, VALUES_AT_ONCE // max(pairs, points * self.batch))
        self._relabelled = np.empty((self.batch, pairs), np.float32)

    def scores(self, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means (order, time, channel), and subjects' own (order, subject, ...) if apart."""
        models = self._relabelled[: len(orders)]
        relabel(self._model, orders, models)
        grid = self._patterns.shape[1:3]
        total = np.zeros((len(orders), *grid))
        own = [np.empty((len(orders), 0, *grid), np.float32)]
        for start in range(0, len(self._patterns), self._groups_at_once):
            some = slice(start, start + self._groups_at_once)
            products = models @ self._patterns[some].reshape(-1, models.shape[1]).T
            products = products.reshape(len(orders), -1, *grid)
            if not self._kept[some].all():
                products *= _rescaling(models, self._kept[some])[:, :, None, None]
            total += products.sum(1)
            if self._apart:
                own.append(products)
        return total / self._subjects, np.concatenate(own, 1)

    def spread(self, direction: np.ndarray) -> np.ndarray:
        """The mean score's standard deviation (time, channel) over all orders: the unit of z."""
        chance, spreads = Chance(direction), []
        for time in range(self._patterns.shape[1]):
            mean = self._patterns[:, time].sum(0) / self._subjects
            variance = chance.variance(mean) * np.vecdot(mean, mean)
            spreads.append(np.sqrt(np.where(variance > 0, variance, np.nan)))
        return np.array(spreads)


def _rescaling(models: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """(order, group): what gives each model length 1 again within each group's pairs."""
    masks = kept.astype(np.float32).T
    power = (models * models) @ masks - (models @ masks) ** 2 / masks.sum(0)
    return np.where(power > _TIE, 1 / np.sqrt(np.maximum(power, _TIE)), 0)
