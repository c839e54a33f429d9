"""All subjects' and models' scores as one labelled dataset."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from clusterrsa.analyses.single_trials import merge_notes, stack_subjects
from clusterrsa.labelled.group import BOUNDS, GroupTests


def gather_scores(
    fits: Sequence[Mapping[str, xr.Dataset]],
    labels: Sequence[str],
    coordinates: Mapping[str, tuple],
    tests: GroupTests,
    notes: Sequence[str],
    used: Mapping[str, Any],
    lent: Sequence[xr.Dataset] = (),
    partition: Mapping[str, xr.Dataset] | None = None,
    ceiling: xr.Dataset | None = None,
) -> xr.Dataset:
    """The scores for `result_stage`, with the estimates that are not tested."""
    by_model, own_notes = [], []
    for of_model in fits:
        stacked, more_notes = stack_subjects(of_model)
        scored = np.maximum(stacked["score"].count("subject"), 1)
        by_model.append(stacked.assign(influence=stacked["influence"].sum("subject") / scored))
        own_notes += more_notes
    scores = xr.concat(by_model, "model", data_vars="all").transpose("subject", "model", ...)
    scores["n_trials"] = scores["n_trials"].isel(model=0)
    scores = scores.assign_coords(coordinates).assign_coords(
        model=np.array(labels, object),
        word_fold=np.arange(scores.sizes["word_fold"]),
        time_fold=np.arange(scores.sizes["time_fold"]),
    )

    if "covariate_score" in scores:
        scores["gain"] = scores["score"] - scores["covariate_score"]
        scores.update(tests.estimates("score", scores["score"]))
    if lent:
        weights = [own["weight"].sel(borrower=scores["subject"].values).values for own in lent]
        scores["borrowed"] = ("subject", "model"), np.transpose(weights)
    if partition is not None:
        for name, values in stack_subjects(partition)[0].items():
            scores[name] = values.variable
            scores.update(tests.estimates(str(name), scores[name]))
    if ceiling is not None:
        scores = scores.assign(ceiling.data_vars).assign_coords(bound=BOUNDS)
    return scores.assign_attrs(notes=[*notes, *merge_notes(own_notes)], used=json.dumps(used))
