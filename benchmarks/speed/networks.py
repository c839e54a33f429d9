"""GPT-2's layers and surprisal beside a bare forward pass, and a very wide network's memory."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers
from wordfreq import top_n_list

from benchmarks.harness import Row, isolated, timed
from clusterrsa.embeddings import parse_model
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.engine.folder import open_run
from clusterrsa.errors import byte_size
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.study.models import read_models

GPT = "openai-community/gpt2"
BATCH = 32


def run(quick: bool) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        return [extraction(500 if quick else 3000), wide(Path(folder), 1500 if quick else 15_000)]


def story(count: int) -> Lexicon:
    """Sentences of usual lengths, of English words at about their frequencies."""
    rng = np.random.default_rng(0)
    lengths = np.ceil(rng.gamma(2.5, 6, count)).astype(int)
    english = np.array([word for word in top_n_list("en", 30_000) if word.isalpha()], object)
    words = english[np.exp(rng.uniform(0, np.log(len(english)), count)).astype(int) - 1]
    sentences = np.repeat(np.arange(count), lengths)[:count]
    tokens = pd.DataFrame({"token": range(count), "word": words, "sentence": sentences + 1})
    return Lexicon(pd.DataFrame(index=sorted(set(words))), tokens)


def extract(lexicon: Lexicon, runner, **shared) -> dict:
    """Run all layers and the surprisal, and give their models."""
    tables = {"gpt": {"layers": "all"}, "surprisal": {"output": "surprisal"}}
    sources = {
        name: parse_model(table | shared, key=name, folder=Path()) for name, table in tables.items()
    }
    models = read_models(sources, lexicon, 0, runner)
    runner.compute([model.stage for model in models.values()])
    return models


def extraction(count: int) -> Row:
    """The peer is loaded already, has its sentences sorted by length, and keeps nothing."""
    lexicon, runner = story(count), DirectRunner(workers=1)
    tokenizer = transformers.AutoTokenizer.from_pretrained(GPT, pad_token="<|endoftext|>")
    model = transformers.AutoModelForCausalLM.from_pretrained(GPT, use_cache=False)
    texts = tokenizer.bos_token + lexicon.tokens.groupby("sentence")["word"].agg(" ".join)
    ordered = sorted(texts, key=lambda text: len(tokenizer.tokenize(text)))
    torch.set_num_threads(1)

    @torch.inference_mode()
    def bare():
        for first in range(0, len(ordered), BATCH):
            batch = tokenizer(ordered[first : first + BATCH], padding=True, return_tensors="pt")
            model(**batch, output_hidden_states=True)

    peer_seconds, _ = timed(bare)
    seconds, models = timed(lambda: extract(lexicon, runner, huggingface=GPT))

    bits = runner.read(models["surprisal"].stage)["token_value"].values[0]
    errors = []
    for sentence, text in texts[:10].items():
        encoded = tokenizer(text, return_tensors="pt")
        with torch.inference_mode():
            log_p = model(**encoded).logits[0, :-1].log_softmax(1)
        own = -log_p.gather(1, encoded.input_ids[0, 1:, None]).numpy()[:, 0] / np.log(2)
        expected = pd.Series(own).groupby(encoded.word_ids()[1:]).sum()
        errors += [*np.abs(bits[lexicon.tokens["sentence"] == sentence] - expected)]
    work = f"GPT-2's 13 layers and surprisal, {count:,} words"
    note = f"Surprisal within {max(errors):.1g} bits"
    return Row(
        work, "A bare forward pass", peer_seconds, seconds, 1 / 1.2, max(errors) < 1e-3, note
    )


def wide(folder: Path, count: int) -> Row:
    """33 layers of 4,096 numbers, as in a 7B model, but with almost no weights between them."""
    config = transformers.LlamaConfig(
        hidden_size=4096,
        num_hidden_layers=32,
        num_attention_heads=1,
        head_dim=8,
        intermediate_size=8,
        vocab_size=1000,
    )
    transformers.LlamaForCausalLM(config).save_pretrained(folder / "wide")
    texts = story(count).tokens["word"].tolist()
    tokenizer = transformers.AutoTokenizer.from_pretrained(GPT)
    tokenizer.train_new_from_iterator([[" ".join(texts)]], 1000).save_pretrained(folder / "wide")
    idle, _ = isolated(_run_wide, folder, 10)
    peak, seconds = isolated(_run_wide, folder, count)
    note = f"Peak {byte_size(peak)}, of which torch and the weights take {byte_size(idle)}"
    work = f"33 layers of 4,096 numbers to disk, {count:,} words"
    return Row(work, "None", seconds, seconds, None, peak < 2e9, note)


def _run_wide(folder: Path, count: int) -> float:
    start = time.perf_counter()
    with open_run(folder / f"out{count}", base=folder, workers=1) as runner:
        extract(story(count), runner, huggingface=str(folder / "wide"), context="running")
    return time.perf_counter() - start
