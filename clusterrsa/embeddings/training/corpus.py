"""A corpus, streamed once into a clean copy that every trainer can split among threads."""

import io
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from clusterrsa.embeddings.formats.scanning import opened
from clusterrsa.embeddings.training.settings import Training
from clusterrsa.errors import InputError

BREAK = -1
# gensim drops what a line holds past 10,000 words.
_LONGEST_SENTENCE = 10_000
_LONGEST_WORD = 1000
_LETTERS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Corpus:
    """The clean text, and the counts of the words to train, commonest first."""

    text: Path
    counts: dict[str, int]
    tokens: int

    def encode(self) -> np.ndarray:
        """The words' numbers, with `BREAK` after each sentence, mapped from disk."""
        numbers = {word: number for number, word in enumerate(self.counts)}
        path = self.text.with_name("numbers")
        with self.text.open(encoding="utf-8") as text, path.open("wb") as file:
            for lines in iter(lambda: text.readlines(_LETTERS_AT_ONCE), []):
                encoded = []
                for line in lines:
                    encoded += [numbers[word] for word in line.split() if word in numbers]
                    encoded.append(BREAK)
                np.array(encoded, np.int32).tofile(file)
        return np.asarray(np.memmap(path, np.int32, "r"))


def prepare(paths: Sequence[Path], folder: Path, training: Training) -> Corpus:
    """Count the words, and write the clean copy into `folder`."""
    for path in paths:
        with opened(path):
            pass  # A missing file is reported before the long work.
    counts: Counter[str] = Counter()
    with (folder / "corpus").open("w", encoding="utf-8", newline="\n") as clean:
        for path in paths:
            for sentence in _sentences(path, training.lowercase):
                counts.update(sentence)
                clean.write(" ".join(sentence) + "\n")
    kept = {
        word: count
        for word, count in counts.most_common()
        if count >= training.min_count and len(word) <= _LONGEST_WORD and "\0" not in word
    }
    if len(kept) < 2:
        raise InputError(
            f"{', '.join(map(str, paths))}: only {len(kept)} of {len(counts)} words occur at least "
            f"{training.min_count} times. Put spaces between the tokens, or lower min_count."
        )
    return Corpus(folder / "corpus", kept, counts.total())


def shares(length: int, count: int) -> list[tuple[int, int]]:
    """Even stretches of `length` items."""
    return list(pairwise(length * share // count for share in range(count + 1)))


def write_vectors(words: Sequence[str], vectors: np.ndarray, path: Path) -> None:
    """Write word2vec's text or, for `.bin`, its binary format."""
    if not np.isfinite(vectors).all():
        raise InputError("training diverged. Lower learning_rate.")
    layout = " ".join(["%.6g"] * vectors.shape[1])
    with path.open("wb") as file:
        file.write(b"%d %d\n" % vectors.shape)
        for word, vector in zip(words, vectors.astype("<f4", copy=False), strict=True):
            if path.suffix == ".bin":
                body = vector.tobytes()
            else:
                body = (layout % tuple(vector.tolist())).encode()
            file.write(b"%s %s\n" % (word.encode(), body))


def _sentences(path: Path, lowercase: bool) -> Iterator[list[str]]:
    with opened(path) as file:
        try:
            for line in _lines(io.TextIOWrapper(file, "utf-8-sig")):
                words = unicodedata.normalize("NFC", line.lower() if lowercase else line).split()
                for start in range(0, len(words), _LONGEST_SENTENCE):
                    yield words[start : start + _LONGEST_SENTENCE]
        except UnicodeError as error:
            raise InputError(f"{path} is not UTF-8 text ({error}). Convert it.") from None


def _lines(text: io.TextIOWrapper) -> Iterator[str]:
    """The lines, with long ones cut between words: some corpora are one line of many gigabytes."""
    rest = ""
    for fresh in iter(lambda: text.readline(_LETTERS_AT_ONCE), ""):
        line, rest = rest + fresh, ""
        goes_on = len(fresh) == _LETTERS_AT_ONCE and not fresh.endswith("\n")
        if goes_on and " " in fresh:
            line, _, rest = line.rpartition(" ")
        yield line
    yield rest
