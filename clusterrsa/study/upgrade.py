"""The roster and hub commits of a folder of format 1, pieced together from its records."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from xxhash import xxh3_128_hexdigest

from clusterrsa import eeg
from clusterrsa.engine.records import STATE, is_whole, read_json, read_promise
from clusterrsa.engine.zarrstore import read_output
from clusterrsa.study.file import plain
from clusterrsa.study.roster import Ingest, Roster, ingest_settings, recording_files
from clusterrsa.text import file_name

# The classes that format 1 had for tables within settings, by the table's key.
_CLASSES = {
    "eeg": "EegSettings",
    "events": "EventSettings",
    "preprocess": "PreprocessSettings",
    "highpass": "Filter",
    "lowpass": "Filter",
    "ica": "Ica",
    "reject": "Rejection",
    "reject_eog": "Rejection",
    "recording": "Recording",
    "runs": "Run",
    "table": "Table",
    "codes": "Table",
    "bad_trials": "Table",
}
_PATHS = ("file", "companions", "path")
_SNAPSHOT = re.compile(r"models--(?P<name>[^/]+)/snapshots/(?P<commit>[0-9a-f]{40})$")


def roster_of_format_1(out: Path, remembered: dict[str, Any]) -> Roster:
    """`remembered` is the folder's own record, which has "recordings"."""
    last = remembered["recordings"]
    folder = Path(last["folder"])
    tables = dict(zip(("eeg", "events", "preprocess"), last["settings"], strict=True))
    promised, _ = read_promise(out)
    tables["words"] = _word_settings(out, promised)
    inputs = read_json(out / STATE / "inputs.json")
    chosen = tables["eeg"]
    roster = Roster(
        study=str(folder),
        out=remembered["finished"]["state"][1] if "finished" in remembered else str(out),
        pattern=[chosen["files"], chosen["task"], chosen["session"]],
        named=[*chosen["subjects"], *chosen["exclude"], *tables["preprocess"]["bad_channels"]],
    )
    for subject, found in last["found"].items():
        recording = eeg.Recording.model_validate(found)
        files = {
            file: inputs.get(Path(os.path.relpath(file, folder)).as_posix(), ["", ""])[1]
            for file in recording_files(recording)
        }
        digests = {plain(file, folder): digest for file, digest in files.items()}
        keys = {"survey": _survey_key(found, tables, files)}
        place = f"trials/{file_name(subject)}.zarr"
        if place in promised:
            keys["trials"] = promised[place]
        settings = ingest_settings(tables, subject)
        roster.add(subject, Ingest(settings, plain(recording, folder), digests, keys))
    return roster


def commits_of_format_1(out: Path) -> dict[str, str]:
    """Format 1 kept no commits, but a hub model's folder in the cache is named for its own."""
    commits = {}
    for name in read_json(out / STATE / "inputs.json"):
        if found := _SNAPSHOT.search(name):
            commits[found["name"].replace("--", "/") + "@"] = found["commit"]
    return commits


def _word_settings(out: Path, promised: Mapping[str, str]) -> dict[str, Any]:
    if not is_whole(out, "quality.zarr", promised.get("quality.zarr", "")):
        return {"case": "merge"}
    return json.loads(read_output(out, "quality.zarr").attrs["settings"])["words"]


def _survey_key(
    recording: Mapping[str, Any], tables: Mapping[str, Any], files: Mapping[Path, str]
) -> str:
    """The fingerprint that format 1 gave a subject's survey, which names its block file."""
    choice: dict[str, Any] = {
        "files": None,
        "subjects": [],
        "exclude": [],
        "task": None,
        "session": None,
    }
    parameters = {
        "eeg": tables["eeg"] | choice,
        "preprocess": tables["preprocess"] | {"bad_channels": {}, "bad_trials": None},
        "events": tables["events"] | {"table": None, "codes": None},
    }

    def digest(value: Any, key: str = "") -> str:
        if key in _PATHS and isinstance(value, str):
            return files[Path(value)]
        if isinstance(value, list):
            return _hash(["tuple", [digest(item, key) for item in value]])
        if not isinstance(value, dict):
            return repr(value)
        inner = [digest(item, "" if key == "columns" else name) for name, item in value.items()]
        table = _hash(["dict", [*map(repr, value), *inner]])
        return _hash([_CLASSES[key], [table]]) if key in _CLASSES else table

    function = _hash(["function", [repr("clusterrsa.eeg.survey"), repr("survey")]])
    settings = [function, digest(parameters), digest({"recording": recording})]
    return _hash([settings, (1, None, recording["subject"]), None, {}])


def _hash(value: object) -> str:
    return xxh3_128_hexdigest(repr(value).encode())
