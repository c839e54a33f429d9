"""What every kind of analysis provides, and the parameters that several kinds share."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field, ValidationError, field_validator

from clusterrsa.analyses.materials import Materials, Model
from clusterrsa.analyses.presentation import Presentation
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.labelled.trials import View
from clusterrsa.schema import Variable
from clusterrsa.settings import OneOrMore, Settings, Window
from clusterrsa.stage import Stage
from clusterrsa.text import fold, match

Value = str | bool | int | float
Band = tuple[float, float]


class Significance(Settings):
    """The level that tests and intervals share."""

    alpha: float = Field(
        default=0.05, gt=0, lt=1, description="Significance level. Intervals cover 1 - alpha."
    )


class Analysis(Significance):
    """The parameters of one analysis, and the stages that carry it out."""

    variables: ClassVar[Mapping[str, Variable]]

    @staticmethod
    @abstractmethod
    def present(result: xr.Dataset) -> Presentation:
        """What a result claims, its methods text, and its figures."""

    @abstractmethod
    def stages(self, name: str, materials: Materials) -> list[Stage]:
        """Check the input and plan the work. The last stage gives the result.

        The result's attribute `notes` lists, in sentences, what was left out or is undefined.
        """

    def previews(self, name: str, materials: Materials) -> list[Stage]:
        """Quick stages that need no EEG and no contextual model, to run before the long work.

        They raise what can be known early, and `check` prints their `notes`.
        """
        return []

    def modelled_words(self, materials: Materials) -> list[str]:
        """The words that the analysis asks the models for."""
        return []

    def extra_words(self) -> list[str]:
        """Words that need vectors although no event names them."""
        return []

    def exclusions(
        self, subjects: Sequence[str], event_table: Callable[[str], pd.DataFrame]
    ) -> dict[str, str]:
        """Subjects whom the whole study leaves out, with the reasons."""
        return {}


class SignalChoice(Settings):
    """Which part of each epoch an analysis sees."""

    channels: OneOrMore[str] | None = Field(
        default=None, description="Channels to use. Default: all."
    )
    window: Window | None = Field(
        default=None,
        description="Seconds to use, both ends included. Default: from onset on where the "
        "waveform is one pattern, and otherwise the whole epoch.",
    )
    baseline: bool | Window = Field(
        default=True,
        description="`true` keeps the trials as stored, `false` restores the baseline that "
        "`[preprocess]` removed, and a window removes that baseline instead.",
    )
    band: Band | tuple[Band, ...] | None = Field(
        default=None,
        description="Use log power (dB) between two frequencies in Hz, in place of voltage. A "
        "list of bands gives the dimension `band`, and their tests are corrected together.",
    )

    @field_validator("band", mode="wrap")
    @classmethod
    def _rising(cls, given: Any, validate: Callable[[Any], Any]) -> Any:
        problem = ValueError("give a lower and a higher frequency above 0, such as [8, 12]")
        try:
            band = validate(given)
        except ValidationError:
            raise problem from None
        if band is None:
            return None
        bands = np.reshape(band, (-1, 2))
        if not len(bands) or not all(0 < low < high for low, high in bands):
            raise problem
        if len(np.unique(bands, axis=0)) < len(bands):
            raise ValueError("a band is listed twice; remove one")
        return band

    @property
    def bands(self) -> list[Band]:
        """The bands, if `band` is a list of them."""
        return [own for own in self.band or () if isinstance(own, tuple)]

    def view(self, materials: Materials, *, from_onset: bool = False) -> View:
        times = materials.times
        default = (min(max(0, times[0]), times[-1]) if from_onset else times[0], times[-1])
        if self.baseline is False and materials.baselined:
            raise InputError(
                "baseline = false cannot be met, because the EEG files had their baseline removed "
                "before they were saved. Use files without a baseline correction."
            )
        return View(
            self._channels(materials.channels),
            samples_within(times, self.window or default, "window"),
            self.baseline
            if isinstance(self.baseline, bool)
            else samples_within(times, self.baseline, "baseline"),
        )

    def _channels(self, recorded: tuple[str, ...]) -> tuple[str, ...]:
        if self.channels is None:
            return recorded
        if not self.channels:
            raise InputError("channels: the list is empty. Name a channel, or remove the key.")
        positions = match(self.channels, recorded)
        for name, position in zip(self.channels, positions, strict=True):
            if position < 0:
                raise InputError(f"channels: there is no {name!r}. {suggestion(name, recorded)}")
        return tuple(recorded[position] for position in sorted(set(positions)))


class ModelChoice(Settings):
    """Which models an analysis scores."""

    models: OneOrMore[str] | None = Field(
        default=None, description="Models to score. Default: all but the covariates."
    )
    covariates: OneOrMore[str] = Field(
        default=(), description="Models whose share is removed before each model is scored."
    )

    def chosen_models(self, materials: Materials) -> tuple[list[Model], list[Model]]:
        """The models to score, and the covariates."""
        covariates = materials.find_models(self.covariates)
        held = {model.label for model in covariates}
        if self.models is None:
            models = [model for model in materials.models.values() if model.label not in held]
        else:
            models = materials.find_models(self.models)
        if both := [model.label for model in models if model.label in held]:
            raise InputError(f"{listing(both)} cannot be both a model and a covariate.")
        if not models:
            raise InputError("there is no model to score. Add one, such as [models.glove].")
        return models, covariates


class WordChoice(Settings):
    """Which words an analysis uses."""

    subset: dict[str, OneOrMore[Value]] = Field(
        default={},
        description="Keep the words, trials or subjects with these values, such as "
        '`{ class = "content", attention = "attended" }`.',
    )
    exclude: OneOrMore[str] = Field(default=(), description="Words to leave out.")
    top: int | None = Field(
        default=None, ge=1, description="Keep only this many of the commonest words."
    )
    all_words: bool = Field(
        default=False, description="Start from every word, not from those that `[words]` picks."
    )

    def trial_subset(self, materials: Materials) -> dict[str, tuple[Value, ...]]:
        """The part of `subset` that names no word property, and so chooses among trials."""
        positions = match(self.subset, materials.words.columns)
        return {
            key: self.subset[key] for key, at in zip(self.subset, positions, strict=True) if at < 0
        }

    def chosen_words(self, materials: Materials) -> list[str]:
        """The words that pass and have a kept trial, commonest first."""
        table = materials.words
        if not self.all_words:
            table = table.loc[list(materials.chosen)]
        for column, values in self.subset.items():
            if column not in self.trial_subset(materials):
                found = find_column(table, column, "subset", "word property")
                table = table[has_value(table[found], values, f"subset.{column}")]
        for word, position in zip(
            self.exclude, match(self.exclude, materials.words.index), strict=True
        ):
            if position < 0:
                hint = suggestion(word, materials.words.index)
                raise InputError(f"exclude: the study has no word {word!r}. {hint}")
            table = table.drop(materials.words.index[position], errors="ignore")
        kept = set(materials.counts.columns[materials.counts.to_numpy().any(0)])
        return [word for word in table.index if word in kept][: self.top]


def notes_stage(name: str, notes: Sequence[str]) -> Stage:
    """A preview that only tells what planning found."""
    return Stage(name, _noted, parameters={"notes": list(notes)})


def _noted(notes: list[str]) -> xr.Dataset:
    return xr.Dataset(attrs={"notes": notes})


def samples_within(times: np.ndarray, window: tuple[float, float], key: str) -> range:
    """The samples in a window. It may overhang the epoch by less than a sample."""
    period = times[1] - times[0] if len(times) > 1 else 1e-3
    inside = np.flatnonzero(
        (times >= window[0] - period / 1000) & (times <= window[1] + period / 1000)
    )
    beyond = window[0] < times[0] - 1.001 * period or window[1] > times[-1] + 1.001 * period
    if beyond or not len(inside):
        raise InputError(
            f"{key}: [{window[0]:g}, {window[1]:g}] "
            f"{'reaches outside the epoch' if beyond else 'holds no sample'}. The epoch runs from "
            f"{times[0]:g} to {times[-1]:g} in steps of {period:g}; times are seconds."
        )
    return range(inside[0], inside[-1] + 1)


def find_column(table: pd.DataFrame, column: str, key: str, what: str = "trial column") -> str:
    """The table's own spelling of a column that the setting `key` names."""
    (position,) = match([column], table.columns)
    if position < 0:
        raise InputError(f"{key}: there is no {what} {column!r}. {suggestion(column, table)}")
    return table.columns[position]


def has_value(column: pd.Series, values: Sequence[Value], key: str) -> np.ndarray:
    """Which rows hold one of the values, in any letter case. A value in no row is an error."""
    for value in values:
        if not holds(column, [value]).any():
            choices = column.dropna().unique()
            raise InputError(
                f"{key}: nothing has the value {value!r}. {suggestion(value, choices)}"
            )
    return holds(column, values)


def holds(column: pd.Series, values: Sequence[Value]) -> np.ndarray:
    """Like `has_value`, where a value may be in no row."""
    wanted = {_label(value) for value in values}
    return column.isin([cell for cell in column.unique() if _label(cell) in wanted]).to_numpy()


def _label(value: object) -> str:
    text = fold(str(value)).removesuffix(".0")
    return {"true": "1", "false": "0"}.get(text, text)
