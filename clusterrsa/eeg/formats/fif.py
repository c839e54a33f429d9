"""MNE's own files: continuous, epochs or averages, whatever they are named."""

import gzip
import re
import struct
from pathlib import Path

from clusterrsa.eeg.formats.objects import from_epochs, from_evokeds, from_raw
from clusterrsa.eeg.source import Source
from clusterrsa.errors import InputError

_BLOCK_START, _BLOCK_END, _EVOKED, _EPOCHS = 104, 105, 104, 373
# A tag is four big-endian integers: kind (118, a file's name), type (10, text), size and next.
_NEXT_FILE = re.compile(rb"\0\0\0\x76\0\0\0\x0a.{8}([^\0]+)", re.DOTALL)


def open_fif(path: Path) -> Source:
    import mne

    blocks = set().union(*map(_blocks, [path, *later_parts(path)]))
    if _EPOCHS in blocks:
        return from_epochs(mne.read_epochs(path, preload=False, verbose="error"), str(path))
    if _EVOKED in blocks:
        return from_evokeds(mne.read_evokeds(path, verbose="error"), str(path))
    return from_raw(mne.io.read_raw_fif(path, verbose="error"), str(path))


def later_parts(path: Path) -> list[Path]:
    """The rest of a split file. Each part names the next in its last bytes."""
    parts = [path]
    while parts[-1].exists():
        with parts[-1].open("rb") as file:
            file.seek(max(0, parts[-1].stat().st_size - 1024))
            named = _NEXT_FILE.search(file.read())
        if not named or (part := path.with_name(Path(named[1].decode()).name)) in parts:
            break
        parts.append(part)
    return parts[1:]


def _blocks(path: Path) -> set[int]:
    """The kinds of block in a file. MNE reads a truncated recording as if it were a short one."""
    found, depth = set(), 0
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        while len(header := file.read(16)) == 16:
            kind, _, size, following = struct.unpack(">iiIi", header)
            end = file.tell() + size
            depth += (kind == _BLOCK_START) - (kind == _BLOCK_END)
            if kind == _BLOCK_START:
                found.add(int.from_bytes(file.read(4)))
            if following < 0:
                break
            file.seek(max(end, following))
    if depth or not found:
        raise InputError(f"{path} is truncated, or is no FIF file. Copy or save it again.")
    return found
