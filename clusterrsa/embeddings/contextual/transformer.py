"""Reading passages with a transformer, a window at a time. Importing this imports torch."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from threadpoolctl import threadpool_info

from clusterrsa.embeddings.contextual.passages import Passage
from clusterrsa.errors import InputError, listing

_PIECES_PER_BATCH = 1024
_POOLED = {"mean": slice(None), "first": slice(1), "last": slice(-1, None)}

# For each window's ids, the tokens to pool from it: their rows and their pieces' positions.
Windows = dict[tuple[int, ...], list[tuple[int, range]]]


class Transformer:
    """A loaded model with its tokenizer."""

    def __init__(self, folder: Path, window: int, pooling: str, start_token: bool) -> None:
        self.folder, self.pooled = folder, _POOLED[pooling]
        self.tokenizer, self.model = _load(folder)
        sample = self.tokenizer("a")
        own = [n for n, sequence in enumerate(sample.sequence_ids()) if sequence is not None]
        self.opening, self.closing = sample.input_ids[: own[0]], sample.input_ids[own[-1] + 1 :]
        if start_token and not self.opening and not self.closing:
            marks = self.tokenizer.bos_token_id, self.tokenizer.eos_token_id
            self.opening = [mark for mark in marks if mark is not None][:1]
        # RoBERTa and its kin number their positions from past the padding token.
        if padding := getattr(getattr(self.model, "embeddings", None), "padding_idx", None):
            window = min(window, self.model.config.max_position_embeddings - padding - 1)
        self.room = window - len(self.opening) - len(self.closing)
        # A model is causal if the second piece leaves the first as it was.
        probe = self._states([(5, 6), (5, 7)])
        self.causal = np.allclose(probe[-1][0, 0], probe[-1][1, 0], rtol=1e-4, atol=1e-5)

    def __call__(self, passages: Sequence[Passage], tokens: range) -> np.ndarray:
        windows: Windows = defaultdict(list)
        first = 0
        for passage in passages:
            for number, window, pieces in self._windows(
                passage, tokens.start - first, tokens.stop - first
            ):
                windows[window].append((first + number - tokens.start, pieces[self.pooled]))
            first += len(passage.keys)
        self._refuse_unknown(windows, passages, tokens)
        vectors: dict[int, np.ndarray] = {}
        for batch in _batches(list(windows)):
            states = np.stack(self._states(batch))
            for place, window in enumerate(batch):
                for row, pieces in windows[window]:
                    vectors[row] = states[:, place, pieces.start : pieces.stop].mean(1)
        return np.stack([vectors[row] for row in range(len(tokens))], axis=1)

    def _windows(
        self, passage: Passage, start: int, stop: int
    ) -> Iterator[tuple[int, tuple[int, ...], range]]:
        """For a range of tokens: the number, the ids of the best window, and the pieces in it."""
        encoded = self.tokenizer(
            passage.text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        ids, (begins, ends) = encoded.input_ids, np.reshape(encoded.offset_mapping, (-1, 2)).T
        stride, last = max(1, self.room // 2), max(0, len(ids) - self.room)
        cut: dict[int, tuple[int, ...]] = {}
        for number in range(max(start, 0), min(stop, len(passage.spans))):
            left, right = passage.spans[number]
            low, high = (
                int(np.searchsorted(ends, left, "right")),
                int(np.searchsorted(begins, right)),
            )
            if not 0 < high - low <= self.room:
                raise InputError(
                    f"{self.folder}: its tokenizer makes {max(0, high - low)} pieces of "
                    f"{passage.text[left:right]!r} (token {passage.keys[number]}), and a window "
                    f"takes 1 to {max(0, self.room)}. Mend the word, or raise `window`."
                )
            # Windows overlap by half. A causal model gets the most text before the token, and
            # any other the most on both sides.
            best = (
                -((self.room - high) // stride)
                if self.causal
                else round((low - self.room / 2) / stride)
            )
            offset = min(max(best * stride, high - self.room, 0), low, last)
            if offset not in cut:
                cut[offset] = (*self.opening, *ids[offset : offset + self.room], *self.closing)
            shift = len(self.opening) - offset
            yield number, cut[offset], range(low + shift, high + shift)

    def _refuse_unknown(self, windows: Windows, passages: Sequence[Passage], tokens: range) -> None:
        """A stray sign does no harm, but a model of another script gives every word one piece."""
        texts = [passage.text[slice(*span)] for passage in passages for span in passage.spans]
        unknown = [
            texts[tokens[row]]
            for window, pooled in windows.items()
            for row, pieces in pooled
            if {window[piece] for piece in pieces} == {self.tokenizer.unk_token_id}
        ]
        if len(unknown) > len(tokens) / 10:
            raise InputError(
                f"{self.folder}: its tokenizer does not know {listing(dict.fromkeys(unknown), 5)}. "
                "Choose a model of this language."
            )

    def _states(self, batch: Sequence[tuple[int, ...]]) -> list[np.ndarray]:
        """Each layer's output (window, piece, feature)."""
        lengths = np.array([len(window) for window in batch])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(mask.shape, self.tokenizer.pad_token_id or 0)
        ids[mask] = np.concatenate(batch)
        with torch.inference_mode():
            output = self.model(
                input_ids=torch.tensor(ids),
                attention_mask=torch.tensor(mask).long(),
                output_hidden_states=True,
            )
        return [layer.numpy() for layer in output.hidden_states]


def _load(folder: Path) -> tuple[Any, Any]:
    # torch arrives after the worker has limited its threads, and would take every core.
    pools = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    torch.set_num_threads(min(pools, default=1))
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    safely = {"local_files_only": True, "trust_remote_code": False}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **safely)
        model, report = transformers.AutoModel.from_pretrained(
            folder, output_loading_info=True, **safely
        )
    except Exception as error:  # Each file format has its own kind of error.
        raise InputError(f"{folder}: transformers cannot load this model: {error}") from None
    # transformers fills absent weights with random numbers. The pooler's are never used.
    if absent := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise InputError(f"{folder} lacks the weights {listing(absent, 3)}. Fetch it again.")
    if not tokenizer.is_fast:
        raise InputError(f"{folder}: its tokenizer does not tell where pieces stand in the text")
    model.config.use_cache = False
    return tokenizer, (model.get_encoder() if model.config.is_encoder_decoder else model).float()


def _batches(windows: list[tuple[int, ...]]) -> Iterator[list[tuple[int, ...]]]:
    """Windows of like length, so that little is padding."""
    windows = sorted(windows, key=len, reverse=True)
    while windows:
        count = max(1, _PIECES_PER_BATCH // len(windows[0]))
        batch = [window for window in windows[:count] if len(window) > 0.8 * len(windows[0])]
        windows = windows[len(batch) :]
        yield batch
