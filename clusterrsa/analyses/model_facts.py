"""Telling in a result what its models are, and which of them saw later words."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import xarray as xr

from clusterrsa.analyses.materials import Model
from clusterrsa.errors import listing
from clusterrsa.stage import Stage, Stream

# What the attribute `models` tells of each label, where the model's own facts do not.
FACTS = {
    "entry": None,  # Its name in the study file.
    "kind": None,
    "network": None,  # The name on the hub, or that of the file or folder.
    "commit": None,
    "output": None,
    "layer": None,
    "depth": None,  # The number of the last layer.
    "context": None,
    "control": None,  # "untrained" or "random".
    "bidirectional": False,  # Whether a word's vector depends on what followed it.
}


def with_model_facts(result: Stage, models: Mapping[str, Model]) -> Stage:
    """The same stage, whose result has the JSON attribute `models` for the models that it used."""
    upstream = _upstream(result)
    used = [model for model in models.values() if model.stage in upstream]
    if not used:
        return result
    # Whether a network looks ahead shows only once it is loaded.
    costly = [model for model in used if not model.ready]
    return replace(
        result,
        function=_with_facts,
        inputs={**result.inputs, "costly_models": [model.stage for model in costly]},
        parameters={
            "compute": result.function,
            "given": result.parameters,
            "facts": {model.label: {**FACTS, **model.facts} for model in used},
        },
    )


def _upstream(stage: Stage) -> set[Stage]:
    """The stages that this one depends on, directly or not."""
    found: set[Stage] = set()
    waiting = [stage]
    while waiting:
        for given in waiting.pop().inputs.values():
            new = {given} if isinstance(given, Stage) else set(given)
            waiting += new - found
            found |= new
    return found


def _with_facts(
    compute: Callable[..., xr.Dataset | Stream],
    given: Mapping[str, Any],
    facts: Mapping[str, Mapping[str, Any]],
    costly_models: Sequence[xr.Dataset],
    **inputs: Any,
) -> xr.Dataset | Stream:
    ahead = [model["model"].item() for model in costly_models if model.attrs.get("bidirectional")]
    told = {label: {**own, "bidirectional": label in ahead} for label, own in facts.items()}

    def finished(result: xr.Dataset) -> xr.Dataset:
        labels = result["model"].values.ravel().tolist() if "model" in result.coords else []
        averages = {f"{label}:average": own for label, own in told.items()}
        models = told | {label: own for label, own in averages.items() if label in labels}
        result = result.assign_attrs(models=json.dumps(models, ensure_ascii=False))
        if not ahead:
            return result
        entries = dict.fromkeys(told[label]["entry"] for label in ahead)
        note = (
            f"Bidirectional models see what follows each word: {listing(entries)}. Their scores "
            "show neither when the brain has that information nor that it predicts it."
        )
        return result.assign_attrs(notes=[*result.attrs.get("notes", []), note])

    result = compute(**inputs, **given)
    if isinstance(result, Stream):
        return replace(result, rest=lambda: finished(result.rest()))
    return finished(result)
