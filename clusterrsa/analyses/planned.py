"""What planning settles for every kind: the samples, the channels, and why words are left out."""

from typing import Any

from clusterrsa.analyses.base import Analysis, ModelChoice, SignalChoice, WordChoice
from clusterrsa.analyses.materials import Materials, Model, names_model


def planned_values(analysis: Analysis, materials: Materials) -> dict[str, Any]:
    """Values for the result's attribute `used`."""
    values: dict[str, Any] = {}
    models: list[Model] = []
    if isinstance(analysis, ModelChoice):
        scored, covariates = analysis.chosen_models(materials)
        models = [*scored, *covariates]
        values["contextual"] = [model.label for model in models if model.tokens is not None]
    elif hasattr(analysis, "models"):
        named = [*(analysis.models or ()), *(getattr(analysis, "compare", None) or ())]
        values["columns"] = [name for name in named if not _is_model(name, materials)]
    if isinstance(analysis, SignalChoice):
        view = analysis.view(materials)
        ends = materials.times[[view.samples[0], view.samples[-1]]]
        values |= {"samples": ends.tolist(), "channel_count": len(view.channels)}
        values |= _channel_values(materials, view.channels)
    if isinstance(analysis, WordChoice):
        values["word_counts"] = _word_counts(analysis, materials, models)
    return values


def _channel_values(materials: Materials, channels: tuple[str, ...]) -> dict[str, Any]:
    """What the channels are if they are not EEG, and where their neighbours are from."""
    types = dict(zip(materials.channels, materials.channel_types, strict=True))
    used = sorted({types[channel] for channel in channels})
    values: dict[str, Any] = {} if used == ["eeg"] else {"channel_types": used}
    if materials.links_of(channels) is not None:
        values["adjacency"] = materials.links is not None
    return values


def _is_model(name: str, materials: Materials) -> bool:
    return any(names_model([name], label) for label in materials.models)


def _word_counts(choice: WordChoice, materials: Materials, models: list[Model]) -> dict[str, int]:
    """The words that remain after each step of choosing them, in the order of the steps."""
    counts = {"start": len(materials.words if choice.all_words else materials.chosen)}
    undone: dict[str, Any] = {"subset": {}, "exclude": (), "top": None}
    words = choice.model_copy(update=undone).chosen_words(materials)
    counts["trials"] = len(words)
    for step in list(undone):
        del undone[step]
        if getattr(choice, step):
            words = choice.model_copy(update=undone).chosen_words(materials)
            counts[step] = len(words)
    covered = set(words).intersection(*(model.words for model in models))
    return counts | {"models": len(covered)}
