"""Hugging Face models: their settings, and finding their files without importing torch."""

import json
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt, ValidationInfo, field_validator

from clusterrsa.embeddings.contextual.passages import Passage, joined
from clusterrsa.embeddings.contextual.source import ContextualSource, Reader, Size
from clusterrsa.errors import InputError
from clusterrsa.settings import as_path

_STEP = 2048
_USUAL_WINDOW = 1024
# Pickled weights are fetched only for a model that has no others.
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model")
# Each family of models has its own name for these.
_DEPTH = ("num_hidden_layers", "n_layer", "n_layers", "num_layers", "encoder_layers")
_WIDTH = ("hidden_size", "n_embd", "d_model", "dim", "emb_dim", "n_embed")
_POSITIONS = ("max_position_embeddings", "n_positions")


class HuggingFace(ContextualSource):
    """A transformer from Hugging Face. It needs the `transformers` extra."""

    huggingface: Path | str = Field(
        description="A name on the hub, such as `distilbert/distilgpt2`, or a model's folder."
    )
    revision: str | None = Field(None, description="A branch, tag or commit on the hub.")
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

    @field_validator("huggingface", mode="plain")
    @classmethod
    def _folder_or_name(cls, given: Any, info: ValidationInfo) -> Path | str:
        if not isinstance(given, Path | str) or not given:
            raise ValueError("write a model's name on the hub, or its folder")
        folder = (info.context or {}).get("folder", Path()) / as_path(given)
        is_path = isinstance(given, Path) or given[0] in "./~" or folder.is_dir()
        return folder.absolute() if is_path else given

    def network(self, origin: str) -> "TransformerFiles":
        if not (find_spec("transformers") and find_spec("torch")):
            raise InputError(
                f"{origin} needs the `transformers` extra: pip install torch transformers"
            )
        if isinstance(self.huggingface, str):
            folder = _fetch(self.huggingface, self.revision, origin)
        elif self.revision:
            raise InputError(f"{origin}: revision applies to a name on the hub, not to a folder")
        else:
            folder = self.huggingface
        if lacking := _lacking(folder):
            raise InputError(
                f"{origin}: {folder} holds no {lacking}. Save both the model and its tokenizer "
                "there with save_pretrained."
            )
        limit = _configured(folder, _POSITIONS)
        if self.window and 0 < limit < self.window:
            raise InputError(f"{origin}.window: the model reads at most {limit} pieces at once")
        window = self.window or min(limit if limit > 0 else _USUAL_WINDOW, _USUAL_WINDOW)
        return TransformerFiles(
            folder, window, self.pooling, self.start_token, self.context == "running"
        )


@dataclass(frozen=True)
class TransformerFiles:
    """A transformer on disk, and how to read with it."""

    folder: Path
    window: int
    pooling: str
    start_token: bool
    running: bool

    def size(self, tokens: int) -> Size:
        depth, width = _configured(self.folder, _DEPTH), _configured(self.folder, _WIDTH)
        if not (depth and width):
            raise InputError(f"{self.folder}: config.json describes no text model with layers")
        stored = max(sum(f.stat().st_size for f in self.folder.glob(kind)) for kind in _WEIGHTS)
        # Half-precision weights double when loaded, beside the mapped file and torch itself.
        states = 4 * width * (3 * depth + 30) * (_STEP + self.window)
        memory = 8e8 + 3 * stored + states + 200 * self.window**2
        seconds = (2 if self.running else 1) * 36 * depth * width**2 / 3e10
        return Size(depth + 1, width, memory, 8 + stored / 2e8, seconds, _STEP)

    def arrange(self, passages: list[Passage]) -> list[Passage]:
        return [joined(passages)]

    def load(self) -> Reader:
        from clusterrsa.embeddings.contextual.transformer import Transformer

        return Transformer(self.folder, self.window, self.pooling, self.start_token)


def _configured(folder: Path, names: tuple[str, ...]) -> int:
    """The first of these numbers that the model's configuration has, or 0."""
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except ValueError as error:
        raise InputError(f"{folder}: config.json is damaged ({error}). Fetch it again.") from None
    config = config.get("text_config") or config
    return next((config[name] for name in names if config.get(name)), 0)


def _lacking(folder: Path) -> str:
    needs = {"config.json": ("config.json",), "weights": _WEIGHTS, "tokenizer": _VOCABULARIES}
    absent = (need for need, kinds in needs.items() if not any(any(folder.glob(k)) for k in kinds))
    return next(absent, "")


def _fetch(name: str, revision: str | None, origin: str) -> Path:
    """The model's folder in the cache. The hub is asked only if the cache lacks it."""
    from huggingface_hub import snapshot_download

    problem: object = "it has no weights or no tokenizer"
    for offline in (True, False):
        for weights in _WEIGHTS:
            try:
                folder = snapshot_download(
                    name,
                    revision=revision,
                    allow_patterns=[*_SMALL_FILES, weights],
                    ignore_patterns=["*/*"],
                    local_files_only=offline,
                )
            except Exception as error:  # The hub's client raises those of its HTTP library too.
                problem = problem if offline else str(error).strip().partition("\n")[0]
                break
            if not _lacking(Path(folder)):
                return Path(folder)
    raise InputError(
        f"{origin}: {name!r} is no folder, and cannot be fetched from the hub ({problem}). Check "
        "the name, or run `clusterrsa check` once where there is internet."
    )
