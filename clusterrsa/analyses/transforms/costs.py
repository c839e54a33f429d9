"""Peak bytes, seconds and stored bytes of a transform."""

from typing import Any

from clusterrsa.analyses.materials import Materials
from clusterrsa.labelled.trials import PIECE_BYTES, READING_MEMORY
from clusterrsa.stage import Stage

_LIBRARY_BYTES = 1.5e8
_PIECE_COPIES = 5  # The piece, its complex analytic signal, its magnitude and its power.
_BYTES_PER_FILTER_VALUE = 250  # For each pair of an epoch's samples.
_SECONDS_PER_EPOCH_VALUE = 3e-8
_SECONDS_PER_CONTINUOUS_VALUE = 1.5e-7
_SECONDS_PER_JOINED_EPOCH = 5e-5


def of_trials(materials: Materials, held: float = 0) -> dict[str, Any]:
    """Of new trials, made a piece at a time while `held` bytes stay in memory."""
    size = len(materials.channels) * len(materials.times)
    pieces = READING_MEMORY + _PIECE_COPIES * PIECE_BYTES
    filters = _BYTES_PER_FILTER_VALUE * len(materials.times) ** 2
    return {
        "memory": held or _LIBRARY_BYTES + pieces + filters,
        "seconds": _SECONDS_PER_EPOCH_VALUE * materials.trial_count * size,
        "disk": 4 * int(materials.counts.to_numpy().sum()) * size,
    }


def of_continuous(continuous: Stage) -> dict[str, Any]:
    """Of a new continuous signal, made whole from the one that this stage gives."""
    usual_bytes = continuous.disk / max(1, len(continuous.subjects or ()))
    return {
        "memory": _LIBRARY_BYTES + continuous.memory + 3 * usual_bytes,
        "seconds": _SECONDS_PER_CONTINUOUS_VALUE * usual_bytes / 4,
        "disk": continuous.disk,
    }


def of_joined(materials: Materials, lengths: list[int]) -> dict[str, Any]:
    """Of joining each subject's epochs into a signal with this many samples."""
    sample_bytes = 4 * len(materials.channels) + 2
    return {
        "memory": READING_MEMORY + 3 * sample_bytes * max(lengths),
        "seconds": _SECONDS_PER_JOINED_EPOCH * materials.trial_count,
        "disk": sample_bytes * sum(lengths),
    }
