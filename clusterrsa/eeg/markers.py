"""What a recording's own markers mean."""

import re
from collections.abc import Iterable

import numpy as np

from clusterrsa.eeg.columns import Columns, as_text, stack, take
from clusterrsa.eeg.source import Continuous
from clusterrsa.text import fold

_GAP = re.compile(r"boundary|(BAD|EDGE) boundary|New Segment/.*|(?i:bad_acq_skip|bad_nan)")
_BAD = re.compile(r"bad[_ ].*", re.IGNORECASE)
_NO_WORD = re.compile(r"[SR] *\d+|(Stimulus|Response|SyncStatus|Event|Optic)/.*")
_TRIGGER = re.compile(r"(?:stimulus/)?(?:s\s*)?0*(\d+)(?:\.0)?")


def read_markers(source: Continuous, *, pulses: bool = True) -> Columns:
    """The annotations and trigger pulses in time order, with `onset` in seconds and `code`.

    Examples
    --------
    >>> markers = read_markers(open_recording(Path("sub-01.bdf")))  # doctest: +SKIP
    >>> markers["onset"][has_code(markers["code"], ["12"])]  # doctest: +SKIP
    array([ 2.5, 14.1])
    """
    markers = {**source.columns, "onset": source.onsets, "code": source.codes}
    if pulses:
        onsets, codes = source.pulses()
        # Files often hold each trigger twice, as a pulse and as an annotation.
        samples = np.rint(onsets * source.rate)
        noted = set(zip(np.rint(source.onsets * source.rate), code_keys(source.codes), strict=True))
        new = np.array([pulse not in noted for pulse in zip(samples, codes, strict=True)], bool)
        if new.any():
            markers = stack([markers, {"onset": onsets[new], "code": codes[new]}])
    return take(markers, np.argsort(markers["onset"], kind="stable"))


def code_keys(codes: Iterable[object]) -> np.ndarray:
    """Keys under which 12, "S 12" and "Stimulus/S 12" are one code."""
    return as_text(codes, _code_key)


def has_code(codes: Iterable[object], wanted: Iterable[object]) -> np.ndarray:
    keys = set(code_keys(wanted))
    return np.array([key in keys for key in code_keys(codes)], bool)


def as_words(codes: np.ndarray, prefix: str) -> np.ndarray:
    """The codes that are words, less their prefix, and "" for the others."""
    fits = np.array(
        [code.startswith(prefix) and not _NO_WORD.fullmatch(code) for code in codes], bool
    )
    fits &= ~np.logical_or(*gaps_and_bad_spans(codes))
    if not prefix:
        # A number can be a word of a story, but numbers that keep returning are triggers.
        numbers = np.array([code.lstrip("-").isdigit() for code in codes], bool)
        if numbers.sum() > min(1.5 * len(set(codes[numbers])), fits.sum() / 2):
            fits &= ~numbers
        # A few remarks among many triggers are no words either.
        fits &= fits.sum() > len(codes) / 10
    return np.where(fits, as_text(code.removeprefix(prefix) for code in codes), "")


def gaps_and_bad_spans(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which markers are breaks in the signal, and which mark a bad stretch of it."""
    gap = np.array([bool(_GAP.fullmatch(code)) for code in codes], bool)
    # A plain "bad" is MNE's mark for a bad stretch, unless it stands among other words.
    among_words = len({code for code in codes if code.isalpha()}) > 10
    bad = [bool(_BAD.fullmatch(c)) or (c.lower() == "bad" and not among_words) for c in codes]
    return gap, np.array(bad, bool) & ~gap


def _code_key(code: str) -> str:
    trigger = _TRIGGER.fullmatch(fold(code))
    return trigger[1] if trigger else "".join(fold(code).split())
