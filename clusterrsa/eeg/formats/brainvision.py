"""BrainVision recordings: a header that names a data file and a marker file."""

import os
import re
from dataclasses import replace
from pathlib import Path

from clusterrsa.eeg.columns import as_text
from clusterrsa.eeg.formats.objects import from_raw
from clusterrsa.eeg.source import Continuous
from clusterrsa.errors import InputError

_WIDTHS = {"short": 2, "int": 4, "single": 4}


def open_vhdr(path: Path) -> Continuous:
    import mne

    raw = mne.io.read_raw_brainvision(path, verbose="error")
    data, *markers = named_files(path)
    # MNE takes the length from the file's size, and drops the markers that lie past it.
    places = [int(place) for file in markers for place in _values(file, r"Mk\d+=.*?,.*?,(\d+)")]
    if _values(path, "DataOrientation=(VECTORIZED)"):
        places += map(int, _values(path, r"DataPoints=(\d+)"))
    frame = raw.info["nchan"] * _WIDTHS[raw.orig_format]
    ragged = _values(path, "DataFormat=(BINARY)") and data.stat().st_size % frame
    if ragged or max(places, default=0) > raw.n_times + 1:
        raise InputError(
            f"{data} is truncated: it ends after {raw.times[-1]:g} s, in the middle of a sample "
            "or before the last marker. Copy it again."
        )
    source = from_raw(raw, str(path))
    return replace(
        source, codes=as_text(re.sub("^(Comment|Stimulus)/", "", c) for c in source.codes)
    )


def named_files(path: Path) -> list[Path]:
    names = [*_values(path, "DataFile=(.+)"), *_values(path, "MarkerFile=(.+)")]
    return [path.parent / name.strip() for name in names if name.strip()]


def _values(path: Path, pattern: str) -> list[str]:
    found = re.findall(b"^" + pattern.encode(), path.read_bytes(), re.MULTILINE | re.IGNORECASE)
    return [os.fsdecode(value) for value in found]
