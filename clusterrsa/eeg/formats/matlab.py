"""What EEGLAB's and ERPLAB's files share: MATLAB structures, and `chanlocs` among them."""

import re
import struct
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clusterrsa.eeg.columns import as_text
from clusterrsa.eeg.source import Channels, in_metres

_NOT_EEG = {"eog", "ecg", "emg", "stim", "misc", "trig", "resp", "gsr", "fid"}
_VERSION_5, _MATRIX, _FLOATS = b"\0\1IM", 14, {7: "<f4", 9: "<f8"}
# Flags and two or three dimensions, the name, and then the type and size of the values.
_DATA = re.compile(rb"(?:.{32}|.{40})\x01\0\x04\0data([\x07\x09]\0\0\0.{4})", re.DOTALL)


class Stored(NamedTuple):
    """Where an array's values lie, in MATLAB's order."""

    file: Path
    dtype: str
    start: int
    size: int


def locate_data(path: Path) -> Stored | None:
    """The variable `data`, where it is uncompressed floats and so can be read in pieces."""
    with path.open("rb") as file:
        if not file.read(128).endswith(_VERSION_5):
            return None
        while len(tag := file.read(8)) == 8:
            (kind, size), start = struct.unpack("<II", tag), file.tell()
            if kind == _MATRIX and (found := _DATA.match(file.read(64))):
                number, length = struct.unpack("<II", found[1])
                return Stored(path, _FLOATS[number], start + found.end(), length)
            file.seek(start + size)
    return None


def read_structure(path: Path, name: str, fields: list[str]) -> dict[str, Any]:
    """The structure of this name, which newer files save as one variable for each field."""
    from pymatreader import read_mat

    unused = ["epoch", "times", "history", "etc", "EVENTLIST", "icaact"]
    content = read_mat(path, variable_names=[name, *fields], ignore_fields=unused)
    return content.get(name, content)


def fields_of(structures: Any, key: str) -> dict[str, np.ndarray]:
    """An array of structures as columns, with None for an empty or nested value."""
    if not isinstance(structures, dict) or key not in structures:
        return {}
    several = isinstance(structures[key], list)
    return {
        name: np.array([v if np.isscalar(v) else None for v in values], object)
        for name, given in structures.items()
        if isinstance(values := given if several else [given], list)
    }


def channels_of(chanlocs: Any, count: int) -> Channels:
    fields, empty = fields_of(chanlocs, "labels"), np.full(count, None)
    names = as_text(fields.get("labels", empty))
    front, left, up = (fields.get(axis, empty).astype(float) for axis in "XYZ")
    kinds = as_text(fields.get("type", empty), lambda kind: kind.strip().lower())
    return Channels(
        [name or f"EEG {number:03d}" for number, name in enumerate(names)],
        [kind if kind in _NOT_EEG else "eeg" for kind in kinds],
        in_metres(np.column_stack([-left, front, up])),
    )
