"""The group's coefficients, and their test over words."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from clusterrsa.analyses.single_trials import merge_notes, stack_subjects
from clusterrsa.analyses.word_groups import MOST_LEVERAGE
from clusterrsa.kernels import draws
from clusterrsa.labelled import group
from clusterrsa.labelled.nulls import MapTest, Tally, batches, critical_correlation, joined
from clusterrsa.schema import Variable

VARIABLES = {
    **group.VARIABLES,
    **group.estimate_variables("coefficient", "Change for each unit of the predictor", "µV"),
    "intercept": Variable("The response where every predictor is 0", "µV"),
    "p_words": Variable("p with the signs of words' shares flipped, corrected like `p_group`"),
    "p_words_uncorrected": Variable("p with the signs of words' shares flipped, uncorrected"),
    "interval_peak": Variable("Significant interval: coefficient at the peak", "µV"),
    "cluster_peak": Variable("Cluster: coefficient at the peak", "µV"),
    "deconvolved": Variable("Whether overlapping responses were separated"),
    "n_trials": Variable("Trials analysed"),
}


def stack_coefficients(
    fits: Mapping[str, xr.Dataset], design: xr.Dataset, coordinates: dict, notes: Sequence[str]
) -> xr.Dataset:
    """The subjects' coefficients, labelled."""
    # Copies, so that each subject's shares are freed at once.
    own = {
        subject: fit.drop_vars(["share", "leverage"]).copy(deep=True)
        for subject, fit in fits.items()
    }
    stacked, own_notes = stack_subjects(own)
    names, reported = design["model"].values, design["reported"].values
    used = {
        "deconvolve": bool(stacked["deconvolved"].any()),
        "reference": design.attrs["reference"],
        "columns": names.tolist(),
    }
    return stacked.assign_coords(model=names[reported], **coordinates).assign_attrs(
        notes=[*notes, *design.attrs["notes"], *merge_notes(own_notes)], used=json.dumps(used)
    )


def pool_shares(fits: Mapping[str, xr.Dataset]) -> xr.Dataset:
    """Each group of words' share in the sum of the subjects' coefficients, and its leverage."""
    shares = sum(fit.variables["share"] for fit in fits.values())
    leverages = sum(fit.variables["leverage"] for fit in fits.values())
    return xr.Dataset({"share": shares, "leverage": leverages / len(fits)})


def flip_words(pooled: xr.Dataset, test: MapTest, span: range) -> xr.Dataset:
    """One shard of the wild bootstrap over words, with a tally for each model.

    Fitting the other predictors shrinks the shares, so the null flips shares
    that are divided by 1 - leverage.
    """
    groups, tallies = pooled.sizes["word_group"], []
    for model in range(pooled.sizes["model"]):
        shares = pooled["share"].values[:, model].astype(float)
        leverages = np.minimum(pooled["leverage"].values[:, model], MOST_LEVERAGE)
        restored = shares / (1 - leverages)[:, None, None]
        spread = np.linalg.norm(restored, axis=0)
        spread[spread == 0] = np.nan
        tally = Tally(shares.sum(0) / spread, test, critical_correlation(groups - 1))
        maps = np.nan_to_num(restored / spread).reshape(groups, -1).astype(np.float32)
        for numbers in batches(span, spread.size):
            signs = draws.signs(test.seed, "word signs", numbers, groups)
            tally.add_mixes(signs.astype(np.float32), maps)
        tallies.append(tally.dataset())
    return joined(tallies)
