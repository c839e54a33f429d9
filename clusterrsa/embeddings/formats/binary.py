"""The binary files of word2vec and fastText."""

import re
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from clusterrsa.embeddings.formats.scanning import CHUNK_BYTES, Finder, opened
from clusterrsa.errors import InputError
from clusterrsa.text import tidy

_FASTTEXT_MARK = 793712314
_LONGEST_WORD = 2**12
# A word, its count and its type.
_ENTRY = re.compile(rb"([^\0]*)\0.{9}", re.DOTALL)
_ENTRY_BYTES = 10  # Beside the word's letters.


def read_word2vec(path: Path, words: Sequence[str]) -> dict[str, np.ndarray]:
    """Read word2vec's binary format: a header line, then each word, a space and its floats."""
    finder: Finder[np.ndarray] = Finder(path, words, "word")
    with opened(path) as file:
        count, size = map(int, file.readline().split())
        seen, rest = 0, b""
        width = 4 * size
        # What is left of a chunk is less than one entry, unless the file is damaged.
        while len(rest) < width + _LONGEST_WORD:
            fresh = file.read(CHUNK_BYTES)
            if not fresh:
                break
            chunk = rest + fresh
            spellings, offsets, start = _split_entries(chunk, width)
            for row in finder.candidates(spellings):
                vector = np.frombuffer(chunk, "<f4", size, offsets[row]).copy()
                finder.keep(spellings[row], seen + row + 1, vector)
            seen, rest = seen + len(spellings), chunk[start:]
    if seen != count or rest.strip():
        raise InputError(
            f"{path}: the header announces {count} words of {size} numbers, but the file breaks "
            f"off or runs on after word {min(seen, count)}. Copy or download it again."
        )
    return finder.entries()


def _split_entries(chunk: bytes, width: int) -> tuple[list[bytes], list[int], int]:
    """The words of a chunk's whole entries, where their `width` bytes begin, and where they end."""
    spellings, offsets, start = [], [], 0
    gap = chunk.find(b" ")
    while 0 <= gap < len(chunk) - width:
        spellings.append(chunk[start:gap].lstrip(b"\n"))
        offsets.append(gap + 1)
        start = gap + 1 + width
        gap = chunk.find(b" ", start)
    return spellings, offsets, start


class _Header(NamedTuple):
    """A fastText file's sizes. `marked` tells the newer format, which opens with a mark."""

    marked: bool
    size: int
    buckets: int
    shortest: int
    longest: int
    entries: int
    words: int


def read_fasttext(path: Path, words: Sequence[str]) -> dict[str, np.ndarray]:
    """Read fastText's `.bin`, where a vector is the mean of a word's row and its n-grams' rows."""
    finder: Finder[int] = Finder(path, words, "word")
    with opened(path) as file:
        header = _read_header(file, path)
        _read_dictionary(file, header, finder)
        known = finder.chosen()
        rows = {}
        for word in words:
            spelling, own_row = known.get(word, (tidy(word), None))
            rows[word] = _rows(spelling, own_row, header)
        needed = np.unique([row for own in rows.values() for row in own]).astype(int)
        matrix = _read_rows(file, needed, header, path)
    return {word: matrix[np.searchsorted(needed, own)].mean(0) for word, own in rows.items() if own}


def _unpack(file: IO[bytes], layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, _take(file, struct.calcsize(layout)))


def _take(file: IO[bytes], count: int) -> bytes:
    taken = file.read(count)
    if len(taken) < count:
        raise EOFError("it ends too soon")
    return taken


def _read_header(file: IO[bytes], path: Path) -> _Header:
    marked = _unpack(file, "<i") == (_FASTTEXT_MARK,)
    file.seek(8 if marked else 0)
    size, *_, buckets, shortest, longest = _unpack(file, "<11i12x")
    entries, words = _unpack(file, "<2i12x")
    if marked and _unpack(file, "<q")[0] >= 0:
        raise InputError(f"{path} is a quantised fastText model. Use the full .bin or the .vec.")
    return _Header(marked, size, buckets, shortest, longest, entries, words)


def _read_dictionary(file: IO[bytes], header: _Header, finder: Finder[int]) -> None:
    """Offer the words to the finder, and stop at the dictionary's last byte."""
    seen, rest = 0, b""
    while seen < header.entries:
        # Even with no letters, the entries that remain fill this much of the dictionary.
        least = _ENTRY_BYTES * (header.entries - seen - 1) + 1
        chunk = rest + _take(file, min(least, CHUNK_BYTES))
        spellings = _ENTRY.findall(chunk)
        for row in finder.candidates(spellings[: max(0, header.words - seen)]):
            finder.keep(spellings[row], seen + row + 1, seen + row)
        seen += len(spellings)
        rest = chunk[sum(map(len, spellings)) + _ENTRY_BYTES * len(spellings) :]
        if len(rest) > _LONGEST_WORD:
            raise EOFError("its dictionary is unreadable")


def _rows(spelling: str, row: int | None, header: _Header) -> list[int]:
    """The rows of the matrix that make up a word."""
    rows = [] if row is None else [row]
    if not header.buckets:
        return rows
    marked = f"<{spelling}>"
    for length in range(max(1, header.shortest), header.longest + 1):
        grams = [marked[start : start + length] for start in range(len(marked) - length + 1)]
        if length == 1:
            grams = grams[1:-1]  # The marks alone are no n-grams.
        rows += [header.words + _hash(gram) % header.buckets for gram in grams]
    return rows


def _hash(gram: str) -> int:
    """FNV-1a over signed bytes, as fastText computes it."""
    value = 2166136261
    for byte in memoryview(gram.encode()).cast("b"):
        value = (value ^ byte) * 16777619 & 0xFFFFFFFF
    return value


def _read_rows(file: IO[bytes], rows: np.ndarray, header: _Header, path: Path) -> np.ndarray:
    if header.marked and _unpack(file, "<?")[0]:
        raise InputError(f"{path} is a quantised fastText model. Use the full .bin or the .vec.")
    total = header.words + header.buckets
    if _unpack(file, "<2q") != (total, header.size):
        raise EOFError("its matrix does not fit its header")
    start, width = file.tell(), 4 * header.size
    matrix = np.empty((len(rows), header.size), np.float32)
    # Seeking only forward lets a compressed file be read in one pass.
    for position, row in enumerate(rows.tolist()):
        file.seek(start + row * width)
        matrix[position] = np.frombuffer(_take(file, width), "<f4")
    file.seek(start + total * width)
    _take(file, 1)
    return matrix
