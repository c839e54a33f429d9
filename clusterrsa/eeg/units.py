"""The units and types of channels, as files spell them and as trials hold them."""

import re
from functools import lru_cache

import numpy as np

# For each of MNE's channel types that is no voltage: our unit, and how many make one SI unit.
_UNITS = {"mag": ("fT", 1e15), "grad": ("fT/cm", 1e13), "ref_meg": ("fT", 1e15)}
_VOLTAGE = ("µV", 1e6)

# The odd letters are µ in UTF-8, Shift JIS and DOS, read as Latin-1, or lost on the way.
_MICRO = "u|µ|μ|micro|mikro|âµ|î¼|\x83ê|æ|[?\ufffd]+"
_MICROVOLTS_IN = {"": 1e6, "m|milli": 1e3, _MICRO: 1.0, "n|nano": 1e-3}
_BLANK = ("", "n/a", "na", "?", "-", "none", "unknown")

_TYPE_NAMES = {
    "eeg": r"eeg|scalp",
    "eog": r"[a-z]?eog.*|[hv]eo|eyes?|ocular|blink",
    "ecg": r"e[ck]g.*|heart.*|cardi.*",
    "emg": r"emg.*|muscle",
    "stim": r"stim.*|trig.*|status",
    "misc": r"misc|meg.*|mag|grad|other|aux.*|audio|sound|speech|mic(rophone)?|light|photo.*"
    r"|resp.*|gsr|eda|temp|ppg|pulse|sao2|spo2|erg|mcg|event|fid"
    r"|eye.?(gaze|track.*)|gaze|pupil|acc(el.*)?",
}
# Most formats call every channel EEG, so names have to tell the others apart.
_EYE = re.compile(r".*eog.*|[hv]eo[a-z]?|eyes?([\W_\d].*)?", re.IGNORECASE)
_OTHER = re.compile(
    r".*(ecg|ekg|emg).*|(status|trig(ger)?s?|stim?|stimtrak|markers?|events?|gsr|eda"
    r"|resp(iration)?|plet|temp(erature)?|photo[a-z]*|audio|sound|speech|mic(rophone)?|heart"
    r"|pulse|aux|misc|ergo?|exg)([\W_\d].*)?",
    re.IGNORECASE,
)


@lru_cache(1024)
def named_like_eeg(name: str) -> bool:
    return not (_EYE.fullmatch(name) or _OTHER.fullmatch(name))


def named_like_eog(name: str) -> bool:
    return bool(_EYE.fullmatch(name))


def unit_of(kind: str) -> str:
    return _UNITS.get(kind, _VOLTAGE)[0]


def from_si(kinds: list[str]) -> np.ndarray:
    """What turns MNE's values into our units, for each of these channel types."""
    return np.array([_UNITS.get(kind, _VOLTAGE)[1] for kind in kinds])


def microvolts_in(unit: str) -> float | None:
    """How many microvolts one of this unit is, or None if it is no known voltage.

    Examples
    --------
    >>> [microvolts_in(unit) for unit in ("uv", "microV", "mV", "Volts", "degC")]
    [1.0, 1.0, 1000.0, 1000000.0, None]
    """
    for prefix, size in _MICROVOLTS_IN.items():
        if re.fullmatch(rf"[(\[]?({prefix})[ -]?v(olts?)?[)\]]?", unit.strip().lower()):
            return size
    return None


def is_blank(unit: str) -> bool:
    return unit.strip().lower() in _BLANK


def kind_named(text: str) -> str | None:
    """MNE's channel type for a type as a file names it, or None if it is unknown."""
    for kind, names in _TYPE_NAMES.items():
        if re.fullmatch(names, text.strip().lower()):
            return kind
    return None
