"""A control model that gives each word a vector of random numbers."""

import numpy as np
import xarray as xr
from pydantic import Field

from clusterrsa.embeddings import costs
from clusterrsa.embeddings.datasets import word_dataset
from clusterrsa.embeddings.source import ModelSource, Planned, Planning
from clusterrsa.kernels.draws import generator
from clusterrsa.stage import Stage
from clusterrsa.text import fold


class RandomVectors(ModelSource):
    """A random vector for each word, which tells words apart and knows nothing else of them."""

    random: int = Field(ge=2, le=16_384, description="The length of the vectors, such as 300.")
    seed: int | None = Field(
        None, ge=0, description="For another draw of the vectors. Default: the study's seed."
    )

    def plan(self, name: str, planning: Planning) -> list[Planned]:
        words = sorted(planning.lexicon.words.index)
        seed = planning.seed if self.seed is None else self.seed
        stage = Stage(
            f"model {name}",
            _random_vectors,
            parameters={"name": name, "words": words, "features": self.random, "seed": seed},
            memory=costs.values_memory(len(words), self.random),
        )
        return [Planned(stage, {"kind": "random", "control": "random"})]


def _random_vectors(name: str, words: list[str], features: int, seed: int) -> xr.Dataset:
    """A word's vector depends on the seed and on that word alone, not on the others."""
    vectors = {}
    taken: dict[str, int] = {}
    for word in words:
        # Where letter case is kept, words that differ only in it need vectors of their own.
        number = taken[fold(word)] = taken.get(fold(word), -1) + 1
        draw = generator(seed, f"random vector of {fold(word)}", number)
        vectors[word] = draw.standard_normal(features, np.float32)
    return word_dataset(name, vectors, f"models.{name}")
