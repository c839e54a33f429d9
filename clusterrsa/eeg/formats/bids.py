"""BIDS sets. The sidecars are read here, since mne-bids refuses some sets that BIDS allows."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from clusterrsa.eeg.channel_types import kind_named
from clusterrsa.eeg.source import Channels, Continuous, Source, in_metres
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.tables import read_table, read_text
from clusterrsa.text import match

_SIGNAL = (".vhdr", ".set", ".edf", ".bdf", ".fif", ".ds", ".con", ".sqd")
_SIDECARS = ("channels.tsv", "electrodes.tsv", "coordsystem.json", "eeg.json", "events.tsv")
# In these frames x points to the nose and y to the left ear. In CapTrak, x points to the right.
_NOSE_FIRST = ("ctf", "eeglab", "eeglab-hj", "4dbti", "kityokogawa")
_MEG = ("mag", "grad", "ref_meg")
_LANDMARKS = ("NAS", "LPA", "RPA")


def find(
    root: Path, task: str | None, session: str | None, sensors: str = "eeg"
) -> list[tuple[str, str, Path]]:
    """The subject, run label and path of each recording. MEG's files may hold EEG too."""
    eeg, meg = _recordings(root, "eeg"), _recordings(root, "meg")
    found = (eeg or meg) if sensors == "eeg" else (meg or eeg)
    found = _chosen(found, "task", task, f"eeg.task: {root}")
    tasks = sorted({entities.get("task", "") for entities in found.values()})
    if len(tasks) > 1:
        raise InputError(f"{root} has the tasks {listing(tasks)}. Choose one with eeg.task.")
    found = _chosen(found, "ses", session, f"eeg.session: {root}")
    return [(entities["sub"], _run_label(entities), path) for path, entities in found.items()]


def _recordings(root: Path, datatype: str) -> dict[Path, dict[str, str]]:
    """Each recording's entities. An empty room and a calibration are no recordings of people."""
    name = f"{datatype}/sub-*_{datatype}.*"
    paths = sorted([*root.glob(f"sub-*/{name}"), *root.glob(f"sub-*/ses-*/{name}")])
    found = {path: _entities(path) for path in paths if path.suffix.lower() in _SIGNAL}
    if datatype == "eeg":
        return found
    return {
        path: entities
        for path, entities in found.items()
        if entities["sub"] != "emptyroom" and entities.get("task", "noise") != "noise"
    }


def is_member(file: Path) -> bool:
    root = _root(file)
    if root is None or not file.stem.endswith(("_eeg", "_meg")):
        return False
    return (root / "dataset_description.json").exists()


def sidecars(file: Path) -> list[Path]:
    return [path for ending in _SIDECARS for path in _inherited(file, ending)]


def events_table(file: Path) -> Path | None:
    return next(iter(_inherited(file, "events.tsv")), None)


def with_sidecars(source: Source, file: Path) -> Source:
    """Take the channels' types, states and positions, and the epochs' edges, from the sidecars."""
    channels = _with_positions(_with_types(source.channels, file), file)
    source = replace(source, channels=channels)
    if not isinstance(source, Continuous):
        return source
    described = _json(file, "eeg.json")
    seconds = described.get("EpochLength")
    if described.get("RecordingType") == "epoched" and isinstance(seconds, int | float):
        source = _cut_every(source, seconds)
    return source


def _cut_every(source: Continuous, seconds: float) -> Continuous:
    """Epochs that are stored end to end. Their length may or may not count the last sample."""
    samples = round(seconds * source.rate)
    for length in (samples, samples + 1):
        if length > 1 and not source.length % length:
            cuts = np.arange(0, source.length, length) / source.rate
            gaps = np.vstack([source.other_gaps, np.column_stack([cuts, cuts])])
            return replace(source, other_gaps=gaps)
    return source


def _with_types(channels: Channels, file: Path) -> Channels:
    """Types and states from channels.tsv. A channel that it does not list stays as it is."""
    paths = _inherited(file, "channels.tsv")
    if not paths:
        return channels
    rows = read_table(paths[0], required=["name", "type"], text=["name", "type", "status"])
    places = _places(list(rows["name"]), channels.names)
    if max(places, default=-1) < 0:
        raise InputError(
            f"{paths[0]} lists none of the channels of {file.name}, which are "
            f"{listing(channels.names, 6)}. Make their names alike."
        )
    kinds, bad = list(channels.kinds), list(channels.bad)
    for at, row in zip(places, rows.to_dict("records"), strict=True):
        if at < 0:
            continue
        # A MEG sensor's type goes with its unit, which only the recording knows.
        if row["type"].lower() not in ("", "n/a") and kinds[at] not in _MEG:
            kinds[at] = kind_named(row["type"]) or "misc"
        if row.get("status", "").lower() == "bad":
            bad.append(channels.names[at])
    return replace(channels, kinds=kinds, bad=tuple(dict.fromkeys(bad)))


def _with_positions(channels: Channels, file: Path) -> Channels:
    """Positions from electrodes.tsv, in the head frame, if its frame can be told."""
    for path in _inherited(file, "electrodes.tsv"):
        frame = _json(file, "coordsystem.json", _entities(path).get("space"))
        rows = read_table(path, required=["name", *"xyz"], numeric=[*"xyz"], text=["name"])
        listed = _in_head_frame(rows[[*"xyz"]].to_numpy(float), frame)
        if listed is None or not np.isfinite(listed).any():
            continue
        positions = channels.positions.copy()
        for at, position in zip(_places(list(rows["name"]), channels.names), listed, strict=True):
            if at >= 0 and np.isfinite(position).all():
                positions[at] = position
        return replace(channels, positions=positions)
    return channels


def _in_head_frame(positions: np.ndarray, frame: dict[str, Any]) -> np.ndarray | None:
    system = str(frame.get("EEGCoordinateSystem", "")).lower()
    if system in ("captrak", "elektaneuromag", "neuromagelektamegin"):
        return in_metres(positions)
    landmarks = frame.get("AnatomicalLandmarkCoordinates", {})
    same_frame = str(frame.get("AnatomicalLandmarkCoordinateSystem", system)).lower() == system
    if same_frame and all(name in landmarks for name in _LANDMARKS):
        from mne.transforms import apply_trans, get_ras_to_neuromag_trans

        points = np.array([landmarks[name] for name in _LANDMARKS], float)
        if np.isfinite(points).all() and np.ptp(points, axis=0).any():
            return in_metres(apply_trans(get_ras_to_neuromag_trans(*points), positions))
    if system in _NOSE_FIRST:
        front, left, up = positions.T
        return in_metres(np.column_stack([-left, front, up]))
    return None


def _places(listed: list[str], names: list[str]) -> list[int]:
    """Where each listed channel is. An EDF's labels lose their type, as in "EEG Fz"."""
    shortened = match([name.partition(" ")[2] for name in listed], names)
    whole = match(listed, names)
    return [at if at >= 0 else other for at, other in zip(whole, shortened, strict=True)]


def _json(file: Path, ending: str, space: str | None = None) -> dict[str, Any]:
    """The keys of all the files that apply, of which the nearest wins."""
    merged: dict[str, Any] = {}
    for path in reversed(_inherited(file, ending)):
        if _entities(path).get("space") not in (None, space):
            continue
        try:
            merged |= json.loads(read_text(path))
        except json.JSONDecodeError as error:
            raise InputError(f"{path} is not valid JSON ({error}). Correct it.") from None
    return merged


def _chosen(
    found: dict[Path, dict[str, str]], entity: str, wanted: str | None, origin: str
) -> dict[Path, dict[str, str]]:
    if wanted is None or not found:
        return found
    there = sorted({entities.get(entity, "") for entities in found.values()})
    if wanted not in there:
        raise InputError(f"{origin} has no {wanted!r}. {suggestion(wanted, there)}")
    return {path: entities for path, entities in found.items() if entities.get(entity) == wanted}


def _root(file: Path) -> Path | None:
    return next((p.parent for p in file.parents[:3] if p.name.startswith("sub-")), None)


def _entities(path: Path) -> dict[str, str]:
    return dict(re.findall(r"([a-z]+)-([^_.]+)_", path.name))


def _run_label(entities: dict[str, str]) -> str:
    return "_".join(entities[key] for key in ("ses", "acq", "proc", "run") if key in entities)


def _inherited(file: Path, ending: str) -> list[Path]:
    """The files of one kind that apply to a recording, nearest first."""
    own = _entities(file).items()
    found = []
    for folder in file.parents[: file.parents.index(_root(file)) + 1]:
        paths = [*folder.glob(f"[!.]*_{ending}"), *folder.glob(ending)]
        for path in sorted(paths, key=lambda path: (-len(path.name), path)):
            if {item for item in _entities(path).items() if item[0] != "space"} <= own:
                found.append(path)
    return found
