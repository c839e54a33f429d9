"""Models of one property of a word, such as its length, frequency, class or spelling."""

from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field

from clusterrsa.embeddings.datasets import labels
from clusterrsa.embeddings.source import ModelSource, label, word_column
from clusterrsa.errors import InputError, listing
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.stage import Stage
from clusterrsa.text import fold, match


class WordProperty(ModelSource):
    """Words are alike where one of their properties is."""

    property: str = Field(
        description="A column of the word table. Without such a column, `length` counts letters, "
        "`frequency` is the logarithm of `count`, and `spelling` is the word itself."
    )
    measure: Literal["auto", "difference", "same", "spelling"] = Field(
        "auto",
        description="How two values are compared: by their `difference`, by being the `same`, or "
        "by the edit distance of their `spelling`. `auto` takes the first for numbers, the last "
        "for the property `spelling`, and `same` for other text.",
    )
    log: bool = Field(False, description="Take the logarithm of the numbers first.")

    def stage(self, name: str, lexicon: Lexicon) -> Stage:
        values, log = self._values(name, lexicon)
        measure = self._measure(values)
        if measure == "difference":
            values = _numbers(name, values, log)
        elif self.log:
            raise InputError(f"models.{name}: log applies only to numbers compared by difference")
        else:
            values = values.map(lambda value: fold(label(value)))
        parameters = {"name": name, "values": values.to_dict(), "measure": measure}
        return Stage(f"model {name}", _value_block, parameters=parameters, memory=1e3 * len(values))

    def _values(self, name: str, lexicon: Lexicon) -> tuple[pd.Series, bool]:
        derived = fold(self.property) if match([self.property], lexicon.words) == [-1] else None
        if derived == "frequency":
            counts = word_column(name, lexicon, "count")
            return counts[counts > 0], True
        if derived in ("length", "spelling"):
            words = word_column(name, lexicon, "word")
            return words.map(len) if derived == "length" else words, self.log
        return word_column(name, lexicon, self.property), self.log

    def _measure(self, values: pd.Series) -> str:
        if self.measure != "auto":
            return self.measure
        if fold(self.property) == "spelling":
            return "spelling"
        # A column of numbers with a slip in it must not pass for a column of classes.
        numeric = pd.to_numeric(values, errors="coerce").notna()
        return "difference" if numeric.mean() > 0.5 else "same"


def _numbers(name: str, values: pd.Series, log: bool) -> pd.Series:
    parsed = pd.to_numeric(values, errors="coerce").astype(float)
    if len(bad := values[~np.isfinite(parsed)]):
        raise InputError(
            f"models.{name}: the {values.name} of {listing(bad.index)} is {listing(bad.unique())}, "
            'which is no number. Mend or empty it, or set measure = "same" for classes.'
        )
    if log and len(bad := values[parsed <= 0]):
        raise InputError(
            f"models.{name}: the {values.name} of {listing(bad.index)} is not above 0, so it has "
            "no logarithm. Add 1 to the column, or remove log."
        )
    return parsed.map(np.log) if log else parsed


def _value_block(name: str, values: dict[str, float | str], measure: str) -> xr.Dataset:
    row = np.array(list(values.values()), float if measure == "difference" else object)
    return xr.Dataset(
        {"value": (("model", "word"), row[None])},
        {"model": labels([name]), "word": labels(values)},
        {"measure": measure},
    )
