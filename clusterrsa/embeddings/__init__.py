"""Word models: vector files, word properties, similarity matrices and contextual networks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from clusterrsa.embeddings.contextual.elmo import Elmo
from clusterrsa.embeddings.contextual.huggingface import HuggingFace
from clusterrsa.embeddings.given import given_model
from clusterrsa.embeddings.matrices import MatrixFile
from clusterrsa.embeddings.properties import WordProperty
from clusterrsa.embeddings.source import ModelSource
from clusterrsa.embeddings.static import VectorFile
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.settings import parse

__all__ = ["SOURCES", "ModelSource", "given_model", "given_source", "is_table", "parse_model"]

# Each kind of model is known by the one key that it requires.
SOURCES: dict[str, type[ModelSource]] = {
    "path": VectorFile,
    "property": WordProperty,
    "matrix": MatrixFile,
    "elmo": Elmo,
    "huggingface": HuggingFace,
}


def parse_model(table: Any, *, key: str, folder: Path) -> ModelSource:
    """Validate one model's table of the study file.

    Examples
    --------
    >>> parse_model({"property": "length"}, key="models.length", folder=Path()).contextual
    False
    """
    if not isinstance(table, Mapping):
        raise InputError(f'{key}: write a table, such as [{key}] and then path = "glove.txt"')
    kinds = [kind for kind in SOURCES if kind in table]
    if len(kinds) == 1:
        return parse(SOURCES[kinds[0]], table, key=key, folder=folder)
    if kinds:
        raise InputError(f"{key}: {listing(kinds)} are different kinds of model; keep one")
    known = {field for source in SOURCES.values() for field in source.model_fields}
    hints = [f"Unknown key {k!r}. {suggestion(k, SOURCES)}" for k in table if k not in known]
    raise InputError(" ".join([f"{key}: add one of the keys {listing(SOURCES)}.", *hints]))


def is_table(given: Any) -> bool:
    """Whether a Python object is a model's table of settings, as the study file has them."""
    if not isinstance(given, Mapping):
        return False
    return any(isinstance(given.get(key), str | Path) for key in SOURCES)


def given_source(name: str, given: Any, lexicon: Lexicon) -> ModelSource | xr.Dataset:
    """The settings of a model that is given in Python or, if it holds its values, its dataset."""
    if isinstance(given, str | Path):
        given = {"path": given}
    if is_table(given):
        return parse_model(given, key=name, folder=Path())
    return given_model(name, given, lexicon)
