"""Memory (bytes), time (seconds) and disk (bytes) of the stages of `erp`."""

from typing import Any

from clusterrsa.analyses import speech_costs
from clusterrsa.analyses.inference import Size, null_memory
from clusterrsa.analyses.materials import Materials
from clusterrsa.labelled.trials import READING_MEMORY

_FLOAT32 = 4
_BYTES_PER_AVERAGED_POINT = 16
_BYTES_PER_SHARE = 64
_SECONDS_PER_TRIAL_POINT = 5e-9
# Grand averages and tests take as much room as this many more subjects.
_GROUP_MAPS = 8
_COPIES_OF_RESULT = 8
_SPARE_BYTES = 5e7


def averaging(materials: Materials, size: Size, trials: int) -> dict[str, Any]:
    epoch = len(materials.channels) * len(materials.times)
    return {
        "memory": READING_MEMORY + _BYTES_PER_AVERAGED_POINT * size.maps * epoch,
        "seconds": _SECONDS_PER_TRIAL_POINT * size.points * trials / size.subjects,
        "disk": _FLOAT32 * size.values,
    }


def shares(materials: Materials, size: Size, samples: int) -> dict[str, Any]:
    """`size.subjects` counts the groups of words, and `samples` those of a fitted timeline."""
    one_contrast = _BYTES_PER_SHARE * size.subjects * size.points
    memory = READING_MEMORY + one_contrast + _FLOAT32 * size.values
    return {
        "memory": memory + speech_costs.block_memory(materials, samples, 1),
        "seconds": _SECONDS_PER_TRIAL_POINT * size.maps * size.points * materials.trial_count,
        "disk": _FLOAT32 * size.values * len(materials.subjects),
    }


def pooling(size: Size) -> dict[str, Any]:
    return {"memory": 4 * _FLOAT32 * size.values + _SPARE_BYTES, "disk": _FLOAT32 * size.values}


def flipping(size: Size) -> float:
    return null_memory(size.points, size.subjects) + 4 * _FLOAT32 * size.values


def result(size: Size) -> dict[str, Any]:
    disk = _FLOAT32 * size.maps * size.points * (size.subjects + _GROUP_MAPS)
    return {"memory": _COPIES_OF_RESULT * disk + _SPARE_BYTES, "disk": disk}
