"""The test over words: how well do surrogates of the model predict held-out words?

The statistic is the product of the EEG with its held-out prediction, at one fixed penalty, which
is a sum over the model's principal components (see `kernels.surrogates`). It is taken twice: summed
over subjects, for responses that differ between them, and on the subjects' mean EEG, for responses
that they share. Each point counts with the larger of the two, in the null as in the data.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import prod

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.encoding.signal import Signal
from clusterrsa.analyses.single_trials import Lookup
from clusterrsa.analyses.trial_tests import Rows, basis_of_controls, tables_at
from clusterrsa.kernels.fold_products import add_rows, apart_products
from clusterrsa.kernels.ridge import Grid
from clusterrsa.kernels.surrogates import orthonormal_basis, principal_components
from clusterrsa.labelled.encoding import centre, narrowed, remove_fit, standardise
from clusterrsa.labelled.items import items_dataset, items_of, number_items, tally_of
from clusterrsa.labelled.models import trial_features
from clusterrsa.labelled.nulls import MapTest
from clusterrsa.schema import columns

# The penalty is the variance of this component, so that one huge component cannot decide the test.
_HALVED_COMPONENT = 4
Subjects = Mapping[str, xr.Dataset]


def model_items(
    trials: Subjects,
    survey: Subjects,
    models: Sequence[xr.Dataset],
    model: Lookup,
    covariates: Sequence[Lookup],
    controls: pd.DataFrame,
    rows: Rows,
) -> xr.Dataset:
    """The `items_dataset` of what the covariates and controls leave of a model."""
    tables = tables_at(trials, rows)
    table = pd.concat(tables.values())
    found = [
        trial_features(models[lookup.place], lookup.layer, table, lookup.per_token)
        for lookup in (model, *covariates)
    ]
    items, numbers, examples = number_items(tables, [own for _, own in found])
    features, *held = (narrowed(vectors)[own[examples]].astype(float) for vectors, own in found)
    # Wide covariates would leave nothing, so they share half of the dimensions.
    most = len(examples) // 2 // max(1, len(held))
    bases = [orthonormal_basis(own, items.counts, most) for own in held]
    bases.append(basis_of_controls(controls, tables, survey, items, numbers, examples))
    basis = orthonormal_basis(np.hstack(bases), items.counts, len(examples))
    components, variances = principal_components(features, items.counts, basis)
    penalty = variances[min(len(variances) // 2, _HALVED_COMPONENT)] if len(variances) else 0
    weights = variances / (variances + penalty)
    return items_dataset(tables, items, numbers, components, weights, basis)


def score_surrogates(
    trials: Subjects,
    survey: Subjects,
    model: xr.Dataset,
    items: Sequence[xr.Dataset],
    surrogates: Sequence[xr.Dataset],
    lookup: Lookup,
    signal: Signal,
    rows: Rows,
    span: range,
    timeline: Subjects | None = None,
) -> xr.Dataset:
    """`statistic(test, source, draw, target)`, for each of the `items` with its `surrogates`.

    The span runs over the subjects, who add to source 0, and then their mean, which is source 1.
    """
    subjects, count = list(rows), signal.folds.count
    words, size = items[0]["word"].values, prod(signal.shape)

    def read(subject: str) -> Iterator[tuple[np.ndarray, np.ndarray, Grid]]:
        """The subject's EEG (trial, target), and each trial's key to its item and time fold."""
        own = trials[subject]
        table = signal.folds.assign(columns(own, "trial").iloc[rows[subject]])
        if table.empty:
            return
        numbers = items_of(items[0], subject, table.index.to_numpy())
        # Subjects can be averaged only if their words are in the same folds.
        grid = signal.folds.grid(table.assign(word_fold=words[numbers] % count))
        patterns = signal.read(own, timeline[subject] if timeline else None, table, grid)
        signal.remove_neighbours(patterns, survey[subject], model, lookup, table, grid)
        keys = numbers * count + table["time_fold"].to_numpy()
        yield standardise(patterns.reshape(len(table), -1)), keys, grid

    shape = len(items), 2, surrogates[0].sizes["draw"], size
    statistic = np.zeros(shape, np.float32)
    scores = [np.zeros((own.sizes["column"], size), np.float32) for own in surrogates]
    averaged = len(subjects) in span
    totals = [_Totals(len(words) * count, size) for _ in items]
    for place, subject in enumerate(subjects):
        for targets, keys, grid in read(subject) if averaged or place in span else ():
            # Each basis holds the one before, so the targets can be changed in place.
            for test, own in enumerate(items):
                if own.sizes["covariate"] > 1:
                    remove_fit(targets, centre(own["basis"].values[keys // count, 1:], grid))
                if averaged:
                    totals[test].add(keys, targets)
                if place in span:
                    alone = _Totals(len(words) * count, size)
                    alone.add(keys, targets)
                    scores[test] += alone.score(surrogates[test], words, count) / len(keys)
    for test, own in enumerate(surrogates):
        statistic[test, 0] = own["mixing"].values @ scores[test]
        if averaged:
            statistic[test, 1] = own["mixing"].values @ totals[test].score(own, words, count)
    return xr.Dataset({"statistic": (("test", "source", "draw", "target"), statistic)})


def tally(scored: xr.Dataset, number: int, signal: Signal, test: MapTest) -> xr.Dataset:
    """The tally of one of the tests in `score_surrogates`. A sample counts as its bin does."""
    statistic = scored["statistic"].values[number]
    statistic = statistic.reshape(*statistic.shape[:2], *signal.shape)
    return tally_of(statistic.take(signal.bins, axis=-1), test)


class _Totals:
    """Sums of trials by key, which is item * folds + time fold. Only keys that occur take room."""

    def __init__(self, keys: int, targets: int) -> None:
        self._place = np.full(keys, -1)
        self._sums = np.zeros((0, targets), np.float32)

    def add(self, keys: np.ndarray, targets: np.ndarray) -> None:
        new = np.unique(keys[self._place[keys] < 0])
        self._place[new] = len(self._sums) + np.arange(len(new))
        self._sums.resize((len(self._sums) + len(new), targets.shape[1]), refcheck=False)
        add_rows(self._sums, self._place[keys], targets)

    def score(self, surrogates: xr.Dataset, words: np.ndarray, folds: int) -> np.ndarray:
        """The `apart_products` (column, target) of the surrogates with these sums."""
        keys = np.flatnonzero(self._place >= 0)
        items, time_folds = np.divmod(keys[np.argsort(self._place[keys])], folds)
        grid = Grid(words[items] % folds, time_folds, folds)
        return apart_products(surrogates["columns"].values[items], self._sums, grid)
