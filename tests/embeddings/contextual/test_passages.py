import pandas as pd
import pytest

from clusterrsa.embeddings.contextual.passages import rebuild, story_tokens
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


def test_events_that_cannot_give_the_text_are_refused():
    tokens = story(["a b c d e f g"]).tokens
    with pytest.raises(InputError, match="only 3 of the sentences' 7 words"):
        rebuild(story_tokens(tokens[::3]), "m")
    with pytest.raises(InputError, match=r"'a' \(token 1:1\) has no `sentence`"):
        rebuild(story_tokens(tokens.drop(columns="sentence")), "m")
