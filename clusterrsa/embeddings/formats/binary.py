"""The binary files of word2vec and fastText."""

import re
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from clusterrsa.embeddings.formats.scanning import BLOCK_BYTES, Finder, opened
from clusterrsa.errors import InputError
from clusterrsa.text import tidy

_FASTTEXT_MARK = 793712314
_LONGEST_WORD = 2**12
# A word, its count and its type.
_ENTRY = re.compile(rb"([^\0]*)\0.{9}", re.DOTALL)


def read_word2vec(path: Path, words: Sequence[str]) -> dict[str, np.ndarray]:
    """Read word2vec's binary format: a header line, then each word, a space and its floats."""
    finder: Finder[np.ndarray] = Finder(path, words, "word")
    with opened(path) as file:
        count, size = map(int, file.readline().split())
        seen, rest = 0, b""
        while len(rest) < 4 * size + _LONGEST_WORD and (fresh := file.read(BLOCK_BYTES)):
            block = rest + fresh
            spellings, offsets, start = [], [], 0
            while 0 <= (gap := block.find(b" ", start)) < len(block) - 4 * size:
                spellings.append(block[start:gap].lstrip(b"\n"))
                offsets.append(gap + 1)
                start = gap + 1 + 4 * size
            for row in finder.candidates(spellings):
                vector = np.frombuffer(block, "<f4", size, offsets[row]).copy()
                finder.keep(spellings[row], seen + row + 1, vector)
            seen, rest = seen + len(spellings), block[start:]
    if seen != count or rest.strip():
        raise InputError(
            f"{path}: the header announces {count} words of {size} numbers, but the file breaks "
            f"off or runs on after word {min(seen, count)}. Copy or download it again."
        )
    return finder.entries()


class _Header(NamedTuple):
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
        unseen = {word: (tidy(word), None) for word in words}
        rows = {w: _rows(spelling, row, header) for w, (spelling, row) in (unseen | known).items()}
        needed = np.unique([row for own in rows.values() for row in own]).astype(int)
        matrix = _read_rows(file, needed, header, path)
    return {w: matrix[np.searchsorted(needed, own)].mean(0) for w, own in rows.items() if own}


def _unpack(file: IO[bytes], layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, _take(file, struct.calcsize(layout)))


def _take(file: IO[bytes], count: int) -> bytes:
    if len(taken := file.read(count)) < count:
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
        # An entry takes at least 10 bytes, so this never passes the end of the dictionary.
        least = 10 * (header.entries - seen - 1) + 1
        block = rest + _take(file, min(least, BLOCK_BYTES))
        spellings = _ENTRY.findall(block)
        for row in finder.candidates(spellings[: max(0, header.words - seen)]):
            finder.keep(spellings[row], seen + row + 1, seen + row)
        seen, rest = seen + len(spellings), block[sum(map(len, spellings)) + 10 * len(spellings) :]
        if len(rest) > _LONGEST_WORD:
            raise EOFError("its dictionary is unreadable")


def _rows(spelling: str, row: int | None, header: _Header) -> list[int]:
    """The rows of the matrix that make up a word."""
    rows = [] if row is None else [row]
    marked = f"<{spelling}>"
    for length in range(max(1, header.shortest), header.longest + 1) if header.buckets else ():
        grams = [marked[start : start + length] for start in range(len(marked) - length + 1)]
        inner = grams[1:-1] if length == 1 else grams
        rows += [header.words + _hash(gram) % header.buckets for gram in inner]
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
