"""MNE's own files: continuous, epochs or averages, whatever they are named."""

import gzip
import re
import struct
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from clusterrsa.eeg.formats.objects import from_epochs, from_evokeds, from_raw, unescape
from clusterrsa.eeg.source import Source
from clusterrsa.errors import InputError

if TYPE_CHECKING:
    import mne

# Two tags in a row: a reference's role (115) is "next file" (2), and its file's name (118).
_NEXT_FILE = re.compile(rb"\0\0\0\x73.{12}\0\0\0\x02\0\0\0\x76.{12}([^\0]+)", re.DOTALL)
# A whole file ends in a tag that names no next one, or in a directory that does the same.
_END = b"\xff" * 4
_TAIL = 1024
# The tags that start (104) and end (105) a block, each with the block's kind: an average (104).
_AVERAGE_START = struct.pack(">5i", 104, 3, 4, 0, 104)
_AVERAGE_END = struct.pack(">5i", 105, 3, 4, 0, 104)
# The tag that says where the directory is, in a file that has none.
_NO_DIRECTORY = struct.pack(">5i", 101, 3, 4, 0, -1)
_AVERAGES_AT_ONCE = 8


def open_fif(path: Path) -> Source:
    import mne

    # MNE reads a truncated recording as if it were a short one.
    for part in [path, *later_parts(path)]:
        if part.suffix != ".gz" and _END not in _tail(part)[-16:]:
            raise InputError(f"{part} is truncated, or is no FIF file. Copy or save it again.")
    name = str(path)
    readers = {
        "raw": lambda: from_raw(mne.io.read_raw_fif(path, verbose="error"), name),
        "epo": lambda: _open_epochs(path),
        "ave": lambda: from_evokeds(_read_averages(path), name),
    }
    errors = []
    # Each try reads the file's directory, so the kind that its name suggests goes first.
    for kind in sorted(readers, key=lambda kind: f"{kind}.fif" not in path.name):
        try:
            return readers[kind]()
        except ValueError as error:
            errors.append(error)
    raise errors[0]


def _open_epochs(path: Path) -> Source:
    import mne

    try:
        return from_epochs(mne.read_epochs(path, preload=False, verbose="error"), str(path))
    except ValueError as error:
        if "unpack" not in str(error) and "invalid literal" not in str(error):
            raise
    # MNE saves a letter outside Latin-1 as &#38376; and then parts the event names at semicolons.
    content = _content(path)
    with TemporaryDirectory() as folder:
        repaired = Path(folder, "repaired-epo.fif")
        repaired.write_bytes(re.sub(rb"(&#\d{3,7});", rb"\1.", content))
        epochs = mne.read_epochs(repaired, verbose="error")
    return replace(from_epochs(epochs, str(path)), held=3 * len(content))


def _read_averages(path: Path) -> list["mne.Evoked"]:
    """MNE reads a file's whole directory again for each average, so it gets a few at a time."""
    import mne

    head, *averages = _content(path).split(_AVERAGE_START)
    if len(averages) <= _AVERAGES_AT_ONCE or _NO_DIRECTORY not in head[:100]:
        return mne.read_evokeds(path, verbose="error")
    last, end, tail = averages.pop().rpartition(_AVERAGE_END)
    averages.append(last + end)
    found = []
    with TemporaryDirectory() as folder:
        part = Path(folder, "part-ave.fif")
        for start in range(0, len(averages), _AVERAGES_AT_ONCE):
            few = averages[start : start + _AVERAGES_AT_ONCE]
            part.write_bytes(_AVERAGE_START.join([head, *few]) + tail)
            found += mne.read_evokeds(part, verbose="error")
    return found


def later_parts(path: Path) -> list[Path]:
    """The rest of a split file, which MNE names only for a recording that it has opened."""
    parts = [path]
    while parts[-1].exists():
        named = _NEXT_FILE.search(_tail(parts[-1]))
        if not named:
            break
        part = path.with_name(Path(unescape(named[1].decode("latin-1"))).name)
        if part in parts:
            break
        parts.append(part)
    return parts[1:]


def _content(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def _tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL))
        return file.read()
