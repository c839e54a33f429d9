"""The types of channels, as files spell them and as their names show them."""

import re
from functools import lru_cache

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
    r"|pulse|aux|misc|ergo?|exg|ana|accel|gyro|battery|counter)([\W_\d].*)?",
    re.IGNORECASE,
)


@lru_cache(1024)
def named_like_eeg(name: str) -> bool:
    return not (_EYE.fullmatch(name) or _OTHER.fullmatch(name))


def named_like_eog(name: str) -> bool:
    return bool(_EYE.fullmatch(name))


def kind_named(text: str) -> str | None:
    """MNE's channel type for a type as a file names it, or None if it is unknown."""
    for kind, names in _TYPE_NAMES.items():
        if re.fullmatch(names, text.strip().lower()):
            return kind
    return None
