"""Hugging Face text models: their settings, and the pass that their outputs share."""

import re
from dataclasses import dataclass
from typing import ClassVar, Literal

from pydantic import Field, PositiveInt

from clusterrsa.embeddings import costs
from clusterrsa.embeddings.contextual.extraction import (
    Covered,
    Reader,
    output_model,
    portion_stages,
)
from clusterrsa.embeddings.contextual.hub import HubSource, Weights
from clusterrsa.embeddings.contextual.passages import Passage, joined
from clusterrsa.embeddings.contextual.source import Context, ContextualSource, readings
from clusterrsa.embeddings.source import Planned, Planning
from clusterrsa.errors import InputError
from clusterrsa.stage import Stage

_USUAL_WINDOW = 1024
_PREDICTING_CLASS = re.compile("(CausalLM|LMHeadModel|ConditionalGeneration)$")
# Models that differ only in these settings can share a pass through the network.
_OF_OUTPUT = {"output", "leading_space_correction", "layers", "pooling", "context"}


@dataclass(frozen=True)
class TextNetwork:
    """A transformer on disk, and how to read with it.

    Attributes
    ----------
    whole
        Whether a passage must fit in one window, so that none of its context is lost.
    vectors, predictions
        Which outputs are wanted.
    """

    weights: Weights
    window: int
    pooling: str
    start_token: bool
    whole: bool
    vectors: bool
    predictions: bool

    def load(self) -> Reader:
        from clusterrsa.embeddings.contextual.transformer import Transformer

        return Transformer(self)


class HuggingFace(ContextualSource, HubSource):
    """A transformer from Hugging Face. It needs the `transformers` extra."""

    needs: ClassVar = {"tokenizer": ("tokenizer.json", "vocab.*", "*.model")}

    output: Literal["vectors", "surprisal", "entropy"] = Field(
        "vectors",
        description="A causal model also gives each word's `surprisal`, and the `entropy` of its "
        "prediction just before the word, in bits.",
    )
    leading_space_correction: bool = Field(
        False,
        description="Count the probability of the space after a word as that word's, not the "
        "next one's (Pimentel and Meister 2024; Oh and Schuler 2024).",
    )
    pooling: Literal["mean", "first", "last"] = Field(
        "mean", description="How the subword pieces of a token become one vector."
    )
    window: PositiveInt | None = Field(
        None, description="The most pieces read at once. Default: the model's limit, up to 1,024."
    )
    start_token: bool = Field(
        True,
        description="Open the text with the model's start token even where its tokenizer adds "
        "none. GPT-2 gives whatever comes first a huge vector that says little about the word.",
    )

    def plan_context(
        self, name: str, label: str, context: Context, planning: Planning
    ) -> list[Planned]:
        origin = f"models.{name}"
        passages, covered = self.passages(name, context, planning.lexicon)
        if context == "running":
            passages = [joined(passages)]
        weights = self.weights(origin, planning)
        self._check_output(origin, weights)
        size = self._size(origin, weights, context)
        portions = self._portions(name, context, passages, planning)
        facts = self.facts(weights) | {"context": context}
        if self.output == "vectors":
            layers = self.chosen_layers(origin, size)
            return self.layer_models(label, portions, layers, covered, size, facts)
        if not self.start_token:
            covered = _without_openers(origin, passages, covered)
        output = "corrected_surprisal" if self.leading_space_correction else self.output
        return [output_model(label, portions, output, covered, 1, facts | {"output": self.output})]

    def _portions(
        self, name: str, context: Context, passages: list[Passage], planning: Planning
    ) -> list[Stage]:
        """The stages that run the network. Predictions come from the first pass for vectors."""
        alike = self._alike(context, planning) or {name: self}
        for_vectors = [other for other in alike if alike[other].output == "vectors"]
        leader = (for_vectors or list(alike))[0]
        owner = name if self.output == "vectors" else leader
        if (owner, context) not in planning.passes:
            source, origin = alike[owner], f"models.{owner}"
            weights = source.weights(origin, planning)
            size = source._size(origin, weights, context)
            network = TextNetwork(
                weights,
                source._window(origin, weights),
                source.pooling,
                source.start_token,
                whole=isinstance(context, int),
                vectors=source.output == "vectors",
                predictions=owner == leader and len(for_vectors) < len(alike),
            )
            layers = source.chosen_layers(origin, size) if network.vectors else []
            stages = portion_stages(owner, network, passages, layers, size, gpu=True)
            planning.passes[owner, context] = stages
        return planning.passes[owner, context]

    def _alike(self, context: Context, planning: Planning) -> dict[str, "HuggingFace"]:
        """The study's models that read the same text in the same way, this one included."""
        shared = [field for field in HuggingFace.model_fields if field not in _OF_OUTPUT]
        return {
            name: other
            for name, other in planning.sources.items()
            if isinstance(other, HuggingFace)
            and context in other.contexts
            and all(getattr(other, field) == getattr(self, field) for field in shared)
        }

    def _check_output(self, origin: str, weights: Weights) -> None:
        if self.leading_space_correction and self.output != "surprisal":
            raise InputError(f'{origin}: leading_space_correction needs output = "surprisal"')
        if self.output == "vectors":
            return
        if self.layers != ("mean",) or self.pooling != "mean":
            raise InputError(f"{origin}: {self.output} has no layers and no pooling; remove them")
        classes = weights.config.get("architectures") or []
        predicts = not classes or any(map(_PREDICTING_CLASS.search, classes))
        if not predicts or weights.config.get("is_encoder_decoder"):
            raise InputError(
                f"{origin}: {self.output} needs a causal model, which predicts each next word, "
                f"and this is a {' or '.join(classes)}. Use one like openai-community/gpt2."
            )

    def _window(self, origin: str, weights: Weights) -> int:
        limit = weights.positions
        if self.window and 0 < limit < self.window:
            raise InputError(f"{origin}.window: the model reads at most {limit} pieces at once")
        return self.window or min(limit or _USUAL_WINDOW, _USUAL_WINDOW)

    def _size(self, origin: str, weights: Weights, context: Context) -> costs.Size:
        window = self._window(origin, weights)
        if isinstance(context, int) and context >= window:
            raise InputError(
                f"{origin}.context: {context} earlier words do not fit in a window of {window} "
                'pieces. Lower it, or use "running".'
            )
        vocabulary = weights.config.get("vocab_size", 0)
        return costs.transformer(weights.shape, vocabulary, window, readings(context))


def _without_openers(origin: str, passages: list[Passage], covered: Covered) -> Covered:
    """With no start token, nothing predicts the word that opens a text."""
    openers = {
        passage.keys[0] for passage in passages if not passage.text[: passage.spans[0][0]].strip()
    }
    words = {token: word for token, word in covered.words.items() if token not in openers}
    if not words:
        raise InputError(f"{origin}: nothing comes before the words. Remove start_token = false.")
    return covered._replace(words=words)
