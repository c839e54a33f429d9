"""Labelling the stages' outputs, and drawing the conclusions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clusterrsa.analyses.inference import ResultStage, Scores, Size, flip_stages
from clusterrsa.analyses.rsa import inference_costs
from clusterrsa.analyses.rsa.recipe import Recipe
from clusterrsa.analyses.rsa.scope import MAP, Subjects
from clusterrsa.analyses.rsa.scoring import on_map, rows_of
from clusterrsa.analyses.rsa.two_factor import two_factor_tests
from clusterrsa.analyses.rsa.variables import VARIABLES
from clusterrsa.errors import listing
from clusterrsa.kernels import group
from clusterrsa.kernels.correction import fdr
from clusterrsa.kernels.cross_time import unfolded
from clusterrsa.kernels.relabelling import filled, square
from clusterrsa.labelled.group import BOUNDS, Arrays, GroupTests
from clusterrsa.labelled.nulls import MAP_DIMS
from clusterrsa.labelled.verdict import p_attributes
from clusterrsa.labelled.words import word_coordinates
from clusterrsa.schema import describe
from clusterrsa.stage import Stage, Stream

_MATRIX = ("word", "other_word")
_ORDER = ("bound", "subject", "word_group", "model", "other_model", *MAP_DIMS, *_MATRIX)


@dataclass(frozen=True)
class Labels:
    """What the axes of the stages' outputs stand for, and planning's notes and `used` values."""

    recipe: Recipe
    models: list[str]
    counts: pd.DataFrame
    properties: pd.DataFrame
    notes: list[str]
    used: dict[str, Any] = field(default_factory=dict)

    @property
    def size(self) -> Size:
        return Size(len(self.counts), len(self.models), self.recipe.points)

    def variable(self, dims: tuple, values: np.ndarray, attrs: dict | None = None) -> xr.Variable:
        """Values without the axes that the result lacks, and the others in their usual order.

        What only the single models have is NaN for a mixture.
        """
        for axis, dim in enumerate(dims):
            if dim in ("model", "other_model") and values.shape[axis] < len(self.models):
                blank = np.full_like(values.take([0], axis), np.nan)
                values = np.concatenate([values, blank], axis)
        if self.recipe.plane and "time" in dims and "other_time" not in dims:
            axis = dims.index("time")
            dims, values = (*dims[:axis], "other_time", *dims[axis:]), unfolded(values, axis)
        lacking = [dim for dim in dims if dim in MAP and dim not in self.recipe.patches.dims]
        variable = xr.Variable(dims, values, attrs).squeeze(lacking)
        return variable.transpose(*sorted(variable.dims, key=_ORDER.index))

    def array(self, variable: xr.Variable) -> xr.DataArray:
        """A stage's variable with its labels."""
        variable = self.variable(variable.dims, variable.values)
        return xr.DataArray(variable, {dim: self.along(str(dim)) for dim in variable.dims})

    def along(self, dim: str) -> np.ndarray:
        """The labels of a dimension."""
        if dim in ("other_time", "time"):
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
    recipe, scores, size = labels.recipe, inputs["scores"], labels.size
    assert isinstance(scores, Stage)
    tested = Scores(scores, partial(above_chance, labels=labels), size, tests)
    influence = inputs.get("influence")
    if isinstance(influence, Stage):
        tested = replace(tested, influence=(influence, partial(labelled_influence, labels=labels)))
        if size.maps == 1:
            # A single model is compared with none, so only `by` asks for this stage.
            inputs = {key: stage for key, stage in inputs.items() if key != "influence"}
    flips = {"flips": tested.flip_stages(name)}
    if scores.parameters["comparator"].is_correlation and size.maps > 1:
        read = partial(semipartial_scores, labels=labels)
        flips["semipartial_flips"] = flip_stages(f"{name}: semipartial", scores, read, tests, size)
    cost = inference_costs.concluding(tests, size, recipe.pairs if "geometry" in inputs else 0)
    return ResultStage(
        name,
        conclude,
        {**inputs, **flips},
        {"labels": labels, "tests": tests},
        memory=cost.memory,
        seconds=cost.seconds,
        disk=cost.disk,
        scores=tested,
        version=2,
    )


def above_chance(scores: xr.Dataset, labels: Labels) -> xr.DataArray:
    """The values that `p_group` tests."""
    return labels.array(scores.variables["score"]) - _offset(scores, labels)


def semipartial_scores(scores: xr.Dataset, labels: Labels) -> xr.DataArray:
    return labels.array(scores.variables["semipartial"])


def labelled_influence(output: xr.Dataset, labels: Labels) -> xr.DataArray:
    variable = labels.variable(output["influence"].dims, output["influence"].values)
    return xr.DataArray(variable, {"model": labels.along("model")})


def conclude(
    labels: Labels,
    tests: GroupTests,
    scores: xr.Dataset,
    among: xr.Dataset,
    flips: Sequence[xr.Dataset],
    semipartial_flips: Sequence[xr.Dataset] = (),
    corrected: xr.Dataset | None = None,
    controlled: xr.Dataset | None = None,
    design: xr.Dataset | None = None,
    mixture: xr.Dataset | None = None,
    influence: xr.Dataset | None = None,
    ceiling: xr.Dataset | None = None,
    permuted: Sequence[xr.Dataset] = (),
    resampled: xr.Dataset | None = None,
    grand: xr.Dataset | None = None,
    vocabulary: xr.Dataset | None = None,
    geometry: Subjects | None = None,
    models: list[xr.Dataset] | None = None,
) -> xr.Dataset | Stream:
    """The result. It has what each input that is given allows."""
    raw, score = scores["score"].values, labels.array(scores.variables["score"])
    found: Arrays = {"n_trials": (("subject", "word"), labels.counts.to_numpy())}
    found |= _as_they_are(scores, "n_pairs") | _as_they_are(design) | _as_they_are(grand)
    found |= _chance(scores, corrected) | _multiple_r(scores)
    found |= _between_models(among, vocabulary)
    if mixture is not None:
        found["mixture_weight"] = mixture["shares"].dims, mixture["shares"].values
    if ceiling is not None:
        found |= _over_ceiling(group.mean(raw), ceiling["noise_ceiling"].values)
    if resampled is not None:
        found |= two_factor_tests(raw, resampled, len(labels.recipe.words), tests.alpha)
    if permuted and permuted[0].sizes["subject"]:
        found |= _subject_tests(permuted, tests.permutations, np.isfinite(raw))
    offset = _offset(scores, labels)
    by_words = None if influence is None else labelled_influence(influence, labels)
    result = tests.summary(score, offset, flips=flips, words=permuted, influence=by_words)
    if "semipartial" in scores:
        unique = semipartial_scores(scores, labels)
        result.update(tests.brief("semipartial", unique, semipartial_flips))
    if controlled is not None:
        result.update(controlled)
    result.update({name: labels.variable(*variable) for name, variable in found.items()})
    result = result.assign_coords(_coordinates(labels))
    used = {"estimator": labels.recipe.estimator}
    used_resamples = {"word_bootstrap": 0 if resampled is None else resampled.attrs["resamples"]}
    result.attrs = {
        **used,
        **tests.attributes(len(score), **used, **labels.used, **used_resamples),
        "notes": labels.notes + _notes(result, among, design),
    }
    if geometry is None or models is None:
        return describe(result, VARIABLES)
    return _with_matrices(result, labels, geometry, models)


def subject_matrices(geometry: xr.Dataset, labels: Labels) -> xr.Variable:
    """One subject's similarity matrices. What the subject lacks is NaN."""
    similarities = on_map(rows_of(geometry, "similarity"), geometry)
    pairs = filled(similarities, geometry["kept"].values, np.nan)
    return labels.variable((*MAP, *_MATRIX), square(pairs, labels.recipe.metric.identical))


def _offset(scores: xr.Dataset, labels: Labels) -> xr.DataArray | float:
    """What a comparator such as the cosine scores by chance."""
    return labels.array(scores.variables["offset"]) if "offset" in scores else 0


def _notes(result: xr.Dataset, among: xr.Dataset, design: xr.Dataset | None) -> list[str]:
    notes = [] if design is None else list(design.attrs["notes"])
    notes += among.attrs["notes"]
    subjects, labels = result["subject"].values, result["model"].values
    undefined = result["score"].isnull()
    if "channel" in undefined.dims:
        # A site with no score at all is one that the subject lacks.
        undefined &= ~undefined.all(["model", "time"]) | undefined.all(["model", *MAP])
    lacking = np.array(undefined.values.reshape(len(subjects), len(labels), -1).any(2))
    # A model that is undefined for everyone has its note already.
    defined = np.isfinite(np.diag(among["among"].values))
    lacking[:, : len(defined)] &= defined
    notes += [
        f"The score of {label!r} is NaN for {listing(subjects[own])}: over their pairs, one side "
        "is constant or is explained by covariates."
        for label, own in zip(labels, lacking.T, strict=True)
        if own.any()
    ]
    if "noise_ceiling" in result and np.isnan(result["noise_ceiling"].values).any():
        notes.append("The noise ceiling is NaN where subjects share too few pairs that vary.")
    return notes


def _as_they_are(output: xr.Dataset | None, *names: str) -> Arrays:
    """The named variables of a stage's output, or else all of them."""
    if output is None:
        return {}
    return {str(name): (output[name].dims, output[name].values) for name in names or output}


def _coordinates(labels: Labels) -> dict[str, xr.Variable]:
    coordinates = word_coordinates(labels.properties)
    positions = labels.recipe.patches.positions
    if positions is not None:
        coordinates["channel_position"] = xr.Variable(("channel", "axis"), positions)
    return coordinates


def _chance(scores: xr.Dataset, corrected: xr.Dataset | None) -> Arrays:
    """What unequal counts add is the score less that of the same data with the counts corrected."""
    if corrected is not None:
        chance = scores["score"].values - corrected["score"].values
        if "offset" in corrected:
            chance = chance + corrected["offset"].values
    elif "offset" in scores:
        chance = scores["offset"].values
    else:
        return {}
    return {"score_chance": (scores["score"].dims, chance)}


def _between_models(among: xr.Dataset, vocabulary: xr.Dataset | None) -> Arrays:
    outputs = {"model_correlation": among, "vocabulary_correlation": vocabulary}
    return {
        name: (output["among"].dims, output["among"].values)
        for name, output in outputs.items()
        if output is not None and output.sizes["model"] > 1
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


def _subject_tests(
    permuted: Sequence[xr.Dataset], permutations: int, defined: np.ndarray
) -> Arrays:
    """Each subject's own permutation test, with FDR over subjects and points within a model."""
    reached = np.stack([own["subject_reached"].values for own in permuted], -1)
    p = np.where(defined, (reached + 1) / (permutations + 1), np.nan)
    adjusted = fdr(p.reshape(-1, len(permuted)), 0).reshape(p.shape)
    dims = ("subject", *MAP, "model")
    return {
        "p_subject": (dims, adjusted, p_attributes("score", "words", 1, "fdr")),
        "p_subject_uncorrected": (dims, p, p_attributes("score", "words", 1, "none")),
    }


def _mixed_matrix(result: xr.Dataset, models: np.ndarray) -> np.ndarray:
    """The mixture at its peak, of the z-scores of the models' matrices (model, word, word)."""
    peak = np.nan_to_num(result["score_mean"].values[-1], nan=-1).argmax()
    weights = result["mixture_weight"].values[:-1].reshape(len(models), -1)[:, peak]
    upper = ~np.tri(models.shape[1], dtype=bool)
    mixed = np.zeros_like(models[0])
    for weight, matrix in zip(weights, models, strict=True):
        if weight > 0:
            mixed += weight * (matrix - matrix[upper].mean()) / matrix[upper].std()
    return mixed


def _with_matrices(
    result: xr.Dataset, labels: Labels, geometry: Subjects, models: list[xr.Dataset]
) -> Stream:
    """The subjects' matrices are stored one by one, and averaged on the way."""
    dims = (*sorted(labels.recipe.patches.dims, key=_ORDER.index), *_MATRIX)
    total: np.ndarray = np.zeros((), np.float32)
    holders = total

    def pieces() -> Iterator[np.ndarray]:
        nonlocal total, holders
        for own in geometry.values():
            matrices = subject_matrices(own, labels).values
            known = ~np.isnan(matrices)
            if not total.ndim:
                total, holders = np.zeros((2, *matrices.shape), np.float32)
            np.add(total, matrices, out=total, where=known)
            holders += known
            yield matrices[None]

    def rest() -> xr.Dataset:
        theirs = np.empty((len(models), *total.shape[-2:]), np.float32)
        for number, model in enumerate(models):
            identical = model.attrs["identical"]
            pairs = np.add(model["closeness"].values, identical).astype(np.float32)
            theirs[number] = square(pairs, identical)
        if "mixture_weight" in result:
            theirs = np.concatenate([theirs, _mixed_matrix(result, theirs)[None]])
        with np.errstate(invalid="ignore"):
            matrices = {
                "grand_similarity": (dims, total / holders),
                "model_similarity": (("model", *_MATRIX), theirs),
            }
        return describe(result.assign(matrices | {"other_word": labels.along("word")}), VARIABLES)

    return Stream(
        "similarity", ("subject", *dims), pieces(), rest, VARIABLES["similarity"]._asdict()
    )
