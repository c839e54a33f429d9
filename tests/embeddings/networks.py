"""Tiny networks with random weights and real tokenizers, saved as a user's would be."""

from functools import cache

import numpy as np
import pytest

from clusterrsa.embeddings.source import Planning
from tests.embeddings.helpers import lexicon, source

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

GPT, BERT = "distilbert/distilgpt2", "sentence-transformers/all-MiniLM-L6-v2"
START = "<|endoftext|>"


@cache
def cached(name):
    return source(huggingface=name).weights("m", Planning(lexicon([]))).folder


@cache
def tokenizer(name=GPT):
    return transformers.AutoTokenizer.from_pretrained(cached(name))


def saved(folder, model_class, config, name=GPT):
    torch.manual_seed(0)
    model = model_class(config).eval()
    model.save_pretrained(folder)
    tokenizer(name).save_pretrained(folder)
    return model


def tiny_gpt(folder, layers=2, spread=0.5):
    config = transformers.GPT2Config(
        n_embd=16, n_layer=layers, n_head=2, n_positions=64, initializer_range=spread
    )
    return saved(folder, transformers.GPT2LMHeadModel, config)


def forward(model, text):
    """The ids, the states (layer, piece, feature) and the probabilities (piece, next piece)."""
    ids = tokenizer()(text, return_tensors="pt").input_ids
    with torch.no_grad():
        output = model(ids, output_hidden_states=True)
    states = [layer[0].numpy() for layer in output.hidden_states]
    return ids[0].numpy(), states, output.logits[0].double().softmax(1).numpy()


def piece_bits(model, text):
    """The surprisal of every piece but the first."""
    ids, _, p = forward(model, text)
    return -np.log2(p[np.arange(len(ids) - 1), ids[1:]])
