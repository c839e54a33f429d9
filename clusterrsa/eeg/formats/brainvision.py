"""BrainVision recordings: a header that names a data file and a marker file."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from clusterrsa.eeg.columns import as_text
from clusterrsa.eeg.formats.objects import from_raw
from clusterrsa.eeg.source import Continuous, compact, microvolts, read_frames
from clusterrsa.errors import InputError

_TYPES = {"short": "<i2", "int": "<i4", "single": "<f4"}


def open_vhdr(path: Path) -> Continuous:
    import mne

    raw = mne.io.read_raw_brainvision(path, verbose="error")
    data, *markers = named_files(path)
    binary = _values(path, "DataFormat=(BINARY)")
    by_time = _values(path, "DataOrientation=(MULTIPLEXED)")
    # MNE takes the length from the file's size, and drops the markers that lie past it.
    places = [place for file in markers for place in _values(file, r"Mk\d+=.*?,.*?,(\d+)")]
    places += [] if by_time else _values(path, r"DataPoints=(\d+)")
    frame = np.dtype((_TYPES[raw.orig_format], (raw.info["nchan"],)))
    ragged = binary and data.stat().st_size % frame.itemsize
    if ragged or max(map(int, places), default=0) > raw.n_times + 1:
        raise InputError(
            f"{data} is truncated: it ends after {raw.times[-1]:g} s, in the middle of a sample "
            "or before the last marker. Copy it again."
        )
    scales = np.array([c["cal"] * c["range"] * 1e6 for c in raw.info["chs"]], np.float32)

    def read(start: int, stop: int, channels: list[int]) -> np.ndarray:
        stored = read_frames(data, frame, start, stop)
        return microvolts(stored[:, compact(channels)], scales[channels])

    source = from_raw(raw, str(path))
    codes = as_text(re.sub("^(Comment|Stimulus)/", "", code) for code in source.codes)
    # The usual layout is ours already. MNE would turn it round, and we would turn it back.
    return replace(source, codes=codes, read=read if binary and by_time else source.read)


def named_files(path: Path) -> list[Path]:
    names = [*_values(path, "DataFile=(.+)"), *_values(path, "MarkerFile=(.+)")]
    return [path.parent / name.strip() for name in names if name.strip()]


def _values(path: Path, pattern: str) -> list[str]:
    found = re.findall(b"^" + pattern.encode(), path.read_bytes(), re.MULTILINE | re.IGNORECASE)
    return [os.fsdecode(value) for value in found]
