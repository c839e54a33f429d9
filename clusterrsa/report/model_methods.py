"""The methods text for each kind of model, from its settings.

A folder of format 1 lacks the later settings, so those are read with `get`.
"""

from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

from clusterrsa.wording import joined, names

Settings = Mapping[str, Any]

_SOUNDS = {
    "envelope": "the audio's envelope",
    "onsets": "the half-wave rectified derivative of the audio's envelope",
    "spectrogram": "the audio's envelope in {bands} mel bands",
}
_CONTEXTS = {
    "sentence": "in its sentence",
    "running": "in the running text",
    "none": "in isolation",
}
_MEASURES = {
    "difference": "Words are the more alike the less it differs.",
    "same": "Words are alike if it is the same.",
    "spelling": "Words are the more alike the smaller its edit distance.",
}
_POOLINGS = {"mean": "the mean of its pieces", "first": "its first piece", "last": "its last piece"}


def models_paragraph(models: Mapping[str, Settings]) -> Iterator[str]:
    """What the models of the study file are, and how they make words alike."""
    for name, model in models.items():
        yield model_sentence(name, model)
    if models:
        yield (
            "Where an analysis needs similarities, vectors give their cosine, numbers minus their "
            "distance, and classes whether they are the same."
        )


def model_sentence(name: str, model: Settings) -> str:
    """What one model of the study file is."""
    return " ".join([f"{names([name])} {_predicate(model)}.", *_details(model)])


def _predicate(model: Settings) -> str:
    if "property" in model:
        logged = "the logarithm of " if model["log"] else ""
        return f"is {logged}the property {names([model['property']])}"
    if "matrix" in model:
        sort = "distances" if model["distances"] else "similarities"
        return f"is the matrix of {sort} in {_file(model['matrix'])}"
    if "path" in model:
        return f"has the vectors in {_file(model['path'])}"
    if "random" in model:
        return f"is a control that gives each word {model['random']} random normal numbers"
    if "dissimilarity" in model:
        context = f"the {model['context']} words before it"
        if model["context"] == "sentence":
            context = "the earlier words of its sentence (for the first, of the sentence before)"
        return (
            f"is 1 minus the cosine between a word's vector in {names([model['dissimilarity']])} "
            f"and the mean vector of {context}"
        )
    if "layers" in model:
        return _network(model)
    power = "" if model["compression"] == 1 else f", to the power {model['compression']:g}"
    sound = _SOUNDS[model["output"]].format(bands=model["bands"])
    return f"is {sound} (root mean square in 20 ms{power}), and a word's value is its mean"


def _network(model: Settings) -> str:
    network = (
        f"ELMo in {names([_file(model['elmo'])])}" if "elmo" in model else model["huggingface"]
    )
    if model.get("revision"):
        network += f" at revision {model['revision']}"
    if model.get("untrained"):
        network += " with random weights, as a control"
    if model.get("precision") == "half":
        network += ", in half precision"
    layers = {"mean": "the mean of its layers", "all": "each layer, and their mean"}
    used = joined([layers.get(layer, f"layer {layer}") for layer in model["layers"]], 50)
    if "audio" in model:
        heard = "alone" if model["context"] == "none" else f"in windows of {model['window']:g} s"
        return f"has vectors from {network} ({used}), averaged over each word, as heard {heard}"
    contexts = model["context"] if isinstance(model["context"], list) else [model["context"]]
    counts = [str(context) for context in contexts if context not in _CONTEXTS]
    places = [_CONTEXTS[context] for context in contexts if context in _CONTEXTS]
    if counts:
        places.append(f"after exactly {joined(counts, 50)} earlier words")
    where = f"with each word {joined(places)}"
    if model.get("output") == "entropy":
        return f"is the entropy in bits of what {network} predicted before each word, {where}"
    if model.get("output") == "surprisal":
        pieces = "summed over the word's pieces"
        if model["leading_space_correction"]:
            pieces += " and corrected for leading spaces (Pimentel and Meister, 2024)"
        return f"is surprisal in bits from {network}, {pieces}, {where}"
    return f"has vectors from {network} ({used}), {where}"


def _details(model: Settings) -> Iterator[str]:
    """The settings that refine what a model is."""
    if model.get("column", "word") != "word":
        yield f"Words were looked up by {names([model['column']])}."
    if model.get("characters"):
        yield f"Words that it lacks have their characters' mean in {_file(model['characters'])}."
    if model.get("measure") in _MEASURES:
        yield _MEASURES[model["measure"]]
    if model.get("seed") is not None:
        yield f"Its random seed was {model['seed']}."
    if model.get("options"):
        yield f"Its options came from {_file(model['options'])}."
    if model.get("transcript"):
        yield f"The text came from {_file(model['transcript'])}."
    if "audio" in model:
        channel = f"channel {model['channel']} of " if model["channel"] else ""
        yield f"The sound was {channel}{_file(model['audio'])}."
    elif "huggingface" in model:
        yield from _reading(model)


def _reading(model: Settings) -> Iterator[str]:
    """How a text network met the words."""
    if model.get("output", "vectors") == "vectors":
        yield f"A word's vector is that of {_POOLINGS[model['pooling']]}."
    if model["window"]:
        yield f"It read at most {model['window']:,} pieces at once."
    if not model.get("start_token", True):
        yield "No start token was added but any of its tokenizer's own."


def _file(path: str) -> str:
    return PurePath(path).name
