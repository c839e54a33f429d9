"""Scoring similarity matrices that users bring."""

from functools import lru_cache

import numpy as np
import xarray as xr

from clusterrsa.errors import InputError, listing
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.comparison import Comparison, in_form
from clusterrsa.kernels.relabelling import mean_of_triangles
from clusterrsa.text import match

_MATRIX = ("word", "other_word")
_FEWEST_PAIRS = 3
# Matrices are scored in batches of this many cells, which stay in the CPU's cache.
_CACHED_VALUES = 400_000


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
    neural_places = _places(neural, words)
    model_pairs = _pairs(_stacked(models), _places(models, words), comparator)
    neural_labels = neural.isel(dict.fromkeys(_MATRIX, 0), drop=True)
    model_labels = models.isel(dict.fromkeys(_MATRIX, 0), drop=True)
    shared = set(neural_labels.dims) & set(model_labels.dims)
    if shared:
        raise InputError(f"both sides have the dimension {listing(shared)}. Rename it on one.")

    @lru_cache(1)
    def comparisons(neural_known: bytes) -> list[tuple[list[int], np.ndarray, Comparison]]:
        """Each group of models with the pairs that it shares with a neural matrix, if enough."""
        found = []
        for columns, model_known in _group_by_known_pairs(model_pairs):
            kept = np.frombuffer(neural_known, bool) & model_known
            if kept.sum() >= _FEWEST_PAIRS:
                sides = model_pairs[columns][:, kept], np.empty((0, kept.sum()))
                found.append((columns, kept, Comparison(comparator, *sides, kept)))
        return found

    stack = _stacked(neural)
    scores = np.full((len(stack), len(model_pairs)), np.nan)
    batch = max(1, _CACHED_VALUES // len(words) ** 2)
    for start in range(0, len(stack), batch):
        some = slice(start, start + batch)
        pairs = _pairs(stack[some], neural_places, comparator)
        for rows, known in _group_by_known_pairs(pairs):
            own = pairs if len(rows) == len(pairs) else pairs[rows]
            for columns, kept, comparison in comparisons(known.tobytes()):
                formed = in_form(comparator, own if kept.all() else own.compress(kept, 1))
                scores[some][np.ix_(rows, columns)] = comparison.scores(formed)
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
    if matrices.dtype != np.float32:
        matrices = matrices.astype(float, copy=False)
    return mean_of_triangles(np.ascontiguousarray(matrices), *np.array([rows, columns], np.uint64))


def _stacked(matrices: xr.DataArray) -> np.ndarray:
    values = matrices.transpose(..., *_MATRIX).values
    return values.reshape(-1, *values.shape[-2:])


def _places(matrices: xr.DataArray, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each word's row and column."""
    rows = np.array(match(words, map(str, matrices["word"].values)))
    columns = np.array(match(words, map(str, matrices["other_word"].values)))
    lacking = np.array(words, object)[(rows < 0) | (columns < 0)]
    if len(lacking):
        raise InputError(f"a matrix lacks the words {listing(lacking)}. Select the shared words.")
    return rows, columns


def _pairs(
    values: np.ndarray, places: tuple[np.ndarray, np.ndarray], comparator: Comparator
) -> np.ndarray:
    """The similarities (matrix, pair) of the words at these places, as `Comparison` takes them."""
    pairs = both_triangles(values, *places)
    if comparator.form == "distances":
        diagonal = values[:, *places]
        pairs -= np.nan_to_num(np.fmax.reduce(diagonal, axis=1, keepdims=True))
    return pairs


def _group_by_known_pairs(triangles: np.ndarray) -> list[tuple[list[int], np.ndarray]]:
    """The rows that have values for the same pairs, each group with its mask of those pairs."""
    if np.isfinite(triangles).all():
        return [(list(range(len(triangles))), np.ones(triangles.shape[1], bool))]
    groups: dict[bytes, tuple[list[int], np.ndarray]] = {}
    for row, known in enumerate(np.isfinite(triangles)):
        rows, _ = groups.setdefault(known.tobytes(), ([], known))
        rows.append(row)
    return list(groups.values())
