"""Whether the geometry of the words at one time returns at another, with no model.

Each half of the session gives its own cross-validated similarities at each time. The score of two
times is the whitened correlation of one half's at the first with the other half's at the second,
averaged over both orders. The two times may carry the geometry in different scalp patterns.
"""

import json
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from clusterrsa.analyses.inference import result_stage
from clusterrsa.analyses.rsa import inference_costs
from clusterrsa.analyses.rsa.recipe import Recipe
from clusterrsa.analyses.rsa.result import Labels
from clusterrsa.analyses.rsa.scope import MAP, Scope, Subjects
from clusterrsa.analyses.rsa.scoring import each_subject, rows_of
from clusterrsa.analyses.rsa.variables import VARIABLES
from clusterrsa.kernels import draws
from clusterrsa.kernels.comparators import Comparator
from clusterrsa.kernels.cross_time import unfolded
from clusterrsa.kernels.influence import group_totals
from clusterrsa.kernels.relabelling import filled, word_count
from clusterrsa.labelled.group import GroupTests
from clusterrsa.labelled.nulls import MapTest, Tally
from clusterrsa.labelled.words import word_coordinates
from clusterrsa.stage import Stage

# What stands in the place of a model's label.
RECURRENCE = "recurrence"


def in_halves(recipe: Recipe) -> Recipe:
    """The recipe of each time with itself, once for each half of the session."""
    diagonal = np.tile(np.arange(len(recipe.patches.times)), (2, 1))
    return replace(recipe, patches=replace(recipe.patches, cells=diagonal), halves=True, repeats=2)


def recurrence_stage(scope: Scope, labels: Labels, tests: GroupTests) -> Stage:
    """The result. The scope's geometry is `in_halves`, and its recipe is that of the plane."""
    scope = replace(scope, comparator=scope.comparator._replace(statistic="whitened"))
    cost = inference_costs.pooling_halves(scope)
    pooled = scope.across_subjects(
        "halves", compare_halves, {}, with_models=False, **cost._asdict()
    )
    scores = Stage(
        f"{scope.name}: scores",
        labelled_scores,
        {"pooled": pooled},
        {"labels": labels},
        **inference_costs.labelling_halves(labels.size, cost)._asdict(),
    )
    flips = []
    if tests.permutations:
        memory, span = inference_costs.flipping_words(scope, cost, tests.permutations)
        title, test = f"{scope.name}: flip words", {"test": tests.map_test}
        flips = [Stage(title, flip_words, {"pooled": pooled}, test, span=span, memory=memory)]
    return result_stage(scope.name, scores, "score", tests, VARIABLES, labels.size, words=flips)


def compare_halves(
    geometry: Subjects, covariates: list[xr.Dataset], comparator: Comparator
) -> xr.Dataset:
    """Each subject's `score` in each cell, and the `terms` (cell, pair) that sum to the mean.

    A pair's `influence` on a correlation r of the unit vectors x and y is x y - r (x² + y²) / 2.
    """
    total = np.empty((0, 0), np.float32)
    expected = np.zeros(())
    scores: list[np.ndarray] = []
    counts = []
    for own, kept, comparison in each_subject(geometry.values(), comparator, [], covariates):
        times = own.sizes["time"]
        first, second = np.triu_indices(times)
        directions = filled(comparison.directions(rows_of(own)), kept).reshape(times, 2, -1)
        if not scores:
            total = np.zeros((len(first), len(kept)), np.float32)
        score = np.empty(len(first))
        for cells, terms in _terms(directions):
            total[cells] += terms
            score[cells] = terms.sum(1)
        power = group_totals((directions**2).mean(1))
        expected = expected + score[:, None] * (power[first] + power[second]) / 2
        scores.append(score)
        counts.append(kept.sum())
    total /= len(scores)
    return xr.Dataset(
        {
            "score": (("subject", "cell"), np.array(scores)),
            "terms": (("cell", "pair"), total),
            "influence": (("cell", "word_group"), group_totals(total) - expected / len(scores)),
            "n_pairs": ("subject", counts),
        }
    )


def _terms(directions: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """The cells of each earlier time, and their products (cell, pair), from (time, half, pair)."""
    done = 0
    for earlier, (first, second) in enumerate(directions / 2):
        later = directions[earlier:]
        yield slice(done, done + len(later)), first * later[:, 1] + second * later[:, 0]
        done += len(later)


def labelled_scores(pooled: xr.Dataset, labels: Labels) -> xr.Dataset:
    """The scores as `inference.result_stage` takes them."""
    score = xr.Variable(("subject", *MAP, "model"), pooled["score"].values[..., None, None])
    influence = pooled["influence"].values[:, None, None]
    variables = {
        "score": labels.array(score),
        "influence": labels.variable((*MAP, "model", "word_group"), influence),
        "n_pairs": pooled.variables["n_pairs"],
        "n_trials": (("subject", "word"), labels.counts.to_numpy()),
    }
    notes, fewest = list(labels.notes), int(pooled["n_pairs"].min())
    if fewest < labels.recipe.pairs:
        notes.append(
            f"A subject has as few as {fewest:,} of the {labels.recipe.pairs:,} pairs, because a "
            "pair must be compared between blocks in each half of the session."
        )
    estimator = {"estimator": labels.recipe.estimator}
    attrs = {**estimator, "notes": notes, "used": json.dumps(labels.used | estimator)}
    return xr.Dataset(variables, word_coordinates(labels.properties), attrs)


def flip_words(pooled: xr.Dataset, test: MapTest, span: range) -> xr.Dataset:
    """The tally of the null in which each word's pattern has a random sign in one half.

    Relabelling the words would not do: rare words are noisy in both halves, which makes the real
    labels' score vary more than relabelled ones.
    """
    terms = pooled["terms"].values
    words = word_count(terms.shape[1])
    first, second = np.triu_indices(words, 1)
    spread = np.sqrt(np.vecdot(terms, terms))
    spread[spread == 0] = np.nan
    tally = Tally(unfolded(terms.sum(1) / spread, 0), test)
    batch = inference_costs.flips_at_once(terms.shape)
    for start in range(0, len(span), batch):
        signs = draws.signs(test.seed, "word signs", span[start : start + batch], words)
        signs = signs.astype(np.float32)
        null = (signs[:, first] * signs[:, second]) @ terms.T / spread
        tally.add(unfolded(np.nan_to_num(null), 1))
    return tally.dataset()
