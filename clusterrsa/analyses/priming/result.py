"""The last stage, and what its variables mean."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from math import exp, lgamma, pi, sqrt

import numpy as np
import xarray as xr

from clusterrsa.analyses.priming.comparison import channel_mean, comparison_results
from clusterrsa.analyses.priming.effects import MAP
from clusterrsa.analyses.priming.maps import Patterns, fisher_maps, predictor_values
from clusterrsa.errors import listing
from clusterrsa.kernels import group
from clusterrsa.labelled import intervals
from clusterrsa.labelled.group import BOUNDS, GroupTests
from clusterrsa.labelled.intervals import table_variables
from clusterrsa.labelled.nulls import critical_z
from clusterrsa.schema import Variable, describe

VARIABLES = {
    "score": Variable("Pearson r over items between effect and similarity, less any covariates"),
    "score_interval": Variable("Pointwise interval of r, over items"),
    "p_group": Variable("Two-tailed p from shuffling the pairing, corrected within each model"),
    "p_group_uncorrected": Variable("Two-tailed p from shuffling the pairing, uncorrected"),
    "p_words": Variable("The same as `p_group`, which here is the test over words"),
    "threshold": Variable("Absolute r that is significant at this point, uncorrected"),
    "item": Variable("Number of the prime-target pair"),
    "item_prime": Variable("Prime of the pair"),
    "item_target": Variable("Target of the pair"),
    "similarity": Variable("Similarity of the prime to the target, or the column's value"),
    "effect": Variable("Priming effect, averaged over the subjects who have the item", "µV"),
    "n_subjects": Variable("Subjects who have the item"),
    "n_items": Variable("Items that the subject has"),
    "subject_score": Variable("The subject's own r over items"),
    "subject_score_mean": Variable("Mean of the subjects' r, taken on Fisher z"),
    "p_subjects": Variable("Two-tailed p of Fisher z across subjects, corrected within each model"),
    "p_subjects_uncorrected": Variable("Two-tailed p of the t-test on Fisher z, uncorrected"),
    "mean_abs_score": Variable("Absolute r, averaged over channels"),
    "mean_abs_chance": Variable("The mean absolute r that chance alone gives"),
    "difference": Variable("`mean_abs_score` of the model less that of the other model"),
    "p_difference": Variable("Two-tailed p of `difference`, corrected within each pair of models"),
    "p_difference_uncorrected": Variable("Two-tailed p of `difference`, uncorrected"),
    "channel_difference": Variable("Absolute r of the model less that of the other model"),
    "p_channel_difference": Variable("Two-tailed p of `channel_difference`, corrected likewise"),
    "p_channel_difference_uncorrected": Variable("Two-tailed p of it, uncorrected"),
    **intervals.VARIABLES,
    **table_variables("subjects_interval", "Interval that is significant across subjects"),
    **table_variables("subjects_cluster", "Cluster across subjects"),
    **table_variables("better", "Interval in which the model beats the other"),
    **table_variables("best", "Interval in which the model beats all others"),
    **table_variables("channel_better", "Interval in which the model beats the other in a channel"),
    **table_variables("channel_best", "Interval in which the model beats all others in a channel"),
}


def assemble(
    effects: xr.Dataset,
    standardised: xr.Dataset,
    similarities: Sequence[xr.Dataset],
    nulls: Sequence[xr.Dataset],
    comparisons: Sequence[xr.Dataset],
    compared: Sequence[str],
    tests: GroupTests,
    coordinates: Mapping[str, tuple],
    used: Mapping[str, object],
    notes: Sequence[str],
    subjects: Mapping[str, xr.Dataset] | None = None,
    subject_nulls: Sequence[xr.Dataset] = (),
) -> xr.Dataset:
    """Gather the maps and turn the tallies into p-values and tables."""
    patterns = Patterns.of(standardised)
    result = _maps(effects, patterns, similarities).assign_coords(coordinates)
    score = result["score"]
    if nulls:
        verdict = tests.permuted(nulls, score)
        result.update(tests.stated("p_group", verdict, score, "score", "pairs"))
        result["p_words"] = result["p_group"]
        scale = patterns.scale * patterns.shrinkage(result["similarity"].values).astype(float)
        result["threshold"] = score.dims, verdict.thresholds(tests.alpha) / scale
    freedom = patterns.freedom - (~patterns.known).sum(0)[:, None]
    result.update(_score_interval(result, freedom, tests.alpha))
    if compared:
        pairs = dict(zip(combinations(compared, 2), comparisons, strict=False))
        result.update(comparison_results(score, compared, pairs, tests))
    if subjects:
        result.update(_subject_maps(subjects))
    if subjects and tests.permutations:
        z = fisher_maps(subjects, {str(dim): score[dim].values for dim in score.dims})
        verdict = tests.across_subjects(z, subject_nulls)
        mean, tested = result["subject_score_mean"], "subject_score"
        result.update(tests.stated("p_subjects", verdict, mean, tested, "subjects", "subjects_"))
    result.attrs = {
        "contrast": used["contrast"],
        **tests.attributes(len(subjects or ()), recurring=patterns.pairings.recurring, **used),
        "notes": [*notes, *_undefined(result, patterns)],
    }
    return describe(result, VARIABLES)


def _maps(
    effects: xr.Dataset, patterns: Patterns, similarities: Sequence[xr.Dataset]
) -> xr.Dataset:
    values = predictor_values(similarities, effects).T
    score = patterns.scores(values)
    # The mean of |r| under the null is Γ(h) / (Γ(h + 1/2) √π), with h = (freedom + 1) / 2.
    half = (patterns.freedom + 1) / 2
    return xr.Dataset(
        {
            "score": (("model", *MAP), score.astype(float)),
            "mean_abs_score": (("model", "time"), channel_mean(np.abs(score))),
            "mean_abs_chance": exp(lgamma(half) - lgamma(half + 0.5)) / sqrt(pi),
            "similarity": (("model", "item"), values),
            "effect": effects["effect"].variable,
            "n_subjects": effects["n_subjects"].variable,
        },
        {
            "model": np.array([own.attrs["label"] for own in similarities], object),
            "item": np.arange(values.shape[1]),
            "item_prime": effects["prime"].variable,
            "item_target": effects["word"].variable,
        },
    )


def _score_interval(result: xr.Dataset, freedom: np.ndarray, alpha: float) -> xr.Dataset:
    """Fisher's interval, widened where recurring words make the shuffled r spread further."""
    score = result["score"]
    reach = np.full(score.shape, critical_z(alpha / 2) / np.sqrt(np.maximum(freedom - 1, 1)))
    with np.errstate(divide="ignore", invalid="ignore"):
        if "threshold" in result:
            reach = np.fmax(reach, np.arctanh(result["threshold"].values))
        z = np.arctanh(score.values)
        bounds = np.tanh([z - reach, z + reach])
    about = {"method": "Fisher's z intervals over pairs"}
    return xr.Dataset(
        {"score_interval": (("bound", *score.dims), bounds, about)}, {"bound": BOUNDS}
    )


def _subject_maps(subjects: Mapping[str, xr.Dataset]) -> xr.Dataset:
    datasets = [subjects[name] for name in subjects]
    z = np.stack([own["z"].values for own in datasets])
    return xr.Dataset(
        {
            "subject_score_mean": (("model", *MAP), np.tanh(group.mean(z))),
            "subject_score": (("subject", "model", *MAP), np.tanh(z, out=z)),
            "n_items": ("subject", [own["n_items"].item() for own in datasets]),
        },
        {"subject": np.array(list(subjects), object)},
    )


def _undefined(result: xr.Dataset, patterns: Patterns) -> list[str]:
    notes, blank = [], result["score"].isnull().all(MAP)
    undefined, complete = ~patterns.defined.all(1), patterns.known.all(0)
    flat, sparse = (result["channel"].values[undefined & own] for own in (complete, ~complete))
    if len(flat):
        notes.append(f"r is undefined where the effect is constant over items: {listing(flat)}.")
    if len(sparse):
        notes.append(f"r is undefined where too few items have the channel: {listing(sparse)}.")
    if patterns.defined.any() and blank.any():
        explained = listing(result["model"].values[blank.values])
        notes.append(f"The covariates explain all of {explained}, so r is undefined.")
    if "p_difference" in result:
        untested = (
            result["p_difference"].isnull().all("time").sel(model=result["other_model"].values)
        )
        names = result["other_model"].values
        for first, second in np.argwhere(np.triu(untested.values, 1)):
            notes.append(f"{listing(names[[first, second]])} cannot be told apart on these pairs.")
    if "subject_score" in result:
        lacking = result["subject"].values[np.isnan(result["subject_score"].values).all((1, 2, 3))]
        if len(lacking):
            notes.append(f"These subjects have too few items for a map: {listing(lacking)}.")
    return notes
