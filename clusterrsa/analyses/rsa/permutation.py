"""The test that permutes word labels. One permutation serves all subjects, channels and times."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np
import xarray as xr

from clusterrsa.analyses.rsa import inference_costs
from clusterrsa.analyses.rsa.inference_costs import VALUES_AT_ONCE
from clusterrsa.analyses.rsa.scope import MAP, MIXTURE, Scope, Subjects, as_map
from clusterrsa.analyses.rsa.scoring import TIE, compared, each_subject, on_map, rows_of
from clusterrsa.kernels import draws
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.mixture import fitted_scores
from clusterrsa.kernels.relabelling import Chance, filled, relabel, square, word_count
from clusterrsa.labelled.group import GroupTests
from clusterrsa.labelled.nulls import MapTest, Tally
from clusterrsa.stage import Span, Stage, Stream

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

    def stage(label: str, function: Callable, inputs: dict, cost: inference_costs.Cost) -> Stage:
        return Stage(
            f"{scope.name}: permutations of {label}",
            function,
            {"directions": directions, **inputs, "covariates": scope.covariates},
            {"comparator": scope.comparator, "apart": apart, "test": tests.map_test},
            span=Span("permutation", tests.permutations, 8, cost.seconds, _BATCH, COUNTS),
            memory=cost.memory,
            version=3,
        )

    single = inference_costs.permuting(scope, pooling)
    stages = [stage(label, permute, {"model": own}, single) for label, own in scope.models.items()]
    if scope.mixture:
        cost = inference_costs.permuting_mixture(scope, single, groups if apart else 1)
        stages.append(stage(MIXTURE, permute_mixture, {"models": [*scope.models.values()]}, cost))
    return stages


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
    null = _Null(directions, apart)
    direction = compared(comparator, [model], covariates, null.all_pairs).model_directions
    scores = partial(null.scores, square(direction[0]))
    return _tallied(null, scores, 0, null.spread(direction), test, span)


def permute_mixture(
    directions: xr.Dataset,
    models: list[xr.Dataset],
    covariates: list[xr.Dataset],
    comparator: Comparator,
    test: MapTest,
    apart: bool,
    span: range,
) -> xr.Dataset:
    """Like `permute`, for the score of the mixture that is fitted to all subjects and words.

    All models are relabelled together, and the weights are fitted again each time. So the null
    gains as much from the fitting as the real labels do.
    """
    null = _Null(directions, apart)
    theirs = compared(comparator, models, covariates, null.all_pairs).model_directions
    gram, matrices = theirs.astype(float) @ theirs.T, square(theirs)

    def scores(orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means, own = zip(*(null.scores(matrix, orders) for matrix in matrices), strict=True)
        return fitted_scores(gram, np.stack(means, -1)), fitted_scores(gram, np.stack(own, -1))

    # Separate draws put all points on one scale, which is the same in every shard.
    orders = null.batches(test.seed, "null scale", range(_BATCH))
    sample = np.concatenate([scores(some)[0] for some in orders])
    spread = sample.std(0)
    return _tallied(null, scores, sample.mean(0), np.where(spread > 0, spread, np.nan), test, span)


def _tallied(
    null: "_Null",
    scores: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    centre: np.ndarray | float,
    spread: np.ndarray,
    test: MapTest,
    span: range,
) -> xr.Dataset:
    """`centre` and `spread` (time, channel) turn the mean `scores` of some orders into z."""

    def as_z(means: np.ndarray) -> np.ndarray:
        return as_map((means - centre) / spread, test)

    observed, own_observed = scores(np.arange(null.words, dtype=np.int32)[None])
    tally = Tally(as_z(observed)[0], test, tolerance=as_map(TIE / spread, test))
    own_reached = np.zeros(own_observed.shape[1:], int)
    for orders in null.batches(test.seed, "word labels", span):
        means, own = scores(orders)
        tally.add(np.nan_to_num(as_z(means), copy=False))
        own_reached += (own >= own_observed - TIE).sum(0)
    return tally.dataset().assign(subject_reached=(("subject", *MAP), own_reached))


class _Null:
    """Scores of the `summed_directions` under orders of a model's words."""

    def __init__(self, directions: xr.Dataset, apart: bool) -> None:
        self._patterns, self._kept = directions["pattern"].values, directions["kept"].values
        self._subjects, self._apart = directions.attrs["subjects"], apart
        groups, times, channels, pairs = self._patterns.shape
        self.all_pairs = np.ones(pairs, bool)
        self.words = word_count(pairs)
        points = times * channels
        held = groups * points if apart else points
        self.batch = min(_BATCH, max(1, VALUES_AT_ONCE // max(pairs, held)))
        self._groups_at_once = max(1, VALUES_AT_ONCE // max(pairs, points * self.batch))
        self._relabelled = np.empty((self.batch, pairs), np.float32)

    def batches(self, seed: int, purpose: str, span: range) -> Iterator[np.ndarray]:
        """The orders (order, word) with these numbers, as many at a time as `scores` takes."""
        for start in range(0, len(span), _BATCH):
            orders = draws.permutations(seed, purpose, span[start : start + _BATCH], self.words)
            for first in range(0, len(orders), self.batch):
                yield orders[first : first + self.batch]

    def scores(self, model: np.ndarray, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means (order, time, channel), and subjects' own (order, subject, ...) if apart.

        The model's standardised similarities (word, word) are standardised again within the pairs
        that each group has.
        """
        models = self._relabelled[: len(orders)]
        relabel(model, orders, models)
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
    return np.where(power > TIE, 1 / np.sqrt(np.maximum(power, TIE)), 0)
