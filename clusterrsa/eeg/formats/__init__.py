"""The formats of recordings. One row of `FORMATS` adds another."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from clusterrsa.eeg.formats import bids, brainvision, edf, eeglab, erplab, fif
from clusterrsa.eeg.formats.fif_tags import later_parts
from clusterrsa.eeg.source import Source
from clusterrsa.errors import InputError, listing


class Format(NamedTuple):
    """How to open a file, and how to name the other files that it needs without opening it."""

    name: str
    open: Callable[[Path], Source]
    companions: Callable[[Path], list[Path]] = lambda path: []


FORMATS = {
    ".fif": Format("FIF", fif.open_fif, later_parts),
    ".fif.gz": Format("FIF", fif.open_fif, later_parts),
    ".set": Format("EEGLAB", eeglab.open_set, eeglab.data_file),
    ".erp": Format("ERPLAB", erplab.open_erp),
    ".vhdr": Format("BrainVision", brainvision.open_vhdr, brainvision.named_files),
    ".edf": Format("EDF", edf.open_edf),
    ".bdf": Format("BDF", edf.open_edf),
}


def is_recording(path: Path) -> bool:
    return path.name.lower().endswith(tuple(FORMATS))


def companions(path: Path) -> list[Path]:
    """The other files that hold parts of a recording, whether or not they exist."""
    with reading(path):
        return _format(path).companions(path)


def open_recording(path: Path, *, in_bids: bool = False) -> Source:
    """Read a file's header and markers, and with `in_bids` what its sidecars add to them.

    Examples
    --------
    >>> source = open_recording(Path("sub-01.vhdr"))  # doctest: +SKIP
    >>> source.onsets[source.codes == "Stimulus/S  1"]  # doctest: +SKIP
    array([ 2.5, 14.1])
    """
    with reading(path):
        source = _format(path).open(path)
        return bids.with_sidecars(source, path) if in_bids else source


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Blame the file for whatever a library raises on it: damaged files fail in every way."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"{path} cannot be read ({error or type(error).__name__}). It may be truncated or "
            "damaged; copy or export it again."
        ) from error


def _format(path: Path) -> Format:
    for ending, kind in FORMATS.items():
        if path.name.lower().endswith(ending):
            return kind
    raise InputError(f"{path} is no recording. eeg.files must end in one of {listing(FORMATS)}.")
