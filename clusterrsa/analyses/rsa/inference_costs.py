"""Memory (bytes), time (seconds) and disk (bytes) of the stages that test word RSA."""

from typing import NamedTuple

from clusterrsa.analyses.inference import costs
from clusterrsa.analyses.inference.costs import Size
from clusterrsa.analyses.rsa.scope import PASS, PRODUCT, Scope
from clusterrsa.analyses.rsa.scoring_costs import FITTING
from clusterrsa.kernels.draws import BATCH
from clusterrsa.kernels.influence import FUNCTION_GROUPS, MOST_GROUPS
from clusterrsa.labelled.group import GroupTests
from clusterrsa.stage import Span

# Relabelled similarities, or their products, that the permutations hold at once.
VALUES_AT_ONCE = 10_000_000

_FLOAT32, _FLOAT64 = 4, 8
# Bytes for each value that a step holds, its temporary copies included.
_POOLED_SIMILARITY = 32
_KEPT_FLAG = 3
_RELABELLED_VALUE = 40
_MODEL_PAIR = 200
_RESAMPLED_WORD = 40
_RESAMPLED_SCORE = 64
_SCORED_SIMILARITY = 24
_STORED_SIMILARITY = 64
_STORED_MODEL_PAIR = 40
_COMPARED_POINT = 200
_INFLUENCE = 32
_PLANE_POINT = 24
_SIGNED_PAIR = 16
_FITTED_PRODUCT = 48
# A correlation takes three sums in each resample: of the values, their squares and the products.
_SUMS = 3
# A user's comparator is taken to be as slow as SciPy's Spearman correlation.
_CALL_SECONDS_FOR_A_PAIR = 2e-7


class Cost(NamedTuple):
    memory: float
    seconds: float
    disk: float = 0


def pooling(scope: Scope, groups: int) -> Cost:
    """Summing the subjects' standardised similarities within each group."""
    recipe = scope.recipe
    values = recipe.per_time * recipe.grid[0]
    disk = _FLOAT32 * groups * values / recipe.repeats
    flags = _KEPT_FLAG * scope.subjects * recipe.pairs
    memory = _POOLED_SIMILARITY * values + flags + 2 * disk
    return Cost(memory, 2 * PASS * values * scope.subjects, disk)


def permuting(scope: Scope, pooled: Cost) -> Cost:
    """A shard's memory, and the seconds of one permutation."""
    recipe = scope.recipe
    memory = _RELABELLED_VALUE * VALUES_AT_ONCE + _MODEL_PAIR * recipe.pairs
    if recipe.plane:
        memory += _PLANE_POINT * VALUES_AT_ONCE
    return Cost(memory + pooled.disk, PASS * recipe.pairs + PRODUCT * pooled.disk / _FLOAT32)


def permuting_mixture(scope: Scope, single: Cost, groups: int) -> Cost:
    """`permuting` for all the models at once, with a fit for each of the subjects' `groups`."""
    recipe, models = scope.recipe, len(scope.models)
    points = groups * recipe.grid[0] * recipe.grid[1]
    held = min(max(points, VALUES_AT_ONCE), 3 * BATCH * points)
    memory = single.memory + models * (_MODEL_PAIR * recipe.pairs + _FITTED_PRODUCT * held)
    memory += _FITTED_PRODUCT * 3 * BATCH * points / groups
    return Cost(memory, models * (single.seconds + FITTING * points))


def pooling_halves(scope: Scope) -> Cost:
    """Summing the products between the halves of each subject's session."""
    recipe = scope.recipe
    terms, times = recipe.grid[0] * recipe.pairs, len(recipe.patches.times)
    disk = _FLOAT32 * terms + _FLOAT64 * (scope.subjects + MOST_GROUPS) * recipe.grid[0]
    memory = 2 * disk + _INFLUENCE * MOST_GROUPS * recipe.grid[0]
    memory += 2 * _POOLED_SIMILARITY * times * recipe.pairs
    return Cost(memory, 2 * PASS * terms * scope.subjects, disk)


def labelling_halves(size: Size, pooled: Cost) -> Cost:
    disk = _FLOAT64 * size.points * (size.subjects + MOST_GROUPS)
    return Cost(pooled.disk + 4 * disk, PASS * pooled.disk / _FLOAT32, disk)


def flips_at_once(shape: tuple[int, ...]) -> int:
    """How many flips of the words are applied together to terms (cell, pair) of this shape."""
    return min(3 * BATCH, max(1, VALUES_AT_ONCE // max(shape)))


def flipping_words(scope: Scope, pooled: Cost, permutations: int) -> tuple[float, Span]:
    """A shard's memory, and the span over the flips."""
    recipe = scope.recipe
    batch = flips_at_once((recipe.grid[0], recipe.pairs))
    memory = pooled.disk + (batch + 2) * (
        _SIGNED_PAIR * recipe.pairs + _PLANE_POINT * recipe.points
    )
    memory += _RESAMPLED_WORD * 5 * BATCH * len(recipe.words)
    seconds = recipe.pairs * (3 * PASS + PRODUCT * recipe.grid[0])
    return memory, Span("permutation", permutations, _FLOAT64, seconds, batch, ("map_counts",))


def influence(scope: Scope) -> Span:
    recipe, models = scope.recipe, len(scope.labels)
    memory = _POOLED_SIMILARITY * recipe.per_time
    memory += _INFLUENCE * MOST_GROUPS * models * recipe.grid[1]
    each_value = PASS * (2 + models / scope.subjects)
    if scope.comparator.function:
        memory += _INFLUENCE * FUNCTION_GROUPS * models * recipe.grid[1] * scope.subjects
        each_value = _CALL_SECONDS_FOR_A_PAIR * FUNCTION_GROUPS * models
    return scope.over_time(memory, each_value * recipe.per_time)


def resampling_words(scope: Scope, count: int) -> tuple[float, Span]:
    """The memory of `count` resamples, and the span over time."""
    recipe, models = scope.recipe, len(scope.labels)
    scores = _RESAMPLED_SCORE * models * (count + models) / recipe.pairs
    memory = recipe.per_time * (_SCORED_SIMILARITY + scores)
    seconds = _SUMS * PRODUCT * count * (models + 2) * recipe.per_time
    return _RESAMPLED_WORD * count * len(recipe.words), scope.over_time(memory, seconds)


def concluding(tests: GroupTests, size: Size, pairs: int) -> Cost:
    """The result. `pairs` is 0 unless it keeps the similarity matrices."""
    subjects, models, points = size
    matrices = pairs * (_STORED_SIMILARITY * points + _STORED_MODEL_PAIR * models)
    comparing = points * models * (_COMPARED_POINT * models + _INFLUENCE * MOST_GROUPS)
    stored = points * pairs * (subjects + 1) + 4 * size.values
    return Cost(
        memory=costs.summary_memory(tests, size) + matrices + comparing,
        seconds=costs.summary_seconds(tests, size),
        disk=_FLOAT64 * stored + costs.summary_disk(size),
    )
