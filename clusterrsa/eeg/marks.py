"""A recording's breaks and bad spans, given what the study says about where its words are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from clusterrsa.eeg.breaks import BAD, could_be_words, marked_spans, marks_by_text, signal_marks
from clusterrsa.eeg.columns import as_text, filled
from clusterrsa.eeg.labels import after_prefix, has_code, label, may_be_word
from clusterrsa.eeg.lists import CODE_COLUMNS, listed_durations, listed_text
from clusterrsa.eeg.source import Continuous
from clusterrsa.text import fold, match


def with_prefix(source: Continuous, prefix: str) -> Continuous:
    """The recording whose words are the markers with this prefix, and no others."""
    marks = marks_by_text(source.codes)
    rows = np.flatnonzero(marks != "")
    words = after_prefix(source.codes[rows], prefix)
    marks[rows[could_be_words(words)]] = ""
    return replace(source, marks=marks)


def beside_words(source: Continuous, words: np.ndarray) -> Continuous:
    """The recording of a study that lists these words. Unless the markers repeat them, none is one.

    So a `boundary` among markers such as `fixation` and `target` is a break, however it is timed.
    """
    if not any(words) or _repeat_words(source.codes, words):
        return source
    return replace(source, marks=marks_by_text(source.codes))


def with_own_words(source: Continuous, word_column: str) -> Continuous:
    """The recording whose markers may have their words in a column of their own."""
    (at,) = match([word_column], source.columns)
    if at < 0:
        return source
    words = as_text(list(source.columns.values())[at])
    return _with_stimuli(beside_words(source, words), words != "")


def with_named_codes(source: Continuous, codes: Sequence[str]) -> Continuous:
    """The recording of a study that names these codes as those of its words."""
    return _with_stimuli(source, has_code(source.codes, codes))


def _with_stimuli(source: Continuous, is_stimulus: np.ndarray) -> Continuous:
    """A marker that stands for a word marks no bad span, even if its condition is called "bad"."""
    marks = source.marks.copy()
    rows = np.flatnonzero((marks == BAD) & is_stimulus)
    marks[rows[could_be_words(source.codes[rows])]] = ""
    return replace(source, marks=marks)


def with_listed_marks(source: Continuous, rows: pd.DataFrame, word_column: str) -> Continuous:
    """The recording with the breaks and bad spans among these rows, whose onsets are seconds."""
    if "onset" not in rows:
        return source
    marks, codes = listed_marks(rows, word_column, source.rate)
    times = rows["onset"].to_numpy(float), listed_durations(rows)
    spans = marked_spans(marks, codes, *times, source.rate)
    return replace(
        source,
        other_gaps=np.vstack([source.other_gaps, spans.gaps]),
        other_bad_spans=np.vstack([source.other_bad_spans, spans.bad]),
    )


def listed_marks(
    rows: pd.DataFrame, word_column: str, rate: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each row of a table with onsets: BREAK, BAD or "", and the code that says so."""
    times = rows["onset"].to_numpy(float), listed_durations(rows)
    words = listed_text(rows, [word_column])
    marks, marking = filled(len(rows)), filled(len(rows))
    for name in CODE_COLUMNS:
        for codes in listed_text(rows, [name]):
            if words and fold(word_column) != name:
                found = marks_by_text(codes)
                # A row that has a word is a word, even if its condition is called "bad".
                found[words[0] != ""] = ""
            else:
                found = signal_marks(codes, *times, rate)
            new = (marks == "") & (found != "")
            marks[new], marking[new] = found[new], codes[new]
    return marks, marking


def _repeat_words(codes: np.ndarray, words: np.ndarray) -> bool:
    """Whether half of the markers' texts are listed words, or half of these are among them."""
    texts = {fold(label(code)).strip('.,;:!?"') for code in set(codes)} - {""}
    listed = {fold(word) for word in set(words) if may_be_word(label(word))}
    return 2 * len(texts & listed) >= max(1, min(len(texts), len(listed)))
