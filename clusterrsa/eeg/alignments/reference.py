"""Compare an aligner's onsets with reference onsets, such as those marked by hand."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from clusterrsa.eeg.alignments.files import find_alignments, named_files
from clusterrsa.eeg.alignments.formats import READERS, Spoken
from clusterrsa.eeg.alignments.tokens import bare, read_alignment, split_clitics
from clusterrsa.errors import InputError, suggestion
from clusterrsa.tables import read_table, require_values
from clusterrsa.text import fold

# Beyond this, the same word is more likely another occurrence than a misplaced one.
MAX_ERROR_SECONDS = 1.0
_EDGES_MS = (-100, -50, -30, -10, 10, 30, 50, 100)


@dataclass(frozen=True)
class Comparison:
    """Aligned minus reference onsets, in seconds, of the words found on both sides."""

    errors: np.ndarray
    unmatched: int

    @property
    def bias(self) -> float:
        return float(self.errors.mean())

    @property
    def mean_absolute_error(self) -> float:
        return float(np.abs(self.errors).mean())

    def histogram(self) -> dict[str, int]:
        """The number of words in each range of errors."""
        edges = _EDGES_MS
        inner = [f"{edges[n]} to {edges[n + 1]} ms" for n in range(len(edges) - 1)]
        labels = [f"under {edges[0]} ms", *inner, f"{edges[-1]} ms or more"]
        bins = np.digitize(np.round(self.errors * 1000, 3), edges)
        return dict(zip(labels, np.bincount(bins, minlength=len(labels)).tolist(), strict=True))

    def __str__(self) -> str:
        counts = self.histogram()
        scale = 40 / max(counts.values())
        bars = [
            f"{label:>16} {n:6} {'#' * round(n * scale)}".rstrip() for label, n in counts.items()
        ]
        return "\n".join(
            [
                f"{self.errors.size} reference onsets matched, and {self.unmatched} did not.",
                f"Bias (aligned minus reference): {self.bias * 1000:+.1f} ms",
                f"Mean absolute error: {self.mean_absolute_error * 1000:.1f} ms",
                *bars,
            ]
        )


def compare(
    words: pd.DataFrame, path: Path, tier: str | None, treebank: bool
) -> tuple[pd.Series, Comparison]:
    """Each word's error against the reference at `path`, and a summary of the errors."""
    names = list(words.file.unique())
    if path.is_dir() or path.suffix.lower() in READERS:
        reference = _from_alignments(path, names, tier, treebank)
    else:
        reference = _from_table(path, names, treebank)
    errors = _onset_errors(words, reference)
    if 2 * errors.count() <= len(reference):
        raise InputError(
            f"{path}: only {errors.count()} of {len(reference)} words are within "
            f"{MAX_ERROR_SECONDS:g} s of the same aligned word. Give onsets in seconds from the "
            "start of each audio file."
        )
    return errors, Comparison(errors.dropna().to_numpy(), len(reference) - errors.count())


def _from_alignments(
    path: Path, names: list[str], tier: str | None, treebank: bool
) -> pd.DataFrame:
    found = find_alignments([path])
    if len(found) == len(names) == 1:
        found = dict(zip(names, found.values(), strict=True))
    tables = []
    for name, file in found.items():
        if name not in names:
            raise InputError(f"{file}: no alignment has this name. {suggestion(name, names)}")
        table = pd.DataFrame(read_alignment(file, tier=tier, treebank=treebank))
        tables.append(table[~table.skip].assign(file=name))
    return pd.concat(tables)


def _from_table(path: Path, names: list[str], treebank: bool) -> pd.DataFrame:
    required = ["word", "onset", "file"] if len(names) > 1 else ["word", "onset"]
    table = read_table(path, required=required, numeric=["onset"], text=["file"])
    require_values(table, required, path)
    table["file"] = named_files(table["file"], names, path) if len(names) > 1 else names[0]
    table["word"] = table.word.map(bare)
    if treebank:  # The onset of didn't is that of did.
        table["word"] = [split_clitics(Spoken(word))[0].word for word in table.word]
    return table


def _onset_errors(words: pd.DataFrame, reference: pd.DataFrame) -> pd.Series:
    """Each word's onset minus that of the same word in the reference, or NaN.

    Both tables have `file`, `word` and `onset`. The reference may be a sparse sample, so words
    pair up by time, closest first, and not by their order.
    """
    aligned = defaultdict(list)
    for row in words[~words.skip].itertuples():
        aligned[row.file, fold(row.word), row.onset // MAX_ERROR_SECONDS].append(row)
    pairs = [
        (row.onset - marked.onset, row.Index, number)
        for number, marked in enumerate(reference.itertuples())
        for step in (-1, 0, 1)
        for row in aligned[marked.file, fold(marked.word), marked.onset // MAX_ERROR_SECONDS + step]
    ]
    errors, used = {}, set()
    for error, index, number in sorted(pairs, key=lambda pair: abs(pair[0])):
        if abs(error) <= MAX_ERROR_SECONDS and index not in errors and number not in used:
            errors[index] = error
            used.add(number)
    return pd.Series(errors, dtype=float).reindex(words.index)
