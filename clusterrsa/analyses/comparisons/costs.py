"""Memory (bytes), time (seconds) and disk (bytes) of choosing trials and comparing scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from clusterrsa.analyses.inference import costs
from clusterrsa.analyses.inference.costs import Size
from clusterrsa.analyses.materials import Materials, Model
from clusterrsa.kernels.influence import MOST_GROUPS
from clusterrsa.labelled.between import NULLS
from clusterrsa.labelled.nulls import MapTest
from clusterrsa.labelled.trials import READING_MEMORY
from clusterrsa.stage import Span, Stage

Cost = dict[str, Any]

_FLOAT32, _FLOAT64 = 4, 8
_SPARE_BYTES = 5e7
_BYTES_PER_TRIAL_ROW = 2000
_SECONDS_PER_BYTE = 1e-9
# A stacked result is held as its parts, as those with all labels, and joined.
_COPIES_TO_STACK = 4
_COPIES_TO_COMPARE = 8
# The regression of one subject's point takes as long as this many products.
_PRODUCTS_PER_SUBJECT = 40


def selecting(materials: Materials, trials: int) -> Cost:
    disk = _FLOAT32 * trials * len(materials.channels) * len(materials.times)
    seconds = _SECONDS_PER_BYTE * disk / len(materials.subjects)
    return {"memory": READING_MEMORY + table_memory(materials), "seconds": seconds, "disk": disk}


def table_memory(materials: Materials) -> float:
    row = _BYTES_PER_TRIAL_ROW + 2 * _FLOAT32 * len(materials.channels)
    return row * materials.trial_count + _SPARE_BYTES


def noise(materials: Materials) -> Cost:
    epochs = _FLOAT32 * materials.trial_count * len(materials.channels) * len(materials.times)
    return {"memory": 3 * READING_MEMORY, "seconds": _SECONDS_PER_BYTE * epochs}


def order(materials: Materials, models: Sequence[Model], words: int, stretches: int) -> Cost:
    loaded = sum({id(model.stage): model.memory for model in models}.values())
    cells = _FLOAT64 * words * (_COPIES_TO_COMPARE * words + stretches * len(materials.subjects))
    vectors = _COPIES_TO_STACK * _FLOAT64 * words * max(model.features for model in models)
    seconds = _SECONDS_PER_BYTE * _FLOAT64 * words**2 * len(models) * len(materials.subjects)
    return {"memory": table_memory(materials) + loaded + cells + vectors, "seconds": seconds}


def gathering(sources: Sequence[Stage], size: Size) -> Cost:
    memory = comparing(size) + sum(map(costs.loaded, sources))
    return {"memory": memory, "seconds": costs.scores_seconds(size), "disk": _FLOAT64 * size.values}


def with_word_groups(size: Size) -> Size:
    """The influence of a group of words takes as much room as a subject's scores."""
    return size._replace(subjects=size.subjects + MOST_GROUPS)


def comparing(size: Size) -> float:
    return _COPIES_TO_COMPARE * _FLOAT64 * size.values + costs.scores_memory(size) + _SPARE_BYTES


def stacking(results: Sequence[Stage], size: Size) -> Cost:
    disk = sum(result.disk for result in results) + 2 * _FLOAT64 * size.values
    memory = _COPIES_TO_STACK * disk + comparing(size)
    return {"memory": memory, "seconds": _SECONDS_PER_BYTE * memory, "disk": disk}


def between_null(test: MapTest, size: Size) -> tuple[Span, Cost]:
    rows = _PRODUCTS_PER_SUBJECT * size.subjects
    span = costs.null_span(test, size.points, rows, NULLS, size.maps)
    memory = comparing(size) + costs.null_memory(size.points, size.subjects, len(NULLS))
    cost = {"memory": memory, "seconds": costs.scores_seconds(size)}
    disk = len(NULLS) * costs.tally_disk(size)
    return replace(span, seconds=len(NULLS) * span.seconds), cost | {"disk": disk}
