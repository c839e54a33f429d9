import gzip
from itertools import combinations

import numpy as np
import pytest
from gensim.models import KeyedVectors

from clusterrsa.embeddings.training import METHODS, corpus, train
from clusterrsa.errors import InputError
from tests.embeddings.helpers import by_word, dataset

TOPICS = [[chr(0x4E00 + 20 * topic + n) for n in range(10)] for topic in range(4)]
SMALL = {"size": 16, "min_count": 1}


def write_corpus(path, topics, extra=()):
    """Each sentence draws its words from one topic."""
    rng = np.random.default_rng(0)
    lines = [" ".join(rng.choice(topics[n % len(topics)], 8)) for n in range(2000)]
    path.write_text("\n".join([*extra, *lines]) + "\n", encoding="utf-8")
    return path


def unit_vectors(words, **table):
    vectors = np.array([by_word(dataset(words, **table))[word] for word in words])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("suffix", "workers"), [(".vec", 1), (".bin", 2)])
def test_planted_topics_are_recovered(tmp_path, method, suffix, workers):
    own = {"glove": {}, "fasttext": {"sample": 0, "buckets": 1000}}.get(method, {"sample": 0})
    text = write_corpus(tmp_path / "corpus.txt", TOPICS)
    out, *rest = train(
        text, tmp_path / f"v{suffix}", method=method, workers=workers, **SMALL, **own
    )
    vectors = unit_vectors([word for topic in TOPICS for word in topic], path=out)
    nearest = np.argsort(-vectors @ vectors.T, axis=1)[:, :10]
    assert (nearest // 10 == np.arange(40)[:, None] // 10).all()
    assert set(tmp_path.iterdir()) == {text, out, *rest}
    if suffix == ".vec":
        assert len(KeyedVectors.load_word2vec_format(out)) == 40


def test_cwe_uses_shared_characters_where_cbow_cannot(tmp_path):
    pairs = [["".join(pair) for pair in combinations(letters, 2)] for letters in TOPICS]
    rare = [word for topic in pairs for word in topic[:10]]
    # The rare words stand alone, so only their spelling ties them to a topic.
    text = write_corpus(tmp_path / "corpus.txt", [topic[10:] for topic in pairs], rare)

    def accuracy(words, **table):
        anchors = unit_vectors([topic[-1] for topic in pairs], **table)
        return np.mean((unit_vectors(words, **table) @ anchors.T).argmax(1) == np.arange(40) // 10)

    [cbow] = train(text, tmp_path / "cbow.vec", method="cbow", sample=0, **SMALL)
    cwe, characters = train(text, tmp_path / "cwe.vec", method="cwe", sample=0, **SMALL)
    assert accuracy(rare, path=cbow) < 0.5
    assert accuracy(rare, path=cwe) == 1
    assert accuracy([word[::-1] for word in rare], path=cwe, characters=characters) == 1


@pytest.mark.parametrize("method", ["cbow", "glove", "cwe"])
def test_one_worker_repeats_itself_however_the_corpus_was_saved(tmp_path, method):
    text = write_corpus(tmp_path / "corpus.txt", TOPICS)
    messy = b"\xef\xbb\xbf" + text.read_bytes().replace(b" ", b"\t ").replace(b"\n", b" \r\n\r\n")
    (tmp_path / "messy.gz").write_bytes(gzip.compress(messy))
    first, second, reseeded = (
        train(path, tmp_path / f"{n}.vec", method=method, epochs=1, seed=seed, **SMALL)[
            0
        ].read_bytes()
        for n, (path, seed) in enumerate([(text, 1), (tmp_path / "messy.gz", 1), (text, 2)])
    )
    assert first == second != reseeded


def test_a_vocabulary_too_large_for_memory_is_refused_before_training(tmp_path, monkeypatch):
    monkeypatch.setitem(METHODS, "glove", METHODS["glove"]._replace(copies=10**12))
    with pytest.raises(InputError, match=r"vectors need .* raise min_count"):
        train(write_corpus(tmp_path / "corpus.txt", TOPICS), tmp_path / "v.vec", method="glove")


def test_one_endless_line_loses_no_word(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "_LETTERS_AT_ONCE", 50)
    (tmp_path / "corpus.txt").write_text("Alpha beta gamma " * 100)
    training = corpus.Training(method="cbow", lowercase=True)
    prepared = corpus.prepare([tmp_path / "corpus.txt"], tmp_path, training)
    assert prepared.counts == {"alpha": 100, "beta": 100, "gamma": 100}


@pytest.mark.parametrize(
    ("out", "settings", "message"),
    [
        ("v.vec", {"method": "cbow", "x_max": 10}, "x_max applies only to glove"),
        ("v.vec", {"method": "cbow", "min_count": 10_000}, "lower min_count"),
        ("v.vec", {"method": "bert"}, "method: Input should be 'cbow'"),
        ("v.vec", {"method": "fasttext", "buckets": 10**8, "size": 4096}, "or lower buckets"),
        ("v.csv", {"method": "cbow"}, "end the name in"),
        ("corpus.txt", {"method": "cbow"}, "exists"),
    ],
)
def test_refusals_leave_nothing_behind(tmp_path, out, settings, message):
    text = write_corpus(tmp_path / "corpus.txt", TOPICS)
    with pytest.raises(InputError, match=message):
        train(text, tmp_path / out, **settings)
    assert list(tmp_path.iterdir()) == [text]
