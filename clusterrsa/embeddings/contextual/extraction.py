"""Running a network over the study's tokens, with its layers written to disk as they come.

The tokens are cut into portions, and a stage reads each. Every layer then has a stage of its own,
which takes only its share of the portions' files. So no stage holds more than one layer.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
import xarray as xr

from clusterrsa.embeddings import costs
from clusterrsa.embeddings.costs import Size
from clusterrsa.embeddings.datasets import labels, preview, token_dataset, word_dataset
from clusterrsa.embeddings.source import Planned
from clusterrsa.stage import Stage, Stream

Layer = int | Literal["mean"]
# What a causal model says of each token, in bits.
PREDICTIONS = ("surprisal", "entropy", "corrected_surprisal")


class Batch(NamedTuple):
    """Some tokens' keys, each layer's vectors (token, feature) in turn, and their `PREDICTIONS`."""

    keys: Sequence[str]
    layers: Iterable[np.ndarray]
    predictions: np.ndarray | None = None


class Reader(Protocol):
    """A loaded network."""

    @property
    def causal(self) -> bool:
        """Whether a token's vectors are the same whatever follows it."""

    def __call__(self, passages: Sequence[Any], tokens: range, /) -> Iterator[Batch]:
        """Read a range of the passages' tokens, in any order."""


class Network(Protocol):
    """A network's files and options: all that its vectors depend on, beside the passages."""

    def load(self) -> Reader:
        """Load the weights."""


class Covered(NamedTuple):
    """The tokens that a model gives.

    Attributes
    ----------
    words
        The word of each token, in the order of the story.
    keys
        The trial columns that make up a token's label, or None if the tokens are the words.
    later
        Whether a passage goes on after its tokens, so that a network could look ahead.
    """

    words: dict[str, str]
    keys: tuple[str, ...] | None
    later: bool


def portion_stages(
    name: str,
    network: Network,
    passages: Sequence[Any],
    layers: Sequence[Layer],
    size: Size,
    gpu: bool,
) -> list[Stage]:
    """The stages that read passages, each of which has its tokens' `keys`."""
    starts = [0, *accumulate(len(passage.keys) for passage in passages)]
    count = math.ceil(starts[-1] / size.portion)
    cuts = [starts[-1] * number // count for number in range(count + 1)]
    stages = []
    for start, stop in pairwise(cuts):
        # The first portion also takes any passages before the first token, as their context.
        first = bisect_right(starts, start) - 1 if start else 0
        parameters = {
            "network": network,
            "passages": passages[first : bisect_left(starts, stop)],
            "tokens": range(start - starts[first], stop - starts[first]),
            "layers": list(layers),
        }
        cost = costs.extraction(size, stop - start, len(layers))
        stages.append(Stage(f"network of {name}", _extract, {}, parameters, gpu=gpu, **cost))
    return stages


def output_model(
    label: str,
    portions: list[Stage],
    output: Layer | str,
    covered: Covered,
    features: int,
    facts: Mapping[str, Any],
) -> Planned:
    """The model of one layer, or of one of the `PREDICTIONS`."""
    stage = Stage(
        f"model {label}",
        _gather,
        {"portions": portions},
        {"label": label, "output": str(output), "covered": covered},
        **costs.token_vectors(len(covered.words), features),
    )
    return Planned(stage, facts, preview(label, covered.words, features, covered.keys))


def _extract(
    network: Network, passages: Sequence[Any], tokens: range, layers: list[Layer]
) -> Stream:
    """`numbers` holds one batch after another, and in each batch one layer after another."""
    reader = network.load()
    keys: list[str] = []
    batch_sizes: list[int] = []
    widths: dict[str, int] = {}
    predictions: list[np.ndarray] = []

    def pieces() -> Iterator[np.ndarray]:
        yield np.empty(0, np.float32)
        for batch in reader(passages, tokens):
            keys.extend(batch.keys)
            batch_sizes.append(len(batch.keys))
            if batch.predictions is not None:
                predictions.append(batch.predictions)
            for layer, vectors in _chosen(batch.layers, layers):
                widths[str(layer)] = vectors.shape[1]
                yield vectors.ravel()

    def rest() -> xr.Dataset:
        dataset = xr.Dataset(
            {"batch_size": ("batch", batch_sizes), "width": ("layer", list(widths.values()))},
            {"token": labels(keys), "layer": labels(widths)},
            {"causal": reader.causal},
        )
        if predictions:
            for name, values in zip(PREDICTIONS, np.concatenate(predictions).T, strict=True):
                dataset[name] = "token", values
        return dataset

    return Stream("numbers", ("number",), pieces(), rest)


def _chosen(
    every: Iterable[np.ndarray], layers: Sequence[Layer]
) -> Iterator[tuple[Layer, np.ndarray]]:
    """The chosen layers in order, and last the mean of all that are as wide as the first."""
    total, count = np.empty(0), 0
    for number, vectors in enumerate(every):
        if number in layers:
            yield number, vectors
        if number == 0:
            total = np.zeros_like(vectors)
        if "mean" in layers and vectors.shape == total.shape:
            total += vectors
            count += 1
    if "mean" in layers:
        yield "mean", total / count


def _gather(portions: list[xr.Dataset], label: str, output: str, covered: Covered) -> xr.Dataset:
    rows = {token: row for row, token in enumerate(covered.words)}
    width = 1 if output in PREDICTIONS else int(portions[0]["width"].sel(layer=output))
    vectors = np.empty((len(rows), width), float if output in PREDICTIONS else np.float32)
    for portion in portions:
        for tokens, values in _stored(portion, output):
            places = np.array([rows.get(token, -1) for token in tokens])
            vectors[places[places >= 0]] = values[places >= 0]
    origin = f"models.{label}"
    if covered.keys is None:
        dataset = word_dataset(label, dict(zip(rows, vectors, strict=True)), origin)
    else:
        dataset = token_dataset([label], covered.words, vectors[None], origin, covered.keys)
    return dataset.assign_attrs(bidirectional=covered.later and not portions[0].attrs["causal"])


def _stored(portion: xr.Dataset, output: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Tokens and their values (token, feature), as views of the portion's file."""
    tokens = portion["token"].values
    if output in PREDICTIONS:
        yield tokens, portion[output].values[:, None]
        return
    numbers, widths = portion["numbers"].values, portion["width"].values
    layer = portion["layer"].values.tolist().index(output)
    for start, stop in pairwise([0, *portion["batch_size"].values.cumsum()]):
        count = stop - start
        first = start * widths.sum() + count * widths[:layer].sum()
        yield tokens[start:stop], numbers[first : first + count * widths[layer]].reshape(count, -1)
