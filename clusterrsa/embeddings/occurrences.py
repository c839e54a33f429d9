"""The distinct occurrences of the study's words, over all subjects' events."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.embeddings.datasets import preview, token_dataset
from clusterrsa.labelled.lexicon import Lexicon, column_labels, token_keys


@dataclass(frozen=True)
class Occurrences:
    """Occurrences that differ in their word or in some other columns.

    Attributes
    ----------
    table
        `word` and those columns as text, indexed by the occurrence's label.
    keys
        The trial columns that make up that label: `token` where that tells them apart.
    counts
        How many events each occurrence stands for.
    """

    table: pd.DataFrame
    keys: tuple[str, ...]
    counts: np.ndarray

    @classmethod
    def of(cls, lexicon: Lexicon, columns: Sequence[str]) -> "Occurrences":
        """Go through all subjects' events, skipped ones included."""
        names = list(dict.fromkeys(["token", "word", *columns]))
        seen: Counter[tuple[str, ...]] = Counter()
        for events in lexicon.events():
            seen.update(zip(*(column_labels(events, name) for name in names), strict=True))
        table = pd.DataFrame(list(seen), columns=names, dtype=object)
        counts = pd.Series(list(seen.values()), dtype=float)[table["word"] != ""]
        table = table[table["word"] != ""]

        by_token = table["token"].is_unique and (table["token"] != "").all()
        keys = ("token",) if by_token else tuple(names[1:])
        table.index = counts.index = pd.Index(token_keys(table, keys), object)
        totals = counts.groupby(level=0, sort=False).sum()
        return cls(table[~table.index.duplicated()], keys, totals.to_numpy())

    @property
    def words(self) -> dict[str, str]:
        """The word of each occurrence."""
        return self.table["word"].to_dict()

    def where(self, kept: pd.Series) -> "Occurrences":
        """Only some of the occurrences."""
        return Occurrences(self.table[kept], self.keys, self.counts[kept.to_numpy()])

    def dataset(self, model: str, features: np.ndarray) -> xr.Dataset:
        """A model's dataset, from its features (occurrence, feature)."""
        origin = f"models.{model}"
        return token_dataset([model], self.words, features[None], origin, self.keys, self.counts)

    def preview(self, model: str, features: int) -> xr.Dataset:
        """The coordinates of that dataset."""
        return preview(model, self.words, features, self.keys)
