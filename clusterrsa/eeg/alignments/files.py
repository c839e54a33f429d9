"""Find the alignment and the transcript of each audio file, by its name."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from clusterrsa.eeg.alignments.formats import READERS
from clusterrsa.eeg.discovery import natural_order
from clusterrsa.errors import InputError, suggestion
from clusterrsa.text import match

_FOLDER_OR_SUFFIX = re.compile(r"^.*[/\\]|\.(wav|mp3|flac|ogg|m4a|aiff?|textgrid|json)$", re.I)


def find_alignments(places: Iterable[Path]) -> dict[str, Path]:
    """The alignments among these files and folders by name, so that 2 comes before 10."""
    found: dict[str, Path] = {}
    for place in places:
        paths = _files_in(place, READERS) if place.is_dir() else [place]
        if not paths:
            raise InputError(
                f"{place} holds no .TextGrid or .json file. Name the aligner's output."
            )
        for path in paths:
            if found.setdefault(path.stem, path) != path:
                raise InputError(
                    f"{found[path.stem]} and {path} have the same name. Rename or remove one."
                )
    return {name: found[name] for name in natural_order(found)}


def find_transcripts(alignments: dict[str, Path], folder: Path | None) -> dict[str, Path]:
    """The transcripts in `folder`, which must have them all, or else any beside the alignments."""
    if folder and not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the one that holds the transcripts.")
    places = [folder] if folder else sorted({path.parent for path in alignments.values()})
    found = {path.stem: path for place in places for path in _files_in(place, (".txt", ".lab"))}
    for name in alignments:
        if folder and name not in found:
            raise InputError(f"{folder} has no {name}.txt or {name}.lab. Add that transcript.")
    return found


def named_files(cells: pd.Series, names: Sequence[str], origin: object) -> pd.Series:
    """The audio file that each cell of a `file` column means, whatever its folder and suffix."""
    stems = [_FOLDER_OR_SUFFIX.sub("", cell) for cell in cells]
    # Spreadsheets turn the name 007 into 7.
    positions = match(map(_unpadded, stems), map(_unpadded, names))
    for line, stem, position in zip(cells.index, stems, positions, strict=True):
        if position < 0:
            raise InputError(
                f"{origin}, line {line}: no alignment is named {stem!r}. {suggestion(stem, names)}"
            )
    return pd.Series([names[position] for position in positions], cells.index, dtype=object)


def _unpadded(name: str) -> str:
    return name.lstrip("0") if name.isdigit() else name


def _files_in(folder: Path, suffixes: Iterable[str]) -> list[Path]:
    # Aligners make a folder for each speaker, and macOS leaves hidden twins.
    return sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in suffixes)
