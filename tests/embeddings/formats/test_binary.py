import gzip
from pathlib import Path

import pytest
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors
from gensim.test.utils import datapath

from clusterrsa.embeddings.formats import read_vectors
from clusterrsa.errors import InputError
from tests.embeddings.helpers import assert_vectors, dataset

UNSEEN = ["zzyzx", "přílišžluťoučký", "猫咪", "q"]


@pytest.mark.parametrize(
    "name",
    [
        "lee_fasttext.bin",
        "lee_fasttext_new.bin",
        "non_ascii_fasttext.bin",
        "crime-and-punishment.bin",
    ],
)
def test_fasttext_equals_gensim_for_seen_and_unseen_words(name):
    vectors = load_facebook_vectors(datapath(name))
    seen = [word for word in vectors.index_to_key[::5] if word != "</s>"]
    words = [*seen, vectors.index_to_key[-1], *UNSEEN]
    expected = {word: vectors[word] for word in words}
    assert_vectors(dataset(expected, path=datapath(name)), expected, atol=1e-6)


def test_compressed_fasttext(tmp_path):
    plain = Path(datapath("lee_fasttext_new.bin"))
    (tmp_path / "m.bin.gz").write_bytes(gzip.compress(plain.read_bytes(), 1))
    words = ["the", *UNSEEN]
    assert dataset(words, path=tmp_path / "m.bin.gz").identical(dataset(words, path=plain))


@pytest.mark.parametrize("name", ["lee_fasttext_new.bin", "euclidean_vectors.bin"])
@pytest.mark.parametrize("share", [0.0002, 0.01, 0.3, 0.55])
def test_a_file_cut_short_is_refused(tmp_path, name, share):
    content = Path(datapath(name)).read_bytes()
    (tmp_path / name).write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match="download it again"):
        dataset(["the"], path=tmp_path / name)


def test_word2vec_whose_header_counts_too_few(tmp_path):
    path = Path(datapath("euclidean_vectors.bin"))
    vectors = KeyedVectors.load_word2vec_format(path, binary=True)
    assert_vectors(dataset(["the"], path=path), {"the": vectors["the"]})
    (tmp_path / "v.bin").write_bytes(b"5 10\n" + path.read_bytes().partition(b"\n")[2])
    with pytest.raises(InputError, match="announces 5 words"):
        dataset(["the"], path=tmp_path / "v.bin")


def test_a_file_of_zeros_is_no_empty_fasttext_model(tmp_path):
    (tmp_path / "model.bin").write_bytes(bytes(5000))
    with pytest.raises(InputError, match="begins with zeros"):
        read_vectors(tmp_path / "model.bin", ["cat"])
