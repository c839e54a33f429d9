"""What a marker's text means: a trigger code, a word, or the recorder's own remark."""

import re
from collections.abc import Iterable

import numpy as np

from clusterrsa.eeg.columns import as_text
from clusterrsa.eeg.durations import are_nominal
from clusterrsa.text import fold

# MNE writes a BrainVision marker as its type, a slash and its description.
_TYPE = re.compile(r"(Stimulus|Comment)/")
_OTHER_TYPES = (
    "Response|SyncStatus|Event|Optic|Scanner|Toggle|UDP|Time 0|Peak|Threshold|Voltage"
    "|Pulse Artifact|Hardware Trigger"
)
_NO_WORD = re.compile(rf'|""|[SR] *\d+|({_OTHER_TYPES})/.*|.+/')
_TRIGGER = re.compile(r"(?:stimulus/)?(?:s\s*)?0*(\d+)(?:\.0)?")
_NUMBER = re.compile(r"-?\d+")
_BIN_LABEL = re.compile(r"B\d+(?:,\d+)*\((.*)\)")
_WORD_AND_NUMBER = re.compile(r"(.*[^\W\d].*),\d+")
# Where the words of block_start or StartBlock1 meet.
_JOINT = re.compile(r"_|(?<=[a-z])(?=[A-Z\d])")
_RECORDERS_TERMS = re.compile(
    r"\b(record\w*|rec|acquisition|impedances?|amplifier|acticap|control ?box|usb|buffer"
    r"|calibrat\w+|montage|electrodes?|triggers?|sync\w*|connect\w*|start(s|ed)?|stop(ped)?"
    r"|ends?|begins?|paused?|resumed?|subject|participant|patient|experiment|session"
    r"|eyes (open|closed)|battery low|low battery|(block|run|trial|part|story) \d+)\b",
    re.IGNORECASE,
)
# So many different labels are words, however many triggers stand beside them.
_SURELY_WORDS = 8
# Fewer labels than this are conditions.
FEWEST_WORDS = 4
# Seconds between words that are shown one at a time.
_SHORTEST_PACE = 0.2


def label(code: str) -> str:
    """A marker's text, without BrainVision's type or ERPLAB's bins.

    Examples
    --------
    >>> [label(code) for code in ("Stimulus/apple", "B1,3(1001)", "B2(apple,230)")]
    ['apple', '1001', 'apple']
    """
    typed = _TYPE.match(code)
    if typed:
        code = code[typed.end() :]
    binned = _BIN_LABEL.fullmatch(code)
    if binned:
        return erplab_word(binned[1])
    return code


def erplab_word(text: str) -> str:
    """The word in one of ERPLAB's labels, which may be "" in quotes or end in a number."""
    numbered = _WORD_AND_NUMBER.fullmatch(text)
    return (numbered[1] if numbered else text).strip('"')


def code_keys(codes: Iterable[object]) -> np.ndarray:
    """Keys under which 12, "S 12", "Stimulus/S 12" and "B1(12)" are one code."""
    return as_text(codes, _code_key)


def has_code(codes: Iterable[object], wanted: Iterable[object]) -> np.ndarray:
    keys = set(code_keys(wanted))
    return np.array([key in keys for key in code_keys(codes)], bool)


def trigger_values(codes: Iterable[object]) -> np.ndarray:
    """The number that each code stands for on a trigger port, or -1."""
    keys = code_keys(codes)
    return np.array([int(key) if key.isdecimal() and len(key) < 19 else -1 for key in keys], int)


def may_be_word(text: str) -> bool:
    return not _NO_WORD.fullmatch(text) and not _NUMBER.fullmatch(text)


def after_prefix(codes: np.ndarray, prefix: str) -> np.ndarray:
    """What follows the prefix in each code, and "" for the codes that lack it."""

    def word(code: str) -> str:
        for text in (label(code), code):
            if text.startswith(prefix):
                return text.removeprefix(prefix).strip()
        return ""

    return as_text(codes, word)


def as_words(codes: np.ndarray, durations: np.ndarray) -> np.ndarray:
    """The labels that are words, and "" for the others. Durations are seconds, or NaN."""
    labels = as_text(codes, label)
    is_word = np.array([may_be_word(text) for text in labels], bool)
    is_word |= _numbers_that_are_words(labels, durations, is_word)
    # A few remarks among many triggers are no words.
    if is_word.sum() <= len(codes) / 10 and len(set(labels[is_word])) < _SURELY_WORDS:
        is_word[:] = False
    return np.where(is_word, labels, "")


def remarks(codes: np.ndarray, onsets: np.ndarray, durations: np.ndarray) -> np.ndarray:
    """Which markers are comments of the recorder or the experimenter, and not words."""
    labels = as_text(codes, label)
    is_text = np.array([may_be_word(text) for text in labels], bool)
    is_stimulus = is_text & np.array([code.startswith("Stimulus/") for code in codes], bool)
    parted = as_text(labels, lambda text: _JOINT.sub(" ", text))
    lengths = np.array([len(text.split()) for text in parted], int)
    single = is_text & (lengths == 1)
    if len(set(labels[is_stimulus])) > len(set(labels[single & ~is_stimulus])):
        return is_text & ~is_stimulus
    found = is_stimulus.copy()
    if single.sum() <= is_text.sum() / 2 and len(set(labels[single])) < _SURELY_WORDS:
        return found  # The stimuli are phrases.
    has_terms = np.array([bool(_RECORDERS_TERMS.search(text)) for text in parted], bool)
    found |= is_text & has_terms & (lengths > 1)
    # A phrase may be a stimulus, and "start" may be a word. Their timing tells.
    words = single & ~has_terms
    if len(set(labels[words])) < FEWEST_WORDS:
        return found
    # In speech, words follow each other at any distance.
    paced = np.percentile(np.diff(np.sort(onsets[words])), 5) > _SHORTEST_PACE
    for at in np.flatnonzero(is_text & ~words & ~found):
        found[at] = not lasts_like_words(durations[at], durations[words])
        if lengths[at] > 2 or (has_terms[at] and paced):
            found[at] |= not keeps_pace(onsets[at], onsets[words])
    return found


def lasts_like_words(duration: float, words: np.ndarray) -> bool:
    """Whether a marker's duration is like those of the words, or is as nominal as theirs."""
    if are_nominal(words):
        return are_nominal(np.nan_to_num(np.append(words, duration)))
    return bool(np.nanmin(words) / 4 <= duration <= np.nanmax(words) * 4)


def keeps_pace(onset: float, words: np.ndarray) -> bool:
    """Whether a marker is about as far from the nearest word as the words are from each other."""
    gaps = np.diff(np.sort(words))
    if np.isnan(onset) or not len(gaps):
        return True
    shortest, longest = np.percentile(gaps, [5, 75])
    return bool(0.75 * shortest <= np.abs(words - onset).min() <= 2.5 * longest)


def _numbers_that_are_words(
    labels: np.ndarray, durations: np.ndarray, is_word: np.ndarray
) -> np.ndarray:
    """A number can be a word of a story, but numbers that keep returning are triggers."""
    numbers = np.array([bool(_NUMBER.fullmatch(text)) for text in labels], bool)
    if not are_nominal(durations[is_word]) and numbers.sum() <= is_word.sum():
        for at in np.flatnonzero(numbers):
            numbers[at] = lasts_like_words(durations[at], durations[is_word])
        return numbers
    rare = numbers.sum() <= min(1.5 * len(set(labels[numbers])), is_word.sum())
    return numbers & rare


def _code_key(code: str) -> str:
    text = fold(label(code))
    trigger = _TRIGGER.fullmatch(text)
    return trigger[1] if trigger else "".join(text.split())
