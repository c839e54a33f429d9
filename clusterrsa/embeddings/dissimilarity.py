"""How far each word's meaning lies from that of the words before it."""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal

import numpy as np
import xarray as xr
from pydantic import Field, PositiveInt

from clusterrsa.embeddings import costs
from clusterrsa.embeddings.contextual.passages import Token, story_tokens
from clusterrsa.embeddings.datasets import preview, token_dataset
from clusterrsa.embeddings.source import Planned
from clusterrsa.errors import InputError
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.labelled.models import token_features, unit_rows, word_features
from clusterrsa.settings import Settings
from clusterrsa.stage import Stage


class Dissimilarity(Settings):
    """Semantic dissimilarity: 1 less the cosine of a word's vector and its context's mean."""

    dissimilarity: str = Field(description="The model, or the layer of one, that has the vectors.")
    context: Literal["sentence"] | PositiveInt = Field(
        "sentence",
        description="The earlier words of the `sentence`, or for its first word the sentence "
        "before; or this many earlier words.",
    )

    def plan(self, name: str, lexicon: Lexicon, base: Planned, covered: xr.Dataset) -> Planned:
        """Plan on top of another model's stage. `covered` is its dataset or its preview."""
        origin = f"models.{name}"
        if covered.sizes.get("feature", 0) < 2:
            raise InputError(f"{origin}: {self.dissimilarity!r} has no vectors. Name another.")
        tokens = [] if lexicon.tokens.empty else story_tokens(lexicon.tokens)
        by_token = "token" in covered.dims
        if by_token and covered.attrs["keys"] != ["token"]:
            tokens = []
        known = set(covered["token" if by_token else "word"].values)
        tokens = [token for token in tokens if (token.key if by_token else token.word) in known]
        in_sentences = self.context != "sentence" or all(token.sentence for token in tokens)
        if len(tokens) < 2 or not in_sentences:
            raise InputError(
                f"{origin} compares words with their context, but the trials do not say where "
                "they stand. Add the columns `sentence` and `position`."
            )
        words = {token.key: token.word for token in tokens}
        stage = Stage(
            f"model {name}",
            _dissimilarity,
            {"vectors": base.stage},
            {
                "name": name,
                "layer": self.dissimilarity,
                "words": words,
                "contexts": self._contexts(tokens),
            },
            **costs.token_vectors(len(tokens), 3 * covered.sizes["feature"]),
        )
        facts = {"kind": "dissimilarity", "output": "dissimilarity", "context": self.context}
        facts |= {key: base.facts[key] for key in ("control", "commit") if key in base.facts}
        return Planned(stage, facts, preview(name, words, features=1))

    def _contexts(self, tokens: Sequence[Token]) -> np.ndarray:
        """For each token, the number of the first token of its context."""
        if self.context != "sentence":
            return np.maximum(np.arange(len(tokens)) - self.context, 0)
        firsts: list[int] = []
        previous = 0
        for _, sentence in groupby(tokens, lambda token: token.sentence):
            opening = len(firsts)
            firsts += [previous, *(opening for _ in list(sentence)[1:])]
            previous = opening
        return np.array(firsts)


def _dissimilarity(
    vectors: xr.Dataset, name: str, layer: str, words: dict[str, str], contexts: np.ndarray
) -> xr.Dataset:
    if "token" in vectors.dims:
        own = token_features(vectors, layer, list(words))
    else:
        own = word_features(vectors, layer, list(words.values()))
    # Row n is the sum of the first n vectors. A cosine is the same for a sum as for a mean.
    sums = np.vstack([np.zeros(own.shape[1]), own.cumsum(0, float)])
    context = sums[1:-1] - sums[contexts[1:]]
    values = 1 - (unit_rows(own[1:]) * unit_rows(context)).sum(1)
    # The story's first word has no context, and the mean of the others sways no fit.
    values = np.append(values.mean(), values)
    dataset = token_dataset([name], words, values[None, :, None], f"models.{name}")
    return dataset.assign_attrs(bidirectional=vectors.attrs.get("bidirectional", False))
