"""BIDS sets. Files are found by name alone, since importing mne-bids takes seconds."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from clusterrsa.eeg.formats.objects import from_raw
from clusterrsa.eeg.source import Channels, Continuous, Source
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.tables import read_table

_SIGNAL = (".vhdr", ".set", ".edf", ".bdf", ".fif")
_SIDECARS = ("channels.tsv", "electrodes.tsv", "coordsystem.json", "eeg.json", "events.tsv")


def find(root: Path, task: str | None, session: str | None) -> list[tuple[str, str, Path]]:
    """The subject, run label and path of each recording."""
    paths = [*root.glob("sub-*/eeg/sub-*_eeg.*"), *root.glob("sub-*/ses-*/eeg/sub-*_eeg.*")]
    found = {path: _entities(path) for path in paths if path.suffix.lower() in _SIGNAL}
    for key, entity, wanted in (("task", "task", task), ("session", "ses", session)):
        there = sorted({entities.get(entity, "") for entities in found.values()})
        if wanted and there and wanted not in there:
            raise InputError(f"eeg.{key}: {root} has no {wanted!r}. {suggestion(wanted, there)}")
        if key == "task" and not wanted and len(there) > 1:
            raise InputError(f"{root} has the tasks {listing(there)}. Choose one with eeg.task.")
        found = {path: e for path, e in found.items() if wanted in (None, e.get(entity))}
    return [(entities["sub"], _run_label(entities), path) for path, entities in found.items()]


def is_member(file: Path) -> bool:
    root = _root(file)
    return file.stem.endswith("_eeg") and bool(
        root and (root / "dataset_description.json").exists()
    )


def sidecars(file: Path) -> list[Path]:
    return [path for ending in _SIDECARS for path in _inherited(file, ending)]


def events_table(file: Path) -> Path | None:
    return next(iter(_inherited(file, "events.tsv")), None)


def with_sidecars(source: Source, file: Path) -> Source:
    """Take the channels' types, states and positions, and the bad spans, from the sidecars."""
    if not isinstance(source, Continuous):
        return replace(source, channels=_listed_channels(source.channels, file))
    import mne_bids

    raw = mne_bids.read_raw_bids(mne_bids.get_bids_path_from_fname(file), verbose="error")
    described = from_raw(raw, source.name)
    return replace(
        source,
        channels=described.channels,
        gaps=np.vstack([source.gaps, described.gaps]),
        bad_spans=np.vstack([source.bad_spans, described.bad_spans]),
    )


def _listed_channels(channels: Channels, file: Path) -> Channels:
    """Types and states from channels.tsv, for the epochs that mne-bids does not read."""
    for path in _inherited(file, "channels.tsv")[:1]:
        rows = read_table(path, required=["name", "type"], text=["name", "type", "status"])
        kinds = dict(zip(rows["name"], rows["type"].str.lower().str[-3:], strict=True))
        bad = rows["name"][rows["status"] == "bad"] if "status" in rows else ()
        listed = [kinds.get(name, "misc") for name in channels.names]
        channels = replace(channels, kinds=listed, bad=(*channels.bad, *bad))
    return channels


def _root(file: Path) -> Path | None:
    return next((p.parent for p in file.parents[:3] if p.name.startswith("sub-")), None)


def _entities(path: Path) -> dict[str, str]:
    return dict(re.findall(r"([a-z]+)-([^_.]+)_", path.name))


def _run_label(entities: dict[str, str]) -> str:
    return "_".join(entities[key] for key in ("ses", "acq", "run") if key in entities)


def _inherited(file: Path, ending: str) -> list[Path]:
    """The files of one kind that apply to a recording, nearest first."""
    own = _entities(file).items()
    found = []
    for folder in file.parents[: file.parents.index(_root(file)) + 1]:
        for path in sorted(folder.glob(f"[!.]*_{ending}"), key=lambda p: (-len(p.name), p)):
            if {item for item in _entities(path).items() if item[0] != "space"} <= own:
                found.append(path)
    return found
