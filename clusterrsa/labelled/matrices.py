"""Scoring similarity matrices that users bring."""

import numpy as np
import xarray as xr

from clusterrsa.errors import InputError, listing
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.comparison import Comparison, in_form
from clusterrsa.text import match

_MATRIX = ("word", "other_word")
_FEWEST_PAIRS = 3


def score_matrices(
    neural: xr.DataArray, models: xr.DataArray, comparator: Comparator
) -> xr.DataArray:
    """Every neural matrix against every model's, on the pairs that both have."""
    for name, matrices in (("neural", neural), ("models", models)):
        if not isinstance(matrices, xr.DataArray) or not matrices.indexes.keys() >= {*_MATRIX}:
            raise InputError(
                f"{name} must be a DataArray with the labelled dimensions word and other_word, as "
                "`similarity` and `model_similarity` give."
            )
    words = [str(word) for word in neural["word"].values]
    neural_pairs = _pairs(neural, words, comparator)
    model_pairs = _pairs(models, words, comparator)
    neural_labels = neural.isel(dict.fromkeys(_MATRIX, 0), drop=True)
    model_labels = models.isel(dict.fromkeys(_MATRIX, 0), drop=True)
    shared = set(neural_labels.dims) & set(model_labels.dims)
    if shared:
        raise InputError(f"both sides have the dimension {listing(shared)}. Rename it on one.")

    scores = np.full((len(neural_pairs), len(model_pairs)), np.nan)
    for rows, neural_known in _group_by_known_pairs(neural_pairs):
        for columns, model_known in _group_by_known_pairs(model_pairs):
            kept = neural_known & model_known
            if kept.sum() < _FEWEST_PAIRS:
                continue
            no_covariates = np.empty((0, kept.sum()))
            comparison = Comparison(comparator, model_pairs[columns][:, kept], no_covariates, kept)
            formed = in_form(comparator, neural_pairs[rows][:, kept])
            scores[np.ix_(rows, columns)] = comparison.scores(formed)
    return xr.DataArray(
        scores.reshape(neural_labels.shape + model_labels.shape),
        {**neural_labels.coords, **model_labels.coords},
        neural_labels.dims + model_labels.dims,
    )


def both_triangles(matrices: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The value (matrix, pair) of each pair of words, in the order of `numpy.triu_indices`.

    `rows` and `columns` give each word's place in the matrices (matrix, row, column). A pair has
    the mean of its two cells, or the one that is not NaN, so the words' order cannot matter.
    """
    first, second = np.triu_indices(len(rows), 1)
    upper = matrices[:, rows[first], columns[second]].astype(float)
    lower = matrices[:, rows[second], columns[first]].astype(float)
    upper = np.where(np.isnan(upper), lower, upper)
    lower = np.where(np.isnan(lower), upper, lower)
    return (upper + lower) / 2


def _pairs(matrices: xr.DataArray, words: list[str], comparator: Comparator) -> np.ndarray:
    """The similarities (matrix, pair) of these words, as `Comparison` takes them."""
    rows = np.array(match(words, map(str, matrices["word"].values)))
    columns = np.array(match(words, map(str, matrices["other_word"].values)))
    lacking = np.array(words, object)[(rows < 0) | (columns < 0)]
    if len(lacking):
        raise InputError(f"a matrix lacks the words {listing(lacking)}. Select the shared words.")
    values = matrices.transpose(..., *_MATRIX).values
    values = values.reshape(-1, *values.shape[-2:])
    pairs = both_triangles(values, rows, columns)
    if comparator.form == "distances":
        diagonal = values[:, rows, columns]
        pairs -= np.nan_to_num(np.fmax.reduce(diagonal, axis=1, keepdims=True))
    return pairs


def _group_by_known_pairs(triangles: np.ndarray) -> list[tuple[list[int], np.ndarray]]:
    """The rows that have values for the same pairs, each group with its mask of those pairs."""
    groups: dict[bytes, tuple[list[int], np.ndarray]] = {}
    for row, known in enumerate(np.isfinite(triangles)):
        rows, _ = groups.setdefault(known.tobytes(), ([], known))
        rows.append(row)
    return list(groups.values())
