import numpy as np
import pytest
from scipy.spatial.distance import cosine

from clusterrsa.errors import InputError
from tests.embeddings.helpers import datasets, lexicon, story

STORY = story(["a b c a", "d b e"])


@pytest.mark.parametrize(
    ("context", "contexts"),
    [
        ("sentence", ["a", "ab", "abc", "abca", "d", "db"]),
        (2, ["a", "ab", "bc", "ca", "ad", "db"]),
    ],
)
def test_each_word_against_the_mean_of_its_context(context, contexts):
    found = datasets(STORY, d={"dissimilarity": "r", "context": context}, r={"random": 5})
    vector = found["r"]["vector"][0]
    expected = [
        cosine(vector.sel(word=word), vector.sel(word=list(before)).values.mean(0))
        for word, before in zip("bcadbe", contexts, strict=True)
    ]
    np.testing.assert_allclose(found["d"]["token_value"][0], [np.mean(expected), *expected], 1e-5)


def test_the_vectors_of_tokens_serve_too(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(2, 7, 3))
    np.savez(tmp_path / "v.npz", token=STORY.tokens["token"].tolist(), vectors=vectors)
    found = datasets(STORY, v={"path": tmp_path / "v.npz"}, d={"dissimilarity": "v:1"})
    assert found["d"]["token_value"][0, 3] == pytest.approx(
        cosine(vectors[1, 3], vectors[1, :3].mean(0))
    )


@pytest.mark.parametrize(
    ("asked", "base", "message"),
    [
        (STORY, "length", "has no vectors"),
        (STORY, "randum", "Did you mean 'random'"),
        (lexicon("ab"), "random", "do not say where they stand"),
    ],
)
def test_refusals(asked, base, message):
    with pytest.raises(InputError, match=message):
        datasets(
            asked, d={"dissimilarity": base}, random={"random": 3}, length={"property": "length"}
        )


def test_a_random_vector_follows_from_the_seed_and_the_word_alone():
    def vector(words, word, seed=0):
        return datasets(lexicon(words), seed, r={"random": 9})["r"]["vector"].sel(word=word).values

    np.testing.assert_array_equal(vector(["cat"], "cat"), vector(["a", "Cat"], "Cat"))
    for other in vector(["cat"], "cat", 1), vector(["a"], "a"), vector(["Cat", "cat"], "cat"):
        assert not np.allclose(vector(["cat"], "cat"), other)
