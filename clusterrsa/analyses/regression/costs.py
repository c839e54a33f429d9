"""Peak bytes, seconds and stored bytes of a regression's stages."""

from typing import Any, NamedTuple

from clusterrsa.labelled.trials import READING_MEMORY

_SPARE_BYTES = 1e8
_BYTES_PER_TABLE_ROW = 600
_DESIGN_COPIES = 5
_SIGNAL_COPIES = 4  # The stored signal, that in double precision, and the residuals.
_TRAIN_COPIES = 4
_GRAM_COPIES = 4
_BYTES_PER_SHARE = 56
_SECONDS_PER_EPOCH_VALUE = 1e-9
_SECONDS_PER_SIGNAL_VALUE = 3e-8
_SECONDS_PER_CHOLESKY_STEP = 1e-11


class Shape(NamedTuple):
    """The largest sizes of one subject's fit. `samples` is 0 without deconvolution."""

    subjects: int
    trials: int
    columns: int
    groups: int
    channels: int
    lags: int
    samples: int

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
    columns = shape.columns + 2
    shares = (shape.groups + 2) * columns * shape.points
    weights = columns * shape.lags * bool(shape.samples)
    separate = READING_MEMORY + 4 * shape.trials * shape.points
    signals = 8 * shape.samples * (_SIGNAL_COPIES * shape.channels + _TRAIN_COPIES * columns)
    fitting = max(separate, signals + 8 * _GRAM_COPIES * weights**2)
    return {
        "memory": _SPARE_BYTES + design_bytes(shape) + fitting + _BYTES_PER_SHARE * shares,
        "seconds": _SECONDS_PER_EPOCH_VALUE * shape.trials * shape.points * columns
        + _SECONDS_PER_SIGNAL_VALUE * shape.samples * shape.channels
        + _SECONDS_PER_CHOLESKY_STEP * weights**3,
        "disk": 4 * shape.subjects * shares,
    }


def of_gathering(shape: Shape) -> dict[str, Any]:
    """Of a stage that reads every subject's fit, and keeps coefficients or one set of shares."""
    coefficients = 8 * shape.subjects * (shape.columns + 1) * shape.points
    shares = 4 * shape.groups * shape.columns * shape.points
    memory = _SPARE_BYTES + design_bytes(shape) + 3 * (coefficients + shares)
    return {"memory": memory, "disk": max(coefficients, shares)}
