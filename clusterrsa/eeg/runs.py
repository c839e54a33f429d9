"""A subject's files as sources, with what their tables of events say about the signal."""

from dataclasses import replace

import numpy as np
import pandas as pd

from clusterrsa.eeg.amplitudes import rescaled
from clusterrsa.eeg.breaks import marked_spans
from clusterrsa.eeg.columns import as_text
from clusterrsa.eeg.discovery import Recording, Run
from clusterrsa.eeg.formats import bids, open_recording
from clusterrsa.eeg.lists import CODE_COLUMNS, Table, listed_durations, read_rows
from clusterrsa.eeg.source import Continuous, Source
from clusterrsa.errors import InputError
from clusterrsa.text import match


def open_runs(recording: Recording) -> list[Source]:
    sources = [_open_run(recording, run) for run in recording.runs]
    if len({type(source) for source in sources}) > 1:
        raise InputError(
            f"subject {recording.subject!r} has continuous and epoched files. Narrow eeg.files."
        )
    return sources


def _open_run(recording: Recording, run: Run) -> Source:
    source = open_recording(run.file, in_bids=run.in_bids)
    if recording.scale:
        source = rescaled(source, recording.scale)
    if not isinstance(source, Continuous):
        return source
    sidecar = bids.events_table(run.file) if run.in_bids else None
    if sidecar:
        rows = read_rows(Table(path=sidecar), recording.subject, run.label, {})
        source = _with_listed_marks(source, rows, recording.columns.get("word", "word"))
    if run.table and run.table.timed and run.table.path != sidecar:
        rows = read_rows(run.table, recording.subject, run.label, recording.columns)
        source = _with_listed_marks(source, rows, recording.columns.get("word", "word"))
    return source


def _with_listed_marks(source: Continuous, rows: pd.DataFrame, word_column: str) -> Continuous:
    """The recording with the breaks and bad spans among these rows, whose onsets are seconds."""
    if "onset" not in rows:
        return source
    onsets, durations = rows["onset"].to_numpy(float), listed_durations(rows)
    (words,) = match([word_column], rows)
    gaps, bad = [source.gaps], [source.bad_spans]
    for at in match(CODE_COLUMNS, rows):
        if at < 0:
            continue
        codes = as_text(rows.iloc[:, at])
        if words not in (-1, at):
            # A row that has a word is a word, even if its condition is called "bad".
            codes[~np.isin(as_text(rows.iloc[:, words]), ["", "n/a"])] = ""
        spans = marked_spans(codes, onsets, durations, source.rate)
        gaps.append(spans.gaps)
        bad.append(spans.bad)
    return replace(source, gaps=np.vstack(gaps), bad_spans=np.vstack(bad))
