import json

import h5py
import numpy as np
import pytest

from clusterrsa.embeddings import costs
from clusterrsa.embeddings.contextual import lstm
from clusterrsa.errors import InputError
from tests.embeddings.helpers import dataset, lexicon, of_tokens, planned, story

SENTENCES = ["The cat sat .", "A dog barked at the cat twice .", "No .", "The end came soon ."]


@pytest.fixture(scope="module")
def folder(real_data):
    return real_data / "elmo"


def spoken(sentences):
    tokens = story(sentences).tokens
    return of_tokens(tokens.assign(word=tokens["text"]))


def reference(folder, stream):
    sentences = json.loads((folder / "sentences.json").read_text())[stream]
    with h5py.File(folder / f"lm_embeddings_{stream}.hdf5") as file:
        return sentences, [np.hstack(file[str(n)][()]) for n in range(len(sentences))]


@pytest.mark.parametrize("stream", range(3))
def test_running_context_matches_the_reference(folder, stream):
    sentences, expected = reference(folder, stream)
    model = dataset(spoken(sentences), elmo=folder, layers=2, context="running")
    np.testing.assert_allclose(model["token_vector"][0], np.vstack(expected), atol=1e-5, rtol=0)


def test_sentence_context_matches_the_references_first_sentences(folder):
    streams = [reference(folder, stream) for stream in range(3)]
    model = dataset(spoken([sentences[0] for sentences, _ in streams]), elmo=folder, layers=-1)
    expected = np.vstack([vectors[0] for _, vectors in streams])
    np.testing.assert_allclose(model["token_vector"][0], expected, atol=1e-5, rtol=0)


def test_layers_their_mean_and_word_averages(folder):
    asked = story(SENTENCES)
    model = dataset(asked, elmo=folder / "lm_weights.hdf5", layers="all")
    assert list(model["model"].values) == ["m:0", "m:1", "m:2", "m:mean"]
    vectors = model["token_vector"]
    np.testing.assert_allclose(vectors[3], vectors[:3].mean("model"), atol=1e-6)
    np.testing.assert_array_equal(dataset(asked, elmo=folder)["token_vector"][0], vectors[3])
    cats = vectors.sel(token=["1:2", "2:6"]).values
    np.testing.assert_allclose(model["vector"].sel(word="cat"), cats.mean(1), atol=1e-6)
    assert np.allclose(*cats[0]) and not np.allclose(*cats[1])
    preview = planned(asked, elmo=folder, layers="all")[1].preview
    assert all(np.array_equal(preview[dim], model[dim]) for dim in ("word", "token", "feature"))
    assert model.attrs["bidirectional"]


def test_controls(folder):
    cut = dataset(story(SENTENCES[:2]), elmo=folder, context=1)
    expected = dataset(story(["A dog"]), elmo=folder)["token_vector"][0, 1]
    np.testing.assert_allclose(cut["token_vector"].sel(token="2:2")[0], expected, atol=1e-5)
    assert not cut.attrs["bidirectional"]
    first, again = (dataset(story(["A dog"]), elmo=folder, untrained=True) for _ in range(2))
    assert first.identical(again) and not np.allclose(first["token_vector"][0, 1], expected, 0.1)


def test_batches_and_portions_change_nothing(folder, monkeypatch):
    whole = dataset(story(SENTENCES), elmo=folder)
    monkeypatch.setattr(costs, "_ELMO_PORTION", 3)
    monkeypatch.setattr(lstm, "_ROWS_AT_ONCE", 2)
    batched = dataset(story(SENTENCES), elmo=folder)
    np.testing.assert_allclose(batched["token_vector"], whole["token_vector"], atol=1e-5)


def test_a_transcript_supplies_the_words_without_events(folder, tmp_path):
    (tmp_path / "story.txt").write_text("\n".join(SENTENCES).replace(" .", "."))
    tokens = story(SENTENCES).tokens.query("word in ['cat', 'end']")[["token", "word"]]
    sparse = dataset(of_tokens(tokens), elmo=folder, transcript=tmp_path / "story.txt")
    full = dataset(story(SENTENCES), elmo=folder).sel(token=sparse["token"])
    np.testing.assert_allclose(sparse["token_vector"], full["token_vector"], atol=1e-5)


def test_words_without_context(folder):
    asked = lexicon(["Katze", "Hund"], gloss=["cat", "dog"])
    model = dataset(asked, elmo=folder, context="none", column="gloss", layers=[2, 0])
    expected = dataset(story(["dog", "cat"]), elmo=folder, layers=[2, 0])
    assert "token" not in model.dims and list(model["model"].values) == ["m:2", "m:0"]
    np.testing.assert_allclose(model["vector"], expected["token_vector"], atol=1e-6)
    with pytest.raises(InputError, match='context = "none"'):
        dataset(asked, elmo=folder)


def test_mistakes_are_caught_before_the_work(folder, tmp_path):
    options = json.loads((folder / "options.json").read_text())
    options["lstm"]["dim"] = 32
    (tmp_path / "options.json").write_text(json.dumps(options))
    (tmp_path / "weights.hdf5").write_bytes((folder / "lm_weights.hdf5").read_bytes()[:9000])
    for table, message in [
        ({"elmo": folder, "layers": 3}, "3 is not among its layers, 0 to 2"),
        ({"elmo": folder, "options": tmp_path / "options.json"}, "does not fit its options"),
        ({"elmo": folder, "options": folder / "sentences.json"}, "does not hold ELMo's options"),
        ({"elmo": tmp_path}, "is damaged"),
        ({"elmo": tmp_path / "absent"}, "is no weights file"),
    ]:
        with pytest.raises(InputError, match=message):
            planned(story(SENTENCES), **table)
