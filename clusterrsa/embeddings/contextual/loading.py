"""Loading a Hugging Face model, on a GPU if there is one. Importing this imports torch."""

import ctypes
import platform
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import transformers
from threadpoolctl import threadpool_info

from clusterrsa.embeddings.contextual.hub import Weights
from clusterrsa.errors import InputError, RunError, listing
from clusterrsa.kernels.draws import generator

_SAFELY = {"local_files_only": True, "trust_remote_code": False}
# Weights that only a model's training, or a classifier on top of it, would use.
_UNUSED = ("pooler", "masked_spec_embed")
# Building a model changes the state of the whole process, such as torch's random numbers.
_building = threading.Lock()


def device() -> torch.device:
    """A GPU if this process can see one, and else the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def load_part(auto_class: Any, weights: Weights, **options: Any) -> Any:
    """What one of transformers' classes, such as `AutoTokenizer`, reads from a model's folder."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return auto_class.from_pretrained(weights.folder, **_SAFELY, **options)
    except Exception as error:  # Each file format has its own kind of error.
        raise InputError(
            f"{weights.folder}: transformers cannot load this model: {error}"
        ) from None


def load_model(weights: Weights, with_head: bool = False) -> Any:
    """The model, or its encoder if it has two parts. Its head predicts the next piece."""
    # torch arrives after the worker has limited its threads, and would take every core.
    pools = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    torch.set_num_threads(min(pools, default=1))
    with _building:
        config = load_part(transformers.AutoConfig, weights)
        dtype = _dtype(weights.half, config)
        if weights.seed is None:
            model = _trained(weights, dtype, with_head)
        else:
            model = _untrained(config, weights.seed, dtype, with_head)
    model.config.use_cache = False
    model.config.get_text_config().use_cache = False
    if model.config.is_encoder_decoder:
        model = model.get_encoder()
    with gpu_memory(weights):
        return model.eval().to(device())


@contextmanager
def gpu_memory(weights: Weights) -> Iterator[None]:
    """Say what to do if the enclosed step finds the GPU too small."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise RunError(
            f'{weights.folder} does not fit in the GPU. Set precision = "half", use a larger GPU, '
            'or hide it with CUDA_VISIBLE_DEVICES="" to use the CPU.'
        ) from None


def pooled(states: list[torch.Tensor], groups: Sequence[range]) -> Iterator[np.ndarray]:
    """Each layer's means (group, feature) over groups of its positions, counted through the batch.

    The layers (window, position, feature) leave the list one by one, which frees their memory.
    """
    if not states:
        return
    positions = torch.tensor([position for group in groups for position in group])
    starts = torch.tensor([0, *map(len, groups[:-1])]).cumsum(0)
    positions, starts = positions.to(states[0].device), starts.to(states[0].device)
    while states:
        rows = states.pop(0).flatten(0, 1).float()
        means = torch.nn.functional.embedding_bag(positions, rows, starts, mode="mean")
        yield means.cpu().numpy()
    if platform.libc_ver()[0] == "glibc":
        # It would keep the layers' memory, and yet not use it for those of the next batch.
        ctypes.CDLL("libc.so.6").malloc_trim(0)


def _dtype(half: bool, config: Any) -> torch.dtype:
    if not half:
        return torch.float32
    # float16 is the finer, but a CPU is slow with it, and models made in bfloat16 overflow it.
    if device().type == "cpu" or config.dtype == torch.bfloat16:
        return torch.bfloat16
    return torch.float16


def _trained(weights: Weights, dtype: torch.dtype, with_head: bool) -> Any:
    auto_class = transformers.AutoModelForCausalLM if with_head else transformers.AutoModel
    model, report = load_part(auto_class, weights, dtype=dtype, output_loading_info=True)
    # transformers fills absent weights with random numbers.
    absent = [key for key in report["missing_keys"] if not any(part in key for part in _UNUSED)]
    if absent:
        raise InputError(
            f"{weights.folder} lacks the weights {listing(sorted(absent), 3)}. Fetch it again."
        )
    return model


def _untrained(config: Any, seed: int, dtype: torch.dtype, with_head: bool) -> Any:
    """The model as its training would begin. Its weights are the same with and without its head."""
    has_head = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    has_head = has_head and not config.is_encoder_decoder
    auto_class = transformers.AutoModelForCausalLM if has_head else transformers.AutoModel
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(generator(seed, "untrained").integers(2**63)))
        model = auto_class.from_config(config, dtype=dtype, trust_remote_code=False)
    return model if with_head else model.base_model
