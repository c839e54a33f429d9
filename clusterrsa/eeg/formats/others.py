"""The systems whose recordings MNE reads with no help: Neuroscan, ANT, EGI, Curry and more."""

from dataclasses import replace
from pathlib import Path

from clusterrsa.eeg.formats.objects import from_raw
from clusterrsa.eeg.source import Continuous
from clusterrsa.errors import InputError

# The endings of the files that together make one recording.
_FAMILIES = (
    (".cdt.dpa", ".cdt.dpo", ".cdt.cef", ".cdt.ceo", ".cdt"),
    (".dat", ".dap", ".rs3", ".cef", ".ceo"),
    (".cnt", ".evt", ".seg"),
    (".eeg", ".21e", ".pnt", ".log"),
    (".lay", ".dat"),
    (".data", ".head"),
)


def open_other(path: Path) -> Continuous:
    import mne

    header = header_of(path)
    if header:
        raise InputError(f"{path} is only a part of a recording. Name its header, {header.name}.")
    ending = path.suffix.lower()
    if ending in (".raw", ".egi"):
        raw = mne.io.read_raw_egi(path, verbose="error")
    elif ending == ".cnt" and not _is_ant(path):
        # Given a Neuroscan file that it cannot read, ANT's library ends the whole process.
        raw = mne.io.read_raw_cnt(path, verbose="error")
    elif ending == ".data":
        raw = mne.io.read_raw_nicolet(path, "eeg", verbose="error")
    elif ending == ".mat":
        raw = mne.io.read_raw_fieldtrip(path, None)
    else:
        raw = mne.io.read_raw(path, verbose="error")
    held = 8 * int(raw.n_times) * len(raw.ch_names) * bool(raw.preload)
    return replace(from_raw(raw, str(path)), held=held)


def header_of(path: Path) -> Path | None:
    """The header of another format, if this is only its data file."""
    if path.suffix.lower() not in (".eeg", ".dat"):
        return None
    headers = [path.with_suffix(ending) for ending in (".vhdr", ".ahdr", ".set", ".lay")]
    return next((header for header in headers if header.exists()), None)


def files_beside(path: Path) -> list[Path]:
    """The files of the same name that hold the recording's header, markers or signal."""
    for family in _FAMILIES:
        for own in family:
            if path.name.lower().endswith(own):
                stem = path.name[: -len(own)]
                endings = [case(e) for e in family if e != own for case in (str.lower, str.upper)]
                files = [path.with_name(stem + ending) for ending in endings]
                return [file for file in files if file.exists()]
    return []


def _is_ant(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"RIFF", b"RF64")
