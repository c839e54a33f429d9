"""Vectors as text: a word and its numbers on each line, under an optional header.

Parsing numbers is what makes other readers slow. Here every line's fields are counted and its
bytes screened with array operations, and only wanted or unusual lines are parsed.
"""

import codecs
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from clusterrsa.embeddings.formats.scanning import CHUNK_BYTES, Finder, opened
from clusterrsa.errors import InputError

_LONGEST_LINE = 2**22
_USUAL_WORD = 64
_NUMBER = re.compile(rb"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
_COUNTS = re.compile(rb"\s*(\d+)\s+(\d+)\s*")


def read_text(path: Path, words: Sequence[str]) -> dict[str, np.ndarray]:
    """Read word2vec text, GloVe, fastText `.vec` or CWE word vectors."""
    finder: Finder[np.ndarray] = Finder(path, words, "line")
    with opened(path) as file:
        number, first = _first_line(file, path)
        counts = _COUNTS.fullmatch(first)
        if counts:
            size, number, first = int(counts[2]), number + 1, b""
        else:
            size = _size(first, f"{path}, line {number}")
        rows = 0
        for chunk in _chunks(file, first):
            lines, filled = _scan(chunk, size, number, finder)
            number += lines
            rows += filled
    if counts and rows != int(counts[1]):
        raise InputError(
            f"{path}, line 1: the header announces {int(counts[1])} words, but {rows} follow, up "
            f"to line {number - 1}. Fetch the file again if it was cut short, or mend the header."
        )
    return finder.entries()


def parse_line(line: bytes, size: int, place: str) -> tuple[bytes, np.ndarray]:
    """A line's word, which may hold spaces or be one, and its `size` numbers."""
    fields = line.split()
    word, tab, rest = line.partition(b"\t")
    if tab and len(rest.split()) == size:
        word = word.strip()
    elif len(fields) == size and line[:1].isspace():
        word = b""
    elif len(fields) > size and not any(map(_NUMBER.fullmatch, fields[1:-size])):
        word = b" ".join(fields[:-size])
    else:
        problem = f"{_shown(fields[0])} is followed by {len(fields) - 1} values"
        raise InputError(f"{place}: {problem}, but the first line sets {size}. Mend or remove it.")
    values = fields[-size:]
    try:
        with np.errstate(over="ignore"):
            vector = np.array(b" ".join(values).replace(b",", b".").split(), np.float32)
    except ValueError:
        vector = np.where([bool(_NUMBER.fullmatch(value)) for value in values], 0, np.nan)
    finite = np.isfinite(vector)
    if not finite.all():
        problem = f"{_shown(word)} has {_shown(values[finite.argmin()])} for a number"
        raise InputError(f"{place}: {problem}. Mend or remove the line.")
    return word, vector


def _first_line(file: IO[bytes], path: Path) -> tuple[int, bytes]:
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
        line = line.removeprefix(codecs.BOM_UTF8)
        if line.strip():
            if b"\r" in line.strip():
                raise InputError(f"{path}: its lines end in CR alone. Save it with LF or CRLF.")
            return number, line
    raise InputError(f"{path} is empty. Copy or download it again.")


def _size(first: bytes, place: str) -> int:
    size = _count_numbers(first.split())
    if size:
        return size
    raise InputError(
        f"{place}: expected a word and its numbers, separated by spaces or tabs, but found "
        f"{_shown(first.strip())}. Remove the line or, if this is a table, save it as a plain .csv."
    )


def _count_numbers(fields: list[bytes]) -> int:
    """How many of the last fields are numbers. The first field is always the word."""
    numeric = [bool(_NUMBER.fullmatch(field)) for field in reversed(fields[1:])]
    return [*numeric, False].index(False)


def _chunks(file: IO[bytes], start: bytes) -> Iterator[bytes]:
    """Whole lines, the last of which has its line end too."""
    # Once it has freed a piece this large, glibc keeps the chunks' memory instead of returning it
    # to the system each time, which would take as long as the scan.
    np.empty(32 * CHUNK_BYTES, np.uint8)
    while True:
        chunk = b"".join([start, file.read(CHUNK_BYTES), file.readline(_LONGEST_LINE)])
        if not chunk:
            return
        yield chunk if chunk.endswith(b"\n") else chunk + b"\n"
        start = b""


def _scan(chunk: bytes, size: int, number: int, finder: Finder[np.ndarray]) -> tuple[int, int]:
    """Offer a chunk's words to the finder, and count its lines and its vectors."""
    spaced = chunk.replace(b"\t", b" ")
    data = np.frombuffer(spaced, np.uint8)
    ends = np.flatnonzero(data == ord("\n")) + 1
    starts = np.append(0, ends[:-1])
    words = [spaced[start : start + _USUAL_WORD].partition(b" ")[0] for start in starts.tolist()]
    gaps = np.minimum(starts + list(map(len, words)), ends - 1)
    odd_word = (gaps == starts) | (data[gaps] != ord(" "))

    def parsed(row: int) -> tuple[bytes, np.ndarray]:
        line = chunk[starts[row] : ends[row]]
        return parse_line(line, size, f"{finder.path}, line {number + row}")

    blank = 0
    for row in np.flatnonzero(odd_word | _unusual(data, gaps, ends, size)).tolist():
        if chunk[starts[row] : ends[row]].isspace():
            words[row], blank = b"", blank + 1
        else:
            words[row] = parsed(row)[0]
    for row in finder.candidates(words):
        finder.keep(words[row], number + row, parsed(row)[1])
    return len(ends), len(ends) - blank


def _unusual(data: np.ndarray, gaps: np.ndarray, ends: np.ndarray, size: int) -> np.ndarray:
    """The lines that, after their first gap, are not `size` fields of digits, signs and points."""
    space = data <= ord(" ")
    field_follows = space[:-1] > space[1:]
    # Bytes are unsigned, so those below "+" wrap around and fail the test too.
    numeric = (data - ord("+") <= ord("9") - ord("+")) | (data == ord("e"))
    unusual = _count_between(field_follows, gaps, ends - 1) != size
    return unusual | (_count_between(space | numeric, gaps, ends) != ends - gaps)


def _count_between(flags: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """How many flags are set in each range, counted 64 at a time."""
    bits = np.zeros(len(flags) // 64 + 1, "<u8")
    packed = np.packbits(flags, bitorder="little")
    bits.view(np.uint8)[: len(packed)] = packed
    # The flags before a position are those through its group, less the group's from it on.
    through = np.bitwise_count(bits).cumsum(dtype=np.int64)
    group, bit = np.divmod([starts, stops], 64)
    before = through[group] - np.bitwise_count(bits[group] >> bit.astype(np.uint64))
    return before[1] - before[0]


def _shown(field: bytes) -> str:
    return repr(field[:60].decode(errors="replace"))
