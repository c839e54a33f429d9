"""What contextual models share: their text, their layers and their two stages."""

from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

import numpy as np
import xarray as xr
from pydantic import Field, StrictInt, field_validator

from clusterrsa.embeddings.contextual.passages import Passage, alone, rebuild, story_tokens
from clusterrsa.embeddings.contextual.transcript import align
from clusterrsa.embeddings.datasets import (
    labels,
    layer_labels,
    static_block,
    token_block,
)
from clusterrsa.embeddings.source import ModelSource, lookup_keys
from clusterrsa.errors import InputError
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.settings import InputPath, OneOrMore
from clusterrsa.stage import Span, Stage

Layer = int | Literal["mean"]


class Size(NamedTuple):
    """A network's shape and cost. It reads `step` tokens at a time, in `memory` bytes."""

    layers: int
    features: int
    memory: float
    loading_seconds: float
    token_seconds: float
    step: int


class Reader(Protocol):
    """A loaded network."""

    def __call__(self, passages: Sequence[Passage], tokens: range) -> np.ndarray:
        """Vectors (layer, token, feature) for a range of the passages' tokens."""


class Network(Protocol):
    """A network's files and options: all that its vectors depend on, beside the text."""

    def size(self, tokens: int) -> Size:
        """Check the files without loading the weights."""

    def arrange(self, passages: list[Passage]) -> list[Passage]:
        """Sentences as one running text."""

    def load(self) -> Reader:
        """Load the weights."""


class ContextualSource(ModelSource):
    """The settings of any model that reads tokens in their context."""

    contextual: ClassVar[bool] = True

    layers: OneOrMore[StrictInt | Literal["mean", "all"]] = Field(
        ("mean",),
        min_length=1,
        description="Layer numbers from 0, the input layer, or from -1, the last; `mean`, the "
        "mean of every layer; or `all`, which is each layer and their mean.",
    )
    context: Literal["sentence", "running", "none"] = Field(
        "sentence",
        description="What is read with a token: its `sentence`, the `running` story, or `none`, "
        "for words that were shown alone.",
    )
    transcript: InputPath | None = Field(
        None,
        description="The story with one sentence on each line, where the events lack "
        "punctuation, sentences or some of the words.",
    )
    column: str = Field("word", description="With no context, the column that holds the text.")

    @field_validator("layers", mode="before")
    @classmethod
    def _refuse_other_layers(cls, given: Any) -> Any:
        for layer in given if isinstance(given, list | tuple) else [given]:
            if type(layer) is not int and layer not in ("mean", "all"):
                raise ValueError(f'{layer!r} is no layer. Write whole numbers, "mean" or "all".')
        return given

    @abstractmethod
    def network(self, origin: str) -> Network:
        """Find the network's files, fetching them if need be."""

    def preview(self, name: str, lexicon: Lexicon) -> xr.Dataset:
        _, size, layers, _, words = self._plan(name, lexicon)
        tokens = {} if self.context == "none" else {"token": labels(words)}
        return xr.Dataset(
            coords={
                "model": layer_labels(name, layers),
                "word": labels(sorted(set(words.values()))),
                "feature": np.arange(size.features),
                **tokens,
            }
        )

    def stage(self, name: str, lexicon: Lexicon) -> Stage:
        network, size, layers, passages, words = self._plan(name, lexicon)
        count = sum(len(passage.keys) for passage in passages)
        token_bytes = 4 * len(layers) * size.features
        extraction = Stage(
            f"vectors of {name}",
            _extract,
            parameters={
                "network": network,
                "passages": passages,
                "layers": layers,
                "step": size.step,
            },
            span=Span("token", count, 2 * token_bytes, size.token_seconds, size.step),
            memory=size.memory + 1e3 * count,
            seconds=size.loading_seconds,
            disk=count * token_bytes,
        )
        return Stage(
            f"model {name}",
            _label,
            {"extracted": extraction},
            {"name": name, "layers": layers, "words": words, "by_token": self.context != "none"},
            memory=1e7 + 4 * count * token_bytes,
            seconds=count * token_bytes / 2e8,
            disk=(count + len(set(words.values()))) * token_bytes,
        )

    def _plan(
        self, name: str, lexicon: Lexicon
    ) -> tuple[Network, Size, list[Layer], list[Passage], dict[str, str]]:
        origin = f"models.{name}"
        passages, words = self._passages(name, lexicon)
        if not words:
            raise InputError(f"{origin}: the study has no words for it to read")
        network = self.network(origin)
        size = network.size(sum(len(passage.keys) for passage in passages))
        if self.context == "running":
            passages = network.arrange(passages)
        else:
            # Passages of like length make full batches.
            passages = sorted((p for p in passages if p.keys), key=lambda p: len(p.text.split()))
        return network, size, self._layers(size.layers, origin), passages, words

    def _passages(self, name: str, lexicon: Lexicon) -> tuple[list[Passage], dict[str, str]]:
        """The text, and the word of each token in it."""
        origin = f"models.{name}"
        if self.context == "none":
            if self.transcript:
                raise InputError(f'{origin}: context = "none" reads no transcript; remove one')
            texts = lookup_keys(name, lexicon, self.column)
            return [alone(*pair) for pair in texts.items()], {word: word for word in texts}
        if self.column != "word":
            raise InputError(f'{origin}: column applies only with context = "none"')
        if lexicon.tokens.empty:
            raise InputError(
                f"{origin} reads words in context, but the trials do not say where they stand. Add "
                'the columns `sentence` and `position`, or set context = "none" for single words.'
            )
        tokens = story_tokens(lexicon.tokens)
        passages = align(tokens, self.transcript) if self.transcript else rebuild(tokens, origin)
        read = {key for passage in passages for key in passage.keys}
        return passages, {t.key: t.word for t in tokens if t.word and t.key in read}

    def _layers(self, count: int, origin: str) -> list[Layer]:
        chosen: list[Layer] = []
        for layer in self.layers:
            if layer == "all":
                chosen += [*range(count), "mean"]
            elif layer == "mean":
                chosen.append(layer)
            elif -count <= layer < count:
                chosen.append(layer % count)
            else:
                raise InputError(
                    f"{origin}.layers: {layer} is not among its layers, 0 to {count - 1}"
                )
        return list(dict.fromkeys(chosen))


def _extract(
    network: Network, passages: list[Passage], layers: list[Layer], step: int, span: range
) -> xr.Dataset:
    read = network.load()
    edges = [0, *accumulate(len(passage.keys) for passage in passages)]
    batches = []
    # Rounding depends on a batch's shape, so batches are the same however the span is cut.
    for start in span[::step]:
        stop = min(start + step, span.stop)
        # The first batch also takes any passages before the first token, as their context.
        first, last = bisect_right(edges, start) - 1 if start else 0, bisect_left(edges, stop)
        every = read(passages[first:last], range(start - edges[first], stop - edges[first]))
        batches.append(np.stack([every.mean(0) if n == "mean" else every[n] for n in layers]))
    keys = [key for passage in passages for key in passage.keys][span.start : span.stop]
    vectors = np.concatenate(batches, axis=1)
    return xr.Dataset({"vector": (("layer", "token", "feature"), vectors)}, {"token": labels(keys)})


def _label(
    extracted: xr.Dataset, name: str, layers: list[Layer], words: dict[str, str], by_token: bool
) -> xr.Dataset:
    rows = extracted.indexes["token"].get_indexer(labels(words))
    vectors, models = extracted["vector"].values.take(rows, axis=1), layer_labels(name, layers)
    if by_token:
        return token_block(models, words, vectors, f"models.{name}")
    by_word = dict(zip(words, vectors.swapaxes(0, 1), strict=True))
    return static_block(name, by_word, f"models.{name}").assign_coords(model=models)
