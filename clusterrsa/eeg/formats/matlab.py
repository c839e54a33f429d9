"""What EEGLAB's and ERPLAB's files share: MATLAB structures, and `chanlocs` among them."""

import re
import struct
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clusterrsa.eeg.channel_types import kind_named
from clusterrsa.eeg.columns import as_text
from clusterrsa.eeg.source import Channels, in_metres

# For each direction of the nose, the matrix that turns (x, y) into (right, front).
_TURNS = {
    "+X": [[0, 1], [-1, 0]],
    "-X": [[0, -1], [1, 0]],
    "+Y": [[1, 0], [0, 1]],
    "-Y": [[-1, 0], [0, -1]],
}
# Types that say where an EEG electrode is, or what it served for.
_STILL_EEG = re.compile(r"|ref.*|mastoids?|ears?|\d+", re.IGNORECASE)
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
            kind, size = struct.unpack("<II", tag)
            start = file.tell()
            found = _DATA.match(file.read(64))
            if kind == _MATRIX and found:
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
    columns = {}
    for name, given in structures.items():
        values = given if several else [given]
        if isinstance(values, list):
            columns[name] = np.array([v if np.isscalar(v) else None for v in values], object)
    return columns


def channels_of(structure: dict[str, Any], count: int) -> Channels:
    """The channels of an EEG or ERP structure."""
    fields, empty = fields_of(structure.get("chanlocs"), "labels"), np.full(count, None)
    names = as_text(fields.get("labels", empty))
    positions = np.column_stack([fields.get(axis, empty).astype(float) for axis in "XYZ"])
    positions[:, :2] = positions[:, :2] @ _TURNS[_nose_direction(structure.get("chaninfo"))]
    return Channels(
        [name or f"EEG {number:03d}" for number, name in enumerate(names)],
        _kinds(as_text(fields.get("type", empty))),
        in_metres(positions),
    )


def _nose_direction(chaninfo: Any) -> str:
    direction = chaninfo.get("nosedir") if isinstance(chaninfo, dict) else None
    if isinstance(direction, str) and direction.strip().upper() in _TURNS:
        return direction.strip().upper()
    return "+X"


def _kinds(types: np.ndarray) -> list[str]:
    """Types are free text. An unknown one is EEG, unless other channels are typed as EEG."""
    named = [kind_named(text) for text in types]
    unknown = "misc" if "eeg" in named else "eeg"
    kinds = []
    for text, kind in zip(types, named, strict=True):
        kinds.append(kind or ("eeg" if _STILL_EEG.fullmatch(text) else unknown))
    return kinds
