"""Finding a Hugging Face model's files and reading its configuration, without importing torch."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, ValidationInfo, field_validator

from clusterrsa.embeddings.contextual.source import NetworkSource
from clusterrsa.embeddings.costs import Shape
from clusterrsa.embeddings.source import Planning
from clusterrsa.errors import InputError
from clusterrsa.settings import as_path

# Pickled weights are fetched only for a model that has no others.
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
_SMALL_FILES = ["*.json", "*.txt", "*.model"]
# Each family of models has its own name for these.
_DEPTH = ("encoder_layers", "num_hidden_layers", "n_layer", "n_layers", "num_layers")
_WIDTH = ("hidden_size", "n_embd", "d_model", "dim", "emb_dim", "n_embed")
_POSITIONS = ("max_position_embeddings", "n_positions")
_OF_SPEECH = ("num_mel_bins", "conv_dim")


@dataclass(frozen=True)
class Weights:
    """A model's folder, and how to load it. With a `seed`, random weights replace its own."""

    folder: Path
    half: bool
    seed: int | None

    @property
    def config(self) -> dict[str, Any]:
        """The configuration, or that of the part that reads text if there are several."""
        try:
            config = json.loads((self.folder / "config.json").read_bytes())
        except ValueError as error:
            raise InputError(
                f"{self.folder}: config.json is damaged ({error}). Fetch it again."
            ) from None
        return config | (config.get("text_config") or {})

    @property
    def shape(self) -> Shape:
        depth, width = self._number(_DEPTH), self._number(_WIDTH)
        if not (depth and width):
            raise InputError(f"{self.folder}: config.json describes no model with layers")
        sizes = [[file.stat().st_size for file in self.folder.glob(kind)] for kind in _WEIGHTS]
        return Shape(depth, width, max(map(sum, sizes)), "half" if self.half else "single")

    @property
    def positions(self) -> int:
        """The most pieces that the model can read, or 0 if it does not say."""
        return max(0, self._number(_POSITIONS))

    @property
    def hears_speech(self) -> bool:
        return any(key in self.config for key in _OF_SPEECH)

    def _number(self, names: tuple[str, ...]) -> int:
        config = self.config
        return next((config[name] for name in names if config.get(name)), 0)


class HubSource(NetworkSource):
    """The settings of any model from Hugging Face."""

    # What a model's folder holds beside its configuration and weights, by its files' patterns.
    needs: ClassVar[Mapping[str, tuple[str, ...]]]

    huggingface: Path | str = Field(
        description="A name on the hub, such as `distilbert/distilgpt2`, or a model's folder."
    )
    revision: str | None = Field(
        None,
        description="A branch, tag or commit on the hub. A run's folder keeps to the commit "
        "that it first used.",
    )
    precision: Literal["single", "half"] = Field(
        "single",
        description="`half` computes with 16-bit numbers, in half the memory. Values then agree "
        "to two or three digits.",
    )

    @field_validator("huggingface", mode="plain")
    @classmethod
    def _folder_or_name(cls, given: Any, info: ValidationInfo) -> Path | str:
        if not isinstance(given, Path | str) or not given:
            raise ValueError("write a model's name on the hub, or its folder")
        folder = (info.context or {}).get("folder", Path()) / as_path(given)
        is_path = isinstance(given, Path) or given[0] in "./~" or folder.is_dir()
        return folder.absolute() if is_path else given

    def pinned(self, origin: str, commits: dict[str, str]) -> Self:
        """The same model at the commit that `commits` records for it, which it adds if need be."""
        if isinstance(self.huggingface, Path):
            return self
        key = f"{self.huggingface}@{self.revision or ''}"
        if key not in commits:
            # The cache names each of a model's folders after its commit.
            commits[key] = self._folder(origin).name
        return self.model_copy(update={"revision": commits[key]})

    def weights(self, origin: str, planning: Planning) -> Weights:
        """Find the model's files, fetching them if need be."""
        seed = self.weights_seed(origin, planning)
        return Weights(self._folder(origin), self.precision == "half", seed)

    def facts(self, weights: Weights) -> dict[str, Any]:
        """What results tell of the network."""
        facts = {"kind": "huggingface", "control": self.control}
        if isinstance(self.huggingface, Path):
            return facts | {"network": self.huggingface.name}
        return facts | {"network": self.huggingface, "commit": weights.folder.name}

    def _folder(self, origin: str) -> Path:
        if not (find_spec("transformers") and find_spec("torch")):
            raise InputError(
                f"{origin} needs the `transformers` extra: pip install torch transformers"
            )
        if isinstance(self.huggingface, str):
            return self._fetch(self.huggingface, origin)
        if self.revision:
            raise InputError(f"{origin}: revision applies to a name on the hub, not to a folder")
        lacking = self._lacking(self.huggingface, origin)
        if lacking:
            raise InputError(
                f"{origin}: {self.huggingface} holds no {lacking}. Save both the model and its "
                f"{' and '.join(self.needs)} there with save_pretrained."
            )
        return self.huggingface

    def _lacking(self, folder: Path, origin: str) -> str:
        """The first thing that a folder lacks, or "". A model of the other kind is refused."""
        if (folder / "config.json").exists():
            self._check_kind(origin, Weights(folder, False, None).hears_speech)
        needs = {"config.json": ("config.json",), "weights": _WEIGHTS, **self.needs}
        for need, patterns in needs.items():
            if not any(any(folder.glob(pattern)) for pattern in patterns):
                return need
        return ""

    def _check_kind(self, origin: str, hears_speech: bool) -> None:
        has_audio = "audio" in type(self).model_fields
        if hears_speech and not has_audio:
            raise InputError(
                f"{origin}: {str(self.huggingface)!r} hears speech, and reads no text. Give it "
                'the sound with audio = "audio/{file}.wav".'
            )
        if has_audio and not hears_speech:
            raise InputError(
                f"{origin}: {str(self.huggingface)!r} is no speech model like Whisper or "
                "wav2vec 2.0. If it reads text, remove `audio`."
            )

    def _fetch(self, name: str, origin: str) -> Path:
        """The model's folder in the cache. The hub is asked only if the cache lacks it."""
        from huggingface_hub import snapshot_download

        problem = f"it has no weights or no {' or '.join(self.needs)}"
        for offline in (True, False):
            for weights in _WEIGHTS:
                try:
                    folder = snapshot_download(
                        name,
                        revision=self.revision,
                        allow_patterns=[*_SMALL_FILES, weights],
                        ignore_patterns=["*/*"],
                        local_files_only=offline,
                    )
                except Exception as error:  # The hub's client raises those of its HTTP library too.
                    if not offline:
                        problem = str(error).strip().partition("\n")[0]
                    break
                if not self._lacking(Path(folder), origin):
                    return Path(folder)
        wanted = f"{name!r} at {self.revision}" if self.revision else repr(name)
        raise InputError(
            f"{origin}: {wanted} is no folder, and cannot be fetched from the hub ({problem}). "
            "Check the name, or run `clusterrsa check` once where there is internet."
        )
