"""ELMo's settings and files."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from clusterrsa.embeddings import costs
from clusterrsa.embeddings.contextual.bilm import BiLM, weight_shapes
from clusterrsa.embeddings.contextual.extraction import portion_stages
from clusterrsa.embeddings.contextual.source import Context, ContextualSource, readings
from clusterrsa.embeddings.source import Planned, Planning
from clusterrsa.errors import InputError
from clusterrsa.kernels.draws import generator
from clusterrsa.settings import InputPath


class Elmo(ContextualSource):
    """ELMo, computed with NumPy from its published files."""

    elmo: InputPath = Field(description="The `weights.hdf5` file, or the folder that holds it.")
    options: InputPath | None = Field(
        None, description="The `options.json` file, unless it lies beside the weights."
    )

    def plan_context(
        self, name: str, label: str, context: Context, planning: Planning
    ) -> list[Planned]:
        origin = f"models.{name}"
        passages, covered = self.passages(name, context, planning.lexicon)
        seed = self.weights_seed(origin, planning)
        network = ElmoFiles(*self._files(origin), stateful=context == "running", seed=seed)
        network.check()
        size = network.size(sum(len(passage.keys) for passage in passages))
        if isinstance(context, int):
            size = size._replace(
                token_seconds=size.token_seconds * readings(context),
                portion=math.ceil(size.portion / readings(context)),
            )
        layers = self.chosen_layers(origin, size)
        portions = portion_stages(name, network, passages, layers, size, gpu=False)
        facts = {"kind": "elmo", "network": self.elmo.name, "context": context}
        return self.layer_models(
            label, portions, layers, covered, size, facts | {"control": self.control}
        )

    def _files(self, origin: str) -> tuple[Path, dict[str, Any]]:
        """The weights file, and the options."""
        found = sorted(self.elmo.glob("*weights*.hdf5")) if self.elmo.is_dir() else [self.elmo]
        if len(found) != 1 or not found[0].is_file():
            raise InputError(
                f"{origin}.elmo: {self.elmo} is no weights file, nor a folder with one"
            )
        namesake = found[0].with_name(found[0].name.rpartition("weights")[0] + "options.json")
        beside = namesake if namesake.exists() else namesake.with_name("options.json")
        path = self.options or beside
        try:
            options = json.loads(path.read_bytes())
            weight_shapes(options)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"{origin}: {path} does not hold ELMo's options ({type(error).__name__}: {error}). "
                'Name the file that came with the weights: options = "..."'
            ) from None
        return found[0], options


@dataclass(frozen=True)
class ElmoFiles:
    """ELMo on disk.

    Attributes
    ----------
    stateful
        Whether each sentence starts from the state that the last one left.
    seed
        If given, the numbers within each array of weights are shuffled, which undoes the training
        and keeps their scale.
    """

    weights: Path
    options: dict[str, Any]
    stateful: bool
    seed: int | None = None

    def size(self, tokens: int) -> costs.Size:
        lstm = self.options["lstm"]
        return costs.elmo(
            layers=lstm["n_layers"] + 1,
            features=2 * lstm["projection_dim"],
            cells=lstm["dim"],
            weights=sum(math.prod(shape) for shape in weight_shapes(self.options).values()),
            stateful_tokens=tokens if self.stateful else 0,
        )

    def check(self) -> None:
        """Refuse weights that are damaged or belong to other options."""
        import h5py

        try:
            with h5py.File(self.weights) as file:
                for name, shape in weight_shapes(self.options).items():
                    stored = getattr(file.get(name), "shape", "missing")
                    if stored != shape:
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
        if self.seed is not None:
            for name, values in weights.items():
                generator(self.seed, f"untrained {name}").shuffle(np.ravel(values))
        return BiLM(self.options, weights, self.stateful)
