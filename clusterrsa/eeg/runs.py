"""A subject's files as sources, with what their tables of events say about the signal."""

from dataclasses import replace

import numpy as np
import pandas as pd

from clusterrsa.eeg import marks
from clusterrsa.eeg.amplitudes import rescaled
from clusterrsa.eeg.discovery import Recording, Run
from clusterrsa.eeg.formats import bids, open_recording
from clusterrsa.eeg.lists import Table, listed_text, read_rows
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
    if recording.trigger_channel:
        source = _with_trigger_channel(source, recording.trigger_channel)
    return _with_marks(source, recording, run)


def _with_trigger_channel(source: Continuous, name: str) -> Continuous:
    """The channel of the triggers is no feature, whatever the file calls it."""
    (at,) = match([name], source.channels.names)
    kinds = ["stim" if place == at else kind for place, kind in enumerate(source.channels.kinds)]
    return replace(source, channels=replace(source.channels, kinds=kinds))


def _with_marks(source: Continuous, recording: Recording, run: Run) -> Continuous:
    def rows_of(table: Table) -> pd.DataFrame:
        return read_rows(table, recording.subject, run.label, recording.columns)

    word_column = recording.columns.get("word", "word")
    sidecar = bids.events_table(run.file) if run.in_bids else None
    if sidecar:
        rows = read_rows(Table(path=sidecar), recording.subject, run.label, {})
        source = marks.with_listed_marks(source, rows, word_column)
    listed, named = [], list(recording.triggers)
    if run.codes:
        rows = rows_of(run.codes)
        listed += listed_text(rows, [word_column, "code"])
        named += list(rows.get("code", ()))
    if run.table:
        rows = rows_of(run.table)
        listed += listed_text(rows, [word_column])
        if run.table.timed and run.table.path != sidecar:
            source = marks.with_listed_marks(source, rows, word_column)
    if recording.prefix:
        return marks.with_prefix(source, recording.prefix)
    if listed:
        source = marks.beside_words(source, np.concatenate(listed))
    return marks.with_own_words(marks.with_named_codes(source, named), word_column)
