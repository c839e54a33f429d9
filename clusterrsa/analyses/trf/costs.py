"""Peak bytes, seconds and stored bytes of a TRF's stages."""

from math import comb
from typing import Any, NamedTuple

from clusterrsa.analyses.continuous import Length
from clusterrsa.analyses.trf.words import BINS

_SPARE_BYTES = 1.2e8
_BYTES_PER_TABLE_ROW = 600
_SIGNAL_BYTES = 4 + 3 * 8  # The stored signal, that in double precision, and two for residuals.
_PREDICTOR_BYTES = 3 * 8
_FURTHER_GRAMS = 7  # Besides one for each fold.
_ESTIMATE_COPIES = 4
_SECONDS_PER_SIGNAL_VALUE = 5e-9  # For each pass. Each predictor takes one.
_PASSES, _TESTING_PASSES = 4, 14
_SECONDS_PER_CHOLESKY_STEP = 5e-12
_SECONDS_PER_EIGEN_STEP = 2e-10
# Bytes for each value of the signal and of the moments, while adding up and while correlating.
_CEILING_BYTES = (16, 16), (44, 8)
_SECONDS_PER_MATCHED_VALUE = 6e-8
_USUAL_PENALTIES = 10


class Shape(NamedTuple):
    """The largest sizes of one subject's fit. `features` counts the model's, `predictors` all."""

    subjects: int
    trials: int
    samples: Length
    channels: int
    lags: int
    folds: int
    groups: int
    features: int = 1
    predictors: int = 1


def of_features(shape: Shape, model_bytes: float, width: int, items: int) -> dict[str, Any]:
    """Of gathering `items` vectors of this width, and reducing them to `shape.features`."""
    reduced = width > shape.features
    rows = shape.subjects * shape.trials
    return {
        "memory": _SPARE_BYTES
        + model_bytes
        + _BYTES_PER_TABLE_ROW * rows
        + 32 * width * (items + width * reduced),
        "seconds": _SECONDS_PER_EIGEN_STEP * width**3 * reduced,
        "disk": 8 * (rows + items * shape.features),
    }


def of_fit(shape: Shape, held: float) -> dict[str, Any]:
    """`held` is the size of the bands' datasets."""
    weights = shape.predictors * shape.lags
    per_sample = _SIGNAL_BYTES * shape.channels + _PREDICTOR_BYTES * shape.predictors
    signals = shape.samples.most * per_sample
    passes = shape.predictors + _PASSES + _TESTING_PASSES * (shape.groups > 0)
    grams = 8 * (shape.folds + _FURTHER_GRAMS) * weights**2
    estimates = 4 * _ESTIMATE_COPIES * shape.groups * shape.features * BINS * shape.channels
    fits = comb(shape.folds, 2) * _USUAL_PENALTIES
    return {
        "memory": _SPARE_BYTES + held + signals + grams + estimates + 6 * _agreement_bytes(shape),
        "seconds": _SECONDS_PER_SIGNAL_VALUE * shape.samples.likely * shape.channels * passes
        + _SECONDS_PER_CHOLESKY_STEP * fits * weights**3,
        "disk": shape.subjects * (_kernel_bytes(shape) + _agreement_bytes(shape)),
    }


def of_ceiling(shape: Shape, items: int, width: int) -> dict[str, Any]:
    """Of matching the subjects' signals, for this many items and samples in an epoch."""
    values, moments = shape.samples.most * shape.channels, (shape.channels + 2) * items * width
    peak = max(
        per_value * values + per_moment * moments for per_value, per_moment in _CEILING_BYTES
    )
    matched = shape.subjects * shape.samples.likely * shape.channels
    tables = (_BYTES_PER_TABLE_ROW * shape.subjects + 32 * width) * shape.trials
    return {
        "memory": _SPARE_BYTES + peak + tables,
        "seconds": _SECONDS_PER_MATCHED_VALUE * matched,
    }


def of_stacking(shape: Shape, models: int, held: float) -> dict[str, Any]:
    kernels = (shape.subjects + 1) * models * _kernel_bytes(shape)
    return {"memory": _SPARE_BYTES + held + 6 * kernels + _agreement_bytes(shape), "disk": kernels}


def of_pooling(shape: Shape, models: int) -> dict[str, Any]:
    pooled = models * _agreement_bytes(shape)
    return {"memory": _SPARE_BYTES + 5 * pooled + _kernel_bytes(shape), "disk": pooled}


def _kernel_bytes(shape: Shape) -> float:
    return 8 * shape.features * shape.channels * shape.lags


def _agreement_bytes(shape: Shape) -> float:
    return 4 * shape.channels * shape.groups**2
