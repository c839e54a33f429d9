"""Which markers are breaks in the signal or bad stretches of it, however a system names them."""

import re
from typing import NamedTuple

import numpy as np

from clusterrsa.eeg.columns import as_text
from clusterrsa.eeg.labels import FEWEST_WORDS, keeps_pace, label, lasts_like_words, may_be_word

BREAK = "a break in the recording"
BAD = "marks a bad span"

# The signal jumps here. A duration is that of signal that is gone, or else is nominal.
# ERPLAB has -99 for a boundary and -88 for a pause, and GDF 32766 for a new segment.
_CUT = re.compile(
    r"((bad|edge)[\W_]*)?boundary|edge([_ /].*)?|(-99|-88|32766)(\.0)?"
    r"|(new segment|dc correction)(/.*)?"
    r"|(recording|acquisition)[ _](paused?|resumed?|stopped|ends|started|starts|gap)",
    re.IGNORECASE,
)
# The file holds samples here, but they are filler.
_FILLER = re.compile(r"bad_(acq_skip|nan|disconnection)", re.IGNORECASE)
_SPELLED_AS_A_WORD = re.compile(r"([Bb]ad[^\W\dA-Z_]*(['-][^\W\d_]+)*|[Bb]oundary|[Ee]dge)\W*")
_NAMES_AN_ARTEFACT = re.compile(
    r"bad\W?(art[ie]f|blink|bound|break|chan|data|drift|eeg|elec|emg|eog|epoch|eye|flat|interval"
    r"|jump|manual|mark|move|muscle|nois|part|peak|period|sacc|sect|seg|sig|span|trial)"
    r"|edge\W?bound",
    re.IGNORECASE,
)
# So many of the words show a way of writing them. In priming, only the targets may be in capitals.
_USUAL_SHARE = 0.15


class Spans(NamedTuple):
    """Starts and stops in seconds, as (span, 2)."""

    gaps: np.ndarray
    bad: np.ndarray


def marks_by_text(codes: np.ndarray) -> np.ndarray:
    """BREAK, BAD or "" for each marker, where none can be a word."""
    return as_text(codes, lambda code: _mark(label(code)))


def could_be_words(codes: np.ndarray) -> np.ndarray:
    """Which markers are spelled like "badge" or "EDGE", and not like "BAD_blink" or "-99"."""
    spelled = [_spelled_as_a_word(label(code), capitals=True, phrases=True) for code in codes]
    return np.array(spelled, bool)


def signal_marks(
    codes: np.ndarray, onsets: np.ndarray, durations: np.ndarray, rate: float
) -> np.ndarray:
    """BREAK, BAD or "" for each marker.

    As in MNE, any text that starts with "bad" marks a bad span. But "badge", "bad" or
    "boundary" is a word where it stands among words, and is spelled and timed as they are.

    Examples
    --------
    >>> codes = np.array(["the", "badge", "BADblink", "was", "his", "own", "-99"], object)
    >>> signal_marks(codes, np.arange(7.0), np.zeros(7), 100).tolist()
    ['', '', 'marks a bad span', '', '', '', 'a break in the recording']
    """
    labels = as_text(codes, label)
    marks = as_text(labels, _mark)
    words = (marks == "") & np.array([may_be_word(text) for text in labels], bool)
    if len(set(labels[words])) < FEWEST_WORDS:
        return marks
    capitals = np.mean([text.isupper() and len(text) > 1 for text in labels[words]]) > _USUAL_SHARE
    phrases = np.mean([" " in text for text in labels[words]]) > _USUAL_SHARE
    # The words that start with "bad" are settled first, since they help to show the words' pace.
    for mark in (BAD, BREAK):
        known = _Words(onsets[words], durations[words], bool(capitals), bool(phrases), rate)
        for at in np.flatnonzero(marks == mark):
            words[at] = known.include(labels[at], onsets[at], durations[at])
    marks[words] = ""
    return marks


def marked_spans(
    marks: np.ndarray, codes: np.ndarray, onsets: np.ndarray, durations: np.ndarray, rate: float
) -> Spans:
    """The gaps and the bad spans that these markers give."""
    rows = (marks != "") & ~np.isnan(onsets)
    marks, codes, onsets, durations = marks[rows], codes[rows], onsets[rows], durations[rows]
    spans = np.column_stack([onsets, onsets + np.nan_to_num(durations)])
    is_cut = (marks == BREAK) & ~np.array([bool(_FILLER.fullmatch(label(c))) for c in codes], bool)
    spans[is_cut, 1] = spans[is_cut, 0]
    # EEGLAB puts a boundary between two samples, and FIF rounds times to single precision.
    gaps = np.ceil(spans[marks == BREAK] * rate - 0.25) / rate
    return Spans(gaps, spans[marks == BAD])


def _mark(text: str) -> str:
    if _CUT.fullmatch(text) or _FILLER.fullmatch(text):
        return BREAK
    return BAD if text.lower().startswith("bad") else ""


def _spelled_as_a_word(text: str, *, capitals: bool, phrases: bool) -> bool:
    if _NAMES_AN_ARTEFACT.match(text):
        return False
    if capitals and text.isupper():
        text = text.lower()
    if phrases:
        text = text.partition(" ")[0]
    return bool(_SPELLED_AS_A_WORD.fullmatch(text))


class _Words(NamedTuple):
    """The markers that are words beyond doubt."""

    onsets: np.ndarray
    durations: np.ndarray
    capitals: bool
    phrases: bool
    rate: float

    def include(self, text: str, onset: float, duration: float) -> bool:
        """Whether a marker that could describe the signal is one more of these words."""
        if not _spelled_as_a_word(text, capitals=self.capitals, phrases=self.phrases):
            return False
        if not lasts_like_words(duration, self.durations):
            return False
        if text.lower().startswith("bad"):
            if " " in text:
                return keeps_pace(onset, self.onsets)
            return text.lower() != "bad" or not self._interrupted(onset, duration)
        if np.isnan(duration) and not np.isnan(self.durations).any():
            return False
        if self._between_samples(onset) and self._between_samples(self.onsets).mean() < 0.05:
            return False
        return keeps_pace(onset, self.onsets)

    def _interrupted(self, onset: float, duration: float) -> bool:
        """Whether the span overlaps a word by half, as another word would not."""
        if not duration > 0.1:
            return False
        lengths = np.nan_to_num(self.durations)
        overlaps = np.minimum(onset + duration, self.onsets + lengths) - self.onsets.clip(onset)
        return bool((overlaps > np.minimum(duration, lengths) / 2).any())

    def _between_samples(self, onsets: float | np.ndarray) -> np.ndarray:
        return np.abs(np.asarray(onsets) * self.rate % 1 - 0.5) < 0.02
