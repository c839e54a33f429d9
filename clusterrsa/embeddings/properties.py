"""Models of one property of a word or of a trial, such as its length, its class or its cloze."""

from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field

from clusterrsa.embeddings import costs
from clusterrsa.embeddings.datasets import labels
from clusterrsa.embeddings.occurrences import Occurrences
from clusterrsa.embeddings.source import ModelSource, Planned, Planning, word_column
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.labelled.frequency import corpus_frequency
from clusterrsa.labelled.lexicon import Lexicon, label
from clusterrsa.stage import Stage
from clusterrsa.text import fold, match

_DERIVED = ("word", "length", "spelling", "frequency", "corpus_frequency")
_MOST_CLASSES = 1000


class WordProperty(ModelSource):
    """Words, or trials, are alike where one of their properties is."""

    property: str = Field(
        description="A column of the word table, or of the trials, where it may differ between "
        "trials of one word. Without such a column, `length` counts letters, `frequency` is the "
        "logarithm of `count`, `corpus_frequency` that of the word's frequency in its language, "
        "and `spelling` is the word itself."
    )
    measure: Literal["auto", "difference", "same", "spelling"] = Field(
        "auto",
        description="How two values are compared: by their `difference`, by being the `same`, or "
        "by the edit distance of their `spelling`. `auto` takes the first for numbers, the last "
        "for the property `spelling`, and `same` for other text.",
    )
    log: bool = Field(False, description="Take the logarithm of the numbers first.")

    def plan(self, name: str, planning: Planning) -> list[Planned]:
        return [Planned(self._stage(name, planning.lexicon), {"kind": "property"})]

    def _stage(self, name: str, lexicon: Lexicon) -> Stage:
        if fold(self.property) == "word" or match([self.property], lexicon.words) != [-1]:
            return self._by_word(name, word_column(name, lexicon, self.property), self.log)
        events = next(iter(lexicon.events()), pd.DataFrame())
        [position] = match([self.property], events.columns)
        if position >= 0:
            return self._by_occurrence(name, lexicon, events.columns[position])
        if fold(self.property) in _DERIVED:
            return self._derived(name, lexicon)
        hint = suggestion(self.property, [*lexicon.words, *events, *_DERIVED])
        raise InputError(
            f"models.{name}: there is no column {self.property!r} in the word table or the "
            f"trials. {hint}"
        )

    def _derived(self, name: str, lexicon: Lexicon) -> Stage:
        words, wanted = word_column(name, lexicon, "word"), fold(self.property)
        if wanted == "length":
            return self._by_word(name, words.map(len), self.log)
        if wanted == "spelling":
            return self._by_word(name, words, self.log)
        if wanted == "frequency":
            counts = word_column(name, lexicon, "count")
            return self._by_word(name, counts[counts > 0], log=True)
        frequency = corpus_frequency(lexicon.words, lexicon.language).dropna()
        if frequency.empty:
            raise InputError(
                f'models.{name}: the words do not look English. Set language = "..." under '
                "[words], or give the word table a `frequency` column."
            )
        return self._by_word(name, frequency.sort_index(), log=False)

    def _by_word(self, name: str, values: pd.Series, log: bool) -> Stage:
        measure = self._measure(name, values)
        values = _numbers(name, values, log) if measure == "difference" else _classes(values)
        return Stage(
            f"model {name}",
            _word_values,
            parameters={"name": name, "values": values.to_dict(), "measure": measure},
            memory=costs.values_memory(len(values), features=1),
        )

    def _by_occurrence(self, name: str, lexicon: Lexicon, column: str) -> Stage:
        occurrences = Occurrences.of(lexicon, [column])
        occurrences = occurrences.where(occurrences.table[column] != "")
        values = occurrences.table[column].set_axis(occurrences.table["word"])
        if values.empty:
            raise InputError(f"models.{name}: the column {column!r} is empty. Fill it in.")
        measure = self._measure(name, values)
        if measure == "difference":
            features = _numbers(name, values, self.log).to_frame()
        elif measure == "same" and values.nunique() <= _MOST_CLASSES:
            features = pd.get_dummies(_classes(values), dtype=np.float32)
        else:
            raise InputError(
                f"models.{name}: {column!r} differs between trials of one word, so it must hold "
                f"numbers, or at most {_MOST_CLASSES} classes."
            )
        return Stage(
            f"model {name}",
            _occurrence_values,
            parameters={"name": name, "occurrences": occurrences, "features": features.to_numpy()},
            memory=costs.values_memory(*features.shape),
        )

    def _measure(self, name: str, values: pd.Series) -> str:
        measure: str = self.measure
        if measure == "auto" and fold(self.property) == "spelling":
            measure = "spelling"
        elif measure == "auto":
            # A column of numbers with a slip in it must not pass for a column of classes.
            numeric = pd.to_numeric(values, errors="coerce").notna()
            measure = "difference" if numeric.mean() > 0.5 else "same"
        if self.log and measure != "difference":
            raise InputError(f"models.{name}: log applies only to numbers compared by difference")
        return measure


def _numbers(name: str, values: pd.Series, log: bool) -> pd.Series:
    parsed = pd.to_numeric(values, errors="coerce").astype(float)
    bad = values[~np.isfinite(parsed)]
    if len(bad):
        raise InputError(
            f"models.{name}: the {values.name} of {listing(bad.index.unique())} is "
            f"{listing(bad.unique())}, which is no number. Mend or empty it, or set "
            'measure = "same" for classes.'
        )
    if not log:
        return parsed
    bad = values[parsed <= 0]
    if len(bad):
        raise InputError(
            f"models.{name}: the {values.name} of {listing(bad.index.unique())} is not above 0, "
            "so it has no logarithm. Add 1 to the column, or remove log."
        )
    return parsed.map(np.log)


def _classes(values: pd.Series) -> pd.Series:
    return values.map(lambda value: fold(label(value)))


def _word_values(name: str, values: dict[str, float | str], measure: str) -> xr.Dataset:
    row = np.array(list(values.values()), float if measure == "difference" else object)
    return xr.Dataset(
        {"value": (("model", "word"), row[None])},
        {"model": labels([name]), "word": labels(values)},
        {"measure": measure},
    )


def _occurrence_values(name: str, occurrences: Occurrences, features: np.ndarray) -> xr.Dataset:
    return occurrences.dataset(name, features)
