import numpy as np
import pandas as pd
import pytest
import xarray as xr
from gensim.models import KeyedVectors, Word2Vec

from clusterrsa.embeddings import given_model
from clusterrsa.errors import InputError
from clusterrsa.labelled.models import word_similarity
from clusterrsa.study.words import WordSettings, gather_vocabulary
from tests.embeddings.helpers import assert_vectors, lexicon, planned, story

WORDS = ["dog", "PARIS", "cat", "Cat"]
VECTORS = np.random.default_rng(0).normal(size=(4, 3)).astype(np.float32)
ASKED = lexicon(["Cat", "Dog", "paris", "absent"])


def keyed():
    vectors = KeyedVectors(3)
    vectors.add_vectors(WORDS, VECTORS)
    return vectors


@pytest.mark.parametrize(
    "given",
    [
        keyed(),
        (WORDS, VECTORS),
        dict(zip(WORDS, VECTORS.tolist(), strict=True)),
        pd.DataFrame(VECTORS, WORDS),
        pd.DataFrame(VECTORS).assign(word=WORDS),
        xr.DataArray(VECTORS.T, {"word": WORDS}, ("dimension", "word")),
    ],
    ids=lambda given: type(given).__name__,
)
def test_every_form_gives_the_same_vectors(given):
    expected = {"Cat": VECTORS[3], "Dog": VECTORS[0], "paris": VECTORS[1]}
    assert_vectors(given_model("m", given, ASKED), expected)


def test_a_whole_gensim_model():
    model = Word2Vec([WORDS], vector_size=3, min_count=1, epochs=1, workers=1)
    assert given_model("m", model, ASKED).identical(given_model("m", model.wv, ASKED))


def test_similarities():
    frame = pd.DataFrame(np.corrcoef(VECTORS), WORDS, WORDS)
    for given in (frame.iloc[::-1], xr.DataArray(frame, dims=("word", "other_word"))):
        similarity = word_similarity(given_model("m", given, ASKED), "m", ["Dog", "Cat"])
        assert similarity[0, 1] == pytest.approx(frame.loc["dog", "Cat"])


def test_tokens():
    given = xr.DataArray(VECTORS[:3], {"token": ["1:3", "1:2", "1:1"]}, ("token", "feature"))
    model = given_model("m", given, story(["a b a"]))
    np.testing.assert_array_equal(model["token_vector"][0], VECTORS[2::-1])
    assert_vectors(model, {"a": VECTORS[[0, 2]].mean(0), "b": VECTORS[1]})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (VECTORS, r"Pass \(words, array\)"),
        (pd.DataFrame(VECTORS), r"Pass \(words, array\)"),
        ((WORDS[:3], VECTORS), "3 words but 4 vectors"),
        (xr.DataArray(VECTORS, dims=("word", "feature")), "as coordinates"),
        ({"cat": [1, 2], "dog": [1]}, "as many for every word"),
        ({"cat": [[[1]]], "dog": [[[2]]]}, "a vector for each word"),
        ({"cat": [1, np.nan]}, "'Cat' holds NaN"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(InputError, match=message):
        given_model("m", given, ASKED)


def test_subjects_whose_tokens_name_different_words_are_refused():
    heard = [
        xr.Dataset(coords={"word": ("trial", words), "token": ("trial", ["1", "2"])})
        for words in (["a", "b"], ["A", "b"], ["a", "c"])
    ]
    given = xr.DataArray(VECTORS[:2], {"token": ["1", "2"]}, ("token", "feature"))
    agreed = gather_vocabulary(heard[:2], WordSettings()).lexicon
    assert given_model("m", given, agreed).sizes["token"] == 2
    clashing = gather_vocabulary(heard, WordSettings()).lexicon
    with pytest.raises(InputError, match="one token to different words"):
        given_model("m", given, clashing)
    with pytest.raises(InputError, match="token 2 is 'b' in one trial and 'c' in another"):
        planned(clashing, elmo="weights.hdf5")


@pytest.mark.parametrize(
    "given",
    [
        {"a": 0, "b": 2, "c": 3},
        {"a": [0], "b": [2], "c": [3]},
        pd.Series([0, 2, 3], list("abc")),
        xr.DataArray([0, 2, 3], {"word": list("abc")}),
        xr.DataArray([[0], [2], [3]], {"token": ["1:1", "1:2", "1:3"]}, ("token", "feature")),
    ],
)
def test_single_numbers_are_compared_by_their_difference(given):
    model = given_model("m", given, story(["a b c"]))
    assert word_similarity(model, "m", ["a"], list("abc")).tolist() == [[0, -2, -3]]
