"""What EEGLAB's and ERPLAB's files share: MATLAB structures, and `chanlocs` among them."""

from pathlib import Path
from typing import Any

import numpy as np

from clusterrsa.eeg.columns import as_text
from clusterrsa.eeg.source import Channels, in_metres

_NOT_EEG = {"eog", "ecg", "emg", "stim", "misc", "trig", "resp", "gsr", "fid"}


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
