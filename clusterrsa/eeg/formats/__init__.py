"""The formats of recordings. One row of `FORMATS` adds another."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from clusterrsa.eeg.formats import bids, brainvision, edf, eeglab, erplab, fif, others
from clusterrsa.eeg.source import Source
from clusterrsa.errors import InputError

_CONVERT = "convert it to FIF, BrainVision, EEGLAB or EDF"


class Format(NamedTuple):
    """How to open a file, and how to name the other files that it needs without opening it."""

    name: str
    open: Callable[[Path], Source] = others.open_other
    companions: Callable[[Path], list[Path]] = others.files_beside


FORMATS = {
    ".fif": Format("FIF", fif.open_fif, fif.later_parts),
    ".fif.gz": Format("FIF", fif.open_fif, fif.later_parts),
    ".set": Format("EEGLAB", eeglab.open_set, eeglab.data_file),
    ".erp": Format("ERPLAB", erplab.open_erp),
    ".vhdr": Format("BrainVision", brainvision.open_vhdr, brainvision.named_files),
    ".ahdr": Format("BrainVision", brainvision.open_vhdr, brainvision.named_files),
    ".edf": Format("EDF", edf.open_edf),
    ".bdf": Format("BDF", edf.open_edf),
    ".gdf": Format("GDF"),
    ".cnt": Format("Neuroscan or ANT"),
    ".mff": Format("EGI"),
    ".raw": Format("EGI"),
    ".egi": Format("EGI"),
    ".cdt": Format("Curry"),
    ".dat": Format("Curry or BCI2000"),
    ".eeg": Format("Nihon Kohden"),
    ".lay": Format("Persyst"),
    ".data": Format("Nicolet"),
    ".nxe": Format("eXimia"),
    ".nedf": Format("Neuroelectrics"),
    ".ns3": Format("Blackrock"),
    ".mefd": Format("MEF"),
    ".ds": Format("CTF"),
    ".con": Format("KIT"),
    ".sqd": Format("KIT"),
}
# These recordings are folders.
FOLDERS = (".mff", ".mefd", ".ds")


def is_recording(path: Path) -> bool:
    """Whether the name is that of a known format, and not of another format's data file."""
    return path.name.lower().endswith(tuple(FORMATS)) and not others.header_of(path)


def is_plain_folder(path: Path) -> bool:
    return path.is_dir() and path.suffix.lower() not in FOLDERS


def companions(path: Path) -> list[Path]:
    """The other files that hold parts of a recording, whether or not they exist."""
    with reading(path):
        return _format(path).companions(path)


def open_recording(path: Path, *, in_bids: bool = False) -> Source:
    """Read a file's header and markers, and with `in_bids` what its sidecars add to them.

    Examples
    --------
    >>> source = open_recording(Path("story/eeg/sub-01.vhdr"))
    >>> source.rate, sorted(set(source.codes))
    (50.0, ['Stimulus/S  1'])
    """
    with reading(path):
        source = _format(path).open(path)
        return bids.with_sidecars(source, path) if in_bids else source


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Name the file in whatever a library raises on it: odd files fail in every way."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(_explained(Path(path), error)) from error


def _explained(path: Path, error: Exception) -> str:
    detail = " ".join(str(error).split()) or type(error).__name__
    if isinstance(error, PermissionError | FileNotFoundError):
        return f"{path} cannot be opened ({detail}). Check its files and their permissions."
    if "Unsupported file type" in detail:
        return f"{path} is in no format that MNE reads. Narrow eeg.files, or {_CONVERT}."
    if isinstance(error, ImportError) or "is needed" in detail:
        return f"{path} needs a library that is missing ({detail}). Install it, or {_CONVERT}."
    if isinstance(error, NotImplementedError):
        return f"{path} is of a kind that MNE does not read ({detail}). Please {_CONVERT}."
    return (
        f"{path} cannot be read as {_format(path).name} ({detail}). If its own program opens it, "
        f"{_CONVERT}. Otherwise it may be truncated; copy it again."
    )


def _format(path: Path) -> Format:
    """The format of this ending. MNE may know one that is not listed."""
    for ending, kind in FORMATS.items():
        if path.name.lower().endswith(ending):
            return kind
    return Format("a recording")
