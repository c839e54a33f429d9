import json

import numpy as np
import pandas as pd
import pytest

from clusterrsa.eeg.alignments import read_alignment
from clusterrsa.errors import InputError
from tests.eeg.alignments.helpers import spoken, write_grid


def table_of(path, **options):
    return pd.DataFrame(read_alignment(path, **options))


@pytest.fixture
def read(tmp_path):
    def read(labels, written=None, **options):
        if written:
            options["transcript"] = tmp_path / "a.txt"
            options["transcript"].write_text(written, encoding="utf-8")
        return table_of(write_grid(tmp_path / "a.TextGrid", words=spoken(labels)), **options)

    return read


def test_silences_and_noises_are_no_words_and_unknown_speech_is_skipped(read):
    table = read("sp THE {LG} sil CAT <eps> [laughter] spn NULL")
    assert table.word.tolist() == ["the", "cat", "spn", "null"]
    assert table.onset.tolist() == [0.5, 1.25, 2, 2.25]
    assert table.skip.tolist() == [False, False, True, False]


def test_contractions_split_as_in_the_treebank(read):
    labels = "didn’t won't cannot shouldn't've o'clock gonna 's l' well-known"
    tokens = "did n't wo n't can not should n't 've o'clock gon na 's l' well-known"
    table = read(labels)
    assert " ".join(table.word) == tokens
    np.testing.assert_allclose((table.onset + table.duration)[:-1], table.onset[1:])
    assert table.duration[:2].tolist() == pytest.approx([0.15, 0.1])
    assert len(read(labels, treebank=False)) == len(labels.split())


def test_a_clitic_starts_at_its_first_phone(tmp_path):
    phones = [(0, 0.1, "D"), (0.1, 0.4, "IH1"), (0.4, 0.7, "D"), (0.7, 0.9, "N"), (0.9, 1, "T")]
    path = write_grid(tmp_path / "a.TextGrid", words=[(0, 1, "didn't")], phones=phones)
    assert table_of(path).onset.tolist() == [0, 0.7]


def test_a_transcript_gives_text_sentences_and_unknown_words(read):
    table = read(
        "who's there asked mr <unk> a well known man 's voice",
        "“Who’s there?” asked Mr. Soames. A well-known\nman's voice—",
    )
    assert " ".join(table.text) == "“Who 's there?” asked Mr. Soames. A well- known man 's voice—"
    assert table.sentence.tolist() == [1] * 6 + [2] * 6
    assert table.position.tolist() == [*range(1, 7), *range(1, 7)]
    assert table.word[5] == "Soames"
    assert not table.skip.any()


def test_a_transcript_needs_no_spaces(read):
    table = read("我们 喜欢 猫 你 呢", "我们喜欢猫。你呢？")
    assert table.text.tolist() == ["我们", "喜欢", "猫。", "你", "呢？"]
    assert table.sentence.tolist() == [1, 1, 1, 2, 2]


def test_a_transcript_of_something_else_is_refused(read):
    with pytest.raises(InputError, match=r"a\.txt lacks most words"):
        read("the cat sat", "A dog barked.")


def test_only_long_unpunctuated_speech_is_cut_at_pauses(read):
    assert read("a b sp sp c").sentence.max() == 1
    assert read("a b c d sp sp " * 50).sentence.tolist() == np.repeat(range(1, 51), 4).tolist()


def test_speakers_keep_their_own_sentences(tmp_path):
    tiers = {"Ann - words": spoken("oh really", 1), "Bo - words": spoken("it was me", 0.9)}
    path = write_grid(tmp_path / "a.TextGrid", **tiers)
    table = table_of(path)
    assert table.word.tolist() == ["it", "oh", "was", "really", "me"]
    assert table.sentence.tolist() == [1, 2, 1, 2, 1]
    assert table_of(path, tier="ann - words").speaker.tolist() == ["Ann", "Ann"]


def test_a_word_that_gentle_did_not_find_keeps_its_place(tmp_path):
    words = [
        {"word": "It", "case": "success", "start": 1, "end": 1.5},
        {"word": "never", "case": "not-found-in-audio"},
        {"word": "um", "case": "not-found-in-transcript", "start": 1.6, "end": 1.8},
        {"word": "rains", "case": "success", "start": 2, "end": 2.5},
    ]
    (tmp_path / "a.json").write_text(json.dumps({"transcript": "It never rains.", "words": words}))
    table = table_of(tmp_path / "a.json")
    assert table[["text", "onset", "skip"]].values.tolist() == [
        ["It", 1, False],
        ["never", 1.5, True],
        ["rains.", 2, False],
    ]


def test_an_unclear_tier_must_be_chosen(tmp_path):
    path = write_grid(tmp_path / "a.TextGrid", mots=spoken("le chat"), sons=spoken("l e ch a"))
    with pytest.raises(InputError, match="Choose among 'mots', 'sons' with --tier"):
        table_of(path)


@pytest.mark.parametrize("kept", [0, 0.1, 0.3, 0.5, 0.7, 0.9])
def test_a_truncated_file_is_refused(tmp_path, kept):
    path = write_grid(tmp_path / "a.TextGrid", words=spoken("a b c d e f g h i j k l"))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=r"a\.TextGrid (is damaged|holds no words)"):
        table_of(path)


def test_every_real_alignment_reads(real_data):
    paths = (real_data / "alignments").rglob("*")
    tables = {p.stem: table_of(p) for p in paths if p.suffix in (".TextGrid", ".json")}
    assert len(tables) == 14
    for name in ("H_UTF16", "H_short", "H_short_UTF16"):
        assert tables[name].equals(tables["H"])
    assert " ".join(tables["H"].text[:5]) == "Já ti řeknu, co uděláš."
    assert " ".join(tables["1"].text) == "and George can not play outside."
    assert tables["isle_sess0131_blockd02_01_sprt1"].onset[0] == 0.44
    assert set(tables["michaelandsickmichael"].speaker) == {"michael", "sickmichael"}


@pytest.mark.parametrize(
    ("labels", "written", "texts"),
    [
        ("demainj'apporte une tarte", "Demain j'apporte une tarte.", "Demain j'apporte|une|tarte."),
        ("to new_york icecream", "To New York, um, ice cream!", "To|New York,|ice cream!"),
        ("l' homme parle", "L'homme parle.", "L'|homme|parle."),
        ("a sun flower grew", "A sunflower grew.", "A|sun|flower|grew."),
        ("a well-knwon man", "A well-known man.", "A|well-known|man."),
    ],
)
def test_words_that_an_aligner_joins_or_parts_keep_their_text(read, labels, written, texts):
    assert "|".join(read(labels, written, treebank=False).text) == texts


@pytest.mark.parametrize(
    ("tier", "labels"),
    [("Ann - phones", "the cat"), ("tier1", "K AE1 T"), ("x", "k æ tʰ s"), ("words", "K AE1 T")],
)
def test_phones_are_no_words(tmp_path, tier, labels):
    with pytest.raises(InputError, match="holds phones and no words"):
        table_of(write_grid(tmp_path / "a.TextGrid", **{tier: spoken(labels)}))


def test_the_montreal_aligners_json_reads_as_its_textgrid_does(tmp_path):
    tiers = {"Ann - words": spoken("he didn't", 0, 1), "Ann - phones": spoken("H I D I D N T", 0)}
    listed = {name: {"type": "interval", "entries": entries} for name, entries in tiers.items()}
    (tmp_path / "a.json").write_text(json.dumps({"start": 0, "end": 3, "tiers": listed}))
    table = table_of(tmp_path / "a.json")
    assert table.word.tolist() == ["he", "did", "n't"]
    assert table.equals(table_of(write_grid(tmp_path / "a.TextGrid", **tiers)))
    (tmp_path / "a.json").write_text('{"segments": []}')
    with pytest.raises(InputError, match="is JSON from neither"):
        table_of(tmp_path / "a.json")
