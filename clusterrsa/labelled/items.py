"""What all subjects' trials have in common: the distinct words and vectors that they present."""

from collections.abc import Mapping, Sequence
from zlib import crc32

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.kernels.surrogates import Items
from clusterrsa.labelled.nulls import MapTest, Tally
from clusterrsa.text import alphabetical, fold


def commonest_first(tables: Mapping[str, pd.DataFrame]) -> pd.Index:
    """The words of all subjects' trials, in falling order of their counts."""
    counts = pd.concat([table["word"] for table in tables.values()]).value_counts()
    return (
        counts[alphabetical(counts.index.tolist())]
        .sort_values(ascending=False, kind="stable")
        .index
    )


def word_groups(words: pd.Series, count: int) -> np.ndarray:
    """A group for each trial that depends on its word alone, and so is the same in all subjects."""
    numbers, distinct = pd.factorize(words)
    return np.array([crc32(fold(word).encode()) % count for word in distinct.tolist()], int)[
        numbers
    ]


def number_items(
    tables: Mapping[str, pd.DataFrame], vectors: Sequence[np.ndarray]
) -> tuple[Items, np.ndarray, np.ndarray]:
    """The items of all the tables' trials, taken end to end.

    Parameters
    ----------
    vectors
        For each predictor, the number of each trial's vector.

    Returns
    -------
    items
        In the order of their mean place in the subjects' sessions.
    numbers
        (trial): its item.
    examples
        (item): one of its trials.
    """
    written = pd.concat([table["word"] for table in tables.values()])
    words = commonest_first(tables).get_indexer(written)
    numbers = words
    for own in vectors:
        numbers = pd.factorize(numbers * (own.max() + 1) + own)[0]
    places = np.concatenate([np.linspace(0, 1, len(table)) for table in tables.values()])
    order = np.argsort(np.bincount(numbers, places) / np.bincount(numbers), kind="stable")
    numbers = np.argsort(order)[numbers]
    _, examples, counts = np.unique(numbers, return_index=True, return_counts=True)
    return Items(words[examples], counts.astype(float)), numbers, examples


def items_dataset(
    tables: Mapping[str, pd.DataFrame],
    items: Items,
    numbers: np.ndarray,
    components: np.ndarray,
    weights: np.ndarray,
    basis: np.ndarray,
) -> xr.Dataset:
    """A model as the test over words sees it, and each trial's item, which `items_of` reads."""
    variables = {
        "word": ("item", items.words),
        "count": ("item", items.counts),
        "components": (("item", "component"), components.astype(np.float32)),
        "weights": ("component", weights),
        "basis": (("item", "covariate"), basis.astype(np.float32)),
        "item_of": ("trial", numbers),
        "row": ("trial", np.concatenate([table.index for table in tables.values()])),
        "stop": ("subject", np.cumsum([len(table) for table in tables.values()])),
    }
    return xr.Dataset(variables, {"subject": np.array(list(tables), object)})


def items_of(dataset: xr.Dataset, subject: str, rows: np.ndarray) -> np.ndarray:
    """The items at these rows of a subject's trials."""
    place = dataset.indexes["subject"].get_loc(subject)
    own = slice(*np.append(0, dataset["stop"].values)[place : place + 2])
    return dataset["item_of"].values[own][np.searchsorted(dataset["row"].values[own], rows)]


def tally_of(statistics: np.ndarray, test: MapTest) -> xr.Dataset:
    """The tally of statistics (statistic, 1 + draw, row, time), with the observed maps first.

    Each is standardised by its null, and a point counts with its largest z.
    """
    z = _standardised(np.fmax.reduce([_standardised(own) for own in statistics]))
    tally = Tally(z[0], test)
    tally.add(np.nan_to_num(z[1:]))
    return tally.dataset()


def _standardised(maps: np.ndarray) -> np.ndarray:
    spread = maps[1:].std(0)
    return (maps - maps[1:].mean(0)) / np.where(spread > 0, spread, np.nan)
