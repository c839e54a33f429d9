"""A study's models: planned together, read, and labelled for the analyses."""

from collections.abc import Mapping

import xarray as xr

from clusterrsa.analyses.materials import Model
from clusterrsa.embeddings import ModelSource
from clusterrsa.engine.runner import Runner
from clusterrsa.errors import Problems
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.stage import Stage


def read_models(
    sources: Mapping[str, ModelSource | xr.Dataset], lexicon: Lexicon, seed: int, runner: Runner
) -> dict[str, Model]:
    """The models by label. Cheap ones are read now, and costly ones are only previewed."""
    problems, stages, previews = Problems(), {}, {}
    for name, source in sources.items():
        with problems.at():
            if isinstance(source, xr.Dataset):
                stages[name] = Stage(name, _given, parameters={"dataset": source})
                continue
            if source.contextual:
                previews[name] = source.preview(name, lexicon)
            stages[name] = source.stage(name, lexicon)
    with problems.at():
        runner.compute([s for name, s in stages.items() if name not in previews], here=True)
    problems.raise_any()
    models: dict[str, Model] = {}
    for name, stage in stages.items():
        dataset = previews[name] if name in previews else runner.read(stage)
        models |= labelled_models(stage, dataset, ready=name not in previews)
    return models


def _given(dataset: xr.Dataset) -> xr.Dataset:
    return dataset


def labelled_models(stage: Stage, block: xr.Dataset, ready: bool = True) -> dict[str, Model]:
    """A model for each label of an entry's block, or of its preview."""
    words = frozenset(block["word"].values.tolist())
    tokens = frozenset(block["token"].values.tolist()) if "token" in block.dims else None
    features = block.sizes.get("feature", int(block.attrs.get("measure") in ("same", "difference")))
    if block.attrs.get("measure") == "same":
        features = len(set(block["value"].values.flat))
    labels = block["model"].values.tolist()
    previewed = 4 * len(labels) * features * (len(words) + len(tokens or ()))
    memory = max(block.nbytes, previewed)
    return {label: Model(label, stage, words, tokens, features, memory, ready) for label in labels}
