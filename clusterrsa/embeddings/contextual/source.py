"""What networks share: their layers and their untrained control, and the text that they read."""

from abc import abstractmethod
from typing import Any, Literal

from pydantic import Field, StrictInt, field_validator

from clusterrsa.embeddings.contextual.extraction import Covered, Layer, output_model
from clusterrsa.embeddings.contextual.passages import (
    Passage,
    alone,
    joined,
    rebuild,
    story_tokens,
    with_earlier_words,
)
from clusterrsa.embeddings.contextual.transcript import align
from clusterrsa.embeddings.costs import Size
from clusterrsa.embeddings.datasets import layer_labels
from clusterrsa.embeddings.source import ModelSource, Planned, Planning, lookup_keys
from clusterrsa.errors import InputError
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.settings import InputPath, OneOrMore
from clusterrsa.stage import Stage

Context = Literal["sentence", "running", "none"] | StrictInt


class NetworkSource(ModelSource):
    """The settings of any network."""

    layers: OneOrMore[StrictInt | Literal["mean", "all"]] = Field(
        ("mean",),
        min_length=1,
        description="Layer numbers from 0, the input layer, or from -1, the last; `mean`, the "
        "mean of every layer; or `all`, which is each layer and their mean.",
    )
    untrained: bool = Field(False, description="A control: the same network with random weights.")
    seed: int | None = Field(
        None, ge=0, description="For another draw of the random weights. Default: the study's."
    )

    @field_validator("layers", mode="before")
    @classmethod
    def _refuse_other_layers(cls, given: Any) -> Any:
        for layer in given if isinstance(given, list | tuple) else [given]:
            if type(layer) is not int and layer not in ("mean", "all"):
                raise ValueError(f'{layer!r} is no layer. Write whole numbers, "mean" or "all".')
        return given

    def weights_seed(self, origin: str, planning: Planning) -> int | None:
        """The seed of the random weights, or None for the trained ones."""
        if self.seed is not None and not self.untrained:
            raise InputError(f"{origin}: seed applies only with untrained = true")
        if not self.untrained:
            return None
        return planning.seed if self.seed is None else self.seed

    def chosen_layers(self, origin: str, size: Size) -> list[Layer]:
        """The layers by their numbers from 0, each once."""
        chosen: list[Layer] = []
        for layer in self.layers:
            if layer == "all":
                chosen += [*range(size.layers), "mean"]
            elif layer == "mean":
                chosen.append(layer)
            elif -size.layers <= layer < size.layers:
                chosen.append(layer % size.layers)
            else:
                raise InputError(
                    f"{origin}.layers: {layer} is not among its layers, 0 to {size.layers - 1}"
                )
        return list(dict.fromkeys(chosen))

    def layer_models(
        self,
        name: str,
        portions: list[Stage],
        layers: list[Layer],
        covered: Covered,
        size: Size,
        facts: dict[str, Any],
    ) -> list[Planned]:
        """A model for each layer that the portions store."""
        facts = facts | {"depth": size.layers - 1, "output": "vectors"}
        return [
            output_model(label, portions, layer, covered, size.features, facts | {"layer": layer})
            for label, layer in zip(layer_labels(name, layers), layers, strict=True)
        ]

    @property
    def control(self) -> str | None:
        return "untrained" if self.untrained else None


class ContextualSource(NetworkSource):
    """The settings of any model that reads tokens in their context."""

    context: Context | tuple[Context, ...] = Field(
        "sentence",
        description="What is read with a token: its `sentence`; the `running` story; `none`, for "
        "words that were shown alone; or exactly this many earlier words. A list is a sweep.",
    )
    transcript: InputPath | None = Field(
        None,
        description="The story with one sentence on each line, where the events lack "
        "punctuation, sentences or some of the words.",
    )
    column: str = Field("word", description="With no context, the column that holds the text.")

    @field_validator("context", mode="before")
    @classmethod
    def _refuse_other_contexts(cls, given: Any) -> Any:
        contexts = given if isinstance(given, list | tuple) else [given]
        for context in contexts or [given]:
            is_count = type(context) is int and context >= 0
            if not is_count and context not in ("sentence", "running", "none"):
                raise ValueError(
                    f'{context!r} is no context. Write "sentence", "running", "none" or a number '
                    "of words."
                )
        return given

    @property
    def contexts(self) -> list[Context]:
        if isinstance(self.context, tuple):
            return list(dict.fromkeys(self.context))
        return [self.context]

    def plan(self, name: str, planning: Planning) -> list[Planned]:
        origin, contexts = f"models.{name}", self.contexts
        if contexts == ["none"] and self.transcript:
            raise InputError(f'{origin}: context = "none" reads no transcript; remove one')
        if "none" not in contexts and self.column != "word":
            raise InputError(f'{origin}: column applies only with context = "none"')
        parts = [f"context{one}" if isinstance(one, int) else one for one in contexts]
        return [
            planned
            for label, context in zip(layer_labels(name, parts), contexts, strict=True)
            for planned in self.plan_context(name, label, context, planning)
        ]

    @abstractmethod
    def plan_context(
        self, name: str, label: str, context: Context, planning: Planning
    ) -> list[Planned]:
        """The models of one context, whose labels begin with `label`."""

    def passages(
        self, name: str, context: Context, lexicon: Lexicon
    ) -> tuple[list[Passage], Covered]:
        """The text that is read, and its tokens. A running story is left as its sentences."""
        origin = f"models.{name}"
        if context == "none":
            texts = lookup_keys(name, lexicon, self.column)
            passages = [alone(word, text) for word, text in texts.items()]
            covered = Covered({word: word for word in texts}, keys=None, later=False)
        else:
            passages, words = self._sentences(origin, lexicon)
            covered = Covered(words, keys=("token",), later=isinstance(context, str))
        if not covered.words:
            raise InputError(f"{origin}: the study has no words for it to read")
        if isinstance(context, int):
            return with_earlier_words(joined(passages), context), covered
        if context == "running":
            return passages, covered
        # Passages of like length make full batches.
        with_tokens = [passage for passage in passages if passage.keys]
        return sorted(with_tokens, key=lambda passage: len(passage.text.split())), covered

    def _sentences(self, origin: str, lexicon: Lexicon) -> tuple[list[Passage], dict[str, str]]:
        """The story, and the word of each token in it."""
        if lexicon.tokens.empty:
            raise InputError(
                f"{origin} reads words in context, but the trials do not say where they stand. Add "
                'the columns `sentence` and `position`, or set context = "none" for single words.'
            )
        tokens = story_tokens(lexicon.tokens)
        passages = align(tokens, self.transcript) if self.transcript else rebuild(tokens, origin)
        words = {token.key: token.word for token in tokens}
        read = [key for passage in passages for key in passage.keys]
        return passages, {key: words[key] for key in read if words[key]}


def readings(context: Context) -> int:
    """How often a network reads each token. The windows of a running story overlap by half."""
    if isinstance(context, int):
        return context + 1
    return 2 if context == "running" else 1
