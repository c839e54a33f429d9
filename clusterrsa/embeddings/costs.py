"""What reading and computing a model costs, in bytes of memory and disk, and in core-seconds."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

FRAMES_AT_ONCE = 2000
PIECES_AT_ONCE = 1024
SPEECH_FRAMES_PER_SECOND = 50

_SINGLE = 4
_OVERHEAD_BYTES = 5e7
_BYTES_PER_LABEL = 1e3
_COPY_BYTES_PER_SECOND = 2e8

_SCANNING_BYTES = 1e8
# As found and as stacked, for vectors of up to 4,096 numbers.
_BYTES_PER_FOUND_WORD = 5e4
# Bytes of memory for each byte of a file that is read whole.
_TABLE_EXPANSION, _ARRAY_EXPANSION = 60, 8
_TABLE_BYTES_PER_SECOND = 1e7

# The samples as read, their mean over channels, and that mean padded.
_COPIES_OF_AUDIO = 3
_AUDIO_SAMPLES_PER_SECOND = 1e7
_FRAMES_BYTES = 1e8

_TORCH_BYTES, _TORCH_SECONDS = 8e8, 8
_FLOPS = 3e10
# A layer has 12 width² weights, each piece takes two operations for each, and a word 1.5 pieces.
_FLOPS_PER_TOKEN_AND_SQUARED_WIDTH = 36
# The mapped file, and the weights as loaded. Those stored in half precision double as single.
_COPIES_OF_WEIGHTS = {"single": 3, "half": 1.5}
# Beside the outputs of all layers, one layer's work takes as much as this many more.
_WORKING_LAYERS = 30
_ATTENTION_BYTES_PER_PAIR = 200
_CONVOLUTION_BYTES_PER_SECOND = 3e7
# Each portion of the text loads the network again, so it must take several times as long.
_PORTION_SECONDS, _PORTION_LOADINGS = 60, 5
# The window at a portion's edge is read twice, so a portion reads at least this many tokens.
_PORTION_READINGS = 4096

_ELMO_PORTION = 4096
# Sentence marks and punctuation are read too.
_ELMO_ROWS_PER_TOKEN = 2
_ELMO_BYTES_PER_WEIGHT, _ELMO_BYTES_PER_CELL = 5, 6e4
_ELMO_WEIGHTS_LOADED_PER_SECOND = 1e8
_ELMO_TOKEN_SECONDS = 1e-4
# One sentence at a time, the weights are read from memory again for every token.
_ELMO_WEIGHTS_PER_SECOND = {"batched": 2e10, "stateful": 4e9}


class Cost(TypedDict):
    """The costs that a `Stage` takes."""

    memory: float
    seconds: float
    disk: float


class Shape(NamedTuple):
    """A transformer's layers above the input, their width, and its weights' bytes and precision."""

    depth: int
    width: int
    weights: int
    precision: str


class Size(NamedTuple):
    """A network's shape and cost. One stage reads a `portion` of the tokens, in `memory` bytes."""

    layers: int
    features: int
    memory: float
    loading_seconds: float
    token_seconds: float
    portion: int


def file_size(path: Path) -> int:
    """Bytes, or 0 for a file that has gone, whose stored results still stand."""
    return path.stat().st_size if path.is_file() else 0


def values_memory(items: int, features: int) -> float:
    """Labelled values in double precision, with a copy."""
    return items * (_BYTES_PER_LABEL + 16 * features)


def stored_vectors(items: int, features: int) -> float:
    """The bytes of vectors in single precision."""
    return _SINGLE * items * features


def vector_file(size: int, words: int, form: str) -> Cost:
    """A file of `size` bytes that is a "table", holds "arrays", or is "scanned" for the words."""
    expansion = {"table": _TABLE_EXPANSION, "arrays": _ARRAY_EXPANSION, "scanned": 0}[form]
    speed = _TABLE_BYTES_PER_SECOND if form == "table" else _COPY_BYTES_PER_SECOND
    memory = _SCANNING_BYTES + expansion * size + _BYTES_PER_FOUND_WORD * words
    return Cost(memory=memory, seconds=size / speed, disk=0)


def matrix_file(size: int) -> Cost:
    memory = _OVERHEAD_BYTES + _TABLE_EXPANSION * size
    return Cost(memory=memory, seconds=size / _TABLE_BYTES_PER_SECOND, disk=0)


def token_vectors(tokens: int, features: int) -> Cost:
    """A stage that reads, or gives, a vector for each token and their means by word."""
    stored = 2 * _SINGLE * tokens * features
    memory = _OVERHEAD_BYTES + _BYTES_PER_LABEL * tokens + 2 * stored
    return Cost(memory=memory, seconds=stored / _COPY_BYTES_PER_SECOND, disk=stored)


def copy(size: float) -> Cost:
    """Storing a dataset of `size` bytes once more."""
    return Cost(memory=_OVERHEAD_BYTES + 3 * size, seconds=size / _COPY_BYTES_PER_SECOND, disk=size)


def acoustics(file_samples: Sequence[int], values: int) -> Cost:
    """Reading audio files one at a time, for a signal of so many values in all."""
    stored = _SINGLE * values
    memory = _FRAMES_BYTES + _COPIES_OF_AUDIO * _SINGLE * max(file_samples) + 4 * stored
    return Cost(memory=memory, seconds=sum(file_samples) / _AUDIO_SAMPLES_PER_SECOND, disk=stored)


def extraction(size: Size, tokens: int, layers: int) -> Cost:
    """One portion's pass through a network. Its vectors go to disk as they come."""
    return Cost(
        memory=size.memory + _BYTES_PER_LABEL * tokens,
        seconds=size.loading_seconds + tokens * size.token_seconds,
        disk=_SINGLE * tokens * layers * size.features,
    )


def transformer(shape: Shape, vocabulary: int, window: int, readings: float) -> Size:
    """A text model that reads each token `readings` times."""
    numbers_per_piece = shape.width * (shape.depth + _WORKING_LAYERS) + vocabulary
    outputs = _SINGLE * max(PIECES_AT_ONCE, window) * numbers_per_piece
    return _torch_size(shape, outputs + _ATTENTION_BYTES_PER_PAIR * window**2, readings)


def speech_network(shape: Shape, window: float, samples: int, heard: float) -> Size:
    """A speech model that hears `heard` seconds for each word, from files of up to `samples`."""
    frames = SPEECH_FRAMES_PER_SECOND * window
    outputs = _SINGLE * frames * shape.width * (shape.depth + _WORKING_LAYERS)
    working = _ATTENTION_BYTES_PER_PAIR * frames**2 + _CONVOLUTION_BYTES_PER_SECOND * window
    audio = _COPIES_OF_AUDIO * _SINGLE * samples
    return _torch_size(shape, outputs + working + audio, SPEECH_FRAMES_PER_SECOND * heard)


def elmo(layers: int, features: int, cells: int, weights: int, stateful_tokens: int) -> Size:
    """ELMo with so many weights. With `stateful_tokens`, it reads that many in one go."""
    portion = stateful_tokens or _ELMO_PORTION
    states = _SINGLE * (2 * layers + 3) * features * _ELMO_ROWS_PER_TOKEN * portion
    held = _ELMO_BYTES_PER_WEIGHT * weights + _ELMO_BYTES_PER_CELL * cells
    speed = _ELMO_WEIGHTS_PER_SECOND["stateful" if stateful_tokens else "batched"]
    return Size(
        layers,
        features,
        memory=_OVERHEAD_BYTES + held + states,
        loading_seconds=weights / _ELMO_WEIGHTS_LOADED_PER_SECOND,
        token_seconds=_ELMO_TOKEN_SECONDS + weights / speed,
        portion=portion,
    )


def _torch_size(shape: Shape, working: float, readings: float) -> Size:
    depth, width, weights, precision = shape
    loading = _TORCH_SECONDS + weights / _COPY_BYTES_PER_SECOND
    token_seconds = readings * _FLOPS_PER_TOKEN_AND_SQUARED_WIDTH * depth * width**2 / _FLOPS
    seconds = max(_PORTION_SECONDS, _PORTION_LOADINGS * loading)
    portion = math.ceil(max(seconds / token_seconds, _PORTION_READINGS / readings))
    memory = _TORCH_BYTES + _COPIES_OF_WEIGHTS[precision] * weights + working
    return Size(depth + 1, width, memory, loading, token_seconds, portion)
