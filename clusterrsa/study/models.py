"""A study's models: planned together, read, labelled for the analyses, and stored for users."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import xarray as xr

from clusterrsa.analyses.materials import Model
from clusterrsa.embeddings import Source, costs
from clusterrsa.embeddings.contextual.hub import HubSource
from clusterrsa.embeddings.dissimilarity import Dissimilarity
from clusterrsa.embeddings.source import ModelSource, Planned, Planning
from clusterrsa.engine.runner import Runner
from clusterrsa.errors import InputError, Problems, suggestion
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.stage import Stage
from clusterrsa.study.provenance import published
from clusterrsa.text import file_name

_LONGEST_NAME = 240  # Bytes. File systems allow 255.


def read_models(
    sources: Mapping[str, Source | xr.Dataset], lexicon: Lexicon, seed: int, runner: Runner
) -> dict[str, Model]:
    """The models by label. Cheap ones are read now, and costly ones are only previewed."""
    own = {name: source for name, source in sources.items() if isinstance(source, ModelSource)}
    planning, problems = Planning(lexicon, seed, own), Problems()
    plans: dict[str, list[Planned]] = {}
    for name, source in sources.items():
        if isinstance(source, xr.Dataset):
            plans[name] = [Planned(Stage(name, _same, {}, {"dataset": source}), {"kind": "given"})]
        elif isinstance(source, ModelSource):
            with problems.at():
                plans[name] = [_stored(name, plan) for plan in source.plan(name, planning)]
    with problems.at():
        cheap = [plan.stage for entry in plans.values() for plan in entry if plan.preview is None]
        runner.compute(cheap, here=True)
    problems.raise_any()

    def outline(plan: Planned) -> xr.Dataset:
        return runner.read(plan.stage) if plan.preview is None else plan.preview

    bases = {
        label: plan
        for entry in plans.values()
        for plan in entry
        for label in outline(plan)["model"].values
    }
    for name, source in sources.items():
        if isinstance(source, Dissimilarity):
            with problems.at():
                base = _base(name, source.dissimilarity, bases)
                plans[name] = [_stored(name, source.plan(name, lexicon, base, outline(base)))]
    problems.raise_any()
    models: dict[str, Model] = {}
    for name in sources:
        for plan in plans[name]:
            models |= _labelled(name, plan, outline(plan))
    return models


def pinned_models(sources: Mapping[str, Source], commits: dict[str, str]) -> dict[str, Source]:
    """The models, with each from the hub at the commit that `commits` records, or comes to."""
    pinned, problems = dict(sources), Problems()
    for name, source in sources.items():
        if isinstance(source, HubSource):
            with problems.at():
                pinned[name] = source.pinned(f"models.{name}", commits)
    problems.raise_any()
    return pinned


def model_outputs(models: Mapping[str, Model]) -> list[Stage]:
    """The stages that store every model for users. A costly model's own stage does so."""
    outputs = []
    for model in {model.stage: model for model in models.values()}.values():
        if model.stage.publish:
            outputs.append(model.stage)
        else:
            name, cost = str(model.facts["entry"]), costs.copy(model.memory)
            copy = Stage(f"copy of model {name}", _same, {"dataset": model.stage}, **cost)
            outputs.append(_published(name, copy, model.facts))
    return outputs


def _base(name: str, label: str, bases: Mapping[str, Planned]) -> Planned:
    if label not in bases:
        raise InputError(
            f"models.{name}.dissimilarity: there is no model or layer {label!r}. "
            + suggestion(label, bases)
        )
    return bases[label]


def _stored(name: str, plan: Planned) -> Planned:
    """A costly model is large, so the analyses read the users' copy, and there is no other."""
    if plan.preview is None:
        return plan
    label, facts = plan.preview["model"].item(), {"entry": name, **plan.facts}
    return replace(plan, stage=_published(label, plan.stage, facts))


def _published(label: str, stage: Stage, facts: Mapping[str, Any]) -> Stage:
    # Windows and macOS do not tell capitals apart, and `{subject}` has a meaning in a place.
    name = "".join(f"%{ord(c):02X}" if "A" <= c <= "Z" else file_name(c) for c in label)
    if not 0 < len(name.encode()) <= _LONGEST_NAME:
        raise InputError(f"models: {label!r} cannot name a folder. Choose a short name.")
    return published(stage, f"models/{name}.zarr", "model", {"facts": facts})


def _labelled(name: str, plan: Planned, dataset: xr.Dataset) -> dict[str, Model]:
    """A model for each label of a stage's dataset, or of its preview."""
    labels, measure = dataset["model"].values.tolist(), dataset.attrs.get("measure")
    words = frozenset(dataset["word"].values.tolist())
    tokens = frozenset(dataset["token"].values.tolist()) if "token" in dataset.dims else None
    features = dataset.sizes.get("feature", int(measure == "difference"))
    if measure == "same":
        features = len(set(dataset["value"].values.flat))
    rows = len(words) + len(tokens or ()) + dataset.sizes.get("sample", 0)
    memory = max(dataset.nbytes, costs.stored_vectors(len(labels) * rows, features))
    models = {}
    for layer, label in enumerate(labels):
        facts = {"entry": name, **plan.facts}
        if len(labels) > 1:
            facts |= {"layer": layer, "depth": len(labels) - 1}
        models[label] = Model(
            label,
            plan.stage,
            words,
            tokens,
            features,
            memory,
            ready=plan.preview is None,
            keys=tuple(dataset.attrs.get("keys", ["token"])),
            sound=dataset.attrs.get("sound"),
            facts=facts,
        )
    return models


def _same(dataset: xr.Dataset) -> xr.Dataset:
    return dataset
