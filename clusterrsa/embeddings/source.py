"""What every kind of model offers to a study."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import xarray as xr

from clusterrsa.errors import InputError, suggestion
from clusterrsa.labelled.lexicon import Lexicon, label
from clusterrsa.settings import Settings
from clusterrsa.stage import Stage
from clusterrsa.text import match


@dataclass(frozen=True)
class Planned:
    """A stage that gives a model's dataset.

    Attributes
    ----------
    facts
        What results tell of the model. `analyses.model_facts.FACTS` has the keys.
    preview
        For a costly stage, the coordinates and attributes that its dataset will have. A stage
        without one is run at once.
    """

    stage: Stage
    facts: Mapping[str, Any]
    preview: xr.Dataset | None = None


@dataclass(frozen=True)
class Planning:
    """What the models of one study share while they are planned.

    Attributes
    ----------
    sources
        The settings of all the models, by name.
    passes
        The stages that run a network, kept so that two models can take the same ones.
    """

    lexicon: Lexicon
    seed: int = 0
    sources: Mapping[str, "ModelSource"] = field(default_factory=dict)
    passes: dict[Hashable, list[Stage]] = field(default_factory=dict)


class ModelSource(Settings):
    """One model of the study file."""

    @abstractmethod
    def plan(self, name: str, planning: Planning) -> list[Planned]:
        """Check the model cheaply, and give the stages of its layers."""


def word_column(name: str, lexicon: Lexicon, column: str) -> pd.Series:
    """A column of the word table, sorted by word, without the words that have no value."""
    table = lexicon.words.assign(word=lexicon.words.index)
    [position] = match([column], table.columns)
    if position < 0:
        raise InputError(
            f"models.{name}: there is no column {column!r} in the word table, or among the trial "
            f"columns with one value for each word. {suggestion(column, table.columns)}"
        )
    values = table.iloc[:, position].dropna()
    return values[values != ""].sort_index()


def lookup_keys(name: str, lexicon: Lexicon, column: str) -> dict[str, str]:
    """The spelling under which a model is asked for each word."""
    values = word_column(name, lexicon, column)
    return {str(word): label(value) for word, value in values.items()}
