"""What the words' order in the session, and the models themselves, allow. It needs no EEG."""

import numpy as np
import xarray as xr

from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.rsa import costs
from clusterrsa.analyses.rsa.coverage import cover
from clusterrsa.analyses.rsa.recipe import Recipe
from clusterrsa.analyses.rsa.scope import Scope, Subjects
from clusterrsa.analyses.rsa.scoring import compared
from clusterrsa.errors import Problems, listing
from clusterrsa.kernels import group, regression
from clusterrsa.kernels.comparators import COMPARATORS, Comparator
from clusterrsa.kernels.comparison import in_form
from clusterrsa.labelled.trials import word_codes
from clusterrsa.stage import Stage

_SPEARMAN = COMPARATORS["spearman"]
# Above this, drift over the session would pass for a model's effect under `plain`.
_CONFOUNDED = 0.1


def block_design_stage(scope: Scope, materials: Materials) -> Stage:
    return Stage(
        f"{scope.name}: blocks",
        block_design,
        {"tables": materials.tables, "models": list(scope.models.values())},
        {"recipe": scope.recipe, "labels": list(scope.models)},
        **costs.block_design(scope, materials),
    )


def model_against_model_stage(scope: Scope, words: int) -> Stage:
    return Stage(
        f"{scope.name}: model against model",
        model_against_model,
        {"models": list(scope.models.values()), "covariates": scope.covariates},
        {"comparator": scope.comparator, "labels": list(scope.models)},
        **costs.model_against_model(scope, words),
    )


def block_design(
    tables: Subjects, models: list[xr.Dataset], recipe: Recipe, labels: list[str]
) -> xr.Dataset:
    """The pairs that `crossblock` leaves out, and how far models follow the sharing of blocks."""
    left_out, confounds, ordered, problems = [], [], [], Problems()
    for subject, table in tables.items():
        with problems.at(f"subject {subject!r}"):
            coverage = cover(table, recipe, subject)
            left_out.append(int((~coverage.own).sum()))
            ordered += [subject] if _is_ordered_by_word(table, recipe) else []
            upper = ~np.tri(len(coverage.words), dtype=bool)
            sharing = in_form(_SPEARMAN, coverage.poolings[0].sharing[upper].round(12)[None])
            present = np.isin(recipe.words, coverage.words)
            pairs = np.outer(present, present)[~np.tri(len(present), dtype=bool)]
            confounds.append(compared(_SPEARMAN, models, [], pairs).scores(sharing)[0])
    problems.raise_any()
    follows = dict(zip(labels, np.nan_to_num(group.mean(np.array(confounds))), strict=True))
    notes = _design_notes(max(left_out), recipe.pairs, follows, ordered)
    variables = {
        "pairs_left_out": ("subject", left_out),
        "block_confound": (("subject", "model"), np.array(confounds)),
    }
    return xr.Dataset(variables, attrs={"notes": notes})


def _is_ordered_by_word(table: xr.Dataset, recipe: Recipe) -> bool:
    codes = word_codes(table, recipe.words)
    codes = codes[codes >= 0]
    return 1 + np.count_nonzero(np.diff(codes)) == len(np.unique(codes)) <= len(codes) / 2


def _design_notes(
    left_out: int, pairs: int, follows: dict[str, float], ordered: list[str]
) -> list[str]:
    notes = []
    if left_out:
        notes.append(
            f"Up to {left_out} of a subject's {pairs} pairs are left out, because their words "
            "cannot be compared between blocks of the session."
        )
    if ordered:
        notes.append(
            f"The trials of {listing(ordered)} are ordered by word, which can cost `crossblock` "
            "most of an effect. If that is not their order in time, add an onset column, or set "
            'estimator = "count_corrected".'
        )
    return notes + [
        f"Model {label!r} follows the words' sharing of blocks (rho = {rho:.2f}). What it shares "
        "with the order of presentation cannot be told from drift, so its score is conservative."
        for label, rho in follows.items()
        if abs(rho) > _CONFOUNDED
    ]


def model_against_model(
    models: list[xr.Dataset],
    covariates: list[xr.Dataset],
    comparator: Comparator,
    labels: list[str],
) -> xr.Dataset:
    """The models' scores against each other, with notes on those that leave a result undefined."""
    everything = np.ones(models[0].sizes["pair"], bool)
    among = compared(comparator, models, covariates, everything).among
    names, defined = np.array(labels, object), np.isfinite(np.diag(among))
    notes = []
    if not defined.all():
        reason = "constant, or explained by the covariates," if covariates else "constant"
        notes.append(f"Scores are NaN for {listing(names[~defined])}: {reason} over these pairs.")
    if comparator.is_correlation and defined.sum() > 1:
        unique = regression.semipartial(np.zeros(defined.sum()), among[np.ix_(defined, defined)])
        if np.isnan(unique).any():
            collinear = listing(names[defined][np.isnan(unique)])
            notes.append(f"Semipartial correlations are NaN for {collinear}, which are collinear.")
    return xr.Dataset({"among": (("model", "other_model"), among)}, attrs={"notes": notes})
