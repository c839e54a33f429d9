"""The tags that a FIF file consists of."""

import gzip
import re
import struct
from collections import defaultdict
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

from clusterrsa.errors import InputError

BLOCK_START, _BLOCK_END = 104, 105
MATRICES = {1 << 30 | 4: ">f4", 1 << 30 | 5: ">f8"}
# Two tags in a row: a reference's role (115) is "next file" (2), and its file's name (118).
_NEXT_FILE = re.compile(rb"\0\0\0\x73.{12}\0\0\0\x02\0\0\0\x76.{12}([^\0]+)", re.DOTALL)


class Tag(NamedTuple):
    type: int
    start: int
    size: int


Tags = dict[int, dict[int, list[Tag]]]


def opened(path: Path) -> BufferedIOBase:
    return gzip.open(path) if path.suffix == ".gz" else path.open("rb")


def read_tags(path: Path) -> Tags:
    """Where each tag's data lies, by the kind of its block and its own kind.

    This also refuses a truncated recording, which MNE reads as if it were a short one.
    """
    found: Tags = defaultdict(lambda: defaultdict(list))
    blocks = [0]
    with opened(path) as file:
        while len(header := file.read(16)) == 16:
            kind, data_type, size, following = struct.unpack(">iiIi", header)
            tag = Tag(data_type, file.tell(), size)
            if kind == BLOCK_START:
                blocks.append(int.from_bytes(file.read(4)))
            found[blocks[-1]][kind].append(tag)
            if kind == _BLOCK_END:
                blocks.pop()
            if following < 0:
                break
            file.seek(max(tag.start + size, following))
    if len(blocks) != 1 or len(found) < 2:
        raise InputError(f"{path} is truncated, or is no FIF file. Copy or save it again.")
    return found


def later_parts(path: Path) -> list[Path]:
    """The rest of a split file. Each part names the next in its last bytes."""
    parts = [path]
    while parts[-1].exists():
        with parts[-1].open("rb") as file:
            file.seek(max(0, parts[-1].stat().st_size - 1024))
            named = _NEXT_FILE.search(file.read())
        if not named or (part := path.with_name(Path(unescape(named[1])).name)) in parts:
            break
        parts.append(part)
    return parts[1:]


def unescape(text: str | bytes) -> str:
    """FIF holds Latin-1, and MNE saves any other letter as its number."""
    text = text.decode("latin-1") if isinstance(text, bytes) else text
    return re.sub(r"&#(\d+);", lambda number: chr(int(number[1])), text)
