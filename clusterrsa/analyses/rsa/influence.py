"""How much each group of words adds to the mean score, for testing differences over words."""

import numpy as np
import xarray as xr

from clusterrsa.analyses.rsa import inference_costs
from clusterrsa.analyses.rsa.scope import MAP, Scope, Subjects
from clusterrsa.analyses.rsa.scoring import (
    compared,
    each_subject,
    held_out,
    model_values,
    on_map,
    rows_of,
)
from clusterrsa.analyses.rsa.sites import recorded_sites
from clusterrsa.kernels import group
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.influence import FUNCTION_GROUPS, group_totals, word_influence
from clusterrsa.kernels.relabelling import filled, word_count
from clusterrsa.kernels.user_functions import call_comparator
from clusterrsa.stage import Stage

_DIMS = (*MAP, "model", "word_group")


def influence_stage(scope: Scope) -> Stage:
    """The stage that gives `influence` (time, channel, model, word_group)."""
    function = jackknife if scope.comparator.function else linear_influence
    span = inference_costs.influence(scope)
    return scope.across_subjects(
        "influence of words", function, {}, with_models=True, with_mixture=True, span=span
    )


def linear_influence(
    geometry: Subjects,
    models: list[xr.Dataset],
    covariates: list[xr.Dataset],
    comparator: Comparator,
    span: range,
    mixture: xr.Dataset | None = None,
) -> xr.Dataset:
    """The mean score is a product with the mean of the subjects' standardised similarities."""
    total: np.ndarray = np.zeros((), np.float32)
    subjects: np.ndarray = np.zeros((), np.float32)
    for own, kept, comparison in each_subject(geometry.values(), comparator, [], covariates):
        total = total + filled(on_map(comparison.directions(rows_of(own)), own, 0), kept)
        subjects = subjects + recorded_sites(own)
    grid, pairs = total.shape[:-1], total.shape[-1]
    mean = (total / np.maximum(subjects, 1)[:, None]).reshape(-1, pairs)
    comparison = compared(comparator, models, covariates, np.ones(pairs, bool))
    influence = [word_influence(mean, model) for model in comparison.model_directions]
    if mixture is not None:
        mixed = _summed_influence_of_mixture(geometry, models, covariates, comparator, mixture)
        influence.append((mixed / np.maximum(subjects, 1)[:, None]).reshape(len(mean), -1))
    stacked = np.stack(influence, 1).reshape(*grid, len(influence), -1)
    return xr.Dataset({"influence": (_DIMS, stacked)})


def _summed_influence_of_mixture(
    geometry: Subjects,
    models: list[xr.Dataset],
    covariates: list[xr.Dataset],
    comparator: Comparator,
    mixture: xr.Dataset,
) -> np.ndarray:
    """(time, channel, word_group): as `word_influence`, with each subject's own predictions."""
    total = np.zeros(())
    subjects = each_subject(geometry.values(), comparator, models, covariates)
    for subject, (own, kept, comparison) in enumerate(subjects):
        predictions = held_out(mixture, subject, own, comparison)
        terms = comparison.directions(rows_of(own)) * predictions
        terms -= terms.sum(1, keepdims=True) * (predictions**2 + 1 / terms.shape[1]) / 2
        total = total + on_map(group_totals(filled(terms, kept)), own, 0)
    return total


def jackknife(
    geometry: Subjects,
    models: list[xr.Dataset],
    covariates: list[xr.Dataset],
    comparator: Comparator,
    span: range,
) -> xr.Dataset:
    """A user's comparator is called with each group of words left out."""
    assert comparator.function
    values = [model_values(model, comparator) for model in models]
    words = word_count(len(values[0]))
    groups = min(words, FUNCTION_GROUPS)
    first, second = (word % groups for word in np.triu_indices(words, 1))
    scores = []
    for own in geometry.values():
        kept, rows = own.variables["kept"].values, rows_of(own)
        without = np.empty((len(rows), len(models), groups))
        for left_out in range(groups):
            others = (first != left_out) & (second != left_out)
            for number, model in enumerate(values):
                sides = rows[:, others[kept]], model[None, others & kept]
                without[:, number, left_out] = call_comparator(comparator.function, *sides)
        scores.append(on_map(without, own))
    mean = group.mean(np.array(scores))
    influence = (mean.mean(-1, keepdims=True) - mean) * (groups - 1) / groups
    return xr.Dataset({"influence": (_DIMS, influence)})
