"""The methods of training, and their parameters."""

from typing import Literal, NamedTuple, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from clusterrsa.settings import Settings


class Method(NamedTuple):
    """The module that trains, its vectors for each word, and its own settings and defaults."""

    module: str
    copies: int
    takes: tuple[str, ...]
    defaults: dict[str, float]


_SAMPLING = ("negative", "sample")
METHODS = {
    "cbow": Method("word2vec", 2, _SAMPLING, {}),
    "skipgram": Method("word2vec", 2, _SAMPLING, {"learning_rate": 0.025}),
    "fasttext": Method("word2vec", 3, (*_SAMPLING, "min_n", "max_n", "buckets"), {}),
    "cwe": Method("cwe", 3, _SAMPLING, {}),
    "glove": Method("glove", 5, ("x_max", "memory"), {"window": 10, "epochs": 25}),
}


class Training(Settings):
    """How to train. A setting that the method does not take is refused."""

    method: Literal[tuple(METHODS)] = Field(description="The model to train.")  # type: ignore[valid-type]
    size: PositiveInt = Field(300, le=4096, description="Numbers in each vector.")
    min_count: PositiveInt = Field(5, description="Rarer words are left out.")
    lowercase: bool = Field(False, description="Put the corpus in lower case.")
    seed: int = Field(1, ge=0, lt=2**32, description="With one worker, fixes the result.")
    window: PositiveInt = Field(5, le=1000, description="Words of context on each side.")
    epochs: PositiveInt = Field(5, description="Passes over the corpus.")
    learning_rate: PositiveFloat = Field(0.05, description="The first step size.")
    negative: PositiveInt = Field(5, description="Noise words for each real one.")
    sample: NonNegativeFloat = Field(
        1e-3, lt=1, description="Words above this share of the text are thinned out; 0 keeps all."
    )
    min_n: PositiveInt = Field(3, description="Letters in the shortest subword.")
    max_n: PositiveInt = Field(6, description="Letters in the longest subword.")
    buckets: PositiveInt = Field(
        2_000_000, le=10**8, description="Rows that subwords are hashed into."
    )
    x_max: PositiveFloat = Field(100, description="The co-occurrence count that gets full weight.")
    memory: float = Field(2, ge=1e-3, description="Gigabytes for co-occurrence counts.")

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: dict[str, object]) -> dict[str, object]:
        method = METHODS.get(str(given.get("method")))
        if method is None:
            return given
        for key in sorted(given.keys() - method.takes):
            users = [name for name, other in METHODS.items() if key in other.takes]
            if users:
                raise ValueError(f"{key} applies only to {', '.join(users)}; remove it")
        return {**method.defaults, **given}

    @model_validator(mode="after")
    def _order_subwords(self) -> Self:
        if self.min_n > self.max_n:
            raise ValueError(f"min_n, {self.min_n}, is above max_n, {self.max_n}; swap them")
        return self
