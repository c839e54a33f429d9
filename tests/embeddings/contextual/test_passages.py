import numpy as np
import pandas as pd
import pytest

from clusterrsa.embeddings.contextual.passages import (
    Passage,
    joined,
    rebuild,
    story_tokens,
    with_earlier_words,
)
from clusterrsa.errors import InputError
from tests.embeddings.helpers import story


def pieces(passage):
    return [passage.text[start:stop] for start, stop in passage.spans]


def test_treebank_tokens_are_written_as_prose():
    [passage] = rebuild(
        story_tokens(story(["\"I did n't see Tom 's dog,\" he said ."]).tokens), "m"
    )
    assert passage.text == "\"I didn't see Tom's dog,\" he said."
    assert pieces(passage) == ["I", "did", "n't", "see", "Tom", "'s", "dog", "he", "said", "."]


def test_chinese_is_written_without_spaces():
    [passage] = rebuild(story_tokens(story(["我们 喜欢 fMRI 研究"]).tokens), "m")
    assert (passage.text, pieces(passage)) == (
        "我们喜欢 fMRI 研究",
        ["我们", "喜欢", "fMRI", "研究"],
    )


def test_a_story_in_capitals_is_read_in_lower_case():
    assert rebuild(story_tokens(story(["IT RAINED"]).tokens), "m")[0].text == "it rained"


def test_positions_set_the_order_within_a_sentence():
    tokens = story(["a b c", "d e"]).tokens.iloc[[2, 0, 4, 1, 3]].drop(columns="text")
    assert [passage.text for passage in rebuild(story_tokens(tokens), "m")] == ["a b c", "d e"]


def test_sentence_numbers_may_start_again_in_a_second_story():
    tokens = pd.concat([story(["a b", "c"]).tokens, story(["d e"]).tokens]).assign(token=range(5))
    assert [passage.text for passage in rebuild(story_tokens(tokens), "m")] == ["a b", "c", "d e"]


@pytest.mark.parametrize(
    ("kept", "first_after_gap"),
    [("a b c e f g h", "e"), ("b c d e f g h", "b"), ("a b c d e f h", "h"), ("f h", "f")],
)
def test_any_gap_in_the_positions_is_refused(kept, first_after_gap):
    tokens = story(["a b c d e f", "g h"]).tokens
    with pytest.raises(InputError, match=f"lack what comes before '{first_after_gap}'"):
        rebuild(story_tokens(tokens[tokens["word"].isin(kept.split())]), "m")


@pytest.mark.parametrize("positions", [[0, 1, 0, 1], [1, 2, 3, 4], [0, 1, 2, 3], [np.nan] * 4])
def test_positions_may_count_from_zero_or_through_the_story(positions):
    tokens = story(["a b", "c d"]).tokens.assign(position=positions)
    assert [passage.text for passage in rebuild(story_tokens(tokens), "m")] == ["a b", "c d"]


def test_exactly_so_many_earlier_words():
    whole = joined(rebuild(story_tokens(story(["We ran.", "\"I did n't , Tom"]).tokens), "m"))
    texts = {n: [passage.text for passage in with_earlier_words(whole, n)] for n in (0, 2)}
    assert texts[0][:5] == ["We", " ran", ' "I', " did", "n't"]
    assert texts[2][:5] == ["We", "We ran", 'We ran. "I', ' ran. "I did', " \"I didn't"]
    assert texts[2][-1] == " didn't, Tom"
    assert [pieces(passage)[0] for passage in with_earlier_words(whole, 2)] == pieces(whole)


def test_words_that_only_the_transcript_has_count_as_context():
    whole = Passage("one two - three four", ("k",), ((16, 20),))
    assert with_earlier_words(whole, 2)[0].text == " two - three four"


def test_events_without_sentences_are_refused():
    tokens = story(["a b c d e f g"]).tokens
    with pytest.raises(InputError, match=r"'a' \(token 1:1\) has no `sentence`"):
        rebuild(story_tokens(tokens.drop(columns="sentence")), "m")
