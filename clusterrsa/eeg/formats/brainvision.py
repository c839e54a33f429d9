"""BrainVision recordings: a header that names a data file and a marker file."""

import re
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from statistics import mode
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np

from clusterrsa.eeg.columns import as_text
from clusterrsa.eeg.formats.objects import from_raw, marker_fields
from clusterrsa.eeg.source import Continuous
from clusterrsa.eeg.units import microvolts_in
from clusterrsa.errors import InputError

if TYPE_CHECKING:
    import mne

_BYTES = {"short": 2, "int": 4, "single": 4}
_LATEST_MARKER = 1.0  # Seconds past the signal's end.
_SPELLINGS = {1e6: "V", 1e3: "mV", 1.0: "µV", 1e-3: "nV"}
# Type, description, position from 1, and size in samples.
_MARKER = re.compile(r"^Mk\d+=([^,\n]*),(.*?),\s*(-?\d+)\s*(?:,\s*(\d*).*)?$", re.MULTILINE)
# The name, the reference and the resolution, and then the unit.
_CHANNEL = re.compile(r"^(Ch\d+=[^,\n]*,[^,\n]*,[^,\n]*,)([^,\n]*)", re.MULTILINE)
# MNE would read these as if they were plain samples in time.
_UNREAD = {
    r"DataType=(?!TIMEDOMAIN\s*$)": "holds spectra or complex numbers",
    r"UseBigEndianOrder=YES": "is stored big-endian",
    r"(DataOffset|SegmentHeaderSize|TrailerSize)=0*[1-9]": "has more than samples in its data file",
}


def open_vhdr(path: Path) -> Continuous:
    header = _text(path)
    for pattern, problem in _UNREAD.items():
        if re.search(f"^{pattern}", header, re.MULTILINE | re.IGNORECASE):
            raise InputError(f"{path} {problem}. Export it as plain binary data in time.")
    data, *marker_files = named_files(path)
    raw = _read_signal(header, data, path.suffix.lower())
    rate = raw.info["sfreq"]
    # MNE drops the markers that lie past the signal, and a first break wherever it is.
    markers = [marker for file in marker_files for marker in _MARKER.findall(_text(file))]
    codes = as_text(f"{kind}/{text.strip()}".replace(r"\1", ",") for kind, text, *_ in markers)
    places = np.array([int(marker[2]) - 1 for marker in markers], int)
    sizes = np.array([int(marker[3] or 0) for marker in markers], int)
    _check_length(raw, header, data, places)
    fields = marker_fields(codes, places / rate, sizes / rate, rate, {})
    segment = int(_value(header, "SegmentDataPoints") or 0)
    if segment and _value(header, "SegmentationType") != "NOTSEGMENTED":
        cuts = np.arange(0, raw.n_times, segment) / rate
        fields["other_gaps"] = np.column_stack([cuts, cuts])
    units = [unit.strip() or "µV" for _, unit in _CHANNEL.findall(header)]
    stated = mode([unit for unit in units if microvolts_in(unit)] or units or ["µV"])
    return replace(from_raw(raw, str(path)), stated_unit=stated, **fields)


def named_files(path: Path) -> list[Path]:
    """The data file, and the marker file if there is one."""
    header = _text(path)
    found = []
    for key in ("DataFile", "MarkerFile"):
        name = PureWindowsPath(_value(header, key).replace("$b", path.stem)).name
        if not name:
            continue
        # People rename the three files, and leave the names inside them as they were.
        named, twin = path.with_name(name), path.with_suffix(Path(name).suffix)
        found.append(twin if twin.exists() and not named.exists() else named)
    return found


def _read_signal(header: str, data: Path, ending: str) -> "mne.io.BaseRaw":
    """MNE's reader, on a copy of the header in the encoding and with the units that it knows."""
    import mne

    has_voltages = any(microvolts_in(unit or "µV") for _, unit in _CHANNEL.findall(header))

    def respelled(channel: re.Match[str]) -> str:
        size = microvolts_in(channel[2])
        if size:
            return channel[1] + _SPELLINGS[size]
        return channel[0] if has_voltages and channel[2].strip() else channel[1] + "µV"

    header = _CHANNEL.sub(respelled, header.split("[Comment]")[0])
    if not re.search(r"^Ch\d+=[\d.]*[1-9]", header.partition("[Coordinates]")[2], re.MULTILINE):
        # MNE takes a channel with no position for no EEG, even where none has one.
        header = re.sub(r"\[Coordinates\][^\[]*", "", header)
    header = re.sub(r"(?im)^(Codepage|MarkerFile)=.*\n", "", header)
    names = f"Codepage=UTF-8\nDataFile={data.absolute()}\nMarkerFile=empty.vmrk"
    header = re.sub(r"(?im)^DataFile=.*", lambda _: names, header)
    with TemporaryDirectory() as folder:
        Path(folder, "empty.vmrk").write_text("Brain Vision Data Exchange Marker File Version 1.0")
        copy = Path(folder, f"header{ending}")
        copy.write_text(header, encoding="utf-8")
        return mne.io.read_raw_brainvision(copy, verbose="error")


def _check_length(raw: "mne.io.BaseRaw", header: str, data: Path, places: np.ndarray) -> None:
    """MNE takes the length from the data file's size."""
    # Markers come by another way than samples, so the last may be a little late.
    promised = places.max(initial=0) - _LATEST_MARKER * raw.info["sfreq"]
    if _value(header, "DataOrientation") == "VECTORIZED":
        promised = max(promised, int(_value(header, "DataPoints") or 0))
    ragged = False
    if _value(header, "DataFormat") == "BINARY":
        ragged = data.stat().st_size % (_BYTES[raw.orig_format] * raw.n_times or 1) > 0
    if ragged or promised > raw.n_times:
        raise InputError(
            f"{data} is truncated: it ends after {raw.n_times / raw.info['sfreq']:g} s, in the "
            "middle of a sample or before the last marker. Copy it again."
        )


def _text(path: Path) -> str:
    """The format has two code pages: UTF-8, and ANSI in old files, which need not say so."""
    from ftfy import guess_bytes

    text, _ = guess_bytes(path.read_bytes())
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def _value(header: str, key: str) -> str:
    found = re.search(f"^{key}=(.*)", header, re.MULTILINE | re.IGNORECASE)
    return found[1].strip() if found else ""
