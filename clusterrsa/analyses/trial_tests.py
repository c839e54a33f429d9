"""The tests that the kinds with single trials share: over words, and beyond the controls."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field

from clusterrsa.analyses.controls import ControlChoice, control_values
from clusterrsa.analyses.inference import Size, flip_stages, summary_memory
from clusterrsa.analyses.inference.stages import extended, variable_of
from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.speech import Pace
from clusterrsa.kernels import draws
from clusterrsa.kernels.surrogates import (
    FEWEST_SURROGATES,
    MOST_COMPONENTS,
    Items,
    orthonormal_basis,
)
from clusterrsa.kernels.surrogates import make_surrogates as surrogates_of
from clusterrsa.labelled.controls import item_basis
from clusterrsa.labelled.group import GroupTests, Tallies, estimate_variables
from clusterrsa.labelled.nulls import in_order
from clusterrsa.schema import Variable, columns, describe
from clusterrsa.stage import Stage

CONTROLLED = "controlled_score"
VARIABLES = {
    **estimate_variables(CONTROLLED, "The score beyond the words' length, duration and frequency"),
    "p_group_controlled": Variable("`p_group` of `controlled_score`"),
    "p_words_controlled": Variable("`p_words` of `controlled_score`"),
}
_POOL_RANGE, _CHEAP_PRODUCTS = (400, 2000), 3e8
# Bytes for each item and surrogate while they are made, and seconds.
_SURROGATE_BYTES, _SURROGATE_SECONDS = 48, 1e-7

Rows = Mapping[str, np.ndarray]


class WordTests(ControlChoice):
    """The settings of those tests."""

    word_permutations: int = Field(
        default=500,
        ge=0,
        le=10_000,
        description="Draws for `p_words`, but no more than `permutations`. 0 turns it off.",
    )

    def word_draws(self, tests: GroupTests) -> int:
        return min(self.word_permutations, tests.permutations)

    def control_table(self, materials: Materials, words: pd.Index) -> pd.DataFrame:
        """The controls by word. It has no columns where they are off."""
        if not self.controls:
            return pd.DataFrame(index=words)
        return control_values(materials, list(words))


def used_controls(controls: pd.DataFrame) -> dict[str, Any]:
    """The record of the controls for a result's `used`."""
    used: dict[str, Any] = {"controls": list(controls.columns)}
    if "frequency" in controls:
        used["frequency_source"] = controls.attrs["source"]
    return used


def doubt(pace: Pace, removes_shared: bool) -> str:
    """What could pass both tests without any response to the model, if anything."""
    if pace.overlaps and (pace.untimed or not removes_shared):
        return (
            "Epochs overlap, and the response to the sound was not removed from all of them. That "
            "alone can resemble a model."
        )
    return ""


def rows_of(tables: Mapping[str, pd.DataFrame]) -> dict[str, np.ndarray]:
    return {subject: table.index.to_numpy() for subject, table in tables.items()}


def tables_at(trials: Mapping[str, xr.Dataset], rows: Rows) -> dict[str, pd.DataFrame]:
    """The inverse of `rows_of`, within a stage."""
    return {subject: columns(trials[subject], "trial").iloc[own] for subject, own in rows.items()}


def basis_of_controls(
    controls: pd.DataFrame,
    tables: Mapping[str, pd.DataFrame],
    surveys: Mapping[str, xr.Dataset],
    items: Items,
    numbers: np.ndarray,
    examples: np.ndarray,
) -> np.ndarray:
    """The `orthonormal_basis` (item, column) of the controls, for the output of `number_items`."""
    basis = np.zeros((len(examples), 0))
    if len(controls.columns):
        words = pd.concat([table["word"] for table in tables.values()]).iloc[examples]
        basis = item_basis(controls, words.tolist(), tables, surveys, numbers)
    return orthonormal_basis(basis, items.counts, len(examples))


def pool_size(products: float) -> int:
    """How many surrogates to score, at so many multiplications each. More give a steadier p."""
    return int(np.clip(_CHEAP_PRODUCTS / products, *_POOL_RANGE))


def most_surrogates(draws: int, pool: int, features: int) -> int:
    """The most columns that `surrogate_stage` can give."""
    return max(pool, draws) + (2 + FEWEST_SURROGATES) * min(features, MOST_COMPONENTS)


def surrogate_stage(
    items: Stage, count: int, features: int, draws: int, pool: int, seed: int
) -> Stage:
    """The surrogates of a stage that gives an `items_dataset` of at most `count` items."""
    width = most_surrogates(draws, pool, features)
    return Stage(
        f"{items.name}: surrogates",
        make_surrogates,
        {"items": items},
        {"count": draws, "pool": pool, "seed": seed},
        memory=_SURROGATE_BYTES * (count + draws) * width + items.disk,
        seconds=_SURROGATE_SECONDS * count * width,
        disk=4 * (count + draws) * width,
    )


def make_surrogates(items: xr.Dataset, count: int, pool: int, seed: int) -> xr.Dataset:
    """`columns(item, column)` and `mixing(draw, column)`, for a `labelled.items.items_dataset`."""
    surrogates = surrogates_of(
        items["components"].values.astype(float),
        items["weights"].values,
        Items(items["word"].values, items["count"].values),
        items["basis"].values.astype(float),
        count,
        pool,
        draws.generator(seed, "surrogate models"),
    )
    return xr.Dataset(
        {
            "columns": (("item", "column"), surrogates.columns),
            "mixing": (("draw", "column"), surrogates.mixing),
        }
    )


def with_controlled(
    result: Stage, scores: Stage, words: Sequence[Stage], tests: GroupTests, size: Size
) -> Stage:
    """The result stage with the tests of the `controlled_score` in `scores`."""
    read = partial(variable_of, name=CONTROLLED)
    flips = flip_stages(f"{result.name}: controlled", scores, read, tests, size)
    inputs = {"flips": flips, "words": list(words)}
    return extended(result, add_controlled, inputs, {"tests": tests}, summary_memory(tests, size))


def add_controlled(
    result: xr.Dataset, flips: Tallies, words: Tallies, tests: GroupTests
) -> xr.Dataset:
    score = in_order(result[CONTROLLED]).reset_coords(drop=True)
    added = tests.estimates(CONTROLLED, score)
    mean = added[f"{CONTROLLED}_mean"]
    verdicts = {"p_group_controlled": (tests.across_subjects(score, flips), "subjects")}
    if words:
        verdicts["p_words_controlled"] = tests.permuted(words, score), "words"
    for name, (verdict, resampled) in verdicts.items():
        p = verdict.variables(name, mean, CONTROLLED, resampled, tests.alpha)[name]
        added[name] = p.where(mean.notnull())
    return result.assign(describe(added, VARIABLES).data_vars)
