"""The scores and both tests once more, beyond the words' length, duration and frequency."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.inference import flip_stages
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.rsa import costs, inference_costs
from clusterrsa.analyses.rsa.mixture import with_mixture
from clusterrsa.analyses.rsa.permutation import permutation_stages
from clusterrsa.analyses.rsa.result import Labels, above_chance
from clusterrsa.analyses.rsa.scope import Scope, Subjects
from clusterrsa.analyses.rsa.scoring import scores_stage
from clusterrsa.kernels.comparators import COMPARATORS, Comparator
from clusterrsa.kernels.comparison import in_form
from clusterrsa.kernels.projection import beyond_basis
from clusterrsa.kernels.relabelling import square
from clusterrsa.labelled.controls import item_basis
from clusterrsa.labelled.group import GroupTests
from clusterrsa.schema import columns
from clusterrsa.stage import Stage

_SCORE = "controlled_score"
# A model that is one of the controls keeps up to this share of its variance.
_LEFT_OF_A_CONTROL = 0.05


def controlled_stage(
    scope: Scope,
    materials: Materials,
    controls: pd.DataFrame,
    labels: Labels,
    tests: GroupTests,
    groups: int,
) -> Stage:
    """The stage of `conclude_controlled`. The scope's comparator must be a correlation."""
    name = f"{scope.name}: controlled"
    scope = _beyond(replace(scope, name=name), materials, controls)
    if scope.mixture:
        scope = with_mixture(scope)
    size = labels.size
    scores = scores_stage(scope)
    inputs: dict[str, Stage | list[Stage]] = {
        "scores": scores,
        "flips": flip_stages(name, scores, partial(above_chance, labels=labels), tests, size),
        "permuted": permutation_stages(scope, tests, False, groups) if tests.permutations else [],
    }
    cost = inference_costs.concluding(tests, size, 0)
    parameters = {"labels": labels, "tests": tests}
    return Stage(
        name, conclude_controlled, inputs, parameters, memory=cost.memory, seconds=cost.seconds
    )


def conclude_controlled(
    scores: xr.Dataset,
    flips: Sequence[xr.Dataset],
    permuted: Sequence[xr.Dataset],
    labels: Labels,
    tests: GroupTests,
) -> xr.Dataset:
    """`controlled_score`, with `p_group_controlled` and `p_words_controlled`."""
    score = above_chance(scores, labels)
    result = tests.estimates(_SCORE, score)
    verdicts = {"p_group_controlled": (tests.across_subjects(score, flips), "subjects")}
    if permuted:
        verdicts["p_words_controlled"] = tests.permuted(permuted, score), "words"
    for name, (verdict, resampled) in verdicts.items():
        p_values = verdict.variables(name, result[f"{_SCORE}_mean"], _SCORE, resampled, tests.alpha)
        result[name] = p_values[name]
    return result


def word_basis(
    trials: Subjects, surveys: Subjects, controls: pd.DataFrame, words: Sequence[str]
) -> xr.Dataset:
    """The `item_basis` of the words, as `basis(word, column)`."""
    tables = {}
    for subject, own in trials.items():
        table = columns(own, "trial")[["word", "event"]]
        tables[subject] = table[table["word"].isin(words)]
    numbers = pd.Index(words).get_indexer(pd.concat(tables.values())["word"])
    basis = item_basis(controls, words, tables, surveys, numbers)
    return xr.Dataset({"basis": (("word", "column"), basis)})


def model_beyond(model: xr.Dataset, basis: xr.Dataset, comparator: Comparator) -> xr.Dataset:
    """What the basis leaves of a model's pairs, once they are in the comparator's form."""
    pairs = in_form(comparator, model["closeness"].values[None])[0].astype(np.float32)
    residuals = beyond_basis(square(pairs), basis["basis"].values)
    left = residuals[~np.tri(len(residuals), dtype=bool)]
    if left.var() < _LEFT_OF_A_CONTROL * pairs.var():
        left[:] = 0
    return xr.Dataset({"closeness": ("pair", left)})


def _beyond(scope: Scope, materials: Materials, controls: pd.DataFrame) -> Scope:
    """The scope with the controls taken out of its models and covariates."""
    words = scope.recipe.words
    basis = Stage(
        f"{scope.name}: basis",
        word_basis,
        {"trials": materials.tables, "surveys": materials.surveys},
        {"controls": controls, "words": words},
        **costs.basis(materials, len(words)),
    )

    def beyond(model: Stage) -> Stage:
        inputs = {"model": model, "basis": basis}
        parameters = {"comparator": scope.comparator}
        name = f"{model.name} beyond the controls"
        return Stage(name, model_beyond, inputs, parameters, **costs.control(len(words)))

    # To rank what is left would bring a part of the controls back.
    return replace(
        scope,
        comparator=COMPARATORS["pearson"],
        models={label: beyond(model) for label, model in scope.models.items()},
        covariates=[beyond(covariate) for covariate in scope.covariates],
    )
