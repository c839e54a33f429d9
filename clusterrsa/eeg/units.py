"""The units of channels, as files spell them and as trials hold them."""

import re

import numpy as np

# For each of MNE's channel types that is no voltage: our unit, and how many make one SI unit.
_UNITS = {"mag": ("fT", 1e15), "grad": ("fT/cm", 1e13), "ref_meg": ("fT", 1e15)}
_VOLTAGE = ("µV", 1e6)

# The odd letters are µ in UTF-8, Shift JIS and DOS, read as Latin-1, or lost on the way.
_MICRO = "u|µ|μ|micro|mikro|âµ|î¼|\x83ê|æ|[?\ufffd]+"
_MICROVOLTS_IN = {"": 1e6, "m|milli": 1e3, _MICRO: 1.0, "n|nano": 1e-3}
_BLANK = ("", "n/a", "na", "?", "-", "none", "unknown")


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
