"""`mixture = true`: a fitted mixture of the models, which is scored as one more model.

A subject's pair is predicted by weights that were fitted to the other subjects, on pairs of other
words. The stages that score take those weights, and get the predictions from `scoring.held_out`.
"""

from dataclasses import replace

import numpy as np
import xarray as xr

from clusterrsa.analyses.rsa import scoring_costs
from clusterrsa.analyses.rsa.scope import MAP, MIXTURE, Scope, Subjects
from clusterrsa.analyses.rsa.scoring import each_subject, on_map, rows_of
from clusterrsa.errors import InputError
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.mixture import CELLS, FOLDS, Cells, held_out_weights, non_negative_weights

MOST_MIXED = 50


def with_mixture(scope: Scope) -> Scope:
    """The scope with the stage that fits the mixture of its models."""
    _check(scope)
    span, disk = scoring_costs.mixture(scope)
    alone = replace(scope, mixture=None)
    fit = alone.across_subjects(MIXTURE, fit_mixture, {}, with_models=True, span=span, disk=disk)
    return replace(scope, mixture=fit)


def _check(scope: Scope) -> None:
    if not 2 <= len(scope.models) <= MOST_MIXED:
        raise InputError(
            f"mixture needs 2 to {MOST_MIXED} models, and there are {len(scope.models)}. Choose "
            "them with `models`, or remove the key."
        )
    if MIXTURE in scope.models:
        raise InputError(f"mixture: a model has the name {MIXTURE!r} already. Rename it.")
    if scope.subjects < 2 or len(scope.recipe.words) < FOLDS:
        raise InputError(
            "mixture is fitted on other subjects and other words than it is scored on, and needs "
            f"at least 2 subjects and {FOLDS} words. Remove the key."
        )


def fit_mixture(
    geometry: Subjects,
    models: list[xr.Dataset],
    covariates: list[xr.Dataset],
    comparator: Comparator,
    span: range,
) -> xr.Dataset:
    """The weights that predict each subject's cells, and the `shares` of a fit to everything."""
    products, grams = [], []
    previous = None
    for own, kept, comparison in each_subject(geometry.values(), comparator, models, covariates):
        if comparison is not previous:
            cells = Cells(kept, comparison.model_directions)
            gram = cells.grams()
        previous = comparison
        by_row = cells.products(comparison.directions(rows_of(own))).swapaxes(0, 1)
        on_grid = on_map(by_row, own, 0)
        products.append(on_grid.reshape(-1, CELLS, len(models)).swapaxes(0, 1))
        grams.append(gram)
    all_products, all_grams = np.sum(products, 0, dtype=float), np.sum(grams, 0)
    weights = np.empty((len(products), *products[0].shape), np.float32)
    for subject in range(len(weights)):
        others = all_grams - grams[subject], all_products - products[subject]
        weights[subject] = held_out_weights(*others)

    (whole,) = non_negative_weights(all_grams.sum(0)[None], all_products.sum(0)[None])
    shares = whole / np.where(whole.any(1), whole.sum(1), 1)[:, None]
    shape = *on_grid.shape[:2], len(models)
    return xr.Dataset(
        {
            "weights": (("subject", "cell", *MAP, "model"), weights.reshape(-1, CELLS, *shape)),
            "shares": ((*MAP, "model"), shares.reshape(shape)),
        }
    )
