"""Memory (bytes), time (seconds) and disk (bytes) of the stages that score models."""

from typing import NamedTuple

from clusterrsa.analyses.materials import Model
from clusterrsa.analyses.rsa.scope import PASS, PRODUCT, RANK, Scope
from clusterrsa.kernels.mixture import CELLS
from clusterrsa.stage import Span

# Similarities that the grand average's bootstrap scores at once.
VALUES_AT_ONCE = 1_000_000
# Relabellings from which a subject's chance level under a user's comparator is estimated.
CHANCE_DRAWS = 100

_FLOAT32, _FLOAT64 = 4, 8
# Bytes for each value that a step holds, its temporary copies included.
_MODEL_MATRIX = 4 * _FLOAT64
_MODEL_VECTORS = 5 * _FLOAT64
_SCORED_SIMILARITY = 6 * _FLOAT32
_SCORE = 6 * _FLOAT64
_POOLED_SIMILARITY = 10 * _FLOAT64
_CEILING_BOUNDS = 5 * _FLOAT64
_RESAMPLED_SIMILARITY = 100
_SUBJECT_SIMILARITY = 4 * _FLOAT32
_MIXED_SIMILARITY = 8 * _FLOAT32
_HELD_WEIGHT, _FITTED_WEIGHT = 3 * _FLOAT32, 8 * _FLOAT64
# Seconds to fit one weight of a mixture.
FITTING = 1e-7
# Kendall's tau takes as long as this many rankings.
_TAU_RANKINGS = 4
# A user's comparator is taken to be as slow as SciPy's Spearman correlation.
_CALL_SECONDS, _CALL_SECONDS_FOR_A_PAIR = 3e-4, 2e-7


class Cost(NamedTuple):
    memory: float
    seconds: float
    disk: float = 0


def model_pairs(model: Model, words: int) -> Cost:
    return Cost(
        memory=model.memory + _MODEL_MATRIX * words**2 + _MODEL_VECTORS * words * model.features,
        seconds=words**2 * (RANK + PRODUCT * model.features),
        disk=_FLOAT32 * words**2,
    )


def comparator_calls(scope: Scope) -> float:
    """Seconds that a user's comparator takes for one subject, model and time."""
    rows = scope.recipe.per_time / scope.recipe.pairs
    return rows * _CALL_SECONDS + scope.recipe.per_time * _CALL_SECONDS_FOR_A_PAIR


def scores_span(scope: Scope) -> Span:
    recipe, models = scope.recipe, len(scope.models)
    rows = recipe.per_time / recipe.pairs
    memory = _SCORED_SIMILARITY * recipe.per_time + _SCORE * rows * models * (scope.subjects + 2)
    seconds = PASS * recipe.per_time
    if scope.comparator.statistic == "concordance":
        seconds = _TAU_RANKINGS * RANK * models * recipe.per_time
    if scope.comparator.function:
        seconds = (1 + CHANCE_DRAWS) * models * comparator_calls(scope)
    return scope.over_time(memory, seconds)


def mixture(scope: Scope) -> tuple[Span, float]:
    """The span of the mixture's fit, and its disk."""
    recipe = scope.recipe
    weights = CELLS * len(scope.models) * recipe.patches.sites
    memory = _MIXED_SIMILARITY * recipe.per_time
    memory += weights * (_HELD_WEIGHT * scope.subjects + _FITTED_WEIGHT * recipe.repeats)
    span = scope.over_time(memory, 3 * PASS * recipe.per_time + FITTING * weights)
    return span, _FLOAT32 * weights * scope.subjects * recipe.grid[0]


def ceiling_span(scope: Scope) -> Span:
    recipe = scope.recipe
    memory = _POOLED_SIMILARITY * recipe.per_time
    memory += _CEILING_BOUNDS * scope.subjects * recipe.patches.sites
    seconds = RANK * recipe.per_time
    if scope.comparator.function:
        seconds = 2 * comparator_calls(scope)
    return scope.over_time(memory, seconds)


def grand_average(scope: Scope, resamples: int) -> Cost:
    """`resamples` is 0 for the jackknife, which scores one average for each subject."""
    recipe = scope.recipe
    memory = _SCORED_SIMILARITY * recipe.per_time
    if resamples:
        memory += _RESAMPLED_SIMILARITY * VALUES_AT_ONCE
        memory += scope.subjects * (_SUBJECT_SIMILARITY * recipe.pairs + _FLOAT64 * resamples)
    return Cost(memory, seconds=RANK * recipe.pairs * (resamples or scope.subjects))


def function_permutation(scope: Scope, batch: int) -> Cost:
    """Memory for a batch of relabellings under a user's comparator, and seconds for each."""
    recipe = scope.recipe
    times = recipe.grid[0]
    rows = times * recipe.per_time / recipe.pairs
    memory: float = _SCORED_SIMILARITY * times * recipe.per_time + _MODEL_MATRIX * 2 * recipe.pairs
    memory += _SCORE * batch * rows * scope.subjects
    return Cost(memory, seconds=scope.subjects * times * comparator_calls(scope))
