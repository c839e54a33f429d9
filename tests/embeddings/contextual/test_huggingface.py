import os
import socket
import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from clusterrsa.embeddings.contextual import huggingface
from clusterrsa.errors import InputError
from tests.embeddings.helpers import block, lexicon, source, story

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

GPT, BERT = "distilbert/distilgpt2", "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = ["The coronet was unmistakably bent.", "Holmes laughed, and left."]


@cache
def loaded(name):
    folder = source(huggingface=name).network("m").folder
    return transformers.AutoTokenizer.from_pretrained(
        folder
    ), transformers.AutoModel.from_pretrained(folder)


def own_vectors(name, text, opening=""):
    """For each word of a text, transformers' states (layer, piece, feature)."""
    tokenizer, model = loaded(name)
    encoded = tokenizer(opening + text, return_tensors="pt")
    with torch.no_grad():
        states = torch.cat(model(**encoded, output_hidden_states=True).hidden_states).numpy()
    start = len(opening)
    for word in text.split():
        letters = range(start, start + len(word.rstrip(".,")))
        yield states[:, sorted({encoded.char_to_token(letter) for letter in letters})]
        start += len(word) + 1


@pytest.mark.parametrize(("name", "opening"), [(GPT, "<|endoftext|>"), (BERT, "")])
@pytest.mark.parametrize("context", ["sentence", "running"])
def test_vectors_equal_transformers_own(name, opening, context):
    texts = SENTENCES if context == "sentence" else [" ".join(SENTENCES)]
    expected = [pieces.mean(1) for text in texts for pieces in own_vectors(name, text, opening)]
    model = block(story(SENTENCES), huggingface=name, layers="all", context=context)
    assert list(model["model"].values) == [*(f"m:{n}" for n in range(7)), "m:mean"]
    np.testing.assert_allclose(model["token_vector"][:7], np.stack(expected, 1), atol=2e-4)
    preview = source(huggingface=name, layers="all").preview("m", story(SENTENCES))
    assert dict(preview.sizes) == dict(model.sizes)


@pytest.mark.parametrize(("pooling", "piece"), [("first", 0), ("last", -1)])
def test_pooling_without_a_start_token(pooling, piece):
    expected = [pieces[-1, piece] for pieces in own_vectors(GPT, SENTENCES[0])]
    table = {"huggingface": GPT, "layers": -1, "pooling": pooling, "start_token": False}
    np.testing.assert_allclose(
        block(story(SENTENCES[:1]), **table)["token_vector"][0], expected, atol=2e-4
    )


# Each of these words is one piece. Windows of 8 words start at words 0, 4, 8, 12 and 13.
LONG = (
    "we saw a small red house near the old mill and then went home to eat some bread with our tea"
)


@pytest.mark.parametrize(
    ("name", "window", "opening", "starts"),
    [
        (GPT, 9, "<|endoftext|>", {0: 0, 7: 0, 8: 4, 11: 4, 12: 8, 20: 13}),
        (BERT, 10, "", {0: 0, 5: 0, 7: 4, 9: 4, 11: 8, 20: 13}),
    ],
)
def test_text_longer_than_the_window(name, window, opening, starts, monkeypatch):
    monkeypatch.setattr(huggingface, "_STEP", 11)
    model = block(story([LONG]), 1e-9, huggingface=name, layers=-1, window=window)
    for position, start in starts.items():
        text = " ".join(LONG.split()[start : start + 8])
        tokenizer, network = loaded(name)
        ids = tokenizer(opening + " " * (start > 0) + text, return_tensors="pt")
        with torch.no_grad():
            expected = network(**ids).last_hidden_state[0, 1 + position - start]
        np.testing.assert_allclose(model["token_vector"][0, position], expected, atol=2e-4)


@pytest.fixture
def saved(tmp_path):
    """A tiny model in a folder, with a limit of 16 positions."""
    tokenizer, _ = loaded(BERT)
    sizes = {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 8}
    config = transformers.RobertaConfig(
        vocab_size=len(tokenizer), num_hidden_layers=1, max_position_embeddings=16, **sizes
    )
    transformers.RobertaModel(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    return tmp_path


def test_a_folder_and_the_models_own_limit(saved):
    model = block(story([LONG]), huggingface=saved, layers="all")
    assert model["token_vector"].shape == (3, 21, 8)
    with pytest.raises(InputError, match="at most 16 pieces"):
        block(story([LONG]), huggingface=saved, window=17)


def test_absent_weights_are_not_made_up(saved):
    config = saved / "config.json"
    config.write_text(
        config.read_text().replace('"num_hidden_layers": 1', '"num_hidden_layers": 2')
    )
    with pytest.raises(InputError, match="lacks the weights"):
        block(story(SENTENCES), huggingface=saved)
    (saved / "model.safetensors").unlink()
    with pytest.raises(InputError, match="holds no weights"):
        block(story(SENTENCES), huggingface=saved)


def test_a_model_of_another_script_is_refused(saved):
    with pytest.raises(InputError, match="does not know '龘'"):
        block(lexicon(["龘", "cat"]), huggingface=saved, context="none")


def test_a_fetched_model_is_planned_offline_and_without_torch():
    loaded(BERT)
    script = f"""
import sys
from tests.embeddings.helpers import source, story
asked = story(["A cat."])
print(source(huggingface="{BERT}").preview("m", asked).sizes["feature"], "torch" in sys.modules)
try:
    source(huggingface="not/fetched").preview("m", asked)
except ValueError as error:
    print(error)
"""
    offline = {**os.environ, "HF_HUB_OFFLINE": "1"}
    output = subprocess.check_output([sys.executable, "-c", script], env=offline, text=True)
    assert output.startswith("384 False") and "where there is internet" in output


def test_a_fetched_model_runs_without_the_network(monkeypatch):
    loaded(BERT)
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address) or [])
    assert block(story(["A cat."]), huggingface=BERT)["token_vector"].shape == (1, 2, 384)
    assert not attempts
