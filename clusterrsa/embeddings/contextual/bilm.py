"""ELMo's network: a character CNN under stacked LSTMs that read in both directions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from clusterrsa.embeddings.contextual.extraction import Batch
from clusterrsa.embeddings.contextual.passages import Passage

# Characters are a word's UTF-8 bytes, followed by these five marks.
_SENTENCE_START, _SENTENCE_END, _WORD_START, _WORD_END, _PADDING = range(256, 261)
# Text between the study's tokens, cut as ELMo's training text was.
_OTHER_TOKEN = re.compile(r"\w+(?=n't)|n't|'(?:s|m|d|ll|re|ve)\b|\w+(?:[-.,]\w+)*|\S")


def weight_shapes(options: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    """The arrays that a weights file must hold."""
    cnn, lstm = options["char_cnn"], options["lstm"]
    letter, state, cell = cnn["embedding"]["dim"], lstm["projection_dim"], lstm["dim"]
    total = sum(count for _, count in cnn["filters"])
    shapes: dict[str, tuple[int, ...]] = {"char_embed": (_PADDING + 1, letter)}
    for n, (width, count) in enumerate(cnn["filters"]):
        shapes |= {f"CNN/W_cnn_{n}": (1, width, letter, count), f"CNN/b_cnn_{n}": (count,)}
    for n in range(cnn["n_highway"]):
        for part in ("carry", "transform"):
            shapes |= {f"CNN_high_{n}/W_{part}": (total, total), f"CNN_high_{n}/b_{part}": (total,)}
    shapes |= {"CNN_proj/W_proj": (total, state), "CNN_proj/b_proj": (state,)}
    for name in (_lstm_group(way, layer) for way in (0, 1) for layer in range(lstm["n_layers"])):
        shapes[f"{name}/W_0"], shapes[f"{name}/B"] = (2 * state, 4 * cell), (4 * cell,)
        shapes[f"{name}/W_P_0"] = (cell, state)
    return shapes


@dataclass(frozen=True)
class BiLM:
    """The loaded network."""

    options: Mapping[str, Any]
    weights: Mapping[str, np.ndarray]
    stateful: bool
    causal: bool = False

    def __call__(self, passages: Sequence[Passage], tokens: range) -> Iterator[Batch]:
        words: list[str | int] = []
        edges, targets = [0], []
        for passage in passages:
            words.append(_SENTENCE_START)
            reached = 0
            for start, stop in passage.spans:
                words += _OTHER_TOKEN.findall(passage.text[reached:start])
                targets.append(len(words))
                words.append(passage.text[start:stop])
                reached = stop
            words += [*_OTHER_TOKEN.findall(passage.text[reached:]), _SENTENCE_END]
            edges.append(len(words))
        sentences = [np.arange(start, stop) for start, stop in pairwise(edges)]
        inputs, wanted = self._embed(words), np.array(targets)[tokens]
        forward = self._read(0, inputs, sentences, wanted)
        backward = self._read(1, inputs, [sentence[::-1] for sentence in sentences], wanted)
        keys = [key for passage in passages for key in passage.keys][tokens.start : tokens.stop]
        yield Batch(keys, np.concatenate([forward, backward], axis=2))

    def _embed(self, words: Sequence[str | int]) -> np.ndarray:
        """The input layer, computed once for each distinct word."""
        room = self.options["char_cnn"]["max_characters_per_token"]
        spelled = {w: [w] if isinstance(w, int) else list(w.encode())[: room - 2] for w in words}
        distinct = sorted(spelled, key=lambda word: len(spelled[word]))
        characters = np.full((len(distinct), room), _PADDING)
        for row, word in zip(characters, distinct, strict=True):
            row[: len(spelled[word]) + 2] = [_WORD_START, *spelled[word], _WORD_END]
        batches = np.array_split(characters, len(characters) // 128 + 1)
        vectors = self._highways(np.concatenate([self._convolve(batch) for batch in batches]))
        rows = {word: row for row, word in enumerate(distinct)}
        return vectors[[rows[word] for word in words]]

    def _convolve(self, characters: np.ndarray) -> np.ndarray:
        cnn = self.options["char_cnn"]
        longest = (characters != _PADDING).sum(1).max()
        peaks = []
        for n, (width, count) in enumerate(cnn["filters"]):
            # Windows of padding alone are all the same, so one of them is enough.
            letters = self.weights["char_embed"][characters[:, : longest + width]]
            windows = np.lib.stride_tricks.sliding_window_view(
                letters, letters[0, :width].shape, (1, 2)
            )
            kernel = self.weights[f"CNN/W_cnn_{n}"].reshape(-1, count)
            responses = (windows.reshape(-1, len(kernel)) @ kernel).reshape(len(letters), -1, count)
            peaks.append(responses.max(1) + self.weights[f"CNN/b_cnn_{n}"])
        joined = np.hstack(peaks)
        return np.tanh(joined) if cnn["activation"] == "tanh" else np.maximum(joined, 0)

    def _highways(self, values: np.ndarray) -> np.ndarray:
        def dense(group: str, part: str) -> np.ndarray:
            return values @ self.weights[f"{group}/W_{part}"] + self.weights[f"{group}/b_{part}"]

        for n in range(self.options["char_cnn"]["n_highway"]):
            transformed = np.maximum(dense(f"CNN_high_{n}", "transform"), 0)
            gate = 0.5 + 0.5 * np.tanh(0.5 * dense(f"CNN_high_{n}", "carry"))
            values = values + gate * (transformed - values)
        return dense("CNN_proj", "proj")

    def _read(
        self, way: int, inputs: np.ndarray, sentences: list[np.ndarray], wanted: np.ndarray
    ) -> np.ndarray:
        """Every layer's output in one direction, with all sentences advancing together."""
        sentences = [np.concatenate(sentences)] if self.stateful else sentences
        sentences = sorted(sentences, key=len, reverse=True)
        steps = np.concatenate([np.arange(len(sentence)) for sentence in sentences])
        order = np.concatenate(sentences)[np.argsort(steps, kind="stable")]
        layers = [inputs[order]]
        for layer in range(self.options["lstm"]["n_layers"]):
            layers.append(self._lstm(_lstm_group(way, layer), layers[-1], np.bincount(steps)))
            if layer and self.options["lstm"].get("use_skip_connections"):
                layers[-1] += layers[-2]
        rows = np.argsort(order)[wanted]
        return np.stack([layer[rows] for layer in layers])

    def _lstm(self, group: str, inputs: np.ndarray, active: np.ndarray) -> np.ndarray:
        from clusterrsa.embeddings.contextual.lstm import run_lstm

        weights, bias, projection = [
            self.weights[f"{group}/{part}"] for part in ("W_0", "B", "W_P_0")
        ]
        clips = [self.options["lstm"].get(key) or np.inf for key in ("cell_clip", "proj_clip")]
        return run_lstm(inputs, active, weights, bias, projection, *clips)


def _lstm_group(way: int, layer: int) -> str:
    return f"RNN_{way}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
