"""The methods text for each kind of model, from its settings."""

from collections.abc import Mapping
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


def model_sentence(name: str, model: Settings) -> str:
    """What one model of the study file is."""
    return f"{names([name])} {_predicate(model)}."


def _predicate(model: Settings) -> str:
    if "property" in model:
        logged = "the logarithm of " if model["log"] else ""
        return f"compares words by {logged}their {model['property']}"
    if "matrix" in model:
        sort = "distances" if model["distances"] else "similarities"
        return f"is the matrix of {sort} in {PurePath(model['matrix']).name}"
    if "path" in model:
        by = "" if model["column"] == "word" else f", looked up by {names([model['column']])}"
        return f"is the cosine similarity of the vectors in {PurePath(model['path']).name}{by}"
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
    network = "ELMo" if "elmo" in model else model["huggingface"]
    if model.get("revision"):
        network += f" at revision {model['revision']}"
    if model.get("untrained"):
        network += " with random weights, as a control"
    if model.get("precision") == "half":
        network += ", in half precision"
    layers = {"mean": "the mean of its layers", "all": "each layer"}
    used = joined([layers.get(layer, f"layer {layer}") for layer in model["layers"]])
    if "audio" in model:
        heard = "alone" if model["context"] == "none" else f"in windows of {model['window']:g} s"
        return f"has vectors from {network} ({used}), averaged over each word, as heard {heard}"
    contexts = model["context"] if isinstance(model["context"], list) else [model["context"]]
    counts = [str(context) for context in contexts if context not in _CONTEXTS]
    places = [_CONTEXTS[context] for context in contexts if context in _CONTEXTS]
    if counts:
        places.append(f"after exactly {joined(counts)} earlier words")
    where = f"with each word {joined(places)}"
    if model.get("output") == "entropy":
        return f"is the entropy in bits of what {network} predicted before each word, {where}"
    if model.get("output") == "surprisal":
        pieces = "summed over the word's pieces"
        if model["leading_space_correction"]:
            pieces += " and corrected for leading spaces (Pimentel and Meister, 2024)"
        return f"is surprisal in bits from {network}, {pieces}, {where}"
    return f"has vectors from {network} ({used}), {where}"
