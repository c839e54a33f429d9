"""Memory (bytes), time (seconds) and disk (bytes) of the stages of a `trial_rsa` analysis."""

from collections.abc import Sequence
from typing import Any

from clusterrsa.kernels import pair_sums
from clusterrsa.kernels.confounds import MOST_SAMPLED
from clusterrsa.kernels.pairs import FEW_PAIRS, LEVELS, STRIP, triangle_size
from clusterrsa.kernels.surrogates import MOST_COMPONENTS
from clusterrsa.labelled.pairs import NOISE_TRIALS
from clusterrsa.labelled.trials import READING_MEMORY, View

Cost = dict[str, Any]

_FLOAT16, _FLOAT32, _FLOAT64 = 2, 4, 8
# Bytes for each pair: its level and two flags; and while few pairs are sorted.
_LEVEL_AND_FLAGS, _SORTED_PAIR = 6, 48
# Bytes for each cell of a model that is a table, with the copies that sorting makes.
_TABLE_CELL = 44
# Bytes for each feature while vectors are looked up, and for each trial's row of a table.
_LOOKUP, _TABLE_ROW = 32, 400
_SAMPLED_PAIR = 300
# Bytes for each pair while two subjects' residuals are at hand, as stored and in single precision.
_READING_RESIDUALS = 2 * (2 * _FLOAT16 + _FLOAT32)
_WHITENING_COPIES, _DECOMPOSITION_COPIES = 6, 8
# Seconds to multiply and add; for each pair to be stored, ranked or adjusted; for a cubed order.
_PRODUCT, _STORE, _RANK, _ADJUST, _EIGEN = 1.5e-11, 5e-9, 1e-8, 5e-9, 2e-10
# Seconds to read and standardise a value.
_READ = 5e-9
# Whitening keeps so many cosines. Without it, a low-pass filter leaves about this share of samples.
_FILLED_SAMPLES_PER_SECOND, _USUALLY_FILLED = 90, 0.65


def neural(trials: Sequence[int], view: View, whiten: bool, rate: float, reading: float) -> Cost:
    """For subjects with these numbers of trials. `reading` is what the shared response needs."""
    most, size = max(trials), triangle_size(max(trials))
    rows = 2 * most + whiten * (_WHITENING_COPIES * min(most, NOISE_TRIALS))
    filled = min(1, _FILLED_SAMPLES_PER_SECOND / rate) if whiten else _USUALLY_FILLED
    return {
        "memory": _FLOAT32 * (rows * view.size + size) + _strip(most) + READING_MEMORY + reading,
        "seconds": size * (_PRODUCT * filled * view.size + _STORE) + _READ * most * view.size,
        "disk": sum(_FLOAT32 * triangle_size(own) for own in trials),
    }


def scores(
    trials: Sequence[int],
    units: Sequence[int],
    models: Sequence[tuple[int, int]],
    held: int,
    forms: int,
    loaded: float,
) -> Cost:
    """`models` has each one's items and features, and `units` each subject's residuals' units."""
    size, residuals = triangle_size(max(trials)), triangle_size(max(units))
    triangles = size * (_LEVEL_AND_FLAGS + _FLOAT32 * (held * forms + 1))
    building = max(_levels(items, features) for items, features in models)
    summing = 2 * _FLOAT32 * residuals
    counting = (
        _FLOAT32 * LEVELS + _SORTED_PAIR * FEW_PAIRS + _SAMPLED_PAIR * min(size, MOST_SAMPLED)
    )
    products = sum(_PRODUCT * triangle_size(items) * features for items, features in models)
    return {
        "memory": triangles + max(building, summing) + counting + loaded,
        "seconds": size * (1 + len(models)) * (_RANK + _ADJUST * (forms - 1)) + products,
        "disk": sum(2 * _FLOAT16 * triangle_size(own) for own in units),
    }


def items(trials: Sequence[int], count: int, features: int, loaded: float) -> Cost:
    """A model of pairs has 0 features."""
    width = min(features, count) or MOST_COMPONENTS
    memory = _TABLE_ROW * sum(trials) + _FLOAT64 * _DECOMPOSITION_COPIES * (count + width) * width
    memory += _LOOKUP * count * features if features else _TABLE_CELL * count**2
    return {
        "memory": memory + loaded,
        "seconds": _EIGEN * (count * width**2 if features else count**3),
        "disk": _FLOAT32 * count * (MOST_COMPONENTS + 5) + 16 * sum(trials),
    }


def pooling(trials: Sequence[int], tokens: int) -> Cost:
    sizes = [triangle_size(own) for own in trials]
    pool = _FLOAT32 * triangle_size(tokens)
    return {
        "memory": pool + _READING_RESIDUALS * max(sizes) + _TABLE_ROW * sum(trials),
        "seconds": _STORE * sum(sizes),
        "disk": pool,
    }


def tally(units: Sequence[int], pooled: int, columns: int, loaded: float) -> Cost:
    """`pooled` counts the items over which subjects are pooled, and is 0 if they are not."""
    sizes = [triangle_size(own) for own in units]
    scored = triangle_size(pooled) or sum(sizes)
    largest = max(pooled, *units)
    triangles = _READING_RESIDUALS * max(sizes) + _FLOAT32 * triangle_size(pooled)
    strips = _FLOAT32 * (pair_sums.STRIP * (2 * largest + columns) + largest * columns)
    return {
        "memory": triangles + strips + loaded,
        "seconds": _STORE * sum(sizes) + 2 * _PRODUCT * scored * columns,
    }


def _strip(count: int) -> int:
    """What `cosine_levels` needs beside its input and its result."""
    return _FLOAT32 * STRIP * (count + STRIP)


def _levels(items: int, features: int) -> float:
    if not features:
        return _TABLE_CELL * items**2
    return _FLOAT32 * triangle_size(items) + _strip(items) + _LOOKUP * items * features
