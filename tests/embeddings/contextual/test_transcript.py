import pytest
from hypothesis import given
from hypothesis import strategies as st

from clusterrsa.embeddings.contextual.passages import story_tokens
from clusterrsa.embeddings.contextual.transcript import align
from clusterrsa.errors import InputError
from tests.embeddings.helpers import story


def marked(folder, text, tokens):
    """The transcript with the tokens in brackets."""
    (folder / "story.txt").write_bytes(text.encode())
    lines = []
    for passage in align(story_tokens(tokens), folder / "story.txt"):
        line = passage.text
        for start, stop in reversed(passage.spans):
            line = f"{line[:start]}[{line[start:stop]}]{line[stop:]}"
        lines.append(line)
    return lines


@pytest.mark.parametrize(
    ("text", "events", "expected"),
    [
        ("“I didn’t—go!”", "i did n't go", "“[I] [did][n't]—[go]!”"),
        (
            "I can't, Tom's well-fed.",
            "i can't tom 's well-fed",
            "[I] [can't], [Tom]['s] [well-fed].",
        ),
        ("I won't, I didn't.", "i won t i didn 't", "[I] [won]'[t], [I] [didn]['t]."),
        ("We cannot stay.", "we can not <unk>", "[We] [can][not] stay."),
        ("\ufeffÉté  à Paris\r\n\r\n", "été à paris", "[Été] [à] [Paris]"),
        ("我们喜欢研究。", "我们 研究", "[我们]喜欢[研究]。"),
        ("वह किताब पढ़ी।", "किताब पढ़ी", "वह [किताब] [पढ़ी]।"),
    ],
)
def test_tokens_are_found_however_they_were_cut(tmp_path, text, events, expected):
    assert marked(tmp_path, text, story([events]).tokens) == [expected]


@pytest.mark.parametrize("known", [[], ["sentence"], ["sentence", "position"]])
def test_a_title_takes_no_token(tmp_path, known):
    tokens = story(["the end came"]).tokens[["token", "word", *known]]
    found = marked(tmp_path, "The Title\nThe end came.\nIt came.", tokens)
    assert found == ["The Title", "[The] [end] [came].", "It came."]


@given(st.lists(st.lists(st.tuples(st.sampled_from("abc"), st.booleans()), max_size=5), max_size=3))
def test_sparse_events_find_their_own_places(tmp_path_factory, sentences):
    sentences = [[*sentence, (f"end{n}", True)] for n, sentence in enumerate(sentences)] or [
        [("a", True)]
    ]
    lines = [" ".join(word for word, _ in sentence) for sentence in sentences]
    tokens = story(lines).tokens[[heard for sentence in sentences for _, heard in sentence]]
    expected = [" ".join(f"[{w}]" if heard else w for w, heard in s) for s in sentences]
    assert marked(tmp_path_factory.mktemp("story"), "\n".join(lines), tokens) == expected


def test_a_mismatch_names_the_word_even_if_it_occurs_later(tmp_path):
    tokens = story(["it rained", "the dog sat down", "a dog ran"]).tokens
    with pytest.raises(InputError, match=r"line 2: the events have 'dog' \(token 2:2\) after"):
        marked(tmp_path, "It rained.\nThe cat sat down.\nA dog ran.", tokens)


LINES = ["The dog ran off.", "We saw the dog.", "A fox ran.", "The cat saw the dog."]
EXPECTED = ["The [dog] ran off.", "We saw the [dog].", "A [fox] ran.", "The cat saw the [dog]."]


@given(st.permutations(range(4)), st.sampled_from([0, 1, 101, "item"]))
def test_sentences_may_come_in_any_order(tmp_path_factory, order, first):
    targets = story(LINES).tokens.set_index("token").loc[["1:2", "2:4", "3:2", "4:5"]]
    numbers = [f"item {n}" if first == "item" else first + n for n in range(4)]
    tokens = targets.reset_index().assign(sentence=numbers).iloc[order]
    assert marked(tmp_path_factory.mktemp("story"), "\n".join(LINES), tokens) == EXPECTED


def test_a_sentence_that_no_shuffled_line_holds_is_named(tmp_path):
    tokens = story([LINES[2], LINES[0], "We saw the fox."]).tokens
    with pytest.raises(InputError, match="no line holds the events' sentence 3, 'We saw the fox"):
        marked(tmp_path, "\n".join(LINES), tokens)
    tokens = story([LINES[2], "The owl"]).tokens.assign(sentence=list("aaabb"))[:-1]
    with pytest.raises(InputError, match="several lines hold the events' sentence b, 'The'"):
        marked(tmp_path, "\n".join([LINES[0], LINES[3], LINES[2]]), tokens)
