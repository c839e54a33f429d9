"""The scores and both tests once more, beyond the words' length, duration and frequency."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.inference import Size, flip_stages
from clusterrsa.analyses.rsa import costs, inference_costs
from clusterrsa.analyses.rsa.permutation import permutation_stages
from clusterrsa.analyses.rsa.result import Labels, above_chance
from clusterrsa.analyses.rsa.scope import Scope
from clusterrsa.analyses.rsa.scoring import scores_stage
from clusterrsa.labelled.group import GroupTests
from clusterrsa.stage import Stage

_SCORE = "controlled_score"


def controlled_stage(
    scope: Scope, controls: pd.DataFrame, labels: Labels, tests: GroupTests, groups: int
) -> Stage:
    """The stage of `conclude_controlled`. The scope's comparator must be a correlation."""
    name = f"{scope.name}: controlled"
    scope = replace(scope, name=name, covariates=[*scope.covariates, *_covariates(name, controls)])
    size = Size(scope.subjects, len(scope.models), scope.recipe.grid[0] * scope.recipe.grid[1])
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


def nearness(values: np.ndarray) -> xr.Dataset:
    """Each pair's closeness in one property (word)."""
    return _as_model(-np.abs(values - values[:, None]))


def agreement(first: np.ndarray, second: np.ndarray) -> xr.Dataset:
    """The products that a response gives which rises with both centred properties (word)."""
    products = np.outer(first, second)
    return _as_model(products + products.T)


def _covariates(name: str, controls: pd.DataFrame) -> list[Stage]:
    """A response may be tuned to a property, or rise with any mix of them. Both are removed."""
    values = {str(key): column.to_numpy() for key, column in controls.items()}
    cost = costs.control(len(controls))
    stages = [
        Stage(f"{name}: {key}", nearness, parameters={"values": own}, **cost)
        for key, own in values.items()
    ]
    for first, second in combinations_with_replacement(values, 2):
        both = {"first": values[first], "second": values[second]}
        stages.append(Stage(f"{name}: {first} by {second}", agreement, parameters=both, **cost))
    return stages


def _as_model(matrix: np.ndarray) -> xr.Dataset:
    return xr.Dataset({"closeness": ("pair", matrix[~np.tri(len(matrix), dtype=bool)])})
