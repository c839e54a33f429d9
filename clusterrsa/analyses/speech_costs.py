"""Memory (bytes), time (seconds) and disk (bytes) of the steps for overlapping epochs."""

from typing import Any

from clusterrsa.analyses.materials import Materials
from clusterrsa.labelled.timeline import RESPONSE, sampling_rate
from clusterrsa.labelled.trials import READING_MEMORY

# Bytes for each event's row, and for each sample of the predictors with their temporary copies.
_EVENT, _PREDICTORS = 2000, 100
# The onsets, the words' lasting, and their adaptation.
_WORD_PREDICTORS = 3
# Float32 copies of a block's signal, and bytes for each cell of the normal equations.
_COPIES, _NORMAL_EQUATIONS = 4 * 4, 3 * 8
# Seconds for each value that a word's response covers, and for each step of Cholesky's method.
_GATHER, _SOLVE = 2e-9, 2e-11
# Blocks hold equal numbers of trials, so the longest is taken to last this many times the mean.
_SLACK = 2


def predictor_memory(samples: float) -> float:
    return _PREDICTORS * samples


def block_memory(materials: Materials, samples: float, blocks: int) -> float:
    """Bytes to fit or to predict the shared response in one block."""
    return min(1, _SLACK / blocks) * samples * (_COPIES * len(materials.channels) + _PREDICTORS)


def timeline(materials: Materials, samples: int, blocks: int) -> dict[str, Any]:
    """The costs of one subject's timeline. With no blocks, no response is fitted."""
    trials = materials.trial_count
    memory = _EVENT * trials + predictor_memory(samples) * bool(materials.envelope)
    disk: float = 40 * trials + 4 * samples * bool(materials.envelope)
    seconds = 0.01
    if blocks and samples:
        lags = (RESPONSE[1] - RESPONSE[0]) * sampling_rate(materials.times)
        coefficients = (_WORD_PREDICTORS + bool(materials.envelope)) * lags
        memory += READING_MEMORY + block_memory(materials, samples, blocks)
        memory += _NORMAL_EQUATIONS * coefficients**2
        seconds += _GATHER * trials * lags * len(materials.channels)
        seconds += _SOLVE * blocks * coefficients**3
        disk += 4 * blocks * coefficients * len(materials.channels)
    if materials.envelope:
        memory += materials.envelope.memory
    return {"memory": memory, "seconds": seconds, "disk": disk * len(materials.subjects)}
