import os
import socket
import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from clusterrsa.embeddings import costs
from clusterrsa.embeddings.source import Planning
from clusterrsa.errors import InputError
from tests.embeddings import networks
from tests.embeddings.helpers import dataset, datasets, lexicon, planned, source, story
from tests.embeddings.networks import BERT, GPT, START, torch, transformers

SENTENCES = ["The coronet was unmistakably bent.", "Holmes laughed, and left."]


@cache
def loaded(name):
    return networks.tokenizer(name), transformers.AutoModel.from_pretrained(networks.cached(name))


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


@pytest.mark.parametrize(("name", "opening"), [(GPT, START), (BERT, "")])
@pytest.mark.parametrize("context", ["sentence", "running"])
def test_vectors_equal_transformers_own(name, opening, context):
    texts = SENTENCES if context == "sentence" else [" ".join(SENTENCES)]
    expected = [pieces.mean(1) for text in texts for pieces in own_vectors(name, text, opening)]
    model = dataset(story(SENTENCES), huggingface=name, layers="all", context=context)
    assert list(model["model"].values) == [*(f"m:{n}" for n in range(7)), "m:mean"]
    np.testing.assert_allclose(model["token_vector"][:7], np.stack(expected, 1), atol=2e-4)
    previews = [plan.preview for plan in planned(story(SENTENCES), huggingface=name, layers="all")]
    assert dict(model.sizes) == {**previews[0].sizes, "model": len(previews)}
    assert model.attrs["bidirectional"] == (name == BERT)


@pytest.mark.parametrize(("pooling", "piece"), [("first", 0), ("last", -1)])
def test_pooling_without_a_start_token(pooling, piece):
    expected = [pieces[-1, piece] for pieces in own_vectors(GPT, SENTENCES[0])]
    table = {"huggingface": GPT, "layers": -1, "pooling": pooling, "start_token": False}
    np.testing.assert_allclose(
        dataset(story(SENTENCES[:1]), **table)["token_vector"][0], expected, atol=2e-4
    )


# Each of these words is one piece. Windows of 8 words start at words 0, 4, 8, 12 and 13.
LONG = (
    "we saw a small red house near the old mill and then went home to eat some bread with our tea"
)


@pytest.mark.parametrize(
    ("name", "window", "opening", "starts"),
    [
        (GPT, 9, START, {0: 0, 7: 0, 8: 4, 11: 4, 12: 8, 20: 13}),
        (BERT, 10, "", {0: 0, 5: 0, 7: 4, 9: 4, 11: 8, 20: 13}),
    ],
)
def test_text_longer_than_the_window(name, window, opening, starts, monkeypatch):
    monkeypatch.setattr(costs, "_PORTION_LOADINGS", 0)
    monkeypatch.setattr(costs, "_PORTION_SECONDS", 0)
    monkeypatch.setattr(costs, "_PORTION_READINGS", 11)
    model = dataset(story([LONG]), huggingface=name, layers=-1, window=window)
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
    model = dataset(story([LONG]), huggingface=saved, layers="all")
    assert model["token_vector"].shape == (3, 21, 8)
    with pytest.raises(InputError, match="at most 16 pieces"):
        dataset(story([LONG]), huggingface=saved, window=17)


def test_layers_of_different_widths(tmp_path):
    sizes = {"hidden_size": 16, "word_embed_proj_dim": 8, "ffn_dim": 8, "num_attention_heads": 2}
    config = transformers.OPTConfig(num_hidden_layers=2, do_layer_norm_before=False, **sizes)
    network = networks.saved(tmp_path, transformers.OPTForCausalLM, config)
    found = datasets(story(["We ran home"]), m={"huggingface": tmp_path, "layers": "all"})
    _, states, _ = networks.forward(network, START + "We ran home")
    assert [layer.shape[1] for layer in states] == [16, 16, 8]
    for model, expected in zip(found.values(), [*states, np.mean(states[:2], 0)], strict=True):
        np.testing.assert_allclose(model["token_vector"][0], expected[1:], atol=1e-5)


def test_a_hub_model_keeps_to_the_commit_that_was_first_used(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    home, commits = tmp_path / "models--lab--tiny", {}
    (home / "refs").mkdir(parents=True)
    for commit in ("a" * 40, "b" * 40):
        networks.tiny_gpt(home / "snapshots" / commit)
        (home / "refs/main").write_text(commit)
        pinned = source(huggingface="lab/tiny").pinned("m", commits)
        [plan] = pinned.plan("m", Planning(story(["A cat."])))
        assert plan.facts["commit"] == "a" * 40
    assert source(huggingface="lab/tiny").pinned("m", {}).revision == "b" * 40


def test_absent_weights_are_not_made_up(saved):
    config = saved / "config.json"
    config.write_text(
        config.read_text().replace('"num_hidden_layers": 1', '"num_hidden_layers": 2')
    )
    with pytest.raises(InputError, match="lacks the weights"):
        dataset(story(SENTENCES), huggingface=saved)
    (saved / "model.safetensors").unlink()
    with pytest.raises(InputError, match="holds no weights"):
        dataset(story(SENTENCES), huggingface=saved)


def test_a_model_of_another_script_is_refused(saved):
    with pytest.raises(InputError, match="does not know '龘'"):
        dataset(lexicon(["龘", "cat"]), huggingface=saved, context="none")


def test_a_fetched_model_is_planned_offline_and_without_torch():
    loaded(BERT)
    script = f"""
import sys
from tests.embeddings.helpers import planned, story
asked = story(["A cat."])
print(planned(asked, huggingface="{BERT}")[0].preview.sizes["feature"], "torch" in sys.modules)
try:
    planned(asked, huggingface="not/fetched")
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
    assert dataset(story(["A cat."]), huggingface=BERT)["token_vector"].shape == (1, 2, 384)
    assert not attempts
