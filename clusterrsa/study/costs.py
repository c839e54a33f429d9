"""Memory (bytes) and time (seconds) of the process that plans a study, beside its shards'."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

from clusterrsa.analyses.materials import Materials
from clusterrsa.eeg import Recording
from clusterrsa.embeddings.contextual.hub import HubSource
from clusterrsa.engine.forecast import Planning
from clusterrsa.settings import paths_in
from clusterrsa.study.file import Study
from clusterrsa.tables import SEPARATORS

# While a table is read: bytes for each of its bytes, cells and rows, and for a workbook's markup.
_TABLE_BYTE, _TABLE_CELL, _TABLE_ROW, _MARKUP_BYTE = 4, 100, 420, 14
_CELL_SECONDS, _ROW_SECONDS, _MARKUP_SECONDS = 4e-7, 4e-6, 3e-7
# The allocators keep about this share of that afterwards.
_KEPT_SHARE = 0.7
# Bytes for each trial of each subject, and for each word.
_TRIAL, _WORD = 400, 2000
# Bytes that MNE, numba, scikit-learn and matplotlib add to an interpreter, and that torch does.
_LIBRARIES, _TORCH = 3e8, 5e8
# Seconds to import the libraries, and to plan for each subject and each of their trials.
_START_SECONDS, _SUBJECT_SECONDS, _TRIAL_SECONDS = 3.0, 0.02, 2e-5


def planning(study: Study, recordings: Mapping[str, Recording], materials: Materials) -> Planning:
    """The largest table is the peak, since tables are read one at a time."""
    named: list[object] = [study.words, study.subjects, study.analyses]
    for recording in recordings.values():
        named += [recording.bad_trials, *((run.table, run.codes) for run in recording.runs)]
    tables = [_of_table(path) for path in set(paths_in(named)) if path.is_file()]
    reading = max((memory for memory, _ in tables), default=0)
    trials = materials.trial_count * len(materials.subjects)
    held = _TRIAL * trials + _WORD * len(materials.words)
    seconds = _START_SECONDS + _SUBJECT_SECONDS * len(materials.subjects) + _TRIAL_SECONDS * trials
    uses_torch = any(isinstance(model, HubSource) for model in study.models.values())
    return Planning(
        peak=held + reading,
        held=held + _KEPT_SHARE * reading,
        seconds=seconds + sum(own for _, own in tables),
        libraries=_LIBRARIES + _TORCH * uses_torch,
    )


def _of_table(path: Path) -> tuple[float, float]:
    """The bytes and seconds of reading a table."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as workbook:
            markup = sum(part.file_size for part in workbook.infolist())
        return _MARKUP_BYTE * markup, _MARKUP_SECONDS * markup
    content = path.read_bytes()
    rows = max(content.count(b"\n"), content.count(b"\r"))
    cells = rows + max(content.count(separator.encode()) for separator in SEPARATORS + " ")
    memory = _TABLE_BYTE * len(content) + _TABLE_CELL * cells + _TABLE_ROW * rows
    return memory, _CELL_SECONDS * cells + _ROW_SECONDS * rows
