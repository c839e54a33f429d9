"""Surprisal and entropy, against transformers' own probabilities."""

import numpy as np
import pytest

from clusterrsa.embeddings import costs
from clusterrsa.embeddings.source import Planning
from clusterrsa.errors import InputError
from tests.embeddings.helpers import dataset, datasets, lexicon, planned, source, story
from tests.embeddings.networks import BERT, START, forward, piece_bits, tiny_gpt, tokenizer

SENTENCES = ["The coronet was unmistakably bent.", "Holmes laughed, and left."]
LONG = "we saw a small red house near the old mill and then went home"


@pytest.fixture(scope="module")
def gpt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpt")
    return folder, tiny_gpt(folder)


def values(asked, gpt, output="surprisal", **table):
    return dataset(asked, huggingface=gpt[0], output=output, **table)["token_value"].values[0]


def pieces_of_words(text):
    """For each word of a text that follows the start token, the positions of its pieces."""
    encoded, start = tokenizer()(START + text), len(START)
    for word in text.split():
        letters = range(start, start + len(word.rstrip(".,")))
        yield np.array(sorted({encoded.char_to_token(letter) for letter in letters}))
        start += len(word) + 1


@pytest.mark.parametrize("context", ["sentence", "running"])
def test_surprisal_and_entropy_equal_transformers_own(gpt, context):
    surprisal, entropy = [], []
    for text in SENTENCES if context == "sentence" else [" ".join(SENTENCES)]:
        bits, (_, _, p) = piece_bits(gpt[1], START + text), forward(gpt[1], START + text)
        for pieces in pieces_of_words(text):
            surprisal.append(bits[pieces - 1].sum())
            entropy.append(-p[pieces[0] - 1] @ np.log2(p[pieces[0] - 1]))
    tables = {
        output: {"huggingface": gpt[0], "output": output, "context": context}
        for output in ("surprisal", "entropy")
    }
    found = datasets(story(SENTENCES), **tables)
    np.testing.assert_allclose(found["surprisal"]["token_value"][0], surprisal, atol=1e-3)
    np.testing.assert_allclose(found["entropy"]["token_value"][0], entropy, atol=1e-3)


def test_every_piece_counts_once_where_tokens_share_one_or_a_space_stands_alone(gpt):
    found = values(story(["I did n't say 龘 can not"]), gpt)
    assert found.sum() == pytest.approx(piece_bits(gpt[1], START + "I didn't say 龘 can not").sum())


def test_a_long_text_is_windowed_however_it_is_cut_into_portions(gpt, monkeypatch):
    words = LONG.split()
    monkeypatch.setattr(costs, "_FLOPS", 1e3)
    monkeypatch.setattr(costs, "_PORTION_READINGS", 1)
    table = {"huggingface": gpt[0], "output": "surprisal", "window": 9}
    assert len(planned(story([" ".join(words)]), **table)[0].stage.inputs["portions"]) > 2
    found = values(story([" ".join(words)]), gpt, window=9)
    # Each word is one piece, and windows of 8 start at words 0, 4 and 6.
    for position, start in {3: 0, 7: 0, 8: 4, 11: 4, 13: 6}.items():
        text = START + " " * (start > 0) + " ".join(words[start : position + 1])
        assert found[position] == pytest.approx(piece_bits(gpt[1], text)[-1], abs=1e-3)


def test_the_leading_space_correction(gpt):
    text = "The coronet bent, and broke"
    _, _, p = forward(gpt[1], START + text)
    pieces = tokenizer().convert_ids_to_tokens(range(p.shape[1]))
    space = p[:, [piece.startswith("Ġ") for piece in pieces]].sum(1)
    boundary = space + p[:, tokenizer().eos_token_id]
    expected = values(story([text]), gpt)
    for word, own in enumerate(pieces_of_words(text)):
        before = boundary[own[0] - 1] if word else 1 - space[0]
        after = 1 if text.split()[word].endswith(",") else boundary[own[-1]]
        expected[word] += np.log2(before / after)
    table = {"leading_space_correction": True}
    np.testing.assert_allclose(values(story([text]), gpt, **table), expected, atol=1e-3)
    cut = values(story([text]), gpt, context=20, **table)
    np.testing.assert_allclose(cut, expected, atol=1e-3)


def test_a_sweep_reads_exactly_so_many_words(gpt):
    words = " ".join(SENTENCES).split()
    found = datasets(
        story(SENTENCES),
        s={"huggingface": gpt[0], "output": "surprisal", "context": [0, 3]},
        v={"huggingface": gpt[0], "layers": [1, 2], "context": [0, 3]},
    )
    assert list(found)[:4] == ["s:context0", "s:context3", "v:context0:1", "v:context0:2"]
    for count in (0, 3):
        text = START + " " + " ".join(words[7 - count : 8])
        assert text.endswith(" and")
        surprisal = found[f"s:context{count}"]["token_value"][0, 7]
        assert surprisal == pytest.approx(piece_bits(gpt[1], text)[-1], abs=1e-3)
        vector = found[f"v:context{count}:1"]["token_vector"][0, 7]
        np.testing.assert_allclose(vector, forward(gpt[1], text)[1][1][-1], atol=1e-4)
    with pytest.raises(InputError, match=r"its context make \d+ pieces, and a window takes 5"):
        values(story(SENTENCES), gpt, context=4, window=6)


def test_vectors_and_predictions_share_one_pass(gpt):
    tables = {
        "surprisal": {"output": "surprisal"},
        "vectors": {"layers": "all"},
        "entropy": {"output": "entropy"},
        "untrained": {"output": "surprisal", "untrained": True},
    }
    sources = {name: source(huggingface=gpt[0], **table) for name, table in tables.items()}
    planning = Planning(story(SENTENCES), 0, sources)
    passes = {
        name: {
            stage for plan in own.plan(name, planning) for stage in plan.stage.inputs["portions"]
        }
        for name, own in sources.items()
    }
    assert passes["surprisal"] == passes["vectors"] == passes["entropy"] != passes["untrained"]
    assert len(passes["vectors"]) == 1


def test_without_a_start_token_the_first_word_has_no_surprisal(gpt):
    model = dataset(story(["We ran"]), huggingface=gpt[0], output="surprisal", start_token=False)
    assert model["token"].values.tolist() == ["1:2"]
    assert model["token_value"].item() == pytest.approx(piece_bits(gpt[1], "We ran")[0], abs=1e-3)


def test_a_word_alone_has_its_leading_space(gpt):
    model = dataset(lexicon(["coronet"]), huggingface=gpt[0], context="none", layers=-1)
    _, states, _ = forward(gpt[1], START + " coronet")
    np.testing.assert_allclose(model["vector"][0, 0], states[-1][1:].mean(0), atol=1e-4)


def test_the_untrained_network_follows_its_seed_and_not_its_company(gpt):
    table, asked = {"huggingface": gpt[0], "untrained": True}, story(SENTENCES)
    alone = datasets(asked, m=table)["m"]["token_vector"]
    beside = datasets(asked, m=table, s={**table, "output": "surprisal"})["m"]["token_vector"]
    np.testing.assert_allclose(alone, beside, atol=1e-5)
    other = datasets(asked, seed=1, m=table)["m"]["token_vector"]
    assert not np.allclose(alone, other, atol=0.1)


def test_half_precision_is_near_single(gpt):
    single, half = (values(story(SENTENCES), gpt, precision=p) for p in ("single", "half"))
    assert 0 < np.abs(single - half).max() < 0.05 * single.max()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"huggingface": BERT, "output": "surprisal"}, "needs a causal model.*BertModel"),
        ({"output": "entropy", "layers": 1}, "has no layers"),
        ({"leading_space_correction": True}, 'needs output = "surprisal"'),
        ({"context": 64}, "do not fit in a window of 64"),
        ({"context": [2, -1]}, "-1 is no context"),
        ({"context": []}, "is no context"),
        ({"seed": 1}, "only with untrained"),
    ],
)
def test_mistakes_are_refused_before_the_network_is_loaded(gpt, table, message):
    with pytest.raises(InputError, match=message):
        planned(story(SENTENCES), **{"huggingface": gpt[0], **table})
