"""Opening a large file, and picking a few words out of it as it streams by."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

import numpy as np

from clusterrsa.embeddings.datasets import locate
from clusterrsa.errors import InputError, listing
from clusterrsa.text import fold

T = TypeVar("T")

# Small enough for the processor's cache.
CHUNK_BYTES = 2**19


def _only_member(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise InputError(f"{path} holds {listing(names)}. Unpack the one that you want.")
        return archive.open(names[0])


OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A file's bytes, decompressed if its suffix says so."""
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield file
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a readable file.") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged ({error}). Copy or download it again.") from None


class Finder(Generic[T]):
    """Keeps the entries that could match a wanted word, and chooses among them at the end."""

    def __init__(self, path: Path, wanted: Sequence[str], unit: str) -> None:
        self.path, self.wanted, self.unit = path, wanted, unit
        self._folded = {fold(word) for word in wanted}
        self._kept: dict[str, tuple[int, T]] = {}
        self._undecodable = self._multibyte = 0

    def candidates(self, spellings: Sequence[bytes]) -> list[int]:
        """The positions of the spellings that are worth keeping."""
        joined = b"\0".join(spellings)
        # Published files hold a few words that were cut in the middle of a letter.
        text = joined.decode(errors="replace")
        self._undecodable += text.count("\ufffd")
        self._multibyte += len(joined) - len(text)
        words = list(map(str.strip, fold(text).split("\0")))
        if len(words) > max(1, len(spellings)):
            raise InputError(f"{self.path} is damaged, or is no vector file: a word holds a NUL")
        return [row for row, word in enumerate(words) if word in self._folded]

    def keep(self, spelling: bytes, number: int, entry: T) -> None:
        """Keep the entry at a line or record."""
        word = spelling.decode(errors="replace")
        earlier, kept = self._kept.setdefault(word, (number, entry))
        if earlier != number and not np.array_equal(np.asarray(kept), np.asarray(entry)):
            raise InputError(
                f"{self.path}, {self.unit} {number}: {word!r} has another vector at {self.unit} "
                f"{earlier}. Remove one of the two."
            )

    def chosen(self) -> dict[str, tuple[str, T]]:
        """The file's spelling and entry for each wanted word that it has."""
        spellings = list(self._kept)
        rows = locate(self.wanted, spellings, self.path)
        lacking = [word for word in self.wanted if word not in rows and not word.isascii()]
        if lacking and self._undecodable > self._multibyte:
            raise InputError(
                f"{self.path} is not in UTF-8, so {listing(lacking, 3)} cannot be found in it. "
                "Save it as UTF-8."
            )
        return {word: (spellings[row], self._kept[spellings[row]][1]) for word, row in rows.items()}

    def entries(self) -> dict[str, T]:
        """The entry for each wanted word that the file has."""
        return {word: entry for word, (_, entry) in self.chosen().items()}
