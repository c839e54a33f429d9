"""Models: vector files, properties, similarity matrices, networks, sound and controls."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from clusterrsa.embeddings.contextual.elmo import Elmo
from clusterrsa.embeddings.contextual.huggingface import HuggingFace
from clusterrsa.embeddings.controls import RandomVectors
from clusterrsa.embeddings.dissimilarity import Dissimilarity
from clusterrsa.embeddings.given import given_model
from clusterrsa.embeddings.matrices import MatrixFile
from clusterrsa.embeddings.properties import WordProperty
from clusterrsa.embeddings.sound.acoustics import Acoustics
from clusterrsa.embeddings.sound.speech import Speech
from clusterrsa.embeddings.source import ModelSource
from clusterrsa.embeddings.static import VectorFile
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.settings import parse

__all__ = ["SOURCES", "Source", "given_model", "given_source", "is_table", "parse_model"]

Source = ModelSource | Dissimilarity

# Each kind of model is known by the keys that it requires.
SOURCES: dict[tuple[str, ...], type[Source]] = {
    ("path",): VectorFile,
    ("property",): WordProperty,
    ("matrix",): MatrixFile,
    ("elmo",): Elmo,
    ("huggingface",): HuggingFace,
    ("audio",): Acoustics,
    ("huggingface", "audio"): Speech,
    ("dissimilarity",): Dissimilarity,
    ("random",): RandomVectors,
}
_KEYS = list(dict.fromkeys(key for keys in SOURCES for key in keys))


def parse_model(table: Any, *, key: str, folder: Path) -> Source:
    """Validate one model's table of the study file.

    Examples
    --------
    >>> parse_model({"property": "length"}, key="models.length", folder=Path()).measure
    'auto'
    """
    if not isinstance(table, Mapping):
        raise InputError(f'{key}: write a table, such as [{key}] and then path = "glove.txt"')
    kinds = tuple(kind for kind in _KEYS if kind in table)
    if kinds in SOURCES:
        return parse(SOURCES[kinds], table, key=key, folder=folder)
    if kinds:
        raise InputError(f"{key}: {listing(kinds)} are different kinds of model; keep one")
    known = {field for source in SOURCES.values() for field in source.model_fields}
    hints = [f"Unknown key {k!r}. {suggestion(k, _KEYS)}" for k in table if k not in known]
    raise InputError(" ".join([f"{key}: add one of the keys {listing(_KEYS)}.", *hints]))


def is_table(given: Any) -> bool:
    """Whether a Python object is a model's table of settings, and not words with their vectors."""
    if not isinstance(given, Mapping):
        return False
    if any(isinstance(given.get(key), str | Path) for key in _KEYS):
        return True
    if type(given.get("random")) is int:
        return given.keys() <= RandomVectors.model_fields.keys()
    sound = given.get("audio")
    if isinstance(sound, Mapping):
        sound = next(iter(sound.values()), None)
    return isinstance(sound, tuple) and len(sound) == 2 and np.ndim(sound[0]) > np.ndim(sound[1])


def given_source(name: str, given: Any, lexicon: Lexicon) -> Source | xr.Dataset:
    """The settings of a model that is given in Python or, if it holds its values, its dataset."""
    if isinstance(given, str | Path):
        given = {"path": given}
    if is_table(given):
        return parse_model(given, key=name, folder=Path())
    return given_model(name, given, lexicon)
