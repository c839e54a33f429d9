import numpy as np
import pytest

from clusterrsa.errors import InputError
from clusterrsa.labelled.models import word_similarity
from tests.embeddings.helpers import block, lexicon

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
    np.testing.assert_allclose(word_similarity(block(TABLE, **table), "m", WORDS)[0], expected)


def test_the_tables_own_column_wins():
    model = block(lexicon(["a", "b"], length=[0.25, 0.5]), property="length")
    assert model["value"].values.tolist() == [[0.25, 0.5]]


def test_a_word_with_no_value_is_left_out():
    assert list(block(TABLE, property="rating")["word"].values) == ["a", "cat"]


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
        block(TABLE, **table)
