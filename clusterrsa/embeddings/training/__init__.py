"""Training word vectors on a corpus."""

import tempfile
from collections.abc import Iterable, Sequence
from importlib import import_module
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from clusterrsa.embeddings import costs
from clusterrsa.embeddings.training.settings import METHODS, Training
from clusterrsa.errors import InputError, byte_size
from clusterrsa.settings import as_path, parse

__all__ = ["METHODS", "Training", "train"]


def train(
    corpus: Path | str | Sequence[Path | str], out: Path | str, *, workers: int = 1, **settings: Any
) -> list[Path]:
    """Train word vectors, and write them in a standard format.

    Parameters
    ----------
    corpus
        Text files, compressed or not, with a sentence or document on each line and spaces
        between its tokens. They are streamed.
    out
        A new file. `.bin` gives word2vec's binary format, or fastText's own with its subwords.
        `.vec` and `.txt` give text.
    workers
        Threads. Only one thread gives the same vectors every time.
    **settings
        `method`, and the other settings of `clusterrsa train`, such as `size` and `min_count`.

    Returns
    -------
    list of pathlib.Path
        `out` and, for CWE, its character vectors.

    Examples
    --------
    >>> import clusterrsa, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     corpus = pathlib.Path(folder, "corpus.txt")
    ...     _ = corpus.write_text("the cat sat on the mat\\n" * 10)
    ...     written = clusterrsa.train(corpus, corpus.with_name("cbow.vec"), method="cbow", size=5)
    >>> written[0].name
    'cbow.vec'
    """
    from clusterrsa.embeddings.training.corpus import prepare

    training, out = parse(Training, settings), as_path(out, "out")
    given: Any = corpus
    if isinstance(corpus, str) or not isinstance(corpus, Iterable):
        given = [corpus]
    paths = [as_path(path, "corpus") for path in given]
    written = [out, characters_file(out)] if training.method == "cwe" else [out]
    if out.suffix not in (".vec", ".txt", ".bin"):
        raise InputError(f"{out}: end the name in .vec or .txt for text, or in .bin")
    if not isinstance(workers, Integral) or workers < 1:
        raise InputError(f"workers must be at least 1, and a whole number, not {workers!r}")
    for path in written:
        if path.exists():
            raise InputError(f"{path} exists. Remove it, or choose another name.")
    _require_room(training, words=0)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        # Beside the output there is room for a corpus, and finished files move in one step.
        scratch = tempfile.TemporaryDirectory(dir=out.parent, prefix=".training-")
    except OSError as error:
        raise InputError(f"{out.parent}: {error.strerror}. Choose another folder.") from None
    with scratch as folder:
        prepared = prepare(paths, Path(folder), training)
        _require_room(training, len(prepared.counts))
        module = import_module(f"{__name__}.{METHODS[training.method].module}")
        module.train(prepared, training, workers, Path(folder, out.name))
        for path in reversed(written):
            Path(folder, path.name).replace(path)
    return written


def _require_room(training: Training, words: int) -> None:
    """Ask for the weights' memory at once. Training asks in parts, the last after long work."""
    method = METHODS[training.method]
    buckets = training.buckets if "buckets" in method.takes else 0
    size = int(costs.stored_vectors(method.copies * words + buckets, training.size))
    try:
        np.empty(size, np.uint8)
    except MemoryError:
        helps = {"lower buckets": buckets, "raise min_count": words}
        remedies = [remedy for remedy, count in helps.items() if count]
        raise InputError(
            f"the vectors need {byte_size(size)} of memory, which is more than there is. "
            f"Lower size, or {', or '.join(remedies)}."
        ) from None


def characters_file(out: Path) -> Path:
    """Where CWE's character vectors go."""
    return out.with_suffix(".characters.txt")
