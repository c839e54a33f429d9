import numpy as np
import pandas as pd
import pytest
import xarray as xr

from clusterrsa import InputError
from clusterrsa.study.words import WordSettings, gather_vocabulary


def events(words, **columns):
    columns = {"word": words.split(), **columns}
    return xr.Dataset(coords={name: ("event", np.array(v, object)) for name, v in columns.items()})


def test_spellings_merge_under_the_commonest():
    subjects = [events("The the the Holmes café"), events("holmes Holmes the")]
    vocabulary = gather_vocabulary(subjects, WordSettings(top=2))
    assert vocabulary.chosen == ("the", "Holmes")
    assert vocabulary.lexicon.words["count"].to_dict() == {"the": 2, "Holmes": 1.5, "café": 0.5}
    assert len(gather_vocabulary(subjects, WordSettings(case="keep")).chosen) == 5
    assert gather_vocabulary([events("THE THE DOOR")], WordSettings()).chosen == ("the", "door")


def test_only_columns_with_one_value_for_each_word_are_properties():
    subjects = [
        events("a b a", gloss=["x", "y", ""], rt=[1, 2, 1]),
        events("A", gloss=["x"], rt=[3]),
    ]
    words = gather_vocabulary(subjects, WordSettings()).lexicon.words
    assert words["gloss"].to_dict() == {"a": "x", "b": "y"} and "rt" not in words


def test_skipped_events_are_context_but_are_not_counted():
    survey = events("a b a", skipped=["", "short", ""], token=["1", "2", "3"])
    vocabulary = gather_vocabulary([survey], WordSettings())
    assert vocabulary.chosen == ("a",) and vocabulary.lexicon.tokens["word"].tolist() == list("aba")


def test_the_word_table(tmp_path):
    table = tmp_path / "words.csv"
    table.write_text("Word;Frequency\nB;1,5\nc;2\nzebra;3\n")
    vocabulary = gather_vocabulary([events("a b b c")], WordSettings(table=table, listed_only=True))
    assert vocabulary.chosen == ("b", "c") and vocabulary.lexicon.words["Frequency"]["b"] == 1.5
    for rows, message in (
        (["b", "b"], "more than once"),
        (["x", "y"], "none of the study's words"),
    ):
        with pytest.raises(InputError, match=message):
            gather_vocabulary(
                [events("a b")], WordSettings(), table=pd.DataFrame({"word": rows, "n": [1, 2]})
            )
