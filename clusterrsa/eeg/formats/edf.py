"""EDF, and BioSemi's BDF."""

from pathlib import Path

from clusterrsa.eeg.formats.objects import from_raw
from clusterrsa.eeg.source import Continuous
from clusterrsa.errors import InputError


def open_edf(path: Path) -> Continuous:
    import mne

    raw = mne.io.read_raw(path, infer_types=True, verbose="error")
    with path.open("rb") as file:
        header = file.read(256).decode("latin-1").replace("\0", " ")
    # MNE reads past both of these faults, and its times are then wrong or incomplete.
    if header[195:197] == "+D":
        raise InputError(f"{path} is discontinuous (EDF+D). Export it as EDF+C, or as runs.")
    promised, found = int(header[236:244]) * float(header[244:252]), raw.n_times / raw.info["sfreq"]
    if found < promised - 1e-6:
        raise InputError(f"{path} is truncated: it has {found:g} of {promised:g} s. Copy it again.")
    return from_raw(raw, str(path))
