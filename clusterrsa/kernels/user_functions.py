"""Calling a user's own metric or comparator, and checking what it returns."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clusterrsa.errors import InputError
from clusterrsa.kernels.relabelling import relabel, square


def call_metric(function: Callable[..., Any], patterns: np.ndarray) -> np.ndarray:
    """The function's similarities (word, word) of patterns (word, feature), made symmetric.

    The two triangles are averaged, so that the order of the words cannot matter.
    """
    matrix = _numbers(function, function(patterns.astype(float)))
    count = len(patterns)
    if matrix.shape != (count, count):
        raise InputError(
            f"metric: {function} returned the shape {matrix.shape} for {count} words. It must "
            "turn patterns (word, feature) into similarities (word, word)."
        )
    if not np.isfinite(matrix[~np.eye(count, dtype=bool)]).all():
        raise InputError(f"metric: {function} returned NaN or infinity for a pair of words.")
    return (matrix + matrix.T) / 2


def call_comparator(
    function: Callable[..., Any], neural: np.ndarray, models: np.ndarray
) -> np.ndarray:
    """The function's score of each row (row, pair) with its model. One side may be a single row.

    The function gets copies, which it may change. An infinite score counts as undefined.
    """
    neural, models = np.broadcast_arrays(neural, models)
    scores = np.empty(len(neural))
    for number, (row, model) in enumerate(zip(neural, models, strict=True)):
        returned = function(row.astype(float), model.astype(float))
        # SciPy's correlations return the statistic together with a p-value.
        score = _numbers(function, getattr(returned, "statistic", returned))
        if score.size != 1:
            raise InputError(
                f"comparator: {function} returned the shape {score.shape}. It must turn two "
                "vectors of similarities into one number."
            )
        scores[number] = score.item()
    return np.where(np.isfinite(scores), scores, np.nan)


def relabelled_scores(
    function: Callable[..., Any],
    rows: np.ndarray,
    kept: np.ndarray,
    model: np.ndarray,
    orders: np.ndarray,
) -> np.ndarray:
    """A comparator's scores (order, row) under each order (order, word) of the model's words.

    `rows` (row, kept pair) are neural similarities, and `model` and `kept` run over all pairs.
    """
    matrix = square(model)
    relabelled = np.empty((1, len(model)), model.dtype)
    scores = np.empty((len(orders), len(rows)))
    for number in range(len(orders)):
        relabel(matrix, orders[number : number + 1], relabelled)
        scores[number] = call_comparator(function, rows, relabelled[:, kept])
    return scores


def _numbers(function: Callable[..., Any], returned: Any) -> np.ndarray:
    values = np.asarray(returned)
    if values.dtype.kind not in "biuf":
        raise InputError(f"{function} must return numbers, not {type(returned).__name__}.")
    return values.astype(float)
