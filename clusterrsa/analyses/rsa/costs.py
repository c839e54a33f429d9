"""Memory (bytes), time (seconds) and disk (bytes) of the neural side."""

from typing import Any

import numpy as np

from clusterrsa.analyses import speech_costs
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.rsa.noise import MOST_ROWS
from clusterrsa.analyses.rsa.recipe import Recipe
from clusterrsa.analyses.rsa.scope import PASS, PRODUCT, RANK, Scope
from clusterrsa.analyses.speech import Pace
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.comparison import form_dtype
from clusterrsa.kernels.products import CACHED_VALUES
from clusterrsa.labelled.overlap import MOST_PATTERNS
from clusterrsa.labelled.trials import READING_MEMORY
from clusterrsa.stage import Span

_FLOAT32 = 4
# Copies of the sums by block and word, and of the noise rows, that are held at once.
_SUM_COPIES, _NOISE_COPIES = 4, 4
# Copies of those sums, averaged in windows, that a plane of times adds.
_WINDOW_COPIES = 3
# Bytes for each pair of words: the estimator's matrices, each repeat's, and the making of patterns.
_PAIR, _PAIR_IN_A_REPEAT, _PAIR_FOR_PATTERNS = 200, 18, 80
# Bytes for each trial in each repeat, and for the list of its neighbours.
_TRIAL_IN_A_REPEAT, _NEIGHBOURS = 40, 4000
# Bytes for each pair of channels: the trials' own covariances, and those of every frequency.
_TRIAL_COVARIANCES, _FREQUENCY_COVARIANCES = 800, 48
# Sites share their channels' products, so each costs about this share of all channels.
_SITE_SHARE = 1 / 4
_FUNCTION_CALL = 1e-4
# Seconds for each cubed channel of a covariance, of which a waveform has one for each band.
_DECOMPOSE, _WHITENED_BANDS = 8e-10, 13
# Bytes for each cell of a control's matrix, with its temporary copies.
_CONTROL_CELL = 24
# The basis of the controls: bytes for each trial, for each row in use, and seconds for each trial.
_BASIS_TRIAL, _BASIS_ROW, _BASIS_SECONDS = 200, 2000, 3e-6


def residual_covariance(materials: Materials, recipe: Recipe) -> dict[str, Any]:
    channels = len(materials.channels)
    averages = 3 * _FLOAT32 * len(recipe.words) * channels * len(materials.times)
    memory = 2 * READING_MEMORY + averages + _TRIAL_COVARIANCES * channels**2
    return {"memory": memory, "seconds": 10 * _reading(materials)}


def geometry(
    materials: Materials, pace: Pace, recipe: Recipe, comparator: Comparator, raw: bool
) -> dict[str, Any]:
    value = np.dtype(form_dtype(comparator, recipe.pairs)).itemsize + _FLOAT32 * raw
    stored = value * recipe.per_time
    features: float = recipe.patches.width * len(recipe.view.channels)
    if recipe.patches.cells is not None:
        # Windows are averaged first, and products between two of them are not symmetric.
        features = 2 * len(recipe.view.channels)
    features *= max(_SITE_SHARE, 1 / recipe.patches.sites)
    patterns = MOST_PATTERNS * (recipe.remove_overlap or recipe.remove_drift)
    products = features * recipe.blocks + 2 * patterns
    each_time = (RANK + PRODUCT * products) * recipe.per_time
    if recipe.metric.function:
        each_time += _FUNCTION_CALL * recipe.per_time / recipe.pairs
    passes = 1 + recipe.repeats / 12 + recipe.remove_shared + recipe.whiten
    return {
        "span": Span("time", recipe.grid[0], stored, each_time),
        "memory": _geometry_memory(materials, pace, recipe),
        "seconds": passes * _reading(materials) + _whitening(recipe),
        "disk": stored * recipe.grid[0] * len(materials.subjects),
    }


def block_design(scope: Scope, materials: Materials) -> dict[str, Any]:
    recipe = scope.recipe
    pooling = _PAIR_IN_A_REPEAT * recipe.pairs + _TRIAL_IN_A_REPEAT * materials.trial_count
    rankings = RANK * recipe.pairs * (2 + len(scope.models))
    return {
        "memory": scope.comparing(recipe.pairs) + recipe.repeats * pooling,
        "seconds": scope.subjects * (0.003 + rankings),
    }


def model_against_model(scope: Scope, words: int) -> dict[str, Any]:
    return {
        "memory": scope.comparing(words**2 // 2),
        "seconds": RANK * words**2 * len(scope.models),
    }


def basis(materials: Materials, words: int) -> dict[str, Any]:
    trials = materials.trial_count * len(materials.subjects)
    memory = _BASIS_TRIAL * trials + _BASIS_ROW * (materials.trial_count + words)
    return {"memory": READING_MEMORY + memory, "seconds": _BASIS_SECONDS * trials}


def control(words: int) -> dict[str, Any]:
    return {"memory": _CONTROL_CELL * words**2, "seconds": RANK * words**2, "disk": 4 * words**2}


def _whitening(recipe: Recipe) -> float:
    """Seconds to decompose the channels' covariances."""
    if not recipe.whiten:
        return 0
    bands = _WHITENED_BANDS if recipe.whitens_samples else 1
    return _DECOMPOSE * bands * len(recipe.view.channels) ** 3


def _reading(materials: Materials) -> float:
    return PASS * materials.trial_count * len(materials.channels) * len(materials.times)


def _geometry_memory(materials: Materials, pace: Pace, recipe: Recipe) -> float:
    words, trials = len(recipe.words), materials.trial_count
    channels, samples = len(materials.channels), len(materials.times)
    epoch = _FLOAT32 * channels * samples
    memory = READING_MEMORY + _SUM_COPIES * recipe.blocks * words * epoch
    memory += (_PAIR + _PAIR_IN_A_REPEAT * recipe.repeats) * recipe.pairs
    if recipe.repeats > 1:
        memory += trials * (epoch + _TRIAL_IN_A_REPEAT * recipe.repeats)
    if recipe.blocks > 1:
        memory += recipe.patches.sites * 2 * _FLOAT32 * max(words**2, CACHED_VALUES)
    if recipe.patches.cells is not None:
        memory += _WINDOW_COPIES * recipe.blocks * words * epoch // recipe.patches.width
    if recipe.whiten:
        memory += _NOISE_COPIES * min(MOST_ROWS, trials) * epoch
        memory += _FREQUENCY_COVARIANCES * channels**2 * (samples if recipe.waveform else 1)
    total: float = memory
    if recipe.remove_overlap or recipe.remove_drift or recipe.metric.function:
        patterns = _FLOAT32 * MOST_PATTERNS * (2 if recipe.metric.function else 1)
        total += (patterns + _PAIR_FOR_PATTERNS) * recipe.pairs + _NEIGHBOURS * trials
    if recipe.remove_overlap or recipe.remove_shared:
        total += speech_costs.predictor_memory(pace.samples)
        total += speech_costs.block_memory(materials, pace.samples, recipe.blocks)
    return total
