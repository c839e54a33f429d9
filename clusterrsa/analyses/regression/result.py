"""The group's coefficients, and their test over words."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from clusterrsa.analyses.single_trials import merge_notes, stack_subjects
from clusterrsa.labelled import group
from clusterrsa.labelled.flips import flip_subjects
from clusterrsa.labelled.nulls import MapTest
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
    own = {subject: fit.drop_vars("share").copy(deep=True) for subject, fit in fits.items()}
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
    """Each group of words' share in the sum of the subjects' coefficients."""
    return xr.Dataset({"share": sum(fit.variables["share"] for fit in fits.values())})


def flip_words(shares: xr.Dataset, test: MapTest, span: range) -> xr.Dataset:
    """One shard of the wild bootstrap over words: the test across subjects, with words for them."""
    maps = shares["share"].values
    return flip_subjects(np.where(maps.any(0), maps, np.nan), "t", test, span)
