"""Scoring similarity matrices that users bring."""

import numpy as np
import xarray as xr

from clusterrsa.errors import InputError, listing
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.comparison import Comparison, in_form
from clusterrsa.text import match

_MATRIX = ("word", "other_word")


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
    (ours, own), (theirs, other) = _pairs(neural, words), _pairs(models, words)
    if shared := set(own.dims) & set(other.dims):
        raise InputError(f"both sides have the dimension {listing(shared)}. Rename it on one.")
    scores = np.full((len(ours), len(theirs)), np.nan)
    for rows, known in _by_known_pairs(ours):
        for columns, also_known in _by_known_pairs(theirs):
            if (kept := known & also_known).sum() > 2:
                comparison = Comparison(comparator, theirs[columns][:, kept], theirs[:0, kept])
                formed = in_form(comparator, ours[rows][:, kept])
                scores[np.ix_(rows, columns)] = comparison.scores(formed)
    shape, dims = (*own.shape, *other.shape), (*own.dims, *other.dims)
    return xr.DataArray(scores.reshape(shape), {**own.coords, **other.coords}, dims)


def _pairs(matrices: xr.DataArray, words: list[str]) -> tuple[np.ndarray, xr.DataArray]:
    """Triangles (matrix, pair) counted from the diagonal, and an array with the other labels."""
    rows, columns = (np.array(match(words, map(str, matrices[dim].values))) for dim in _MATRIX)
    if lacking := [
        word for word, at in zip(words, np.minimum(rows, columns), strict=True) if at < 0
    ]:
        raise InputError(f"a matrix lacks the words {listing(lacking)}. Select the shared words.")
    values = matrices.transpose(..., *_MATRIX).values
    values = values.reshape(-1, *values.shape[-2:])
    first, second = np.triu_indices(len(words), 1)
    identical = np.nan_to_num(np.fmax.reduce(values[:, rows, columns], axis=1, keepdims=True))
    pairs = values[:, rows[first], columns[second]].astype(float) - identical
    return pairs, matrices.isel(dict.fromkeys(_MATRIX, 0), drop=True)


def _by_known_pairs(triangles: np.ndarray) -> list[tuple[list[int], np.ndarray]]:
    groups: dict[bytes, tuple[list[int], np.ndarray]] = {}
    for row, known in enumerate(np.isfinite(triangles)):
        groups.setdefault(known.tobytes(), ([], known))[0].append(row)
    return list(groups.values())
