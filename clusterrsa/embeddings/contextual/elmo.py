"""ELMo's settings and files."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xarray as xr
from pydantic import Field

from clusterrsa.embeddings.contextual.bilm import BiLM, weight_shapes
from clusterrsa.embeddings.contextual.passages import Passage
from clusterrsa.embeddings.contextual.source import ContextualSource, Size
from clusterrsa.errors import InputError
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.settings import InputPath

_STEP = 4096
# Sentence marks and punctuation are read too.
_ROWS_PER_TOKEN = 2


class Elmo(ContextualSource):
    """ELMo, computed with NumPy from its published files."""

    elmo: InputPath = Field(description="The `weights.hdf5` file, or the folder that holds it.")
    options: InputPath | None = Field(
        None, description="The `options.json` file, unless it lies beside the weights."
    )

    def network(self, origin: str) -> "ElmoFiles":
        found = sorted(self.elmo.glob("*weights*.hdf5")) if self.elmo.is_dir() else [self.elmo]
        if len(found) != 1 or not found[0].is_file():
            raise InputError(
                f"{origin}.elmo: {self.elmo} is no weights file, nor a folder with one"
            )
        namesake = found[0].with_name(found[0].name.rpartition("weights")[0] + "options.json")
        path = self.options or (
            namesake if namesake.exists() else namesake.with_name("options.json")
        )
        try:
            options = json.loads(path.read_bytes())
            weight_shapes(options)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"{origin}: {path} does not hold ELMo's options ({type(error).__name__}: {error}). "
                'Name the file that came with the weights: options = "..."'
            ) from None
        return ElmoFiles(found[0], options, self.context == "running")

    def preview(self, name: str, lexicon: Lexicon) -> xr.Dataset:
        self.network(f"models.{name}").check()
        return super().preview(name, lexicon)


@dataclass(frozen=True)
class ElmoFiles:
    """ELMo on disk. With `stateful`, each sentence starts from the state that the last one left."""

    weights: Path
    options: dict[str, Any]
    stateful: bool

    def size(self, tokens: int) -> Size:
        lstm = self.options["lstm"]
        count = sum(math.prod(shape) for shape in weight_shapes(self.options).values())
        layers, features = lstm["n_layers"] + 1, 2 * lstm["projection_dim"]
        step = tokens if self.stateful else _STEP
        states = 4 * (2 * layers + 3) * features * _ROWS_PER_TOKEN * step
        memory = 5e7 + 5 * count + 6e4 * lstm["dim"] + states
        # One sentence at a time, the weights are read from memory for every token.
        seconds = 1e-4 + count / (4e9 if self.stateful else 2e10)
        return Size(layers, features, memory, count / 1e8, seconds, step)

    def arrange(self, passages: list[Passage]) -> list[Passage]:
        return passages

    def check(self) -> None:
        """Refuse weights that are damaged or belong to other options."""
        import h5py

        try:
            with h5py.File(self.weights) as file:
                for name, shape in weight_shapes(self.options).items():
                    if (stored := getattr(file.get(name), "shape", "missing")) != shape:
                        raise InputError(
                            f"{self.weights} does not fit its options: {name} is {stored}, not "
                            f"{shape}. Use the two files of one model."
                        )
        except OSError as error:
            raise InputError(f"{self.weights} is damaged ({error}). Download it again.") from None

    def load(self) -> BiLM:
        import h5py

        self.check()
        with h5py.File(self.weights) as file:
            weights = {name: file[name].astype("f4")[()] for name in weight_shapes(self.options)}
        return BiLM(self.options, weights, self.stateful)
