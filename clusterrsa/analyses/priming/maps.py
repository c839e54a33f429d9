"""The stages that correlate effects with similarities, and shuffle the pairing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.priming.design import PAIR
from clusterrsa.analyses.priming.effects import MAP, item_labels, item_rows
from clusterrsa.errors import InputError
from clusterrsa.kernels.correlation_maps import nuisance_basis, unit_residuals
from clusterrsa.kernels.pairings import Pairings
from clusterrsa.labelled.models import word_similarity
from clusterrsa.labelled.montages import alike_columns
from clusterrsa.labelled.nulls import MapTest, Tally, batches, critical_correlation

_PAIRS_AT_ONCE = 500
_FEWEST_ITEMS = 4
# Keeps the Fisher z of a perfect correlation finite.
_HIGHEST_R = 1 - 1e-6


def model_similarity(model: xr.Dataset, label: str, items: pd.DataFrame) -> xr.Dataset:
    """The similarity of each item's prime to its target."""
    starts = range(0, len(items), _PAIRS_AT_ONCE)
    pieces = [items[start : start + _PAIRS_AT_ONCE] for start in starts]
    values = [word_similarity(model, label, p["prime"], p["word"]).diagonal() for p in pieces]
    return predictor(np.concatenate(values), label, items)


def predictor(values: np.ndarray, label: str, items: pd.DataFrame) -> xr.Dataset:
    """One value for each item, unless they cannot be correlated."""
    if not np.isfinite(values).all() or not unit_residuals(values[:, None]).any():
        problem = "is constant" if np.isfinite(values).all() else "lacks values"
        raise InputError(
            f"{label!r} {problem} over the {len(items)} pairs, so no correlation with it is "
            "defined. Check it, or leave it out with `models`."
        )
    return xr.Dataset(
        {"similarity": ("item", values)}, item_labels(items), {"label": label, "notes": []}
    )


def standardise(effects: xr.Dataset, covariates: Sequence[xr.Dataset]) -> xr.Dataset:
    """Effects as unit vectors over items, with the covariates removed.

    An item that is not `known` at a channel, since none of its subjects has that, counts as 0.
    """
    values, held = effects["effect"].values, predictor_values(covariates, effects)
    basis, known = nuisance_basis(held), np.isfinite(values[:, :, 0])
    if known.all():
        unit = unit_residuals(values.reshape(len(values), -1), basis)
    else:
        unit = _unit_where_known(values, held, known).reshape(len(values), -1)
    return xr.Dataset(
        {
            "unit": (("item", *MAP), unit.reshape(values.shape)),
            "basis": (("item", "direction"), basis),
            "defined": (MAP, unit.any(0).reshape(values.shape[1:])),
            "known": (("item", "channel"), known),
        },
        effects.coords,
    )


def _unit_where_known(values: np.ndarray, covariates: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`unit_residuals` of values (item, channel, time), each channel's over its own items."""
    unit = np.zeros_like(values)
    for items, channels in alike_columns(known):
        if items.all() or items.sum() >= _FEWEST_ITEMS + covariates.shape[1]:
            place = np.ix_(items, channels)
            flat = values[place].reshape(items.sum(), -1)
            residuals = unit_residuals(flat, nuisance_basis(covariates[items]))
            unit[place] = residuals.reshape(items.sum(), channels.sum(), -1)
    return unit


@dataclass(frozen=True)
class Patterns:
    """Standardised effects (item, point), whose product with a unit predictor is its map of r."""

    unit: np.ndarray
    basis: np.ndarray
    defined: np.ndarray
    pairings: Pairings
    known: np.ndarray

    @classmethod
    def of(cls, standardised: xr.Dataset) -> "Patterns":
        unit = standardised["unit"].values
        primes, targets = (pd.factorize(standardised[name].values)[0] for name in PAIR)
        basis, defined = standardised["basis"].values, standardised["defined"].values
        pairings, known = Pairings(primes, targets), standardised["known"].values
        return cls(unit.reshape(len(unit), -1), basis, defined, pairings, known)

    @property
    def freedom(self) -> int:
        return len(self.unit) - 2 - self.basis.shape[1]

    @property
    def scale(self) -> float:
        """The factor that gives r a variance of 1 under the null."""
        return float(np.sqrt(self.freedom + 1))

    def weights(self, predictors: np.ndarray) -> np.ndarray:
        """Predictors (predictor, item) as unit vectors, with the covariates removed."""
        return unit_residuals(predictors.T, self.basis).T.astype(np.float32)

    def correlations(self, predictors: np.ndarray) -> np.ndarray:
        """Maps (predictor, channel, time) of r, or NaN where either side is constant."""
        weights = self.weights(predictors)
        # One at a time, so that a model's map does not depend on which others there are.
        maps = np.stack([row @ self.unit for row in weights]).reshape(-1, *self.defined.shape)
        defined = self.defined & weights.any(1).reshape(-1, 1, 1) & (self.freedom > 0)
        return np.where(defined, maps.clip(-1, 1), np.nan)

    def scores(self, predictors: np.ndarray) -> np.ndarray:
        """The `correlations`, each over the items that its channel has."""
        return (self.correlations(predictors) / self.shrinkage(predictors)).clip(-1, 1)

    def shrinkage(self, predictors: np.ndarray) -> np.ndarray:
        """(predictor, channel, 1): the factor by which unknown items lower `correlations`.

        Shuffling lowers the null alike, so the tests can do without it.
        """
        weights = self.weights(predictors).T.astype(float)
        factors = np.ones((len(predictors), self.known.shape[1], 1), np.float32)
        for items, channels in alike_columns(self.known):
            if items.any() and not items.all():
                unit = unit_residuals(weights[items], nuisance_basis(self.basis[items]))
                lengths = (unit * weights[items]).sum(0)
                factors[:, channels] = np.where(lengths > 0, lengths, np.nan)[:, None, None]
        return factors


def shuffle_pairing(
    standardised: xr.Dataset,
    similarity: xr.Dataset,
    drift: np.ndarray,
    test: MapTest,
    alpha: float,
    span: range,
) -> xr.Dataset:
    """One model's null. Each shuffle serves the whole map.

    The part of the similarity that follows the `drift` (item, term) stays in place. Otherwise a
    list that begins with its related pairs would turn any drift of the EEG into a finding.
    """
    patterns = Patterns.of(standardised)
    values = predictor_values([similarity], standardised).T
    observed = patterns.scale * patterns.correlations(values)[0]
    tally = Tally(observed, test, critical_correlation(patterns.freedom), alpha=alpha)
    residual = patterns.weights(values)[0]
    slow = nuisance_basis(unit_residuals(drift, patterns.basis)).astype(np.float32)
    in_place = slow @ (residual @ slow)
    free = residual - in_place
    for numbers in batches(span, observed.size):
        shuffled = patterns.pairings.shuffled(free, test.seed, numbers)
        if slow.size:
            shuffled = np.linalg.norm(free) * unit_residuals(shuffled.T, slow).T + in_place
        tally.add_mixes(patterns.scale * patterns.weights(shuffled), patterns.unit)
    return tally.dataset()


def subject_maps(
    effects: xr.Dataset, similarities: Sequence[xr.Dataset], covariates: Sequence[xr.Dataset]
) -> xr.Dataset:
    """One subject's correlations over their own items, as Fisher z."""
    analysed = item_rows(similarities[0], effects) >= 0
    z = np.full((len(similarities), *effects["effect"].shape[1:]), np.nan, np.float32)
    if analysed.any():
        own = effects if analysed.all() else effects.isel(item=analysed)
        r = Patterns.of(standardise(own, covariates)).correlations(
            predictor_values(similarities, own).T
        )
        z[:] = np.arctanh(r.clip(-_HIGHEST_R, _HIGHEST_R))
    return xr.Dataset({"z": (("model", *MAP), z), "n_items": analysed.sum()})


def fisher_maps(subjects: Mapping[str, xr.Dataset], coordinates: Mapping[str, Any]) -> xr.DataArray:
    """All `subject_maps`, sorted by name so that the subjects' order changes no flip."""
    names = np.array(sorted(subjects), object)
    z = np.stack([subjects[name]["z"].values for name in names])
    labels = {dim: coordinates[dim] for dim in ("model", *MAP)}
    return xr.DataArray(z, {"subject": names, **labels}, ("subject", "model", *MAP))


def predictor_values(predictors: Sequence[xr.Dataset], items: xr.Dataset) -> np.ndarray:
    """Values (item, predictor), matched by the words of each pair."""
    values = [own["similarity"].values[item_rows(own, items)] for own in predictors]
    return np.array(values, float).reshape(len(predictors), items.sizes["item"]).T
