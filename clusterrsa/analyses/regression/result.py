"""The subjects' coefficients, labelled."""

import json
from collections.abc import Mapping, Sequence

import xarray as xr

from clusterrsa.analyses.regression import words
from clusterrsa.analyses.single_trials import merge_notes, stack_subjects
from clusterrsa.labelled import group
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
    fits: Mapping[str, xr.Dataset],
    design: xr.Dataset,
    coordinates: dict,
    notes: Sequence[str],
    compared: bool,
) -> xr.Dataset:
    """The subjects' coefficients, with the words' `influence` if conditions are `compared`."""
    # Copies, so that each subject's shares are freed at once.
    own = {subject: fit.drop_vars(words.TERMS).copy(deep=True) for subject, fit in fits.items()}
    stacked, own_notes = stack_subjects(own)
    if compared:
        stacked["influence"] = words.word_influence(fits)
    names, reported = design["model"].values, design["reported"].values
    used = {
        "deconvolve": bool(stacked["deconvolved"].any()),
        "reference": design.attrs["reference"],
        "columns": names.tolist(),
    }
    return stacked.assign_coords(model=names[reported], **coordinates).assign_attrs(
        notes=[*notes, *design.attrs["notes"], *merge_notes(own_notes)], used=json.dumps(used)
    )
