"""Reading passages with a transformer, a batch of windows at a time. This imports torch."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import transformers

from clusterrsa.embeddings.contextual.extraction import Batch
from clusterrsa.embeddings.contextual.huggingface import TextNetwork
from clusterrsa.embeddings.contextual.loading import gpu_memory, load_model, load_part, pooled
from clusterrsa.embeddings.contextual.passages import Passage
from clusterrsa.embeddings.contextual.prediction import Predictor
from clusterrsa.embeddings.contextual.windows import Cutter, Place, Window, batches
from clusterrsa.errors import InputError

_POOLED = {"mean": slice(None), "first": slice(1), "last": slice(-1, None)}


class Transformer:
    """A loaded model with its tokenizer."""

    def __init__(self, network: TextNetwork) -> None:
        self._network, folder = network, network.weights.folder
        self._tokenizer = tokenizer = load_part(transformers.AutoTokenizer, network.weights)
        if not tokenizer.is_fast:
            raise InputError(
                f"{folder}: its tokenizer does not tell where pieces stand in the text"
            )
        self._model = load_model(network.weights, with_head=network.predictions)
        self.causal = self._is_causal()
        if network.predictions and not self.causal:
            raise InputError(
                f"{folder} sees later words, so it cannot predict them. For surprisal and "
                "entropy, use a causal model such as openai-community/gpt2."
            )
        opening, closing = _special_pieces(tokenizer, network.start_token)
        room = self._longest_window() - len(opening) - len(closing)
        self._cutter = Cutter(tokenizer, opening, closing, room, self.causal, network.whole, folder)
        self._predictor = Predictor(tokenizer, len(opening)) if network.predictions else None

    def __call__(self, passages: Sequence[Passage], tokens: range) -> Iterator[Batch]:
        windows = self._cutter.windows(passages, tokens)
        for batch in batches(list(windows)):
            places = [(row, place) for row, window in enumerate(batch) for place in windows[window]]
            with gpu_memory(self._network.weights):
                yield self._read(batch, places)

    def _read(self, batch: list[Window], places: list[tuple[int, Place]]) -> Batch:
        """`places` holds each token with the row of its window."""
        length = len(batch[0])
        options: dict[str, Any] = {"output_hidden_states": self._network.vectors}
        skips = "logits_to_keep" in inspect.signature(self._model.forward).parameters
        if self._predictor and skips:
            # The head is costly, and the start of a window is often only context.
            earliest = min(min(place.own.start, place.pieces.start) for _, place in places)
            options |= {"logits_to_keep": length - max(0, earliest - 1)}
        output = self._forward(batch, **options)

        chosen = _POOLED[self._network.pooling]
        groups = [
            range(row * length + place.pieces.start, row * length + place.pieces.stop)[chosen]
            for row, place in places
        ]
        layers = pooled(list(output.hidden_states or ()), groups)
        keys = [place.key for _, place in places]
        if self._predictor is None:
            return Batch(keys, layers)
        return Batch(keys, layers, self._predictor(output.logits, batch, places))

    def _forward(self, batch: Sequence[Window], **options: Any) -> Any:
        lengths = np.array([len(window) for window in batch])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(mask.shape, self._tokenizer.pad_token_id or 0)
        ids[mask] = np.concatenate(batch)
        where = next(self._model.parameters()).device
        with torch.inference_mode():
            return self._model(
                input_ids=torch.tensor(ids, device=where),
                attention_mask=torch.tensor(mask, device=where).long(),
                **options,
            )

    def _is_causal(self) -> bool:
        """A model is causal if a second piece leaves the first as it was."""
        first, second = (
            self._forward([window], output_hidden_states=True).hidden_states[-1][0, 0]
            for window in [(5, 6), (5, 7)]
        )
        return torch.allclose(first, second, rtol=1e-5, atol=1e-6)

    def _longest_window(self) -> int:
        embeddings = getattr(self._model.base_model, "embeddings", None)
        padding = getattr(embeddings, "padding_idx", None)
        if not padding or not hasattr(embeddings, "position_embeddings"):
            return self._network.window
        # RoBERTa and its kin number their positions from past the padding token.
        return min(self._network.window, self._model.config.max_position_embeddings - padding - 1)


def _special_pieces(tokenizer: Any, start_token: bool) -> tuple[list[int], list[int]]:
    """The ids that open and close every window."""
    sample = tokenizer("a")
    own = [n for n, sequence in enumerate(sample.sequence_ids()) if sequence is not None]
    opening, closing = sample.input_ids[: own[0]], sample.input_ids[own[-1] + 1 :]
    if start_token and not opening and not closing:
        marks = tokenizer.bos_token_id, tokenizer.eos_token_id
        opening = [mark for mark in marks if mark is not None][:1]
    return opening, closing
