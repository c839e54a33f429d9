"""Which of a result's models are layers of one network, lengths of one context, or controls."""

import json
from collections import defaultdict
from typing import Any, Literal, NamedTuple

import xarray as xr

from clusterrsa.report import reading

_ACROSS = {"layer": "context", "context": "layer"}


class Sweep(NamedTuple):
    """Models that differ only in one number, in the order of those `steps`."""

    name: str
    models: list[str]
    steps: list[int]
    network: str
    is_control: bool


def model_facts(result: xr.Dataset) -> dict[str, dict[str, Any]]:
    """What is known of each scored model. Where nothing is recorded, ENTRY:3 is a layer."""
    recorded = json.loads(result.attrs.get("models", "{}"))
    facts: dict[str, dict[str, Any]] = {}
    if "model" not in result.dims:
        return facts
    for label in result["model"].values.tolist():
        entry, _, layer = label.rpartition(":")
        guessed = {"entry": entry, "layer": int(layer)} if entry and layer.isdecimal() else {}
        facts[label] = recorded.get(label, guessed)
    return facts


def along(result: xr.Dataset, step: Literal["layer", "context"]) -> list[Sweep]:
    """The sweeps of at least two steps, the one with the best model first."""
    facts, held = model_facts(result), _ACROSS[step]
    families: dict[tuple, dict[int, str]] = defaultdict(dict)
    for label in reading.peaks(result).index:
        own = facts[label]
        if isinstance(own.get(step), int):
            families[own["entry"], own.get(held), label.endswith(":average")][own[step]] = label
    found = []
    for (entry, other, averaged), members in families.items():
        if len(members) < 2:
            continue
        name = entry
        if len({key[1] for key in families if key[0] == entry}) > 1:
            name += f", {held} {other}"
        if averaged:
            name += ", averaged"
        steps = sorted(members)
        first = facts[members[steps[0]]]
        models = [members[number] for number in steps]
        found.append(
            Sweep(name, models, steps, first.get("network", entry), bool(first.get("control")))
        )
    return found


def controls(result: xr.Dataset) -> list[str]:
    """The untrained networks and the random vectors."""
    return [label for label, own in model_facts(result).items() if own.get("control")]


def bidirectional(result: xr.Dataset) -> list[str]:
    """The models whose vectors depend on later words."""
    return [label for label, own in model_facts(result).items() if own.get("bidirectional")]


def in_depth_order(result: xr.Dataset) -> list[str]:
    """The models from the best, with the members of each sweep together and in its order."""
    family: dict[str, list[str]] = {}
    for sweep in [*along(result, "context"), *along(result, "layer")]:
        family |= dict.fromkeys(sweep.models, sweep.models)
    order: dict[str, None] = {}
    for label in reading.peaks(result).index:
        if label not in order:
            order |= dict.fromkeys(family.get(label, [label]))
    return list(order)
