"""Building a model's dataset from labelled arrays, with the checks that every source needs."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.lexicon import label
from clusterrsa.text import match, tidy


def labels(values: Iterable[str]) -> np.ndarray:
    """Text as a coordinate."""
    return np.array(list(values), dtype=object)


def layer_labels(name: str, layers: Sequence[object]) -> np.ndarray:
    """One layer takes the model's name, and several add their own."""
    if len(layers) == 1:
        return labels([name])
    return labels(f"{name}:{layer}" for layer in layers)


def locate(wanted: Sequence[str], available: Sequence[str], origin: object) -> dict[str, int]:
    """The position of each wanted label that is available. One that stands twice is refused."""
    exact = {key: row for row, key in enumerate(available)}
    if all(word in exact for word in wanted):
        rows = {word: exact[word] for word in wanted}
    else:
        # A label that needs no tidying goes before its variants, such as "it" before "it\xa0".
        order = sorted(range(len(available)), key=lambda n: tidy(available[n]) != available[n])
        found = zip(wanted, match(wanted, [available[row] for row in order]), strict=True)
        rows = {word: order[position] for word, position in found if position >= 0}
    if len(exact) < len(available):
        repeated = pd.Index(available).duplicated(keep=False)
        twice = [word for word, row in rows.items() if repeated[row]]
        if twice:
            raise InputError(f"{origin} lists {listing(twice)} more than once; keep one of each")
    return rows


def numbers(values: object, origin: object) -> np.ndarray:
    """An array of floats, of at least single precision."""
    try:
        array = np.asarray(values)
        return array if array.dtype == np.float32 else array.astype(float, copy=False)
    except (TypeError, ValueError):
        raise InputError(f"{origin} must hold only numbers, as many for every word") from None


def word_dataset(name: str, vectors: Mapping[str, np.ndarray], origin: object) -> xr.Dataset:
    """The dataset of a number, a vector or a stack (layer, feature) for each word."""
    stacked = np.empty((0, 0), np.float32)
    if vectors:
        stacked = numbers(list(vectors.values()), origin)
    if stacked.ndim > 3:
        raise InputError(f"{origin} must hold a vector for each word")
    while stacked.ndim < 3:
        stacked = stacked[:, None]
    layers = np.ascontiguousarray(stacked.swapaxes(0, 1))
    _refuse_unusable(layers, list(vectors), origin)
    dataset = xr.Dataset(
        {"vector": (("model", "word", "feature"), layers)},
        {"model": layer_labels(name, range(len(layers))), "word": labels(vectors)},
    )
    return _as_values_if_single(dataset)


def token_dataset(
    models: Sequence[str] | np.ndarray,
    words: Mapping[str, str],
    vectors: np.ndarray,
    origin: object,
    keys: Sequence[str] = ("token",),
    counts: np.ndarray | None = None,
) -> xr.Dataset:
    """The dataset of vectors (model, token, feature) and their means by word.

    Parameters
    ----------
    words
        The word of each token, in the order of the vectors.
    keys
        The trial columns that make up a token's label.
    counts
        The weight of each token in its word's mean. Default: all the same.
    """
    _refuse_unusable(vectors, [f"{word} (token {token})" for token, word in words.items()], origin)
    weights = np.ones(len(words)) if counts is None else counts
    groups, distinct = pd.factorize(labels(words.values()), sort=True)
    means = np.empty((len(models), len(distinct), vectors.shape[2]), vectors.dtype)
    for group, rows in pd.Series(groups).groupby(groups).indices.items():
        means[:, group] = weights[rows] @ vectors[:, rows] / weights[rows].sum()
    _refuse_unusable(means, list(distinct), origin)
    dataset = xr.Dataset(
        {
            "vector": (("model", "word", "feature"), means),
            "token_vector": (("model", "token", "feature"), vectors),
        },
        {
            "model": labels(models),
            "word": labels(distinct),
            "token": labels(words),
            "token_word": ("token", labels(words.values())),
        },
        {"keys": list(keys)},
    )
    return _as_values_if_single(dataset)


def keyed_token_dataset(
    name: str, words: Mapping[str, str], keys: Iterable[object], vectors: np.ndarray, origin: object
) -> xr.Dataset:
    """The dataset of the study's tokens that `keys` lists, from ([layer,] key, feature)."""
    available = [label(key) for key in keys]
    if not words:
        raise InputError(
            f"{origin} holds a vector for each token, but the trials have no tokens, or give one "
            "token to different words. Add a `token` column that names each place in the story."
        )
    rows = locate(list(words), available, origin)
    if not rows:
        raise InputError(
            f"{origin} has none of the trials' tokens: it has {listing(available, 3)}, and they "
            f"have {listing(words, 3)}. Use the same keys in both."
        )
    layers = vectors.reshape(-1, *vectors.shape[-2:])[:, list(rows.values())]
    models = layer_labels(name, range(len(layers)))
    return token_dataset(models, {token: words[token] for token in rows}, layers, origin)


def preview(
    model: str, words: Mapping[str, str], features: int, keys: Sequence[str] | None = ("token",)
) -> xr.Dataset:
    """The coordinates that `token_dataset` will give or, with no `keys`, `word_dataset`."""
    dataset = xr.Dataset(
        coords={
            "model": labels([model]),
            "word": labels(sorted(set(words.values()))),
            "feature": np.arange(features),
        }
    )
    if keys is None:
        return dataset
    return dataset.assign_coords(token=labels(words)).assign_attrs(keys=list(keys))


def token_words(tokens: pd.DataFrame) -> dict[str, str]:
    """The word of each token that has one, in story order. Ambiguous tokens count as none."""
    if tokens.empty or "other_word" in tokens:
        return {}
    pairs = zip(tokens["token"], tokens["word"], strict=True)
    return {label(token): word for token, word in pairs if word}


def _as_values_if_single(dataset: xr.Dataset) -> xr.Dataset:
    """The cosine of two numbers is only their sign, so they are compared by their difference."""
    if dataset.sizes["feature"] != 1:
        return dataset
    names = {name: str(name).replace("vector", "value") for name in dataset.data_vars}
    return dataset.squeeze("feature").rename(names).assign_attrs(measure="difference")


def _refuse_unusable(layers: np.ndarray, names: Sequence[str], origin: object) -> None:
    for layer in layers:
        unusable = {"holds NaN or infinity": ~np.isfinite(layer).all(1)}
        if layer.shape[1] > 1:
            unusable["is all zeros, and so has no similarity to any other"] = ~layer.any(1)
        for problem, rows in unusable.items():
            if rows.any():
                bad = listing(names[row] for row in np.flatnonzero(rows).tolist())
                raise InputError(f"{origin}: the vector of {bad} {problem}. Mend or remove it.")
