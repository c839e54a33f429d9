"""Peak bytes, seconds and stored bytes of a regression's stages."""

from typing import Any, NamedTuple

from clusterrsa.analyses.continuous import Length
from clusterrsa.analyses.regression.slow import BLOCKS
from clusterrsa.labelled.trials import READING_MEMORY

_SPARE_BYTES = 1e8
_BYTES_PER_TABLE_ROW = 600
_DESIGN_COPIES = 5
_SIGNAL_COPIES = 4  # The stored signal, that in double precision, and the residuals.
_TRAIN_COPIES = 4
_GRAM_COPIES = 4
_BYTES_PER_SHARE = 32
_TIMING_COLUMNS = 2
_DAMPING_BYTES = 3  # For each value of the epochs: copies of the stretches' means.
_COEFFICIENT_COPIES, _SHARE_COPIES = 3, 6
_TESTING_PASSES = 5
_SECONDS_PER_EPOCH_VALUE = 3e-9
_SECONDS_PER_SIGNAL_VALUE = 3e-8
_SECONDS_PER_CHOLESKY_STEP = 1e-11


class Shape(NamedTuple):
    """The largest sizes of one subject's fit. `samples` are 0 without deconvolution."""

    subjects: int
    trials: int
    columns: int
    groups: int
    channels: int
    lags: int
    samples: Length

    @property
    def points(self) -> int:
        return self.channels * self.lags


def design_bytes(shape: Shape) -> float:
    return 8 * shape.subjects * shape.trials * shape.columns


def of_design(shape: Shape, models: float) -> dict[str, Any]:
    tables = _BYTES_PER_TABLE_ROW * shape.subjects * shape.trials
    memory = _SPARE_BYTES + models + tables + _DESIGN_COPIES * design_bytes(shape)
    return {"memory": memory, "disk": design_bytes(shape)}


def of_fit(shape: Shape) -> dict[str, Any]:
    """The tests over words, if there are `groups`, fit an overlapping signal twice."""
    tested, overlapping = shape.groups > 0, shape.samples.most > 0
    columns = shape.columns + 2 + _TIMING_COLUMNS * (tested and overlapping)
    shares = (shape.groups + BLOCKS * tested + 2) * columns * shape.points
    epochs, weights = shape.trials * shape.points, columns * shape.lags * overlapping
    if overlapping:
        per_sample = (_SIGNAL_COPIES + tested) * shape.channels + _TRAIN_COPIES * columns
        fitting = 8 * (shape.samples.most * per_sample + _GRAM_COPIES * weights**2)
    else:
        fitting = READING_MEMORY + 4 * epochs
    damping = _DAMPING_BYTES * epochs * tested
    deconvolving = _SECONDS_PER_SIGNAL_VALUE * shape.samples.likely * shape.channels
    deconvolving += _SECONDS_PER_CHOLESKY_STEP * weights**3
    passes = 1 + _TESTING_PASSES * tested
    return {
        "memory": _SPARE_BYTES
        + design_bytes(shape)
        + fitting
        + damping
        + _BYTES_PER_SHARE * shares,
        "seconds": passes * _SECONDS_PER_EPOCH_VALUE * epochs + (1 + tested) * deconvolving,
        "disk": 4 * shape.subjects * shares,
    }


def of_gathering(shape: Shape) -> dict[str, Any]:
    """Of a stage that reads every subject's fit, and keeps coefficients and one set of shares."""
    coefficients = 8 * shape.subjects * (shape.columns + 1) * shape.points
    shares = 4 * (shape.groups + BLOCKS) * shape.columns * shape.points
    copies = _COEFFICIENT_COPIES * coefficients + _SHARE_COPIES * shares
    return {"memory": _SPARE_BYTES + design_bytes(shape) + copies, "disk": coefficients + shares}
