"""Labelling the stages' blocks, and drawing the conclusions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.rsa.recipe import Recipe
from clusterrsa.analyses.rsa.scope import MAP, RANK, Subjects
from clusterrsa.analyses.rsa.scoring import on_map, rows_of
from clusterrsa.analyses.rsa.two_factor import two_factor_tests
from clusterrsa.analyses.rsa.variables import VARIABLES
from clusterrsa.errors import listing
from clusterrsa.kernels import group
from clusterrsa.kernels.correction import fdr
from clusterrsa.kernels.relabelling import filled, square
from clusterrsa.labelled.group import BOUNDS, Arrays, GroupTests
from clusterrsa.labelled.intervals import cluster_table
from clusterrsa.labelled.words import word_coordinates
from clusterrsa.schema import describe
from clusterrsa.stage import Stage, Stream

_ORDER = ("bound", "subject", "model", "other_model", "channel", "time", "word", "other_word")
_MATRIX = ("word", "other_word")


@dataclass(frozen=True)
class Labels:
    """What the axes of the blocks stand for, and the notes from planning."""

    recipe: Recipe
    models: list[str]
    counts: pd.DataFrame
    properties: pd.DataFrame
    notes: list[str]

    def variable(self, dims: tuple, values: np.ndarray) -> xr.Variable:
        """Values without the axes that the result lacks, and the others in their usual order."""
        kept = [dim for dim in dims if dim not in MAP or dim in self.recipe.patches.dims]
        values = values.reshape(
            [n for dim, n in zip(dims, values.shape, strict=True) if dim in kept]
        )
        order = sorted(kept, key=_ORDER.index)
        return xr.Variable(order, values.transpose([kept.index(dim) for dim in order]))

    def array(self, variable: xr.Variable) -> xr.DataArray:
        """A block's variable with its labels."""
        variable = self.variable(variable.dims, variable.values)
        return xr.DataArray(variable, {dim: self.along(str(dim)) for dim in variable.dims})

    def along(self, dim: str) -> np.ndarray:
        if dim == "time":
            return self.recipe.patches.times
        names = {
            "subject": self.counts.index,
            "channel": self.recipe.view.channels,
            "bound": BOUNDS,
        }
        names |= dict.fromkeys(_MATRIX, self.recipe.words)
        return np.array(names.get(dim, self.models), object)


def result_stage(
    name: str, inputs: Mapping[str, Stage | list[Stage]], labels: Labels, tests: GroupTests
) -> Stage:
    """The stage of `conclude`, whose arguments name the inputs."""
    subjects, models, recipe = len(labels.counts), len(labels.models), labels.recipe
    points, pairs = recipe.grid[0] * recipe.grid[1], recipe.pairs * ("geometry" in inputs)
    resampled = tests.bootstrap + tests.permutations * (tests.method not in ("none", "fdr"))
    matrices = pairs * (64 * points + 40 * models)
    return Stage(
        name,
        conclude,
        inputs,
        {"labels": labels, "tests": tests},
        memory=tests.memory(subjects, models, points) + matrices + 200 * points * models**2,
        seconds=0.1 + 2 * RANK * points * models * resampled,
        disk=8 * points * (pairs * (subjects + 1) + models * (4 * subjects + 3 * models)),
    )


def conclude(
    labels: Labels,
    tests: GroupTests,
    scores: xr.Dataset,
    among: xr.Dataset,
    corrected: xr.Dataset | None = None,
    design: xr.Dataset | None = None,
    ceiling: xr.Dataset | None = None,
    permuted: list[xr.Dataset] | None = None,
    resampled: xr.Dataset | None = None,
    grand: xr.Dataset | None = None,
    vocabulary: xr.Dataset | None = None,
    geometry: Subjects | None = None,
    models: list[xr.Dataset] | None = None,
) -> xr.Dataset | Stream:
    """The result. It has what each block that is given allows."""
    raw, score = scores["score"].values, labels.array(scores.variables["score"])
    found: Arrays = {"n_trials": (("subject", "word"), labels.counts.to_numpy())}
    found |= _as_they_are(scores, "n_pairs") | _as_they_are(design) | _as_they_are(grand)
    found |= _chance(scores, corrected) | _multiple_r(scores)
    found |= _between_models(among, vocabulary)
    if ceiling is not None:
        found |= _over_ceiling(group.mean(raw), ceiling["noise_ceiling"].values)
    if resampled is not None:
        found |= two_factor_tests(raw, resampled, len(labels.recipe.words), tests.alpha)
    if permuted is not None:
        found |= _word_tests(permuted, tests, np.isfinite(raw))
    variables = {name: labels.variable(*variable) for name, variable in found.items()}
    offset = labels.array(scores.variables["offset"]) if "offset" in scores else 0
    p_words = labels.array(variables["p_words"]) if permuted is not None else None
    result = tests.summary(score, offset, p_words)
    if "semipartial" in scores:
        result.update(tests.brief("semipartial", labels.array(scores.variables["semipartial"])))
    if permuted is not None and tests.method == "cluster":
        result.update(_word_clusters(permuted, tests, result["score_mean"]))
    result = result.assign(variables).assign_coords(_coordinates(labels))
    result.attrs = {
        "estimator": labels.recipe.estimator,
        "correction": tests.method,
        "notes": labels.notes + _notes(result, among, design),
    }
    if geometry is None or models is None:
        return describe(result, VARIABLES)
    return _with_matrices(result, labels, geometry, models)


def subject_matrices(block: xr.Dataset, labels: Labels) -> xr.Variable:
    """One subject's similarity matrices. What the subject lacks is NaN."""
    pairs = filled(on_map(rows_of(block, "similarity"), block), block["kept"].values, np.nan)
    return labels.variable((*MAP, *_MATRIX), square(pairs, labels.recipe.metric.identical))


def _notes(result: xr.Dataset, among: xr.Dataset, design: xr.Dataset | None) -> list[str]:
    notes = [*(() if design is None else design.attrs["notes"]), *among.attrs["notes"]]
    subjects, labels = result["subject"].values, result["model"].values
    lacking = np.isnan(result["score"].values).reshape(len(subjects), len(labels), -1).any(2)
    # A model that is undefined for everyone has its note already.
    lacking &= np.isfinite(np.diag(among["among"].values))
    notes += [
        f"The score of {label!r} is NaN for {listing(subjects[own])}: over their pairs, one side "
        "is constant or is explained by covariates."
        for label, own in zip(labels, lacking.T, strict=True)
        if own.any()
    ]
    if "noise_ceiling" in result and np.isnan(result["noise_ceiling"].values).any():
        notes.append("The noise ceiling is NaN where subjects share too few pairs that vary.")
    return notes


def _as_they_are(block: xr.Dataset | None, *names: str) -> Arrays:
    if block is None:
        return {}
    return {str(name): (block[name].dims, block[name].values) for name in names or block}


def _coordinates(labels: Labels) -> dict[str, xr.Variable]:
    coordinates = word_coordinates(labels.properties)
    positions = labels.recipe.patches.positions
    if positions is not None:
        coordinates["channel_position"] = xr.Variable(("channel", "axis"), positions)
    return coordinates


def _chance(scores: xr.Dataset, corrected: xr.Dataset | None) -> Arrays:
    """What unequal counts add is the score less that of the same data with the counts corrected."""
    parts = [scores["offset"].values] if "offset" in scores else []
    if corrected is not None:
        own_offset = corrected["offset"].values if "offset" in corrected else 0
        parts = [scores["score"].values - corrected["score"].values + own_offset]
    return {"score_chance": (scores["score"].dims, parts[0])} if parts else {}


def _between_models(among: xr.Dataset, vocabulary: xr.Dataset | None) -> Arrays:
    blocks = {"model_correlation": among, "vocabulary_correlation": vocabulary}
    return {
        name: (block["among"].dims, block["among"].values)
        for name, block in blocks.items()
        if block is not None and block.sizes["model"] > 1
    }


def _multiple_r(scores: xr.Dataset) -> Arrays:
    if "multiple_r" not in scores:
        return {}
    return _as_they_are(scores, "multiple_r") | {
        "multiple_r_mean": (MAP, group.mean(scores["multiple_r"].values)),
        "multiple_r_chance": (MAP, group.mean(scores["multiple_r_chance"].values)),
    }


def _over_ceiling(mean: np.ndarray, bounds: np.ndarray) -> Arrays:
    share = mean[..., None] / np.where(bounds > 0, bounds, np.nan)[..., None, :]
    return {
        "noise_ceiling": ((*MAP, "bound"), bounds),
        "score_over_ceiling": ((*MAP, "model", "bound"), share),
    }


def _word_tests(permuted: list[xr.Dataset], tests: GroupTests, defined: np.ndarray) -> Arrays:
    def p_of(name: str, known: np.ndarray | np.bool) -> np.ndarray:
        reached = np.stack([block[name].values for block in permuted], -1)
        return np.where(known, (reached + 1) / (tests.permutations + 1), np.nan)

    uncorrected = p_of("reached", defined.any(0))
    corrected = [
        tests.correction.p_values(
            np.where(np.isnan(p), p, block["z"].values.T), p, block["extreme"].values
        )
        for block, p in zip(permuted, uncorrected.T, strict=True)
    ]
    dims = (*MAP, "model")
    found: Arrays = {
        "p_words": (dims, np.array(corrected).T),
        "p_words_uncorrected": (dims, uncorrected),
    }
    if permuted[0].sizes["subject"]:
        own = p_of("subject_reached", defined)
        adjusted = fdr(own.reshape(-1, len(permuted)), 0).reshape(own.shape)
        found["p_subject"] = (("subject", *dims), adjusted)
        found["p_subject_uncorrected"] = (("subject", *dims), own)
    return found


def _word_clusters(permuted: list[xr.Dataset], tests: GroupTests, mean: xr.DataArray) -> xr.Dataset:
    clusters = {
        label: tests.correction.clusters(block["z"].values.T, block["extreme"].values)
        for label, block in zip(mean["model"].values, permuted, strict=True)
    }
    return cluster_table(mean, clusters, "words_cluster")


def _with_matrices(
    result: xr.Dataset, labels: Labels, geometry: Subjects, models: list[xr.Dataset]
) -> Stream:
    """The subjects' matrices are stored one by one, and averaged on the way."""
    dims = (*sorted(labels.recipe.patches.dims, key=_ORDER.index), *_MATRIX)
    sums: dict[str, Any] = {"total": np.float32(0), "holders": np.float32(0)}

    def pieces() -> Iterator[np.ndarray]:
        for block in geometry.values():
            matrices = subject_matrices(block, labels).values
            known = ~np.isnan(matrices)
            sums["total"] = sums["total"] + np.where(known, matrices, 0)
            sums["holders"] = sums["holders"] + known
            yield matrices[None]

    def rest() -> xr.Dataset:
        theirs = [square(m["closeness"].values) + m.attrs["identical"] for m in models]
        with np.errstate(invalid="ignore"):
            matrices = {
                "grand_similarity": (dims, sums["total"] / sums["holders"]),
                "model_similarity": (("model", *_MATRIX), np.array(theirs, np.float32)),
            }
        return describe(result.assign(matrices | {"other_word": labels.along("word")}), VARIABLES)

    return Stream(
        "similarity", ("subject", *dims), pieces(), rest, VARIABLES["similarity"]._asdict()
    )
