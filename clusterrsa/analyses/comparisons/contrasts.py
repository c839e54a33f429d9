"""Paired tests between conditions, over subjects and over words."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import xarray as xr

from clusterrsa.analyses.comparisons import costs, handicaps
from clusterrsa.analyses.inference import ConditionChoice, Scores, Size
from clusterrsa.analyses.inference.stages import Reader, variable_of
from clusterrsa.kernels import group
from clusterrsa.labelled.differences import jackknife_p
from clusterrsa.labelled.group import BOUNDS, GroupTests, Tallies
from clusterrsa.labelled.intervals import table_variables
from clusterrsa.labelled.nulls import MapTest, in_order
from clusterrsa.labelled.sweeps import families
from clusterrsa.labelled.verdict import Verdict
from clusterrsa.schema import Variable
from clusterrsa.stage import Stage
from clusterrsa.wording import joined

_MEAN, _OWN = "condition_difference", "subject_condition_difference"
_BEYOND_NOISE = "p_condition_difference_beyond_noise"

VARIABLES = {
    "contrast": Variable("Difference between two conditions"),
    _OWN: Variable("The subject's difference in score, at equal trial counts if they matter"),
    _MEAN: Variable("Mean of that difference, over subjects who have both"),
    f"{_MEAN}_interval": Variable("Pointwise interval of that mean"),
    f"p_{_MEAN}": Variable("Two-tailed paired p, corrected over contrasts and the map"),
    f"p_{_MEAN}_uncorrected": Variable("Two-tailed paired p, uncorrected"),
    f"p_{_MEAN}_words": Variable("Two-tailed p of the difference for new words, corrected by FDR"),
    f"p_{_MEAN}_words_uncorrected": Variable("Two-tailed p for new words, uncorrected"),
    _BEYOND_NOISE: Variable(
        "Two-tailed paired p, allowing for the most that unequal noise or word order could do"
    ),
    **table_variables("condition_interval", "Interval in which conditions differ across subjects"),
    **table_variables("condition_cluster", "Cluster in which conditions differ across subjects"),
}


def by_condition(name: str, scores: Mapping[str, Scores], subjects: Sequence[str]) -> Scores:
    """The scores of all conditions, as (subject, condition, ...)."""
    fullest = max(scores.values(), key=lambda own: own.size.subjects)
    size = Size(len(subjects), len(scores) * fullest.size.maps, fullest.size.points)
    sources = [own.source for own in scores.values()]
    readers = {condition: own.read for condition, own in scores.items()}
    stage = Stage(
        f"{name}: scores by condition",
        gather_conditions,
        {"sources": sources},
        {"readers": readers, "subjects": list(subjects)},
        **costs.gathering(sources, size),
    )
    read = partial(variable_of, name="score")
    return replace(fullest, source=stage, read=read, size=size, influence=None)


def differences(
    name: str,
    analysis: ConditionChoice,
    scores: Mapping[str, Scores],
    subjects: Sequence[str],
    handicap: Mapping[str, list[Stage]],
) -> Scores:
    """The subjects' differences between every two conditions, as (subject, contrast, ...).

    `handicap` has the `handicaps.stages`, if anything but the responses changes the scores.
    """
    gathered = by_condition(name, scores, subjects)
    size = gathered.size._replace(maps=gathered.size.maps * (len(scores) - 1) // 2)
    influences = [own.influence for own in scores.values() if own.influence]
    sources = [source for source, _ in influences]
    stage = Stage(
        f"{name}: differences between conditions",
        subtract_conditions,
        {"scores": gathered.source, "influences": sources, **handicap},
        {"readers": [read for _, read in influences]},
        **costs.gathering([gathered.source, *sources], costs.with_word_groups(size)),
    )
    tests = analysis.comparison_tests(gathered.tests, smallest_p=2 * 0.5 ** len(subjects))
    return Scores(stage, partial(variable_of, name=_OWN), size, tests)


def gather_conditions(
    sources: Sequence[Any], readers: Mapping[str, Reader], subjects: Sequence[str]
) -> xr.Dataset:
    """`score` (subject, condition, ...), which is NaN where a subject lacks a condition."""
    labels = np.array(subjects, object)
    scores = [
        in_order(read(source)).reset_coords(drop=True).reindex(subject=labels)
        for source, read in zip(sources, readers.values(), strict=True)
    ]
    conditions = xr.Variable("condition", np.array(list(readers), object))
    score = xr.concat(scores, conditions, join="exact").transpose("subject", "condition", ...)
    return score.to_dataset(name="score")


def subtract_conditions(
    scores: xr.Dataset,
    influences: Sequence[Any],
    readers: Sequence[Callable],
    levels: Sequence[Mapping[str, xr.Dataset]] = (),
    orders: Sequence[xr.Dataset] = (),
) -> xr.Dataset:
    """Each later condition less each earlier one.

    The mean has `p_words` if that can be had, and `p_noise` if a condition has a handicap.
    """
    score = scores["score"]
    conditions = score["condition"].values
    pairs = list(combinations(range(len(conditions)), 2))
    names = np.array([f"{conditions[b]} - {conditions[a]}" for a, b in pairs], object)
    first, second = np.array(pairs).T
    own = score.values[:, second] - score.values[:, first]
    dims = ("contrast", *score.dims[2:])
    labels = {**score.drop_vars("condition").coords, "contrast": names}
    result = xr.Dataset({_OWN: (("subject", *dims), own)}, labels)
    terms = [read(source) for source, read in zip(influences, readers, strict=True)]
    if terms and all(one is not None for one in terms):
        terms = [one.transpose("word_group", *dims[1:]).values for one in terms]
        means = zip(group.mean(own), pairs, strict=True)
        p = [jackknife_p(mean, _subtracted(terms[b], terms[a])) for mean, (a, b) in means]
        result["p_words"] = dims, np.array(p)
    found = handicaps.between_conditions(score, levels, orders, first, second)
    if found:
        causes = joined(list(dict.fromkeys(own.cause for own in found)))
        p_noise = handicaps.p_beyond(score, found, first, second)
        result["p_noise"] = dims, p_noise, {"confounds": causes}
    return result


def tested(subtracted: xr.Dataset, flips: Tallies, tests: GroupTests) -> xr.Dataset:
    """All of `VARIABLES`, from the output of `subtract_conditions`."""
    own = subtracted[_OWN]
    mean = own.isel(subject=0, drop=True).copy(data=group.mean(own.values))
    result = xr.Dataset({_OWN: own, _MEAN: mean}, {"bound": BOUNDS})
    bounds, method = group.t_interval(own.values, tests.alpha), "t intervals over subjects"
    result[f"{_MEAN}_interval"] = ("bound", *mean.dims), bounds, {"method": method}
    if tests.permutations or not tests.needs_null:
        verdict = tests.across_subjects(own, flips, joint=["contrast"])
        result.update(tests.stated(f"p_{_MEAN}", verdict, mean, _OWN, "subjects", "condition_"))
    if "p_words" in subtracted:
        verdict = _by_fdr(subtracted["p_words"])
        result.update(verdict.variables(f"p_{_MEAN}_words", mean, _MEAN, "words", tests.alpha))
    if "p_noise" in subtracted:
        verdict = _by_fdr(subtracted["p_noise"])
        p = verdict.variables(_BEYOND_NOISE, mean, _MEAN, "subjects", tests.alpha)
        result[_BEYOND_NOISE] = p[_BEYOND_NOISE].assign_attrs(subtracted["p_noise"].attrs)
    return result


def _by_fdr(p: xr.DataArray) -> Verdict:
    """The correction of pointwise p-values over all contrasts and each model's map."""
    joint = families(p, ["contrast"])
    return Verdict(MapTest("fdr", tails=2), p.values.reshape(len(joint), 1, -1), families=joint)


def _subtracted(second: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The difference of influences (word_group, ...). Different words may make fewer groups."""
    difference = np.zeros((max(len(first), len(second)), *first.shape[1:]))
    difference[: len(second)] += second
    difference[: len(first)] -= first
    return difference
