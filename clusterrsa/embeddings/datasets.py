"""Building the model block from labelled arrays, with the checks that every source needs."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.embeddings.source import label
from clusterrsa.errors import InputError, listing
from clusterrsa.text import match, tidy


def labels(values: Iterable[str]) -> np.ndarray:
    """Text as a coordinate."""
    return np.array(list(values), dtype=object)


def layer_labels(name: str, layers: Sequence[object]) -> np.ndarray:
    """One layer takes the model's name, and several add their own."""
    return labels([name] if len(layers) == 1 else [f"{name}:{layer}" for layer in layers])


def locate(wanted: Sequence[str], available: Sequence[str], origin: object) -> dict[str, int]:
    """The position of each wanted label that is available. One that stands twice is refused."""
    rows = {key: row for row, key in enumerate(available)}
    distinct = len(rows) == len(available)
    if all(word in rows for word in wanted):
        rows = {word: rows[word] for word in wanted}
    else:
        # A label that needs no tidying goes before its variants, such as "it" before "it\xa0".
        order = sorted(range(len(available)), key=lambda n: tidy(available[n]) != available[n])
        found = zip(wanted, match(wanted, [available[row] for row in order]), strict=True)
        rows = {word: order[position] for word, position in found if position >= 0}
    if not distinct:
        repeated = pd.Index(available).duplicated(keep=False)
        if twice := [word for word, row in rows.items() if repeated[row]]:
            raise InputError(f"{origin} lists {listing(twice)} more than once; keep one of each")
    return rows


def numbers(values: object, origin: object) -> np.ndarray:
    """An array of floats, of at least single precision."""
    try:
        array = np.asarray(values)
        return array if array.dtype == np.float32 else array.astype(float, copy=False)
    except (TypeError, ValueError):
        raise InputError(f"{origin} must hold only numbers, as many for every word") from None


def static_block(name: str, vectors: Mapping[str, np.ndarray], origin: object) -> xr.Dataset:
    """The block of one vector, or one stack of layers, for each word."""
    stacked = numbers(list(vectors.values()), origin) if vectors else np.empty((0, 0), np.float32)
    if stacked.ndim not in (2, 3):
        raise InputError(f"{origin} must hold a vector for each word")
    layers = stacked[None] if stacked.ndim == 2 else np.ascontiguousarray(stacked.swapaxes(0, 1))
    _refuse_unusable(layers, list(vectors), origin)
    return xr.Dataset(
        {"vector": (("model", "word", "feature"), layers)},
        {"model": layer_labels(name, range(len(layers))), "word": labels(vectors)},
    )


def token_block(
    models: np.ndarray, words: Mapping[str, str], vectors: np.ndarray, origin: object
) -> xr.Dataset:
    """The block of vectors (model, token, feature) and their word averages.

    `words` gives the word of each token, in the order of the vectors.
    """
    _refuse_unusable(vectors, [f"{word} (token {token})" for token, word in words.items()], origin)
    groups, distinct = pd.factorize(labels(words.values()), sort=True)
    means = np.empty((len(models), len(distinct), vectors.shape[2]), vectors.dtype)
    for group, rows in pd.Series(groups).groupby(groups).indices.items():
        means[:, group] = vectors[:, rows].mean(1, dtype=float)
    _refuse_unusable(means, list(distinct), origin)
    return xr.Dataset(
        {
            "vector": (("model", "word", "feature"), means),
            "token_vector": (("model", "token", "feature"), vectors),
        },
        {"model": models, "word": labels(distinct), "token": labels(words)},
    )


def keyed_token_block(
    name: str, words: Mapping[str, str], keys: Iterable[object], vectors: np.ndarray, origin: object
) -> xr.Dataset:
    """The block of those of the study's tokens that `keys` lists, given ([layer,] key, feature)."""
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
    return token_block(models, {token: words[token] for token in rows}, layers, origin)


def token_words(tokens: pd.DataFrame) -> dict[str, str]:
    """The word of each token that has one, in story order. Ambiguous tokens count as none."""
    if tokens.empty or "other_word" in tokens:
        return {}
    pairs = zip(tokens["token"], tokens["word"], strict=True)
    return {label(token): word for token, word in pairs if word}


def _refuse_unusable(layers: np.ndarray, names: Sequence[str], origin: object) -> None:
    for layer in layers:
        for problem, usable in (
            ("holds NaN or infinity", np.isfinite(layer).all(1)),
            ("is all zeros, and so has no similarity to any other", layer.any(1)),
        ):
            if not usable.all():
                bad = listing(names[row] for row in np.flatnonzero(~usable).tolist())
                raise InputError(f"{origin}: the vector of {bad} {problem}. Mend or remove it.")
