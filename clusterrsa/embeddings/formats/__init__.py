"""Readers of vector files. Each takes a path and words, and gives the vectors that it finds."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from clusterrsa.embeddings.formats.arrays import read_table_vectors
from clusterrsa.embeddings.formats.binary import read_fasttext, read_word2vec
from clusterrsa.embeddings.formats.pickled import read_pickle
from clusterrsa.embeddings.formats.scanning import opened
from clusterrsa.embeddings.formats.text import read_text
from clusterrsa.errors import InputError

READERS: dict[str, Callable[[Path, Sequence[str]], dict[str, np.ndarray]]] = {
    "text": read_text,
    "word2vec": read_word2vec,
    "fasttext": read_fasttext,
    "table": read_table_vectors,
    "pickle": read_pickle,
}

# Tried in order on a file's first bytes. fastText opens with its mark or, in old files, with two
# small integers. Binary floats soon give a byte that text never holds.
_SIGNATURES = {
    "fasttext": rb"\xba\x16\x4f\x2f|..\0\0.\0\0\0",
    "pickle": rb"\x80[\x02-\x05]",
    "word2vec": rb"\d+ \d+\r?\n\S* (?![-+.,\w\s]{8}|[-+.,\d ]{3,}\r?\n).*[\0-\x08\x80-\xff]",
}
_NO_COLUMN_NAMES = rb"(\xef\xbb\xbf)?\s*(\d+\s\d+\s*\n|[^\t\n]+\t.*\d[.,]\d)"
_REFUSED = {
    rb"\0{16}": "begins with zeros, as a failed copy does. Copy or download it again",
    rb"\x93NUMPY": "is a bare array. Label it: numpy.savez(path, word=words, vectors=array)",
    rb"\xff\xfe|\xfe\xff": "is UTF-16 text. Save it as UTF-8",
    rb"\x89HDF": 'is an HDF5 file. For ELMo, write elmo = "weights.hdf5" in place of path',
    rb"version https://git-lfs": "is a Git LFS pointer. Fetch the file itself with git lfs pull",
}


def file_format(path: Path) -> str:
    """The name of a file's reader. Suffixes say little: `.bin` and `.txt` hold anything."""
    if path.suffix.lower() in (".csv", ".xlsx"):
        return "table"
    with opened(path) as file:
        head = file.read(4096)
    if path.suffix.lower() == ".tsv" and not re.match(_NO_COLUMN_NAMES, head):
        return "table"
    for signature, problem in _REFUSED.items():
        if re.match(signature, head):
            raise InputError(f"{path} {problem}.")
    for name, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return name
    return "text"


def read_vectors(path: Path, words: Sequence[str]) -> dict[str, np.ndarray]:
    """The vectors of those words that a file covers.

    Examples
    --------
    >>> _ = Path("glove.txt").write_text("cat 0.5 1\\ndog 0.25 2")
    >>> read_vectors(Path("glove.txt"), ["cat", "bird"])
    {'cat': array([0.5, 1. ], dtype=float32)}
    """
    return READERS[file_format(path)](path, words)
