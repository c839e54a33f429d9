"""The subjects' scores and kernels, labelled."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from clusterrsa.analyses.single_trials import merge_notes, stack_subjects
from clusterrsa.kernels.group import mean
from clusterrsa.labelled import differences, group
from clusterrsa.labelled.group import GroupTests
from clusterrsa.schema import Variable, describe

TESTED = "partial_score"
VARIABLES = {
    **group.VARIABLES,
    "score": Variable(
        "Correlation of the signal with its held-out prediction, covariates included"
    ),
    "covariate_score": Variable("Held-out correlation from the covariates alone"),
    **group.estimate_variables("gain", "The score less the covariates' score"),
    **group.estimate_variables(
        TESTED, "Partial correlation with the model's prediction; `p_group` tests this"
    ),
    "p_words": Variable("p that different words agree on the kernel, corrected like `p_group`"),
    "p_words_uncorrected": Variable("p that different words agree on the kernel, uncorrected"),
    "unique_variance": Variable("Held-out r² that the model adds to all the other models"),
    "shared_variance": Variable("Held-out r² that it adds to the covariates, but others have too"),
    "noise_ceiling": Variable("Correlation with the group's signal, without and with the subject"),
    "kernel": Variable("Response to one unit of the feature; NaN past a model's last", "µV"),
    "kernel_mean": Variable("Mean of `kernel` over subjects", "µV"),
    "feature": Variable("Feature, or principal component of a wide model"),
    "penalty": Variable("The model's ridge penalty, over its features' mean sum of squares"),
    "fold": Variable("Part of the recording that is held out"),
    "n_trials": Variable("Words analysed"),
    "fitted_seconds": Variable("Signal that was fitted", "s"),
}
_BY_MODEL = ["score", "covariate_score", TESTED, "influence", "kernel", "penalty"]
_AGREEMENT = ["agreement", "self_agreement"]

Fits = Sequence[Mapping[str, xr.Dataset]]


def stack_fits(
    fits: Fits,
    joint_fits: Fits,
    features: Sequence[xr.Dataset],
    labels: Sequence[str],
    featured: Sequence[str],
    coordinates: dict,
    used: dict,
    notes: Sequence[str],
    tests: GroupTests,
    ceiling: xr.Dataset | None = None,
) -> xr.Dataset:
    """The models' `fits` as one dataset. In `joint_fits`, the other models were covariates.

    `features` are those of the word models and covariates named by `featured`.
    """
    stacked, own_notes = _stacked(fits)
    stacked["gain"] = stacked["score"] - stacked["covariate_score"]
    scored = np.maximum(stacked[TESTED].count("subject"), 1)
    stacked["influence"] = stacked["influence"].sum("subject") / scored
    if stacked.sizes["word_group"] < 2:
        del stacked["influence"]
    stacked["kernel_mean"] = stacked["kernel"].dims[1:], mean(stacked["kernel"].values)
    if ceiling is not None:
        stacked["noise_ceiling"] = ceiling["noise_ceiling"]
    if joint_fits:
        stacked["unique_variance"] = _added_variance(_stacked(joint_fits)[0])
        stacked["shared_variance"] = _added_variance(stacked) - stacked["unique_variance"]
    kept = {
        label: own.attrs["variance_kept"]
        for label, own in zip(featured, features, strict=True)
        if own.attrs["reduced"]
    }
    reductions = [
        f"{label!r} was reduced to {used['components']} principal components, which hold "
        f"{share:.0%} of its variance. Raise `components` to keep more, or resample to make room."
        for label, share in kept.items()
    ]
    numbered = {dim: np.arange(stacked.sizes[dim]) for dim in ("feature", "fold")}
    stacked = stacked.assign_coords({"model": np.array(labels, object), **coordinates, **numbered})
    stacked.update(tests.estimates("gain", stacked["gain"]))
    return stacked.assign_attrs(
        notes=[*notes, *reductions, *merge_notes(own_notes)],
        used=json.dumps(used | {"variance_kept": kept}),
    )


def compare_on_new_words(
    result: xr.Dataset, scores: xr.Dataset, pooled: xr.Dataset, alpha: float
) -> xr.Dataset:
    """The result with a `p_difference_words` that gives no credit for telling words apart.

    Folds share their words, and the wider model recalls more of their arbitrary responses. So each
    mean score first loses the share that is `recalled`.
    """
    means = result[f"{TESTED}_mean"].transpose("model", "channel").values
    recalled = np.maximum(means, 0) * pooled["recalled"].values
    observed = result["difference"].transpose("model", "other_model", "channel")
    left = observed - (recalled[:, None] - recalled)
    # Only a difference that holds with and without that share is one.
    agreed = left.clip(np.minimum(observed, 0), np.maximum(observed, 0))
    tested = differences.word_tests(agreed, scores["influence"], alpha)
    return result.assign(describe(tested, VARIABLES).data_vars)


def _stacked(fits: Fits) -> tuple[xr.Dataset, list[tuple[str, str]]]:
    models, notes = [], []
    for own in fits:
        # Copies, so that the rest of each subject's fit is freed at once.
        small = {name: fit.drop_vars(_AGREEMENT).copy(deep=True) for name, fit in own.items()}
        stacked, own_notes = stack_subjects(small)
        models.append(stacked)
        notes += own_notes
    widest = max(model.sizes["feature"] for model in models)
    padded = [model.pad(feature=(0, widest - model.sizes["feature"])) for model in models]
    joined = xr.concat(padded, "model", data_vars=_BY_MODEL, compat="override", coords="minimal")
    return joined.transpose("subject", "model", ...), notes


def _added_variance(fits: xr.Dataset) -> xr.DataArray:
    """The gain in r². Each r² keeps the sign of r, so that chance is 0."""
    score, covariates = fits["score"], fits["covariate_score"]
    return score * abs(score) - covariates * abs(covariates)
