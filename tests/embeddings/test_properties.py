import numpy as np
import pandas as pd
import pytest

from clusterrsa.errors import InputError
from clusterrsa.labelled.models import trial_features, word_similarity
from tests.embeddings.helpers import dataset, lexicon, of_events

WORDS = ["cat", "cart", "a"]
TABLE = lexicon(
    WORDS,
    count=[1, 10, 1000],
    Class=["Noun", "noun", "article"],
    rating=[1.5, np.nan, 0],
    slip=["1", "2", "x"],
)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({"property": "length"}, [0, -1, -2]),
        ({"property": "frequency"}, -np.log([1, 10, 1000])),
        ({"property": "count"}, [0, -9, -999]),
        ({"property": "count", "log": True}, -np.log([1, 10, 1000])),
        ({"property": "count", "measure": "same"}, [1, 0, 0]),
        ({"property": "class"}, [1, 1, 0]),
        ({"property": "spelling"}, [1, 3 / 4, 1 / 3]),
    ],
)
def test_similarity_to_the_first_word(table, expected):
    np.testing.assert_allclose(word_similarity(dataset(TABLE, **table), "m", WORDS)[0], expected)


def test_the_tables_own_column_wins():
    model = dataset(lexicon(["a", "b"], length=[0.25, 0.5]), property="length")
    assert model["value"].values.tolist() == [[0.25, 0.5]]


def test_a_word_with_no_value_is_left_out():
    assert list(dataset(TABLE, property="rating")["word"].values) == ["a", "cat"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"property": "slip"}, "the slip of 'a' is 'x'"),
        ({"property": "rating", "log": True}, "of 'a' is not above 0"),
        ({"property": "class", "log": True}, "log applies only to numbers"),
        ({"property": "ratings"}, "Did you mean 'rating'"),
    ],
)
def test_refusals(table, message):
    with pytest.raises(InputError, match=message):
        dataset(TABLE, **table)


def test_corpus_frequency_is_the_languages():
    model = dataset(lexicon(["the", "coronet"]), property="corpus_frequency")
    assert model["value"].round().values.tolist() == [[3, 8]]
    with pytest.raises(InputError, match="Set language"):
        dataset(lexicon(["Gabel", "Schrank"]), property="corpus_frequency")


FIRST = pd.DataFrame({"word": ["a", "b", "a"], "Cloze": [0, 0.5, 0.9], "part": list("NVV")})
SECOND = pd.DataFrame({"word": ["A", "b", "b"], "cloze": [0.9, np.nan, 0.7], "part": list("VVn")})


@pytest.mark.parametrize("tokens", [None, ("123", "345"), ("123", "121")])
def test_a_trial_column_is_each_trials_own_and_its_mean_is_the_words(tokens):
    subjects = [FIRST, SECOND.assign(word=["a", "b", "b"])]
    if tokens:
        subjects = [own.assign(token=list(t)) for own, t in zip(subjects, tokens, strict=True)]
    model = dataset(of_events(*subjects), property="cloze")
    np.testing.assert_allclose(model["value"], [[0.6, 0.6]])
    assert model.attrs["keys"] == (["token"] if tokens == ("123", "345") else ["word", "Cloze"])
    for events, expected in zip(subjects, ([0, 0.5, 0.9], [0.9, 0.7]), strict=True):
        values, items = trial_features(model, "m", events.dropna(), per_token=True)
        assert values[items, 0].tolist() == expected


def test_a_words_classes_count_by_their_shares():
    model = dataset(of_events(FIRST, SECOND), property="part")
    np.testing.assert_allclose(model["vector"][0], [[1 / 3, 2 / 3]] * 2, 1e-6)
