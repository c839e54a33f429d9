import numpy as np
import pandas as pd
import pytest
from wordfreq import zipf_frequency

from clusterrsa.analyses.erp import Erp
from clusterrsa.api.notebook import given_materials, subject_trials
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.errors import InputError
from clusterrsa.labelled.frequency import check_language, corpus_frequency, zipf
from clusterrsa.simulate import example
from clusterrsa.study.words import WordSettings

GERMAN = pd.DataFrame(index=["Hund", "Straße", "Gabel", "Schrank", "Ball"])


@pytest.mark.parametrize(
    ("language", "words"), [("en", ["The", "coronet", "didn’t", "1895"]), ("de", GERMAN.index)]
)
def test_values_are_wordfreqs_own(language, words):
    expected = [zipf_frequency(word, language) for word in words]
    np.testing.assert_allclose(zipf(words, language), expected, atol=0.01)


def test_clitics_compounds_unlisted_words_and_unspaced_scripts():
    clitic, whole, compound, rarer, unlisted = zipf(
        ["n't", "don't", "ice-cream", "cream", "qzxv"], "en"
    )
    assert clitic > whole and compound == rarer and unlisted == pytest.approx(1, abs=0.02)
    assert zipf(["我们"], "zh")[0] > 6


def test_english_is_assumed_only_for_english_words():
    assert corpus_frequency(pd.DataFrame(index=["dog", "fork"]), None).notna().all()
    assert corpus_frequency(GERMAN, None).isna().all()
    assert corpus_frequency(GERMAN, "de").min() > 3


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([1000, 2, 0], [3, np.log10(2), 0]),
        ([1e-2, 1e-5, np.nan], [-2, -5, np.nan]),
        ([6.5, 3, 0], [6.5, 3, 0]),
        ([-3, -9, -1], [-3, -9, -1]),
    ],
)
def test_the_tables_column_wins_on_any_scale(column, expected):
    table = pd.DataFrame({"Frequency": column}, ["a", "b", "c"])
    np.testing.assert_allclose(corpus_frequency(table, "en"), expected)


def test_language_codes():
    assert check_language("en_GB") == "en"
    with pytest.raises(InputError, match="no frequency list for 'english'"):
        check_language("english")


def test_the_language_reaches_the_analyses():
    epochs, _ = example()
    choice, runner = WordSettings(language="de"), DirectRunner()
    materials = given_materials(Erp(), subject_trials(epochs, {}), None, choice, None, 0, runner)
    words = materials.chosen[:3]
    found = materials.corpus_frequency(words)
    np.testing.assert_array_equal(found, zipf(words, "de"))
    assert found.attrs["source"] == "wordfreq's list for 'de'"
